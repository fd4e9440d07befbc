//! The ways in which a scenario names links.

use crate::input::suggest::unknown;
use crate::input::{Fault, Part};
use crate::language::Nodes;
use crate::language::blueprint::Blueprint;
use paceline_core::random::Stream;
use paceline_core::units::{LinkId, NodeId, Side};
use schemars::JsonSchema;
use serde::Deserialize;

/// Links: a name, `all`, their two ends, or some of those between two ends, as `{between: [a, b], index: 1}` or `{between: [a, b], count: 8, pick: random}`.
#[derive(JsonSchema)]
#[schemars(extend("title" = "a name, or [a, b]", "type" = ["string", "number", "array", "object"], "additionalProperties" = true))]
pub(crate) struct LinkName;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Pick {
    InOrder,
    Random,
}

#[derive(Deserialize)]
struct Selection {
    between: [Part<Nodes>; 2],
    index: Option<usize>,
    count: Option<usize>,
    pick: Option<Pick>,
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
        let between = |[from, to]: [Part<Nodes>; 2]| {
            let links = self.directions_between(&self.nodes(from)?, &self.nodes(to)?);
            match links.is_empty() {
                true => Err(name.fault("there is no link between these nodes")),
                false => Ok(links),
            }
        };
        if !document.is_map(name.place) {
            return between(document.read(name.place)?);
        }
        let selection: Selection = document.read(name.place)?;
        let links = between(selection.between)?;
        self.select(links, selection)
            .map_err(|message| name.fault(message))
    }

    fn select(
        &self,
        mut links: Vec<Direction>,
        selection: Selection,
    ) -> Result<Vec<Direction>, String> {
        let all = links.len();
        match (selection.index, selection.count, selection.pick) {
            (Some(index), None, None) if index < all => Ok(vec![links[index]]),
            (Some(index), None, None) => Err(format!(
                "there is no index {index} among {all} links; the first is 0"
            )),
            (None, Some(count), pick) if count <= all => {
                // Neither the order of the ends nor the event changes the choice, so another can restore the same links.
                links.sort_by_key(|direction| direction.0);
                links.dedup_by_key(|direction| direction.0);
                if let Some(Pick::Random) = pick {
                    let first = links[0].0.0.to_string();
                    Stream::named(self.network.seed, &["links", &first]).shuffle(&mut links);
                }
                links.truncate(count);
                Ok(links)
            }
            (None, Some(count), _) => Err(format!(
                "`count` is {count}, and there are {all} links between these nodes"
            )),
            _ => Err(
                "beside `between` there must be an `index`, or a `count` and perhaps a `pick`"
                    .into(),
            ),
        }
    }

    pub(crate) fn directions_between(&self, from: &[NodeId], to: &[NodeId]) -> Vec<Direction> {
        self.network.topology().directions_between(from, to)
    }
}
