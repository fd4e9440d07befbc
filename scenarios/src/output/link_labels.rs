//! What links are called in results, beside their ends.

use paceline_core::network::Topology;
use paceline_core::units::{LinkId, Side};
use std::collections::BTreeMap;

/// The name of each link that has one of its own, and a number for each other that has a parallel one.
#[derive(Default)]
pub(crate) struct LinkLabels(BTreeMap<LinkId, String>);

impl LinkLabels {
    pub fn new(topology: &Topology, named: &[(String, LinkId)]) -> Self {
        let with_ends = |link| {
            let (from, to) = topology.ends(link, Side::Forward);
            ((from.min(to), from.max(to)), link)
        };
        let mut links = Vec::from_iter(topology.links().map(with_ends));
        links.sort_unstable();
        let bundles = links
            .chunk_by(|a, b| a.0 == b.0)
            .filter(|bundle| bundle.len() > 1);
        let numbered = bundles.flat_map(|bundle| {
            bundle
                .iter()
                .zip(1..)
                .map(|(&(_, link), number)| (link, format!("#{number}")))
        });
        let mut labels = BTreeMap::from_iter(numbered);
        labels.extend(named.iter().map(|(name, link)| (*link, name.clone())));
        Self(labels)
    }

    pub fn of(&self, link: LinkId) -> &str {
        self.0.get(&link).map_or("", String::as_str)
    }
}

/// One direction of a link, for people to read.
pub(crate) fn direction_label(from: &str, to: &str, label: &str) -> String {
    match label {
        "" => format!("{from} → {to}"),
        label => format!("{from} → {to} ({label})"),
    }
}
