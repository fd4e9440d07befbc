//! Queue disciplines, against the behaviour that their papers and RFCs derive.

use crate::common::*;
use paceline::Results;

/// Streams of 1,000-byte packets, at these rates in Mbps and in classes 0, 1 and so on, into a link of 8Mbps.
fn streams(queue: &str, rates: &[u32], sets: &[&str]) -> Results {
    let stream = |(class, rate)| {
        format!(
            "s{class}: {{type: udp, from: a, to: b, rate: {rate}Mbps, packet_size: 1000B, class: {class}}}"
        )
    };
    let traffic = format!(
        "traffic={{{}}}",
        rates
            .iter()
            .enumerate()
            .map(stream)
            .collect::<Vec<_>>()
            .join(", ")
    );
    run(
        PAIR,
        &[
            &[
                &traffic,
                &format!("links.wire.queue={queue}"),
                "duration=20s",
                "warmup=10s",
            ],
            sets,
        ]
        .concat(),
    )
}

#[track_caller]
fn assert_shares(results: &Results, mbps: &[f64]) {
    for (traffic, &mbps) in results.summary.traffic.values().zip(mbps) {
        assert!(
            (traffic.goodput_bps / 0.972e6 - mbps).abs() < 0.02,
            "{traffic:?} is not at {mbps}"
        );
    }
}

#[test]
fn priority_serves_the_highest_class_first() {
    let results = streams("{type: priority, limit: 50 packets}", &[4, 5, 5], &[]);
    assert_shares(&results, &[0.0, 3.0, 5.0]);
    assert!(results.summary.traffic["s2"].latency_s.unwrap().max <= 3e-3);
}

#[test]
fn drr_shares_by_weight_and_passes_on_what_is_not_used() {
    assert_shares(
        &streams("{type: drr, weights: [1, 3], limit: 20kB}", &[9, 9], &[]),
        &[2.0, 6.0],
    );
    assert_shares(
        &streams("{type: drr, by: flow}", &[1, 5, 20], &[]),
        &[1.0, 3.5, 3.5],
    );
    assert_shares(
        &streams(
            "drr",
            &[9, 9],
            &[
                "traffic.s0.packet_size=1000B",
                "links.wire.queue.quantum=100B",
            ],
        ),
        &[4.0, 4.0],
    );
}

#[test]
fn fq_codel_is_fair_and_lets_a_sparse_flow_go_first() {
    let results = streams("{type: fq_codel, limit: 200 packets}", &[1, 9, 20], &[]);
    assert_shares(&results, &[1.0, 3.5, 3.5]);
    assert!(results.summary.traffic["s0"].latency_s.unwrap().mean < 4e-3);
}

#[test]
fn a_token_bucket_passes_its_burst_and_then_its_rate() {
    let bucket =
        "{type: token_bucket, rate: 2Mbps, burst: 50kB, queue: {type: fifo, limit: 10 packets}}";
    assert_shares(&streams(bucket, &[8], &[]), &[2.0]);
    let first_second = streams(bucket, &[8], &["warmup=0", "duration=1s"]);
    assert_eq!(link(&first_second, "a", "b").packets, 50 + 250 - 1);
}

#[test]
fn codel_drops_ever_faster_by_its_control_law() {
    // Waits pass 5ms at 10ms, and drop n comes 100ms times the sum of 1/sqrt(i) below n after 110ms.
    let expected = |seconds: f64| {
        let times = (1..).scan(0.11, |time, count| {
            Some(std::mem::replace(
                time,
                *time + 0.1 / f64::from(count).sqrt(),
            ))
        });
        times.take_while(|&time| time < seconds).count() as u64
    };
    for seconds in [0.1, 0.2, 1.0, 5.0] {
        let results = streams(
            "{type: codel, limit: 100000 packets}",
            &[16],
            &["warmup=0", &format!("duration={seconds}s")],
        );
        assert!(
            results.summary.packets.dropped.abs_diff(expected(seconds)) <= u64::from(seconds > 1.0),
            "{seconds}"
        );
    }
}

