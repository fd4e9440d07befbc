//! The node-link JSON of networkx, which TopoHub uses, with the demands that TopoHub adds.

use super::attributes::{Attribute, Attributes};
use super::graph::{Demand, Graph};
use crate::{InputError, Source};
use serde::Deserialize;
use serde_json::value::RawValue;
use std::collections::BTreeMap;

/// Values are kept as slices of the file, so that errors can point at them.
type Object<'a> = BTreeMap<String, &'a RawValue>;

#[derive(Deserialize)]
struct NodeLink<'a> {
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
    if let Some(&(_, position)) = entries.iter().find(|(key, value)| key == "pos" && value.get() != "null") {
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

pub(super) fn read(source: &Source) -> Result<Graph, InputError> {
    let file: NodeLink = serde_json::from_str(source.text()).map_err(|error| {
        source.error_on_line(error.line(), error.column(), format!("this is not node-link JSON: {error}"))
    })?;
    let mut graph = Graph { directed: file.directed, ..Graph::default() };
    for node in file.nodes {
        let node = attributes(source, node)?;
        graph.sites.push(node.site(node.required("id")?)?);
    }
    for edge in file.edges {
        let edge = attributes(source, edge)?;
        graph.lines.push(edge.line([edge.required("source")?, edge.required("target")?])?);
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
