//! Congestion controls and loss recovery, against their RFCs.

use crate::common::*;
use crate::repeatable::{networks, options};
use paceline::Status;
use proptest::prelude::*;

/// The mean window in segments, on a fast path with this round trip that loses every n-th packet.
fn mean_window(cc: &str, rtt_ms: u32, every: u32, seconds: u32) -> f64 {
    let link = format!(
        "topology.bottleneck={{rate: 10Gbps, latency: {}us}}",
        rtt_ms * 500
    );
    let loss = format!(
        "events=[{{at: 0, link: bottleneck, set: {{forward: {{loss: {{every: {every}}}}}}}}}]"
    );
    let cc = format!("traffic.t.cc={cc}");
    let duration = format!("duration={seconds}s");
    let warmup = format!("warmup={}s", seconds / 2);
    let results = run_once(
        DUMBBELL,
        &[
            "defaults.link={rate: 10Gbps, latency: 0}",
            &link,
            &loss,
            &cc,
            &duration,
            &warmup,
        ],
    );
    results.summary.traffic["t"].goodput_bps / 8.0 / 1460.0 * f64::from(rtt_ms) / 1e3
}

#[test]
fn reno_and_cubic_follow_their_response_functions() {
    assert_near(mean_window("reno", 100, 10_000, 200), 120.0, 0.05);
    assert_near(mean_window("cubic", 100, 10_000, 400), 187.0, 0.1);
    assert_near(mean_window("cubic", 10, 10_000, 40), 120.0, 0.05);
}

#[test]
fn hystart_leaves_slow_start_before_a_deep_queue_overflows() {
    let drops = |cc| {
        run(
            DUMBBELL,
            &[
                cc,
                "duration=2s",
                "topology.bottleneck.queue.limit=1000 packets",
            ],
        )
        .summary
        .packets
        .dropped
    };
    assert_eq!(drops("traffic.t.cc=cubic"), 0);
    assert!(drops("traffic.t.cc={type: cubic, hystart: false}") > 100);
}

#[test]
fn bbr_fills_a_link_with_a_short_queue_and_shrugs_off_random_loss() {
    let sets = [
        "traffic.t.cc=bbr",
        "duration=30s",
        "warmup=5s",
        "topology.bottleneck.queue.limit=1000 packets",
    ];
    let clean = run(DUMBBELL, &sets);
    let lossy = run(
        DUMBBELL,
        &[&sets[..], &["topology.bottleneck.loss=1%"]].concat(),
    );
    // It idles for a fifth of a second in every ten, to measure the round trip.
    assert_near(
        clean.summary.traffic["t"].goodput_bps,
        0.98 * 20e6 * 1460.0 / 1500.0,
        0.01,
    );
    assert!(
        mean_queue(&clean, "left", "right") < 10.0
            && lossy.summary.traffic["t"].goodput_bps > 17.5e6
    );
}

#[test]
fn a_receive_window_holds_a_flow_to_one_window_in_a_round_trip() {
    let results = run(
        DUMBBELL,
        &[
            "traffic.t.receive_window=14600B",
            "duration=20s",
            "topology.bottleneck.rate=1Gbps",
        ],
    );
    assert_near(
        results.summary.traffic["t"].goodput_bps,
        14_600.0 * 8.0 / 0.04,
        0.01,
    );
}

#[test]
fn pacing_spreads_the_first_window_over_the_round_trip() {
    let longest = |pacing| {
        link(
            &run(DUMBBELL, &["traffic.t.size=14600B", pacing]),
            "left",
            "right",
        )
        .queue_max_packets
    };
    assert_eq!(
        (
            longest("traffic.t.pacing=false"),
            longest("traffic.t.pacing=true")
        ),
        (9, 0)
    );
}

#[test]
fn a_probe_repairs_a_lost_tail_before_the_timeout_would() {
    // The SYN and nine segments pass, and the tenth is lost.
    let results = run(
        PAIR,
        &[
            "traffic.t={type: tcp, from: a, to: b, size: 14600B}",
            "links.wire.forward.loss={every: 11}",
        ],
    );
    assert_eq!(
        (
            results.summary.packets.dropped,
            results.summary.traffic["t"].retransmits.unwrap()
        ),
        (1, 1)
    );
    assert!(results.summary.end_time_s < 0.1);
}

#[test]
fn rack_learns_that_reordering_is_not_loss() {
    let results = run(
        DUMBBELL,
        &[
            "traffic.t.size=20MB",
            "topology.bottleneck.jitter=5ms",
            "traffic.t.receive_window=100 packets",
        ],
    );
    assert!(
        results.summary.packets.dropped == 0
            && results.summary.traffic["t"].retransmits.unwrap() < 10
    );
}

const QUEUES: [&str; 8] = [
    "fifo",
    "red",
    "codel",
    "fq_codel",
    "pie",
    "priority",
    "drr",
    "token_bucket, rate: 50Mbps, burst: 9kB, queue: {type: fifo",
];

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn tcp_delivers_every_byte_once_and_each_queue_accounts_for_every_packet(
        network in networks(),
        options in options(),
        queue in prop::sample::select(&QUEUES[..]),
        (size, mss, ack_every, pacing) in (1..200_000u64, 200..1_500u32, 1..4u32, any::<bool>()),
        (link, node, down_us, for_ms) in (0..6, 0..6, 0..20_000u32, 1..900u32),
    ) {
        let flows = |cc| format!("  {cc}: {{type: tcp, from: r, to: r, pattern: permutation, cc: {cc}, size: {size}B, mss: {mss}B, \
            ack_every: {ack_every}, pacing: {pacing}, min_rto: 20ms, retries: 40}}\n");
let ends = format!("[r{link}, r{}]", (link + 1) % 6);
let up_us = down_us + 1_000 * for_ms;
        let text = format!("{network}routing: {{converge: 3ms}}\ntraffic:\n{}  rpc: {{type: request_response, from: r0, to: r, request: 3kB, response: 9kB, count: 4, retries: 40}}
events:
  - {{at: {down_us}us, link: {ends}, set: {{up: false, latency: 1us, loss: {{enter: 2%, leave: 40%}}}}}}
  - {{at: {up_us}us, link: {ends}, set: {{up: true}}}}
  - {{at: {}us, node: r{node}, set: {{up: false}}}}
  - {{at: {}us, node: r{node}, set: {{up: true}}}}
", ["reno", "cubic", "dctcp", "bbr"].map(flows).concat(), down_us / 2, up_us / 2);
        let closing = if queue.contains('{') { "}" } else { "" };
        let queues: Vec<_> = (0..6).map(|link| format!("links.{link}.queue={{type: {queue}, limit: 12 packets}}{closing}")).collect();
        let results = same_with(|| build(&text, &Vec::from_iter(queues.iter().map(String::as_str))), options);
        for flow in results.flows() {
            prop_assert_eq!((flow.status, flow.delivered_bytes), (Status::Completed, flow.flow.size.map_or(48_000, |size| size.0)));
        }
        // Each drop is some link's, or has a cause that is no link's.
let topology = &results.outcome.topology;
let drops = &results.summary.drops;
        let stats = topology.links().flat_map(|link| paceline::Side::BOTH.map(|side| results.outcome.link(link, side)));
        let elsewhere: u64 = ["no_route", "node_down"].iter().filter_map(|cause| drops.get(*cause)).sum();
        prop_assert_eq!(stats.map(|stats| stats.drops).sum::<u64>() + elsewhere, results.summary.packets.dropped);
        prop_assert_eq!(results.summary.packets.in_flight, 0);
    }
}
