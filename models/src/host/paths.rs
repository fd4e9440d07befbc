//! The paths that packets take, and what follows from their links.

use super::flow::Flow;
use super::plan::Plan;
use crate::cc::Path;
use crate::routing::choose;
use paceline_core::network::Link;
use paceline_core::random::mix;
use paceline_core::units::{Bytes, NodeId, Port, Rate, Time};
use smallvec::SmallVec;
use std::ops::Range;

/// The ports that a packet leaves by.
pub(crate) type Route = SmallVec<(NodeId, Port), 8>;

/// The slowest link of a path.
pub(crate) struct Bottleneck {
    /// There is none in a cloud without limits.
    rate: Option<Rate>,
    /// The most that the path's jitter can add.
    pub jitter: Time,
    /// When the path or one of its links next changes.
    pub until: Time,
}

impl Bottleneck {
    pub fn time_for(&self, size: Bytes) -> Time {
        self.rate.map_or(Time::ZERO, |rate| rate.time_for(size))
    }
}

impl Plan {
    /// Follows packets as far as they get. It is an error if that is not their destination.
    pub fn trace(
        &self,
        from: NodeId,
        to: NodeId,
        entropy: u16,
        time: Time,
    ) -> Result<Route, Route> {
        let mut at = from;
        let mut route = Route::new();
        while at != to
            && (at == from || self.map.role(at).forwards())
            && route.len() < self.map.nodes().len()
        {
            let port = choose(&*self.routing.routes, at, to, entropy, time);
            let Some((port, exit)) =
                port.and_then(|port| Some((port, self.map.exits(at).get(port.index())?)))
            else {
                break;
            };
            route.push((at, port));
            at = exit.peer;
        }
        if at == to { Ok(route) } else { Err(route) }
    }

    /// When the packets of a trace, whole or cut short, may next take another way.
    pub fn rerouted_at(&self, from: NodeId, to: NodeId, route: &Route, now: Time) -> Time {
        let routes = &self.routing.routes;
        if routes.changes().last().is_none_or(|&last| last <= now) {
            return Time::NEVER;
        }
        let reached = route
            .iter()
            .map(|&(node, port)| self.map.exit(node, port).peer);
        let nodes = [from].into_iter().chain(reached).filter(|&node| node != to);
        nodes
            .map(|node| routes.next_change(node, to, now))
            .fold(Time::NEVER, Time::min)
    }

    /// The routes that a flow's packets have in a period, in order.
    pub fn routes_in(&self, flow: usize, period: &Range<Time>) -> SmallVec<Route, 1> {
        let Flow { from, to, .. } = self.flows[flow];
        let mut routes = SmallVec::<Route, 1>::new();
        let mut time = period.start;
        loop {
            let traced = self.trace(from, to, self.entropy(flow), time);
            let (Ok(route) | Err(route)) = &traced;
            time = self.rerouted_at(from, to, route, time);
            routes.extend(
                traced
                    .ok()
                    .or_else(|| self.first_route(from, to, self.entropy(flow))),
            );
            if time >= period.end {
                routes.dedup();
                return routes;
            }
        }
    }

    /// The earliest trace that arrives.
    fn first_route(&self, from: NodeId, to: NodeId, entropy: u16) -> Option<Route> {
        let mut time = Time::ZERO;
        while time != Time::NEVER {
            match self.trace(from, to, entropy, time) {
                Ok(route) => return Some(route),
                Err(cut_short) => time = self.rerouted_at(from, to, &cut_short, time),
            }
        }
        None
    }

    /// The trace of a flow's packets or its replies, at a time or else at any time at which they have a route.
    pub fn route(&self, flow: usize, is_reply: bool, time: Time) -> Result<Route, Route> {
        let Flow { from, to, .. } = &self.flows[flow];
        let entropy = self.entropy(flow);
        let (from, to) = if is_reply { (*to, *from) } else { (*from, *to) };
        self.trace(from, to, entropy, time)
            .or_else(|cut_short| self.first_route(from, to, entropy).ok_or(cut_short))
    }

    /// An entropy for each of a flow's paths, or for so many of them, found by trying.
    pub fn entropies(&self, flow: usize, most: usize, time: Time) -> Vec<u16> {
        let Flow { from, to, .. } = &self.flows[flow];
        let mut known = std::collections::BTreeSet::new();
        let mut entropies = Vec::new();
        let mut misses = 0;
        let mut drawn = self.hash(flow);
        while entropies.len() < most && misses < 4 * entropies.len() + 8 {
            drawn = mix(drawn.wrapping_add(1));
            let route = self
                .trace(*from, *to, drawn as u16, time)
                .unwrap_or_default();
            if known.insert(
                route
                    .iter()
                    .fold(0, |hash, hop| mix(hash + u64::from(hop.1.0)) >> 1),
            ) {
                entropies.push(drawn as u16);
                misses = 0;
            }
            misses += 1;
        }
        entropies
    }

