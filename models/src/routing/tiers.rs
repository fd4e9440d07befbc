//! Routes of tiered fabrics, by arithmetic: down if the host is below, and otherwise up by any link.

use super::{Map, Routes};
use paceline_core::{NodeId, NodeRange, Port, Time};
use std::hint::select_unpredictable;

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

#[derive(Clone, Copy)]
struct Rule {
    first_below: u32,
    hosts_below: u32,
    hosts_per_port: u32,
    down_ports: u32,
    ports: u32,
}

pub(super) struct TierRoutes {
    first_switch: u32,
    rules: Vec<Rule>,
    port_numbers: Box<[Port]>,
}

impl TierRoutes {
    pub fn new(fabric: &Tiers, map: &Map) -> Self {
        let rules =
            fabric.tiers.iter().flat_map(|&Tier { switches, sharing, down_ports, hosts_per_port }| {
                let hosts_below = down_ports * hosts_per_port;
                (0..switches.count).map(move |index| Rule {
                    first_below: fabric.hosts.first.0 + index / sharing * hosts_below,
                    hosts_below,
                    hosts_per_port,
                    down_ports,
                    ports: map.exits(switches.at(index)).len() as u32,
                })
            });
        let first_switch = fabric.hosts.first.0 + fabric.hosts.count;
        Self { first_switch, rules: rules.collect(), port_numbers: map.port_numbers() }
    }
}

impl Routes for TierRoutes {
    #[inline]
    fn next_hops(&self, at: NodeId, to: NodeId, _: Time) -> &[Port] {
        let Some(rule) = self.rules.get(at.0.wrapping_sub(self.first_switch) as usize) else {
            return &self.port_numbers[..1];
        };
        let offset = to.0.wrapping_sub(rule.first_below);
        let down = offset / rule.hosts_per_port;
        let below = offset < rule.hosts_below;
        let first = select_unpredictable(below, down, rule.down_ports);
        &self.port_numbers
            [first as usize..select_unpredictable(below, down.wrapping_add(1), rule.ports) as usize]
    }
}
