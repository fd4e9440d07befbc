//! How the links of a network differ from those of its intact layout, in the course of a run.

use super::Structure;
use super::backbone::{Backbone, InnerLink};
use super::costs::Costs;
use super::search::UNREACHABLE;
use paceline_core::units::{NodeId, Port, Time};
use std::collections::BTreeMap;

/// Where more than one link in so many ever deviates, a repair costs about as much as a search.
const LINKS_PER_DEVIANT: usize = 4;
/// So many are cheap to repair in a network of any size.
const FEW_DEVIANTS: usize = 4_096;

/// A new cost for one direction of a link between inner nodes.
pub(super) struct CostChange {
    pub from: u32,
    pub to: u32,
    /// Its places in the graph among the links of `from`, and among those of `to`.
    pub index: u32,
    pub back_index: u32,
    pub before: u64,
    pub after: u64,
}

pub(super) struct Deviations {
    structure: Structure,
    pub costs: Costs,
    /// What a link of the intact layout costs.
    pub unit: u64,
    /// The changes by their time. There is always an entry for the start, with the links that deviate from the first.
    pub steps: BTreeMap<Time, Vec<CostChange>>,
    /// When the first link deviates.
    pub start: Time,
}

impl Deviations {
    /// There are none if the network is too unlike its layout.
    pub fn find(structure: &Structure, backbone: &Backbone, costs: Costs) -> Option<Self> {
        let mut deviations = Self {
            structure: structure.clone(),
            costs,
            unit: usual_cost(backbone, costs),
            steps: [(Time::ZERO, Vec::new())].into(),
            start: Time::NEVER,
        };
        let mut links = 0;
        let mut deviants = 0;
        for link in backbone.links() {
            links += 1;
            deviants += usize::from(deviations.add(link, backbone));
        }
        (deviants <= FEW_DEVIANTS.max(links / LINKS_PER_DEVIANT)).then_some(deviations)
    }

    /// What a port costs in the intact layout.
    pub fn intact_cost(&self, node: NodeId, port: Port) -> u64 {
        if port.0 < self.structure.degree(node) {
            self.unit
        } else {
            UNREACHABLE
        }
    }

    /// Adds a link's changes, and says whether it has any.
    fn add(&mut self, link: InnerLink, backbone: &Backbone) -> bool {
        let costs = self.costs;
        let exit = link.exit;
        let mut before = self.intact_cost(link.node, link.port);
        let mut deviates = false;
        let mut set = |time: Time, after: u64| {
            if after == before {
                return;
            }
            self.steps.entry(time).or_default().push(CostChange {
                from: link.from,
                index: backbone.link_index(link.node, link.port),
                to: link.to,
                back_index: backbone.link_index(exit.peer, exit.back),
                before,
                after,
            });
            self.start = self.start.min(time);
            before = after;
            deviates = true;
        };
        set(Time::ZERO, costs.at_start(exit));
        for time in costs.changes(exit) {
            set(time, costs.after(exit, time));
        }
        deviates
    }
}

/// The cost that most working links have at the start, if there is one: Boyer and Moore's majority vote.
fn usual_cost(backbone: &Backbone, costs: Costs) -> u64 {
    let mut candidate = 1;
    let mut lead = 0usize;
    let all = backbone.links().map(|link| costs.at_start(link.exit));
    for cost in all.filter(|&cost| cost != UNREACHABLE) {
        if lead == 0 {
            candidate = cost;
        }
        lead = if cost == candidate {
            lead + 1
        } else {
            lead - 1
        };
    }
    candidate
}
