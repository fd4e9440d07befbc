//! Shared buffers, marking, priorities, PFC, and runs that cannot finish.

use crate::common::*;
use paceline::{Status, Time};
use proptest::prelude::*;

#[test]
fn pfc_makes_an_incast_lossless_and_keeps_the_link_busy() {
    let results = run(RACK, &[]);
    // One packet's way to the switch, all packets back to back, and the last one's way on.
    assert_near(
        last_fct(&results),
        (1.0 + 15.0 * 200.0) * 1_048.0 * 80e-12 + 2e-6,
        1e-9,
    );
    assert_eq!(results.summary.packets.dropped, 0);
    assert!(link(&results, "host1", "hub").paused > Time::from_micros(50));
    assert_eq!(link(&results, "hub", "host0").paused, Time::ZERO);
}

#[test]
fn a_lossy_queue_stops_at_its_dynamic_threshold() {
    let flood = "traffic.t={type: udp, from: host, to: host0, rate: 100Gbps, packet_size: 1000B, count: 300}";
    for (alpha, share) in [(1.0, 1.0 / 2.0), (0.25, 1.0 / 5.0), (4.0, 4.0 / 5.0)] {
        let results = run(
            RACK,
            &[
                flood,
                &format!("defaults.switch={{buffer: 2MB, alpha: {alpha}}}"),
            ],
        );
        assert_near(
            link(&results, "hub", "host0").queue_max_packets as f64,
            share * 2_000.0,
            0.003,
        );
    }
}

#[test]
fn a_limit_that_is_given_holds_beside_the_buffer_and_the_default_does_not() {
    let longest = |queue| {
        link(
            &run(RACK, &["defaults.switch={buffer: 32MB}", queue]),
            "hub",
            "host0",
        )
        .queue_max_packets
    };
    assert_eq!(longest("defaults.link.queue={ecn: 5 packets}"), 14 * 200);
    assert_eq!(longest("defaults.link.queue={limit: 1000 packets}"), 1_000);
}

#[test]
fn the_marking_curve_is_a_ramp_that_scales_with_the_rate() {
    // Two senders make the queue grow to 2,000 packets, and it falls again as fast.
    let base = [
        "traffic.t={type: roce, from: [host1, host2], to: host0, size: 2MB, cc: {type: dcqcn, floor: 1}}",
    ];
    let marks = |rate: &str, curve: &str| {
        let sets = [
            format!("defaults.switch={{buffer: 32MB, ecn: {curve}}}"),
            format!("defaults.link.rate={rate}"),
        ];
        link(&run(RACK, &[base[0], &sets[0], &sets[1]]), "hub", "host0").marks as f64
    };
    assert_near(
        marks("100Gbps", "{kmin: 1048kB, kmax: 1048kB, pmax: 0}"),
        2_000.0,
        0.005,
    );
    assert_near(
        marks("50Gbps", "{kmin: 1048kB, kmax: 1048kB, pmax: 0}"),
        3_000.0,
        0.005,
    );
    assert_near(
        marks("100Gbps", "{kmin: 0, kmax: 2096kB, pmax: 50%}"),
        1_000.0,
        0.08,
    );
    assert_eq!(marks("100Gbps", "false"), 0.0);
}

#[test]
fn a_higher_class_goes_first_and_is_not_paused_with_a_lower() {
    let urgent =
        "{type: roce, from: host1, to: host0, cc: none, size: 100kB, class: 5, start: 60us}";
    let results = run(
        RACK,
        &[&format!(
            "traffic={{t: {{type: roce, from: host, to: host0, cc: none, size: 1MB}}, u: {urgent}}}"
        )],
    );
    assert!(results.summary.traffic["u"].slowdown.unwrap().max < 1.05);
}

