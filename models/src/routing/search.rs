//! Searches for shortest paths: from every node to a target, or from one node alone.

use paceline_core::units::Port;
use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

pub(super) const UNREACHABLE: u64 = u64::MAX;

/// A link, as seen from one of its ends. Costs are above zero.
pub(super) struct Adjacency {
    pub peer: u32,
    pub port: Port,
    pub cost_out: u64,
    pub cost_in: u64,
}

pub(super) struct Graph {
    pub adjacency: Vec<Box<[Adjacency]>>,
    /// Whether paths may go through each node.
    pub forwards: Vec<bool>,
    /// Whether all links that work cost the same, so that a plain queue is in order already.
    pub is_uniform: bool,
}

/// Each node's distance, in a form that can be cleared in the time that it took to fill.
#[derive(Default)]
struct Distances {
    of: Vec<u64>,
    reached: Vec<u32>,
}

impl Distances {
    fn clear(&mut self, nodes: usize) {
        for node in self.reached.drain(..) {
            self.of[node as usize] = UNREACHABLE;
        }
        self.of.resize(nodes, UNREACHABLE);
    }

    #[inline]
    fn set(&mut self, node: u32, distance: u64) {
        self.of[node as usize] = distance;
        self.reached.push(node);
    }
}

/// Memory that one search from both ends leaves to the next, as each reaches few nodes of a large graph.
#[derive(Default)]
pub(super) struct Scratch {
    outward: Distances,
    inward: Distances,
}

/// Dijkstra's algorithm from one node, along the links or against them.
struct Front<'a> {
    origin: u32,
    is_outward: bool,
    distances: &'a mut Distances,
    queue: VecDeque<(u64, u32)>,
    heap: BinaryHeap<Reverse<(u64, u32)>>,
    /// How many links it has looked at.
    work: usize,
}

impl<'a> Front<'a> {
    fn new(graph: &Graph, origin: u32, is_outward: bool, distances: &'a mut Distances) -> Self {
        distances.clear(graph.adjacency.len());
        distances.set(origin, 0);
        Self {
            origin,
            is_outward,
            distances,
            queue: [(0, origin)].into(),
            heap: BinaryHeap::new(),
            work: 0,
        }
    }

    /// The distance and the node that are next in line.
    fn next(&self) -> Option<(u64, u32)> {
        self.queue
            .front()
            .copied()
            .or(self.heap.peek().map(|nearest| nearest.0))
    }

    /// Goes on from the next node, and calls `reached` with each that it finds a shorter way to. Returns that node.
    #[inline]
    fn advance(&mut self, graph: &Graph, mut reached: impl FnMut(u32, u64)) -> Option<u32> {
        loop {
            let (distance, node) = self
                .queue
                .pop_front()
                .or_else(|| self.heap.pop().map(|nearest| nearest.0))?;
            if distance > self.distances.of[node as usize] || !graph.is_way_to(node, self.origin) {
                continue;
            }
            self.work += graph.adjacency[node as usize].len();
            for link in &graph.adjacency[node as usize] {
                let distance = distance.saturating_add(if self.is_outward {
                    link.cost_out
                } else {
                    link.cost_in
                });
                if distance < self.distances.of[link.peer as usize] {
                    self.distances.set(link.peer, distance);
                    reached(link.peer, distance);
                    match graph.is_uniform {
                        true => self.queue.push_back((distance, link.peer)),
                        false => self.heap.push(Reverse((distance, link.peer))),
                    }
                }
            }
            return Some(node);
        }
    }
}

impl Graph {
    /// Whether paths to or from `end` may lead to a node.
    #[inline]
    pub fn is_way_to(&self, node: u32, end: u32) -> bool {
        node == end || self.forwards[node as usize]
    }

    /// Every node's distance to a target.
    pub fn distances(&self, target: u32) -> Vec<u64> {
        let mut distances = Distances::default();
        let mut front = Front::new(self, target, false, &mut distances);
        while front.advance(self, |_, _| {}).is_some() {}
        distances.of
    }

