//! Divides nodes among engines: even loads first, then a long lookahead, then few links cut.

use paceline_core::network::{Placement, Topology, clusters};
use paceline_core::units::{NodeId, Side, Time};
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Mutex;

/// How much heavier than need be the heaviest engine may get, for the sake of a longer lookahead.
const IMBALANCE: f64 = 1.05;

/// Nodes move only if that takes the heaviest engine's load below this share of what it is.
const WORTH_MOVING: f64 = 0.9;
/// A node with one link stays with its neighbour while the two are less than an engine's load over this.
const FINENESS: u64 = 4;
const MANY_PIECES: usize = 4;

/// A partition for so many engines. It never cuts a very short link, unless pins demand it.
pub fn partition(topology: &Topology, engines: usize) -> Placement {
    // A node's work goes with the packets that reach it, and so with its links.
    let weights = topology
        .nodes()
        .map(|node| 1 + u64::from(topology.degree(node)));
    if engines <= 1 {
        Placement::single(topology)
    } else {
        by_weight(topology, engines, &Vec::from_iter(weights))
    }
}

/// The present partition with the nodes of each engine that is too busy shared out between it and an idle one, by their
/// measured loads, if that is clearly better. All other engines keep their nodes.
pub fn repartition(topology: &Topology, present: &Placement, loads: &[u32]) -> Option<Placement> {
    // Idle nodes keep a little weight, so that they are spread too. METIS adds weights up in 32 bits.
    let total = loads.iter().map(|&load| f64::from(load)).sum::<f64>();
    let nodes = loads.len() as f64;
    let weights = Vec::from_iter(
        loads
            .iter()
            .map(|&load| 1 + (f64::from(load) / total.max(1.0) * (64.0 * nodes).min(1e9)) as u64),
    );
    let before = engine_loads(present, loads);
    let mut by_load = Vec::from_iter(0..present.engines);
    by_load.sort_by(|&a, &b| before[b].total_cmp(&before[a]));
    let heaviest = before[by_load[0]];
    let pieces = coarsest_pieces(topology, present.engines, present.step, &weights);
    let graph = pieces.graph(topology);
    let mut new = present.clone();
    let pairs = by_load
        .iter()
        .zip(by_load.iter().rev())
        .take(present.engines / 2);
    for (&busy, &idle) in pairs.take_while(|(busy, _)| before[**busy] >= WORTH_MOVING * heaviest) {
        share_out(
            topology,
            &graph,
            &pieces,
            &weights,
            [busy as u16, idle as u16],
            &mut new,
        );
    }
    let after = engine_loads(&new, loads).into_iter().fold(0.0, f64::max);
    (after < WORTH_MOVING * heaviest).then_some(new)
}

fn engine_loads(placement: &Placement, loads: &[u32]) -> Vec<f64> {
    let mut sums = vec![0.0; placement.engines];
    for (&engine, &load) in placement.engine_of.iter().zip(loads) {
        sums[usize::from(engine)] += f64::from(load);
    }
    sums
}

/// Divides the nodes of two engines between them anew, so that as few as may be move.
fn share_out(
    topology: &Topology,
    graph: &[Vec<u32>],
    pieces: &Pieces,
    weights: &[u64],
    engines: [u16; 2],
    placement: &mut Placement,
) {
    let nodes = Vec::from_iter(
        topology
            .nodes()
            .filter(|node| engines.contains(&placement.engine_of[node.index()])),
    );
    // A piece may reach onto other engines, and only its part on these counts.
    let mut own = Pieces {
        piece_of: Vec::new(),
        weights: vec![0; graph.len()],
        has_leaf: pieces.has_leaf.clone(),
    };
    for &node in &nodes {
        own.weights[pieces.of(node)] += weights[node.index()];
    }
    let members = (0..graph.len() as u32)
        .filter(|&piece| own.weights[piece as usize] > 0)
        .collect();
    let mut halves = vec![0; graph.len()];
    divide(graph, &own, members, 0..2, &mut halves);
    let engine_for = |halves: &[u16], node: NodeId| engines[usize::from(halves[pieces.of(node)])];
    let is_misplaced =
        |node: NodeId| engine_for(&halves, node) != placement.engine_of[node.index()];
    let mut pinned = Vec::from_iter(
        topology
            .pins()
            .iter()
            .map(|pin| pin.0)
            .filter(|node| nodes.binary_search(node).is_ok()),
    );
    pinned.sort_unstable();
    let deciding = if pinned.is_empty() { &nodes } else { &pinned };
    if 2 * deciding.iter().filter(|&&node| is_misplaced(node)).count() > deciding.len() {
        for half in &mut halves {
            *half = 1 - *half;
        }
    }
    for &node in &pinned {
        halves[pieces.of(node)] = u16::from(placement.engine_of[node.index()] == engines[1]);
    }
    for &node in nodes
        .iter()
        .filter(|node| pinned.binary_search(node).is_err())
    {
        placement.engine_of[node.index()] = engine_for(&halves, node);
    }
}

