//! Hosts around one or two switches.

use crate::input::{Fault, Part};
use crate::language::LinkSettings;
use crate::language::blueprint::{Blueprint, TopologyModel};
use paceline_core::units::{Invalid, NodeId, NodeRange};
use schemars::JsonSchema;
use serde::Deserialize;

/// The groups `sender` and `receiver`, behind the switches `left` and `right`, which the link `bottleneck` joins.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Dumbbell {
    /// How many senders there are, and how many receivers.
    pairs: u32,
    /// Settings for the link between the switches, over `defaults.link`.
    bottleneck: Option<Part<LinkSettings>>,
}

/// The group `host`, around the switch `hub`.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Star {
    /// How many hosts there are.
    hosts: u32,
}

fn link_all(blueprint: &mut Blueprint, hosts: NodeRange, switch: NodeId) -> Result<(), Fault> {
    let kind = blueprint.link_kind(None)?;
    hosts
        .iter()
        .try_for_each(|host| blueprint.link(host, switch, &kind).map(drop))
}

impl TopologyModel for Dumbbell {
    fn build(self, blueprint: &mut Blueprint) -> Result<(), Fault> {
        Invalid::unless(self.pairs > 0, "pairs", "be at least 1")?;
        let senders = blueprint.group("sender", self.pairs.into(), "host")?;
        let receivers = blueprint.group("receiver", self.pairs.into(), "host")?;
        let left = blueprint.node("left", "switch")?;
        let right = blueprint.node("right", "switch")?;
        link_all(blueprint, senders, left)?;
        link_all(blueprint, receivers, right)?;
        let bottleneck = blueprint.link(left, right, &blueprint.link_kind(self.bottleneck)?)?;
        blueprint.name_links("bottleneck", vec![bottleneck])
    }
}

impl TopologyModel for Star {
    fn build(self, blueprint: &mut Blueprint) -> Result<(), Fault> {
        Invalid::unless(self.hosts > 0, "hosts", "be at least 1")?;
        let hosts = blueprint.group("host", self.hosts.into(), "host")?;
        let hub = blueprint.node("hub", "switch")?;
        link_all(blueprint, hosts, hub)
    }
}
