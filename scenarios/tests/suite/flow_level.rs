//! The flow level, beside arithmetic and beside packets.

use crate::common::*;
use crate::ranks::among;
use paceline::results::Level;
use paceline::{Results, Status};
use std::collections::BTreeMap;

const FLOW: &str = "fidelity=flow";

/// Three switches in a line. A host's link is never the bottleneck.
const LINE: &str = "
fidelity: flow
duration: 1s
defaults: {link: {rate: 1Gbps, latency: 1us}}
nodes: {s: {model: switch, count: 3}, a: {model: host}, b: {model: host}, c: {model: host}}
links:
  - {name: first, between: [s0, s1], rate: 90Mbps}
  - {name: second, between: [s1, s2], rate: 40Mbps}
  - {between: [[a, b, c], s], pattern: pairs}
";

const RAILS: &str = "
topology: {type: rails, servers: 4, gpus_per_server: 2, spines: 2, nvlink: {rate: 900Gbps}}
defaults: {link: {rate: 100Gbps, latency: 1us}}
traffic: {t: {type: all_reduce, ranks: host, size: 24MB, transport: {cc: none, mss: 4000B}}}
";

/// Two equal paths between opposite corners.
const SQUARE: &str = "
fidelity: flow
duration: 1s
topology: {type: ring, count: 4}
defaults: {link: {rate: 1Gbps, latency: 1ms}}
routing: {converge: 0}
traffic: {t: {type: demands, gravity: equal, unit: 300Mbps}}
";

/// The rate of a traffic's packets, for RoCE's 48 bytes of headers.
fn megabits(results: &Results, traffic: &str) -> f64 {
    results.summary.traffic[traffic].goodput_bps * 1.048 / 1e6
}

fn link_row(results: &Results, from: &str, to: &str) -> BTreeMap<String, String> {
    let mut rows = rows(&files(results)["links.csv"]).into_iter();
    rows.find(|row| row["from"] == from && row["to"] == to)
        .unwrap()
}

fn load(results: &Results, from: &str, to: &str, column: &str) -> f64 {
    link_row(results, from, to)[column].parse().unwrap()
}

#[test]
fn a_flow_alone_takes_as_long_as_its_packets() {
    for size in ["1B", "1kB", "1000001B"] {
        let sets = [
            &format!("traffic.t.size={size}"),
            "defaults.link.overhead=38B",
            "defaults.switch.delay=300ns",
            FLOW,
        ];
        let [packets, flows] = [&sets[..3], &sets].map(|sets| run(TWO_LEAVES, sets));
        let [packets, flows] = [&packets, &flows].map(|results| results.flows().next().unwrap());
        assert_near(
            flows.fct().unwrap().as_secs_f64(),
            packets.fct().unwrap().as_secs_f64(),
            1e-6,
        );
        assert_near(
            flows.acked().unwrap().as_secs_f64(),
            packets.acked().unwrap().as_secs_f64(),
            1e-3,
        );
        assert_eq!(
            (flows.slowdown, flows.delivered_bytes),
            (Some(1.0), packets.delivered_bytes)
        );
    }
}

#[test]
fn tcp_pays_for_its_handshake_and_keeps_to_its_window() {
    let results = run(
        PAIR,
        &[FLOW, "traffic.t={type: tcp, from: a, to: b, size: 960B}"],
    );
    assert_near(last_fct(&results), 2.0 * 1.04e-3 + 2e-3, 1e-6);
    let held = "traffic.t={type: tcp, from: a, to: b, receive_window: 1460B}";
    let results = run(PAIR, &[FLOW, held, "duration=10s"]);
    assert_near(
        results.summary.traffic["t"].goodput_bps,
        1460.0 * 8.0 / 3.54e-3,
        1e-3,
    );
}