    pub fn links<'a>(&'a self, route: &Route) -> impl Iterator<Item = &'a Link> {
        route
            .iter()
            .map(|&(node, port)| self.map.exit(node, port).link)
    }

    pub fn bottleneck(&self, from: NodeId, to: NodeId, entropy: u16, now: Time) -> Bottleneck {
        if self.map.has_cloud {
            return Bottleneck {
                rate: self.map.cloud_rate,
                jitter: Time::ZERO,
                until: Time::NEVER,
            };
        }
        let traced = self.trace(from, to, entropy, now);
        let (Ok(route) | Err(route)) = &traced;
        let rerouted = self.rerouted_at(from, to, route, now);
        let route = traced.unwrap_or_else(|mut cut_short| {
            // What still arrives has come over one of the receiver's links.
            cut_short.extend(self.map.exits(to).iter().map(|exit| (exit.peer, exit.back)));
            cut_short
        });
        Bottleneck {
            rate: self
                .links(&route)
                .map(|link| link.wire_at(now).capacity.mean_rate())
                .min(),
            jitter: self
                .links(&route)
                .map(|link| link.wire_at(now).jitter)
                .fold(Time::ZERO, Time::saturating_add),
            until: self
                .links(&route)
                .map(|link| link.next_change(now))
                .fold(rerouted, Time::min),
        }
    }

    /// The time that a packet takes along a route through empty queues, at a time or before any change.
    fn crossing_time(&self, route: &Route, size: Bytes, time: Option<Time>) -> Time {
        let delay = |link: &Link| {
            let wire = time.map_or(&link.wire, |time| link.wire_at(time));
            wire.capacity
                .mean_rate()
                .time_for(Bytes(size.0 + link.overhead.0))
                .saturating_add(wire.latency)
        };
        self.links(route)
            .map(delay)
            .fold(Time::ZERO, Time::saturating_add)
    }

    /// The host that is farthest from one, and the host that is farthest from that. In a tree or a tiered fabric
    /// no two are farther apart, and it takes the routes to two hosts where all pairs would take those to all.
    fn find_farthest_hosts(&self) -> Option<(NodeId, NodeId)> {
        let farthest_from = |to: NodeId| {
            let hosts = self
                .map
                .nodes()
                .filter(|&node| self.map.role(node).ends_traffic());
            let routes =
                hosts.filter_map(|from| Some((from, self.trace(from, to, 0, Time::ZERO).ok()?)));
            routes
                .max_by_key(|(_, route)| self.crossing_time(route, Bytes(1_000), None))
                .map(|(from, _)| from)
        };
        let one = farthest_from(self.flows.first()?.to)?;
        Some((farthest_from(one)?, one))
    }

    /// The longest round trip between two hosts at the start, for a packet and an answer of these sizes.
    pub fn longest_rtt(&self, packet: Bytes, answer: Bytes) -> Time {
        let Some((from, to)) = *self
            .farthest_hosts
            .get_or_init(|| self.find_farthest_hosts())
        else {
            return Time::ZERO;
        };
        let route = self.trace(from, to, 0, Time::ZERO).unwrap_or_default();
        self.crossing_time(&route, packet, None)
            .saturating_add(self.crossing_time(&route, answer, None))
    }

    pub fn slowest_on_longest_path(&self) -> Option<Rate> {
        let (from, to) = (*self
            .farthest_hosts
            .get_or_init(|| self.find_farthest_hosts()))?;
        let route = self.trace(from, to, 0, Time::ZERO).unwrap_or_default();
        self.links(&route)
            .map(|link| link.wire.capacity.mean_rate())
            .min()
    }

    pub fn path(&self, flow: usize, packet: Bytes, answer: Bytes) -> Path {
        let start = self.flows[flow].start;
        let [there, back] =
            [false, true].map(|is_reply| self.route(flow, is_reply, start).unwrap_or_default());
        let first_link = self.links(&there).next();
        let line_rate = first_link.map_or(Rate::from_bps(1), |link| {
            link.wire_at(start).capacity.mean_rate()
        });
        let base_rtt = self
            .crossing_time(&there, packet, Some(start))
            .saturating_add(self.crossing_time(&back, answer, Some(start)));
        Path {
            line_rate,
            base_rtt: base_rtt.max(Time::TICK),
            packet,
        }
    }
}
