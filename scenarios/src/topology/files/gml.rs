//! GML: lists of keys and values, in which a value is a number, a quoted text, or a list in brackets.

use super::attributes::{Attribute, Attributes};
use super::graph::Graph;
use super::tokens::Tokens;
use crate::input::{InputError, Source, limits};

/// A list: its plain values, and the lists inside it with their keys.
pub(super) struct List<'a> {
    pub values: Attributes<'a>,
    lists: Vec<(&'a str, List<'a>)>,
}

impl<'a> List<'a> {
    /// Reads up to the closing bracket of the list that `opener` began, or without one to the end.
    fn read(
        tokens: &mut Tokens<'a>,
        opener: Option<&'a str>,
        depth: usize,
    ) -> Result<Self, InputError> {
        let source = tokens.source;
        let values = Attributes {
            source,
            list: Vec::new(),
            offset: opener.map_or(0, |key| source.offset_of(key)),
        };
        let mut list = Self {
            values,
            lists: Vec::new(),
        };
        loop {
            let key = match (tokens.next()?, opener) {
                (None, None) | (Some("]"), Some(_)) => return Ok(list),
                (None, Some(key)) => {
                    return Err(
                        source.error(key, format!("the file ends before the `]` of this `{key}`"))
                    );
                }
                (Some(key), _) if key.starts_with(|c: char| c.is_alphabetic() || c == '_') => key,
                (Some(other), _) => {
                    return Err(
                        source.error(other, "this is not valid GML: a key was expected here")
                    );
                }
            };
            match tokens.next()? {
                Some("[") if depth >= limits::NESTING => {
                    return Err(source.error(
                        key,
                        format!("lists are nested more than {} deep", limits::NESTING),
                    ));
                }
                Some("[") => list
                    .lists
                    .push((key, Self::read(tokens, Some(key), depth + 1)?)),
                None | Some("]") => {
                    return Err(
                        source.error(key, format!("this is not valid GML: `{key}` has no value"))
                    );
                }
                Some(token) => {
                    let value = html_escape::decode_html_entities(token.trim_matches('"'));
                    list.values.list.push(Attribute {
                        key: key.into(),
                        value,
                        offset: source.offset_of(token),
                    });
                }
            }
        }
    }

    pub fn named(&self, name: &str) -> impl Iterator<Item = &Self> {
        self.lists
            .iter()
            .filter(move |(key, _)| key.eq_ignore_ascii_case(name))
            .map(|(_, list)| list)
    }
}

/// The file's `graph`.
pub(super) fn parse(source: &Source) -> Result<List<'_>, InputError> {
    let top = List::read(&mut Tokens::new(source, ['[', ']']), None, 0)?;
    let graph = top
        .lists
        .into_iter()
        .find(|(key, _)| key.eq_ignore_ascii_case("graph"));
    graph
        .map(|(_, graph)| graph)
        .ok_or_else(|| source.error_at(0, "this is not GML: it has no `graph [ ... ]`"))
}

pub(super) fn graph(list: &List) -> Result<Graph, InputError> {
    let sites = list
        .named("node")
        .map(|node| node.values.site(node.values.required("id")?));
    let lines = list.named("edge").map(|edge| {
        edge.values.line([
            edge.values.required("source")?,
            edge.values.required("target")?,
        ])
    });
    let directed = list.values.text(&["directed"]) == Some("1");
    Ok(Graph {
        sites: sites.collect::<Result<_, _>>()?,
        lines: lines.collect::<Result<_, _>>()?,
        directed,
        ..Graph::default()
    })
}

pub(super) fn read(source: &Source) -> Result<Graph, InputError> {
    graph(&parse(source)?)
}
