//! Links, FIFO queues, UDP and ping, against arithmetic and queueing theory.

use crate::common::*;
use paceline::{Status, Time};

#[test]
fn a_packet_takes_its_transmission_time_and_the_latency() {
    let latency = |sets| run(PAIR, sets).summary.traffic["t"].latency_s.unwrap().mean;
    assert_eq!(latency(&[]), 2e-3);
    assert_eq!(latency(&["links.wire.overhead=250B"]), 2.25e-3);
    assert_eq!(
        latency(&[
            "links.wire.reverse.latency=1s",
            "links.wire.forward.rate=80Mbps"
        ]),
        1.1e-3
    );
}

#[test]
fn a_ping_takes_both_directions() {
    let sets = [
        "traffic.t={type: ping, from: a, to: b, count: 3, every: 1s}",
        "links.wire.reverse.latency=5ms",
    ];
    let results = run(PAIR, &sets);
    assert_eq!(results.summary.traffic["t"].rtt_s.unwrap().max, 6.168e-3);
    assert_eq!(results.end_time(), Time::from_micros(2_006_168));
}

#[test]
fn a_rate_that_leaves_fractions_of_a_picosecond_is_kept_exactly() {
    let sets = [
        "links.wire.rate=7Gbps",
        "traffic.t.rate=1000Gbps",
        "traffic.t.count=700",
    ];
    assert_eq!(run(PAIR, &sets).end_time(), Time::from_micros(800 + 1_000));
}

#[test]
fn a_limit_counts_what_waits_and_not_the_packet_on_the_wire() {
    for (limit, delivered) in [("0", 1), ("5 packets", 6), ("5999B", 6), ("999B", 1)] {
        let results = run(
            PAIR,
            &[
                "traffic.t.rate=1000Gbps",
                "traffic.t.count=20",
                &format!("links.wire.queue.limit={limit}"),
            ],
        );
        assert_eq!(results.summary.packets.delivered, delivered, "{limit}");
        assert_eq!(results.summary.drops["queue_full"], 20 - delivered);
        assert_eq!(link(&results, "a", "b").queue_max_packets, delivered - 1);
        assert_eq!(results.flows().next().unwrap().status, Status::Incomplete);
    }
}

#[test]
fn packets_that_take_the_queue_above_the_threshold_are_marked() {
    for threshold in ["4 packets", "6000B"] {
        let sets = [
            "traffic.t.size=14600B",
            &format!("topology.bottleneck.queue.ecn={threshold}"),
        ];
        // Of ten segments, one goes straight to the wire and four fit below the threshold.
        assert_eq!(link(&run(DUMBBELL, &sets), "left", "right").marks, 5);
    }
}

#[test]
fn poisson_arrivals_wait_as_in_an_m_d_1_queue() {
    let results = run(
        PAIR,
        &["traffic.t.arrivals=poisson", "traffic.t.count=200000"],
    );
    // At half load, the mean wait is half a service time and the mean queue is a quarter.
    assert_near(
        results.summary.traffic["t"].latency_s.unwrap().mean - 2e-3,
        0.5e-3,
        0.02,
    );
    assert_near(mean_queue(&results, "a", "b"), 0.25, 0.02);
}

#[test]
fn loss_and_jitter_have_their_means() {
    let results = run(
        PAIR,
        &[
            "traffic.t.count=50000",
            "links.wire.loss=10%",
            "links.wire.jitter=4ms",
        ],
    );
    assert_near(results.summary.drops["link_loss"] as f64, 5_000.0, 0.04);
    let latency = results.summary.traffic["t"].latency_s.unwrap();
    assert!(latency.min >= 2e-3 && latency.max <= 6e-3);
    assert_near(latency.mean, 4e-3, 0.01);
}

#[test]
fn statistics_cover_the_time_between_the_warm_up_and_the_end() {
    let results = run(
        PAIR,
        &[
            "traffic.t.count=",
            "traffic.t.rate=16Mbps",
            "links.wire.queue.limit=10p",
            "duration=3s",
            "warmup=1s",
        ],
    );
    let wire = link(&results, "a", "b");
    let traffic = &results.summary.traffic["t"];
    assert_eq!(
        (wire.packets, wire.bytes, wire.drops),
        (2_000, 2_000_000, 2_000)
    );
    assert_eq!(
        wire.utilization(Time::from_secs(1), Time::from_secs(3)),
        1.0
    );
    assert_eq!((traffic.goodput_bps, traffic.endless), (972.0 * 8e3, 1));
    assert_eq!(
        (results.summary.packets.sent, results.summary.packets.hops),
        (6_000, 3_000)
    );
}

#[test]
fn start_stagger_and_stop_bound_each_flow() {
    let sets = [
        "traffic.t={type: ping, from: a, to: b, parallel: 3, every: 1s, start: 2s, stagger: 3s, stop: 10s}",
    ];
    let replies: Vec<_> = run(PAIR, &sets)
        .flows()
        .map(|flow| flow.delivered_bytes / 56)
        .collect();
    assert_eq!(replies, [8, 5, 2]);
}
