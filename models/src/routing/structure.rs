//! The regular part of a network, whose routes follow from the nodes' numbers.

use super::backbone::Backbone;
use super::{Lattice, Rule, Tiers};
use paceline_core::network::Topology;
use paceline_core::units::{NodeId, NodeRange, Port};
use std::sync::Arc;

/// How a generator has laid nodes and links out.
#[derive(Clone, Debug)]
pub enum Layout {
    /// As a fat tree or a leaf-spine fabric.
    Tiers(Tiers),
    /// As a grid, a torus or a ring.
    Lattice(Lattice),
}

/// A layout, and which nodes and links belong to it. Any others may be added after them.
#[derive(Clone, Debug)]
pub struct Structure {
    pub(super) layout: Layout,
    degrees: Arc<[u32]>,
}

impl Structure {
    /// That of a topology which so far has this layout and nothing else.
    pub fn new(layout: Layout, topology: &Topology) -> Self {
        Self {
            layout,
            degrees: topology.nodes().map(|node| topology.degree(node)).collect(),
        }
    }

    /// How many of a node's ports belong to the layout. They are its first.
    pub(super) fn degree(&self, node: NodeId) -> u32 {
        self.degrees.get(node.index()).copied().unwrap_or(0)
    }
}

/// The shortest paths of a layout in which all links work and cost the same.
pub(super) trait Arithmetic: Send + Sync {
    /// Whether it knows the paths to a node. The methods below are asked only of such targets.
    fn leads_to(&self, target: NodeId) -> bool;

    /// How many links those paths have. A node outside the layout has no path.
    fn hops(&self, at: NodeId, target: NodeId) -> Option<u32>;

    /// The ports by which they leave a node other than the target, in order.
    fn next_hops<'a>(&'a self, at: NodeId, target: NodeId, backbone: &'a Backbone) -> &'a [Port];

    /// The destinations that its rules cover, if it has rules.
    fn ruled_hosts(&self) -> Option<NodeRange> {
        None
    }

    fn rule(&self, _at: NodeId) -> Option<&Rule> {
        None
    }

    fn rule_mut(&mut self, _at: NodeId) -> Option<&mut Rule> {
        None
    }
}
