//! The links by which traffic from some nodes reaches one, at one time.

use crate::routing::{Ecmp, Map, Routes};
use paceline_core::network::Direction;
use paceline_core::units::{NodeId, Time};
use std::cell::RefCell;
use std::ops::Range;

pub(super) const DESTINATION: u32 = 0;
/// Where a loop leads, or a host that does not forward.
pub(super) const DEAD_END: u32 = 1;

const UNSEEN: u32 = u32::MAX;

thread_local! {
    /// The vertex of each node, during a search. All the solvers of a thread share it, as there may be thousands.
    static VERTICES: RefCell<Vec<u32>> = const { RefCell::new(Vec::new()) };
}

#[derive(Clone, Copy)]
pub(super) struct Edge {
    pub to: u32,
    pub direction: Direction,
}

/// Every edge leads to a vertex with a lower number.
#[derive(Default)]
pub(super) struct Dag {
    pub edges: Vec<Edge>,
    /// Where each vertex's edges end.
    ends: Vec<u32>,
    /// The vertex of each source.
    pub sources: Vec<u32>,
    /// When a route or a link of it may next change.
    pub until: Time,
}

/// What is searched for.
#[derive(Clone, Copy)]
pub(super) struct Search<'a> {
    pub map: &'a Map,
    pub routes: &'a dyn Routes,
    pub to: NodeId,
    /// With one, each node takes the port of its hash. Without, it takes all equal ports.
    pub entropy: Option<u16>,
    pub now: Time,
}

/// A node whose edges are being followed. They lie on a stack from `first` on, and lead to nodes until it is done.
struct Visit {
    node: NodeId,
    first: usize,
    followed: usize,
}

impl Search<'_> {
    #[inline]
    fn visit(&self, node: NodeId, edges: &mut Vec<Edge>, until: &mut Time) -> Visit {
        let mut ports = self.routes.next_hops(node, self.to, self.now);
        if let (Some(entropy), 2..) = (self.entropy, ports.len()) {
            let index = Ecmp::at(node).pick(self.to, entropy, ports.len() as u32) as usize;
            ports = &ports[index..=index];
        }
        let first = edges.len();
        let exits = self.map.exits(node);
        for exit in ports.iter().filter_map(|port| exits.get(port.index())) {
            let may_pass = exit.peer == self.to || self.map.role(exit.peer).forwards();
            edges.push(Edge {
                to: if may_pass { exit.peer.0 } else { UNSEEN },
                direction: exit.direction,
            });
            *until = exit.link.next_change(self.now).min(*until);
        }
        Visit {
            node,
            first,
            followed: first,
        }
    }

    pub fn from(self, sources: impl Iterator<Item = NodeId>) -> Dag {
        VERTICES.with_borrow_mut(|vertices| {
            vertices.resize(vertices.len().max(self.map.nodes().len()), UNSEEN);
            let mut seen = vec![self.to];
            vertices[self.to.index()] = DESTINATION;
            let mut dag = self.follow(sources, vertices, &mut seen);
            let may_change = self
                .routes
                .changes()
                .last()
                .is_some_and(|&last| last > self.now);
            for node in seen {
                vertices[node.index()] = UNSEEN;
                if may_change && node != self.to {
                    dag.until = dag
                        .until
                        .min(self.routes.next_change(node, self.to, self.now));
                }
            }
            dag
        })
    }

    /// A search in depth, which numbers each node when all beyond it are done.
    fn follow(
        &self,
        sources: impl Iterator<Item = NodeId>,
        vertices: &mut [u32],
        seen: &mut Vec<NodeId>,
    ) -> Dag {
        let mut dag = Dag {
            edges: Vec::with_capacity(sources.size_hint().0),
            ends: vec![0, 0],
            sources: Vec::with_capacity(sources.size_hint().0),
            until: Time::NEVER,
        };
        let mut visits = Vec::<Visit>::new();
        let mut edges = Vec::new();
        for source in sources {
            let mut next = source.0;
            loop {
                if vertices.get(next as usize) == Some(&UNSEEN) {
                    vertices[next as usize] = DEAD_END;
                    seen.push(NodeId(next));
                    visits.push(self.visit(NodeId(next), &mut edges, &mut dag.until));
                }
                let Some(visit) = visits.last_mut() else {
                    break;
                };
                if let Some(edge) = edges.get(visit.followed) {
                    visit.followed += 1;
                    next = edge.to;
                    continue;
                }
                let vertex = |node: u32| vertices.get(node as usize).copied().unwrap_or(DEAD_END);
                dag.edges
                    .extend(edges.drain(visit.first..).map(|edge| Edge {
                        to: vertex(edge.to),
                        ..edge
                    }));
                vertices[visit.node.index()] = dag.ends.len() as u32;
                dag.ends.push(dag.edges.len() as u32);
                visits.pop();
            }
            dag.sources.push(vertices[source.index()]);
        }
        dag
    }
}

impl Dag {
    pub fn vertex_count(&self) -> usize {
        self.ends.len()
    }

    /// Each vertex but the destination, with the indices of its edges, from the lowest.
    pub fn vertices(&self) -> impl DoubleEndedIterator<Item = (usize, Range<usize>)> {
        let ranges = self.ends.array_windows().enumerate();
        ranges.map(|(index, &[start, end])| (index + 1, start as usize..end as usize))
    }
}
