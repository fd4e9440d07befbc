//! A shared buffer and PFC with schedulers, at routers and users' switches, and with a user's policy.

use crate::common::*;
use paceline::model::{Admission, AnyBufferPolicy, Arrival, BufferModel, BufferPolicy, Ingress};
use paceline::network::Topology;
use paceline::prelude::*;
use paceline::{Flow, Options, Stream};
use std::sync::Arc;

const TWO_CLASSES: &str = "
duration: 3ms
warmup: 1ms
topology: {type: star, hosts: 3}
defaults: {link: {rate: 40Gbps, latency: 1us}, switch: {buffer: 4MB, pfc: true}}
traffic:
  low: {type: roce, cc: none, from: host1, to: host0, class: 2, mss: 500B}
  high: {type: roce, cc: none, from: host2, to: host0, class: 5, mss: 2000B}
";

/// The higher class's share of the link, which must be full and lose nothing.
fn share_of_high(sets: &[&str]) -> f64 {
    let summary = run(TWO_CLASSES, sets).summary;
    let low = summary.traffic["low"].goodput_bps * 548.0 / 500.0;
    let high = summary.traffic["high"].goodput_bps * 2_048.0 / 2_000.0;
    assert_near(low + high, 40e9, 0.002);
    assert_eq!(summary.packets.dropped, 0);
    high / (low + high)
}

#[test]
fn classes_share_a_lossless_link_as_their_scheduler_says() {
    assert_eq!(share_of_high(&[]), 1.0);
    assert_eq!(
        share_of_high(&[
            "defaults.link.queue=priority",
            "defaults.switch.scheduling=round_robin"
        ]),
        1.0
    );
    assert_near(
        share_of_high(&["defaults.switch.scheduling=round_robin"]),
        2_048.0 / 2_596.0,
        0.005,
    );
    assert_near(share_of_high(&["defaults.link.queue=drr"]), 0.5, 0.005);
    assert_near(
        share_of_high(&["defaults.link.queue={type: drr, weights: [1, 1, 4]}"]),
        0.2,
        0.005,
    );
    assert!(
        error(TWO_CLASSES, &["defaults.link.queue={type: drr, by: flow}"])
            .contains("`drr` by class")
    );
}

#[test]
fn a_limit_of_a_queue_with_classes_holds_for_each_class() {
    let results = run(
        TWO_CLASSES,
        &[
            "defaults.link.queue={type: drr, limit: 20p}",
            "defaults.switch.pfc=false",
        ],
    );
    assert_eq!(link(&results, "hub", "host0").queue_max_packets, 40);
}

#[test]
fn the_priority_groups_of_a_flow_file_take_turns_after_group_0() {
    let (_folder, path) = file(
        "flows.txt",
        "3\n1 0 3 100 500000 0\n2 0 6 100 500000 0\n3 0 0 100 500000 0\n",
    );
    let results = run(
        RACK,
        &[&format!(
            "traffic.t={{type: flow_file, file: {path:?}, format: hpcc, transport: {{cc: none}}}}"
        )],
    );
    let alone = 500.0 * 1_048.0 * 80e-12;
    for (flow, turns) in results.flows().zip([3.0, 3.0, 1.0]) {
        assert_near(
            flow.fct().unwrap().as_secs_f64(),
            turns * alone + 2.1e-6,
            0.01,
        );
    }
}

/// Passes each packet out of its other port.
#[params]
struct Repeater {}

impl Node for Repeater {
    type Message = paceline::ip::Packet;

    fn on_message(&mut self, packet: Self::Message, cx: &mut Context<Self>) {
        let sender = cx.sender();
        let port = cx.ports().find(|&port| cx.peer(port) != sender).unwrap();
        cx.forward(port, packet);
    }

    fn ends(&self) -> bool {
        true
    }
}

#[test]
fn routers_and_users_switches_are_lossless_too() {
    let text = "
nodes: {a: {model: host}, middle: {model: router}, b: {model: host}}
defaults: {link: {rate: 100Gbps, latency: 1us}, switch: {buffer: 2MB, pfc: true}}
links: [{between: [a, middle]}, {between: [middle, b], rate: 10Gbps}]
traffic: {t: {type: roce, cc: none, from: a, to: b, size: 5MB}}
";
    let registry = Registry::new().node::<Repeater>("repeater");
    for model in ["nodes.middle.model=router", "nodes.middle.model=repeater"] {
        let results = run_with(&registry, text, &[model]);
        assert!(
            results.summary.packets.dropped == 0
                && link(&results, "a", "middle").paused > Time::ZERO
        );
        assert_near(last_fct(&results), 5_000.0 * 1_048.0 * 800e-12, 0.002);
    }
}

#[test]
fn each_switch_adds_its_delay_whatever_its_links_do() {
    let ping = "traffic.t={type: ping, from: sender, to: receiver, count: 2}";
    let event = "events=[{at: 500ms, link: bottleneck, set: {latency: 8ms}}]";
    let rtt = |more| {
        run(DUMBBELL, &[ping, event, more]).summary.traffic["t"]
            .rtt_s
            .unwrap()
    };
    let without = rtt("seed=1");
    let with = rtt("defaults.switch.delay=250us");
    assert_near(with.min - without.min, 1e-3, 1e-9);
    assert_near(with.max - without.max, 1e-3, 1e-9);
    assert_eq!(
        run(RACK, &["defaults.switch.delay=3us"])
            .summary
            .packets
            .dropped,
        0
    );
    assert!(error(PAIR, &["defaults.switch.delay=1us"]).contains("have a switch to apply to"));
}

/// A buffer of so many packets, whichever ports they wait at.
#[derive(Clone, Copy)]
struct Slots(u32);

impl BufferModel for Slots {
    fn policy(&self, _: &Topology, _: NodeId, _: Stream) -> AnyBufferPolicy {
        AnyBufferPolicy::new(*self)
    }

    fn may_pause(&self) -> bool {
        false
    }
}

impl BufferPolicy for Slots {
    fn admit(&mut self, _: &Arrival) -> Result<Admission, &'static str> {
        self.0 = self.0.checked_sub(1).ok_or("no_slot")?;
        Ok(Admission::Uncharged)
    }

    fn release(&mut self, _: Bytes, _: Option<Ingress>) -> bool {
        self.0 += 1;
        false
    }
}

#[test]
fn a_users_policy_decides_what_a_buffer_takes() {
    let make = || {
        let mut network = Network::new();
        let hosts = network.add_group("host", 2, |_| Host::new()).unwrap();
        let hub = network.add("hub", Switch::default()).unwrap();
        let [from, to] = [hosts.first, NodeId(hosts.first.0 + 1)];
        network
            .link(
                from,
                hub,
                Link::new(Rate::from_gbps(1_000), Time::from_micros(1)),
            )
            .unwrap();
        network
            .link(hub, to, Link::new(Rate::from_mbps(1), Time::from_micros(1)))
            .unwrap();
        network.share_buffer(hub, Arc::new(Slots(7))).unwrap();
        let burst = paceline::transport::Udp {
            count: Some(20),
            ..paceline::transport::Udp::new(Rate::from_gbps(1))
        };
        let mut internet = Internet::default();
        internet.add("t", [Flow::new(from, to, Arc::new(burst))]);
        Experiment::new(network, internet).unwrap()
    };
    // One packet goes on the wire, and seven wait.
    assert_eq!(
        same_with(make, Options::engines(2)).summary.drops["no_slot"],
        12
    );
}
