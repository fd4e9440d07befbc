//! What all hosts and switches of a run share: the routes, the flows, and where each flow's state is.

use crate::cc::Path;
use crate::ideal::ideal_time;
use crate::routing::{Balance, Map, Routes, choose};
use crate::switch::Chores;
use crate::{Flow, Rounds, Waits};
use paceline_core::{Bytes, DistributionId, Link, NodeId, Port, Rate, Time, mix};
use std::ops::Range;
use std::sync::Arc;

/// What the flows of one traffic share.
pub(crate) struct Group {
    pub name: String,
    pub flows: Range<usize>,
    pub rounds: Option<Rounds>,
    pub hash: u64,
    pub latency: DistributionId,
    pub rtt: DistributionId,
}

/// Where a flow's state is: its traffic, and its socket on each of its hosts.
#[derive(Clone, Copy)]
pub(crate) struct Seat {
    pub group: u32,
    pub sockets: [u32; 2],
    pub receiver: NodeId,
}

pub(crate) struct Plan {
    pub routes: Arc<dyn Routes>,
    pub balance: Balance,
    pub hop_limit: u16,
    pub map: Arc<Map>,
    /// Whether the network has a cloud or a partition, which hosts must look at for each packet.
    pub is_unusual: bool,
    pub chores: Chores,
    pub flows: Vec<Flow>,
    pub seats: Vec<Seat>,
    pub groups: Vec<Group>,
    pub waits: Option<Arc<Waits>>,
    /// The gauges of each flow that are recorded, as a bit for each; it ends with the last flow that has any.
    pub gauges: Vec<u8>,
}

/// The ports that a packet leaves by.
pub(crate) type Route = smallvec::SmallVec<[(NodeId, Port); 8]>;

impl Plan {
    pub fn group_of(&self, flow: usize) -> &Group {
        &self.groups[self.seats[flow].group as usize]
    }

    /// Depends only on the seed, the traffic's name and the flow's index in it.
    pub fn hash(&self, flow: usize) -> u64 {
        let group = self.group_of(flow);
        mix(group.hash.wrapping_add((flow - group.flows.start) as u64))
    }

    pub fn entropy(&self, flow: usize) -> u16 {
        let (group, Flow { from, to, .. }) = (self.group_of(flow), &self.flows[flow]);
        match group.rounds {
            Some(_) => mix(group.hash ^ (u64::from(from.0) << 32 | u64::from(to.0))) as u16,
            None => self.hash(flow) as u16,
        }
    }

    /// Follows packets as far as they get. It is an error if that is not their destination.
    fn trace(&self, (from, to): (NodeId, NodeId), entropy: u16, time: Time) -> Result<Route, Route> {
        let (mut at, mut route) = (from, Route::new());
        while at != to && (at == from || self.map.role(at).forwards()) && route.len() < self.map.nodes().len()
        {
            let port = choose(&*self.routes, at, to, entropy, time);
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

    /// The same for a flow's packets or its replies, at a time or else at any time at which they have a route.
    pub fn route(&self, flow: usize, is_reply: bool, time: Time) -> Result<Route, Route> {
        let (Flow { from, to, .. }, entropy) = (&self.flows[flow], self.entropy(flow));
        let ends = if is_reply { (*to, *from) } else { (*from, *to) };
        let others = [Time::ZERO].into_iter().chain(self.routes.changes().iter().copied());
        self.trace(ends, entropy, time).or_else(|cut_short| {
            others.into_iter().find_map(|time| self.trace(ends, entropy, time).ok()).ok_or(cut_short)
        })
    }

    /// An entropy for each of a flow's paths, or for so many of them, found by trying.
    pub fn entropies(&self, flow: usize, most: usize, time: Time) -> Vec<u16> {
        let (Flow { from, to, .. }, mut known) = (&self.flows[flow], std::collections::BTreeSet::new());
        let (mut entropies, mut misses, mut drawn) = (Vec::new(), 0, self.hash(flow));
        while entropies.len() < most && misses < 4 * entropies.len() + 8 {
            drawn = mix(drawn.wrapping_add(1));
            let route = self.trace((*from, *to), drawn as u16, time).unwrap_or_default();
            if known.insert(route.iter().fold(0, |hash, hop| mix(hash + u64::from(hop.1.0)) >> 1)) {
                entropies.push(drawn as u16);
                misses = 0;
            }
            misses += 1;
        }
        entropies
    }

    fn links<'a>(&'a self, route: &Route) -> impl Iterator<Item = &'a Link> {
        route.iter().map(|&(node, port)| &*self.map.exits(node)[port.index()].link)
    }

    /// The time that a flow would have needed alone on its path, where that makes sense.
    pub fn ideal_time(&self, index: usize, period: Range<Time>) -> Option<Time> {
        let flow = &self.flows[index];
        let (size, framing) = flow.size.zip(flow.transport.framing()).filter(|_| !self.map.has_cloud)?;
        let links: smallvec::SmallVec<[_; 8]> =
            self.links(&self.route(index, false, period.start).ok()?).collect();
        ideal_time(size, framing, &links, period)
    }

    pub fn path(&self, flow: usize, packet: Bytes, answer: Bytes) -> Path {
        let start = self.flows[flow].start;
        let [there, back] =
            [false, true].map(|is_reply| self.route(flow, is_reply, start).unwrap_or_default());
        let rate = |link: &Link| link.wire_at(start).capacity.mean_rate();
        let delay = |link: &Link, size: Bytes| {
            rate(link).time_for(Bytes(size.0 + link.overhead.0)).saturating_add(link.wire_at(start).latency)
        };
        let delays = self
            .links(&there)
            .map(|link| delay(link, packet))
            .chain(self.links(&back).map(|link| delay(link, answer)));
        let line_rate = self.links(&there).next().map_or(Rate::from_bps(1), rate);
        Path { line_rate, base_rtt: delays.fold(Time::ZERO, Time::saturating_add).max(Time::TICK), packet }
    }
}
