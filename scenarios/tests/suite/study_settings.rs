//! Settings that studies need: random starts, sizes in bandwidth-delay products, loads as rates, Pareto's sizes, and fairness.

use crate::common::*;

const DUMBBELL: &str = "
duration: 2s
topology: {type: dumbbell, pairs: 2, bottleneck: {rate: 12Mbps, latency: 23ms}}
defaults: {link: {rate: 1Gbps, latency: 1ms}}
traffic: {t: {type: tcp, from: sender, to: receiver}}
";

#[test]
fn starts_are_spread_evenly_and_follow_the_seed() {
    let starts = |seed: &str| {
        let pings = "traffic.t={type: ping, from: sender, to: receiver, count: 1, parallel: 500, start: 500ms, start_within: 1s}";
        Vec::from_iter(
            run(DUMBBELL, &[pings, seed])
                .flows()
                .map(|flow| flow.start.unwrap().as_secs_f64()),
        )
    };
    let first = starts("seed=1");
    assert!(first.iter().all(|start| (0.5..1.5).contains(start)) && first != starts("seed=2"));
    assert_near(first.iter().sum::<f64>() / 1_000.0, 1.0, 0.03);
}

#[test]
fn a_buffer_in_products_is_the_bottlenecks_rate_times_the_round_trip() {
    let flood =
        "traffic.t={type: udp, from: sender, to: receiver, rate: 20Mbps, packet_size: 1500B}";
    for (limit, packets) in [("1 BDP", 51), ("0.5bdp", 25)] {
        // 50 ms of latency and 1 ms for a packet, at a packet a millisecond.
        let results = run(
            DUMBBELL,
            &[
                flood,
                &format!("topology.bottleneck.queue={{limit: {limit}}}"),
            ],
        );
        assert_eq!(results.summary.links.max_queue_packets, Some(packets));
    }
    let alone = "nodes: {a: {model: host}, s: {model: switch}}\nlinks: [{between: [a, s], rate: 1Gbps, latency: 1ms, queue: {limit: 1 BDP}}]";
    assert!(error(alone, &[]).contains("needs two hosts"));
}

#[test]
fn a_load_as_a_rate_is_that_share_of_the_link() {
    let with = |load: &str| {
        files(&run(
            DUMBBELL,
            &["traffic.t.size=5kB", &format!("traffic.t.load={load}")],
        ))
    };
    assert!(with("2Mbps") == with("0.2%"));
    assert!(error(DUMBBELL, &["traffic.t.size=5kB", "traffic.t.load=2MB"]).contains("2MB"));
}

#[test]
fn paretos_sizes_have_their_tail_and_their_mean() {
    let sizes = |keys: &str| {
        let sets = [
            "duration=1us",
            "traffic.t.start=1s",
            "traffic.t.parallel=20000",
            &format!("traffic.t.sizes={{type: pareto, {keys}}}"),
        ];
        Vec::from_iter(
            run_once(DUMBBELL, &sets)
                .flows()
                .map(|flow| flow.size.unwrap().0 as f64),
        )
    };
    let drawn = sizes("shape: 1.5, min: 1000B");
    for (size, share) in [(999.0, 1.0), (4_000.0, 0.125), (16_000.0, 0.015_625)] {
        assert_near(
            drawn.iter().filter(|&&own| own > size).count() as f64 / 4e4,
            share,
            0.1,
        );
    }
    assert_near(
        sizes("mean: 20kB, max: 1MB").iter().sum::<f64>() / 4e4,
        20_000.0,
        0.03,
    );
    assert!(error(DUMBBELL, &["traffic.t.sizes=pareto"]).contains("either `mean` or `min`"));
}

#[test]
fn fairness_across_traffics_is_of_their_goodputs_for_each_flow() {
    let traffics = "traffic={two: {type: tcp, from: sender, to: receiver}, late: {type: tcp, from: sender0, to: receiver0, start: 1s}, \
        probe: {type: ping, from: sender0, to: receiver0}}";
    let summary = run(DUMBBELL, &[traffics]).summary;
    let [a, b] = [
        summary.traffic["two"].goodput_bps / 2.0,
        summary.traffic["late"].goodput_bps,
    ];
    assert_near(
        summary.jain.unwrap(),
        (a + b).powi(2) / (2.0 * (a * a + b * b)),
        1e-12,
    );
    assert_eq!(run_once(DUMBBELL, &[]).summary.jain, None);
}