#[test]
fn flows_share_links_by_max_min_fairness_and_acks_take_room() {
    let traffic = "traffic={long: {type: roce, from: a, to: c}, near: {type: roce, from: a, to: b}, far: {type: roce, from: b, to: c}}";
    let results = run(LINE, &[traffic]);
    for (name, rate) in [("long", 20.0), ("far", 20.0), ("near", 70.0)] {
        assert_near(megabits(&results, name), rate, 1e-3);
    }
    let results = run(
        LINE,
        &["traffic={there: {type: roce, from: a, to: b}, back: {type: roce, from: b, to: a}}"],
    );
    assert_near(megabits(&results, "there"), 90.0 * 1048.0 / 1108.0, 1e-3);
    assert_near(load(&results, "s0", "s1", "utilization"), 1.0, 1e-3);
}

#[test]
fn classes_go_by_their_priorities_or_weights_and_streams_go_first() {
    let traffic = "traffic={low: {type: roce, cc: none, from: a, to: b, parallel: 3}, high: {type: roce, cc: none, from: a, to: b, class: 1, stop: 500ms}}";
    for (queue, high) in [
        ("fifo", 22.5),
        ("priority", 90.0),
        ("{type: drr, weights: [1, 2]}", 60.0),
    ] {
        let results = run(
            LINE,
            &[
                traffic,
                &format!("links.first.queue={queue}"),
                "defaults.link.queue.limit=9p",
            ],
        );
        assert_near(megabits(&results, "high"), high, 1e-3);
        assert_near(megabits(&results, "low"), 90.0 - high / 2.0, 1e-3);
    }
    let results = run(
        LINE,
        &[
            "traffic={t: {type: roce, from: a, to: b}, u: {type: udp, from: a, to: b, rate: 80Mbps}}",
        ],
    );
    assert_near(megabits(&results, "t"), 10.0, 1e-3);
    assert_eq!(results.summary.traffic["u"].loss, Some(0.0));
}

#[test]
fn streams_lose_alike_and_the_offered_load_has_no_cap() {
    let traffic = "traffic={long: {type: udp, from: a, to: c, rate: 120Mbps}, near: {type: udp, from: a, to: b, rate: 60Mbps}}";
    let results = run(LINE, &[traffic]);
    assert_near(results.summary.traffic["near"].loss.unwrap(), 0.5, 1e-9);
    assert_near(
        results.summary.traffic["long"].loss.unwrap(),
        1.0 - 40.0 / 120.0,
        1e-9,
    );
    assert_near(load(&results, "s0", "s1", "offered_load"), 2.0, 1e-9);
    assert_near(load(&results, "s1", "s2", "offered_load"), 3.0, 1e-9);
    assert_eq!(
        results.summary.links.most_loaded.as_deref(),
        Some("s1 > s2")
    );
    let packets = run(
        LINE,
        &[traffic, "fidelity=packet", "links.first.queue.limit=9p"],
    );
    assert_near(load(&packets, "s0", "s1", "offered_load"), 2.0, 0.01);
}

#[test]
fn flows_take_the_paths_of_their_packets_and_sprayed_ones_all() {
    let pairs =
        "traffic.t={type: roce, cc: none, from: 'host0..host3', to: 'host4..host7', size: 1MB}";
    let [packets, flows] = [&[pairs][..], &[pairs, FLOW]].map(|sets| run(TWO_LEAVES, sets));
    let sprayed = run(TWO_LEAVES, &[pairs, FLOW, "routing.balance=packet"]);
    for spine in ["spine0", "spine1", "spine2", "spine3"] {
        assert_near(
            load(&flows, "leaf0", spine, "bytes"),
            load(&packets, "leaf0", spine, "bytes"),
            1e-6,
        );
        assert_near(load(&sprayed, "leaf0", spine, "bytes"), 1.048e6, 1e-6);
    }
    let slow = "events=[{at: 0, link: [leaf0, spine0], set: {rate: 20Gbps}}]";
    for (balance, gigabits) in [("packet", 80.0), ("queue", 320.0)] {
        let results = run(
            TWO_LEAVES,
            &[
                pairs,
                FLOW,
                slow,
                "traffic.t.size=1GB",
                &format!("routing.balance={balance}"),
            ],
        );
        assert_near(megabits(&results, "t"), 1e3 * gigabits, 1e-3);
    }
}