#[test]
fn too_little_headroom_drops_and_too_small_a_buffer_is_refused() {
    assert!(
        run(RACK, &["defaults.switch.pfc={headroom: 5kB}"])
            .summary
            .drops["headroom_full"]
            > 0
    );
    // Sixteen ports, each with two microseconds of bytes, three packets and two pause frames.
    assert!(
        error(RACK, &["defaults.switch.buffer=400kB"])
            .contains("PFC needs 452kB of headroom at `hub`")
    );
    assert!(error(RACK, &["defaults.link.queue=codel"]).contains("must be a `fifo`"));
    assert!(error(PAIR, &["defaults.switch.buffer=1MB"]).contains("there is none"));
}

/// Each flow goes two switches on around a ring, so that every link waits for the next.
pub const RING: &str = "
defaults: {link: {rate: 100Gbps, latency: 1us}, switch: {buffer: 300kB, pfc: true}}
nodes: {h: {model: host, count: 5}, s: {model: switch, count: 5}}
links:
  - {between: [h, s], pattern: pairs}
  - {between: [s, [s1, s2, s3, s4, s0]], pattern: pairs}
traffic:
  t: {type: roce, from: h, to: [h2, h3, h4, h0, h1], cc: none, size: 5MB}
  next: {type: roce, from: h0, to: h1, size: 1kB, after: t}
";

#[test]
fn a_deadlock_ends_the_run_and_names_its_flows_and_links() {
    for sets in [&[][..], &["duration=5ms"]] {
        let results = run(RING, sets);
        assert!(results.flows().all(|flow| flow.status == Status::Stalled));
        let message = results.stalls().unwrap();
        let parts = [
            "6 flows stalled",
            "flow 3 of `t`, from h3 to h0",
            "which waits for others",
            "deadlock",
            "s0 > s1 in class 0",
        ];
        assert!(parts.iter().all(|part| message.contains(part)), "{message}");
    }
    assert_eq!(run(RACK, &["duration=100us"]).stalls(), None);
}

#[test]
fn flows_that_wait_for_one_that_gave_up_are_stalled() {
    let traffic = "traffic={t: {type: roce, from: host1, to: host0, size: 1MB, retries: 1}, u: {type: tcp, from: host2, to: host3, size: 1kB, after: t}}";
    for duration in ["duration=10s", "seed=1"] {
        let results = run(
            RACK,
            &[
                traffic,
                duration,
                "events=[{at: 10us, node: host0, set: {up: false}}]",
            ],
        );
        assert_eq!(
            Vec::from_iter(results.flows().map(|flow| flow.status)),
            [Status::Failed, Status::Stalled]
        );
    }
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn the_headroom_is_enough_on_any_link(gbps in 1..400u32, nanos in 0..3_000u32, mss in 100..9_000u32, seed: u8) {
        let sets = [
            format!("defaults.link={{rate: {gbps}Gbps, latency: {nanos}ns, overhead: 38B}}"),
            format!("traffic.t={{type: roce, from: host, to: host, pattern: random, parallel: 3, cc: none, size: 300kB, mss: {mss}B}}"),
            "defaults.switch={buffer: 8MB, pfc: {pause_above: 10kB}}".to_owned(),
            format!("seed={seed}"),
        ];
        let results = run(TWO_LEAVES, &sets.each_ref().map(String::as_str));
        prop_assert_eq!((results.summary.packets.dropped, results.summary.traffic["t"].unfinished), (0, 0));
    }
}

#[test]
fn a_duration_that_ends_within_a_step_loses_no_departure() {
    let text = include_str!("../../../benches/scenarios/roce.yaml");
    let hops = |step| {
        let mut experiment = build(text, &["topology.k=4", "duration=15064ns"]);
        let engine_of = vec![0; experiment.network().topology().nodes().len()];
        let placement = paceline::network::Placement {
            engines: 1,
            engine_of,
            step,
        };
        experiment.options.engines = paceline::Engines::Placed(placement);
        experiment.run().unwrap().summary.packets.hops
    };
    assert_eq!(
        hops(paceline::Time::from_micros(1)),
        hops(paceline::Time::from_nanos(1))
    );
}
