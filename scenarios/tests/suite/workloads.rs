//! Arrivals at a load, incasts, flows that wait, and the fabrics that they run on.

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
            "rails, servers: 4, gpus_per_server: 2, servers_per_pod: 2, spines: 2, bundle: 3, cores_per_spine: 2, core_bundle: 2",
            (8 + 4 + 4 + 4, 8 + 4 * 2 * 3 + 4 * 2 * 2),
            6,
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
