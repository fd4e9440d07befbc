//! A router's shortest paths, with all equal next hops (RFC 2328 section 16.1).

use super::area::{Area, Place};
use super::flooding::Database;
use super::message::RouterLink;
use crate::routing::{RouteTable, Routes};
use paceline_core::units::{NodeId, Port, Time};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::sync::Arc;

/// The routes of a router that has converged before the run. Those of all routers are worked out only as needed.
pub(super) struct FirstRoutes {
    pub at: NodeId,
    pub routes: Arc<dyn Routes>,
}

impl RouteTable for FirstRoutes {
    fn next_hops(&self, to: NodeId) -> Option<&[Port]> {
        Some(self.routes.next_hops(self.at, to, Time::ZERO))
    }
}

/// Sets of ports, each kept once and known by its index. The first is empty.
struct PortSets {
    sets: Vec<Vec<Port>>,
    indices: BTreeMap<Vec<Port>, u32>,
}

impl PortSets {
    fn index(&mut self, ports: Vec<Port>) -> u32 {
        *self.indices.entry(ports).or_insert_with_key(|ports| {
            self.sets.push(ports.clone());
            self.sets.len() as u32 - 1
        })
    }

    fn union(&mut self, one: u32, other: u32) -> u32 {
        if one == other {
            return one;
        }
        let mut ports = [&self.sets[one as usize][..], &self.sets[other as usize]].concat();
        ports.sort_unstable();
        ports.dedup();
        self.index(ports)
    }
}

/// Dijkstra's algorithm, over the routers by their indices.
struct Search<'a> {
    database: &'a Database,
    distances: Vec<u64>,
    first_hops: Vec<u32>,
    port_sets: PortSets,
    candidates: BinaryHeap<Reverse<(u64, NodeId, usize)>>,
}

impl Search<'_> {
    /// Follows a link out of a router at a distance, which some ports lead to.
    fn relax(&mut self, from: NodeId, distance: u64, link: RouterLink, first_hops: u32) {
        let Some(index) = self.database.area.index_of(link.neighbour) else {
            return;
        };
        let distance = distance.saturating_add(link.cost);
        // A link counts only if both its ends advertise it.
        let is_mutual = || {
            self.database
                .get(link.neighbour)
                .is_some_and(|lsa| lsa.has_neighbour(from))
        };
        if distance > self.distances[index] || !is_mutual() {
            return;
        }
        if distance == self.distances[index] {
            self.first_hops[index] = self.port_sets.union(self.first_hops[index], first_hops);
        } else {
            self.distances[index] = distance;
            self.first_hops[index] = first_hops;
            self.candidates
                .push(Reverse((distance, link.neighbour, index)));
        }
    }
}

/// One router's next hops to all others.
pub(super) struct Table {
    at: NodeId,
    area: Arc<Area>,
    /// An index in `port_sets` for each router.
    first_hops: Vec<u32>,
    port_sets: Vec<Vec<Port>>,
    /// All its ports, so that one can be lent as a slice.
    ports: Vec<Port>,
}

impl Table {
    pub fn new(
        at: NodeId,
        own_links: impl Iterator<Item = (Port, RouterLink)>,
        database: &Database,
    ) -> Self {
        let area = database.area.clone();
        let count = area.first_lsas.len();
        let mut search = Search {
            database,
            distances: vec![u64::MAX; count],
            first_hops: vec![0; count],
            port_sets: PortSets {
                sets: vec![Vec::new()],
                indices: BTreeMap::new(),
            },
            candidates: BinaryHeap::new(),
        };
        if let Some(own) = area.index_of(at) {
            search.distances[own] = 0;
        }
        for (port, link) in own_links {
            let first_hops = search.port_sets.index(vec![port]);
            search.relax(at, 0, link, first_hops);
        }
        while let Some(Reverse((distance, router, index))) = search.candidates.pop() {
            if distance > search.distances[index] || !area.map.role(router).forwards() {
                continue;
            }
            for &link in database.get(router).into_iter().flat_map(|lsa| &lsa.links) {
                search.relax(router, distance, link, search.first_hops[index]);
            }
        }
        Self {
            at,
            first_hops: search.first_hops,
            port_sets: search.port_sets.sets,
            ports: (0..area.map.exits(at).len() as u32).map(Port).collect(),
            area,
        }
    }
}

impl RouteTable for Table {
    fn next_hops(&self, to: NodeId) -> Option<&[Port]> {
        let router = match self.area.place(to) {
            Place::Router(index) => Some(index),
            Place::Stub(router, port) if router == self.at => {
                return Some(&self.ports[port.index()..=port.index()]);
            }
            Place::Stub(router, _) if self.area.map.role(router).forwards() => {
                self.area.index_of(router)
            }
            Place::Stub(..) | Place::Unlinked => None,
        };
        Some(router.map_or(&[], |index| {
            &self.port_sets[self.first_hops[index] as usize]
        }))
    }
}