#[test]
fn a_flow_waits_for_a_route_and_stalls_without_one() {
    let failure = "events=[{at: 4ms, link: [node0, node1], set: {up: false}}]";
    let flow = "traffic.t={type: roce, from: node0, to: node1, size: 1MB}";
    let sets = [flow, failure, "routing.converge=20ms", "duration=null"];
    assert_near(last_fct(&run(SQUARE, &sets)), 8.384e-3 + 20e-3 + 3e-3, 1e-3);
    let results = run(
        SQUARE,
        &[
            flow,
            "events=[{at: 4ms, partition: [[node1]]}]",
            "duration=null",
        ],
    );
    assert_eq!(results.flows().next().unwrap().status, Status::Stalled);
}

#[test]
fn collectives_send_the_bytes_of_their_packets_in_the_same_time() {
    let kinds = [
        "all_reduce",
        "all_reduce, size: 64kB",
        "all_reduce, connections: 2",
        "all_reduce, lasting: false",
        "all_reduce, algorithm: tree",
        "all_reduce, algorithm: hierarchical",
        "all_reduce, algorithm: halving_doubling",
        "all_gather",
        "broadcast",
        "all_to_all",
    ];
    for kind in kinds {
        let size = if kind.contains("size") {
            ""
        } else {
            ", size: 24MB"
        };
        let traffic = format!(
            "traffic.t={{type: {kind}{size}, ranks: host, transport: {{cc: none, mss: 4000B}}}}"
        );
        let packets = run_once(RAILS, &[&traffic]).summary.traffic["t"].clone();
        for (level, within) in [(FLOW, 0.05), ("topology.nvlink.fidelity=flow", 0.02)] {
            let flows = &run(RAILS, &[&traffic, level]).summary.traffic["t"];
            assert_eq!(
                (flows.delivered_bytes, flows.unfinished),
                (packets.delivered_bytes, 0),
                "{kind}"
            );
            let [flows, packets] =
                [flows, &packets].map(|it| it.collective.as_ref().unwrap().time_s.unwrap().mean);
            assert!(
                (flows / packets - 1.0).abs() < within,
                "{kind}, {level}: {flows} for {packets}"
            );
        }
    }
}

#[test]
fn the_events_of_a_collective_grow_neither_with_its_size_nor_with_a_rings_steps() {
    let events = |sets: &[&str]| run_once(RAILS, &[&[FLOW], sets].concat()).engines[0].events;
    assert!(events(&["topology.servers=64"]) < 20 * events(&[]));
    for kind in ["all_to_all", "broadcast", "all_reduce, algorithm: tree"] {
        let of = |size| {
            events(&[&format!(
                "traffic.t={{type: {kind}, ranks: host, size: {size}}}"
            )])
        };
        assert!(of("1000GB") < 2 * of("100MB"), "{kind}");
    }
}

#[test]
fn nvlink_alone_is_at_flow_level_on_any_engines_and_ranks() {
    let job = "traffic.t={type: training, ranks: host, tensor: 2, data: 4, layers: 2, hidden: 256, sequence: 2048, forward: 20us}";
    let sets = [
        job,
        "topology.nvlink.fidelity=flow",
        "warmup=30us",
        "record=[{utilization: all, every: 20us}]",
    ];
    let results = run(RAILS, &sets);
    assert_eq!(results.summary.fidelity, Level::Mixed);
    assert_eq!(
        link_row(&results, "host0", "nvswitch0")["queue_max_packets"],
        ""
    );
    assert_ne!(
        link_row(&results, "host0", "leaf0")["queue_max_packets"],
        ""
    );
    let split = build(RAILS, &sets).on_engines(2).run().unwrap();
    assert!(split.engines.iter().all(|engine| engine.events > 100));
    assert!(files(&among(2, || build(RAILS, &sets).on_engines(1)).unwrap()) == files(&results));
}

