//! A network that is being put together: its topology, its models and the settings of the run.

use crate::events::event::Origin;
use crate::model::own_models::Completion;
use crate::model::{AnyNode, Node, OwnModels};
use crate::network::{Cloud, Cut, Graph, Link, Probe, Topology};
use crate::port::BufferModel;
use crate::stats::DistributionId;
use crate::units::{Bytes, LinkId, NodeId, NodeRange, Side, Time};
use std::any::TypeId;
use std::sync::Arc;

/// Why a node or a link cannot be added.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NetworkError {
    /// Another node or group has the name.
    #[error("duplicate name: there is already a node or group called `{0}`")]
    NameTaken(String),
    /// The network would have more nodes than [`Network::MOST_NODES`].
    #[error("a network can have at most {} nodes", Network::MOST_NODES)]
    TooManyNodes,
    /// Both ends of a link are one node.
    #[error("a link cannot join `{0}` to itself")]
    SelfLoop(String),
    /// The models at the ends of a link have different message types.
    #[error(
        "`{0}` and `{1}` cannot be linked, as their models exchange different kinds of message"
    )]
    DifferentMessages(String, String),
    /// A port that must share a buffer or obey pauses has a queue of another kind.
    #[error(
        "the queue from `{0}` to `{1}` must be a `fifo`, a `priority` or a `drr` by class, as a shared buffer and PFC work with no other"
    )]
    NoClassQueues(String, String),
}

/// What some ports have, besides their links.
#[derive(Default)]
pub(crate) struct PortExtras {
    pub probes: std::collections::BTreeMap<(LinkId, Side), Vec<(u32, Probe)>>,
    /// Each node's shared buffer; it is empty if none has one.
    buffers: Vec<Option<Arc<dyn BufferModel>>>,
}

impl PortExtras {
    pub fn buffer(&self, node: NodeId) -> Option<&dyn BufferModel> {
        self.buffers.get(node.index())?.as_deref()
    }
}

/// A crash, or a restart with a new model.
pub(crate) struct CrashOrRestart {
    pub node: NodeId,
    pub at: Time,
    pub successor: Option<Box<dyn AnyNode>>,
}

/// Nodes, their models and their links, ready to be run.
pub struct Network {
    /// Fixes every random draw.
    pub seed: u64,
    /// When the run ends; nothing happens at that instant. Without one, it ends when nothing is left to do.
    pub duration: Option<Time>,
    /// When counters and statistics start.
    pub warmup: Time,
    pub(crate) topology: Topology,
    pub(crate) models: Vec<Box<dyn AnyNode>>,
    pub(crate) completions: Vec<Completion>,
    pub(crate) faults: Vec<CrashOrRestart>,
    pub(crate) clock_rates: Vec<(NodeId, f64)>,
    pub(crate) logged: Vec<NodeRange>,
    pub(crate) distributions: u32,
    pub(crate) port_extras: PortExtras,
    pub(crate) counted_message: Option<TypeId>,
    pub(crate) history_series: Option<u32>,
    /// Whether any link may be changed while the run stands still.
    pub(crate) may_change: bool,
    probe_count: u32,
}

impl Default for Network {
    fn default() -> Self {
        Self::new()
    }
}

impl Network {
    /// The most nodes that a network can have.
    pub const MOST_NODES: u32 = 1 << 26;

    /// An empty network with seed 1.
    pub fn new() -> Self {
        const { assert!(Self::MOST_NODES <= Origin::SOURCE_MASK) };
        Self {
            seed: 1,
            duration: None,
            warmup: Time::ZERO,
            topology: Topology::default(),
            models: Vec::new(),
            completions: Vec::new(),
            faults: Vec::new(),
            clock_rates: Vec::new(),
            logged: Vec::new(),
            distributions: 0,
            port_extras: PortExtras::default(),
            counted_message: None,
            history_series: None,
            may_change: false,
            probe_count: 0,
        }
    }

    /// The nodes' names and the links.
    pub fn topology(&self) -> &Topology {
        &self.topology
    }

    /// The links as they are now, to keep.
    pub fn graph(&mut self) -> Graph {
        self.topology.indexed_graph()
    }

    /// Adds a node.
    pub fn add(&mut self, name: &str, model: impl Node) -> Result<NodeId, NetworkError> {
        self.add_boxed(name, false, vec![Box::new(model)])
            .map(|nodes| nodes.first)
    }

