//! Max-min fair rates, which are worked out again only as far as a change reaches.
//!
//! Rates are max-min fair exactly if each flow is at its ceiling, or has a bottleneck: a full resource at which no
//! flow is faster (Bertsekas and Gallager, section 6.5.2). So it opens the flows that lack one, shares out among
//! those what the others leave, and opens any other that has lost its bottleneck by that, until none has.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// Rates that differ by less than this share count as equal, so that a change fades out.
pub(super) const TOLERANCE: f64 = 1e-4;
const ROUNDING: f64 = 1e-9;
/// After so many rounds, each opens at least as many flows again, so that a long chain takes few.
const PLAIN_ROUNDS: u32 = 3;

/// A change that reaches more flows than this may be left to spread later, once it has had so many rounds.
const WIDE_CHANGE: usize = 48;
const LOCAL_ROUNDS: u32 = 2;

/// How far a solution goes.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reach {
    /// All rates are fair after it.
    Everywhere,
    /// The flows that have changed and their neighbours have fair rates, and no resource is overfull.
    Nearby,
}

/// How much of a resource a flow takes for each unit of its rate.
#[derive(Clone, Copy, Debug)]
pub(super) struct Usage {
    pub resource: u32,
    pub amount: f64,
}

struct Entry {
    resource: u32,
    /// Its index among the resource's members.
    place: u32,
    amount: f64,
}

#[derive(Clone, Copy)]
struct Member {
    flow: u32,
    entry: u32,
}

#[derive(Default)]
struct Flow {
    entries: Vec<Entry>,
    ceiling: f64,
    rate: f64,
    bottleneck: Option<u32>,
    is_open: bool,
    /// Whether it is open and has no rate yet.
    is_rising: bool,
}

#[derive(Default)]
struct Resource {
    capacity: f64,
    load: f64,
    members: Vec<Member>,
    total_amount: f64,
    /// How many flows have it as their bottleneck.
    held: u32,
    /// How many members are rising, and their amounts.
    rising: u32,
    rising_amount: f64,
    is_touched: bool,
}

