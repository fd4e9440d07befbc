//! The ways in which a scenario names links.

use crate::input::suggest::unknown;
use crate::input::{Fault, Part};
use crate::language::Nodes;
use crate::language::blueprint::Blueprint;
use paceline_core::units::{LinkId, NodeId, Side};
use schemars::JsonSchema;
use serde::Deserialize;
use std::collections::BTreeSet;

/// Links: a name, `all`, their two ends, or one of several between the same ends as `{between: [a, b], index: 1}`.
#[derive(JsonSchema)]
#[schemars(extend("title" = "a name, or [a, b]", "type" = ["string", "number", "array", "object"], "additionalProperties" = true))]
pub(crate) struct LinkName;

#[derive(Deserialize)]
struct OneOfSeveral {
    between: [Part<Nodes>; 2],
    index: usize,
}

pub(crate) type Direction = (LinkId, Side);

impl Blueprint<'_> {
    /// The links that a part names, each in the direction that counts as forward.
    pub(crate) fn links(&self, name: Part<LinkName>) -> Result<Vec<Direction>, Fault> {
        let document = self.setup().document();
        let names = &self.link_names;
        if let Some(text) = document.text(name.place) {
            let all = || (text == "all").then(|| self.network.topology().links().collect());
            let links: Vec<_> = names.get(text).cloned().or_else(all).ok_or_else(|| {
                name.fault(
                    unknown("link", text, names.keys())
                        + "\na link without a name goes by its ends, as [a, b]",
                )
            })?;
            return Ok(links
                .into_iter()
                .map(|link| (link, Side::Forward))
                .collect());
        }
        let ([from, to], index) = match document.is_map(name.place) {
            true => document
                .read(name.place)
                .map(|OneOfSeveral { between, index }| (between, Some(index)))?,
            false => (document.read(name.place)?, None),
        };
        let links = self.directions_between(&self.nodes(from)?, &self.nodes(to)?);
        match (index, links.len()) {
            (_, 0) => Err(name.fault("there is no link between these nodes")),
            (Some(index), count) if index >= count => Err(name.fault(format!(
                "there is no index {index} among {count} links; the first is 0"
            ))),
            (Some(index), _) => Ok(vec![links[index]]),
            (None, _) => Ok(links),
        }
    }

    pub(crate) fn directions_between(&self, from: &[NodeId], to: &[NodeId]) -> Vec<Direction> {
        let topology = self.network.topology();
        let to = BTreeSet::from_iter(to);
        let exits = from.iter().flat_map(|&node| topology.exits(node));
        exits
            .filter(|&(link, side)| to.contains(&topology.ends(link, side).1))
            .collect()
    }
}
