//! The ranks that a host runs: their executors get its connections and one of its timers.

use super::Host;
use super::binding::Postponement;
use super::connections::Delivery;
use super::plan::Group;
use super::stack::{Alarm, Owner, Stack};
use super::transport::End;
use super::waits::Milestone;
use crate::program::{Executor, Request};
use paceline_core::messages::prefetch;
use paceline_core::model::Context;
use paceline_core::units::{Time, Timer};
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

struct Rank {
    /// Its number among the ranks of all jobs, and its traffic's index.
    number: u32,
    group: u32,
    executor: Executor,
    start: Postponement,
    /// How many of the wakes are its own.
    wakes: u32,
}

/// The end of an operation in a slot, or without one a rank's start.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Wake {
    at: Time,
    rank: usize,
    slot: Option<u32>,
}

pub(super) struct Ranks {
    /// In the order of their numbers.
    all: Vec<Rank>,
    wakes: BinaryHeap<Reverse<Wake>>,
    timers: u32,
    /// The indices of those whose executors may have requests.
    active: VecDeque<usize>,
}

/// A rank that had not finished when the run ended.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Unfinished {
    pub number: u32,
    /// Whether it was computing, or waiting for the time of its start.
    pub is_busy: bool,
    /// The operations that it waited for, if it had started.
    pub awaited: Option<String>,
}

impl Ranks {
    fn index_of(&self, number: u32) -> usize {
        self.all.partition_point(|rank| rank.number < number)
    }

    fn wake_at(&mut self, at: Time, rank: usize, slot: Option<u32>) {
        self.all[rank].wakes += 1;
        self.wakes.push(Reverse(Wake { at, rank, slot }));
    }

    /// The executor of a rank, which is about to be called.
    fn activate(&mut self, index: usize) -> &mut Executor {
        self.all[index].executor.warm();
        self.active.push_back(index);
        &mut self.all[index].executor
    }

    fn next_request(&mut self) -> Option<(usize, Request)> {
        loop {
            let index = *self.active.front()?;
            let requests = &mut self.all[index].executor.requests;
            if let Some(request) = requests.pop_front() {
                return Some((index, request));
            }
            // The next request then goes to the start of the list.
            requests.clear();
            self.active.pop_front();
        }
    }
}

impl Stack {
    fn ranks(&mut self) -> Option<&mut Ranks> {
        self.cold.as_mut()?.ranks.as_deref_mut()
    }

    /// Asks for what its first rank will need, while other work goes on.
    #[inline]
    pub(super) fn warm_ranks(&mut self) {
        if let Some(ranks) = self.ranks() {
            prefetch(&ranks.all, 0);
            prefetch(ranks.wakes.as_slice(), 0);
            prefetch(ranks.active.as_slices().0, 0);
        }
    }

    /// Sets the ranks' timer for the earliest wake.
    pub(super) fn arm_ranks(&mut self, cx: &mut Context<Host>) {
        let first = |ranks: &mut Ranks| Some((ranks.wakes.peek()?.0.at, ranks.timers));
        let Some((at, block)) = self.ranks().and_then(first) else {
            return;
        };
        let timer = self.timer(Alarm::Block {
            block,
            timer: Timer(0),
        });
        let at = at.max(cx.now());
        if cx.timer_due(timer) != Some(at) {
            cx.set_timer_at(timer, at);
        }
    }

    /// One of the waits of a rank is over.
    pub(super) fn release_rank(&mut self, number: u32, delay: Time, cx: &mut Context<Host>) {
        let Some(ranks) = self.ranks() else { return };
        let index = ranks.index_of(number);
        if let Some(start) = ranks.all[index].start.release(cx.now(), delay) {
            ranks.wake_at(start, index, None);
            self.arm_ranks(cx);
        }
    }
}

impl Host {
    /// Adds a rank of the job of a traffic. It starts once so many waits are over.
    pub(crate) fn add_rank(&mut self, group: u32, rank: u32, waits: u32) {
        let Some(stack) = &mut self.stack else { return };
        let plan = stack.plan.clone();
        let traffic = &plan.groups[group as usize];
        let Some(job) = &traffic.job else { return };
        if stack.ranks().is_none() {
            stack.cold().ranks = Some(Box::new(Ranks {
                all: Vec::with_capacity(1),
                wakes: BinaryHeap::new(),
                timers: stack.lend_timers(Owner::Ranks),
                active: VecDeque::new(),
            }));
        }
        let Some(ranks) = stack.ranks() else { return };
        ranks.all.push(Rank {
            number: traffic.first_rank + rank,
            group,
            executor: Executor::new(job.clone(), rank, plan.warmup),
            start: Postponement {
                until: job.start,
                waits,
            },
            wakes: 0,
        });
        if waits == 0 {
            ranks.wake_at(job.start, ranks.all.len() - 1, None);
        }
    }

    fn own_ranks(&self) -> &[Rank] {
        let cold = self.stack.as_ref().and_then(|stack| stack.cold.as_ref());
        let ranks = cold.and_then(|cold| cold.ranks.as_ref());
        ranks.map_or(&[], |ranks| &ranks.all)
    }

