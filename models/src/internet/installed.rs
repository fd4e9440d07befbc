//! What can be asked of routes and flows that are in place.

use crate::host::plan::Plan;
use crate::host::{Account, Unfinished};
use crate::program::Report;
use crate::routing::{Map, Routes, Routing};
use crate::workload::Flow;
use paceline_core::stats::Packed;
use paceline_core::units::{Bytes, NodeId, Port, Rate, Time};
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

/// What is worked out once, after the run.
#[derive(Clone)]
pub(crate) struct Conclusion {
    pub end: Time,
    /// Whether each flow, and then each rank, could never have finished; empty if all could.
    pub stalled: Vec<bool>,
    /// In the order of their numbers.
    pub unfinished_ranks: Vec<Unfinished>,
    /// The picoseconds that each flow would need alone, once that has been asked. The summary does, and then its table.
    pub ideal_times: Arc<[AtomicU64]>,
}

/// Routes and flows that are in place. After the run it reads the flows' results.
#[derive(Clone)]
pub struct Installed {
    pub(crate) plan: Arc<Plan>,
    /// What finds the routes again if a steered run changes links.
    pub(crate) routing: Arc<dyn Routing>,
    /// The accounts of each host's sockets, if some hosts ran in other processes.
    pub(crate) foreign: Vec<Packed<Account>>,
    pub(crate) foreign_ranks: Vec<Unfinished>,
    pub(crate) foreign_solvers: std::collections::BTreeMap<NodeId, crate::fluid::Accounts>,
    pub(crate) conclusion: OnceLock<Conclusion>,
    /// The signal delay, if flows wait for others elsewhere and the network had none.
    pub assumed_signal_delay: Option<Time>,
}

impl Installed {
    /// How many flows there are.
    pub fn flow_count(&self) -> usize {
        self.plan.flows.len()
    }

    /// How often a captured packet has been passed on when it leaves a node.
    pub fn hops_made(&self, source: NodeId, at: NodeId, hops_left: u16) -> usize {
        let routing = &self.plan.routing;
        if routing.counts_hops {
            return routing.hop_limit.saturating_sub(hops_left).into();
        }
        self.plan
            .trace(source, at, 0, Time::ZERO)
            .map_or(0, |route| route.len())
    }

    /// Whether any flow of a traffic is a transfer of a set size.
    pub fn has_sizes(&self, traffic: &str) -> bool {
        let mut groups = self
            .plan
            .groups
            .iter()
            .filter(|group| group.name == traffic);
        groups.any(|group| match &group.job {
            Some(job) => matches!(job.report, Report::Nothing),
            None => self.plan.flows[group.flows.clone()]
                .iter()
                .any(|flow| flow.size.is_some()),
        })
    }

    /// A flow's traffic, its index in that, and the flow, by its number among all.
    pub fn flow(&self, number: usize) -> (&str, usize, &Flow) {
        let group = self.plan.group_of(number);
        (
            &group.name,
            number - group.flows.start,
            &self.plan.flows[number],
        )
    }

    /// The longest round trip between two hosts at the start, for a packet of a size and an answer without payload.
    pub fn longest_rtt(&self, packet: Bytes) -> Time {
        self.plan
            .longest_rtt(packet, crate::transport::tcp::HEADERS)
    }

    /// The slowest link between the two hosts that have that round trip.
    pub fn bottleneck_of_longest_path(&self) -> Option<Rate> {
        self.plan.slowest_on_longest_path()
    }

    /// The numbers among all of a traffic's flows.
    pub fn flows_of(&self, traffic: &str) -> Option<Range<usize>> {
        let mut groups = self.plan.groups.iter();
        groups
            .find(|group| group.name == traffic)
            .map(|group| group.flows.clone())
    }

    /// The traffics' names, each with whether it is a job or a collective.
    pub fn traffics(&self) -> impl Iterator<Item = (&str, bool)> + Clone {
        self.plan
            .groups
            .iter()
            .map(|group| (group.name.as_str(), group.job.is_some()))
    }

    /// Has the ranks of a job write the readings that a [`CriticalPath`](crate::program::CriticalPath) takes. Returns their hosts.
    pub fn follow_job(&self, traffic: &str) -> Option<&[NodeId]> {
        let (_, job) = self.plan.jobs().find(|(group, _)| group.name == traffic)?;
        job.is_followed.store(true, Ordering::Relaxed);
        Some(&job.hosts)
    }

    /// The ports by which a flow's data goes at a time, as far as they get. A sprayed flow takes others too.
    pub fn ports_of_flow(&self, number: usize, time: Time) -> impl Iterator<Item = (NodeId, Port)> {
        let flow = &self.plan.flows[number];
        self.ports_between(flow.from, flow.to, self.plan.entropy(number), time)
    }

    /// The ports by which packets with an entropy go from one node to another at a time, as far as they get.
    pub fn ports_between(
        &self,
        from: NodeId,
        to: NodeId,
        entropy: u16,
        time: Time,
    ) -> impl Iterator<Item = (NodeId, Port)> {
        self.plan
            .trace(from, to, entropy, time)
            .unwrap_or_else(|cut_short| cut_short)
            .into_iter()
    }

    /// The most links that a packet may cross.
    pub fn hop_limit(&self) -> u16 {
        self.plan.routing.hop_limit
    }

    /// Whether the nodes find their routes by a protocol.
    pub fn has_routing_protocol(&self) -> bool {
        self.plan.routing.protocol.is_some()
    }

    /// The routes; under a protocol, those that it is expected to find.
    pub fn routes(&self) -> &dyn Routes {
        &*self.plan.routing.routes
    }

    /// The network as routing sees it.
    pub fn map(&self) -> &Map {
        &self.plan.map
    }
}
