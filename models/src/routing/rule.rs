//! A switch's routes to all hosts of a tiered fabric, in a form that it can apply by itself.

use super::Tier;
use super::detours::Detours;
use paceline_core::units::{NodeId, NodeRange, Port, Time};
use std::hint::select_unpredictable;

/// The routes of one switch of a [`Tier`].
#[derive(Clone)]
pub struct Rule {
    first_below: u32,
    hosts_below: u32,
    /// 2^63 over the hosts below each port, rounded up, as a product is quicker than a quotient.
    per_port: u64,
    down_ports: u32,
    up_ports: u32,
    /// It holds for the nodes below this number, which are the hosts.
    pub(crate) hosts_end: u32,
    /// When the first detour begins.
    intact_until: Time,
    /// By destination.
    pub(super) detours: Detours,
}

impl Rule {
    /// That of a switch with the hosts from an index on below it.
    pub(super) fn new(tier: &Tier, hosts: NodeRange, first_host: u32, up_ports: u32) -> Self {
        Self {
            first_below: hosts.first.0 + first_host,
            hosts_below: tier.down_ports * tier.hosts_per_port,
            per_port: (1u64 << 63).div_ceil(tier.hosts_per_port.into()),
            down_ports: tier.down_ports,
            up_ports,
            hosts_end: hosts.first.0 + hosts.count,
            intact_until: Time::NEVER,
            detours: Detours::default(),
        }
    }

    pub(super) fn set_detours(&mut self, detours: Detours) {
        self.intact_until = detours.start();
        self.detours = detours;
    }

    /// The ports towards a host, if at this time they are not those of `ports_to`.
    #[inline(always)]
    pub(crate) fn detour(&self, to: NodeId, now: Time) -> Option<&[Port]> {
        if now < self.intact_until {
            return None;
        }
        self.detours.ports(to.0, now)
    }

    /// The first port towards a host in the intact fabric, and how many there are.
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
