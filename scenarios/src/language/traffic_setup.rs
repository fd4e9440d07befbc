//! What a type of traffic implements, and what it can ask of the scenario.

use crate::input::{Fault, Part, limits};
use crate::language::blueprint::Blueprint;
use crate::language::{Nodes, Offer, Setup};
use paceline_core::model::Network;
use paceline_core::random::Stream;
use paceline_core::units::{NodeId, Time};
use paceline_models::program::Usage;
use paceline_models::routing::Role;
use paceline_models::transport::Transport;
use paceline_models::workload::{Flow, Job, PlannedJob, SizeDistribution, Waits};
use std::sync::Arc;

/// A transport for flows of a set size. The type is also its parameters.
pub trait TransportModel {
    /// The transport that they describe.
    fn transport(self, setup: &Setup) -> Result<Arc<dyn Transport>, Fault>;
}

/// A distribution of flow sizes. The type is also its parameters.
pub trait SizesModel {
    /// The distribution that they describe.
    fn distribution(self, setup: &Setup) -> Result<SizeDistribution, Fault>;
}

/// A type of traffic. The type is also its parameters.
///
/// To take the usual `from`, `to` and `pattern`, make it a tuple struct of [`Pairs`](crate::traffic::Pairs), [`Timing`](crate::traffic::Timing) and a
/// struct of your own: all are read from the one map.
pub trait TrafficModel {
    /// The flows that it offers.
    fn flows(self, setup: &mut TrafficSetup) -> Result<Vec<Flow>, Fault>;
}

/// What a [`TrafficModel`] can ask of the scenario.
pub struct TrafficSetup<'a, 'b> {
    pub(crate) blueprint: &'a mut Blueprint<'b>,
    name: &'a str,
    stream: Stream,
    first_flow: usize,
    pub(crate) first_rank: usize,
    waits: &'a mut Waits,
    pub(crate) job: Option<PlannedJob>,
}

impl<'a, 'b> TrafficSetup<'a, 'b> {
    pub(crate) fn new(
        blueprint: &'a mut Blueprint<'b>,
        name: &'a str,
        first_flow: usize,
        first_rank: usize,
        waits: &'a mut Waits,
    ) -> Self {
        Self {
            stream: Stream::named(blueprint.network().seed, &["traffic", name]),
            blueprint,
            name,
            first_flow,
            first_rank,
            waits,
            job: None,
        }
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

    /// The number that this traffic's first flow will have among all.
    pub fn first_flow(&self) -> usize {
        self.first_flow
    }

    /// Which flows wait for which, by those numbers.
    pub fn waits(&mut self) -> &mut Waits {
        self.waits
    }

    /// The nodes that a part names, all of which can end traffic.
    pub fn hosts(&self, part: Part<Nodes>) -> Result<Vec<NodeId>, Fault> {
        let nodes = self.blueprint.nodes_where(part, Role::ends_traffic)?;
        match nodes
            .iter()
            .find(|&&node| !Role::of(self.network(), node).ends_traffic())
        {
            Some(&node) => {
                let name = self.network().topology().names().of(node);
                Err(part.fault(format!(
                    "`{name}` cannot end traffic: only a host or a router can"
                )))
            }
            None => Ok(nodes),
        }
    }

    /// Takes note of what a `load` offers: each sender's bits a second, and the index of its receivers.
    pub(crate) fn offer(
        &mut self,
        start: Time,
        senders: Vec<(NodeId, f64, usize)>,
        receivers: Vec<Vec<NodeId>>,
    ) {
        self.blueprint.offers.push(Offer {
            traffic: self.name.to_owned(),
            start,
            senders,
            receivers,
        });
    }

    /// Makes this traffic a job, and returns the job's connections, which must be its flows.
    pub fn job(&mut self, job: Job) -> Result<Vec<Flow>, Fault> {
        let most_flows = limits::FLOWS.saturating_sub(self.first_flow as u64);
        let (job, flows) = job.plan(self.network(), most_flows)?;
        self.expect_flows(flows.len() as u64)?;
        self.job = Some(job);
        Ok(flows)
    }

    pub(crate) fn job_usage(&self) -> Usage {
        self.job.as_ref().map(PlannedJob::usage).unwrap_or_default()
    }

    pub(crate) fn name(&self) -> &'a str {
        self.name
    }

    /// Refuses at once to go on, if so many flows would be too many.
    pub fn expect_flows(&self, count: u64) -> Result<(), Fault> {
        let total = count.saturating_add(self.first_flow as u64);
        limits::check(total, limits::FLOWS, "flows")?;
        self.blueprint.expect_memory([0, 0, total])
    }
}
