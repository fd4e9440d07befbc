//! The fabrics of AI clusters and of supercomputers.

use super::fabrics::{check_counts, link_up};
use crate::input::{Fault, Part};
use crate::language::LinkSettings;
use crate::language::blueprint::{Blueprint, TopologyModel};
use paceline_core::units::Invalid;
use schemars::JsonSchema;
use serde::Deserialize;

/// A rail-optimised fabric, in the groups `host`, `nvswitch`, `leaf`, `spine` and `core`. Each host is a GPU, and the
/// i-th GPUs of some servers share a leaf.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Rails {
    /// How many servers there are.
    servers: u32,
    /// How many GPUs each has, and so how many rails there are.
    gpus_per_server: u32,
    /// How many servers each leaf serves; by default all of a pod.
    servers_per_leaf: Option<u32>,
    /// How many spines each pod has. Each is linked to every leaf of its pod.
    spines: u32,
    /// How many parallel links join a leaf and a spine; by default 1.
    bundle: Option<u32>,
    /// For three tiers: how many servers each pod has. By default all are in one.
    servers_per_pod: Option<u32>,
    /// For three tiers: how many cores each spine is linked to. The i-th spines of all pods share them.
    cores_per_spine: Option<u32>,
    /// How many parallel links join a spine and a core; by default 1.
    core_bundle: Option<u32>,
    /// Settings for the GPUs' links to their leaves, over `defaults.link`.
    host_link: Option<Part<LinkSettings>>,
    /// Settings for their links to a switch in each server, likewise. Without it there is no such switch.
    nvlink: Option<Part<LinkSettings>>,
}

impl TopologyModel for Rails {
    fn build(self, blueprint: &mut Blueprint) -> Result<(), Fault> {
        let Self {
            servers,
            gpus_per_server: rails,
            spines: pod_spines,
            ..
        } = self;
        let pod = self.servers_per_pod.unwrap_or(servers);
        let segment = self.servers_per_leaf.unwrap_or(pod);
        let bundle = self.bundle.unwrap_or(1);
        let core_bundle = self.core_bundle.unwrap_or(1);
        check_counts([
            ("servers", servers),
            ("gpus_per_server", rails),
            ("servers_per_pod", pod),
            ("servers_per_leaf", segment),
            ("spines", pod_spines),
            ("bundle", bundle),
            ("cores_per_spine", self.cores_per_spine.unwrap_or(1)),
            ("core_bundle", core_bundle),
        ])?;
        let has_cores = self.cores_per_spine.is_some();
        Invalid::unless(
            has_cores || pod >= servers,
            "servers_per_pod",
            "go with `cores_per_spine`",
        )?;
        Invalid::unless(
            has_cores || self.core_bundle.is_none(),
            "core_bundle",
            "go with `cores_per_spine`",
        )?;
        let fills_leaves = pod >= servers || pod.is_multiple_of(segment);
        Invalid::unless(fills_leaves, "servers_per_leaf", "divide `servers_per_pod`")?;
        let uplinks = self.cores_per_spine.unwrap_or(0);
        let product = |factors: &[u32]| {
            factors
                .iter()
                .fold(1u64, |all, &factor| all.saturating_mul(factor.into()))
        };
        let gpus = product(&[servers, rails]);
        let segments = servers.div_ceil(segment);
        let pods = servers.div_ceil(pod);
        let links = [
            2 * gpus,
            product(&[segments, rails, pod_spines, bundle]),
            product(&[pods, pod_spines, uplinks, core_bundle]),
        ];
        blueprint.expect_links(links.into_iter().fold(0, u64::saturating_add))?;
        let access = blueprint.link_kind(self.host_link)?;
        let fabric = blueprint.link_kind(None)?;
        let hosts = blueprint.group("host", gpus, "host")?;
        if self.nvlink.is_some() {
            let nvswitches = blueprint.group("nvswitch", servers.into(), "switch")?;
            let nvlink = blueprint.link_kind(self.nvlink)?;
            link_up(
                blueprint,
                (hosts, nvswitches),
                1,
                |gpu| gpu / rails,
                &nvlink,
            )?;
        }
        let leaves = blueprint.group("leaf", product(&[segments, rails]), "switch")?;
        let spines = blueprint.group("spine", product(&[pods, pod_spines]), "switch")?;
        let leaf_of = |gpu| gpu / rails / segment * rails + gpu % rails;
        link_up(blueprint, (hosts, leaves), 1, leaf_of, &access)?;
        let first_spine = |leaf| leaf / rails * segment / pod * pod_spines;
        for _ in 0..bundle {
            link_up(
                blueprint,
                (leaves, spines),
                pod_spines,
                first_spine,
                &fabric,
            )?;
        }
        if has_cores {
            let cores = blueprint.group("core", product(&[pod_spines, uplinks]), "switch")?;
            let first_core = |spine| spine % pod_spines * uplinks;
            for _ in 0..core_bundle {
                link_up(blueprint, (spines, cores), uplinks, first_core, &fabric)?;
            }
        }
        Ok(())
    }
}

