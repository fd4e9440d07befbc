//! The `routing` of a scenario.

use super::Nodes;
use super::setup::{Choice, RoutingChoice};
use crate::input::{Fault, Part, limits};
use crate::language::blueprint::Blueprint;
use paceline_core::model::Network;
use paceline_core::units::{NodeId, Port, Time};
use paceline_models::internet::Internet;
use paceline_models::ip::Packet;
use paceline_models::routing::{Balance, Role, ShortestPaths, StaticRoute, WithStaticRoutes};
use schemars::JsonSchema;
use serde::Deserialize;
use std::num::NonZeroU16;
use std::sync::Arc;

/// The keys that go with any way of routing.
#[derive(JsonSchema)]
#[expect(
    dead_code,
    reason = "only its schema is used; the keys are read one by one"
)]
pub(super) struct SharedKeys {
    /// The most links that a packet may cross. By default no path without a loop reaches it.
    hop_limit: Option<NonZeroU16>,
    /// Routes that hold whatever the routing finds, and whatever fails.
    r#static: Option<Vec<Route>>,
    /// How packets are spread over equal paths; by default `flow`.
    balance: Option<Spreading>,
    /// The gap that ends a flowlet; by default 50us.
    flowlet_gap: Option<Time>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Spreading {
    /// Each flow keeps to one path, by a hash (ECMP).
    Flow,
    /// Each packet takes one at random.
    Packet,
    /// A flow takes a new one at random after a gap between its packets.
    Flowlet,
    /// Each packet takes the port that will be free first.
    Queue,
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

fn key<T: serde::de::DeserializeOwned>(
    setup: &crate::language::Setup,
    part: Option<Part<Choice<RoutingChoice>>>,
    key: &str,
) -> Result<Option<T>, Fault> {
    part.and_then(|part| setup.document().get(part.place, key))
        .map_or(Ok(None), |place| setup.document().read(place))
}

pub(super) fn configure(
    blueprint: &Blueprint,
    part: Option<Part<Choice<RoutingChoice>>>,
    internet: &mut Internet,
) -> Result<(), Fault> {
    let setup = blueprint.setup();
    let apply = match part {
        Some(part) => setup.choose(
            &setup.registry.routings,
            part.place,
            &["type", "hop_limit", "static", "balance", "flowlet_gap"],
        )?,
        None => setup.default_of(&setup.registry.routings)?,
    };
    apply(internet);
    if let Some(part) = part.filter(|_| internet.protocol.is_some()) {
        check_protocol(blueprint.network()).map_err(|message| part.fault(message))?;
    }
    internet.hop_limit = key(setup, part, "hop_limit")?.map(NonZeroU16::get);
    internet.balance = match (
        key(setup, part, "balance")?,
        key(setup, part, "flowlet_gap")?,
    ) {
        (Some(Spreading::Flowlet), gap) => Balance::Flowlet(gap.unwrap_or(Time::from_micros(50))),
        (_, Some(_)) => {
            let fault = Fault::from(paceline_core::units::Invalid {
                key: "flowlet_gap",
                message: "`flowlet_gap` must go with `balance: flowlet`".into(),
            });
            return Err(part
                .into_iter()
                .fold(fault, |fault, part| fault.within(part.place)));
        }
        (Some(Spreading::Packet), _) => Balance::Packet,
        (Some(Spreading::Queue), _) => Balance::Queue,
        (Some(Spreading::Flow) | None, _) => Balance::Flow,
    };
    let mut routes = blueprint.static_routes.clone();
    for route in key::<Vec<Route>>(setup, part, "static")?.unwrap_or_default() {
        let [senders, destinations, via] =
            [route.at, route.to, route.via].map(|nodes| blueprint.nodes(nodes));
        let senders = senders?;
        let destinations = destinations?;
        let via = via?;
        let count = routes.len() as u64 + senders.len() as u64 * destinations.len() as u64;
        limits::check(count, limits::STATIC_ROUTES, "static routes")
            .map_err(|message| route.to.fault(message))?;
        for at in senders {
            let ports =
                ports_to(blueprint, at, &via).map_err(|message| route.via.fault(message))?;
            routes.extend(destinations.iter().map(|&to| StaticRoute {
                at,
                to,
                ports: ports.clone(),
            }));
        }
    }
    if !routes.is_empty() {
        let base = std::mem::replace(&mut internet.routing, Box::new(ShortestPaths::default()));
        internet.routing = Box::new(WithStaticRoutes { base, routes });
    }
    Ok(())
}

fn check_protocol(network: &Network) -> Result<(), String> {
    let topology = network.topology();
    let is_users_switch = |&node: &NodeId| {
        Role::of(network, node) == Role::Other
            && network.exchanges::<Packet>(node)
            && topology.degree(node) > 1
    };
    if topology.cloud().is_some() {
        Err("a routing protocol needs links, and in a cloud every node reaches every other directly".into())
    } else if network.duration.is_none() {
        Err("a routing protocol goes on for ever, so the scenario needs a `duration`".into())
    } else if let Some(node) = topology.nodes().find(is_users_switch) {
        let name = topology.names().of(node);
        Err(format!(
            "`{name}` cannot run a routing protocol, as its model is a `Node`; make it a `Forwarder`"
        ))
    } else {
        Ok(())
    }
}

fn ports_to(
    blueprint: &Blueprint,
    at: NodeId,
    neighbours: &[NodeId],
) -> Result<Arc<[Port]>, String> {
    let topology = blueprint.network().topology();
    let exits = blueprint.directions_between(&[at], neighbours).into_iter();
    let ports: Arc<[Port]> = exits
        .map(|(link, side)| topology.port(link, side))
        .collect();
    if ports.is_empty() {
        Err(format!("`{}` has no link to this", topology.names().of(at)))
    } else {
        Ok(ports)
    }
}