impl Resource {
    /// The rate at which its rising members would fill it.
    fn level(&self) -> f64 {
        (self.capacity - self.load).max(0.0) / self.rising_amount.max(f64::MIN_POSITIVE)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Limit {
    Ceiling(u32),
    Resource(u32),
}

/// Flows are numbered by the caller.
#[derive(Default)]
pub(super) struct MaxMin {
    flows: Vec<Flow>,
    resources: Vec<Resource>,
    open: Vec<u32>,
    touched: Vec<u32>,
    /// Flows whose rates are not fair, and were left for a solution that reaches everywhere.
    postponed: Vec<u32>,
    /// The bits of a number that is not negative are in its order.
    limits: Vec<Reverse<(u64, Limit)>>,
}

impl MaxMin {
    pub fn new(resources: usize) -> Self {
        Self {
            resources: (0..resources).map(|_| Resource::default()).collect(),
            ..Self::default()
        }
    }

    pub fn rate(&self, flow: u32) -> f64 {
        self.flows[flow as usize].rate
    }

    pub fn load(&self, resource: u32) -> f64 {
        self.resources[resource as usize].load
    }

    pub fn is_solved(&self) -> bool {
        self.open.is_empty() && self.touched.is_empty()
    }

    pub fn has_postponed(&self) -> bool {
        !self.postponed.is_empty()
    }

    /// Puts the flows that were left for later into the next solution.
    pub fn take_up_postponed(&mut self) {
        while let Some(id) = self.postponed.pop() {
            if !self.flows[id as usize].entries.is_empty() {
                self.open(id);
            }
        }
    }

    /// Takes up a capacity, unless it is much the same as the last.
    pub fn set_capacity(&mut self, index: u32, capacity: f64) {
        let resource = &mut self.resources[index as usize];
        if resource.members.is_empty() {
            resource.capacity = capacity;
        } else if (capacity - resource.capacity).abs() > TOLERANCE * capacity {
            resource.capacity = capacity;
            if resource.held > 0 || resource.load > capacity {
                self.touch(index);
            }
        }
    }

    /// Adds a flow, whose rate is 0 until the next solution. It must have a usage or a finite ceiling.
    pub fn add(&mut self, id: u32, usages: impl Iterator<Item = Usage>, ceiling: f64) {
        if self.flows.len() <= id as usize {
            self.flows.resize_with(id as usize + 1, Flow::default);
        }
        let flow = &mut self.flows[id as usize];
        flow.ceiling = ceiling;
        for Usage { resource, amount } in usages {
            let used = &mut self.resources[resource as usize];
            let place = used.members.len() as u32;
            let entry = flow.entries.len() as u32;
            used.members.push(Member { flow: id, entry });
            used.total_amount += amount;
            flow.entries.push(Entry {
                resource,
                place,
                amount,
            });
        }
        self.open(id);
    }

    pub fn remove(&mut self, id: u32) {
        self.stop(id);
        self.flows[id as usize].ceiling = 0.0;
        while let Some(entry) = self.flows[id as usize].entries.pop() {
            let resource = &mut self.resources[entry.resource as usize];
            resource.members.swap_remove(entry.place as usize);
            resource.total_amount -= entry.amount;
            if let Some(moved) = resource.members.get(entry.place as usize) {
                self.flows[moved.flow as usize].entries[moved.entry as usize].place = entry.place;
            }
            if resource.members.is_empty() {
                resource.load = 0.0;
                resource.total_amount = 0.0;
            } else if resource.held > 0 {
                self.touch(entry.resource);
            }
        }
    }

    /// Makes the rates fair, and adds the flows that it has worked on to a list.
    pub fn solve(&mut self, reach: Reach, worked_on: &mut Vec<u32>) {
        for index in 0..self.touched.len() {
            self.make_room(self.touched[index]);
        }
        let mut filled = 0;
        let mut rounds = 0;
        while self.open.len() > filled {
            if reach == Reach::Nearby && rounds >= LOCAL_ROUNDS && self.open.len() > WIDE_CHANGE {
                self.postpone_from(filled);
                break;
            }
            if rounds >= PLAIN_ROUNDS {
                self.open_neighbours(2 * filled);
            }
            filled = self.open.len();
            self.fill();
            self.review_touched();
            rounds += 1;
        }
        for resource in self.touched.drain(..) {
            self.resources[resource as usize].is_touched = false;
        }
        for &flow in &self.open {
            self.flows[flow as usize].is_open = false;
        }
        worked_on.append(&mut self.open);
    }

    fn postpone_from(&mut self, first: usize) {
        for id in self.open.drain(first..) {
            self.flows[id as usize].is_open = false;
            self.postponed.push(id);
        }
    }

    /// Opens the members that a resource holds, and if a newcomer would not get an even share, those that have more.
    fn make_room(&mut self, index: u32) {
        let resource = &self.resources[index as usize];
        let even_share = resource.capacity / resource.total_amount;
        let is_short = resource.capacity - resource.load < (1.0 - TOLERANCE) * even_share;
        if is_short || resource.held > 0 {
            self.open_members(index, |flow| {
                flow.bottleneck == Some(index) || (is_short && flow.rate > even_share)
            });
        }
    }

    fn touch(&mut self, resource: u32) {
        if !std::mem::replace(&mut self.resources[resource as usize].is_touched, true) {
            self.touched.push(resource);
        }
    }

    fn open(&mut self, id: u32) {
        if !std::mem::replace(&mut self.flows[id as usize].is_open, true) {
            self.open.push(id);
        }
        for index in 0..self.flows[id as usize].entries.len() {
            self.touch(self.flows[id as usize].entries[index].resource);
        }
    }

    fn stop(&mut self, id: u32) {
        let flow = &mut self.flows[id as usize];
        let rate = std::mem::take(&mut flow.rate);
        for entry in &flow.entries {
            self.resources[entry.resource as usize].load -= entry.amount * rate;
        }
        if let Some(resource) = flow.bottleneck.take() {
            self.resources[resource as usize].held -= 1;
        }
    }

    /// Raises all open flows from 0 together, each until it meets a limit.
    fn fill(&mut self) {
        let mut limits = std::mem::take(&mut self.limits);
        for index in 0..self.open.len() {
            let id = self.open[index];
            self.stop(id);
            let flow = &mut self.flows[id as usize];
            flow.is_rising = true;
            for entry in &flow.entries {
                let resource = &mut self.resources[entry.resource as usize];
                resource.rising += 1;
                resource.rising_amount += entry.amount;
            }
            if flow.ceiling.is_finite() {
                limits.push(Reverse((flow.ceiling.to_bits(), Limit::Ceiling(id))));
            }
        }
        for &index in &self.touched {
            let resource = &self.resources[index as usize];
            if resource.rising > 0 {
                limits.push(Reverse((
                    resource.level().to_bits(),
                    Limit::Resource(index),
                )));
            }
        }
        let mut limits = BinaryHeap::from(limits);
        let mut rising = self.open.len();
        while rising > 0
            && let Some(Reverse((bits, limit))) = limits.pop()
        {
            let rate = f64::from_bits(bits);
            match limit {
                Limit::Ceiling(flow) => rising -= self.hold(flow, rate, None),
                Limit::Resource(index) => match &self.resources[index as usize] {
                    Resource { rising: 0, .. } => {}
                    // A level only goes up as members are held elsewhere, so it is brought up to date here.
                    resource if resource.level() > rate * (1.0 + ROUNDING) => {
                        limits.push(Reverse((resource.level().to_bits(), limit)))
                    }
                    resource => {
                        for place in 0..resource.members.len() {
                            let flow = self.resources[index as usize].members[place].flow;
                            rising -= self.hold(flow, rate, Some(index));
                        }
                    }
                },
            }
        }
        self.limits = limits.into_vec();
        self.limits.clear();
    }

    /// Gives a flow its rate if it is rising, and returns how many flows that was.
    fn hold(&mut self, id: u32, rate: f64, bottleneck: Option<u32>) -> usize {
        let flow = &mut self.flows[id as usize];
        if !std::mem::take(&mut flow.is_rising) {
            return 0;
        }
        flow.rate = rate;
        flow.bottleneck = bottleneck;
        for entry in &flow.entries {
            let resource = &mut self.resources[entry.resource as usize];
            resource.load += entry.amount * rate;
            resource.rising -= 1;
            resource.rising_amount = match resource.rising {
                0 => 0.0,
                _ => resource.rising_amount - entry.amount,
            };
        }
        if let Some(resource) = bottleneck {
            self.resources[resource as usize].held += 1;
        }
        1
    }

    fn review_touched(&mut self) {
        for index in 0..self.touched.len() {
            self.review(self.touched[index]);
        }
    }

    /// Opens the members that a resource holds without cause, and those that have more of it than their share.
    fn review(&mut self, index: u32) {
        let resource = &self.resources[index as usize];
        let spare = resource.capacity - resource.load;
        let is_overfull = spare < -ROUNDING * resource.capacity;
        if resource.held == 0 && !is_overfull {
            return;
        }
        let has_room = spare > TOLERANCE * resource.capacity;
        let even_share = (1.0 - TOLERANCE) * resource.capacity / resource.total_amount;
        let mut fastest = 0.0f64;
        let mut slowest_held = if is_overfull { 0.0 } else { f64::INFINITY };
        for member in &resource.members {
            let flow = &self.flows[member.flow as usize];
            fastest = fastest.max(flow.rate);
            if flow.bottleneck == Some(index) {
                slowest_held = slowest_held.min(flow.rate);
            }
        }
        let most = slowest_held * (1.0 + TOLERANCE);
        if fastest <= most && !has_room {
            return;
        }
        self.open_members(index, |flow| {
            flow.bottleneck == Some(index) || (flow.rate > most && flow.rate >= even_share)
        });
    }

    fn open_members(&mut self, index: u32, is_wanted: impl Fn(&Flow) -> bool) {
        for place in 0..self.resources[index as usize].members.len() {
            let id = self.resources[index as usize].members[place].flow;
            let flow = &self.flows[id as usize];
            if !flow.is_open && is_wanted(flow) {
                self.open(id);
            }
        }
    }

    /// Opens flows that share bottlenecks with open ones, until so many are open.
    fn open_neighbours(&mut self, count: usize) {
        let mut next = 0;
        while self.open.len() < count
            && let Some(&index) = self.touched.get(next)
        {
            if self.resources[index as usize].held > 0 {
                self.open_members(index, |_| true);
            }
            next += 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use paceline_core::random::Stream;
    use std::collections::BTreeMap;

    type Flows = BTreeMap<u32, (Vec<Usage>, f64)>;

    /// Progressive filling from nothing, as in the textbook.
    fn fair_rates(flows: &Flows, capacities: &[f64]) -> BTreeMap<u32, f64> {
        let mut rates = BTreeMap::new();
        let mut left = capacities.to_vec();
        while rates.len() < flows.len() {
            let rising = || flows.iter().filter(|(id, _)| !rates.contains_key(*id));
            let mut amounts = vec![0.0; left.len()];
            for usage in rising().flat_map(|(_, flow)| &flow.0) {
                amounts[usage.resource as usize] += usage.amount;
            }
            let level =
                |usage: &Usage| left[usage.resource as usize] / amounts[usage.resource as usize];
            let limits =
                rising().map(|(&id, flow)| (id, flow.0.iter().map(level).fold(flow.1, f64::min)));
            let (id, rate) = limits.min_by(|a, b| a.1.total_cmp(&b.1)).unwrap();
            for usage in &flows[&id].0 {
                left[usage.resource as usize] -= usage.amount * rate;
            }
            rates.insert(id, rate);
        }
        rates
    }

    #[test]
    fn rates_after_any_changes_are_those_of_a_solution_from_nothing() {
        for seed in 0..150 {
            let stream = &mut Stream::from_hash(seed);
            let count = 2 + stream.below(20);
            let mut capacities = vec![0.0; count as usize];
            let mut solver = MaxMin::new(count as usize);
            let mut flows = Flows::new();
            for step in 0..150 {
                let id = stream.below(30) as u32;
                if step < count || stream.below(5) == 0 {
                    let resource = step % count;
                    capacities[resource as usize] = stream.below(5) as f64 * 100.0;
                    solver.set_capacity(resource as u32, capacities[resource as usize]);
                } else if flows.remove(&id).is_some() {
                    solver.remove(id);
                } else {
                    let usages = Vec::from_iter((0..=stream.below(3)).map(|_| Usage {
                        resource: stream.below(count) as u32,
                        amount: [1.0, 1.0, 0.25][stream.below(3) as usize],
                    }));
                    let ceiling = [f64::INFINITY, 40.0][usize::from(stream.below(4) == 0)];
                    solver.add(id, usages.iter().copied(), ceiling);
                    flows.insert(id, (usages, ceiling));
                }
                if stream.below(3) == 0 {
                    continue;
                }
                solver.solve(Reach::Everywhere, &mut Vec::new());
                for (id, rate) in fair_rates(&flows, &capacities) {
                    let found = solver.rate(id);
                    assert!(
                        (found - rate).abs() < 0.2,
                        "{seed}, {step}: {found} for {rate}"
                    );
                }
            }
        }
    }

    #[test]
    fn a_nearby_solution_overfills_nothing_and_what_it_leaves_is_made_up_for() {
        let stream = &mut Stream::from_hash(1);
        let capacities = [100.0; 150];
        let mut solver = MaxMin::new(150);
        let mut flows = Flows::new();
        (0..150).for_each(|resource| solver.set_capacity(resource, 100.0));
        for _ in 0..1_000 {
            let id = stream.below(500) as u32;
            if flows.remove(&id).is_some() {
                solver.remove(id);
            } else {
                let usages = [0, 50, 100].map(|first| Usage {
                    resource: first + stream.below(50) as u32,
                    amount: 1.0,
                });
                solver.add(id, usages.into_iter(), f64::INFINITY);
                flows.insert(id, (usages.into(), f64::INFINITY));
            }
            solver.solve(Reach::Nearby, &mut Vec::new());
            assert!((0..150).all(|resource| solver.load(resource) < 100.001));
            assert!(flows.keys().all(|&id| solver.rate(id) > 0.0));
        }
        assert!(solver.has_postponed());
        solver.take_up_postponed();
        solver.solve(Reach::Everywhere, &mut Vec::new());
        for (id, rate) in fair_rates(&flows, &capacities) {
            assert!(
                (solver.rate(id) - rate).abs() < 0.05,
                "{} for {rate}",
                solver.rate(id)
            );
        }
    }

    #[test]
    fn a_change_is_worked_on_only_where_it_reaches() {
        // Each flow has a resource of its own, and all cross one that never fills.
        let mut solver = MaxMin::new(1_001);
        let usages = |own| {
            [own, 1_000]
                .map(|resource| Usage {
                    resource,
                    amount: 1.0,
                })
                .into_iter()
        };
        for id in 0..1_000 {
            solver.set_capacity(id, 1.0);
            solver.add(id, usages(id), f64::INFINITY);
        }
        solver.set_capacity(1_000, 2_000.0);
        solver.solve(Reach::Everywhere, &mut Vec::new());
        solver.add(1_000, usages(7), f64::INFINITY);
        let mut worked_on = Vec::new();
        solver.solve(Reach::Everywhere, &mut worked_on);
        assert_eq!(worked_on, [1_000, 7]);
        assert_eq!([7, 8].map(|id| solver.rate(id)), [0.5, 1.0]);
    }
}
