//! Node names. A group keeps one stem for all its members, so a million hosts cost no more than one.

use crate::units::{NodeId, NodeRange};
use core::fmt::NumBuffer;
use std::collections::BTreeMap;
use std::fmt;

#[derive(Clone, Debug)]
struct Stem {
    text: String,
    nodes: NodeRange,
    numbered: bool,
}

impl Stem {
    fn member(&self, suffix: &str) -> Option<NodeId> {
        let canonical = suffix == "0" || suffix.starts_with(|c| matches!(c, '1'..='9'));
        let index = suffix
            .parse()
            .ok()
            .filter(|&index| canonical && self.numbered && index < self.nodes.count)?;
        Some(self.nodes.at(index))
    }

    fn names_in_use(&self) -> impl Iterator<Item = String> {
        // Two numbered stems share a name only if they share the first name of one of them.
        [
            Some(self.text.clone()),
            self.numbered.then(|| format!("{}0", self.text)),
        ]
        .into_iter()
        .flatten()
    }
}

/// The names of nodes and of groups of nodes.
#[derive(Clone, Debug, Default)]
pub struct Names {
    stems: Vec<Stem>,
    by_text: BTreeMap<String, usize>,
}

impl Names {
    /// How many nodes there are.
    pub fn count(&self) -> u32 {
        self.stems
            .last()
            .map_or(0, |stem| stem.nodes.first.0 + stem.nodes.count)
    }

    /// Names one more node, or with a `count` the group `name0`, `name1` and so on.
    /// The error is a name that is already taken.
    pub fn add(&mut self, name: &str, count: Option<u32>) -> Result<NodeRange, String> {
        let nodes = NodeRange {
            first: NodeId(self.count()),
            count: count.unwrap_or(1),
        };
        let stem = Stem {
            text: name.to_owned(),
            nodes,
            numbered: count.is_some(),
        };
        let longer = (stem
            .numbered
            .then(|| self.by_text.range(format!("{name}0")..format!("{name}:"))))
        .into_iter()
        .flatten()
        .flat_map(|(_, &index)| self.stems[index].names_in_use())
        .filter(|other| stem.member(&other[name.len()..]).is_some());
        if let Some(taken) = stem
            .names_in_use()
            .filter(|own| self.find(own).is_some())
            .chain(longer)
            .next()
        {
            return Err(taken);
        }
        self.by_text.insert(stem.text.clone(), self.stems.len());
        self.stems.push(stem);
        Ok(nodes)
    }

    /// The node or the group that has this name.
    pub fn find(&self, name: &str) -> Option<NodeRange> {
        let stem = |text: &str| self.by_text.get(text).map(|&index| &self.stems[index]);
        stem(name).map(|stem| stem.nodes).or_else(|| {
            let digits = name
                .bytes()
                .rev()
                .take(10)
                .take_while(u8::is_ascii_digit)
                .count();
            let first = (name.len() - digits..name.len())
                .find_map(|at| stem(&name[..at])?.member(&name[at..]))?;
            Some(NodeRange { first, count: 1 })
        })
    }

    /// A node's name.
    pub fn of(&self, node: NodeId) -> impl fmt::Display + use<'_> {
        Name(self.stem_of(node), node)
    }

    /// The group that a node was added in, or the node alone.
    pub fn group_of(&self, node: NodeId) -> NodeRange {
        self.stem_of(node).nodes
    }

    /// The name of each group and of each node outside a group.
    pub fn groups(&self) -> impl Iterator<Item = (&str, NodeRange)> {
        self.stems
            .iter()
            .map(|stem| (stem.text.as_str(), stem.nodes))
    }

    fn stem_of(&self, node: NodeId) -> &Stem {
        assert!(node.0 < self.count(), "there is no node number {}", node.0);
        &self.stems[self.stems.partition_point(|stem| stem.nodes.first <= node) - 1]
    }
}

struct Name<'a>(&'a Stem, NodeId);

impl fmt::Display for Name<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self(stem, node) = self;
        f.write_str(&stem.text)?;
        if stem.numbered {
            f.write_str((node.0 - stem.nodes.first.0).format_into(&mut NumBuffer::new()))
        } else {
            Ok(())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use std::collections::BTreeSet;

    proptest! {
            #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

            #[test]
            fn a_name_is_refused_exactly_when_it_is_taken(
                entries in prop::collection::vec(("a[012]{0,2}", prop::option::of(1..130u32)), 1..6)
            ) {
    let mut names = Names::default();
    let mut taken = BTreeSet::new();
                for (stem, count) in entries {
                    let members = (0..count.unwrap_or(0)).map(|index| format!("{stem}{index}"));
                    let wanted: BTreeSet<_> = members.chain([stem.clone()]).collect();
                    let added = names.add(&stem, count);
                    prop_assert_eq!(added.is_ok(), taken.is_disjoint(&wanted));
                    for node in added.iter().flat_map(|nodes| nodes.iter()) {
                        prop_assert_eq!(names.find(&names.of(node).to_string()).map(|found| found.first), Some(node));
                    }
                    if added.is_ok() {
                        taken.extend(wanted);
                    }
                }
            }
        }
}
