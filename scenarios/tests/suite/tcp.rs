//! TCP's mechanisms, against arithmetic and the response function of Reno.

use crate::common::*;
use paceline::{Status, Time};

const FLOW: &str = "traffic.t={type: tcp, from: a, to: b, cc: reno, mss: 960B, size: 9600B}";
const EXACT: &str = "defaults.host.noise=false";

#[test]
fn a_short_flow_takes_the_handshake_and_its_bytes() {
    let results = run(PAIR, &[FLOW, EXACT]);
    let traffic = &results.summary.traffic["t"];
    assert_eq!(
        results.end_time(),
        Time::from_micros(2 * 1_040 + 10_000 + 1_000)
    );
    assert_near(traffic.slowdown.unwrap().mean, 13.08 / 11.0, 1e-9);
    // A SYN, its answer, ten segments, and an ACK for every second one.
    assert_eq!(
        (
            traffic.delivered_bytes,
            traffic.retransmits.unwrap(),
            results.summary.packets.sent
        ),
        (9_600, 0, 17)
    );
    assert_eq!(
        run(PAIR, &[FLOW, "traffic.t.ack_every=1"])
            .summary
            .packets
            .sent,
        22
    );
}

#[test]
fn a_lone_segment_is_acknowledged_after_40ms() {
    let results = run(
        PAIR,
        &[
            FLOW,
            EXACT,
            "traffic.t.size=1920B",
            "traffic.t.initial_window=1 packet",
        ],
    );
    assert_eq!(
        results.end_time(),
        Time::from_micros(2_080 + 2_000 + 40_000 + 1_040 + 2_000)
    );
}

#[test]
fn slow_start_doubles_the_window_each_round_trip() {
    // 10 + 20 + 40 + 80 segments, so the last leaves in the fourth round.
    let results = run(
        PAIR,
        &[
            FLOW,
            "traffic.t.size=144000B",
            "links.wire.rate=1000Gbps",
            "links.wire.latency=10ms",
        ],
    );
    assert_near(results.summary.end_time_s, 0.02 + 3.0 * 0.02 + 0.01, 1e-3);
}

#[test]
fn a_sender_backs_off_and_gives_up() {
    let results = run(PAIR, &[FLOW, "links.wire.loss=100%", "traffic.t.retries=4"]);
    let flow = results.flows().next().unwrap();
    assert_eq!(
        (flow.status, flow.retransmits.unwrap(), results.end_time()),
        (Status::Failed, 4, Time::from_secs(1 + 2 + 4 + 8 + 16))
    );
}

#[test]
fn a_flow_that_stops_delivers_what_it_had_sent() {
    let results = run(DUMBBELL, &["traffic.t.stop=3s"]);
    assert_eq!(results.flows().next().unwrap().status, Status::Stopped);
    assert!((3.0..3.2).contains(&results.summary.end_time_s));
    for micros in 20_000..20_008 {
        let stop = format!("traffic.t={{type: tcp, from: a, to: b, stop: {micros}us}}");
        let results = run_once(
            PAIR,
            &[&stop, "links.wire.rate=10Gbps", "links.wire.latency=5us"],
        );
        assert!(
            results.summary.traffic["t"].rtt_s.unwrap().max < 1e-3,
            "the last ACK is delayed"
        );
    }
}

#[test]
fn only_lost_segments_are_sent_again() {
    let results = run(DUMBBELL, &["traffic.t.size=30MB"]);
    assert!(results.summary.packets.dropped > 100);
    assert_eq!(
        results.summary.traffic["t"].retransmits.unwrap(),
        results.summary.packets.dropped
    );
}

#[test]
fn reno_fills_a_link_whose_queue_holds_a_round_trip() {
    let results = run(DUMBBELL, &["duration=60s", "warmup=10s"]);
    assert_near(
        results.summary.traffic["t"].goodput_bps,
        20e6 * 1460.0 / 1500.0,
        0.005,
    );
}

#[test]
fn marks_take_the_place_of_losses_unless_ecn_is_off() {
    let sets = [
        "duration=20s",
        "topology.bottleneck.queue={limit: 400 packets, ecn: 50 packets}",
    ];
    let with = run(DUMBBELL, &sets);
    let without = run(DUMBBELL, &[sets[0], sets[1], "traffic.t.ecn=false"]);
    assert!(link(&with, "left", "right").marks > 0 && with.summary.packets.dropped == 0);
    assert!(link(&without, "left", "right").marks == 0 && without.summary.packets.dropped > 0);
}

#[test]
fn dctcp_keeps_a_full_link_with_its_queue_at_the_threshold() {
    let bottleneck = "topology.bottleneck={rate: 1Gbps, latency: 30us, queue: {limit: 400 packets, ecn: 20 packets}}";
    let sets = [
        bottleneck,
        "defaults.link={rate: 10Gbps, latency: 10us}",
        "topology.pairs=2",
        "traffic.t.cc=dctcp",
    ];
    let results = run(
        DUMBBELL,
        &[&sets[..], &["duration=300ms", "warmup=100ms"]].concat(),
    );
    assert_near(
        results.summary.traffic["t"].goodput_bps,
        1e9 * 1460.0 / 1500.0,
        0.005,
    );
    assert_near(mean_queue(&results, "left", "right"), 20.0, 0.15);
}
