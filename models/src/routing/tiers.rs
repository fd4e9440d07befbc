//! Routes of tiered fabrics, by arithmetic: down if the host is below, and otherwise up by any link.

use super::shortest::Tables;
use super::{Map, Routes, ShortestPaths};
use paceline_core::units::{NodeId, NodeRange, Port, Time};
use std::hint::select_unpredictable;
use std::sync::{Arc, LazyLock};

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

/// The routes of one switch of a [`Tier`].
#[derive(Clone, Copy)]
pub struct Rule {
    first_below: u32,
    hosts_below: u32,
    /// 2^63 over the hosts below each port, rounded up, as a product is quicker than a quotient.
    per_port: u64,
    down_ports: u32,
    up_ports: u32,
    /// It holds for the nodes below this number, which are the hosts.
    pub(crate) hosts_end: u32,
}

impl Rule {
    /// The first port towards a host, and how many there are.
    #[inline(always)]
    pub(crate) fn ports_to(&self, to: NodeId) -> (u32, u32) {
        let offset = to.0.wrapping_sub(self.first_below);
        let down = ((u128::from(2 * u64::from(offset)) * u128::from(self.per_port)) >> 64) as u32;
        let below = offset < self.hosts_below;
        (
            select_unpredictable(below, down, self.down_ports),
            select_unpredictable(below, 1, self.up_ports),
        )
    }
}

pub(super) struct TierRoutes {
    first_switch: u32,
    rules: Vec<Rule>,
    port_numbers: Box<[Port]>,
    /// The routes to the switches themselves, which few runs need.
    to_switches: LazyLock<Tables, Box<dyn FnOnce() -> Tables + Send>>,
}

impl TierRoutes {
    pub fn new(fabric: &Tiers, map: &Arc<Map>) -> Self {
        let first_switch = fabric.hosts.first.0 + fabric.hosts.count;
        let rules = fabric.tiers.iter().flat_map(
            |&Tier {
                 switches,
                 sharing,
                 down_ports,
                 hosts_per_port,
             }| {
                let hosts_below = down_ports * hosts_per_port;
                (0..switches.count).map(move |index| Rule {
                    first_below: fabric.hosts.first.0 + index / sharing * hosts_below,
                    hosts_below,
                    per_port: (1u64 << 63).div_ceil(hosts_per_port.into()),
                    down_ports,
                    up_ports: map.exits(switches.at(index)).len() as u32 - down_ports,
                    hosts_end: first_switch,
                })
            },
        );
        let own_map = map.clone();
        let tables = move || Tables::new(ShortestPaths::default(), own_map, Vec::new());
        Self {
            to_switches: LazyLock::new(Box::new(tables)),
            first_switch,
            rules: rules.collect(),
            port_numbers: map.port_numbers(),
        }
    }
}

impl Routes for TierRoutes {
    fn next_hops(&self, at: NodeId, to: NodeId, now: Time) -> &[Port] {
        if to.0 >= self.first_switch {
            return self.to_switches.next_hops(at, to, now);
        }
        let (first, count) = self.rule(at).map_or((0, 1), |rule| rule.ports_to(to));
        &self.port_numbers[first as usize..][..count as usize]
    }

    fn are_free_of_loops(&self) -> bool {
        true
    }

    fn rule(&self, at: NodeId) -> Option<Rule> {
        self.rules
            .get(at.0.wrapping_sub(self.first_switch) as usize)
            .copied()
    }
}
