//! Repairs the shortest paths to one target, change by change, and looks only at the nodes that a change reaches.
//!
//! Nodes that have lost all their shortest paths give up their distances, nearest first. Dijkstra's algorithm then
//! goes on from them and from the links that have become cheaper.

use super::backbone::Backbone;
use super::detours::{Detours, Phase, append};
use super::deviations::{CostChange, Deviations};
use super::search::{Graph, UNREACHABLE};
use super::structure::Arithmetic;
use paceline_core::units::{Port, Time};
use std::cell::Cell;
use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashSet};
use std::hash::Hash;
use std::sync::Arc;

/// A node's distance, which holds only in the repair with this number.
#[derive(Clone, Copy, Default)]
struct Label {
    repair: u32,
    distance: u64,
}

/// Keeps one copy of each list, as most detours are alike.
struct Interner<T> {
    known: HashSet<Arc<[T]>>,
    /// Neighbours mostly ask for the same list, which then needs no hash.
    latest: Arc<[T]>,
}

impl<T: Clone + Eq + Hash> Interner<T> {
    fn new() -> Self {
        Self {
            known: HashSet::new(),
            latest: Arc::default(),
        }
    }

    fn intern(&mut self, list: &[T]) -> &Arc<[T]> {
        if *self.latest != *list {
            self.latest = self.known.get(list).cloned().unwrap_or_else(|| list.into());
            self.known.insert(self.latest.clone());
        }
        &self.latest
    }
}

/// What all repairs share, so that none takes time for each node.
pub(super) struct Workspace {
    /// Between repairs, it is the intact layout.
    graph: Graph,
    labels: Vec<Cell<Label>>,
    repairs: u32,
    port_sets: Interner<Port>,
    histories: Interner<Phase>,
}

/// A node's next hops as a change leaves them.
struct Finding {
    node: u32,
    phase: Phase,
}

impl Workspace {
    pub fn new(backbone: &Backbone, deviations: &Deviations) -> Self {
        Self {
            graph: backbone.graph(|node, port| deviations.intact_cost(node, port)),
            labels: vec![Cell::default(); backbone.nodes.len()],
            repairs: 0,
            port_sets: Interner::new(),
            histories: Interner::new(),
        }
    }

    /// The detours of all inner nodes to a target, for the whole run.
    pub fn detours(
        &mut self,
        target: u32,
        base: &impl Arithmetic,
        backbone: &Backbone,
        deviations: &Deviations,
    ) -> Detours {
        self.repairs += 1;
        let mut repair = Repair {
            workspace: self,
            base: Some(base).filter(|base| base.leads_to(backbone.nodes[target as usize])),
            backbone,
            unit: deviations.unit,
            target,
            queue: BinaryHeap::new(),
            touched: Vec::new(),
            ports: Vec::new(),
            findings: Vec::new(),
        };
        repair.begin();
        for (&time, changes) in &deviations.steps {
            repair.apply(changes);
            repair.record(time);
        }
        let findings = repair.findings;
        for change in deviations.steps.values().flatten().rev() {
            self.set_cost(change, change.before);
        }
        self.gather(findings)
    }

    fn set_cost(&mut self, change: &CostChange, cost: u64) {
        let adjacency = &mut self.graph.adjacency;
        adjacency[change.from as usize][change.index as usize].cost_out = cost;
        adjacency[change.to as usize][change.back_index as usize].cost_in = cost;
    }

    /// Puts each node's findings together, without those that change nothing.
    fn gather(&mut self, mut findings: Vec<Finding>) -> Detours {
        findings.sort_by_key(|finding| finding.node);
        let mut detours = Vec::new();
        let mut phases = Vec::<Phase>::new();
        let mut findings = findings.into_iter().peekable();
        while let Some(Finding { node, phase }) = findings.next() {
            if phase.ports.as_ref() != phases.last().and_then(|last| last.ports.as_ref()) {
                phases.push(phase);
            }
            if findings.peek().is_none_or(|next| next.node != node) && !phases.is_empty() {
                append(&mut detours, node..node + 1, self.histories.intern(&phases));
                phases.clear();
            }
        }
        Detours(detours.into())
    }
}

struct Repair<'a, A> {
    workspace: &'a mut Workspace,
    /// Without it, no node has a path to begin with, and all routes to the target are detours.
    base: Option<&'a A>,
    backbone: &'a Backbone,
    unit: u64,
    target: u32,
    /// Nodes by their distances, nearest first.
    queue: BinaryHeap<Reverse<(u64, u32)>>,
    /// The nodes whose next hops the present step may have changed.
    touched: Vec<u32>,
    ports: Vec<Port>,
    findings: Vec<Finding>,
}