fn by_weight(topology: &Topology, engines: usize, weights: &[u64]) -> Placement {
    let Placement {
        mut engine_of,
        step,
        ..
    } = Placement::single(topology);
    let pieces = coarsest_pieces(topology, engines, step, weights);
    let graph = pieces.graph(topology);
    let mut engine_of_piece = vec![0; pieces.weights.len()];
    divide(
        &graph,
        &pieces,
        (0..graph.len() as u32).collect(),
        0..engines as u16,
        &mut engine_of_piece,
    );
    follow_pins(topology, &pieces, engines, &mut engine_of_piece);
    for node in topology.nodes() {
        engine_of[node.index()] = engine_of_piece[pieces.of(node)];
    }
    for &(node, engine) in topology.pins().iter() {
        engine_of[node.index()] = (engine % engines) as u16;
    }
    Placement {
        engines,
        engine_of,
        step,
    }
}

/// Sets of nodes that stay together, because the links between them are shorter than some delay.
struct Pieces {
    piece_of: Vec<u32>,
    weights: Vec<u64>,
    /// Whether each has a node with one link.
    has_leaf: Vec<bool>,
}

impl Pieces {
    fn new(topology: &Topology, shortest_cut: Time, engines: usize, node_weights: &[u64]) -> Self {
        let mut leaders = clusters(topology, shortest_cut);
        let mut sums = vec![0; node_weights.len()];
        for (leader, weight) in leaders.iter().zip(node_weights) {
            sums[leader.index()] += weight;
        }
        // Hosts are most of a fabric's nodes, and METIS is far quicker without them.
        let most = node_weights.iter().sum::<u64>() / (FINENESS * engines as u64);
        let mut is_pinned = vec![false; leaders.len()];
        for pin in topology.pins().iter() {
            is_pinned[pin.0.index()] = true;
        }
        for (leaf, neighbour) in topology
            .links()
            .flat_map(|link| Side::BOTH.map(|side| topology.ends(link, side)))
        {
            let leader = leaders[neighbour.index()];
            let weight = node_weights[leaf.index()];
            let is_leaf = topology.degree(leaf) == 1
                && topology.degree(neighbour) > 1
                && !is_pinned[leaf.index()];
            if is_leaf && leaders[leaf.index()] != leader && sums[leader.index()] + weight <= most {
                leaders[leaf.index()] = leader;
                sums[leader.index()] += weight;
            }
        }
        let mut numbers = vec![None; leaders.len()];
        let mut weights = Vec::new();
        let number = |leader: &NodeId| {
            *numbers[leader.index()].get_or_insert_with(|| {
                weights.push(sums[leader.index()]);
                weights.len() as u32 - 1
            })
        };
        let piece_of = Vec::from_iter(leaders.iter().map(number));
        let mut has_leaf = vec![false; weights.len()];
        for leaf in topology.nodes().filter(|&node| topology.degree(node) == 1) {
            has_leaf[piece_of[leaf.index()] as usize] = true;
        }
        Self {
            piece_of,
            weights,
            has_leaf,
        }
    }

    fn of(&self, node: NodeId) -> usize {
        self.piece_of[node.index()] as usize
    }

    /// The load of the heaviest engine, if the heaviest piece always goes to the lightest engine.
    fn heaviest_load(&self, engines: usize) -> u64 {
        let mut weights = self.weights.clone();
        weights.sort_unstable_by_key(|&weight| Reverse(weight));
        let mut loads = BinaryHeap::from(vec![Reverse(0); engines]);
        for weight in weights {
            if let Some(mut lightest) = loads.peek_mut() {
                lightest.0 += weight;
            }
        }
        loads.into_iter().map(|load| load.0).max().unwrap_or(0)
    }

    /// Each piece's neighbours, once for each link.
    fn graph(&self, topology: &Topology) -> Vec<Vec<u32>> {
        let mut graph = vec![Vec::new(); self.weights.len()];
        for link in topology.links() {
            let (a, b) = topology.ends(link, Side::Forward);
            let a = self.of(a);
            let b = self.of(b);
            if a != b {
                graph[a].push(b as u32);
                graph[b].push(a as u32);
            }
        }
        for neighbours in graph.iter_mut() {
            neighbours.sort_unstable();
        }
        graph
    }
}

/// The pieces that give the longest lookahead and can still be spread evenly.
fn coarsest_pieces(topology: &Topology, engines: usize, step: Time, weights: &[u64]) -> Pieces {
    let mut delays: Vec<Time> = topology
        .links()
        .map(|link| topology.least_delay(link))
        .filter(|&delay| delay > step)
        .collect();
    delays.sort_unstable();
    delays.dedup_by(|longer, kept| *longer < kept.scale(1.5));
    let mut best = Pieces::new(topology, step, engines, weights);
    let most = best.heaviest_load(engines) as f64 * IMBALANCE;
    for delay in delays {
        let coarser = Pieces::new(topology, delay, engines, weights);
        if coarser.heaviest_load(engines) as f64 > most {
            break;
        }
        best = coarser;
    }
    best
}

