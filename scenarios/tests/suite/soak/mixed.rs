//! Short scenarios that mix every feature.

use super::draw;
use paceline::Stream;

/// Each with two nodes that are linked, and two that end traffic.
const TOPOLOGIES: [(&str, &str, [&str; 2]); 10] = [
    ("star, hosts: 4", "host1, hub", ["host0", "host3"]),
    ("fat_tree, k: 4", "edge0, agg1", ["host0", "host9"]),
    (
        "leaf_spine, leaves: 2, spines: 2, hosts_per_leaf: 2, host_link: {latency: (0|25ns|3us)}",
        "leaf0, spine0",
        ["host0", "host3"],
    ),
    (
        "leaf_spine, leaves: 4, spines: 2, hosts_per_leaf: 2, host_ports: 2",
        "leaf0, spine1",
        ["host0", "host3"],
    ),
    (
        "rails, servers: 2, gpus_per_server: 2, spines: 1, nvlink: {rate: 40Gbps, latency: 25ns}",
        "leaf0, spine0",
        ["host0", "host3"],
    ),
    (
        "dragonfly, switches_per_group: 2, hosts_per_switch: 1, global_links: 1, global_link: {latency: 9us}",
        "switch0, switch1",
        ["host0", "host5"],
    ),
    (
        "dumbbell, pairs: 2, bottleneck: {rate: 700Mbps}",
        "left, right",
        ["sender0", "receiver1"],
    ),
    ("ring, count: 5", "node0, node1", ["node0", "node2"]),
    (
        "torus, rows: 3, columns: 3",
        "node0, node1",
        ["node0", "node4"],
    ),
    (
        "barabasi_albert, count: 8, links: 2",
        "node0, node2",
        ["node0", "node7"],
    ),
];

const QUEUE: &str = "(fifo|{limit: (3p|20kB), ecn: (2p|5kB)}|{type: (red|codel|fq_codel|pie), limit: 30p, ecn: (true|false)}|\
    {type: (priority|drr), limit: 9p}|{type: token_bucket, rate: 500Mbps, burst: 9kB})";
const WIRE: &str = "rate: (1|7|10)Gbps, latency: (1us|1us|5us|300ns)(|||, loss: 2%|, jitter: 2us|, loss: {every: 9}|, loss: {enter: 2%, leave: 30%}|, overhead: 38B)";
const SWITCH: &str = "{buffer: 2MB(|, alpha: 0.01)(|, pfc: true|, pfc: {pause_above: 9kB})(|, trim: 3p)(||, scheduling: round_robin)(|||, delay: 700ns)(|, ecn: false|, ecn: dcqcn_paper)}";
const TRANSPORT: &str = "(type: tcp, cc: (reno|cubic|dctcp|bbr), min_rto: 100us(|, ack_every: 1|, pacing: true|, receive_window: 3p)|\
    type: roce, cc: (none|dcqcn|hpcc)(|, timeout: 100us)(|, recovery: (go_back_n|selective_repeat))(|, ack_class: 7)|type: ndp, timeout: 100us|\
    type: uet, cc: (nscc|rccc|both), spraying: (oblivious|bitmap|reps|mixed)(|, ack_every: 1B|, entropies: 2))";
const TRAFFIC: &str = "(TRANSPORT, PAIRS, size: (1B|3kB|40kB)|TRANSPORT, from: all, to: all, pattern: random, size: 5kB, load: 5%, stop: 100us|\
    type: udp, PAIRS, rate: (100|900)Mbps, arrivals: (constant|poisson), count: 15|type: ping, PAIRS, every: 20us, count: 5|\
    type: on_off, PAIRS, rate: 500Mbps, on: 30us, off: 30us, stop: 200us|\
    type: request_response, PAIRS, request: 100B, response: 4kB, count: 3, min_rto: 100us|\
    type: incast, from: all, to: all, size: 9kB, transport: {TRANSPORT}|\
    type: (all_reduce(|, algorithm: tree)|all_gather|reduce_scatter|all_to_all), ranks: [ONE, OTHER], size: 30kB(|, repeats: 2, compute: 5us), transport: {TRANSPORT})\
    (||, class: 3)(|, start: 13us)";
const EVENT: &str = "({at: (0|20us|70us), link: [LINK], set: {(rate: 300Mbps|latency: 100ns|loss: 20%|up: false|reverse: {up: false})}}\
    (|, {at: 110us, link: [LINK], set: {up: true}})|{at: 30us, node: ONE, set: {up: false}}(|, {at: 90us, node: ONE, set: {up: true}})|\
    {at: 40us, partition: [[OTHER]]}(|, {at: 120us, heal: true}))";
const RECORD: &str = "({queue: all, every: 90us}|{utilization: [LINK], every: 30us}|{(goodput|cwnd|rate|rtt): t0, every: 50us}|{trace: [LINK]}|{pcap: [LINK]})";
const DURATION: &str = "duration: (150us|600us)\nrecord: [(|RECORD|RECORD, RECORD)]";
const LINK_STATE: &str = "type: link_state, hello: 40us, spf_delay: (0|9us), hold: 20us(|, carrier: false)(||, start: cold)";

pub fn scenario(stream: &mut Stream) -> String {
    let (topology, link, [one, other]) = TOPOLOGIES[stream.below(10) as usize];
    let defaults = match stream.below(8) {
        0 | 1 => format!("link: {{{WIRE}}}"),
        2..5 => format!(
            "link: {{{WIRE}(||, queue: priority|, queue: {{type: drr, weights: [3]}})}}, switch: {SWITCH}"
        ),
        _ => format!("link: {{{WIRE}, queue: {QUEUE}}}"),
    };
    // Routers have no delay.
    let defaults = if one == "node0" {
        defaults.replace(", delay: 700ns", "")
    } else {
        defaults
    };
    // A routing protocol needs a duration.
    let (routing, ending) = match stream.below(8) {
        0 => (LINK_STATE, DURATION.to_owned()),
        _ => ("converge: (0|25us)", format!("(|{DURATION})")),
    };
    let text = format!(
        "seed: {}
topology: {{type: {topology}}}
defaults: {{{defaults}(|||, host: {{noise: false}})}}
routing: {{balance: (flow|flow|packet|flowlet|queue), metric: (hops|latency), {routing}}}
traffic:
  t0: {{{TRAFFIC}}}
(|  t1: {{{TRAFFIC}(|, after: t0)}})
(|  t2: {{{TRAFFIC}}})
events: [(|{EVENT})]
(|warmup: 50us)
{ending}",
        stream.below(1 << 32)
    );
    let pairs = "(from: all, to: all, pattern: (permutation|random)|from: all, to: ONE|from: ONE, to: OTHER, parallel: 3, stagger: 5us)";
    let words = [
        ("TRANSPORT", TRANSPORT),
        ("PAIRS", pairs),
        ("RECORD", RECORD),
        ("LINK", link),
        ("ONE", one),
        ("OTHER", other),
    ];
    draw(
        &words
            .iter()
            .fold(text, |text, (word, meaning)| text.replace(word, meaning)),
        stream,
    )
}

/// A scenario as a whole at flow level, and with its NVLink there. Many need packets, and are refused.
pub fn at_flow_level(text: &str) -> impl Iterator<Item = String> {
    let nvlink = text.replace("nvlink: {", "nvlink: {fidelity: flow, ");
    let whole = format!("fidelity: flow\n{}", text.replace("flowlet", "flow"));
    [whole]
        .into_iter()
        .chain((nvlink != text).then_some(nvlink))
}
