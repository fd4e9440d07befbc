//! The topology files of the HPCC simulator, of ns3-datacenter, and of SimAI, which adds NVSwitches.

use crate::input::columns::{lines, quantity, whole};
use crate::input::{Fault, InputError, Part, Source, limits};
use crate::language::blueprint::{Blueprint, TopologyModel};
use crate::language::{File, Settled};
use paceline_core::network::Capacity;
use paceline_core::units::{Fraction, NodeId, NodeRange};
use paceline_models::routing::StaticRoute;
use schemars::JsonSchema;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

/// The groups `host`, `switch` and `nvswitch`, each numbered from 0, from a file of HPCC's, ns3-datacenter's or SimAI's.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Hpcc {
    /// The file.
    file: Part<File>,
}

const GROUPS: [(&str, &str); 3] = [
    ("host", "host"),
    ("nvswitch", "switch"),
    ("switch", "switch"),
];

/// Each node's group, and the count of links with the word that gives it.
fn read_nodes<'a>(
    source: &'a Source,
    lines: &mut impl Iterator<Item = Vec<&'a str>>,
) -> Result<(Vec<u8>, &'a str), InputError> {
    let (nodes, nvswitches, switches, links) = match lines.next().as_deref() {
        Some(&[nodes, switches, links] | &[nodes, switches, _, links]) => (nodes, "0", switches, links),
        // Some of ns3-datacenter's programs add two rates, where SimAI ends with a name.
        Some(&[nodes, switches, _, links, _, rate]) if rate.parse().is_ok_and(|bps: f64| bps >= 1e6) => (nodes, "0", switches, links),
        Some(&[nodes, _, nvswitches, switches, links, _]) => (nodes, nvswitches, switches, links),
        _ => return Err(source.error_at(0, "the first line must be `nodes switches links`, ns3-datacenter's `nodes switches tors links`, or SimAI's `nodes gpus_per_server nvswitches switches links gpu_type`")),
    };
    let [count, nvswitches, others] =
        [nodes, nvswitches, switches].map(|word| whole(source, word, "a count of nodes"));
    let count = count?;
    let nvswitches = nvswitches?;
    limits::check(count, limits::NODES, "nodes").map_err(|message| source.error(nodes, message))?;
    let mut groups = vec![0; count as usize];
    let mut listed = 0;
    let all = nvswitches.saturating_add(others?);
    while listed < all {
        for word in lines.next().ok_or_else(|| {
            source.error(
                switches,
                format!("the file declares {all} switches, and lists {listed}"),
            )
        })? {
            let group = groups
                .get_mut(whole(source, word, "a switch's number")? as usize)
                .filter(|group| **group == 0 && listed < all);
            let wrong = || {
                source.error(
                    word,
                    format!("expected {all} different switches, with numbers below {count}"),
                )
            };
            *group.ok_or_else(wrong)? = if listed < nvswitches { 1 } else { 2 };
            listed += 1;
        }
    }
    Ok((groups, links))
}

impl TopologyModel for Hpcc {
    fn build(self, blueprint: &mut Blueprint) -> Result<(), Fault> {
        let source = &blueprint.setup().file(self.file)?;
        let mut lines = lines(source);
        let (groups, declared) = read_nodes(source, &mut lines)?;
        let mut nodes = vec![NodeId(0); groups.len()];
        let mut ranges = [None; 3];
        for (group, (name, model)) in GROUPS.into_iter().enumerate() {
            let members = Vec::from_iter(
                (0..groups.len()).filter(|&number| usize::from(groups[number]) == group),
            );
            if !members.is_empty() {
                let range =
                    ranges[group].insert(blueprint.group(name, members.len() as u64, model)?);
                for (number, node) in members.into_iter().zip(range.iter()) {
                    nodes[number] = node;
                }
            }
        }
        if let Some(first) = groups
            .iter()
            .position(|&group| group == 0)
            .filter(|_| !groups.is_sorted_by_key(|&group| group > 0))
        {
            blueprint.assume(format!(
                "hosts are named in the order of their numbers, so host0 is node {first} of the file"
            ));
        }
        let count = whole(source, declared, "the count of links")?;
        let mut kinds = BTreeMap::new();
        for found in 0..count {
            let words = lines.next().ok_or_else(|| {
                source.error(
                    declared,
                    format!("the file declares {count} links, and has {found}"),
                )
            })?;
            let &[a, b, rate, delay, loss] = &words[..] else {
                return Err(source
                    .error(
                        words[0],
                        format!(
                            "link {} of {count} must be `a b rate delay error_rate`",
                            found + 1
                        ),
                    )
                    .into());
            };
            let node = |word| {
                let node = nodes.get(whole(source, word, "a node's number")? as usize);
                node.copied().ok_or_else(|| {
                    source.error(
                        word,
                        format!(
                            "there is no node {word}, as the file declares {}",
                            nodes.len()
                        ),
                    )
                })
            };
            let kind = match kinds.entry([rate, delay, loss]) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => {
                    // A rate of no errors says nothing against a loss under `defaults.link`.
                    let loss = Some(quantity::<Fraction>(source, loss, "")?)
                        .filter(|&loss| loss > Fraction::default());
                    // ns-3 takes a bare number for bits a second.
                    let unit = if rate.parse::<f64>().is_ok() {
                        "bps"
                    } else {
                        ""
                    };
                    let capacity = Some(Capacity::Rate(quantity(source, rate, unit)?));
                    let latency = Some(quantity(source, delay, "")?);
                    let settings = Settled {
                        capacity,
                        latency,
                        loss: loss.map(Into::into),
                        ..Settled::default()
                    };
                    new.insert(blueprint.kind_of([settings.clone(), settings])?)
                }
            };
            blueprint
                .link(node(a)?, node(b)?, kind)
                .map_err(|fault| source.error(a, fault))?;
        }
        blueprint.note(
            lines.count(),
            "line",
            &format!("after the {count} links that the file declares, passed over"),
        );
        blueprint.numbered = nodes;
        if let Some(nvswitches) = ranges[1] {
            prefer_nvlink(nvswitches, blueprint);
        }
        Ok(())
    }
}

/// Keeps traffic within a server on its NVSwitch, where a top-of-rack switch would be as few hops away.
fn prefer_nvlink(nvswitches: NodeRange, blueprint: &mut Blueprint) {
    let topology = blueprint.network.topology();
    let neighbours = |node| {
        Vec::from_iter(
            topology
                .exits(node)
                .into_iter()
                .map(|(link, side)| (topology.ends(link, side).1, topology.port(link, side))),
        )
    };
    for gpus in nvswitches
        .iter()
        .map(neighbours)
        .filter(|gpus| gpus.len() <= 256)
    {
        let exits = Vec::from_iter(gpus.iter().map(|gpu| (gpu.0, neighbours(gpu.0))));
        for ((at, own), (to, theirs)) in exits
            .iter()
            .flat_map(|a| exits.iter().map(move |b| (a, b)))
            .filter(|(a, b)| a.0 != b.0)
        {
            let shared = own
                .iter()
                .filter(|exit| theirs.iter().any(|other| other.0 == exit.0));
            let (nvlinks, others): (Vec<_>, Vec<_>) =
                shared.partition(|exit| nvswitches.contains(exit.0));
            if !others.is_empty() {
                blueprint.static_routes.push(StaticRoute {
                    at: *at,
                    to: *to,
                    ports: nvlinks.iter().map(|exit: &&(NodeId, _)| exit.1).collect(),
                });
            }
        }
    }
}
