//! Streams, which send at a set rate whatever becomes of it. Those to one destination are followed together.

mod tree;

use super::accounts::{Accounts, Carried};
use super::deadlines::Deadlines;
use super::islands::{Domain, entropy};
use super::ports::Ports;
use crate::host::Notice;
use crate::host::transport::{Fluid, Steady};
use paceline_core::units::Time;
use std::collections::BTreeMap;
use tree::{Kind, Member, Tree};

#[derive(Default)]
pub(super) struct Streams {
    /// The numbers of those that start by themselves and have yet to, from the last.
    unstarted: Vec<u32>,
    trees: Vec<Tree>,
    indices: BTreeMap<Kind, u32>,
    latest_tree: usize,
    /// When each tree's routes may change, or a member ends.
    deadlines: Deadlines,
    /// The trees that have changed since the rates were worked out.
    changed: Vec<u32>,
    members: usize,
    pub accounts: Accounts,
    pub notices: Vec<(Time, Notice)>,
}

impl Streams {
    pub fn new(
        numbers: impl DoubleEndedIterator<Item = u32> + ExactSizeIterator,
        domain: &Domain,
    ) -> Self {
        let plan = &domain.plan;
        let flows = vec![Carried::default(); numbers.len()];
        let mut unstarted = Vec::from_iter(
            numbers
                .rev()
                .filter(|&flow| !plan.has_sockets(flow as usize)),
        );
        unstarted.sort_by_key(|&flow| std::cmp::Reverse(plan.flows[flow as usize].start));
        Self {
            unstarted,
            accounts: Accounts {
                flows,
                ..Accounts::default()
            },
            ..Self::default()
        }
    }

    pub fn is_idle(&self) -> bool {
        self.members == 0
    }

    pub fn next_due(&mut self, domain: &Domain) -> Time {
        let start = |&flow: &u32| domain.plan.flows[flow as usize].start;
        let next_start = self.unstarted.last().map_or(Time::NEVER, start);
        self.deadlines.next().min(next_start)
    }

    /// Calls `started` with the number of each stream that starts.
    pub fn run_due(&mut self, now: Time, domain: &Domain, mut started: impl FnMut(u32)) {
        while let Some(index) = self.deadlines.take_due(now) {
            self.change(index, now);
        }
        let is_due = |flow: &mut u32| domain.plan.flows[*flow as usize].start <= now;
        while let Some(number) = self.unstarted.pop_if(is_due) {
            self.start(number, now, domain);
            started(number);
        }
    }

    pub fn start(&mut self, number: u32, now: Time, domain: &Domain) {
        let plan = &domain.plan;
        let flow = &plan.flows[number as usize];
        let Some(Fluid::Steady(steady)) = flow.transport.fluid(flow) else {
            unreachable!("it was checked before the run");
        };
        let Steady {
            rate,
            packet,
            headers,
            is_aggregate,
            ..
        } = steady;
        let member = Member {
            index: domain.index(number),
            number,
            source: flow.from,
            rate: rate.as_bps() as f64 / 8.0,
            ends: now.saturating_add(steady.length()).min(flow.stop).max(now),
        };
        let evenly = Kind {
            to: flow.to,
            entropy: None,
            class: flow.class,
            packet,
            headers,
            is_carried: true,
        };
        match (!is_aggregate)
            .then(|| entropy(plan, number as usize))
            .flatten()
        {
            None => self.add(evenly, member, now),
            entropy => {
                self.add(Kind { entropy, ..evenly }, member, now);
                self.add(
                    Kind {
                        is_carried: false,
                        ..evenly
                    },
                    member,
                    now,
                );
            }
        }
    }

    fn add(&mut self, kind: Kind, member: Member, now: Time) {
        if self
            .trees
            .get(self.latest_tree)
            .is_none_or(|tree| tree.kind != kind)
        {
            self.latest_tree = *self.indices.entry(kind).or_insert_with(|| {
                self.trees.push(Tree::new(kind));
                self.trees.len() as u32 - 1
            }) as usize;
        }
        self.change(self.latest_tree as u32, now);
        let tree = &mut self.trees[self.latest_tree];
        tree.members.push(member);
        self.members += 1;
    }

    /// Notes that a tree's members or routes are about to change.
    fn change(&mut self, index: u32, now: Time) {
        let tree = &mut self.trees[index as usize];
        if !std::mem::replace(&mut tree.is_outdated, true) {
            tree.book(now, &mut self.accounts);
            self.changed.push(index);
        }
    }

    pub fn has_changed(&self) -> bool {
        !self.changed.is_empty()
    }

    /// Puts the trees that have changed on their present routes.
    pub fn reroute(&mut self, now: Time, domain: &Domain, ports: &mut Ports) {
        for &index in &self.changed {
            let tree = &mut self.trees[index as usize];
            self.members -= tree.members.len();
            let awaited = |flow: u32| self.notices.push((Time::ZERO, Notice::Stopped { flow }));
            tree.reroute(now, domain, ports, &mut self.accounts, awaited);
            self.members += tree.members.len();
            self.deadlines.set(index, tree.deadline());
            tree.spread(domain, ports);
        }
    }

    /// Follows all streams again, as some port loses another share of them.
    pub fn spread_all(&mut self, now: Time, domain: &Domain, ports: &mut Ports) {
        for index in 0..self.trees.len() {
            if self.trees[index].kind.is_carried && !self.trees[index].members.is_empty() {
                self.change(index as u32, now);
                self.trees[index].spread(domain, ports);
            }
        }
    }

    /// The ports' losses are final.
    pub fn conclude(&mut self, domain: &Domain, ports: &mut Ports) {
        for index in self.changed.drain(..) {
            let tree = &mut self.trees[index as usize];
            tree.conclude(domain, ports);
            if ports.goodputs.are_kept {
                tree.show_goodputs(domain, &mut ports.goodputs);
            }
        }
    }

    /// Brings the accounts up to a time.
    pub fn book(&mut self, now: Time) {
        for tree in &mut self.trees {
            tree.book(now, &mut self.accounts);
        }
    }

    pub fn end_warmup(&mut self, now: Time) {
        self.book(now);
        for carried in &mut self.accounts.flows {
            *carried = Carried {
                intact_latency_s: carried.intact_latency_s,
                ended: carried.ended,
                ..Carried::default()
            };
        }
    }

    /// Takes off what is still on its way at the end.
    pub fn finish(&mut self, end: Time, domain: &Domain) {
        self.book(end);
        for tree in &self.trees {
            tree.take_off_in_flight(domain, &mut self.accounts);
        }
    }
}
