//! Shortest paths, worked out for each destination when it is first needed.
//!
//! A node with one link needs no routes, and is reached through its neighbour, so nothing is stored
//! for each pair of hosts. In a large graph, only the nodes on the way get routes.
//! After a link changes, all nodes take up the new routes at one time.

use super::search::{Adjacency, Graph, UNREACHABLE};
use super::tiers::TierRoutes;
use super::{Exit, Map, Routes, Routing};
use paceline_core::network::Wire;
use paceline_core::units::{NodeId, Port, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

/// What a shortest path has least of.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Metric {
    /// Links.
    #[default]
    Hops,
    /// Latency; of paths that are equal in that, the one with the fewest links.
    Latency,
    /// The sum of the links' weights.
    Weight,
}

impl Metric {
    /// What a link counts for, if it works.
    pub fn cost(self, exit: &Exit, wire: &Wire) -> Option<u64> {
        wire.up.then_some(match self {
            Self::Hops => 1,
            // Without the extra picosecond, two nodes with no latency between them would be each other's next hop.
            Self::Latency => wire.latency.as_picos() + 1,
            Self::Weight => exit.weight.max(1).into(),
        })
    }
}

/// Shortest paths, with per-flow ECMP among those that are equally short.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ShortestPaths {
    /// What a shortest path has least of; by default `hops`, and in a graph of Shadow's `latency`.
    pub metric: Option<Metric>,
    /// How long after a link changes the routes follow.
    pub converge: Time,
}

impl Default for ShortestPaths {
    fn default() -> Self {
        Self {
            metric: None,
            converge: Time::from_millis(50),
        }
    }
}

impl Routing for ShortestPaths {
    fn routes(&self, map: &Arc<Map>) -> Arc<dyn Routes> {
        let metric = self.metric.unwrap_or(map.metric);
        let mut changes = Vec::new();
        for exit in map.all_exits() {
            let mut cost = metric.cost(exit, &exit.link.wire);
            for change in &exit.link.changes {
                if std::mem::replace(&mut cost, metric.cost(exit, &change.wire)) != cost {
                    changes.push(change.at.saturating_add(self.converge));
                }
            }
        }
        changes.sort_unstable();
        changes.dedup();
        let mut costs = map
            .all_exits()
            .iter()
            .map(|exit| metric.cost(exit, &exit.link.wire));
        let uniform = costs
            .next()
            .flatten()
            .is_some_and(|first| costs.all(|cost| cost == Some(first)));
        match &map.tiers {
            Some(tiers) if uniform && changes.is_empty() => Arc::new(TierRoutes::new(tiers, map)),
            _ => Arc::new(Tables::new(*self, map.clone(), changes)),
        }
    }
}

/// How a node is reached.
#[derive(Clone, Copy)]
enum Place {
    /// It has an entry, at this index, in each column.
    Inner(u32),
    /// It has one link, from this port of this neighbour.
    Leaf(NodeId, Port),
}

/// A destination may have a corridor for every so many inner nodes, up to a limit, before it gets a column.
const NODES_PER_CORRIDOR: usize = 500;
const MOST_CORRIDORS: usize = 16;

/// The routes among inner nodes between two changes.
struct Epoch {
    graph: Graph,
    destinations: Box<[Destination]>,
}

#[derive(Default)]
struct Destination {
    column: OnceLock<Column>,
    corridors: OnceLock<Box<Corridor>>,
}

/// The next hops of the nodes that lie on the shortest paths from one node to a destination.
struct Corridor {
    hops: BTreeMap<u32, Box<[Port]>>,
    next: OnceLock<Box<Self>>,
}

/// Every inner node's next hops to one destination.
struct Column {
    /// A port, or `SET` plus an index in `sets`.
    entries: Box<[u32]>,
    /// Each set is its length and then its ports. Nodes with the same set share it.
    sets: Box<[Port]>,
}

const SET: u32 = 1 << 31;

pub(super) struct Tables {
    settings: ShortestPaths,
    map: Arc<Map>,
    places: Vec<Place>,
    inner: Vec<NodeId>,
    port_numbers: Box<[Port]>,
    changes: Vec<Time>,
    epochs: Box<[OnceLock<Epoch>]>,
}

impl Tables {
    pub fn new(settings: ShortestPaths, map: Arc<Map>, changes: Vec<Time>) -> Self {
        let mut inner = Vec::new();
        let place = |node| match map.exits(node) {
            [only] => Place::Leaf(only.peer, only.back),
            _ => {
                inner.push(node);
                Place::Inner(inner.len() as u32 - 1)
            }
        };
        let places = map.nodes().map(place).collect();
        let epochs = (0..=changes.len()).map(|_| OnceLock::new()).collect();
        Self {
            settings,
            places,
            inner,
            port_numbers: map.port_numbers(),
            map,
            changes,
            epochs,
        }
    }