#[test]
fn demands_split_evenly_and_have_their_latency_and_stretch() {
    let results = run(SQUARE, &[]);
    assert_near(load(&results, "node0", "node1", "offered_load"), 0.6, 1e-9);
    assert_eq!(
        results.summary.links.most_loaded.as_deref(),
        Some("8 links alike")
    );
    let results = run(
        SQUARE,
        &[
            "events=[{at: 0, link: [node0, node1], set: {up: false}}]",
            "traffic.t.unit=100Mbps",
        ],
    );
    assert_near(load(&results, "node2", "node3", "offered_load"), 0.4, 1e-9);
    for flow in results.flows() {
        let hops =
            [0u32, 3, 2, 1][flow.flow.from.index()].abs_diff([0, 3, 2, 1][flow.flow.to.index()]);
        assert_near(
            flow.latency.unwrap().as_secs_f64(),
            f64::from(hops) * 1.012e-3,
            1e-9,
        );
        assert_near(
            flow.stretch.unwrap(),
            if hops == 3 { 3.0 } else { 1.0 },
            1e-9,
        );
    }
}

#[test]
fn gravity_gives_each_pair_the_product_of_its_masses() {
    let spur = [
        "nodes={spur: {model: router}}",
        "links=[{between: [spur, node0]}]",
    ];
    let traffic =
        "traffic.t={type: demands, gravity: degree, among: [spur, node0, node1], total: 22Mbps}";
    let results = run(SQUARE, &[&spur[..], &[traffic]].concat());
    let mut rates = Vec::from_iter(
        results
            .flows()
            .map(|flow| flow.flow.rate.unwrap().as_bps() / 1_000_000),
    );
    rates.sort_unstable();
    assert_eq!(rates, [2, 2, 3, 3, 6, 6]);
}

#[test]
fn a_sweep_names_the_failed_link_and_the_overloaded_one_and_no_tie() {
    let sweep = "events: [{at: 0, link: [node0, node1], set: {up: false}}]\nsweep: {events.0.link: {each: link}}\n";
    let (folder, _) = file("s.yaml", format!("{SQUARE}{sweep}"));
    let printed = |more: &str| {
        sim(
            folder.path(),
            &format!("sweep s.yaml --out o --replace {more}"),
        )
        .1
    };
    let slow = "--set 'events.0.at=0' --set 'nodes={x: {model: router}}' \
        --set 'links=[{between: [x, node0], rate: 9Gbps}, {between: [x, node1], rate: 100Mbps}]'";
    let output = printed(slow);
    assert!(
        output.contains("(x - node0; on x > node1, node1 > x)"),
        "{output}"
    );
    let output = printed("");
    assert!(!output.contains("(node"), "{output}");
    let runs = rows(&std::fs::read_to_string(folder.path().join("o/runs.csv")).unwrap());
    assert_eq!(runs[0]["links.most_loaded"], "node2 > node3, node3 > node2");
}

#[test]
fn each_run_of_a_sweep_over_events_has_the_stretch_that_it_has_alone() {
    let sweep = "
events: [{at: 0, link: [node0, node1], set: {up: false}}]
sweep: {events.0.link: {each: link}, events.0.set: [{latency: 5ms}, {up: false}]}
";
    let (folder, _) = file("s.yaml", format!("{SQUARE}{sweep}"));
    sim(
        folder.path(),
        "sweep s.yaml --out o --set traffic.t.unit=1Mbps",
    );
    let runs = rows(&std::fs::read_to_string(folder.path().join("o/runs.csv")).unwrap());
    assert_eq!(runs.len(), 8);
    for (row, expected) in runs.iter().zip([5.012 / 1.012, 3.0].into_iter().cycle()) {
        assert_near(
            row["traffic.t.stretch.max"].parse().unwrap(),
            expected,
            1e-6,
        );
    }
}

