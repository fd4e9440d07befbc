//! The time that a flow would need alone in the network, against which slowdown is measured.

use crate::host::plan::Plan;
use crate::transport::Framing;
use crate::workload::Flow;
use paceline_core::network::{Capacity, Link};
use paceline_core::units::{Bytes, NodeId, Port, Rate, Time};
use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::rc::Rc;

/// A link's highest rate and least latency in a period. One that follows a trace has no rate to speak of.
fn at_its_best(link: &Link, period: &Range<Time>) -> Option<(Rate, Time)> {
    let later = &link.changes[link
        .changes
        .partition_point(|change| change.at <= period.start)..];
    let later = later
        .iter()
        .take_while(|change| change.at < period.end)
        .map(|change| &change.wire);
    let mut wires = [link.wire_at(period.start)].into_iter().chain(later);
    wires.try_fold(
        (Rate::from_bps(1), Time::NEVER),
        |(best, latency), wire| match wire.capacity {
            Capacity::Rate(rate) => Some((best.max(rate), latency.min(wire.latency))),
            Capacity::Trace(_) => None,
        },
    )
}

/// The time until the last of `size` bytes arrives, if packets go back to back through empty queues.
fn time_on_one_path(
    size: Bytes,
    framing: Framing,
    path: &[&Link],
    period: Range<Time>,
) -> Option<Time> {
    let full_packets = size.0.saturating_sub(1) / framing.payload.0;
    let last_payload = size.0 - full_packets * framing.payload.0;
    // In seconds: when the last full packet, and the last packet, have arrived over each link.
    let mut first = 0.0;
    let mut slowest = 0.0f64;
    let mut last = 0.0f64;
    for link in path {
        let (rate, latency) = at_its_best(link, &period)?;
        let sending = |payload: u64| {
            (payload + framing.headers.0 + link.overhead.0) as f64 * 8.0 / rate.as_bps() as f64
        };
        if full_packets > 0 {
            first += sending(framing.payload.0);
            slowest = slowest.max(sending(framing.payload.0));
            last = last.max(first + (full_packets - 1) as f64 * slowest);
        }
        first += latency.as_secs_f64();
        last += sending(last_payload) + latency.as_secs_f64();
    }
    Some(Time::from_secs_f64(last)).filter(|&time| time > Time::ZERO)
}

/// The links from all nodes at one distance from a sender to those at the next. Every path takes one of them.
#[derive(Clone, Copy)]
struct Stage {
    total_bps: f64,
    fastest_bps: f64,
    latency_s: f64,
    overhead: u64,
}

impl Stage {
    fn of<'a>(links: impl Iterator<Item = &'a Link>, period: &Range<Time>) -> Option<Self> {
        let mut stage = Self {
            total_bps: 0.0,
            fastest_bps: 0.0,
            latency_s: f64::INFINITY,
            overhead: u64::MAX,
        };
        for link in links {
            let (rate, latency) = at_its_best(link, period)?;
            stage.total_bps += rate.as_bps() as f64;
            stage.fastest_bps = stage.fastest_bps.max(rate.as_bps() as f64);
            stage.latency_s = stage.latency_s.min(latency.as_secs_f64());
            stage.overhead = stage.overhead.min(link.overhead.0);
        }
        (stage.total_bps > 0.0).then_some(stage)
    }

    fn bits(&self, packet: u64) -> f64 {
        (packet + self.overhead) as f64 * 8.0
    }

    fn crossing_s(&self, packet: u64) -> f64 {
        self.bits(packet) / self.fastest_bps + self.latency_s
    }
}

/// A time that no spreading over the stages can beat: all bytes cross the tightest, and one packet the others.
fn time_on_all_paths(size: Bytes, framing: Framing, stages: &[Stage]) -> Option<Time> {
    let full_packets = size.0.saturating_sub(1) / framing.payload.0;
    let full = framing.packet().0;
    let last = size.0 - full_packets * framing.payload.0 + framing.headers.0;
    let bound = |packet: u64, others: u64| {
        let waiting = |stage: &Stage| {
            let all = (stage.bits(packet) + others as f64 * stage.bits(full)) / stage.total_bps;
            all - stage.bits(packet) / stage.fastest_bps
        };
        stages
            .iter()
            .map(|stage| stage.crossing_s(packet))
            .sum::<f64>()
            + stages.iter().map(waiting).fold(0.0, f64::max)
    };
    // The short last packet may overtake the others, which have a bound of their own.
    let of_full_packets = full_packets
        .checked_sub(1)
        .map_or(0.0, |others| bound(full, others));
    Some(Time::from_secs_f64(
        bound(last, full_packets).max(of_full_packets),
    ))
    .filter(|&time| time > Time::ZERO)
}

type Stages = Rc<[Stage]>;

