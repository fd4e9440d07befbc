//! What a run leaves behind: counts, statistics, and every node's final state.

use crate::kernel::{Kernel, World};
use crate::node::Resident;
use crate::{AnyNode, LinkId, Metrics, Node, NodeId, Side, Time, Topology};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::Arc;

/// The fate of all packets over the whole run: `sent = delivered + dropped + in_flight`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Packets {
    /// Packets that nodes made.
    pub sent: u64,
    /// Packets that reached a node and were not passed on.
    pub delivered: u64,
    /// Packets that were lost or thrown away.
    pub dropped: u64,
    /// Packets in queues or on wires at the end.
    pub in_flight: u64,
    /// Crossings of one link by one packet.
    pub hops: u64,
}

/// What happened in one direction of a link after the warm-up.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct LinkStats {
    /// Packets that left the queue for the wire.
    pub packets: u64,
    /// The bytes of those packets.
    pub bytes: u64,
    /// Packets dropped by the queue or lost on the wire.
    pub drops: u64,
    /// Packets that the queue marked.
    pub marks: u64,
    /// The most packets that waited at once.
    pub queue_max_packets: u64,
    pub(crate) busy: Time,
    pub(crate) waiting: u128,
    pub(crate) last_busy: Time,
    pub(crate) share_of_trace: Option<f64>,
}

impl LinkStats {
    /// The share of its capacity that the wire used, between the warm-up and the end of the run.
    pub fn utilization(&self, warmup: Time, end: Time) -> f64 {
        self.share_of_trace.unwrap_or_else(|| self.over_period(self.busy.as_picos().into(), warmup, end))
    }

    /// The mean over time of the packets that waited, between the warm-up and the end of the run.
    pub fn queue_mean_packets(&self, warmup: Time, end: Time) -> f64 {
        self.over_period(self.waiting, warmup, end)
    }

    fn over_period(&self, picos: u128, warmup: Time, end: Time) -> f64 {
        // Packets that were still under way at the end are counted, so their time is too.
        picos as f64 / end.max(self.last_busy).saturating_sub(warmup).as_picos().max(1) as f64
    }
}

#[derive(Default)]
pub(crate) struct Totals {
    packets: Packets,
    drops: BTreeMap<String, u64>,
    metrics: Metrics,
    last_activity: Time,
}

impl Totals {
    pub fn add(&mut self, kernel: &Kernel) {
        self.packets.sent += kernel.tally.sent;
        self.packets.delivered += kernel.tally.delivered;
        self.packets.in_flight += kernel.tally.beyond_end;
        self.packets.hops += kernel.tally.hops;
        kernel.tally.merge_drops_into(&mut self.drops);
        self.metrics.merge(&kernel.recorded);
        self.last_activity = self.last_activity.max(kernel.last_activity);
    }
}

/// The results of a run. None of it depends on the engines.
pub struct Outcome {
    /// The nodes' names and the links.
    pub topology: Arc<Topology>,
    /// When statistics began.
    pub warmup: Time,
    /// The duration, or the time at which the run was interrupted, if it did not end by itself.
    pub stopped_at: Option<Time>,
    /// Whether the run was interrupted.
    pub interrupted: bool,
    /// When a model was last called.
    pub last_activity: Time,
    /// The fate of all packets.
    pub packets: Packets,
    /// Dropped packets by cause, over the whole run.
    pub drops: BTreeMap<String, u64>,
    /// What models recorded.
    pub metrics: Metrics,
    models: Vec<Box<dyn AnyNode>>,
    crashed: Vec<bool>,
    first_port: Vec<usize>,
    ports: Vec<LinkStats>,
}

impl Outcome {
    pub(crate) fn gather(
        world: &World,
        totals: Totals,
        residents: impl Iterator<Item = Resident>,
        in_flight: u64,
        interrupted: Option<Time>,
    ) -> Self {
        let Totals { mut packets, drops, metrics, last_activity } = totals;
        packets.dropped = drops.values().sum();
        packets.in_flight += in_flight;
        let interrupted = interrupted.filter(|&time| time < world.end);
        let stopped_at = interrupted.or((world.end != Time::NEVER).then_some(world.end));
        let (mut models, mut crashed, mut first_port) = (Vec::new(), Vec::new(), Vec::new());
        let mut ports = Vec::with_capacity(2 * world.topology.links().len());
        for Resident { model, state } in residents {
            models.push(model);
            crashed.push(state.crashed);
            first_port.push(ports.len());
            for mut port in state.ports {
                let end = stopped_at.unwrap_or(last_activity.max(port.free_at()).saturating_add(Time::TICK));
                let stats = port.settle(world.warmup, end);
                packets.hops += stats.packets;
                packets.in_flight += port.held();
                let measured = stopped_at.is_none_or(|end| end > world.warmup);
                ports.push(if measured { stats } else { LinkStats::default() });
            }
        }
        let (topology, warmup, interrupted) = (world.topology.clone(), world.warmup, interrupted.is_some());
        Self {
            topology,
            warmup,
            stopped_at,
            interrupted,
            last_activity,
            packets,
            drops,
            metrics,
            models,
            crashed,
            first_port,
            ports,
        }
    }

    /// A node's final state, if its model is an `N`.
    pub fn model<N: Node>(&self, node: NodeId) -> Option<&N> {
        self.models[node.index()].downcast_ref()
    }

    /// The final state of every node whose model is an `N`.
    pub fn models<N: Node>(&self) -> impl Iterator<Item = (NodeId, &N)> {
        self.topology.nodes().filter_map(|node| Some((node, self.model(node)?)))
    }

    /// Whether a node had crashed and not restarted when the run ended.
    pub fn is_down(&self, node: NodeId) -> bool {
        self.crashed[node.index()]
    }

    /// What happened in one direction of a link.
    pub fn link(&self, link: LinkId, side: Side) -> &LinkStats {
        let sender = self.topology.ends(link, side).0;
        &self.ports[self.first_port[sender.index()] + self.topology.port(link, side).index()]
    }
}