    /// Adds the nodes `name0`, `name1` and so on, with the model that `make` gives for each index.
    pub fn add_group<N: Node>(
        &mut self,
        name: &str,
        count: u32,
        mut make: impl FnMut(u32) -> N,
    ) -> Result<NodeRange, NetworkError> {
        self.add_boxed(
            name,
            true,
            (0..count).map(|index| Box::new(make(index)) as _).collect(),
        )
    }

    /// Adds a group of nodes, or one node that is not `numbered`, whose models are of any type.
    pub fn add_boxed(
        &mut self,
        name: &str,
        numbered: bool,
        models: Vec<Box<dyn AnyNode>>,
    ) -> Result<NodeRange, NetworkError> {
        assert!(numbered || models.len() == 1, "several nodes need numbers");
        if self.models.len() + models.len() > Self::MOST_NODES as usize {
            return Err(NetworkError::TooManyNodes);
        }
        let count = numbered.then_some(models.len() as u32);
        let nodes = self
            .topology
            .names
            .add(name, count)
            .map_err(NetworkError::NameTaken)?;
        self.topology.add_nodes(models.len());
        self.models.extend(models);
        Ok(nodes)
    }

    /// Adds a node without links, which is joined to some others: it and they can
    /// [signal each other](crate::model::Context::signal_joined) at once, and so they share an engine.
    pub fn add_companion(&mut self, model: impl Node, nodes: &[NodeId]) -> NodeId {
        let mut numbers = self.models.len()..;
        let name = numbers.find_map(|number| {
            let name = format!("(companion {number})");
            self.topology.names.find(&name).is_none().then_some(name)
        });
        let added = self.add(&name.unwrap_or_default(), model);
        let companion = added.expect("a network has room for its companions");
        self.topology
            .joins
            .extend(nodes.iter().map(|&node| [companion, node]));
        companion
    }

    /// Joins two nodes by a link that is alike in both directions.
    pub fn link(
        &mut self,
        a: NodeId,
        b: NodeId,
        link: impl Into<Arc<Link>>,
    ) -> Result<LinkId, NetworkError> {
        let link = link.into();
        self.link_unequally(a, b, [link.clone(), link])
    }

    /// Joins two nodes by a link with its own settings from `a` to `b`, and from `b` to `a`.
    pub fn link_unequally(
        &mut self,
        a: NodeId,
        b: NodeId,
        links: [Arc<Link>; 2],
    ) -> Result<LinkId, NetworkError> {
        let name = |node| self.topology.names.of(node).to_string();
        if a == b {
            return Err(NetworkError::SelfLoop(name(a)));
        }
        if self.models[a.index()].codec().message_type
            != self.models[b.index()].codec().message_type
        {
            return Err(NetworkError::DifferentMessages(name(a), name(b)));
        }
        Ok(self.topology.add_link([a, b], links))
    }

    /// One direction of a link, for instance to give it [changes](Link::change).
    pub fn link_mut(&mut self, link: LinkId, side: Side) -> &mut Link {
        self.topology.graph.link_mut(link, side)
    }

    /// Puts another link in the place of one direction.
    pub fn replace_link(&mut self, link: LinkId, side: Side, with: Arc<Link>) {
        self.topology.graph.replace_link(link, side, with);
    }

    /// Makes all of a node's ports share a buffer. Its links must be final.
    pub fn share_buffer(
        &mut self,
        node: NodeId,
        buffer: Arc<dyn BufferModel>,
    ) -> Result<(), NetworkError> {
        self.check_class_queues(node, buffer.may_pause())?;
        self.port_extras.buffers.resize(self.models.len(), None);
        self.port_extras.buffers[node.index()] = Some(buffer);
        Ok(())
    }

    /// Makes sure that a node's queues can share a buffer, and if it `may_pause`, that those which lead to it can obey.
    pub fn check_class_queues(&self, node: NodeId, may_pause: bool) -> Result<(), NetworkError> {
        let topology = &self.topology;
        for (link, side) in topology.exits(node) {
            let mut sides = [side].into_iter().chain(may_pause.then(|| side.other()));
            if let Some(side) =
                sides.find(|&side| topology.link(link, side).queue.class_queues().is_none())
            {
                let (from, to) = topology.ends(link, side);
                let [from, to] = [from, to].map(|node| topology.names.of(node).to_string());
                return Err(NetworkError::NoClassQueues(from, to));
            }
        }
        Ok(())
    }

    /// A node's shared buffer, if it has one that is a `B`.
    pub fn buffer<B: BufferModel>(&self, node: NodeId) -> Option<&B> {
        (self.port_extras.buffer(node)? as &dyn std::any::Any).downcast_ref()
    }