#[test]
fn series_follow_the_rates_and_counts_begin_at_the_warm_up() {
    let traffic = "traffic={t: {type: roce, from: a, to: b}, u: {type: udp, from: a, to: b, rate: 45Mbps, start: 500ms}}";
    let record = "record=[{goodput: t, every: 250ms}, {utilization: [s1, b], direction: forward, every: 250ms}]";
    let results = run(LINE, &[traffic, record, "warmup=600ms"]);
    assert_near(megabits(&results, "t"), 45.0, 1e-3);
    let series = rows(&files(&results)["series.csv"]);
    let values = |name: &str| {
        Vec::from_iter(
            series
                .iter()
                .filter(|row| row["series"] == name)
                .map(|row| row["value"].parse::<f64>().unwrap()),
        )
    };
    assert_eq!(
        (values("goodput_bps").len(), values("utilization").len()),
        (3, 3)
    );
    for (value, rate) in values("goodput_bps").into_iter().zip([90e6, 90e6, 45e6]) {
        assert_near(value * 1.048, rate, 1e-3);
    }
    for value in values("utilization") {
        assert_near(value, 0.09, 1e-3);
    }
}

#[test]
fn what_only_packets_can_give_is_absent() {
    let (folder, _) = file("s.yaml", RACK);
    for level in ["packet", "flow"] {
        sim(
            folder.path(),
            &format!("run s.yaml --out {level} --set fidelity={level}"),
        );
    }
    let files = files_in(&folder.path().join("flow"));
    for absent in [
        "retransmits",
        "timeouts",
        "rtt_s",
        "marks",
        "paused_s",
        "max_queue_packets",
    ] {
        assert!(!files["summary.json"].contains(absent), "{absent}");
    }
    assert_eq!(rows(&files["flows.csv"])[0]["drops"], "");
    assert_eq!(rows(&files["links.csv"])[0]["queue_mean_packets"], "");
    assert_eq!(
        json(folder.path().join("flow/run.json"))["fidelity"],
        "flow"
    );
    let compared: serde_json::Value =
        serde_json::from_str(&sim(folder.path(), "compare packet flow --json").1).unwrap();
    assert_eq!(compared["scenario"]["fidelity"]["b"], "flow");
    assert!(compared["figures"]["packets.dropped"]["b"].is_null());
    assert!(
        compared["figures"]["traffic.t.fct_s.max"]["difference"]
            .as_f64()
            .unwrap()
            .abs()
            < 1e-6
    );
}

#[test]
fn what_needs_packets_is_refused_with_the_reason() {
    let cases = [
        (
            "traffic.t={type: ping, from: a, to: b, count: 1}",
            "which this traffic needs",
        ),
        ("links.wire.queue=codel", "the queue from `a` to `b`"),
        ("links.wire.loss=1%", "the `loss` from `a` to `b`"),
        ("links.wire.fidelity=packet", "whole run is at flow level"),
        ("record=[{pcap: wire}]", "this recording needs"),
        ("record=[{queue: wire}]", "this recording needs"),
        ("routing.balance=flowlet", "the gaps between them"),
    ];
    for (set, cause) in cases {
        let message = error(PAIR, &[FLOW, set]);
        assert!(message.contains(cause), "{message}");
    }
    let message = error(
        RAILS,
        &[
            "topology.nvlink.fidelity=flow",
            "events=[{at: 1ms, link: [host0, nvswitch0], set: {up: false}}]",
        ],
    );
    assert!(
        message.contains("would change between flows and packets at 51ms"),
        "{message}"
    );
    let partly = [
        "fidelity=packet",
        "links.2.fidelity=flow",
        "links.first.fidelity=flow",
        "traffic={t: {type: roce, from: a, to: [b, c]}}",
    ];
    assert!(error(LINE, &partly).contains("cannot share a > s0"));
}
