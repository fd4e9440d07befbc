//! Where each node lives: on which engine, in which block, and in which cluster.
//!
//! Nodes that can affect each other inside a step form a cluster, which runs in time order. A block
//! is a run of clusters whose events for one step fit in cache together.

use crate::order::Key;
use crate::{NodeId, Side, Time, Topology};
use petgraph::unionfind::UnionFind;

/// How many nodes and ports a block aims for.
const BLOCK_WEIGHT: u64 = 256;
const MOST_BLOCKS: u64 = 512;

/// Which engine runs each node, and how wide a step is. Results depend on neither.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Placement {
    /// How many engines there are. Some may have no node.
    pub engines: usize,
    /// The engine of each node.
    pub engine_of: Vec<u16>,
    /// The widest step that is wanted. The lookahead may make it narrower.
    pub step: Time,
}

impl Placement {
    /// Everything on one engine, with a step that leaves only very short links inside it.
    pub fn single(topology: &Topology) -> Self {
        let mut delays: Vec<Time> = topology.links().map(|link| topology.least_delay(link)).collect();
        delays.extend(topology.least_direct_delay());
        delays.retain(|&delay| delay > Time::TICK);
        let step = if delays.is_empty() {
            Time::from_millis(1)
        } else {
            let middle = (delays.len() - 1) / 2;
            let median = *delays.select_nth_unstable(middle).1;
            delays.into_iter().filter(|&delay| delay >= median / 8).fold(median, Time::min)
        };
        Self { engines: 1, engine_of: vec![0; topology.nodes().len()], step }
    }

    /// The least delay of anything from each engine to each other, row by row.
    pub fn lookahead(&self, topology: &Topology) -> Vec<Time> {
        let direct = topology.least_direct_delay().unwrap_or(Time::NEVER);
        let pairs = (0..self.engines).flat_map(|from| (0..self.engines).map(move |to| from != to));
        let mut least: Vec<Time> = pairs.map(|apart| if apart { direct } else { Time::NEVER }).collect();
        for (link, side) in topology.links().flat_map(|link| Side::BOTH.map(|side| (link, side))) {
            let (from, to) = topology.ends(link, side);
            let [from, to] = [from, to].map(|node| usize::from(self.engine_of[node.index()]));
            if from != to {
                let least = &mut least[from * self.engines + to];
                *least = topology.link(link, side).least_delay().min(*least);
            }
        }
        least
    }

    pub(crate) fn safe_step(&self, topology: &Topology) -> Time {
        let widest = self.step.clamp(Time::TICK, Time::from_picos(1 << Key::OFFSET_BITS));
        self.lookahead(topology).into_iter().fold(widest, Time::min)
    }
}

/// For each node, the lowest node that it is joined to by delays shorter than `step`.
pub fn clusters(topology: &Topology, step: Time) -> Vec<NodeId> {
    let count = topology.nodes().len();
    if topology.least_direct_delay().is_some_and(|delay| delay < step) {
        return vec![NodeId(0); count];
    }
    let mut sets = UnionFind::<u32>::new(count);
    for link in topology.links().filter(|&link| topology.least_delay(link) < step) {
        let (a, b) = topology.ends(link, Side::Forward);
        sets.union(a.0, b.0);
    }
    let mut lowest = vec![None; count];
    topology.nodes().map(|node| *lowest[sets.find_mut(node.0) as usize].get_or_insert(node)).collect()
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Home {
    /// The node's index among its engine's.
    pub slot: u32,
    pub engine: u16,
    pub block: u16,
    /// Counted from the start of the block.
    pub cluster: u16,
}

pub(crate) struct Layout {
    pub homes: Vec<Home>,
    /// For each engine, how many clusters each of its blocks has.
    pub blocks: Vec<Vec<u16>>,
}

impl Layout {
    pub fn new(topology: &Topology, placement: &Placement, step: Time) -> Self {
        let leaders = clusters(topology, step);
        let engine_of = |node: NodeId| usize::from(placement.engine_of[node.index()]);
        let (mut cluster_weights, mut engine_weights) = (vec![0; leaders.len()], vec![0; placement.engines]);
        for node in topology.nodes() {
            let weight = 1 + u64::from(topology.degree(node));
            cluster_weights[leaders[node.index()].index()] += weight;
            engine_weights[engine_of(node)] += weight;
        }

        let mut homes = vec![Home::default(); leaders.len()];
        let mut blocks = vec![Vec::<u16>::new(); placement.engines];
        let (mut slots, mut filled) = (vec![0; placement.engines], vec![0; placement.engines]);
        for node in topology.nodes() {
            let (engine, leader) = (engine_of(node), leaders[node.index()]);
            let home = if leader != node {
                homes[leader.index()]
            } else {
                let (blocks, filled) = (&mut blocks[engine], &mut filled[engine]);
                let full = *filled >= BLOCK_WEIGHT.max(engine_weights[engine] / MOST_BLOCKS);
                if full || blocks.last().is_none_or(|&clusters| clusters == u16::MAX) {
                    blocks.push(0);
                    *filled = 0;
                }
                *filled += cluster_weights[node.index()];
                let block = blocks.len() - 1;
                blocks[block] += 1;
                Home { slot: 0, engine: engine as u16, block: block as u16, cluster: blocks[block] - 1 }
            };
            homes[node.index()] = Home { slot: slots[engine], ..home };
            slots[engine] += 1;
        }
        Self { homes, blocks }
    }
}
