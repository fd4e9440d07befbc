//! What all hosts of a run share: the routes, the flows, and where each flow's state is.

use super::connections::Mode;
use super::flow::Flow;
use super::transport::Framing;
use super::waits::Waits;
use super::{FlowLevel, Trimming};
use crate::program::JobPlan;
use crate::routing::Map;
use crate::switch::forwarding::RoutingPlan;
use paceline_core::random::mix;
use paceline_core::stats::DistributionId;
use paceline_core::units::{Bytes, NodeId, Time};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

/// What the flows of one traffic share.
pub(crate) struct Group {
    pub name: String,
    pub flows: Range<usize>,
    /// The job whose connections they are, if they are, and the number of its first rank among those of all jobs.
    pub job: Option<Arc<JobPlan>>,
    pub first_rank: u32,
    pub hash: u64,
    pub latency: DistributionId,
    pub rtt: DistributionId,
}

/// Where a flow's state is: its traffic, and its socket on each of its hosts.
#[derive(Clone, Copy)]
pub(crate) struct SocketIds {
    pub group: u32,
    pub sockets: [u32; 2],
}

impl SocketIds {
    /// The sockets of a stream that a solver runs by itself.
    pub const NONE: [u32; 2] = [u32::MAX; 2];
}

/// A steered run makes a new one as links change, so the long lists are shared.
#[derive(Clone)]
pub(crate) struct Plan {
    pub routing: Arc<RoutingPlan>,
    pub map: Arc<Map>,
    /// Whether the network has a cloud or a partition, which hosts must look at for each packet.
    pub is_unusual: bool,
    /// Whether all packets with one entropy arrive in order.
    pub keeps_order: bool,
    /// Whether the network may spread such packets over several paths.
    pub spreads_flows: bool,
    /// Whether no packet can be lost.
    pub is_lossless: bool,
    pub smallest_packet: Bytes,
    pub trimming: Trimming,
    pub oversubscription: OnceLock<f64>,
    /// Whether no link ever changes.
    pub is_steady: bool,
    pub offers_ecn: bool,
    /// The seed of the hosts' timing noise, if they have any.
    pub noise_seed: Option<u64>,
    pub warmup: Time,
    /// The run's duration, or `NEVER`.
    pub end: Time,
    /// The two hosts that are farthest apart, once they have been looked for.
    pub farthest_hosts: OnceLock<Option<(NodeId, NodeId)>>,
    pub flows: Arc<Vec<Flow>>,
    pub socket_ids: Arc<Vec<SocketIds>>,
    pub groups: Arc<[Group]>,
    pub waits: Option<Arc<Waits>>,
    pub flow_level: Option<Arc<FlowLevel>>,
    /// The gauges of each flow that are recorded, as a bit for each; it ends with the last flow that has any.
    pub gauges: Arc<[u8]>,
}

impl Plan {
    pub fn group_of(&self, flow: usize) -> &Group {
        &self.groups[self.socket_ids[flow].group as usize]
    }

    /// Depends only on the seed, the traffic's name and the flow's index in it.
    pub fn hash(&self, flow: usize) -> u64 {
        let group = self.group_of(flow);
        mix(group.hash.wrapping_add((flow - group.flows.start) as u64))
    }

    pub fn entropy(&self, flow: usize) -> u16 {
        let group = self.group_of(flow);
        if group.job.is_none() {
            return self.hash(flow) as u16;
        }
        // A connection's path does not change with the others that its job has. Those of one pair lie side by side.
        let pair = |flow: &Flow| u64::from(flow.from.0) << 32 | u64::from(flow.to.0);
        let own = pair(&self.flows[flow]);
        let earlier = &self.flows[group.flows.start..flow];
        let before = earlier.len() - earlier.partition_point(|other| pair(other) < own);
        mix((group.hash ^ own).wrapping_add((before as u64) << 24)) as u16
    }

    pub fn mode(&self, flow: usize) -> Mode {
        let transport = &self.flows[flow].transport;
        match &self.group_of(flow).job {
            None => Mode::Single,
            Some(job) if job.library.lasting && transport.has_lasting_connections() => {
                Mode::Lasting
            }
            Some(_) => Mode::Afresh,
        }
    }

    /// Each job, with its traffic.
    pub fn jobs(&self) -> impl Iterator<Item = (&Group, &Arc<JobPlan>)> {
        let groups = self.groups.iter();
        groups.filter_map(|group| Some((group, group.job.as_ref()?)))
    }

    /// The size of a flow's full packets. An application's are taken to be of Ethernet's size.
    pub fn full_packet(&self, flow: u32) -> Bytes {
        let framing = self
            .flows
            .get(flow as usize)
            .and_then(|flow| flow.transport.framing());
        framing.map_or(Bytes(1_500), Framing::packet)
    }
}
