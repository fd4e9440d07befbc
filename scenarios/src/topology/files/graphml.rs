//! GraphML. Keys are found by their `attr.name`, since their ids differ from file to file.

use super::attributes::{Attribute, Attributes};
use super::graph::Graph;
use crate::input::{InputError, Source, limits};
use roxmltree::{Document, Node, ParsingOptions};
use std::collections::BTreeMap;

pub(super) fn read(source: &Source) -> Result<Graph, InputError> {
    refuse_deep_elements(source)?;
    let options = ParsingOptions {
        allow_dtd: true,
        ..ParsingOptions::default()
    };
    let xml = Document::parse_with_options(source.text(), options).map_err(|error| {
        let message = format!("this is not valid XML: {error}");
        match error {
            roxmltree::Error::UnexpectedEndOfStream | roxmltree::Error::UnclosedRootNode => {
                source.error_at(usize::MAX, message)
            }
            _ => source.error_on_line(error.pos().row as usize, error.pos().col as usize, message),
        }
    })?;
    let named = |name| {
        xml.descendants()
            .filter(move |element| element.tag_name().name() == name)
    };
    let Some(outermost) = named("graph").next() else {
        return Err(source.error_at(0, "this is not GraphML: it has no <graph> element"));
    };
    if let Some(hyperedge) = named("hyperedge").next() {
        return Err(source.error_at(
            hyperedge.range().start,
            "a <hyperedge> cannot be a link, which has two ends",
        ));
    }
    let reader = Reader {
        source,
        keys: named("key")
            .filter_map(|key| Some((key.attribute("id")?, key)))
            .collect(),
    };

    let mut graph = Graph {
        directed: outermost.attribute("edgedefault") == Some("directed"),
        ..Graph::default()
    };
    for node in named("node") {
        graph
            .sites
            .push(reader.attributes(node).site(reader.required(node, "id")?)?);
    }
    for edge in named("edge") {
        graph.lines.push(reader.attributes(edge).line([
            reader.required(edge, "source")?,
            reader.required(edge, "target")?,
        ])?);
    }
    Ok(graph)
}

/// The XML parser recurses once for each level.
fn refuse_deep_elements(source: &Source) -> Result<(), InputError> {
    let mut depth = 0usize;
    let too_deep = source.text().split('<').skip(1).find(|rest| {
        let tag = rest.split('>').next().unwrap_or(rest);
        depth = match tag.bytes().next() {
            Some(b'/') => depth.saturating_sub(1),
            Some(b'?' | b'!') => depth,
            _ => depth + usize::from(!tag.ends_with('/')),
        };
        depth > limits::NESTING
    });
    too_deep.map_or(Ok(()), |tag| {
        Err(source.error(
            tag,
            format!("elements are nested more than {} deep", limits::NESTING),
        ))
    })
}

struct Reader<'a> {
    source: &'a Source,
    keys: BTreeMap<&'a str, Node<'a, 'a>>,
}

impl<'a> Reader<'a> {
    fn required(&self, element: Node<'a, 'a>, name: &str) -> Result<&'a str, InputError> {
        let missing = || format!("this <{}> has no `{name}`", element.tag_name().name());
        element
            .attribute(name)
            .ok_or_else(|| self.source.error_at(element.range().start, missing()))
    }

    /// An element's data, followed by the defaults of the keys for its kind.
    fn attributes(&self, element: Node<'a, 'a>) -> Attributes<'a> {
        let children = |parent: Node<'a, 'a>, name| {
            parent
                .children()
                .filter(move |child| child.tag_name().name() == name)
        };
        let own = children(element, "data").filter_map(|data| Some((data.attribute("key")?, data)));
        let applies = |key: &Node| {
            key.attribute("for")
                .is_none_or(|kind| kind == "all" || kind == element.tag_name().name())
        };
        let defaults = self.keys.iter().filter(|(_, key)| applies(key));
        let defaults =
            defaults.filter_map(|(&id, &key)| Some((id, children(key, "default").next()?)));
        let attribute = |(id, holder): (&'a str, Node<'a, 'a>)| Attribute {
            key: self
                .keys
                .get(id)
                .and_then(|key| key.attribute("attr.name"))
                .unwrap_or(id)
                .into(),
            value: holder.text().unwrap_or_default().into(),
            offset: holder.first_child().unwrap_or(holder).range().start,
        };
        // yEd keeps a node's label among its graphics.
        let graphics = children(element, "data").flat_map(|data| data.descendants());
        let labels = graphics
            .filter(|part| part.tag_name().name() == "NodeLabel")
            .map(|label| ("name", label));
        Attributes {
            source: self.source,
            list: own
                .chain(defaults)
                .map(attribute)
                .chain(labels.map(attribute))
                .collect(),
            offset: element.range().start,
        }
    }
}
