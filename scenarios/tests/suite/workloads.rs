//! Arrivals at a load, incasts, flows that wait, collectives, and the fabrics that they run on.

use crate::common::*;
use paceline::Results;

fn offered(results: &Results) -> Vec<impl PartialEq + use<>> {
    results
        .flows()
        .map(|result| {
            (
                result.flow.from,
                result.flow.to,
                result.start,
                result.flow.size,
            )
        })
        .collect()
}

#[test]
fn arrivals_make_up_the_load_whatever_the_transport() {
    let over = |transport: &str| {
        let traffic = format!(
            "traffic.t={{type: {transport}, from: host, to: host, pattern: random, load: 20%, size: 2kB, stop: 200us}}"
        );
        run(RACK, &[&traffic])
    };
    let roce = over("roce");
    assert_near(
        roce.summary.traffic["t"].completed as f64,
        16.0 * 0.2 * 12.5e9 * 200e-6 / 2e3,
        0.05,
    );
    assert!(offered(&roce) == offered(&over("tcp")) && offered(&roce) == offered(&over("ndp")));
    assert!(error(RACK, &["traffic.t.load=1%"]).contains("give this a `stop`"));
}

#[test]
fn slowdowns_are_binned_by_size_beside_the_unfinished() {
    let traffic =
        "traffic.t={type: roce, from: host, to: host, pattern: random, load: 50%, sizes: hadoop}";
    let results = run(RACK, &[traffic, "duration=300us"]);
    let traffic = &results.summary.traffic["t"];
    assert!(traffic.unfinished > 0 && traffic.slowdown.unwrap().min >= 0.999_999);
    for bin in &traffic.slowdown_by_size {
        let flows = Vec::from_iter(results.flows().filter(|result| {
            (bin.above_bytes + 1..=bin.up_to_bytes).contains(&result.flow.size.unwrap().0)
        }));
        let slowest = flows
            .iter()
            .filter_map(|result| result.slowdown)
            .reduce(f64::max);
        let unfinished = flows.iter().filter(|result| result.fct().is_none()).count();
        assert_eq!(
            (bin.flows, bin.unfinished, bin.slowdown.map(|it| it.max)),
            (flows.len() as u64, unfinished as u64, slowest)
        );
    }
    assert_eq!(
        traffic
            .slowdown_by_size
            .iter()
            .map(|bin| bin.flows)
            .sum::<u64>(),
        traffic.flows
    );
}

#[test]
fn each_incast_has_different_senders_and_one_receiver() {
    let results = run(
        RACK,
        &[
            "traffic.t={type: incast, from: host, to: host, fan_in: 15, size: 1kB, every: 10us, stop: 95us}",
        ],
    );
    let flows = Vec::from_iter(results.flows());
    assert_eq!(flows.len(), 150);
    for burst in flows.chunks(15) {
        assert!(
            burst
                .iter()
                .all(|result| (result.flow.to, result.start) == (burst[0].flow.to, burst[0].start))
        );
        assert_eq!(
            std::collections::BTreeSet::from_iter(burst.iter().map(|result| result.flow.from))
                .len(),
            15
        );
    }
    let at_a_load = "traffic.t={type: incast, from: host, to: host, fan_in: 4, size: 1kB, load: 10%, stop: 400us}";
    assert_near(
        run(RACK, &[at_a_load]).summary.traffic["t"].flows as f64,
        16.0 * 0.1 * 12.5e9 * 400e-6 / 1e3,
        0.06,
    );
}

#[test]
fn a_traffic_starts_after_another_and_a_signal() {
    let traffic = "traffic={t: {type: roce, from: host1, to: host0, size: 1kB}, u: {type: roce, from: host2, to: host3, size: 1kB, after: t, start: 5us}}";
    let start = |set| {
        run(RACK, &[traffic, set])
            .flows()
            .last()
            .unwrap()
            .start
            .unwrap()
            .as_picos()
    };
    let acknowledged = 2 * (1_048 + 60) * 80 + 4_000_000;
    assert_eq!(start("signal_delay=3us"), acknowledged + 8_000_000);
    assert_eq!(start("seed=1"), acknowledged + 6_000_000);
    assert!(error(RACK, &["traffic.t.after=t"]).contains("unknown traffic above this one"));
}

