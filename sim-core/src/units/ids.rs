//! The numbers that name nodes, links, ports and timers.

use serde::{Deserialize, Serialize};

/// A node, numbered from 0 in the order in which nodes were added.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct NodeId(pub u32);

impl NodeId {
    /// The number, for indexing a table.
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

/// Nodes with consecutive numbers, such as the members of a group.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NodeRange {
    /// The first of them.
    pub first: NodeId,
    /// How many there are.
    pub count: u32,
}

impl NodeRange {
    /// The nodes, in order.
    pub fn iter(self) -> impl ExactSizeIterator<Item = NodeId> + Clone + use<> {
        (self.first.0..self.first.0 + self.count).map(NodeId)
    }

    /// The member at `index`, counting from 0. Panics if there is none.
    #[track_caller]
    pub fn at(self, index: u32) -> NodeId {
        assert!(
            index < self.count,
            "there is no member {index} in a group of {}",
            self.count
        );
        NodeId(self.first.0 + index)
    }

    /// Whether `node` is one of them.
    pub fn contains(self, node: NodeId) -> bool {
        node.0.wrapping_sub(self.first.0) < self.count
    }
}

/// A link, numbered from 0 in the order in which links were added.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LinkId(pub u32);

/// One direction of a link.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Side {
    /// From the first named node to the second.
    Forward,
    /// From the second named node to the first.
    Reverse,
}

impl Side {
    /// Both directions.
    pub const BOTH: [Self; 2] = [Self::Forward, Self::Reverse];

    /// The opposite direction.
    pub const fn other(self) -> Self {
        Self::BOTH[1 - self as usize]
    }
}

/// One of a node's ways out, numbered from 0 in the order in which its links were added.
///
/// In a cloud, the links' ports are followed by one for every other node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Port(pub u32);

impl Port {
    /// The number, for indexing a table.
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

/// One of a node's timers. A model picks the numbers, which should be small, as they index a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Timer(pub u32);