    #[cold]
    fn epoch(&self, index: usize) -> Epoch {
        let seen_at = index
            .checked_sub(1)
            .map(|change| self.changes[change].saturating_sub(self.settings.converge));
        let cost = |exit: &Exit| {
            let wire = seen_at.map_or(&exit.link.wire, |time| exit.link.wire_at(time));
            self.settings
                .metric
                .unwrap_or(self.map.metric)
                .cost(exit, wire)
                .unwrap_or(UNREACHABLE)
        };
        let adjacency = |(exit, port): (&Exit, u32)| {
            let Place::Inner(peer) = self.places[exit.peer.index()] else {
                return None;
            };
            let cost_in = cost(&self.map.exits(exit.peer)[exit.back.index()]);
            Some(Adjacency {
                peer,
                port: Port(port),
                cost_out: cost(exit),
                cost_in,
            })
        };
        let links = |&node: &NodeId| {
            self.map
                .exits(node)
                .iter()
                .zip(0..)
                .filter_map(adjacency)
                .collect()
        };
        let adjacency: Vec<Box<[Adjacency]>> = self.inner.iter().map(links).collect();
        let mut costs = adjacency
            .iter()
            .flatten()
            .map(|link| link.cost_out)
            .filter(|&cost| cost != UNREACHABLE);
        let is_uniform = costs
            .next()
            .is_none_or(|first| costs.all(|cost| cost == first));
        let forwards = self
            .inner
            .iter()
            .map(|&node| self.map.role(node).forwards())
            .collect();
        Epoch {
            graph: Graph {
                adjacency,
                forwards,
                is_uniform,
            },
            destinations: self.inner.iter().map(|_| Destination::default()).collect(),
        }
    }
}

impl Epoch {
    #[cold]
    fn corridor(&self, source: u32, target: u32) -> Box<Corridor> {
        let distances = self.graph.distances_from(source, target);
        let mut hops = BTreeMap::new();
        let mut pending = vec![source];
        while let Some(node) = pending.pop() {
            hops.entry(node).or_insert_with(|| {
                self.graph
                    .next_links(node, target, &distances)
                    .inspect(|link| pending.push(link.peer))
                    .map(|link| link.port)
                    .collect()
            });
        }
        Box::new(Corridor {
            hops,
            next: OnceLock::new(),
        })
    }

    /// A node's next hops, unless the destination has all the corridors that it may.
    fn in_corridor(&self, node: u32, target: u32) -> Option<&[Port]> {
        let mut slot = &self.destinations[target as usize].corridors;
        (0..MOST_CORRIDORS.min(self.destinations.len() / NODES_PER_CORRIDOR)).find_map(|_| {
            let corridor = slot.get_or_init(|| self.corridor(node, target));
            slot = &corridor.next;
            corridor.hops.get(&node).map(|ports| &ports[..])
        })
    }

    #[cold]
    fn column(&self, target: u32) -> Column {
        let distances = self.graph.distances(target);
        let mut sets = Vec::new();
        let mut known = BTreeMap::new();
        let mut ports = Vec::new();
        let entries = (0..distances.len() as u32).map(|node| {
            ports.clear();
            ports.extend(
                self.graph
                    .next_links(node, target, &distances)
                    .map(|link| link.port),
            );
            if let [only] = ports[..] {
                return only.0;
            }
            known.get(&ports).copied().unwrap_or_else(|| {
                let entry = SET | sets.len() as u32;
                sets.push(Port(ports.len() as u32));
                sets.extend_from_slice(&ports);
                known.insert(ports.clone(), entry);
                entry
            })
        });
        Column {
            entries: entries.collect(),
            sets: sets.into(),
        }
    }
}

impl Routes for Tables {
    fn next_hops(&self, at: NodeId, to: NodeId, now: Time) -> &[Port] {
        let single = |port: usize| &self.port_numbers[port..=port];
        let Place::Inner(from) = self.places[at.index()] else {
            return single(0);
        };
        let target = match self.places[to.index()] {
            Place::Inner(target) => target,
            Place::Leaf(neighbour, port) if neighbour == at => return single(port.index()),
            Place::Leaf(neighbour, _) => match self.places[neighbour.index()] {
                Place::Inner(target) if self.map.role(neighbour).forwards() => target,
                _ => return &[],
            },
        };
        let index = self.changes.partition_point(|&change| change <= now);
        let epoch = self.epochs[index].get_or_init(|| self.epoch(index));
        let column = &epoch.destinations[target as usize].column;
        if column.get().is_none()
            && let Some(ports) = epoch.in_corridor(from, target)
        {
            return ports;
        }
        let column = column.get_or_init(|| epoch.column(target));
        match column.entries[from as usize] {
            port @ ..SET => single(port as usize),
            entry => {
                let set = &column.sets[(entry - SET) as usize..];
                &set[1..=set[0].index()]
            }
        }
    }

    fn holds_between_changes(&self) -> bool {
        true
    }

    fn are_free_of_loops(&self) -> bool {
        self.changes.is_empty()
    }

    fn changes(&self) -> &[Time] {
        &self.changes
    }
}