impl<A: Arithmetic> Repair<'_, A> {
    #[inline(always)]
    fn distance(&self, node: u32) -> u64 {
        let label = self.workspace.labels[node as usize].get();
        if label.repair == self.workspace.repairs {
            return label.distance;
        }
        self.label_as_intact(node)
    }

    /// Gives a node that this repair has not met yet its distance in the intact layout.
    #[inline(never)]
    fn label_as_intact(&self, node: u32) -> u64 {
        let [at, target] = [node, self.target].map(|node| self.backbone.nodes[node as usize]);
        let hops = self.base.and_then(|base| base.hops(at, target));
        let distance = hops.map_or(UNREACHABLE, |hops| self.unit.saturating_mul(hops.into()));
        self.set_distance(node, distance);
        distance
    }

    fn set_distance(&self, node: u32, distance: u64) {
        self.workspace.labels[node as usize].set(Label {
            repair: self.workspace.repairs,
            distance,
        });
    }

    /// The length of the path over each of a node's links.
    fn lengths(&self, node: u32) -> impl Iterator<Item = u64> {
        let ways = self.workspace.graph.ways(node, self.target);
        ways.map(|link| self.distance(link.peer).saturating_add(link.cost_out))
    }

    fn begin(&mut self) {
        if self.base.is_none() {
            self.set_distance(self.target, 0);
            self.queue.push(Reverse((0, self.target)));
            self.spread_distances();
        }
    }

    fn apply(&mut self, changes: &[CostChange]) {
        let mut unsettled = Vec::new();
        for change in changes {
            self.workspace.set_cost(change, change.after);
            if !self.workspace.graph.is_way_to(change.to, self.target) {
                continue;
            }
            let own = self.distance(change.from);
            let beyond = self.distance(change.to);
            if own != UNREACHABLE && beyond.saturating_add(change.before) == own {
                self.queue.push(Reverse((own, change.from)));
            }
            let length = beyond.saturating_add(change.after);
            if length != UNREACHABLE && length <= own {
                self.touched.push(change.from);
                unsettled.push(change.from);
            }
        }
        self.withdraw_distances(&mut unsettled);
        unsettled.sort_unstable();
        unsettled.dedup();
        for node in unsettled {
            let best = self.lengths(node).min().unwrap_or(UNREACHABLE);
            self.offer(node, best);
        }
        self.spread_distances();
    }

    /// Takes the distance from each queued node that has no path of that length left, and from those that relied on it.
    fn withdraw_distances(&mut self, withdrawn: &mut Vec<u32>) {
        let mut previous = None;
        while let Some(Reverse((distance, node))) = self.queue.pop() {
            if previous.replace(node) == Some(node) {
                continue;
            }
            self.touched.push(node);
            if self.lengths(node).any(|length| length <= distance) {
                continue;
            }
            self.set_distance(node, UNREACHABLE);
            withdrawn.push(node);
            if !self.workspace.graph.is_way_to(node, self.target) {
                continue;
            }
            for link in &self.workspace.graph.adjacency[node as usize] {
                let length = distance.saturating_add(link.cost_in);
                if length != UNREACHABLE && length == self.distance(link.peer) {
                    self.queue.push(Reverse((length, link.peer)));
                }
            }
        }
    }

    /// Tells a node of a path of a length.
    fn offer(&mut self, node: u32, length: u64) {
        let distance = self.distance(node);
        if length == UNREACHABLE || length > distance {
            return;
        }
        self.touched.push(node);
        if length < distance {
            self.set_distance(node, length);
            self.queue.push(Reverse((length, node)));
        }
    }

    fn spread_distances(&mut self) {
        while let Some(Reverse((distance, node))) = self.queue.pop() {
            if distance > self.distance(node) || !self.workspace.graph.is_way_to(node, self.target)
            {
                continue;
            }
            for index in 0..self.workspace.graph.adjacency[node as usize].len() {
                let link = &self.workspace.graph.adjacency[node as usize][index];
                self.offer(link.peer, distance.saturating_add(link.cost_in));
            }
        }
    }

    /// Notes the next hops that the touched nodes have from a time on.
    fn record(&mut self, start: Time) {
        self.touched.sort_unstable();
        self.touched.dedup();
        let mut ports = std::mem::take(&mut self.ports);
        for &node in &self.touched {
            let links = self
                .workspace
                .graph
                .next_links(node, self.target, |node| self.distance(node));
            ports.clear();
            ports.extend(links.map(|link| link.port));
            let [at, target] = [node, self.target].map(|node| self.backbone.nodes[node as usize]);
            let intact = self
                .base
                .map_or(&[][..], |base| base.next_hops(at, target, self.backbone));
            let ports = (ports != intact).then(|| self.workspace.port_sets.intern(&ports).clone());
            self.findings.push(Finding {
                node,
                phase: Phase { start, ports },
            });
        }
        self.ports = ports;
        self.touched.clear();
    }
}
