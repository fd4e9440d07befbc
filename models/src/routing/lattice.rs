//! Routes of grids, tori and rings, by arithmetic: along either axis, the shorter way round.

use super::Map;
use super::backbone::Backbone;
use super::structure::Arithmetic;
use paceline_core::units::{NodeId, Port};

/// The first nodes of a network, numbered row by row, each linked to its neighbours.
#[derive(Clone, Copy, Debug)]
pub struct Lattice {
    /// How many rows there are.
    pub rows: u32,
    /// How many columns there are.
    pub columns: u32,
    /// Whether rows and columns are closed into rings.
    pub wraps: bool,
}

/// A node's place along its row or its column.
#[derive(Clone, Copy)]
struct Coordinate {
    index: u32,
    length: u32,
    /// The difference between the numbers of two neighbours.
    stride: u32,
    is_ring: bool,
}

/// One value for each direction along an axis: towards higher indices, and towards lower ones.
type BothWays<T> = [T; 2];

impl Coordinate {
    fn neighbours(self, node: NodeId) -> BothWays<Option<NodeId>> {
        let last = self.length - 1;
        let next = (self.index < last || self.is_ring).then(|| (self.index + 1) % self.length);
        let previous = self.index.checked_sub(1).or(self.is_ring.then_some(last));
        let origin = node.0 - self.index * self.stride;
        [next, previous].map(|index| Some(NodeId(origin + index? * self.stride)))
    }

    /// The links to another place, or `u32::MAX` in a direction that does not lead there.
    #[inline]
    fn hops_to(self, other: Self) -> BothWays<u32> {
        let direct = self.index.abs_diff(other.index);
        let around = if self.is_ring {
            self.length - direct
        } else {
            u32::MAX
        };
        if other.index > self.index {
            [direct, around]
        } else {
            [around, direct]
        }
    }
}

impl Lattice {
    /// The neighbours that follow a node in its row and in its column.
    pub fn right_and_below(self, node: NodeId) -> impl Iterator<Item = NodeId> {
        let coordinates = self.coordinates(node).into_iter();
        coordinates.filter_map(move |coordinate| coordinate.neighbours(node)[0])
    }

    #[inline]
    fn contains(self, node: NodeId) -> bool {
        node.0 < self.rows * self.columns
    }

    #[inline]
    fn coordinates(self, node: NodeId) -> [Coordinate; 2] {
        let coordinate = |index, length, stride| Coordinate {
            index,
            length,
            stride,
            // A ring of two would be one link twice over.
            is_ring: self.wraps && length > 2,
        };
        [
            coordinate(node.0 % self.columns, self.columns, 1),
            coordinate(node.0 / self.columns, self.rows, self.columns),
        ]
    }

    /// `Coordinate::hops_to` along each axis.
    #[inline]
    fn hops_between(self, at: NodeId, target: NodeId) -> [BothWays<u32>; 2] {
        let own = self.coordinates(at);
        let other = self.coordinates(target);
        [0, 1].map(|axis| own[axis].hops_to(other[axis]))
    }
}

const MOST_PORTS: u32 = 4;

pub(super) struct LatticeRoutes {
    lattice: Lattice,
    /// Each node's port in each direction of each axis, as a bit.
    port_bits: Vec<[BothWays<u8>; 2]>,
    /// The ports that each set of those bits stands for.
    port_sets: Vec<Box<[Port]>>,
}

impl LatticeRoutes {
    pub fn new(lattice: Lattice, map: &Map) -> Self {
        let bits_of = |node| {
            let port_to = |peer| map.exits(node).iter().position(|exit| exit.peer == peer);
            let bit = |peer: Option<NodeId>| peer.and_then(port_to).map_or(0, |port| 1 << port);
            lattice
                .coordinates(node)
                .map(|coordinate| coordinate.neighbours(node).map(bit))
        };
        let ports_of = |bits: u32| {
            (0..MOST_PORTS)
                .filter(|port| bits >> port & 1 == 1)
                .map(Port)
                .collect()
        };
        Self {
            lattice,
            port_bits: map
                .nodes()
                .filter(|&node| lattice.contains(node))
                .map(bits_of)
                .collect(),
            port_sets: (0..1 << MOST_PORTS).map(ports_of).collect(),
        }
    }
}

impl Arithmetic for LatticeRoutes {
    fn leads_to(&self, target: NodeId) -> bool {
        self.lattice.contains(target)
    }

    fn hops(&self, at: NodeId, target: NodeId) -> Option<u32> {
        let axes = self
            .lattice
            .contains(at)
            .then(|| self.lattice.hops_between(at, target))?;
        Some(axes.iter().map(|hops| hops[0].min(hops[1])).sum())
    }

    #[inline]
    fn next_hops<'a>(&'a self, at: NodeId, target: NodeId, _: &'a Backbone) -> &'a [Port] {
        let Some(port_bits) = self.port_bits.get(at.index()) else {
            return &[];
        };
        let mut set = 0;
        for (hops, bits) in self.lattice.hops_between(at, target).iter().zip(port_bits) {
            let least = hops[0].min(hops[1]);
            for (&hops, bit) in hops.iter().zip(bits) {
                if hops == least && hops > 0 {
                    set |= bit;
                }
            }
        }
        &self.port_sets[usize::from(set)]
    }
}