#[test]
fn pie_holds_the_wait_at_its_target_under_overload() {
    let results = streams(
        "{type: pie, target: 20ms}",
        &[10],
        &["traffic.s0.arrivals=poisson", "duration=60s"],
    );
    assert_near(
        results.summary.traffic["s0"].latency_s.unwrap().mean - 2e-3,
        20e-3,
        0.05,
    );
}

#[test]
fn red_settles_where_its_curve_sheds_the_overload() {
    // One packet in nine must go. With evenly spread drops that takes a chance of 1/17.
    let results = streams(
        "{type: red, min: 20 packets, max: 120 packets, probability: 10%}",
        &[9],
        &["duration=60s"],
    );
    assert_near(
        mean_queue(&results, "a", "b"),
        20.0 + 100.0 / 17.0 / 0.1,
        0.03,
    );
}

#[test]
fn with_ecn_every_queue_marks_tcp_and_drops_nothing() {
    let queues = [
        "red, ecn: true",
        "codel, ecn: true",
        "fq_codel, ecn: true",
        "pie, ecn: true",
        "codel, ce_threshold: 5ms",
        "drr, ecn: 30kB",
        "priority, ecn: 20p",
    ];
    for queue in queues {
        let results = run(
            DUMBBELL,
            &[
                &format!("topology.bottleneck.queue={{type: {queue}}}"),
                "duration=30s",
                "warmup=10s",
            ],
        );
        let neck = link(&results, "left", "right");
        assert!(
            neck.marks > 0 && neck.drops == 0 && mean_queue(&results, "left", "right") < 30.0,
            "{queue}: {neck:?}"
        );
    }
}

#[test]
fn mistakes_in_a_queue_are_located() {
    assert!(
        error(PAIR, &["links.wire.queue={type: codel, targt: 1ms}"])
            .contains("did you mean `target`?")
    );
    assert!(error(PAIR, &["links.wire.queue={type: red, min: 9kB}"]).contains("in the same unit"));
    assert!(error(PAIR, &["links.wire.queue={type: drr, weights: [0]}"]).contains("above zero"));
}

#[test]
fn pie_behaves_alike_at_any_scale_of_time() {
    let mean_queue_at = |speed: u64| {
        let [target, latency, access, duration] =
            [15_000, 10_000, 500, 20_000_000].map(|micros| micros / speed);
        let sets = [
            format!(
                "topology={{type: dumbbell, pairs: 6, bottleneck: {{rate: {}Mbps, latency: {latency}us}}}}",
                10 * speed
            ),
            format!("topology.bottleneck.queue={{type: pie, target: {target}us}}"),
            format!(
                "defaults.link={{rate: {}Mbps, latency: {access}us}}",
                100 * speed
            ),
            format!("traffic.t.min_rto={}us", 200_000 / speed),
            format!("duration={duration}us"),
            "traffic.t.ack_every=1".to_owned(),
        ];
        mean_queue(
            &run(DUMBBELL, &sets.each_ref().map(String::as_str)),
            "left",
            "right",
        )
    };
    assert_near(mean_queue_at(100), mean_queue_at(1), 0.15);
}

#[test]
fn the_mean_wait_leaves_out_packets_that_were_dropped_after_theirs() {
    let sets = [
        "duration=20s",
        "links.wire.queue={type: codel, limit: 50 packets}",
        "traffic.t={type: udp, from: a, to: b, rate: 16Mbps, packet_size: 1000B}",
    ];
    let results = run(PAIR, &sets);
    assert!(results.summary.drops["early_drop"] > 10_000);
    // A packet takes 1ms to send, and 1ms to cross.
    let waited = results.summary.traffic["t"].latency_s.unwrap().mean - 0.002;
    assert_near(link(&results, "a", "b").wait_mean_s(), waited, 0.01);
}
