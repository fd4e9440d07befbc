//! Types of traffic: how a scenario's keys become flows.

mod basic;
mod listed;
mod pairs;

pub use basic::TcpKeys;
pub(crate) use basic::{OnOffTraffic, PingTraffic, RequestResponseTraffic, TcpTraffic, UdpTraffic};
pub(crate) use listed::{DemandTraffic, TraceTraffic};
pub use pairs::{Pairs, Timing};

use crate::routing::Role;
use crate::topology::Blueprint;
use crate::{Fault, Flow, Network, NodeId, Nodes, Part, Setup, Stream, limits};

/// A type of traffic. The type is also its parameters.
///
/// To take the usual `from`, `to` and `pattern`, make it a tuple struct of [`Pairs`], [`Timing`] and a
/// struct of your own: all are read from the one map.
pub trait TrafficModel {
    /// The flows that it offers.
    fn flows(self, setup: &mut TrafficSetup) -> Result<Vec<Flow>, Fault>;
}

/// What a [`TrafficModel`] can ask of the scenario.
pub struct TrafficSetup<'a, 'b> {
    pub(crate) blueprint: &'a mut Blueprint<'b>,
    stream: Stream,
    earlier_flows: u64,
}

impl<'a, 'b> TrafficSetup<'a, 'b> {
    pub(crate) fn new(blueprint: &'a mut Blueprint<'b>, name: &str, earlier_flows: u64) -> Self {
        Self { stream: Stream::named(blueprint.network().seed, &["traffic", name]), blueprint, earlier_flows }
    }

    /// The scenario, for its files and other parts.
    pub fn setup(&self) -> &'b Setup<'b> {
        self.blueprint.setup()
    }

    /// The network, whose nodes and links are final.
    pub fn network(&self) -> &Network {
        self.blueprint.network()
    }

    /// This traffic's own random stream.
    pub fn rng(&mut self) -> &mut Stream {
        &mut self.stream
    }

    /// The nodes that a part names, all of which can end traffic.
    pub fn hosts(&self, part: Part<Nodes>) -> Result<Vec<NodeId>, Fault> {
        let nodes = self.blueprint.nodes_where(part, Role::ends_traffic)?;
        match nodes.iter().find(|&&node| !Role::of(self.network(), node).ends_traffic()) {
            Some(&node) => {
                let name = self.network().topology().names().of(node);
                Err(part.fault(format!("`{name}` cannot end traffic: only a host or a router can")))
            }
            None => Ok(nodes),
        }
    }

    /// Refuses at once to go on, if so many flows would be too many.
    pub fn expect_flows(&self, count: u64) -> Result<(), Fault> {
        Ok(limits::check(self.earlier_flows.saturating_add(count), limits::FLOWS, "flows")?)
    }
}