    /// Has the run keep a [`History`](crate::stats::History) of its ports, and of about so many series of its models.
    pub fn keep_history(&mut self, series: u32) {
        self.history_series = Some(series);
    }

    /// Lets links be [changed](crate::engine::Simulation::change_links) during the run.
    pub fn allow_changes(&mut self) {
        self.may_change = true;
    }

    /// Watches one direction of a link, and returns the number that the probe's records carry.
    pub fn probe(&mut self, link: LinkId, side: Side, probe: Probe) -> u32 {
        assert!(
            !matches!(probe, Probe::Samples(Time::ZERO)),
            "samples must be some time apart"
        );
        self.port_extras
            .probes
            .entry((link, side))
            .or_default()
            .push((self.probe_count, probe));
        self.probe_count += 1;
        self.probe_count - 1
    }

    /// Lets every node reach every other through a cloud.
    pub fn set_cloud(&mut self, cloud: Cloud) {
        self.topology.cloud = Some(cloud);
    }

    /// Partitions the network for a time. The cloud obeys it, and hosts do; links need [changes](Link::change).
    pub fn cut(&mut self, mut cut: Cut) {
        cut.senders.sort_unstable();
        cut.receivers.sort_unstable();
        self.topology.cuts.push(cut);
    }

    /// Allows [signals](crate::model::Context::signal) between nodes, which take `delay`.
    pub fn allow_signals(&mut self, delay: Time) {
        self.topology.signal_delay = Some(delay.max(Time::TICK));
    }

    /// Says that no message on a link is smaller than this, so that its sending time can count as lookahead.
    ///
    /// One that is smaller after all may stop the run, as a late message.
    pub fn promise_smallest_message(&mut self, size: Bytes) {
        self.topology.smallest_message = size;
    }

    /// Runs a node on engine `engine`, modulo the number of engines.
    pub fn pin(&mut self, node: NodeId, engine: usize) {
        self.topology.pins.push((node, engine));
    }

    /// Stops a node: its timers are cancelled, and messages that reach it are dropped.
    pub fn crash(&mut self, node: NodeId, at: Time) {
        self.faults.push(CrashOrRestart {
            node,
            at,
            successor: None,
        });
    }

    /// Starts a crashed node again, as `successor`, which may [recover](Node::recover) durable state.
    pub fn restart(&mut self, node: NodeId, at: Time, successor: Box<dyn AnyNode>) {
        self.faults.push(CrashOrRestart {
            node,
            at,
            successor: Some(successor),
        });
    }

    /// Makes a node's clock run at `rate` times the true one; 1.0001 gains 100 parts in a million.
    pub fn set_clock_rate(&mut self, node: NodeId, rate: f64) {
        assert!(rate > 0.0 && rate.is_finite(), "a clock must run forward");
        self.clock_rates.push((node, rate));
    }

    /// Has drops counted by their envelopes' flows, at the nodes that exchange messages of this type.
    pub fn count_drops_by_flow<M: 'static>(&mut self) {
        self.counted_message = Some(TypeId::of::<M>());
    }

    /// Keeps what these nodes [log](crate::model::Context::log).
    pub fn enable_logs(&mut self, nodes: NodeRange) {
        self.logged.push(nodes);
    }

    /// Sets aside a distribution that has no name, for [`Context::record_in`](crate::model::Context::record_in).
    pub fn distribution(&mut self) -> DistributionId {
        self.distributions += 1;
        DistributionId(self.distributions - 1)
    }

    /// A node's model, if it is an `N`.
    pub fn model<N: Node>(&self, node: NodeId) -> Option<&N> {
        self.models[node.index()].downcast_ref()
    }

    /// A node's model, to change before the run, if it is an `N`.
    pub fn model_mut<N: Node>(&mut self, node: NodeId) -> Option<&mut N> {
        self.models[node.index()].downcast_mut()
    }

    /// Puts work on the models off until the run begins. Under MPI, each rank then does it only for its own.
    pub fn complete_models(&mut self, complete: impl FnOnce(&mut OwnModels) + Send + 'static) {
        self.completions.push(Box::new(complete));
    }

    /// Whether a node's model exchanges messages of this type.
    pub fn exchanges<M: 'static>(&self, node: NodeId) -> bool {
        self.models[node.index()].codec().message_type == TypeId::of::<M>()
    }

    /// A node whose model would keep the run going for ever, if there is one and no duration.
    pub fn endless_node(&self) -> Option<NodeId> {
        let unbounded = self.topology.nodes().filter(|_| self.duration.is_none());
        unbounded
            .into_iter()
            .find(|node| !self.models[node.index()].ends())
    }
}
