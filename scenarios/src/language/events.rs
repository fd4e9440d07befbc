//! The `events` of a scenario. They are turned into each link's timeline before the run.

use super::link_names::{Direction, LinkName};
use super::wire::WireSettings;
use super::{Nodes, Settled};
use crate::input::wording::counted;
use crate::input::{Fault, Part, limits};
use crate::language::blueprint::Blueprint;
use crate::output::provenance::Event;
use crate::output::results::conditions::describe_loss;
use paceline_core::network::{Capacity, Cut, Topology};
use paceline_core::units::{Invalid, NodeId, Side, Time};
use paceline_models::routing::Role;
use schemars::JsonSchema;
use serde::Deserialize;
use std::collections::{BTreeMap, BTreeSet};

/// A change to links, a crash or a restart of nodes, a partition, or the end of all partitions.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct EventSpec {
    /// When it happens.
    at: Time,
    /// The links to change: a name, or their two ends.
    link: Option<Part<LinkName>>,
    /// The nodes to crash or to restart.
    node: Option<Part<Nodes>>,
    /// What changes. For a node, that is only `up`.
    set: Option<Part<LinkChange>>,
    /// In place of `set`: the links fail and come back, again and again.
    flap: Option<Part<Flap>>,
    /// Sides that cannot reach each other from now on. One side alone is cut off from all other nodes.
    partition: Option<Vec<Part<Nodes>>>,
    /// Cut only what each side of the partition sends to the sides after it.
    one_way: Option<bool>,
    /// `true` ends every partition.
    heal: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
struct Flap {
    /// How long the links are down each time.
    down: Time,
    /// How long they are up in between.
    up: Time,
    /// How often they fail; by default until the scenario's `duration`.
    count: Option<u64>,
}

impl Flap {
    /// The times of its changes, each with whether the links are up from then.
    fn changes(&self, start: Time, duration: Option<Time>) -> Result<Vec<(Time, bool)>, Fault> {
        Invalid::unless(self.down > Time::ZERO, "down", "be above zero")?;
        Invalid::unless(self.up > Time::ZERO, "up", "be above zero")?;
        let period = self.down.saturating_add(self.up);
        let until_the_end = |end: Time| {
            end.saturating_sub(start)
                .as_picos()
                .div_ceil(period.as_picos())
                .max(1)
        };
        let count = self.count.or(duration.map(until_the_end)).unwrap_or(0);
        Invalid::unless(
            count > 0,
            "count",
            "be at least 1, or be left out beside a `duration`",
        )?;
        limits::check(count, limits::FLAPS, "flaps")?;
        let failures = std::iter::successors(Some(start), |time| Some(time.saturating_add(period)));
        let changes = failures
            .take(count as usize)
            .flat_map(|time| [(time, false), (time.saturating_add(self.down), true)]);
        let end = duration.unwrap_or(Time::NEVER);
        Ok(changes
            .filter(|&(time, _)| time < end || time == start)
            .collect())
    }
}

/// One thing that happens.
enum Happening {
    Once(EventSpec),
    /// Links that flap go up or down.
    Switch(Part<LinkName>, bool),
}

#[derive(Deserialize, JsonSchema)]
struct Directions {
    /// Changes to the direction from the first end to the second.
    forward: Option<Part<WireSettings>>,
    /// Changes to the direction from the second end to the first.
    reverse: Option<Part<WireSettings>>,
}

#[derive(Deserialize, JsonSchema)]
struct LinkChange(WireSettings, Directions);

#[derive(Deserialize)]
struct NodeChange {
    up: bool,
}

/// The state of the network as the events are gone through in order of time.
struct Timeline<'a, 'b> {
    blueprint: &'a mut Blueprint<'b>,
    now: Time,
    /// Whether each direction that an event has named is up on its own account.
    switched: BTreeMap<Direction, bool>,
    crashed: BTreeSet<NodeId>,
    cuts: Vec<Cut>,
}

