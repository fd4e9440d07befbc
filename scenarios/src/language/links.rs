//! The `links` of a scenario, and the settings that defaults, links and directions lay over each other.

use super::wire::WireSettings;
use super::{Choice, QueueChoice};
use crate::input::{Fault, Part};
use crate::language::blueprint::Blueprint;
use crate::language::{Nodes, Setup};
use paceline_core::network::{Capacity, Discipline, Link, Loss, Wire};
use paceline_core::units::{Bytes, Invalid, Time};
use paceline_models::fluid::Fidelity;
use schemars::JsonSchema;
use serde::Deserialize;

/// The settings of a link, or of one direction.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
pub struct LinkSettings(WireSettings, PortSettings);

#[derive(Clone, Copy, Deserialize, JsonSchema)]
struct PortSettings {
    /// Bytes that each packet takes on the wire beyond its own size.
    overhead: Option<Bytes>,
    /// The queue; by default a `fifo` of 1000 packets.
    queue: Option<Part<Choice<QueueChoice>>>,
    /// Its length, for `routing: {metric: weight}`; by default 1.
    weight: Option<u32>,
    /// With `flow`, the flows whose whole paths have that are not simulated packet by packet.
    fidelity: Option<Fidelity>,
}

/// Settings that have been read. Any may be missing still.
#[derive(Clone, Default)]
pub(crate) struct Settled {
    pub capacity: Option<Capacity>,
    pub latency: Option<Time>,
    pub jitter: Option<Time>,
    pub loss: Option<Loss>,
    pub up: Option<bool>,
    pub overhead: Option<Bytes>,
    pub queue: Option<Discipline>,
    pub weight: Option<u32>,
    pub fidelity: Option<Fidelity>,
}

impl LinkSettings {
    fn settle(self, setup: &Setup) -> Result<Settled, Fault> {
        let Self(
            wire,
            PortSettings {
                overhead,
                queue,
                weight,
                fidelity,
            },
        ) = self;
        Invalid::unless(weight != Some(0), "weight", "be at least 1")?;
        Invalid::unless(
            overhead.is_none_or(|overhead| overhead.0 <= 65_535),
            "overhead",
            "be at most 65535B",
        )?;
        let queue = queue.map(|queue| setup.queue(queue)).transpose()?;
        Ok(Settled {
            overhead,
            queue,
            weight,
            fidelity,
            ..wire.settle(setup)?
        })
    }
}

impl Settled {
    pub fn read(setup: &Setup, part: Option<Part<LinkSettings>>) -> Result<Self, Fault> {
        part.map_or(Ok(Self::default()), |part| {
            setup
                .read(part)?
                .settle(setup)
                .map_err(|fault| fault.within(part.place))
        })
    }

    /// These settings, with those of `base` where they are silent.
    pub fn over(self, base: &Self) -> Self {
        Self {
            capacity: self.capacity.or_else(|| base.capacity.clone()),
            latency: self.latency.or(base.latency),
            jitter: self.jitter.or(base.jitter),
            loss: self.loss.or(base.loss),
            up: self.up.or(base.up),
            overhead: self.overhead.or(base.overhead),
            queue: self.queue.or_else(|| base.queue.clone()),
            weight: self.weight.or(base.weight),
            fidelity: self.fidelity.or(base.fidelity),
        }
    }

    /// The link and its weight.
    pub fn complete(self) -> Result<(Link, u32), String> {
        let missing =
            |key| format!("a link has no `{key}`: give it one, or set `defaults.link.{key}`");
        let wire = Wire {
            capacity: self.capacity.ok_or_else(|| missing("rate"))?,
            latency: self.latency.ok_or_else(|| missing("latency"))?,
            jitter: self.jitter.unwrap_or_default(),
            loss: self.loss.unwrap_or_default(),
            up: self.up.unwrap_or(true),
        };
        let overhead = self.overhead.unwrap_or_default();
        let queue = self.queue.unwrap_or_default();
        Ok((
            Link {
                wire,
                overhead,
                queue,
                changes: Vec::new(),
            },
            self.weight.unwrap_or(1),
        ))
    }
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Wiring {
    /// The i-th node of one side with the i-th of the other.
    Pairs,
    /// Every node of one side with every node of the other.
    AllToAll,
}

#[derive(Deserialize, JsonSchema)]
struct Ends {
    /// A name for events and `--set` to use.
    name: Option<Part<String>>,
    /// The two ends. A group on one side makes a link for each member.
    between: [Part<Nodes>; 2],
    /// How to join the sides, if both are groups.
    pattern: Option<Wiring>,
    /// Settings for the direction from the first end to the second.
    forward: Option<Part<LinkSettings>>,
    /// Settings for the direction from the second end to the first.
    reverse: Option<Part<LinkSettings>>,
}

/// A full-duplex link, or one for each member of a group.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct LinkSpec(Ends, LinkSettings);

pub(super) fn add(blueprint: &mut Blueprint, part: Part<LinkSpec>) -> Result<(), Fault> {
    add_links(blueprint, blueprint.setup().read(part)?).map_err(|fault| fault.within(part.place))
}

fn add_links(blueprint: &mut Blueprint, LinkSpec(ends, both): LinkSpec) -> Result<(), Fault> {
    let setup = blueprint.setup();
    let first = blueprint.nodes(ends.between[0])?;
    let second = blueprint.nodes(ends.between[1])?;
    let both = both.settle(setup)?;
    let directions = [
        Settled::read(setup, ends.forward)?.over(&both),
        Settled::read(setup, ends.reverse)?.over(&both),
    ];
    let kind = blueprint.kind_of(directions)?;

    let pairs: Vec<_> = match ends.pattern {
        None if first.len() > 1 && second.len() > 1 => {
            return Err(
                "both ends are groups: add `pattern: pairs` or `pattern: all_to_all`".into(),
            );
        }
        Some(Wiring::Pairs) => {
            Invalid::unless(
                first.len() == second.len(),
                "pattern",
                "not be `pairs` for groups of different sizes",
            )?;
            first.into_iter().zip(second).collect()
        }
        None | Some(Wiring::AllToAll) => {
            blueprint.expect_links(first.len() as u64 * second.len() as u64)?;
            let [in_first, in_second] = [&first, &second]
                .map(|side| side.iter().collect::<std::collections::BTreeSet<_>>());
            // Two nodes that are on both sides get one link and not two.
            let is_repeat = |a, b| {
                (first.len(), second.len()) != (1, 1)
                    && a >= b
                    && in_second.contains(a)
                    && in_first.contains(b)
            };
            let pairs = first
                .iter()
                .flat_map(|a| second.iter().map(move |b| (a, b)));
            pairs
                .filter(|&(a, b)| !is_repeat(a, b))
                .map(|(&a, &b)| (a, b))
                .collect()
        }
    };
    let links = pairs
        .into_iter()
        .map(|(a, b)| blueprint.link(a, b, &kind))
        .collect::<Result<_, _>>()?;
    ends.name.map_or(Ok(()), |name| {
        blueprint
            .name_links(&setup.read(name)?, links)
            .map_err(|fault| fault.within(name.place))
    })
}
