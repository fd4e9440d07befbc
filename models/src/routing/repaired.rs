//! Routes by arithmetic, with detours where and while the network differs from its layout.

use super::backbone::{Backbone, Way};
use super::detours::{Detours, append};
use super::deviations::Deviations;
use super::repair::Workspace;
use super::structure::Arithmetic;
use super::{Metric, Routes, Rule};
use paceline_core::units::{NodeId, NodeRange, Port, Time};
use std::sync::{Mutex, OnceLock};

pub(super) struct RepairedRoutes<A> {
    base: A,
    backbone: Backbone,
    deviations: Deviations,
    changes: Vec<Time>,
    /// The detours to each inner node, from when they are first needed.
    detours: Box<[OnceLock<Detours>]>,
    workspace: Mutex<Option<Workspace>>,
}

impl<A: Arithmetic> RepairedRoutes<A> {
    pub fn new(base: A, backbone: Backbone, deviations: Deviations, changes: Vec<Time>) -> Self {
        let mut routes = Self {
            detours: backbone.nodes.iter().map(|_| OnceLock::new()).collect(),
            base,
            backbone,
            deviations,
            changes,
            workspace: Mutex::new(None),
        };
        if let Some(hosts) = routes.base.ruled_hosts()
            && routes.deviations.start != Time::NEVER
        {
            routes.amend_rules(hosts);
        }
        routes
    }

    /// Gives each rule its own detours, so that its switch need never ask.
    fn amend_rules(&mut self, hosts: NodeRange) {
        let mut lists = Vec::from_iter(self.backbone.nodes.iter().map(|_| Vec::new()));
        let hosts = Vec::from_iter(hosts.iter());
        let target_of = |&host: &NodeId| self.backbone.target(host);
        for group in hosts.chunk_by(|a, b| target_of(a) == target_of(b)) {
            let Some(target) = target_of(&group[0]) else {
                continue;
            };
            let destinations = group[0].0..group[0].0 + group.len() as u32;
            for detour in self.repair(target).0.iter() {
                for node in detour.nodes.clone() {
                    append(
                        &mut lists[node as usize],
                        destinations.clone(),
                        &detour.phases,
                    );
                }
            }
        }
        for (&node, list) in self.backbone.nodes.iter().zip(lists) {
            if let Some(rule) = self.base.rule_mut(node) {
                rule.set_detours(Detours(list.into()));
            }
        }
    }

    #[cold]
    fn repair(&self, target: u32) -> Detours {
        let mut workspace = self.workspace.lock().expect("an earlier repair has failed");
        workspace
            .get_or_insert_with(|| Workspace::new(&self.backbone, &self.deviations))
            .detours(target, &self.base, &self.backbone, &self.deviations)
    }

    #[inline]
    fn detours_to(&self, target: u32) -> &Detours {
        self.detours[target as usize].get_or_init(|| self.repair(target))
    }

    #[inline]
    fn rule_for(&self, at: NodeId, to: NodeId) -> Option<&Rule> {
        self.base.rule(at).filter(|rule| to.0 < rule.hosts_end)
    }
}

impl<A: Arithmetic> Routes for RepairedRoutes<A> {
    fn next_hops(&self, at: NodeId, to: NodeId, now: Time) -> &[Port] {
        if let Some(rule) = self.rule_for(at, to) {
            let (first, count) = rule.ports_to(to);
            return rule
                .detour(to, now)
                .unwrap_or_else(|| self.backbone.ports(first, count));
        }
        let (from, target) = match self.backbone.way(at, to) {
            Way::Fixed(ports) => return ports,
            Way::Inner { from, target } => (from, target),
        };
        let detour = || self.detours_to(target).ports(from, now);
        let target_node = self.backbone.nodes[target as usize];
        if !self.base.leads_to(target_node) {
            return detour().unwrap_or_default();
        }
        if now >= self.deviations.start
            && let Some(ports) = detour()
        {
            return ports;
        }
        self.base.next_hops(at, target_node, &self.backbone)
    }

    fn rule(&self, at: NodeId) -> Option<Rule> {
        self.base.rule(at).cloned()
    }

    fn holds_between_changes(&self) -> bool {
        true
    }

    fn are_free_of_loops(&self) -> bool {
        true
    }

    fn have_fewest_hops(&self) -> bool {
        self.deviations.costs.metric == Metric::Hops
    }

    fn surely_connect(&self, from: NodeId, to: NodeId) -> bool {
        self.deviations.start > Time::ZERO
            && self.base.leads_to(to)
            && self.base.hops(from, to).is_some()
    }

    fn changes(&self) -> &[Time] {
        &self.changes
    }

    fn next_change(&self, at: NodeId, to: NodeId, now: Time) -> Time {
        if let Some(rule) = self.rule_for(at, to) {
            return rule.detours.next_change(to.0, now);
        }
        match self.backbone.way(at, to) {
            Way::Fixed(_) => Time::NEVER,
            Way::Inner { .. } if now < self.deviations.start => self.deviations.start,
            Way::Inner { from, target } => self.detours_to(target).next_change(from, now),
        }
    }
}
