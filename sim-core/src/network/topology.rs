//! The shape of a network: its nodes' names, and the links between them.

use crate::network::graph::Edge;
use crate::network::{Cloud, Cut, Direction, Graph, Link, Names};
use crate::units::{Bytes, LinkId, NodeId, Port, Side, Time};
use std::sync::Arc;

/// The exits that the graph has not indexed yet, as a chain for each node.
#[derive(Clone, Debug, Default)]
struct NewExits {
    /// Each node's latest.
    latest: Vec<Direction>,
    /// For each of them, the one that its node had before.
    earlier: Vec<Direction>,
}

/// Nodes and links, without the models that run on them.
#[derive(Clone, Debug, Default)]
pub struct Topology {
    pub(crate) names: Names,
    pub(crate) graph: Graph,
    new_exits: NewExits,
    degrees: Vec<u32>,
    pub(crate) pins: Vec<(NodeId, usize)>,
    /// Each companion, with a node that it is joined to.
    pub(crate) joins: Vec<[NodeId; 2]>,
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

    pub(crate) fn add_nodes(&mut self, count: usize) {
        self.degrees.resize(self.degrees.len() + count, 0);
    }

    pub(crate) fn add_link(&mut self, senders: [NodeId; 2], directions: [Arc<Link>; 2]) -> LinkId {
        let ports = senders.map(|node| Port(self.degree(node)));
        let link = self.graph.push(Edge { senders, ports }, directions);
        let NewExits { latest, earlier } = &mut self.new_exits;
        latest.resize(self.degrees.len(), Direction::default());
        for (node, side) in senders.into_iter().zip(Side::BOTH) {
            self.degrees[node.index()] += 1;
            earlier.push(latest[node.index()]);
            latest[node.index()] = Direction::new(link, side);
        }
        link
    }

    pub(crate) fn indexed_graph(&mut self) -> Graph {
        if !self.new_exits.earlier.is_empty() {
            self.new_exits = NewExits::default();
            self.graph.index_exits(&self.degrees);
        }
        self.graph.clone()
    }

    /// Every node.
    pub fn nodes(&self) -> impl ExactSizeIterator<Item = NodeId> + Clone + use<> {
        (0..self.names.count()).map(NodeId)
    }

    /// Every link.
    pub fn links(&self) -> impl ExactSizeIterator<Item = LinkId> + Clone + use<> {
        (0..self.graph.link_count()).map(LinkId)
    }

    /// Each direction of every link.
    pub fn directions(&self) -> impl Iterator<Item = (LinkId, Side)> + Clone + use<> {
        self.links()
            .flat_map(|link| Side::BOTH.map(|side| (link, side)))
    }

    /// The sender and the receiver in one direction of a link.
    pub fn ends(&self, link: LinkId, side: Side) -> (NodeId, NodeId) {
        self.graph.ends(link, side)
    }

    /// One direction of a link.
    pub fn link(&self, link: LinkId, side: Side) -> &Arc<Link> {
        self.graph.link(link, side)
    }

    /// The port through which the sender in one direction of a link sends.
    pub fn port(&self, link: LinkId, side: Side) -> Port {
        self.graph.port(link, side)
    }

    /// How many links a node has.
    pub fn degree(&self, node: NodeId) -> u32 {
        self.degrees[node.index()]
    }

    /// The links out of a node, in the order of its ports.
    pub fn exits(&self, node: NodeId) -> Vec<(LinkId, Side)> {
        let indexed = self.graph.exits(node);
        let NewExits { latest, earlier } = &self.new_exits;
        let chain = std::iter::successors(latest.get(node.index()), |later| {
            earlier.get(later.index().checked_sub(self.graph.indexed_count())?)
        });
        let new = chain.take(self.degree(node) as usize - indexed.len());
        let all = indexed.iter().chain(new);
        let mut exits = Vec::from_iter(all.map(|exit| (exit.link(), exit.side())));
        exits[indexed.len()..].reverse();
        exits
    }

    /// The links from some nodes to some others.
    pub fn directions_between(&self, from: &[NodeId], to: &[NodeId]) -> Vec<(LinkId, Side)> {
        let to = std::collections::BTreeSet::from_iter(to);
        let exits = from.iter().flat_map(|&node| self.exits(node));
        exits
            .filter(|&(link, side)| to.contains(&self.ends(link, side).1))
            .collect()
    }

    /// The least time that a message takes over a link, in either direction and at any time.
    pub fn least_delay(&self, link: LinkId) -> Time {
        self.least_delay_of(link, self.smallest_message)
    }

    fn least_delay_of(&self, link: LinkId, size: Bytes) -> Time {
        let [forward, reverse] = Side::BOTH.map(|side| self.link(link, side));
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::units::Rate;

    #[test]
    fn exits_are_in_the_order_of_their_ports_whether_they_are_indexed_or_not() {
        let link = Arc::new(Link::new(Rate::from_mbps(1), Time::TICK));
        let mut topology = Topology::default();
        let mut expected = Vec::new();
        for round in 0..3 {
            topology.add_nodes(2);
            expected.resize(expected.len() + 2, Vec::new());
            for ends in [[0, 1], [2 * round + 1, 0], [1, 0]] {
                let added = topology.add_link(ends.map(NodeId), [link.clone(), link.clone()]);
                for (node, side) in ends.into_iter().zip(Side::BOTH) {
                    expected[node as usize].push((added, side));
                }
            }
            for _ in 0..2 {
                for (node, exits) in (0..).zip(&expected) {
                    assert_eq!(&topology.exits(NodeId(node)), exits);
                }
                topology.indexed_graph();
            }
        }
    }
}
