//! The nodes among which routes have to be found.
//!
//! A node with one link needs no routes, and is reached through its neighbour, so nothing is stored
//! for each pair of hosts. All others are inner nodes, and have numbers of their own.

use super::search::{Adjacency, Graph, UNREACHABLE};
use super::{Exit, Map};
use paceline_core::units::{NodeId, Port};
use std::sync::Arc;

/// How a node is reached.
#[derive(Clone, Copy)]
enum Place {
    /// It has this number among the inner nodes.
    Inner(u32),
    /// It has one link, from this port of this neighbour.
    Leaf(NodeId, Port),
}

/// What it takes to get from one node to another.
pub(super) enum Way<'a> {
    /// These ports, whatever fails.
    Fixed(&'a [Port]),
    /// A shortest path between two inner nodes.
    Inner { from: u32, target: u32 },
}

/// One direction of a link between inner nodes.
#[derive(Clone, Copy)]
pub(super) struct InnerLink<'a> {
    pub node: NodeId,
    pub port: Port,
    pub exit: Exit<'a>,
    pub from: u32,
    pub to: u32,
}

pub(super) struct Backbone {
    pub map: Arc<Map>,
    /// The inner nodes.
    pub nodes: Vec<NodeId>,
    places: Vec<Place>,
    port_numbers: Box<[Port]>,
}

impl Backbone {
    pub fn new(map: Arc<Map>) -> Self {
        let mut nodes = Vec::new();
        let place = |node| match map.exits(node).only() {
            Some(only) => Place::Leaf(only.peer, only.back),
            None => {
                nodes.push(node);
                Place::Inner(nodes.len() as u32 - 1)
            }
        };
        Self {
            places: map.nodes().map(place).collect(),
            nodes,
            port_numbers: map.port_numbers(),
            map,
        }
    }

    /// So many consecutive ports.
    #[inline]
    pub fn ports(&self, first: u32, count: u32) -> &[Port] {
        &self.port_numbers[first as usize..][..count as usize]
    }

    #[inline]
    fn number(&self, node: NodeId) -> Option<u32> {
        match self.places[node.index()] {
            Place::Inner(number) => Some(number),
            Place::Leaf(..) => None,
        }
    }

    /// The last inner node on the way to a node.
    #[inline]
    pub fn target(&self, to: NodeId) -> Option<u32> {
        match self.places[to.index()] {
            Place::Inner(target) => Some(target),
            Place::Leaf(neighbour, _) => self
                .number(neighbour)
                .filter(|_| self.map.role(neighbour).forwards()),
        }
    }

    #[inline]
    pub fn way(&self, at: NodeId, to: NodeId) -> Way<'_> {
        let Some(from) = self.number(at) else {
            return Way::Fixed(self.ports(0, 1));
        };
        if let Place::Leaf(neighbour, port) = self.places[to.index()]
            && neighbour == at
        {
            return Way::Fixed(self.ports(port.0, 1));
        }
        match self.target(to) {
            Some(target) if target != from => Way::Inner { from, target },
            _ => Way::Fixed(&[]),
        }
    }

    fn links_from(&self, from: u32) -> impl Iterator<Item = InnerLink<'_>> {
        let node = self.nodes[from as usize];
        let exits = self.map.exits(node).iter().zip(0..);
        exits.filter_map(move |(exit, port)| {
            Some(InnerLink {
                node,
                port: Port(port),
                exit,
                from,
                to: self.number(exit.peer)?,
            })
        })
    }

    /// The place of a port's link among those that its node has in the graph.
    pub fn link_index(&self, node: NodeId, port: Port) -> u32 {
        let earlier = self.map.exits(node).iter().take(port.index());
        earlier.filter_map(|exit| self.number(exit.peer)).count() as u32
    }

    pub fn links(&self) -> impl Iterator<Item = InnerLink<'_>> {
        (0..self.nodes.len() as u32).flat_map(|from| self.links_from(from))
    }

    /// The graph of the inner nodes, given the cost of each port of each.
    pub fn graph(&self, cost: impl Fn(NodeId, Port) -> u64) -> Graph {
        let adjacency = |link: InnerLink| Adjacency {
            peer: link.to,
            port: link.port,
            cost_out: cost(link.node, link.port),
            cost_in: cost(link.exit.peer, link.exit.back),
        };
        let adjacency: Vec<Box<[Adjacency]>> = (0..self.nodes.len() as u32)
            .map(|from| self.links_from(from).map(adjacency).collect())
            .collect();
        let mut costs = adjacency
            .iter()
            .flatten()
            .map(|link| link.cost_out)
            .filter(|&cost| cost != UNREACHABLE);
        let is_uniform = costs
            .next()
            .is_none_or(|first| costs.all(|cost| cost == first));
        let forwards = |&node| self.map.role(node).forwards();
        Graph {
            adjacency,
            forwards: self.nodes.iter().map(forwards).collect(),
            is_uniform,
        }
    }
}
