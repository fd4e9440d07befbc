//! Flows that wait for other flows. The ranks of jobs can wait and be waited for too, and an actor is either.
//!
//! A wait is counted on one host. Word of its causes reaches that host, and word of its end reaches
//! each flow's sender, at once on the same host and by a signal from any other.

use super::flow::Flow;
use paceline_core::units::{NodeId, Time};

/// How far a flow has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Milestone {
    /// It has started.
    Started,
    /// Its sender has finished: all is acknowledged, or there was no more to send. A rank has no other milestone.
    Sent,
    /// Its receiver has all of it.
    Received,
}

/// A flow that waits. Flows are numbered through all traffics, in order, and [`Waits::rank`] numbers a rank.
#[derive(Clone, Copy, Debug)]
pub struct Waiter {
    /// The flow.
    pub flow: usize,
    /// How many of the causes it needs; without it, all.
    pub needs: Option<u32>,
    /// How long after the last of those it may start.
    pub delay: Time,
}

impl Waiter {
    /// A flow that starts as soon as all the causes have come.
    pub fn new(flow: usize) -> Self {
        Self {
            flow,
            needs: None,
            delay: Time::ZERO,
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Start {
    needs: u32,
    pub actor: u32,
    pub host: NodeId,
    pub delay: Time,
}

#[derive(Clone, Copy)]
struct Wait {
    /// Where its starts end in the list of all.
    end: u32,
    causes: u32,
    /// The host that counts it, and its index there.
    home: (NodeId, u32),
}

/// Which flows wait for which. A flow starts at its own start, or when the last of its waits is over.
#[derive(Clone, Default)]
pub struct Waits {
    /// A flow, its milestone, and the wait; once settled, they are in order.
    causes: Vec<(u32, Milestone, u32)>,
    first_cause: Vec<u32>,
    starts: Vec<Start>,
    waits: Vec<Wait>,
}

/// Until they are settled, ranks are numbered from here. Then they follow the flows.
const FIRST_RANK: u32 = 1 << 31;

impl Waits {
    /// The number that stands for a rank, from its number through the ranks of all jobs.
    pub fn rank(number: usize) -> usize {
        FIRST_RANK as usize + number
    }

    /// Makes some flows wait for milestones of others. Without any cause they do not wait.
    pub fn add(
        &mut self,
        causes: impl IntoIterator<Item = (usize, Milestone)>,
        waiters: impl IntoIterator<Item = Waiter>,
    ) {
        let wait = self.waits.len() as u32;
        let before = self.causes.len();
        let first = self.starts.len();
        self.causes.extend(
            causes
                .into_iter()
                .map(|(flow, milestone)| (flow as u32, milestone, wait)),
        );
        let causes = (self.causes.len() - before) as u32;
        let start = |Waiter { flow, needs, delay }| Start {
            needs: needs.unwrap_or(causes),
            actor: flow as u32,
            host: NodeId(0),
            delay,
        };
        self.starts.extend(
            waiters
                .into_iter()
                .map(start)
                .filter(|start| start.needs > 0),
        );
        self.starts[first..].sort_by_key(|start| start.needs);
        if self.starts.len() == first {
            self.causes.truncate(before);
        } else {
            self.waits.push(Wait {
                end: self.starts.len() as u32,
                causes,
                home: (NodeId(0), 0),
            });
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.waits.is_empty()
    }

    fn starts_of(&self, wait: u32) -> &[Start] {
        let first = wait
            .checked_sub(1)
            .map_or(0, |before| self.waits[before as usize].end);
        &self.starts[first as usize..self.waits[wait as usize].end as usize]
    }

    /// Gives each wait its host. Returns how many waits each actor has, and whether any word needs a signal.
    pub(crate) fn settle(
        &mut self,
        flows: &[Flow],
        ranks: &[NodeId],
        nodes: usize,
    ) -> (Vec<u32>, bool) {
        let starts = self.starts.iter_mut().map(|start| &mut start.actor);
        for actor in starts.chain(self.causes.iter_mut().map(|cause| &mut cause.0)) {
            if let Some(rank) = actor.checked_sub(FIRST_RANK) {
                *actor = flows.len() as u32 + rank;
            }
        }
        let host_of = |actor: u32, milestone| match flows.get(actor as usize) {
            Some(flow) if milestone == Milestone::Received => flow.to,
            Some(flow) => flow.from,
            None => ranks[actor as usize - flows.len()],
        };
        let mut waits_of = vec![0; flows.len() + ranks.len()];
        for start in &mut self.starts {
            start.host = host_of(start.actor, Milestone::Started);
            waits_of[start.actor as usize] += 1;
        }
        let place = |&(actor, milestone, _): &(u32, Milestone, u32)| host_of(actor, milestone);
        let mut slots = vec![0; nodes];
        let mut signals = false;
        for causes in self.causes.chunk_by(|a, b| a.2 == b.2) {
            let wait = causes[0].2;
            let first = place(&causes[0]);
            let is_one_host = causes.iter().all(|cause| place(cause) == first);
            let home = if is_one_host {
                first
            } else {
                self.starts_of(wait)[0].host
            };
            signals |= !is_one_host || self.starts_of(wait).iter().any(|start| start.host != home);
            self.waits[wait as usize].home = (home, slots[home.index()]);
            slots[home.index()] += 1;
        }
        self.causes.sort_unstable();
        let mut index = 0;
        let first_cause = (0..=waits_of.len() as u32).map(|flow| {
            index += self.causes[index..]
                .iter()
                .take_while(|cause| cause.0 < flow)
                .count();
            index as u32
        });
        self.first_cause = first_cause.collect();
        (waits_of, signals)
    }

    pub(crate) fn home(&self, wait: u32) -> (NodeId, u32) {
        self.waits[wait as usize].home
    }

    fn causes_from(&self, flow: u32) -> &[(u32, Milestone, u32)] {
        &self.causes
            [self.first_cause[flow as usize] as usize..self.first_cause[flow as usize + 1] as usize]
    }

    pub(crate) fn caused_by(&self, flow: u32, milestone: Milestone) -> impl Iterator<Item = u32> {
        self.causes_from(flow)
            .iter()
            .filter(move |cause| cause.1 == milestone)
            .map(|cause| cause.2)
    }

    /// The flows that need exactly so many of a wait's causes.
    pub(crate) fn released_at(&self, wait: u32, count: u32) -> impl Iterator<Item = Start> {
        let starts = self.starts_of(wait);
        starts[starts.partition_point(|start| start.needs < count)..]
            .iter()
            .take_while(move |start| start.needs == count)
            .copied()
    }

    /// Adds to the actors that can never finish those that can never start, for want of them.
    pub(crate) fn spread(&self, doomed: &mut [bool], has_reached: impl Fn(u32, Milestone) -> bool) {
        let mut possible = Vec::from_iter(self.waits.iter().map(|wait| wait.causes));
        let mut pending =
            Vec::from_iter((0..doomed.len() as u32).filter(|&flow| doomed[flow as usize]));
        while let Some(flow) = pending.pop() {
            for &(_, _, wait) in self
                .causes_from(flow)
                .iter()
                .filter(|cause| !has_reached(flow, cause.1))
            {
                let starts = self.released_at(wait, possible[wait as usize]);
                pending.extend(
                    starts
                        .map(|start| start.actor)
                        .filter(|&flow| !std::mem::replace(&mut doomed[flow as usize], true)),
                );
                possible[wait as usize] -= 1;
            }
        }
    }
}
