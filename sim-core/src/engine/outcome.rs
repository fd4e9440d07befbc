//! What a run leaves behind: counts, statistics, and every node's final state.

use crate::engine::node_slot::NodeSlot;
use crate::events::kernel::{Kernel, World};
use crate::model::state::NodeState;
use crate::model::{AnyNode, Node};
use crate::network::Topology;
use crate::port::{self, PauseDependency, PortRecords};
use crate::stats::history::Series;
use crate::stats::intervals::Intervals;
use crate::stats::{History, LinkStats, Metrics, Packed, Packets, PortInterval};
use crate::units::{LinkId, NodeId, Port, Side, Time};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Totals {
    packets: Packets,
    drops: BTreeMap<String, u64>,
    flow_drops: BTreeMap<u32, u64>,
    metrics: Metrics,
    series: Series,
    pub last_activity: Time,
}

fn add_counts<K: Ord + Clone>(total: &mut BTreeMap<K, u64>, counts: &BTreeMap<K, u64>) {
    for (key, count) in counts {
        *total.entry(key.clone()).or_default() += count;
    }
}

impl Totals {
    pub fn add(&mut self, kernel: &Kernel) {
        self.packets.sent += kernel.tally.sent;
        self.packets.delivered += kernel.tally.delivered;
        self.packets.in_flight += kernel.tally.beyond_end;
        self.packets.hops += kernel.tally.hops;
        kernel.tally.merge_drops_into(&mut self.drops);
        add_counts(&mut self.flow_drops, &kernel.tally.flow_drops);
        self.metrics.merge(&kernel.recorded.metrics());
        self.series.merge(&kernel.history);
        self.last_activity = self.last_activity.max(kernel.last_activity);
    }
}

/// What is left of a node, besides its model.
#[derive(Default, Serialize, Deserialize)]
struct FinalState {
    crashed: bool,
    ports: Packed<LinkStats>,
    port_records: Option<Box<PortRecords>>,
}

/// The part of an outcome that one of several processes has, without the models.
#[derive(Serialize, Deserialize)]
pub struct Share {
    totals: Totals,
    nodes: Vec<(NodeId, FinalState)>,
    pause_dependencies: Vec<PauseDependency>,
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
    /// Those since the warm-up by flow, if [they were counted](crate::model::Network::count_drops_by_flow).
    pub flow_drops: BTreeMap<u32, u64>,
    /// What models recorded.
    pub metrics: Metrics,
    /// The run over time, if [that was kept](crate::model::Network::keep_history).
    pub history: Option<History>,
    models: Vec<Option<Box<dyn AnyNode>>>,
    nodes: Vec<FinalState>,
    pause_dependencies: Vec<PauseDependency>,
}

/// Reads the intervals that ended after an engine's last step, and the one in which the run did.
fn finish_port_log(
    state: &mut NodeState,
    intervals: Intervals,
    last_activity: Time,
    stopped_at: Option<Time>,
) -> Option<PortRecords> {
    state.port_log();
    let mut log = state.port_log.take()?;
    let end = stopped_at.unwrap_or(intervals.end(intervals.at(last_activity)));
    while intervals.start(log.open) < end {
        log.close_interval(&mut state.ports.each, intervals.end(log.open).min(end));
    }
    Some(log.finish(&mut state.ports.each))
}

