//! The node-link JSON of networkx, which TopoHub uses, with the demands that TopoHub adds.

use super::GraphFile;
use super::attributes::{Attribute, Attributes};
use super::graph::{Demand, Graph};
use crate::input::{Fault, InputError, Source};
use crate::language::blueprint::{Blueprint, TopologyModel};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::value::RawValue;
use std::collections::BTreeMap;

/// What the nodes' `pos` is.
#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Positions {
    /// Longitude and latitude, from which latencies come.
    Degrees,
    /// Where they were drawn.
    Drawing,
}

#[derive(Deserialize, JsonSchema)]
struct Reading {
    /// What the nodes' `pos` is; by default `degrees`, unless they lie about the origin and no edge has a `dist`.
    positions: Option<Positions>,
}

/// Routers and demands from networkx's node-link JSON, such as TopoHub's.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct NodeLink(GraphFile, Reading);

impl TopologyModel for NodeLink {
    fn build(self, blueprint: &mut Blueprint) -> Result<(), Fault> {
        self.0
            .build(|source| read(source, self.1.positions), blueprint)
    }
}

/// Layouts start at the origin or surround it, where the globe has only sea. Networks that span the globe do too,
/// but reach far to the west.
fn looks_drawn(graph: &Graph) -> bool {
    let positions = Vec::from_iter(graph.sites.iter().filter_map(|site| site.position));
    let range = |of: fn(&(f64, f64)) -> f64| {
        let values = || positions.iter().map(of);
        (
            values().fold(f64::INFINITY, f64::min),
            values().fold(f64::NEG_INFINITY, f64::max),
        )
    };
    let (south, north) = range(|place| place.0);
    let (west, east) = range(|place| place.1);
    let reach = ((north - south).max(east - west) / 2.0).max(1.0);
    let gap = south.max(-north).max(west).max(-east);
    gap <= reach && !(west < -30.0 && east - west > 100.0)
}

/// Values are kept as slices of the file, so that errors can point at them.
type Object<'a> = BTreeMap<String, &'a RawValue>;

#[derive(Deserialize)]
struct Content<'a> {
    #[serde(default)]
    directed: bool,
    #[serde(default, borrow)]
    graph: Object<'a>,
    #[serde(borrow)]
    nodes: Vec<&'a RawValue>,
    #[serde(borrow, alias = "links")]
    edges: Vec<&'a RawValue>,
}

fn parse<'a, T: Deserialize<'a>>(
    source: &Source,
    value: &'a RawValue,
    wanted: &str,
) -> Result<T, InputError> {
    serde_json::from_str(value.get())
        .map_err(|_| source.error(value.get(), format!("expected {wanted} here")))
}

fn attributes<'a>(source: &'a Source, object: &'a RawValue) -> Result<Attributes<'a>, InputError> {
    let mut entries = Vec::from_iter(parse::<Object>(source, object, "an object")?);
    if let Some(&(_, position)) = entries
        .iter()
        .find(|(key, value)| key == "pos" && value.get() != "null")
    {
        let [longitude, latitude] = parse(source, position, "[longitude, latitude]")?;
        entries.extend([("lon".into(), longitude), ("lat".into(), latitude)]);
    }
    let attribute = |(key, value): (String, &'a RawValue)| Attribute {
        key: key.into(),
        value: serde_json::from_str::<Option<String>>(value.get())
            .map_or(value.get().into(), |text| text.unwrap_or_default().into()),
        offset: source.offset_of(value.get()),
    };
    Ok(Attributes {
        source,
        list: entries.into_iter().map(attribute).collect(),
        offset: source.offset_of(object.get()),
    })
}

fn read(source: &Source, positions: Option<Positions>) -> Result<Graph, InputError> {
    let file: Content = serde_json::from_str(source.text()).map_err(|error| {
        source.error_on_line(
            error.line(),
            error.column(),
            format!("this is not node-link JSON: {error}"),
        )
    })?;
    let mut graph = Graph {
        directed: file.directed,
        ..Graph::default()
    };
    let mut has_pos = false;
    let mut has_distances = false;
    for node in file.nodes {
        let node = attributes(source, node)?;
        has_pos |= node.text(&["pos"]).is_some() && node.text(&["latitude"]).is_none();
        graph.sites.push(node.site(node.required("id")?)?);
    }
    for edge in file.edges {
        let edge = attributes(source, edge)?;
        graph
            .lines
            .push(edge.line([edge.required("source")?, edge.required("target")?])?);
        has_distances |= edge.text(&["dist"]).is_some();
    }
    graph.is_drawing = positions == Some(Positions::Drawing);
    if positions.is_none() && has_pos && !has_distances && looks_drawn(&graph) {
        graph.is_drawing = true;
        graph.assumptions.push(
            "the positions are a drawing's, and give no latency; if not, add `positions: degrees`"
                .into(),
        );
    }
    let rows = file
        .graph
        .get("demands")
        .map(|&rows| parse::<Object>(source, rows, "{from: {to: demand}}"))
        .transpose()?;
    for (from, row) in rows.unwrap_or_default() {
        for (to, value) in parse::<Object>(source, row, "{to: demand}")? {
            let offset = source.offset_of(value.get());
            graph.demands.push(Demand {
                ends: [from.clone(), to],
                value: parse(source, value, "a number")?,
                offset,
            });
        }
    }
    Ok(graph)
}
