//! The shape of a network: its nodes' names, and the links between them.

use crate::network::{Cloud, Cut, Link, Names};
use crate::units::{Bytes, LinkId, NodeId, Port, Side, Time};
use petgraph::graph::{EdgeIndex, UnGraph};
use std::sync::Arc;

/// A link in the graph. Both arrays are indexed by [`Side`].
#[derive(Clone, Debug)]
pub struct Edge {
    /// Each direction.
    pub links: [Arc<Link>; 2],
    /// The port through which each direction's sender sends.
    pub ports: [Port; 2],
}

/// Nodes and links, without the models that run on them.
#[derive(Debug, Default)]
pub struct Topology {
    pub(crate) names: Names,
    pub(crate) graph: UnGraph<(), Edge>,
    pub(crate) degrees: Vec<u32>,
    pub(crate) pins: Vec<(NodeId, usize)>,
    pub(crate) cloud: Option<Cloud>,
    pub(crate) cuts: Vec<Cut>,
    pub(crate) signal_delay: Option<Time>,
    pub(crate) smallest_message: Bytes,
}

impl Topology {
    /// The nodes' names.
    pub fn names(&self) -> &Names {
        &self.names
    }

    /// The graph, whose indices are those of [`NodeId`] and [`LinkId`].
    pub fn graph(&self) -> &UnGraph<(), Edge> {
        &self.graph
    }

    /// Every node.
    pub fn nodes(&self) -> impl ExactSizeIterator<Item = NodeId> + Clone + use<> {
        (0..self.names.count()).map(NodeId)
    }

    /// Every link.
    pub fn links(&self) -> impl ExactSizeIterator<Item = LinkId> + Clone + use<> {
        (0..self.graph.edge_count() as u32).map(LinkId)
    }

    /// Each direction of every link.
    pub fn directions(&self) -> impl Iterator<Item = (LinkId, Side)> + Clone + use<> {
        self.links()
            .flat_map(|link| Side::BOTH.map(|side| (link, side)))
    }

    /// The sender and the receiver in one direction of a link.
    pub fn ends(&self, link: LinkId, side: Side) -> (NodeId, NodeId) {
        let edge = &self.graph.raw_edges()[link.0 as usize];
        let ends = [edge.source(), edge.target()].map(|end| NodeId(end.index() as u32));
        (ends[side as usize], ends[side.other() as usize])
    }

    /// One direction of a link.
    pub fn link(&self, link: LinkId, side: Side) -> &Arc<Link> {
        &self.graph[EdgeIndex::new(link.0 as usize)].links[side as usize]
    }

    /// The port through which the sender in one direction of a link sends.
    pub fn port(&self, link: LinkId, side: Side) -> Port {
        self.graph[EdgeIndex::new(link.0 as usize)].ports[side as usize]
    }

    /// How many links a node has.
    pub fn degree(&self, node: NodeId) -> u32 {
        self.degrees[node.index()]
    }

    /// The links out of a node, in the order of its ports.
    pub fn exits(&self, node: NodeId) -> Vec<(LinkId, Side)> {
        use petgraph::visit::EdgeRef;
        let links = self
            .graph
            .edges(node.0.into())
            .map(|edge| LinkId(edge.id().index() as u32));
        let side = |link| {
            if self.ends(link, Side::Forward).0 == node {
                Side::Forward
            } else {
                Side::Reverse
            }
        };
        let mut exits: Vec<_> = links.map(|link| (link, side(link))).collect();
        exits.sort_unstable();
        exits
    }

    /// The least time that a message takes over a link, in either direction and at any time.
    pub fn least_delay(&self, link: LinkId) -> Time {
        self.least_delay_of(link, self.smallest_message)
    }

    fn least_delay_of(&self, link: LinkId, size: Bytes) -> Time {
        let [forward, reverse] = &self.graph[EdgeIndex::new(link.0 as usize)].links;
        let delay = forward.least_delay(size);
        if Arc::ptr_eq(forward, reverse) {
            delay
        } else {
            delay.min(reverse.least_delay(size))
        }
    }

    /// A latency that nearly all links have, or more.
    pub fn usual_latency(&self) -> Time {
        self.usual_delay(Bytes(0))
    }

    /// The same for the time that a message of a size takes to cross.
    pub(crate) fn usual_delay(&self, size: Bytes) -> Time {
        let of_links = self.links().map(|link| self.least_delay_of(link, size));
        let mut delays = Vec::from_iter(of_links.chain(self.least_direct_delay()));
        delays.retain(|&delay| delay > Time::TICK);
        let Some(last) = delays.len().checked_sub(1) else {
            return Time::from_millis(1);
        };
        let median = *delays.select_nth_unstable(last / 2).1;
        delays
            .into_iter()
            .filter(|&delay| delay >= median / 8)
            .fold(median, Time::min)
    }

    /// The least time that anything takes which needs no link: a signal, or a message in the cloud.
    pub fn least_direct_delay(&self) -> Option<Time> {
        let through_cloud = self.cloud.as_ref().map(|cloud| cloud.latency.least());
        through_cloud
            .into_iter()
            .chain(self.signal_delay)
            .min()
            .map(|delay| delay.max(Time::TICK))
    }

    /// How long a signal between nodes takes, if they may send any.
    pub fn signal_delay(&self) -> Option<Time> {
        self.signal_delay
    }

    /// The cloud, if the network has one.
    pub fn cloud(&self) -> Option<&Cloud> {
        self.cloud.as_ref()
    }

    /// The partitions.
    pub fn cuts(&self) -> &[Cut] {
        &self.cuts
    }

    /// The nodes that must run on a certain engine, modulo the number of engines.
    pub fn pins(&self) -> &[(NodeId, usize)] {
        &self.pins
    }
}