fn collective(keys: &str) -> Results {
    run(
        RACK,
        &[&format!(
            "traffic.t={{ranks: host, transport: {{cc: none, mss: 4000B}}, {keys}}}"
        )],
    )
}

#[test]
fn each_step_of_a_collective_takes_its_bytes_and_one_crossing() {
    let packet = 4_048.0 * 80e-12;
    let crossing = 4_048.0 * 80e-12 + 2e-6;
    let cases = [
        ("all_reduce, algorithm: ring", 2.0, 30.0),
        ("all_reduce, algorithm: halving_doubling", 2.0, 8.0),
        ("all_gather", 1.0, 15.0),
        ("all_gather, algorithm: halving_doubling", 1.0, 4.0),
        ("reduce_scatter", 1.0, 15.0),
        ("reduce_scatter, algorithm: halving_doubling", 1.0, 4.0),
        ("all_to_all, algorithm: pairwise", 1.0, 15.0),
        ("all_to_all", 1.0, 1.0),
    ];
    for (operation, phases, steps) in cases {
        let figures = collective(&format!("size: 1600kB, type: {operation}"))
            .summary
            .traffic["t"]
            .collective
            .clone()
            .unwrap();
        // Acknowledgements share each link with the data, which adds up to 1.5%.
        let time = figures.time_s.unwrap().mean;
        assert_near(
            time,
            1.008 * (phases * 375.0 * packet + steps * crossing),
            0.01,
        );
        assert_near(
            figures.bus_bandwidth_bps.unwrap(),
            8.0 * 1.6e6 / time * phases * 15.0 / 16.0,
            1e-12,
        );
    }
}

#[test]
fn a_tree_moves_twice_the_size_through_its_inner_ranks() {
    let results = collective("type: all_reduce, algorithm: tree, size: 8MB, chunk: 100kB");
    assert_eq!(
        results.summary.traffic["t"].delivered_bytes,
        2 * 15 * 8_000_000
    );
    assert!(
        (1.0..1.25).contains(&(results.summary.end_time_s / (2.0 * 8e6 * 80e-12))),
        "{}",
        results.summary.end_time_s
    );
}

#[test]
fn repeats_follow_each_other_after_the_compute_gap() {
    for algorithm in ["ring", "halving_doubling", "tree"] {
        let keys = format!("type: all_reduce, size: 64kB, algorithm: {algorithm}");
        let once = collective(&keys);
        let thrice = collective(&format!("{keys}, repeats: 3, compute: 1ms"));
        assert_near(
            thrice.summary.end_time_s - 2e-3,
            3.0 * once.summary.end_time_s,
            0.1,
        );
        assert_eq!(
            thrice.summary.traffic["t"]
                .collective
                .clone()
                .unwrap()
                .time_s
                .unwrap()
                .count,
            3
        );
    }
    assert!(
        error(
            RACK,
            &["traffic.t={type: all_gather, ranks: host, size: 1MB, algorithm: tree}"]
        )
        .contains("`ring` or `halving_doubling`")
    );
}

#[test]
fn the_fabrics_have_their_links_and_their_diameters() {
    let cases = [
        (
            "clos, pods: 3, edges_per_pod: 2, aggs_per_pod: 2, cores_per_agg: 1, hosts_per_edge: 4",
            (38, 24 + 12 + 6),
            6,
        ),
        (
            "rails, servers: 4, gpus_per_server: 2, servers_per_leaf: 2, spines: 3, nvlink: {rate: 2Tbps}",
            (19, 8 + 8 + 12),
            4,
        ),
        (
            "dragonfly, switches_per_group: 4, hosts_per_switch: 1, global_links: 2",
            (72, 36 + 9 * 6 + 36),
            5,
        ),
        (
            "dragonfly, switches_per_group: 2, hosts_per_switch: 1, global_links: 2, groups: 3",
            (12, 6 + 3 + 6),
            4,
        ),
    ];
    for (keys, counts, diameter) in cases {
        let pings = "traffic.t={type: ping, from: host, to: host, pattern: all_to_all, count: 1, stagger: 1us}";
        let results = run(RACK, &[&format!("topology={{type: {keys}}}"), pings]);
        assert_eq!(
            (
                results.outcome.topology.nodes().len(),
                results.outcome.topology.links().len()
            ),
            counts
        );
        assert_near(
            results.summary.traffic["t"].rtt_s.unwrap().max,
            2e-6 * f64::from(diameter),
            0.01,
        );
    }
}
