//! Data-centre fabrics.

use crate::input::{Fault, Part};
use crate::language::LinkSettings;
use crate::language::blueprint::{Blueprint, LinkKind, TopologyModel};
use paceline_core::units::{Invalid, NodeRange};
use paceline_models::routing::{Tier, Tiers};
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

/// A three-tier fabric of any widths, in the groups `host`, `edge`, `agg` and `core`. Fewer uplinks than downlinks oversubscribe it.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Clos {
    /// How many pods there are.
    pods: u32,
    /// How many edge switches each pod has.
    edges_per_pod: u32,
    /// How many aggregation switches each pod has, and so how many uplinks each edge switch has.
    aggs_per_pod: u32,
    /// How many uplinks each aggregation switch has.
    cores_per_agg: u32,
    /// How many hosts each edge switch has.
    hosts_per_edge: u32,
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
    /// How many leaves each host is linked to; by default 1. So many neighbouring leaves have the same hosts.
    host_ports: Option<u32>,
    /// Settings for the hosts' links, over `defaults.link`.
    host_link: Option<Part<LinkSettings>>,
}

/// Links each node of `lower` to `uplinks` consecutive nodes of `upper`, from the one that `first` gives.
pub(super) fn link_up(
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

pub(super) fn check_counts<const N: usize>(
    counts: [(&'static str, u32); N],
) -> Result<(), Invalid> {
    counts.into_iter().try_for_each(|(key, count)| {
        Invalid::unless((1..=1 << 24).contains(&count), key, "be from 1 to 16777216")
    })
}

impl TopologyModel for FatTree {
    fn build(self, blueprint: &mut Blueprint) -> Result<(), Fault> {
        Invalid::unless(
            self.k >= 2 && self.k.is_multiple_of(2),
            "k",
            "be an even number, 2 or more",
        )?;
        let pods = u32::from(self.k);
        let half = u32::from(self.k / 2);
        let host_link = self.host_link;
        Clos {
            pods,
            edges_per_pod: half,
            aggs_per_pod: half,
            cores_per_agg: half,
            hosts_per_edge: half,
            host_link,
        }
        .build(blueprint)
    }
}

impl TopologyModel for Clos {
    fn build(self, blueprint: &mut Blueprint) -> Result<(), Fault> {
        check_counts([
            ("pods", self.pods),
            ("edges_per_pod", self.edges_per_pod),
            ("aggs_per_pod", self.aggs_per_pod),
            ("cores_per_agg", self.cores_per_agg),
            ("hosts_per_edge", self.hosts_per_edge),
        ])?;
        let access = blueprint.link_kind(self.host_link)?;
        let fabric = blueprint.link_kind(None)?;
        let uplinks = |switches, kind| Uplinks {
            switches,
            bundle: 1,
            kind,
        };
        let tree = Tree {
            pods: self.pods,
            edges_per_pod: self.edges_per_pod,
            hosts_per_edge: self.hosts_per_edge,
            access,
            to_aggs: uplinks(self.aggs_per_pod, fabric.clone()),
            to_cores: Some(uplinks(self.cores_per_agg, fabric)),
        };
        tree.build(blueprint)
    }
}

/// The links from each switch of a tier to so many of the next, with so many to each.
pub(crate) struct Uplinks {
    pub switches: u32,
    pub bundle: u32,
    pub kind: LinkKind,
}

/// A fabric of pods, in the groups `host`, `edge`, `agg` and, if it has a third tier, `core`. Each count is at most 2^24.
pub(crate) struct Tree {
    pub pods: u32,
    pub edges_per_pod: u32,
    pub hosts_per_edge: u32,
    pub access: LinkKind,
    pub to_aggs: Uplinks,
    pub to_cores: Option<Uplinks>,
}

impl Uplinks {
    fn links(&self) -> u64 {
        u64::from(self.switches) * u64::from(self.bundle)
    }

    fn link(
        &self,
        blueprint: &mut Blueprint,
        tiers: (NodeRange, NodeRange),
        first: impl Fn(u32) -> u32,
    ) -> Result<(), Fault> {
        (0..self.bundle)
            .try_for_each(|_| link_up(blueprint, tiers, self.switches, &first, &self.kind))
    }
}

impl Tree {
    pub fn build(self, blueprint: &mut Blueprint) -> Result<(), Fault> {
        let Self {
            pods,
            edges_per_pod,
            hosts_per_edge,
            ..
        } = self;
        let aggs_per_pod = self.to_aggs.switches;
        let of_edges =
            (self.to_aggs.links() + u64::from(hosts_per_edge)).saturating_mul(edges_per_pod.into());
        let of_aggs = self
            .to_cores
            .as_ref()
            .map_or(0, Uplinks::links)
            .saturating_mul(aggs_per_pod.into());
        blueprint.expect_links(of_edges.saturating_add(of_aggs).saturating_mul(pods.into()))?;
        let hosts = blueprint.group(
            "host",
            (pods * edges_per_pod * hosts_per_edge).into(),
            "host",
        )?;
        let edges = blueprint.group("edge", (pods * edges_per_pod).into(), "switch")?;
        let aggs = blueprint.group("agg", (pods * aggs_per_pod).into(), "switch")?;
        link_up(
            blueprint,
            (hosts, edges),
            1,
            |host| host / hosts_per_edge,
            &self.access,
        )?;
        self.to_aggs.link(blueprint, (edges, aggs), |edge| {
            edge / edges_per_pod * aggs_per_pod
        })?;
        let mut tiers = vec![
            Tier {
                switches: edges,
                sharing: 1,
                down_ports: hosts_per_edge,
                hosts_per_port: 1,
            },
            Tier {
                switches: aggs,
                sharing: aggs_per_pod,
                down_ports: edges_per_pod,
                hosts_per_port: hosts_per_edge,
            },
        ];
        if let Some(to_cores) = &self.to_cores {
            let cores =
                blueprint.group("core", (aggs_per_pod * to_cores.switches).into(), "switch")?;
            to_cores.link(blueprint, (aggs, cores), |agg| {
                agg % aggs_per_pod * to_cores.switches
            })?;
            tiers.push(Tier {
                switches: cores,
                sharing: cores.count,
                down_ports: pods,
                hosts_per_port: edges_per_pod * hosts_per_edge,
            });
        }
        // A rule has one port down towards each host.
        if self
            .to_cores
            .iter()
            .chain([&self.to_aggs])
            .all(|uplinks| uplinks.bundle == 1)
        {
            blueprint.set_tiers(Tiers { hosts, tiers });
        }
        Ok(())
    }
}

impl TopologyModel for LeafSpine {
    fn build(self, blueprint: &mut Blueprint) -> Result<(), Fault> {
        let Self {
            leaves,
            spines,
            hosts_per_leaf,
            host_ports,
            host_link,
        } = self;
        let ports = host_ports.unwrap_or(1);
        check_counts([
            ("leaves", leaves),
            ("spines", spines),
            ("hosts_per_leaf", hosts_per_leaf),
            ("host_ports", ports),
        ])?;
        Invalid::unless(
            leaves.is_multiple_of(ports),
            "host_ports",
            "divide the number of leaves",
        )?;
        blueprint.expect_links(
            u64::from(leaves).saturating_mul(u64::from(spines) + u64::from(hosts_per_leaf)),
        )?;
        let access = blueprint.link_kind(host_link)?;
        let fabric = blueprint.link_kind(None)?;
        let hosts = blueprint.group("host", (leaves / ports * hosts_per_leaf).into(), "host")?;
        let leaves = blueprint.group("leaf", leaves.into(), "switch")?;
        let spines = blueprint.group("spine", spines.into(), "switch")?;
        link_up(
            blueprint,
            (hosts, leaves),
            ports,
            |host| host / hosts_per_leaf * ports,
            &access,
        )?;
        link_up(blueprint, (leaves, spines), spines.count, |_| 0, &fabric)?;
        if ports > 1 {
            return Ok(());
        }
        let tiers = vec![
            Tier {
                switches: leaves,
                sharing: 1,
                down_ports: hosts_per_leaf,
                hosts_per_port: 1,
            },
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