impl Outcome {
    pub(crate) fn gather(
        world: &World,
        totals: Totals,
        node_slots: impl Iterator<Item = NodeSlot>,
        in_flight: u64,
        interrupted: Option<Time>,
    ) -> Self {
        let Totals {
            mut packets,
            drops,
            flow_drops,
            metrics,
            series,
            last_activity,
        } = totals;
        packets.dropped = drops.values().sum();
        packets.in_flight += in_flight;
        let interrupted = interrupted.filter(|&time| time < world.end);
        let stopped_at = interrupted.or((world.end != Time::NEVER).then_some(world.end));
        let measured = stopped_at.is_none_or(|end| end > world.warmup);
        let mut models = Vec::from_iter(world.topology.nodes().map(|_| None));
        let mut nodes = Vec::from_iter(world.topology.nodes().map(|_| FinalState::default()));
        let mut pause_dependencies = Vec::new();
        for NodeSlot {
            mut model,
            mut state,
        } in node_slots
        {
            model.end(stopped_at.unwrap_or(last_activity));
            pause_dependencies.extend(
                state
                    .ports
                    .buffer
                    .iter()
                    .flat_map(|buffer| buffer.pause_dependencies(state.id, &state.ports.each)),
            );
            packets.in_flight += state
                .cold
                .as_ref()
                .map_or(0, |cold| cold.held_packets.len() as u64);
            let port_records = world.intervals.and_then(|intervals| {
                finish_port_log(&mut state, intervals, last_activity, stopped_at)
            });
            let baselines = state.cold.as_ref().map_or(&[][..], |cold| &cold.baselines);
            let ports = state
                .ports
                .each
                .iter_mut()
                .enumerate()
                .map(|(index, port)| {
                    let end = stopped_at
                        .unwrap_or(last_activity.max(port.free_at()).saturating_add(Time::TICK));
                    let totals = port.totals(end);
                    packets.hops += totals.packets;
                    packets.in_flight += port.stored_packets();
                    let stats = totals.since(baselines.get(index).copied().unwrap_or_default());
                    let share_of_trace = port.share_of_trace(&stats, world.warmup, end);
                    if measured {
                        LinkStats {
                            share_of_trace,
                            ..stats
                        }
                    } else {
                        LinkStats::default()
                    }
                });
            nodes[state.id.index()] = FinalState {
                crashed: state.crashed,
                ports: Packed::new(&Vec::from_iter(ports)),
                port_records: port_records.map(Box::new),
            };
            models[state.id.index()] = Some(model);
        }
        let topology = world.topology.clone();
        let warmup = world.warmup;
        let interrupted = interrupted.is_some();
        Self {
            topology,
            warmup,
            stopped_at,
            interrupted,
            last_activity,
            packets,
            drops,
            flow_drops,
            metrics,
            history: world
                .intervals
                .map(|intervals| History::new(intervals, series, last_activity, stopped_at)),
            models,
            nodes,
            pause_dependencies,
        }
    }

    /// What this process has of a run that several have made.
    pub fn into_share(self) -> Share {
        let Self {
            packets,
            drops,
            flow_drops,
            metrics,
            last_activity,
            ..
        } = self;
        let nodes = self
            .topology
            .nodes()
            .zip(self.nodes)
            .filter(|(node, _)| self.models[node.index()].is_some());
        Share {
            totals: Totals {
                packets,
                drops,
                flow_drops,
                metrics,
                series: self
                    .history
                    .map(|history| history.series)
                    .unwrap_or_default(),
                last_activity,
            },
            nodes: nodes.collect(),
            pause_dependencies: self.pause_dependencies,
        }
    }

    /// Adds what another process has.
    pub fn absorb(
        &mut self,
        Share {
            totals,
            nodes,
            pause_dependencies,
        }: Share,
    ) {
        let own = &mut self.packets;
        let other = totals.packets;
        own.sent += other.sent;
        own.delivered += other.delivered;
        own.dropped += other.dropped;
        own.in_flight += other.in_flight;
        own.hops += other.hops;
        add_counts(&mut self.drops, &totals.drops);
        add_counts(&mut self.flow_drops, &totals.flow_drops);
        self.metrics.merge(&totals.metrics);
        self.history = self.history.take().map(|mut own| {
            own.series.merge(&totals.series);
            History::new(
                own.intervals,
                own.series,
                self.last_activity,
                self.stopped_at,
            )
        });
        for (node, final_state) in nodes {
            self.nodes[node.index()] = final_state;
        }
        self.pause_dependencies.extend(pause_dependencies);
    }

    /// A node's final state, if its model is an `N` and ran in this process.
    pub fn model<N: Node>(&self, node: NodeId) -> Option<&N> {
        self.models[node.index()].as_ref()?.downcast_ref()
    }

    /// The final state of every node whose model is an `N`.
    pub fn models<N: Node>(&self) -> impl Iterator<Item = (NodeId, &N)> {
        self.topology
            .nodes()
            .filter_map(|node| Some((node, self.model(node)?)))
    }

    /// Whether a node had crashed and not restarted when the run ended.
    pub fn is_down(&self, node: NodeId) -> bool {
        self.nodes[node.index()].crashed
    }

    /// What happened in one direction of a link.
    pub fn link(&self, link: LinkId, side: Side) -> LinkStats {
        let sender = self.topology.ends(link, side).0;
        let port = self.topology.port(link, side);
        self.nodes[sender.index()].ports.get(port.index())
    }

    /// The same for each period of the history; nothing if none was kept.
    pub fn link_history(&self, link: LinkId, side: Side) -> Vec<PortInterval> {
        let sender = self.topology.ends(link, side).0;
        let port = self.topology.port(link, side);
        let records = self.nodes[sender.index()].port_records.iter();
        let recorded = records.flat_map(|records| records.of(port.0));
        self.history
            .as_ref()
            .map_or(Vec::new(), |history| history.of_port(recorded))
    }

    /// The queues, each a node's port and a class, that pauses held for good when the run ended.
    pub fn deadlocked(&self) -> BTreeSet<(NodeId, Port, u8)> {
        port::deadlocked(&self.pause_dependencies)
    }
}