    /// Distances to a target that are exact on every shortest path from a source, and elsewhere no less than true.
    ///
    /// It searches from both ends, until each node of those paths has been passed by one of the two.
    pub fn distances_from<'a>(
        &self,
        source: u32,
        target: u32,
        scratch: &'a mut Scratch,
    ) -> &'a [u64] {
        let mut outward = Front::new(self, source, true, &mut scratch.outward);
        let mut inward = Front::new(self, target, false, &mut scratch.inward);
        let mut best = UNREACHABLE;
        let mut passed = Vec::new();
        while let (Some((out, _)), Some((back, _))) = (outward.next(), inward.next())
            && out.saturating_add(back) <= best
        {
            let (own, other) = if outward.work <= inward.work {
                (&mut outward, &inward)
            } else {
                (&mut inward, &outward)
            };
            let meet = |node: u32, distance: u64| {
                if self.is_way_to(node, other.origin) {
                    best = best.min(distance.saturating_add(other.distances.of[node as usize]));
                }
            };
            passed.extend(own.advance(self, meet).filter(|_| own.is_outward));
        }
        let distances = inward.distances;
        for node in passed.into_iter().rev() {
            let ways = self
                .ways(node, target)
                .map(|link| distances.of[link.peer as usize].saturating_add(link.cost_out));
            let least = ways.fold(distances.of[node as usize], u64::min);
            distances.set(node, least);
        }
        &distances.of
    }

    /// The links of a node by which a path to the target may go on.
    pub fn ways(&self, node: u32, target: u32) -> impl Iterator<Item = &Adjacency> {
        self.adjacency[node as usize]
            .iter()
            .filter(move |link| self.is_way_to(link.peer, target))
    }

    /// The links of a node that begin a shortest path to the target.
    pub fn next_links(
        &self,
        node: u32,
        target: u32,
        distance: impl Fn(u32) -> u64,
    ) -> impl Iterator<Item = &Adjacency> {
        let own = distance(node);
        self.adjacency[node as usize].iter().filter(move |link| {
            own != UNREACHABLE
                && distance(link.peer).saturating_add(link.cost_out) == own
                && self.is_way_to(link.peer, target)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use paceline_core::random::Stream;

    #[test]
    fn a_search_from_both_ends_finds_all_the_paths_of_a_whole_one() {
        let stream = &mut Stream::from_hash(1);
        let scratch = &mut Scratch::default();
        for case in 0..2_000 {
            let count = 2 + stream.below(30);
            let is_uniform = case % 2 == 0;
            let mut adjacency = Vec::from_iter((0..count).map(|_| Vec::new()));
            for _ in 0..stream.below(3 * count) {
                let [a, b] = [(); 2].map(|()| stream.below(count) as u32);
                let [there, back] = [(); 2].map(|()| match stream.below(10) {
                    0 => UNREACHABLE,
                    cost => {
                        if is_uniform {
                            1
                        } else {
                            1 + cost % 4
                        }
                    }
                });
                adjacency[a as usize].push(Adjacency {
                    peer: b,
                    port: Port(0),
                    cost_out: there,
                    cost_in: back,
                });
                adjacency[b as usize].push(Adjacency {
                    peer: a,
                    port: Port(0),
                    cost_out: back,
                    cost_in: there,
                });
            }
            let forwards = (0..count).map(|_| stream.below(6) > 0).collect();
            let graph = Graph {
                adjacency: adjacency.into_iter().map(Vec::into).collect(),
                forwards,
                is_uniform,
            };
            let whole = graph.distances(0);
            let part = graph.distances_from(1, 0, scratch);
            let mut pending = vec![1];
            while let Some(node) = pending.pop() {
                let peers = |distances: &[u64]| {
                    Vec::from_iter(
                        graph
                            .next_links(node, 0, |node| distances[node as usize])
                            .map(|link| link.peer),
                    )
                };
                assert_eq!(peers(part), peers(&whole), "case {case}");
                pending.extend(peers(&whole));
            }
        }
    }
}