/// Spreads `members`, which are in ascending order, over `engines` by halving again and again.
fn divide(
    graph: &[Vec<u32>],
    pieces: &Pieces,
    members: Vec<u32>,
    engines: std::ops::Range<u16>,
    engine_of: &mut [u16],
) {
    if engines.len() == 1 || members.len() <= engines.len() {
        let last = engines.end - 1;
        for (&member, engine) in members.iter().zip(engines.chain(std::iter::repeat(last))) {
            engine_of[member as usize] = engine;
        }
        return;
    }
    let middle = engines.start + engines.len() as u16 / 2;
    let share = f32::from(middle - engines.start) / engines.len() as f32;
    let in_first = least_cut(graph, pieces, &members, share)
        .unwrap_or_else(|| in_order(&pieces.weights, &members, share));
    let half = |wanted: bool| {
        members
            .iter()
            .zip(&in_first)
            .filter(|pair| *pair.1 == wanted)
            .map(|pair| *pair.0)
            .collect()
    };
    divide(graph, pieces, half(true), engines.start..middle, engine_of);
    divide(graph, pieces, half(false), middle..engines.end, engine_of);
}

#[derive(Clone, Copy, Default)]
struct PieceSum {
    count: usize,
    weight: u64,
}

/// Whether each member is in the first `share` of the weight, by METIS, if it finds a useful cut.
///
/// METIS is only ever asked for two parts: with more it may print to standard output.
fn least_cut(
    graph: &[Vec<u32>],
    pieces: &Pieces,
    members: &[u32],
    share: f32,
) -> Option<Vec<bool>> {
    let mut starts = vec![0];
    let mut neighbours = Vec::new();
    let mut links = Vec::new();
    for &member in members {
        for run in graph[member as usize].chunk_by(|a, b| a == b) {
            if let Ok(index) = members.binary_search(&run[0]) {
                neighbours.push(index as metis::Idx);
                links.push(run.len() as metis::Idx);
            }
        }
        starts.push(neighbours.len().try_into().ok()?);
    }
    if neighbours.is_empty() {
        return None;
    }
    // Hosts and the switches above them are busy at different times, so where both are many, each is shared out evenly.
    let mut sums = [PieceSum::default(); 2];
    for &member in members {
        let sum = &mut sums[usize::from(pieces.has_leaf[member as usize])];
        sum.count += 1;
        sum.weight += pieces.weights[member as usize];
    }
    let total = sums[0].weight + sums[1].weight;
    let is_ample = |sum: &PieceSum| sum.count >= MANY_PIECES && 5 * sum.weight >= total;
    let kinds = if sums.iter().all(is_ample) { 2 } else { 1 };
    let mut weights = vec![0; kinds * members.len()];
    for (own, &member) in weights.chunks_mut(kinds).zip(members) {
        own[usize::from(pieces.has_leaf[member as usize]) % kinds] =
            pieces.weights[member as usize] as metis::Idx;
    }
    let shares = [vec![share; kinds], vec![1.0 - share; kinds]].concat();
    let mut parts = vec![0; members.len()];
    // METIS draws from one generator for the whole process, so two calls at once would disturb each other.
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock();
    let graph = metis::Graph::new(kinds as metis::Idx, 2, &starts, &neighbours).ok()?;
    graph
        .set_vwgt(&weights)
        .set_adjwgt(&links)
        .set_tpwgts(&shares)
        .part_recursive(&mut parts)
        .ok()?;
    (parts.contains(&0) && parts.contains(&1))
        .then(|| parts.iter().map(|&part| part == 0).collect())
}

/// Cuts the list of members where `share` of the weight is reached, leaving neither part empty.
fn in_order(weights: &[u64], members: &[u32], share: f32) -> Vec<bool> {
    let weights = members.iter().map(|&member| weights[member as usize]);
    let wanted = weights.clone().sum::<u64>() as f64 * f64::from(share);
    let mut sum = 0;
    let fitting = weights.take_while(|weight| {
        sum += weight;
        sum as f64 <= wanted
    });
    let count = fitting.count().clamp(1, members.len() - 1);
    (0..members.len()).map(|index| index < count).collect()
}

/// Renumbers the parts so that pinned nodes keep their neighbours, and moves pinned pieces whole.
fn follow_pins(topology: &Topology, pieces: &Pieces, engines: usize, engine_of_piece: &mut [u16]) {
    let pins = || {
        topology
            .pins()
            .iter()
            .map(|&(node, engine)| (pieces.of(node), (engine % engines) as u16))
    };
    let mut number: Vec<u16> = (0..engines as u16).collect();
    let mut claimed = vec![false; engines];
    for (piece, engine) in pins() {
        let part = usize::from(engine_of_piece[piece]);
        let holder = number
            .iter()
            .position(|&number| number == engine)
            .unwrap_or(part);
        if !claimed[part] && !claimed[holder] {
            number.swap(part, holder);
            claimed[part] = true;
        }
    }
    for part in engine_of_piece.iter_mut() {
        *part = number[usize::from(*part)];
    }
    for (piece, engine) in pins() {
        engine_of_piece[piece] = engine;
    }
}