    /// Whether all its ranks of a traffic's job have finished.
    pub(super) fn has_finished(&self, traffic: &Group) -> bool {
        let end = traffic.first_rank + traffic.job.as_ref().map_or(0, |job| job.ranks());
        let ranks = self.own_ranks();
        let first = ranks.partition_point(|rank| rank.number < traffic.first_rank);
        let mut of_job = ranks[first..].iter().take_while(|rank| rank.number < end);
        of_job.all(|rank| rank.executor.has_finished())
    }

    pub(crate) fn unfinished_ranks(&self) -> impl Iterator<Item = Unfinished> {
        let ranks = self.own_ranks().iter();
        let unfinished = ranks.filter(|rank| !rank.executor.has_finished());
        unfinished.map(|rank| Unfinished {
            number: rank.number,
            is_busy: rank.wakes > 0,
            awaited: rank.executor.awaited(),
        })
    }

    pub(super) fn wake_ranks(&mut self, cx: &mut Context<Self>) {
        let now = cx.now();
        if let Some(stack) = &mut self.stack {
            stack.warm_ranks();
        }
        while let Some(Stack { plan, cold, .. }) = &mut self.stack
            && let Some(ranks) = cold.as_mut().and_then(|cold| cold.ranks.as_mut())
            && let Some(&Reverse(Wake { at, rank, slot })) = ranks.wakes.peek()
            && at <= now
        {
            ranks.wakes.pop();
            ranks.all[rank].wakes -= 1;
            match slot {
                Some(slot) => ranks.activate(rank).on_wake(slot, now),
                None => {
                    let Rank {
                        group, executor, ..
                    } = &ranks.all[rank];
                    let mut kept = plan.kept_ranks(*group).take_while(|_| cx.keeps_history());
                    let level = kept
                        .find(|kept| kept.0 == executor.rank())
                        .map(|kept| kept.1);
                    ranks.activate(rank).start(now, level);
                }
            }
        }
        self.serve_ranks(cx);
    }

    /// Hands executors what their connections have done, and does what they ask, until neither has more.
    pub(super) fn serve_ranks(&mut self, cx: &mut Context<Self>) {
        while let Some(stack) = &mut self.stack
            && let Some(ranks) = stack.ranks()
        {
            if let Some((index, request)) = ranks.next_request() {
                self.grant(index, request, cx);
            } else if let Some(delivery) = stack.cold().connections.deliveries.pop_front() {
                self.hand_to_rank(delivery, cx);
            } else {
                return stack.arm_ranks(cx);
            }
        }
    }

    pub(super) fn hand_to_rank(
        &mut self,
        Delivery { socket, part, at }: Delivery,
        cx: &mut Context<Self>,
    ) {
        let Some(stack) = &mut self.stack else { return };
        let traffic = &stack.plan.groups[self.sockets[socket as usize].binding.group as usize];
        let first_rank = traffic.first_rank;
        let is_own = at == End::Sender
            && traffic
                .job
                .as_ref()
                .is_some_and(|job| job.hosts[part.from as usize] == cx.id());
        let Some(ranks) = stack.ranks() else { return };
        match at {
            End::Receiver => {
                let index = ranks.index_of(first_rank + part.via);
                return ranks.activate(index).on_part(part, cx.now());
            }
            End::Sender if is_own => {
                let index = ranks.index_of(first_rank + part.from);
                ranks
                    .activate(index)
                    .on_acknowledgement(part.message, cx.now());
            }
            End::Sender => {}
        }
        self.start_next_message(socket, cx);
    }

    fn grant(&mut self, index: usize, request: Request, cx: &mut Context<Self>) {
        let Some(Stack { plan, cold, .. }) = &mut self.stack else {
            return;
        };
        let Some(ranks) = cold.as_mut().and_then(|cold| cold.ranks.as_mut()) else {
            return;
        };
        let Rank { number, group, .. } = ranks.all[index];
        let traffic = &plan.groups[group as usize];
        match request {
            Request::Wake { at, slot } => ranks.wake_at(at, index, Some(slot)),
            Request::Write { flow, part } => {
                let socket = plan.socket_ids[traffic.flows.start + flow as usize].sockets[0];
                self.write(socket, part, cx);
            }
            Request::HandOver(part) => {
                let receiver = ranks.index_of(traffic.first_rank + part.via);
                ranks.activate(receiver).on_part(part, cx.now());
                ranks
                    .activate(index)
                    .on_acknowledgement(part.message, cx.now());
            }
            Request::Note { rank, note } => {
                let (gauge, value) = note.reading();
                cx.report(gauge, rank, value);
            }
            Request::Level { series, change } => cx.change_level_in_history(series, change),
            Request::Fail(message) => cx.fail(format!("in `{}`, {message}", traffic.name)),
            Request::Finish => {
                let actor = plan.flows.len() as u32 + number;
                self.announce(actor, Milestone::Sent, cx);
            }
        }
    }
}
