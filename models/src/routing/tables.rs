//! Shortest paths in any graph, worked out for each destination when it is first needed.
//!
//! In a large graph, only the nodes on the way get routes.

use super::backbone::{Backbone, Way};
use super::corridors::Corridors;
use super::costs::Costs;
use super::islands::Islands;
use super::search::{Graph, Scratch};
use super::{Metric, Routes};
use paceline_core::units::{NodeId, Port, Time};
use std::collections::BTreeMap;
use std::sync::{Mutex, OnceLock};

/// The routes among inner nodes between two changes.
struct Epoch {
    graph: Graph,
    islands: Islands,
    destinations: Box<[Destination]>,
}

#[derive(Default)]
struct Destination {
    column: OnceLock<Column>,
    corridors: Corridors,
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
    backbone: Backbone,
    costs: Costs,
    changes: Vec<Time>,
    epochs: Box<[OnceLock<Epoch>]>,
    /// Those that no engine is searching in.
    scratches: Mutex<Vec<Scratch>>,
}

impl Tables {
    pub fn new(backbone: Backbone, costs: Costs, changes: Vec<Time>) -> Self {
        Self {
            backbone,
            costs,
            epochs: (0..=changes.len()).map(|_| OnceLock::new()).collect(),
            changes,
            scratches: Mutex::default(),
        }
    }

    #[inline]
    fn towards<'a>(&'a self, epoch: &'a Epoch, from: u32, target: u32) -> &'a [Port] {
        let last_switch = epoch.islands.last_switch(&epoch.graph, from, target);
        let target = last_switch.unwrap_or(target);
        let column = &epoch.destinations[target as usize].column;
        if column.get().is_none()
            && let Some(ports) = self.in_corridor(epoch, from, target)
        {
            return ports;
        }
        let column = column.get_or_init(|| epoch.column(target));
        match column.entries[from as usize] {
            port @ ..SET => self.backbone.ports(port, 1),
            entry => {
                let set = &column.sets[(entry - SET) as usize..];
                &set[1..=set[0].index()]
            }
        }
    }

    /// A node's next hops, unless the destination has all the corridors that it may.
    fn in_corridor<'a>(&self, epoch: &'a Epoch, node: u32, target: u32) -> Option<&'a [Port]> {
        let corridors = &epoch.destinations[target as usize].corridors;
        corridors.next_hops(node).or_else(|| {
            let scratches = || self.scratches.lock().expect("it is never held in a panic");
            let mut scratch = scratches().pop().unwrap_or_default();
            corridors.extend(&epoch.graph, node, target, &mut scratch);
            scratches().push(scratch);
            corridors.next_hops(node)
        })
    }

    #[cold]
    fn epoch(&self, index: usize) -> Epoch {
        let cost = |node, port: Port| {
            let exit = self.backbone.map.exit(node, port);
            match index.checked_sub(1) {
                Some(change) => self.costs.after(exit, self.changes[change]),
                None => self.costs.at_start(exit),
            }
        };
        let nodes = self.backbone.nodes.iter();
        let graph = self.backbone.graph(cost);
        Epoch {
            islands: Islands::new(&graph),
            graph,
            destinations: nodes.map(|_| Destination::default()).collect(),
        }
    }
}

impl Epoch {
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
                    .next_links(node, target, |node| distances[node as usize])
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
        let (from, target) = match self.backbone.way(at, to) {
            Way::Fixed(ports) => return ports,
            Way::Inner { from, target } => (from, target),
        };
        let index = self.changes.partition_point(|&change| change <= now);
        let epoch = self.epochs[index].get_or_init(|| self.epoch(index));
        match epoch.islands.first_link(&epoch.graph, from, target) {
            Some(link) if self.towards(epoch, link.peer, target).is_empty() => &[],
            Some(link) => self.backbone.ports(link.port.0, 1),
            None => self.towards(epoch, from, target),
        }
    }

    fn holds_between_changes(&self) -> bool {
        true
    }

    fn are_free_of_loops(&self) -> bool {
        true
    }

    fn have_fewest_hops(&self) -> bool {
        self.costs.metric == Metric::Hops
    }

    fn changes(&self) -> &[Time] {
        &self.changes
    }
}
