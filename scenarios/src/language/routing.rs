//! The `routing` of a scenario.

use super::Nodes;
use super::setup::{Choice, RoutingChoice};
use crate::routing::{StaticRoute, WithStaticRoutes};
use crate::topology::Blueprint;
use crate::{Fault, Internet, NodeId, Part, Port, limits};
use schemars::JsonSchema;
use serde::Deserialize;
use std::num::NonZeroU16;
use std::sync::Arc;

/// The keys that go with any way of routing.
#[derive(JsonSchema)]
#[expect(dead_code, reason = "only its schema is used; the keys are read one by one")]
pub(super) struct SharedKeys {
    /// The most links that a packet may cross. By default no path without a loop reaches it.
    hop_limit: Option<NonZeroU16>,
    /// Routes that hold whatever the routing finds, and whatever fails.
    r#static: Option<Vec<Route>>,
}

#[derive(Deserialize, JsonSchema)]
struct Route {
    /// The nodes that have the route.
    at: Part<Nodes>,
    /// The destinations.
    to: Part<Nodes>,
    /// The neighbours to send to, among which flows choose.
    via: Part<Nodes>,
}

pub(super) fn configure(
    blueprint: &Blueprint,
    part: Option<Part<Choice<RoutingChoice>>>,
    internet: &mut Internet,
) -> Result<(), Fault> {
    let (setup, document) = (blueprint.setup(), blueprint.setup().document());
    let Some(Part { place, .. }) = part else {
        internet.routing = setup.default_of(&setup.registry.routings)?;
        return Ok(());
    };
    let base = setup.choose(&setup.registry.routings, place, &["type", "hop_limit", "static"])?;
    let hop_limit = document
        .get(place, "hop_limit")
        .map(|place| document.read::<Option<NonZeroU16>>(place))
        .transpose()?;
    internet.hop_limit = hop_limit.flatten().map(NonZeroU16::get);

    let mut routes = Vec::new();
    for route in
        document.get(place, "static").map_or(Ok(Vec::new()), |place| document.read::<Vec<Route>>(place))?
    {
        let [senders, destinations, via] =
            [route.at, route.to, route.via].map(|nodes| blueprint.nodes(nodes));
        let (senders, destinations, via) = (senders?, destinations?, via?);
        let count = routes.len() as u64 + senders.len() as u64 * destinations.len() as u64;
        limits::check(count, limits::STATIC_ROUTES, "static routes")
            .map_err(|message| route.to.fault(message))?;
        for at in senders {
            let ports = ports_to(blueprint, at, &via).map_err(|message| route.via.fault(message))?;
            routes.extend(destinations.iter().map(|&to| StaticRoute { at, to, ports: ports.clone() }));
        }
    }
    internet.routing = if routes.is_empty() { base } else { Box::new(WithStaticRoutes { base, routes }) };
    Ok(())
}

fn ports_to(blueprint: &Blueprint, at: NodeId, neighbours: &[NodeId]) -> Result<Arc<[Port]>, String> {
    let topology = blueprint.network().topology();
    let exits = topology
        .exits(at)
        .into_iter()
        .filter(|&(link, side)| neighbours.contains(&topology.ends(link, side).1));
    let ports: Arc<[Port]> = exits.map(|(link, side)| topology.port(link, side)).collect();
    if ports.is_empty() {
        Err(format!("`{}` has no link to this", topology.names().of(at)))
    } else {
        Ok(ports)
    }
}
