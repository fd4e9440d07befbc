//! Users' routing, traffic and topologies, their parameters, and the library without YAML.

use crate::common::*;
use paceline::prelude::*;
use paceline::routing::{Map, Routes, Routing};
use paceline::topology::{Blueprint, TopologyModel};
use paceline::traffic::{Pairs, TcpKeys, Timing, TrafficModel, TrafficSetup};
use paceline::{Fault, Flow, Tcp, cc};
use std::sync::Arc;

/// Routers in a circle.
#[params]
struct Circle {
    /// How many there are.
    size: u32,
}

impl TopologyModel for Circle {
    fn build(self, blueprint: &mut Blueprint) -> Result<(), Fault> {
        Invalid::unless(self.size > 2, "size", "be above 2")?;
        let nodes = blueprint.group("r", self.size.into(), "router")?;
        let kind = blueprint.link_kind(None)?;
        (0..self.size).try_for_each(|at| {
            blueprint
                .link(nodes.at(at), nodes.at((at + 1) % self.size), &kind)
                .map(drop)
        })
    }
}

/// Always goes to the next node of the circle.
#[params]
struct Clockwise {
    #[serde(skip)]
    ports: Vec<Port>,
}

impl Routing for Clockwise {
    fn routes(&self, map: &Arc<Map>) -> Arc<dyn Routes> {
        let next = |node: NodeId| {
            map.exits(node)
                .iter()
                .position(|exit| exit.peer.index() == (node.index() + 1) % map.nodes().len())
        };
        Arc::new(Self {
            ports: map
                .nodes()
                .map(|node| Port(next(node).unwrap() as u32))
                .collect(),
        })
    }
}

impl Routes for Clockwise {
    fn next_hops(&self, at: NodeId, _: NodeId, _: Time) -> &[Port] {
        std::slice::from_ref(&self.ports[at.index()])
    }
}

#[params]
struct Growth {
    /// The size of the first flow.
    first: Bytes,
}

/// TCP flows, each twice the size of the one before.
#[params]
struct Doubling(Pairs, Timing, TcpKeys, Growth);

impl TrafficModel for Doubling {
    fn flows(self, setup: &mut TrafficSetup) -> Result<Vec<Flow>, Fault> {
        let Self(pairs, timing, tcp, Growth { first }) = self;
        let flows = pairs
            .flows(tcp.transport(setup)?, setup)?
            .into_iter()
            .enumerate();
        timing.apply(
            flows
                .map(|(index, flow)| flow.with_size(Bytes(first.0 << index)))
                .collect(),
        )
    }
}

const CIRCLE: &str = "\
defaults: {link: {rate: 1Gbps, latency: 1ms}}
topology: {type: circle, size: 5}
routing: clockwise
traffic: {t: {type: doubling, from: r0, to: r, first: 1kB, cc: reno}}
";

fn registry() -> Registry {
    Registry::new()
        .topology::<Circle>("circle")
        .routing::<Clockwise>("clockwise")
        .traffic::<Doubling>("doubling")
}

#[test]
fn a_topology_a_routing_and_a_traffic_of_ones_own_work_together() {
    let results = run_with(&registry(), CIRCLE, &[]);
    assert_eq!(
        (
            results.summary.traffic["t"].delivered_bytes,
            link(&results, "r1", "r0").packets
        ),
        (15_000, 0)
    );
    // Every round trip is once around.
    assert_near(results.summary.traffic["t"].rtt_s.unwrap().min, 5e-3, 0.02);
}

#[test]
fn mistakes_in_their_parameters_are_located() {
    let cases = [
        ("size: 5", "size: 2", "2:32", "above 2"),
        ("size: 5", "size: 5, sise: 1", "2:35", "`size`?"),
        ("1kB", "1", "4:55", "unit"),
    ];
    for (old, new, place, cause) in cases {
        let error = try_build_with(&registry(), &CIRCLE.replace(old, new), &[])
            .err()
            .unwrap()
            .to_string();
        assert!(
            error.contains(&format!("scenario:{place}\n")) && error.contains(cause),
            "{error}"
        );
    }
}

#[test]
fn the_schema_has_their_keys_and_help() {
    let schema = registry().schema();
    let cases = schema["definitions"]["traffic"]["allOf"]
        .as_array()
        .unwrap();
    let keys = &cases
        .iter()
        .find(|case| case["if"]["properties"]["type"]["const"] == "doubling")
        .unwrap()["then"];
    assert_eq!(
        keys["properties"]["first"]["description"],
        "The size of the first flow."
    );
    assert_eq!(
        (&keys["properties"]["mss"]["default"], &keys["required"]),
        (&"1460B".into(), &["from", "to", "first"].into())
    );
    assert_eq!(keys["additionalProperties"], false);
}

#[test]
fn a_network_built_in_code_gives_the_results_of_its_yaml() {
    let mut network = Network::new();
    let mut internet = Internet::default();
    let [a, b] = ["a", "b"].map(|name| network.add(name, Host::new()).unwrap());
    network
        .link(a, b, Link::new(Rate::from_mbps(8), Time::from_millis(1)))
        .unwrap();
    internet.add(
        "t",
        [Flow::new(a, b, Arc::new(Tcp::new(cc::Reno::default()))).with_size(Bytes(1_000_000))],
    );
    let results = Experiment::new(network, internet).unwrap().run().unwrap();
    assert!(
        files(&results)
            == files(&run(
                PAIR,
                &[
                    "traffic.t={type: tcp, from: a, to: b, cc: reno, size: 1MB}",
                    "links.0.name=null"
                ]
            ))
    );
}

#[test]
fn a_queue_that_loses_a_packet_fails_the_run() {
    #[params]
    struct Leaky;
    impl Queue for Leaky {
        fn enqueue(&mut self, _: Frame, _: &mut QueueContext) {}

        fn dequeue(&mut self, _: &mut QueueContext) -> Option<Frame> {
            None
        }
    }
    let experiment = try_build_with(
        &Registry::new().queue::<Leaky>("leaky"),
        PAIR,
        &["links.wire.queue=leaky"],
    )
    .unwrap();
    assert!(
        experiment
            .run()
            .err()
            .unwrap()
            .to_string()
            .contains("neither sends nor drops")
    );
}
