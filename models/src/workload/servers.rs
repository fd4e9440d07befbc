//! Finds which hosts share a server.
//!
//! A server's NVLink is a switch that only hosts are linked to. It is the fastest such of a host that has other links too.

use crate::host::Host;
use crate::program::Place;
use paceline_core::model::Network;
use paceline_core::units::NodeId;
use std::collections::BTreeMap;

pub(super) fn places(hosts: &[NodeId], network: &Network) -> Vec<Place> {
    let topology = network.topology();
    let is_host = |node: &NodeId| network.model::<Host>(*node).is_some();
    let hosts_around = |switch: NodeId| {
        let exits = topology.exits(switch).into_iter();
        let mut peers = Vec::from_iter(exits.map(|(link, side)| topology.ends(link, side).1));
        peers.sort_unstable();
        peers.dedup();
        (!is_host(&switch) && peers.iter().all(is_host)).then_some(peers)
    };
    let mut known = BTreeMap::new();
    let place = |&host: &NodeId| {
        let exits = topology.exits(host);
        let peers = exits.iter().map(|&(link, side)| {
            let rate = topology.link(link, side).wire.capacity.mean_rate();
            (rate, topology.ends(link, side).1)
        });
        let in_server = |(rate, switch): (_, NodeId)| {
            let around = known.entry(switch).or_insert_with(|| hosts_around(switch));
            Some((rate, switch, around.as_ref()?.binary_search(&host).ok()?))
        };
        let others = peers.clone().filter(|_| exits.len() > 1);
        let nvlink = others.filter_map(in_server).max();
        let server = nvlink.map(|(_, switch, _)| switch);
        Place {
            server,
            rail: nvlink.map_or(0, |(.., index)| index as u32),
            leaf: peers.map(|peer| peer.1).find(|&peer| Some(peer) != server),
        }
    };
    hosts.iter().map(place).collect()
}

/// The NVLink switch of each host's server, if it has one.
pub fn servers(hosts: &[NodeId], network: &Network) -> Vec<Option<NodeId>> {
    let places = places(hosts, network).into_iter();
    places.map(|place| place.server).collect()
}
