//! The `nodes` of a scenario, and the names by which other keys refer to them.

use crate::input::document::{Document, Place};
use crate::input::suggest::unknown;
use crate::input::{Fault, Part};
use crate::language::blueprint::Blueprint;
use crate::language::registry::Keys;
use paceline_core::network::Names;
use paceline_core::units::{Invalid, NodeId, NodeRange};
use paceline_models::routing::Role;
use schemars::{JsonSchema, json_schema};
use serde::Deserialize;
use std::collections::BTreeSet;

const ALL: &str = "all";

/// One or more nodes: the name of a node or a group, a range such as `host0..host63 by 8`, `all`, or a list of these.
#[derive(JsonSchema)]
#[schemars(extend("title" = "a node, a group, or a list of them", "type" = ["string", "number", "boolean", "array"]))]
pub struct Nodes;

/// What runs on a node.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
pub(crate) struct NodeKind {
    /// The model: `host`, `switch`, `router`, or one of your own.
    pub model: Option<Part<String>>,
    /// The model's parameters.
    #[schemars(schema_with = "any_map")]
    #[serde(default)]
    pub params: Option<Part<()>>,
    /// Pins the node to this engine, modulo the number of engines.
    pub engine: Option<usize>,
    /// The parts in a million that its clock gains; or `[least, most]`, from which each node's is drawn.
    pub drift_ppm: Option<Part<Drift>>,
}

#[derive(JsonSchema)]
#[schemars(extend("title" = "a number, or a list of two", "type" = ["number", "array"]))]
pub(crate) struct Drift;

impl Part<Drift> {
    /// The least and the most rate of a clock.
    pub(crate) fn clock_rates(self, document: &Document) -> Result<[f64; 2], Fault> {
        let range = match document.list(self.place) {
            Some(_) => document.read(self.place)?,
            None => [document.read::<f64>(self.place)?; 2],
        };
        if range[0] > range[1] || range.iter().any(|ppm| ppm.abs() > 900_000.0) {
            return Err(
                self.fault("`drift_ppm` must be from -900000 to 900000, with the least first")
            );
        }
        Ok(range.map(|ppm| 1.0 + ppm / 1e6))
    }
}

fn any_map(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
    json_schema!({"type": "object", "additionalProperties": true})
}

#[derive(Deserialize, JsonSchema)]
struct Count {
    /// Makes a group: `name0`, `name1` and so on. The plain name stands for them all.
    count: Option<u32>,
}

/// A node, or a group of nodes that are alike.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct NodeSpec(NodeKind, Count);

pub(super) fn add(
    blueprint: &mut Blueprint,
    name: &str,
    key: Place,
    spec: Part<NodeSpec>,
) -> Result<(), Fault> {
    let NodeSpec(kind, Count { count }) = blueprint.setup().read(spec)?;
    let within = |fault: Invalid| Fault::from(fault).within(spec.place);
    Invalid::unless(count != Some(0), "count", "be at least 1").map_err(within)?;
    if kind.model.is_none() {
        return Err(spec.fault(
            "the key `model` is missing; it is `host`, `switch`, `router`, or one of your own",
        ));
    }
    blueprint
        .add_nodes(name, count, kind, "", key)
        .map(drop)
        .map_err(|fault| fault.within(key))
}

impl NodeKind {
    pub const PLAIN: Self = Self {
        model: None,
        params: None,
        engine: None,
        drift_ppm: None,
    };

    /// Where the model's parameters are. `named_at` takes the blame if there are none.
    pub fn keys(self, named_at: Place) -> Keys {
        self.params.map_or(
            Keys::None(self.model.map_or(named_at, |model| model.place)),
            |params| Keys::In(params.place, &[]),
        )
    }
}

pub(crate) fn check_name(name: &str) -> Result<(), String> {
    if name.trim().is_empty() || name.contains(char::is_control) {
        return Err(
            "a name cannot be empty, or hold a line break or another control character".into(),
        );
    }
    Ok(())
}

impl Blueprint<'_> {
    pub(crate) fn check_node_name(name: &str) -> Result<(), String> {
        if name == ALL {
            Err("`all` cannot be a node's name, as it stands for all of them".into())
        } else {
            check_name(name)
        }
    }

    /// The nodes that a part names, in order and each once. `all` is every node but the switches.
    pub fn nodes(&self, part: Part<Nodes>) -> Result<Vec<NodeId>, Fault> {
        self.nodes_where(part, |role| role != Role::Switch)
    }

    /// The same, where `all` is the nodes whose role is `wanted`.
    pub(crate) fn nodes_where(
        &self,
        part: Part<Nodes>,
        wanted: fn(Role) -> bool,
    ) -> Result<Vec<NodeId>, Fault> {
        let document = self.setup().document();
        let topology = self.network.topology();
        let names = document
            .list(part.place)
            .unwrap_or(std::slice::from_ref(&part.place));
        let mut nodes = Vec::new();
        for &place in names {
            match document.read::<String>(place)?.as_str() {
                ALL => nodes.extend(
                    topology
                        .nodes()
                        .filter(|&node| wanted(Role::of(&self.network, node))),
                ),
                name => {
                    let (range, stride) = find_range(topology.names(), name)
                        .map_err(|message| Fault::at(place, message))?;
                    nodes.extend(range.iter().step_by(stride))
                }
            }
            if names.len() > 1 && nodes.len() > 2 * topology.nodes().len() {
                keep_first_of_each(&mut nodes);
            }
        }
        if names.len() > 1 {
            keep_first_of_each(&mut nodes);
        }
        if nodes.is_empty() {
            Err(part.fault("this names no node"))
        } else {
            Ok(nodes)
        }
    }
}

fn keep_first_of_each(nodes: &mut Vec<NodeId>) {
    let mut seen = BTreeSet::new();
    nodes.retain(|&node| seen.insert(node));
}

/// The nodes of a name or of a range, and how far apart those are that are meant.
fn find_range(names: &Names, text: &str) -> Result<(NodeRange, usize), String> {
    let Some((first, rest)) = text.split_once("..").filter(|_| names.find(text).is_none()) else {
        return Ok((find(names, text)?, 1));
    };
    let (last, stride) = rest.split_once(" by ").unwrap_or((rest, "1"));
    let stride = stride.trim().parse().ok().filter(|&stride| stride > 0);
    let stride = stride.ok_or("what follows `by` must be a whole number above 0")?;
    let first = find(names, first.trim())?;
    let group = names.group_of(first.first);
    let last = match last.trim().parse() {
        Ok(index) if index < group.count => group.at(index),
        Ok(_) => {
            return Err(format!(
                "the last of that group has the number {}",
                group.count - 1
            ));
        }
        Err(_) => find(names, last.trim())?.first,
    };
    if first.count > 1 || last < first.first || !group.contains(last) {
        return Err(
            "a range goes from a member of a group to a later one, as in `host0..host63`".into(),
        );
    }
    let count = last.0 - first.first.0 + 1;
    Ok((NodeRange { count, ..first }, stride))
}

/// The node or group with a name, or a message with the nearest name.
pub(crate) fn find(names: &Names, name: &str) -> Result<NodeRange, String> {
    names.find(name).ok_or_else(|| {
        let last_members = names
            .groups()
            .filter(|(stem, _)| name.starts_with(stem) && stem.len() < name.len());
        let last_members =
            last_members.map(|(_, nodes)| names.of(nodes.at(nodes.count - 1)).to_string());
        let stems = names.groups().map(|(stem, _)| stem.to_owned());
        let mut valid: Vec<_> = last_members.chain(stems).collect();
        valid.dedup();
        unknown("node", name, valid)
    })
}
