//! Routes of tiered fabrics, by arithmetic: down if the host is below, and otherwise up by any link.

use super::Rule;
use super::backbone::Backbone;
use super::structure::{Arithmetic, Structure};
use paceline_core::units::{NodeId, NodeRange, Port};

/// Switches that are alike. Each has its downward ports first, and its upward ports after them.
#[derive(Clone, Copy, Debug)]
pub struct Tier {
    /// The switches.
    pub switches: NodeRange,
    /// How many consecutive switches have the same hosts below them.
    pub sharing: u32,
    /// How many downward ports each has.
    pub down_ports: u32,
    /// How many consecutive hosts lie below each of those.
    pub hosts_per_port: u32,
}

/// The structure of a fat tree or a leaf-spine fabric.
#[derive(Clone, Debug)]
pub struct Tiers {
    /// The hosts, each with one link. The tiers' nodes follow them, in order.
    pub hosts: NodeRange,
    /// The tiers, from the lowest.
    pub tiers: Vec<Tier>,
}

/// Where a node is in the fabric.
#[derive(Clone, Copy)]
struct Position {
    /// Hosts are at level 0, and the lowest tier at 1.
    level: usize,
    /// The index of the first host below it.
    first_host: u32,
}

pub(super) struct TierRoutes {
    hosts: NodeRange,
    /// How many hosts lie below one node of each level.
    spans: Vec<u32>,
    /// Those of the switches.
    positions: Vec<Position>,
    rules: Vec<Rule>,
}

impl TierRoutes {
    pub fn new(fabric: &Tiers, structure: &Structure) -> Self {
        let hosts = fabric.hosts;
        let mut spans = vec![1];
        let mut positions = Vec::new();
        let mut rules = Vec::new();
        for tier in &fabric.tiers {
            let span = tier.down_ports * tier.hosts_per_port;
            for (switch, index) in tier.switches.iter().zip(0..) {
                let first_host = index / tier.sharing * span;
                positions.push(Position {
                    level: spans.len(),
                    first_host,
                });
                let up_ports = structure.degree(switch) - tier.down_ports;
                rules.push(Rule::new(tier, hosts, first_host, up_ports));
            }
            spans.push(span);
        }
        Self {
            hosts,
            spans,
            positions,
            rules,
        }
    }

    #[inline]
    fn switch_index(&self, node: NodeId) -> usize {
        node.0.wrapping_sub(self.hosts.first.0 + self.hosts.count) as usize
    }

    #[inline]
    fn position(&self, node: NodeId) -> Option<Position> {
        let index = node.0.wrapping_sub(self.hosts.first.0);
        if index < self.hosts.count {
            return Some(Position {
                level: 0,
                first_host: index,
            });
        }
        self.positions.get(self.switch_index(node)).copied()
    }
}

impl Arithmetic for TierRoutes {
    fn leads_to(&self, target: NodeId) -> bool {
        self.position(target)
            .is_some_and(|target| target.level <= 1)
    }

    fn hops(&self, at: NodeId, target: NodeId) -> Option<u32> {
        let at = self.position(at)?;
        let target = self.position(target)?;
        let is_above_both = |&level: &usize| {
            at.first_host / self.spans[level] == target.first_host / self.spans[level]
        };
        let turn = (at.level.max(target.level)..self.spans.len()).find(is_above_both)?;
        Some((2 * turn - at.level - target.level) as u32)
    }

    fn next_hops<'a>(&'a self, at: NodeId, target: NodeId, backbone: &'a Backbone) -> &'a [Port] {
        let (Some(_), Some(target)) = (self.position(at), self.position(target)) else {
            return &[];
        };
        let host = self.hosts.at(target.first_host);
        let (first, count) = self.rule(at).map_or((0, 1), |rule| rule.ports_to(host));
        backbone.ports(first, count)
    }

    fn ruled_hosts(&self) -> Option<NodeRange> {
        Some(self.hosts)
    }

    #[inline]
    fn rule(&self, at: NodeId) -> Option<&Rule> {
        self.rules.get(self.switch_index(at))
    }

    fn rule_mut(&mut self, at: NodeId) -> Option<&mut Rule> {
        let index = self.switch_index(at);
        self.rules.get_mut(index)
    }
}