/// Returns the events, in order.
pub(super) fn apply(
    blueprint: &mut Blueprint,
    parts: &[Part<EventSpec>],
) -> Result<Vec<Event>, Fault> {
    let mut events = Vec::new();
    for &part in parts {
        let event = blueprint.setup().read(part)?;
        match event {
            EventSpec {
                at,
                link: Some(link),
                flap: Some(flap),
                node: None,
                set: None,
                partition: None,
                one_way: None,
                heal: None,
            } => {
                let changes = blueprint
                    .setup()
                    .read(flap)?
                    .changes(at, blueprint.network.duration);
                let changes = changes
                    .map_err(|fault| fault.within(flap.place))?
                    .into_iter();
                events.extend(changes.map(|(at, up)| (at, Happening::Switch(link, up), part)));
            }
            _ => events.push((event.at, Happening::Once(event), part)),
        }
    }
    events.sort_by_key(|event| event.0);
    let mut described = Vec::new();
    let mut timeline = Timeline {
        blueprint,
        now: Time::ZERO,
        switched: BTreeMap::new(),
        crashed: BTreeSet::new(),
        cuts: Vec::new(),
    };
    for (at, happening, part) in events {
        timeline.now = at;
        let is_indirect = matches!(happening, Happening::Once(EventSpec { link: None, .. }));
        let applied = match happening {
            Happening::Once(event) => timeline.apply(event),
            Happening::Switch(links, up) => timeline.switch(links, up),
        };
        let words = applied.map_err(|fault| fault.within(part.place))?;
        described.push(Event {
            at,
            words,
            is_indirect,
        });
    }
    for cut in timeline.cuts {
        timeline.blueprint.network.cut(cut);
    }
    Ok(described)
}

/// Some links in words: the ends of one, or how many there are.
pub(crate) fn describe_links(topology: &Topology, links: &[Direction]) -> String {
    let &[(link, side)] = links else {
        return counted(links.len() as u64, "link");
    };
    let (from, to) = topology.ends(link, side);
    let names = topology.names();
    format!("{} – {}", names.of(from), names.of(to))
}

pub(crate) fn describe_change(change: &Settled) -> String {
    let parts = [
        change
            .up
            .map(|up| if up { "up" } else { "down" }.to_owned()),
        change.capacity.as_ref().map(|capacity| match capacity {
            Capacity::Rate(rate) => rate.to_string(),
            Capacity::Trace(_) => "a new trace".into(),
        }),
        change.latency.map(|latency| format!("latency {latency}")),
        change.jitter.map(|jitter| format!("jitter {jitter}")),
        change.loss.map(describe_loss),
    ];
    Vec::from_iter(parts.into_iter().flatten()).join(", ")
}

impl Timeline<'_, '_> {
    /// Returns what happens in words, as do the changes that it calls.
    fn apply(&mut self, event: EventSpec) -> Result<String, Fault> {
        Invalid::unless(
            event.one_way.is_none() || event.partition.is_some(),
            "one_way",
            "go with a `partition`",
        )?;
        Invalid::unless(
            event.flap.is_none(),
            "flap",
            "go with `at` and `link` alone",
        )?;
        match (event.link, event.node, event.set, event.partition, event.heal) {
            (Some(link), None, Some(set), None, None) => self.change_links(link, set),
            (None, Some(nodes), Some(set), None, None) => self.change_nodes(nodes, self.blueprint.setup().document().read(set.place)?),
            (None, None, None, Some(sides), None) => self.partition(&sides, event.one_way == Some(true)),
            (None, None, None, None, Some(true)) => self.heal(),
            _ => Err("an event has `at` and one of: `link` with `set` or `flap`, `node` with `set`, `partition`, or `heal: true`".into()),
        }
    }

    fn describe_links(&self, name: Part<LinkName>, links: &[Direction], change: &str) -> String {
        let topology = self.blueprint.network.topology();
        let own_name = self.blueprint.setup().document().text(name.place);
        let subject = own_name.map_or_else(|| describe_links(topology, links), str::to_owned);
        format!("{subject}: {change}")
    }

    fn switch(&mut self, name: Part<LinkName>, up: bool) -> Result<String, Fault> {
        let links = self.blueprint.links(name)?;
        for &(link, _) in &links {
            for side in Side::BOTH {
                self.switched.insert((link, side), up);
                self.refresh((link, side));
            }
        }
        Ok(self.describe_links(name, &links, if up { "up" } else { "down" }))
    }

    fn change_links(
        &mut self,
        name: Part<LinkName>,
        set: Part<LinkChange>,
    ) -> Result<String, Fault> {
        let setup = self.blueprint.setup();
        let LinkChange(both, Directions { forward, reverse }) = setup.read(set)?;
        let both = both
            .settle(setup)
            .map_err(|fault| fault.within(set.place))?;
        let settle = |part: Option<Part<WireSettings>>| match part {
            Some(part) => Ok(setup
                .read(part)?
                .settle(setup)
                .map_err(|fault| fault.within(part.place))?
                .over(&both)),
            None => Ok::<_, Fault>(both.clone()),
        };
        let changes = [settle(forward)?, settle(reverse)?];
        if !changes.iter().any(Settled::changes_a_wire) {
            return Err(set.fault("this sets nothing"));
        }
        let links = self.blueprint.links(name)?;
        for &(link, side) in &links {
            for (side, change) in [side, side.other()]
                .into_iter()
                .zip(&changes)
                .filter(|(_, change)| change.changes_a_wire())
            {
                self.blueprint
                    .network
                    .link_mut(link, side)
                    .change(self.now, |wire| change.adjust(wire));
                self.switched.extend(change.up.map(|up| ((link, side), up)));
                self.refresh((link, side));
            }
        }
        let change = changes.iter().find(|change| change.changes_a_wire());
        Ok(self.describe_links(
            name,
            &links,
            &change.map(describe_change).unwrap_or_default(),
        ))
    }

