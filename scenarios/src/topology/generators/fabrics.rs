//! Data-centre fabrics.

use crate::routing::{Tier, Tiers};
use crate::topology::{Blueprint, LinkKind, TopologyModel};
use crate::{Fault, Invalid, LinkSettings, NodeRange, Part};
use schemars::JsonSchema;
use serde::Deserialize;

/// A three-tier fat tree with k^3/4 hosts, in the groups `host`, `edge`, `agg` and `core`.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct FatTree {
    /// The number of ports of each switch, which is even.
    k: u16,
    /// Settings for the hosts' links, over `defaults.link`.
    host_link: Option<Part<LinkSettings>>,
}

/// A two-tier fabric, in the groups `host`, `leaf` and `spine`. Every leaf is linked to every spine.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct LeafSpine {
    /// How many leaf switches there are.
    leaves: u32,
    /// How many spine switches there are.
    spines: u32,
    /// How many hosts each leaf has.
    hosts_per_leaf: u32,
    /// Settings for the hosts' links, over `defaults.link`.
    host_link: Option<Part<LinkSettings>>,
}

/// Links each node of `lower` to `uplinks` consecutive nodes of `upper`, from the one that `first` gives.
fn link_up(
    blueprint: &mut Blueprint,
    (lower, upper): (NodeRange, NodeRange),
    uplinks: u32,
    first: impl Fn(u32) -> u32,
    kind: &LinkKind,
) -> Result<(), Fault> {
    for index in 0..lower.count {
        for uplink in 0..uplinks {
            blueprint.link(lower.at(index), upper.at(first(index) + uplink), kind)?;
        }
    }
    Ok(())
}

impl TopologyModel for FatTree {
    fn build(self, blueprint: &mut Blueprint) -> Result<(), Fault> {
        Invalid::unless(self.k >= 2 && self.k.is_multiple_of(2), "k", "be an even number, 2 or more")?;
        let (pods, half) = (u32::from(self.k), u32::from(self.k / 2));
        let (switches, cores) = (u64::from(pods * half), u64::from(half * half));
        blueprint.expect_links(3 * switches * u64::from(half))?;
        let (access, fabric) = (blueprint.link_kind(self.host_link)?, blueprint.link_kind(None)?);
        let hosts = blueprint.group("host", switches * u64::from(half), "host")?;
        let edges = blueprint.group("edge", switches, "switch")?;
        let aggs = blueprint.group("agg", switches, "switch")?;
        let cores = blueprint.group("core", cores, "switch")?;
        link_up(blueprint, (hosts, edges), 1, |host| host / half, &access)?;
        link_up(blueprint, (edges, aggs), half, |edge| edge / half * half, &fabric)?;
        link_up(blueprint, (aggs, cores), half, |agg| agg % half * half, &fabric)?;
        let tiers = vec![
            Tier { switches: edges, sharing: 1, down_ports: half, hosts_per_port: 1 },
            Tier { switches: aggs, sharing: half, down_ports: half, hosts_per_port: half },
            Tier { switches: cores, sharing: cores.count, down_ports: pods, hosts_per_port: half * half },
        ];
        blueprint.set_tiers(Tiers { hosts, tiers });
        Ok(())
    }
}

impl TopologyModel for LeafSpine {
    fn build(self, blueprint: &mut Blueprint) -> Result<(), Fault> {
        let Self { leaves, spines, hosts_per_leaf, host_link } = self;
        for (key, count) in [("leaves", leaves), ("spines", spines), ("hosts_per_leaf", hosts_per_leaf)] {
            Invalid::unless(count > 0, key, "be at least 1")?;
        }
        blueprint
            .expect_links(u64::from(leaves).saturating_mul(u64::from(spines) + u64::from(hosts_per_leaf)))?;
        let (access, fabric) = (blueprint.link_kind(host_link)?, blueprint.link_kind(None)?);
        let hosts = blueprint.group("host", (leaves * hosts_per_leaf).into(), "host")?;
        let leaves = blueprint.group("leaf", leaves.into(), "switch")?;
        let spines = blueprint.group("spine", spines.into(), "switch")?;
        link_up(blueprint, (hosts, leaves), 1, |host| host / hosts_per_leaf, &access)?;
        link_up(blueprint, (leaves, spines), spines.count, |_| 0, &fabric)?;
        let tiers = vec![
            Tier { switches: leaves, sharing: 1, down_ports: hosts_per_leaf, hosts_per_port: 1 },
            Tier {
                switches: spines,
                sharing: spines.count,
                down_ports: leaves.count,
                hosts_per_port: hosts_per_leaf,
            },
        ];
        blueprint.set_tiers(Tiers { hosts, tiers });
        Ok(())
    }
}
