//! The links by which traffic from some nodes reaches one, at one time.

use crate::routing::{Ecmp, Map, Routes};
use paceline_core::network::Direction;
use paceline_core::units::{NodeId, Port, Time};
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

struct Visit<'a> {
    node: NodeId,
    ports: &'a [Port],
    followed: usize,
}

impl<'a> Search<'a> {
    fn visit(&self, node: NodeId) -> Visit<'a> {
        let mut ports = self.routes.next_hops(node, self.to, self.now);
        if let (Some(entropy), 2..) = (self.entropy, ports.len()) {
            let index = Ecmp::at(node).pick(self.to, entropy, ports.len() as u32) as usize;
            ports = &ports[index..=index];
        }
        Visit {
            node,
            ports,
            followed: 0,
        }
    }

    fn may_pass(&self, node: NodeId) -> bool {
        node == self.to || self.map.role(node).forwards()
    }

    pub fn from(self, sources: impl Iterator<Item = NodeId>) -> Dag {
        let mut dag = Dag {
            edges: Vec::new(),
            ends: vec![0, 0],
            sources: Vec::new(),
            until: Time::NEVER,
        };
        VERTICES.with_borrow_mut(|vertices| {
            vertices.resize(vertices.len().max(self.map.nodes().len()), UNSEEN);
            vertices[self.to.index()] = DESTINATION;
            let mut seen = vec![self.to];
            let mut stack = Vec::new();
            for source in sources {
                let mut next = Some(source);
                loop {
                    if let Some(node) = next.take().filter(|node| vertices[node.index()] == UNSEEN)
                    {
                        vertices[node.index()] = DEAD_END;
                        seen.push(node);
                        stack.push(self.visit(node));
                    }
                    let Some(visit) = stack.last_mut() else { break };
                    if let Some(port) = visit.ports.get(visit.followed) {
                        visit.followed += 1;
                        let exit = self.map.exits(visit.node).get(port.index());
                        next = exit
                            .map(|exit| exit.peer)
                            .filter(|&peer| self.may_pass(peer));
                    } else {
                        vertices[visit.node.index()] = self.add_vertex(visit, vertices, &mut dag);
                        stack.pop();
                    }
                }
                dag.sources.push(vertices[source.index()]);
            }
            for node in seen {
                vertices[node.index()] = UNSEEN;
            }
        });
        dag
    }

    fn add_vertex(&self, visit: &Visit, vertices: &[u32], dag: &mut Dag) -> u32 {
        let exits = self.map.exits(visit.node);
        for exit in visit
            .ports
            .iter()
            .filter_map(|port| exits.get(port.index()))
        {
            let to = match self.may_pass(exit.peer) {
                true => vertices[exit.peer.index()],
                false => DEAD_END,
            };
            let direction = exit.direction;
            dag.edges.push(Edge { to, direction });
            dag.until = dag.until.min(exit.link.next_change(self.now));
        }
        let rerouted = self.routes.next_change(visit.node, self.to, self.now);
        dag.until = dag.until.min(rerouted);
        dag.ends.push(dag.edges.len() as u32);
        dag.ends.len() as u32 - 1
    }
}

impl Dag {
    pub fn vertex_count(&self) -> usize {
        self.ends.len()
    }

    /// Each vertex but the destination, with the indices of its edges, from the lowest.
    pub fn vertices(&self) -> impl DoubleEndedIterator<Item = (usize, Range<usize>)> {
        let ranges = self.ends.windows(2).enumerate();
        ranges.map(|(index, ends)| (index + 1, ends[0] as usize..ends[1] as usize))
    }
}
