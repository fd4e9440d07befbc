//! The next hops to one destination of only those nodes that lie on the paths in use.

use super::search::{Graph, Scratch};
use paceline_core::units::Port;
use smallvec::SmallVec;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

/// A destination may have a search for every so many nodes of the graph, after which one for all nodes is quicker.
const NODES_PER_SEARCH: usize = 500;
/// A waypoint takes as much memory as so many nodes do in a column.
const NODES_PER_WAYPOINT: usize = 20;

/// A node's next hops, in a tree that branches on the bits of the nodes' numbers and can grow while it is read.
struct Waypoint {
    node: u32,
    ports: SmallVec<Port, 4>,
    branches: [OnceLock<Box<Self>>; 2],
}

/// The counts decide only where an answer is kept and never what it is, so they need no ordering.
#[derive(Default)]
pub(super) struct Corridors {
    root: OnceLock<Box<Waypoint>>,
    searches: AtomicUsize,
    waypoints: AtomicUsize,
}

impl Corridors {
    pub fn next_hops(&self, node: u32) -> Option<&[Port]> {
        let mut waypoint = self.root.get()?;
        let mut bits = node as usize;
        while waypoint.node != node {
            waypoint = waypoint.branches[bits % 2].get()?;
            bits /= 2;
        }
        Some(&waypoint.ports)
    }

    fn insert(&self, node: u32, ports: &[Port]) {
        let mut slot = &self.root;
        let mut bits = node as usize;
        let new = || {
            Box::new(Waypoint {
                node,
                ports: ports.into(),
                branches: Default::default(),
            })
        };
        while let waypoint = slot.get_or_init(new)
            && waypoint.node != node
        {
            slot = &waypoint.branches[bits % 2];
            bits /= 2;
        }
    }

    /// Adds the nodes on the shortest paths from a source, as far as that costs less than a column would.
    #[cold]
    pub fn extend(&self, graph: &Graph, source: u32, target: u32, scratch: &mut Scratch) {
        let nodes = graph.adjacency.len();
        let has_room = || self.waypoints.load(Ordering::Relaxed) < nodes / NODES_PER_WAYPOINT;
        if !has_room() || self.searches.fetch_add(1, Ordering::Relaxed) >= nodes / NODES_PER_SEARCH
        {
            return;
        }
        let distances = graph.distances_from(source, target, scratch);
        let mut pending = vec![source];
        let mut ports = Vec::new();
        while let Some(node) = pending.pop().filter(|_| has_room()) {
            if self.next_hops(node).is_some() {
                continue;
            }
            ports.clear();
            for link in graph.next_links(node, target, |node| distances[node as usize]) {
                ports.push(link.port);
                pending.push(link.peer);
            }
            self.insert(node, &ports);
            self.waypoints.fetch_add(1, Ordering::Relaxed);
        }
    }
}
