//! The links of a network, in a form that routing shares with the topology.

use crate::network::Link;
use crate::network::link_table::LinkTable;
use crate::units::{LinkId, NodeId, Port, Side};
use std::sync::Arc;

/// One direction of a link.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Direction(u32);

impl Direction {
    /// That of a link from one of its sides.
    pub fn new(link: LinkId, side: Side) -> Self {
        Self(2 * link.0 + side as u32)
    }

    /// The link.
    #[inline]
    pub fn link(self) -> LinkId {
        LinkId(self.0 / 2)
    }

    /// Which of its directions this is.
    #[inline]
    pub fn side(self) -> Side {
        Side::BOTH[self.index() % 2]
    }

    /// Its index among the directions of all links.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The sender in each direction of a link, and its port.
#[derive(Clone, Copy, Debug)]
pub(super) struct Edge {
    pub senders: [NodeId; 2],
    pub ports: [Port; 2],
}

#[derive(Clone, Debug, Default)]
struct Shape {
    edges: Vec<Edge>,
    /// Where each node's exits begin, and where the last node's end.
    first_exit: Vec<u32>,
    exits: Vec<Direction>,
}

/// The links of a network as they were at one moment. It shares its memory with the network for as long as that
/// stays the same.
#[derive(Clone, Debug, Default)]
pub struct Graph {
    shape: Arc<Shape>,
    settings: Arc<LinkTable>,
}

impl Graph {
    /// The sender and the receiver in one direction of a link.
    #[inline]
    pub fn ends(&self, link: LinkId, side: Side) -> (NodeId, NodeId) {
        let senders = &self.shape.edges[link.0 as usize].senders;
        (senders[side as usize], senders[side.other() as usize])
    }

    /// One direction of a link.
    #[inline]
    pub fn link(&self, link: LinkId, side: Side) -> &Arc<Link> {
        &self.settings.get(link)[side as usize]
    }

    /// The port through which the sender in one direction of a link sends.
    #[inline]
    pub fn port(&self, link: LinkId, side: Side) -> Port {
        self.shape.edges[link.0 as usize].ports[side as usize]
    }

    /// The links out of a node, in the order of its ports.
    #[inline]
    pub fn exits(&self, node: NodeId) -> &[Direction] {
        match self.shape.first_exit.get(node.index()..) {
            Some(&[first, end, ..]) => &self.shape.exits[first as usize..end as usize],
            _ => &[],
        }
    }

    /// The same with every link up and as it is at the start, unless that is no change.
    pub fn intact(&self) -> Option<Self> {
        Some(Self {
            shape: self.shape.clone(),
            settings: Arc::new(self.settings.intact()?),
        })
    }

    pub(super) fn link_count(&self) -> u32 {
        self.shape.edges.len() as u32
    }

    /// How many directions [`exits`](Self::exits) knows of.
    pub(super) fn indexed_count(&self) -> usize {
        self.shape.exits.len()
    }

    /// Adds a link, which is among no node's exits until they are indexed.
    pub(super) fn push(&mut self, edge: Edge, directions: [Arc<Link>; 2]) -> LinkId {
        let link = LinkId(self.link_count());
        assert!(link.0 < u32::MAX / 2, "a network has too many links");
        Arc::make_mut(&mut self.shape).edges.push(edge);
        Arc::make_mut(&mut self.settings).push(directions);
        link
    }

    pub(super) fn index_exits(&mut self, degrees: &[u32]) {
        let shape = Arc::make_mut(&mut self.shape);
        shape.first_exit = vec![0; degrees.len() + 1];
        for (node, degree) in degrees.iter().enumerate() {
            shape.first_exit[node + 1] = shape.first_exit[node] + degree;
        }
        shape.exits = vec![Direction::default(); 2 * shape.edges.len()];
        for (edge, link) in shape.edges.iter().zip(0..) {
            for side in Side::BOTH {
                let first = shape.first_exit[edge.senders[side as usize].index()];
                let place = first as usize + edge.ports[side as usize].index();
                shape.exits[place] = Direction::new(LinkId(link), side);
            }
        }
    }

    /// One direction of a link, to change. Other copies of the graph stay as they are.
    pub fn link_mut(&mut self, link: LinkId, side: Side) -> &mut Link {
        Arc::make_mut(&mut self.settings).get_mut(link, side)
    }

    /// Puts another link in the place of one direction, likewise.
    pub fn replace_link(&mut self, link: LinkId, side: Side, with: Arc<Link>) {
        Arc::make_mut(&mut self.settings).replace(link, side, with);
    }
}