    fn change_nodes(
        &mut self,
        nodes: Part<Nodes>,
        NodeChange { up }: NodeChange,
    ) -> Result<String, Fault> {
        let nodes = self.blueprint.nodes(nodes)?;
        for &node in &nodes {
            if up && self.crashed.remove(&node) {
                let successor = self.blueprint.remake(node)?;
                self.blueprint.network.restart(node, self.now, successor);
            } else if !up && self.crashed.insert(node) {
                self.blueprint.network.crash(node, self.now);
            }
            for (link, _) in self.blueprint.network.topology().exits(node) {
                for side in Side::BOTH {
                    self.refresh((link, side));
                }
            }
        }
        let subject = match nodes[..] {
            [node] => self
                .blueprint
                .network
                .topology()
                .names()
                .of(node)
                .to_string(),
            _ => counted(nodes.len() as u64, "node"),
        };
        Ok(format!(
            "{subject}: {}",
            if up { "restart" } else { "crash" }
        ))
    }

    fn partition(&mut self, parts: &[Part<Nodes>], one_way: bool) -> Result<String, Fault> {
        let mut sides = parts
            .iter()
            .map(|&side| self.blueprint.nodes(side))
            .collect::<Result<Vec<_>, _>>()?;
        let network = &self.blueprint.network;
        let mut named = BTreeSet::new();
        Invalid::unless(
            sides.iter().flatten().all(|&node| named.insert(node)),
            "partition",
            "have each node on one side only",
        )?;
        if sides.len() == 1 {
            let others = network
                .topology()
                .nodes()
                .filter(|&node| !named.contains(&node) && Role::of(network, node) != Role::Switch);
            sides.push(others.collect());
        }
        let has_host = |side: &Vec<NodeId>| {
            side.iter()
                .any(|&node| Role::of(network, node).ends_traffic())
        };
        let mut takes_effect = (network.topology().cloud().is_some()
            && sides.iter().all(|side| !side.is_empty()))
            || sides.iter().filter(|side| has_host(side)).count() > 1;
        for (index, side) in sides.iter().enumerate() {
            let is_opposite = |other: usize| other > index || (other < index && !one_way);
            let receivers = sides
                .iter()
                .enumerate()
                .filter(|(other, _)| is_opposite(*other))
                .flat_map(|(_, nodes)| nodes.clone());
            let senders = BTreeSet::from_iter(side.clone());
            let receivers = BTreeSet::from_iter(receivers);
            let cut = Cut {
                from: self.now,
                until: Time::NEVER,
                senders: Vec::from_iter(senders),
                receivers: Vec::from_iter(receivers),
            };
            let crossing = self
                .blueprint
                .directions_between(&cut.senders, &cut.receivers);
            takes_effect |= !crossing.is_empty();
            self.cuts.push(cut);
            for direction in crossing {
                self.refresh(direction);
            }
        }
        Invalid::unless(
            takes_effect && !sides.is_empty(),
            "partition",
            "separate nodes that can send to each other",
        )?;
        Ok("partition".into())
    }

    fn heal(&mut self) -> Result<String, Fault> {
        Invalid::unless(!self.cuts.is_empty(), "heal", "follow a `partition`")?;
        for cut in std::mem::take(&mut self.cuts) {
            for direction in self
                .blueprint
                .directions_between(&cut.senders, &cut.receivers)
            {
                self.refresh(direction);
            }
            self.blueprint.network.cut(Cut {
                until: self.now,
                ..cut
            });
        }
        Ok("partitions heal".into())
    }

    /// A direction is up if it is so on its own account, both its nodes are, and no partition cuts it.
    fn refresh(&mut self, (link, side): Direction) {
        let topology = self.blueprint.network.topology();
        let (from, to) = topology.ends(link, side);
        let settings = topology.link(link, side);
        let up = self
            .switched
            .get(&(link, side))
            .copied()
            .unwrap_or(settings.wire.up)
            && !(self.crashed.contains(&from) || self.crashed.contains(&to))
            && !self.cuts.iter().any(|cut| cut.separates(from, to));
        if up != settings.wire_at(self.now).up {
            self.blueprint
                .network
                .link_mut(link, side)
                .change(self.now, |wire| wire.up = up);
        }
    }
}
