//! The forwarding delay of switches.
//!
//! A pipeline of constant length before the queues is the same as a longer link. Routes, ideal times, PFC's
//! headroom and the lookahead then all allow for it.

use crate::output::provenance::ForwardingDelay;
use paceline_core::model::Network;
use paceline_core::network::Link;
use paceline_core::units::{Invalid, NodeId, Time};
use paceline_models::routing::Role;
use std::collections::BTreeMap;
use std::sync::Arc;

pub(super) fn add(network: &mut Network, delay: Time) -> Result<ForwardingDelay, Invalid> {
    let is_switch = |&node: &NodeId| match Role::of(network, node) {
        Role::Other => network.topology().degree(node) > 1,
        role => role == Role::Switch,
    };
    let nodes = network.topology().nodes().filter(is_switch).collect();
    let delays = ForwardingDelay { delay, nodes };
    // Each old link is kept beside its replacement, so no address comes twice.
    let mut replacements = BTreeMap::new();
    for (link, side) in network.topology().directions() {
        let to = network.topology().ends(link, side).1;
        if delays.nodes.binary_search(&to).is_ok() {
            let old = network.topology().link(link, side);
            let (_, new) = replacements
                .entry(Arc::as_ptr(old))
                .or_insert_with(|| (old.clone(), lengthened(old, delay)));
            network.replace_link(link, side, new.clone());
        }
    }
    Invalid::unless(
        !replacements.is_empty(),
        "delay",
        "have a switch to apply to; routers have none",
    )?;
    Ok(delays)
}

fn lengthened(link: &Link, delay: Time) -> Arc<Link> {
    let mut link = link.clone();
    for wire in link
        .changes
        .iter_mut()
        .map(|change| &mut change.wire)
        .chain([&mut link.wire])
    {
        wire.latency = wire.latency.saturating_add(delay);
    }
    Arc::new(link)
}