/// Works out ideal times.
pub(crate) struct IdealTimes<'a> {
    plan: &'a Plan,
    /// The stages between two switches, in a network that never changes.
    known: RefCell<BTreeMap<(NodeId, NodeId), Option<Stages>>>,
}

impl<'a> IdealTimes<'a> {
    pub fn new(plan: &'a Plan) -> Self {
        Self {
            plan,
            known: RefCell::default(),
        }
    }

    /// That of a flow that ran in a period, where it makes sense.
    pub fn of(&self, index: usize, period: Range<Time>) -> Option<Time> {
        let plan = self.plan;
        let flow = &self.plan.flows[index];
        let (size, framing) = flow
            .size
            .zip(flow.transport.framing())
            .filter(|_| !plan.map.has_cloud)?;
        if plan.spreads_flows || flow.transport.demands().sprays {
            return time_on_all_paths(size, framing, &self.spread_stages(flow, &period)?);
        }
        let routes = plan.routes_in(index, &period);
        if let ([route], true) = (&routes[..], plan.keeps_order) {
            let links: smallvec::SmallVec<_, 8> = plan.links(route).collect();
            return time_on_one_path(size, framing, &links, period);
        }
        let ports_at = |at: NodeId| {
            routes
                .iter()
                .flatten()
                .filter(|hop| hop.0 == at)
                .map(|hop| hop.1)
                .collect()
        };
        time_on_all_paths(
            size,
            framing,
            &self.stages(flow.from, flow.to, ports_at, &period)?,
        )
    }

    /// The stages of all shortest paths of a flow, at any time in a period.
    fn spread_stages(&self, flow: &Flow, period: &Range<Time>) -> Option<Vec<Stage>> {
        let map = &self.plan.map;
        let routes = &self.plan.routing.routes;
        let ports_at = |at| {
            let next = |&time: &Time| {
                Some(routes.next_change(at, flow.to, time)).filter(|&next| next < period.end)
            };
            std::iter::successors(Some(period.start), next)
                .flat_map(|time| routes.next_hops(at, flow.to, time))
                .copied()
                .collect()
        };
        let (Some(from), Some(to), true) = (
            map.exits(flow.from).only(),
            map.exits(flow.to).only(),
            self.plan.is_steady && routes.are_free_of_loops(),
        ) else {
            return self.stages(flow.from, flow.to, ports_at, period);
        };
        let first = from.peer;
        let last = to.peer;
        if first == flow.to {
            return Some(vec![Stage::of([from.link].into_iter(), period)?]);
        }
        let mut known = self.known.borrow_mut();
        let between = known
            .entry((first, last))
            .or_insert_with(|| self.stages(first, last, ports_at, period).map(Rc::from));
        let [up, down] = [from.link, map.exit(last, to.back).link]
            .map(|link| Stage::of([link].into_iter(), period));
        Some([&[up?], &**between.as_ref()?, &[down?]].concat())
    }

    fn stages(
        &self,
        from: NodeId,
        to: NodeId,
        ports_at: impl Fn(NodeId) -> BTreeSet<Port>,
        period: &Range<Time>,
    ) -> Option<Vec<Stage>> {
        let mut stages = Vec::new();
        let mut reached = BTreeSet::from([from]);
        let mut frontier = BTreeSet::from([from]);
        while !frontier.contains(&to) {
            let exits = frontier.iter().flat_map(|&at| {
                ports_at(at)
                    .into_iter()
                    .filter_map(move |port| self.plan.map.exits(at).get(port.index()))
            });
            let exits = Vec::from_iter(exits.filter(|exit| !reached.contains(&exit.peer)));
            stages.push(Stage::of(exits.iter().map(|exit| exit.link), period)?);
            frontier = exits.iter().map(|exit| exit.peer).collect();
            reached.extend(&frontier);
        }
        Some(stages)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_slowest_link_sets_the_pace_and_the_others_add_a_packet_each() {
        let framing = Framing {
            payload: Bytes(960),
            headers: Bytes(40),
        };
        let links = [80, 8, 80].map(|mbps| Link::new(Rate::from_mbps(mbps), Time::from_millis(1)));
        let ideal = |size| {
            time_on_one_path(
                Bytes(size),
                framing,
                &links.each_ref(),
                Time::ZERO..Time::NEVER,
            )
            .unwrap()
        };
        assert_eq!(ideal(960), Time::from_micros(3_000 + 100 + 1_000 + 100));
        assert_eq!(ideal(9_600), Time::from_micros(3_000 + 100 + 10_000 + 100));
        // A last packet of 50 bytes catches up with the one before it, and waits for the last link.
        assert_eq!(ideal(970), Time::from_micros(3_000 + 100 + 1_000 + 100 + 5));
    }
}