/// A dragonfly, in the groups `host` and `switch`: the switches of a group are all linked, and so is every pair of groups.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Dragonfly {
    /// How many switches each group has.
    switches_per_group: u32,
    /// How many hosts each switch has.
    hosts_per_switch: u32,
    /// The most links that each switch has to other groups.
    global_links: u32,
    /// How many groups there are; by default the most, one more than a group's global links.
    groups: Option<u32>,
    /// Settings for the hosts' links, over `defaults.link`.
    host_link: Option<Part<LinkSettings>>,
    /// Settings for the links between groups, likewise.
    global_link: Option<Part<LinkSettings>>,
}

impl TopologyModel for Dragonfly {
    fn build(self, blueprint: &mut Blueprint) -> Result<(), Fault> {
        let Self {
            switches_per_group: size,
            hosts_per_switch,
            global_links,
            ..
        } = self;
        check_counts([
            ("switches_per_group", size),
            ("hosts_per_switch", hosts_per_switch),
            ("global_links", global_links),
        ])?;
        let ports = u64::from(size) * u64::from(global_links);
        let groups = self.groups.map_or(ports + 1, u64::from);
        Invalid::unless(
            (2..=ports + 1).contains(&groups),
            "groups",
            &format!("be from 2 to {}", ports + 1),
        )?;
        blueprint.expect_links(
            (ports / 2 + u64::from(size) * u64::from(hosts_per_switch + size / 2))
                .saturating_mul(groups),
        )?;
        let groups = groups as u32;
        let local = blueprint.link_kind(None)?;
        let access = blueprint.link_kind(self.host_link)?;
        let global = blueprint.link_kind(self.global_link)?;
        let hosts = blueprint.group("host", (groups * size * hosts_per_switch).into(), "host")?;
        let switches = blueprint.group("switch", (groups * size).into(), "switch")?;
        link_up(
            blueprint,
            (hosts, switches),
            1,
            |host| host / hosts_per_switch,
            &access,
        )?;
        for (a, b) in
            (0..switches.count).flat_map(|a| (a + 1..(a / size + 1) * size).map(move |b| (a, b)))
        {
            blueprint.link(switches.at(a), switches.at(b), &local)?;
        }
        // With fewer groups than the most, each pair has as many links as the ports allow.
        let end = |own: u32, other: u32, round: u32| {
            switches.at(own * size
                + (round * (groups - 1) + (other + groups - own - 1) % groups) / global_links)
        };
        for round in 0..ports as u32 / (groups - 1) {
            for (a, b) in (0..groups).flat_map(|a| (a + 1..groups).map(move |b| (a, b))) {
                blueprint.link(end(a, b, round), end(b, a, round), &global)?;
            }
        }
        Ok(())
    }
}
