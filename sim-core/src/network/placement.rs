//! Where each node lives: on which engine, in which block, and in which cluster.
//!
//! Nodes that can affect each other inside a step form a cluster, which runs in time order. A block
//! is a run of clusters whose events for one step fit in cache together.

use crate::network::Topology;
use crate::units::{NodeId, Side, Time};
use petgraph::unionfind::UnionFind;

/// How many nodes and ports a block aims for.
const BLOCK_WEIGHT: u64 = 192;
const MOST_BLOCKS: u64 = 512;
/// Stands for any block of another engine.
pub(crate) const FOREIGN_BLOCK: u16 = u16::MAX;
/// A run can be stopped only between steps.
const WIDEST_STEP: Time = Time::from_secs(1);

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
        let of_links = topology.usual_delay(topology.smallest_message);
        // A signal may go anywhere, so a wider step would make one cluster of all nodes.
        let step = of_links.min(topology.signal_delay.unwrap_or(Time::NEVER));
        Self {
            engines: 1,
            engine_of: vec![0; topology.nodes().len()],
            step,
        }
    }

    /// The least delay of anything from each engine to each other, row by row.
    pub fn lookahead(&self, topology: &Topology) -> Vec<Time> {
        let direct = topology.least_direct_delay().unwrap_or(Time::NEVER);
        let pairs = (0..self.engines).flat_map(|from| (0..self.engines).map(move |to| from != to));
        let mut least: Vec<Time> = pairs
            .map(|apart| if apart { direct } else { Time::NEVER })
            .collect();
        for (link, side) in topology
            .links()
            .flat_map(|link| Side::BOTH.map(|side| (link, side)))
        {
            let (from, to) = topology.ends(link, side);
            let [from, to] = [from, to].map(|node| usize::from(self.engine_of[node.index()]));
            if from != to {
                let least = &mut least[from * self.engines + to];
                *least = topology
                    .link(link, side)
                    .least_delay(topology.smallest_message)
                    .min(*least);
            }
        }
        for pair in &topology.joins {
            let [a, b] = pair.map(|node| usize::from(self.engine_of[node.index()]));
            if a != b {
                least[a * self.engines + b] = Time::TICK;
                least[b * self.engines + a] = Time::TICK;
            }
        }
        least
    }

    pub(crate) fn safe_step(&self, topology: &Topology) -> Time {
        let widest = self.step.clamp(Time::TICK, WIDEST_STEP);
        self.lookahead(topology).into_iter().fold(widest, Time::min)
    }
}

/// For each node, the lowest node that it is joined to by delays shorter than `step`.
pub fn clusters(topology: &Topology, step: Time) -> Vec<NodeId> {
    let count = topology.nodes().len();
    if topology
        .least_direct_delay()
        .is_some_and(|delay| delay < step)
    {
        return vec![NodeId(0); count];
    }
    let mut sets = UnionFind::<u32>::new(count);
    for link in topology
        .links()
        .filter(|&link| topology.least_delay(link) < step)
    {
        let (a, b) = topology.ends(link, Side::Forward);
        sets.union(a.0, b.0);
    }
    for [a, b] in topology.joins.iter().filter(|_| step > Time::TICK) {
        sets.union(a.0, b.0);
    }
    let mut lowest = vec![None; count];
    topology
        .nodes()
        .map(|node| *lowest[sets.find_mut(node.0) as usize].get_or_insert(node))
        .collect()
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Location {
    /// The node's index among its engine's.
    pub slot: u32,
    pub engine: u16,
    pub block: u16,
    /// Counted from the start of the block.
    pub cluster: u16,
}

impl Location {
    /// The block, if the node is on this engine, and else `FOREIGN_BLOCK`.
    #[inline(always)]
    pub fn block_on(self, engine: u16) -> u16 {
        if self.engine == engine {
            self.block
        } else {
            FOREIGN_BLOCK
        }
    }
}

#[derive(Clone)]
pub(crate) struct Block {
    pub clusters: u16,
    /// How many nodes and ports it has.
    pub weight: u64,
}

impl Block {
    /// Whether a cluster should go in this block. A bucket is sorted fastest if its clusters are about equally busy.
    fn suits(&self, weight: u64, wanted: u64) -> bool {
        let mean = self.weight / u64::from(self.clusters);
        let is_alike = weight <= 4 * mean && mean <= 4 * weight;
        self.clusters < u16::MAX && self.weight < if is_alike { wanted } else { wanted / 4 }
    }
}

/// The nodes of one engine.
pub(crate) struct OwnNodes {
    pub blocks: Vec<Block>,
    pub count: usize,
}

pub(crate) struct Layout {
    pub locations: Vec<Location>,
    pub engines: Vec<OwnNodes>,
}

impl Layout {
    pub fn new(topology: &Topology, placement: &Placement, step: Time) -> Self {
        let leaders = clusters(topology, step);
        let engine_of = |node: NodeId| usize::from(placement.engine_of[node.index()]);
        let mut cluster_weights = vec![0; leaders.len()];
        let mut engine_weights = vec![0; placement.engines];
        for node in topology.nodes() {
            let weight = 1 + u64::from(topology.degree(node));
            cluster_weights[leaders[node.index()].index()] += weight;
            engine_weights[engine_of(node)] += weight;
        }

        let mut locations = vec![Location::default(); leaders.len()];
        let mut blocks = vec![Vec::<Block>::new(); placement.engines];
        let mut slots = vec![0; placement.engines];
        for node in topology.nodes() {
            let engine = engine_of(node);
            let leader = leaders[node.index()];
            let slot = slots[engine];
            let blocks = &mut blocks[engine];
            let weight = cluster_weights[node.index()];
            let location = if leader != node {
                locations[leader.index()]
            } else {
                let wanted = BLOCK_WEIGHT.max(engine_weights[engine] / MOST_BLOCKS);
                if !blocks
                    .last()
                    .is_some_and(|block| block.suits(weight, wanted))
                {
                    blocks.push(Block {
                        clusters: 0,
                        weight: 0,
                    });
                }
                let index = blocks.len() - 1;
                let block = &mut blocks[index];
                block.clusters += 1;
                block.weight += weight;
                Location {
                    slot: 0,
                    engine: engine as u16,
                    block: index as u16,
                    cluster: block.clusters - 1,
                }
            };
            locations[node.index()] = Location {
                slot: slot as u32,
                ..location
            };
            slots[engine] += 1;
        }
        Self {
            locations,
            engines: blocks
                .into_iter()
                .zip(slots)
                .map(|(blocks, count)| OwnNodes { blocks, count })
                .collect(),
        }
    }
}
