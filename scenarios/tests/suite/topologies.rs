//! Generators and routing.

use crate::common::*;

const BASE: &str = "
defaults: {link: {rate: 1000Gbps, latency: 1ms}}
traffic: {t: {type: udp, from: all, to: all, pattern: all_to_all, rate: 1Mbps, count: 1}}
";

#[test]
fn generators_have_the_sizes_and_path_lengths_of_their_definitions() {
    // Nodes, links, and the sum of the path lengths between all pairs that can end traffic.
    let cases = [
        ("{type: fat_tree, k: 4}", 36, 48, 16 * (2 + 2 * 4 + 12 * 6)),
        (
            "{type: leaf_spine, leaves: 3, spines: 2, hosts_per_leaf: 4}",
            17,
            18,
            12 * (3 * 2 + 8 * 4),
        ),
        ("{type: dumbbell, pairs: 3}", 8, 7, 6 * (2 * 2 + 3 * 3)),
        ("{type: star, hosts: 5}", 6, 5, 5 * 4 * 2),
        ("{type: ring, count: 7}", 7, 7, 7 * 2 * (1 + 2 + 3)),
        ("{type: ring, count: 2}", 2, 1, 2),
        ("{type: grid, rows: 2, columns: 3}", 6, 7, 4 * 9 + 2 * 7),
        ("{type: torus, rows: 3, columns: 3}", 9, 18, 9 * (4 + 4 * 2)),
    ];
    for (topology, nodes, links, hops) in cases {
        let results = run(BASE, &[&format!("topology={topology}")]);
        let shape = &results.outcome.topology;
        assert_eq!(
            (
                shape.nodes().len(),
                shape.links().len(),
                results.summary.packets.hops
            ),
            (nodes, links, hops),
            "{topology}"
        );
    }
}

#[test]
fn a_fabric_routed_by_its_structure_takes_the_paths_that_tables_give() {
    for topology in [
        "topology={type: fat_tree, k: 6}",
        "topology={type: leaf_spine, leaves: 5, spines: 3, hosts_per_leaf: 7}",
    ] {
        // A node that the generator did not make turns the structure off.
        assert!(
            files(&run(BASE, &[topology]))
                == files(&run(BASE, &[topology, "nodes={spare: {model: switch}}"]))
        );
    }
}

#[test]
fn ecmp_spreads_flows_evenly_over_every_core() {
    let results = run(
        BASE,
        &["topology={type: fat_tree, k: 4}", "traffic.t.parallel=60"],
    );
    for (core, pod) in (0..4).flat_map(|core| (0..4).map(move |pod| (core, pod))) {
        let packets = link(
            &results,
            &format!("core{core}"),
            &format!("agg{}", 2 * pod + core / 2),
        )
        .packets;
        assert_near(packets as f64, 60.0 * 12.0, 0.12);
    }
}

const TRIANGLE: &str = "
defaults: {link: {rate: 1Gbps, latency: 1ms}}
nodes: {a: {model: host}, b: {model: host}, via: {model: router}}
links: [{name: direct, between: [a, b], latency: 9ms, weight: 3}, {between: [[a, b], via]}]
traffic: {t: {type: udp, from: a, to: b, rate: 1Mbps, count: 1}}
";

#[test]
fn the_metric_chooses_the_path_and_a_host_never_forwards() {
    let hops = |sets| run(TRIANGLE, sets).summary.packets.hops;
    assert_eq!(
        (
            hops(&[]),
            hops(&["routing.metric=latency"]),
            hops(&["routing.metric=weight"])
        ),
        (1, 2, 2)
    );
    assert_eq!(hops(&["routing.metric=latency", "nodes.via.model=host"]), 1);
}

#[test]
fn links_without_latency_make_no_routing_loop() {
    let results = run(
        BASE,
        &[
            "topology={type: torus, rows: 3, columns: 3}",
            "defaults.link.latency=0",
            "routing.metric=latency",
        ],
    );
    assert_eq!(
        (
            results.summary.packets.delivered,
            results.summary.packets.hops
        ),
        (72, 9 * 12)
    );
}

#[test]
fn groups_on_both_sides_are_joined_as_the_pattern_says() {
    let links = |between: &str| {
        let sets = [
            "nodes={a: {model: router, count: 4}, b: {model: router, count: 4}}",
            "traffic=",
            &format!("links=[{between}]"),
        ];
        build(BASE, &sets).network().topology().links().len()
    };
    assert_eq!(links("{between: [a, b], pattern: pairs}"), 4);
    assert_eq!(links("{between: [a, b], pattern: all_to_all}"), 16);
    assert_eq!(links("{between: [a, a], pattern: all_to_all}"), 6);
    assert_eq!(links("{between: [a, a0]}"), 3);
}

#[test]
fn random_graphs_are_connected_and_have_the_links_of_their_definitions() {
    let graph = |topology: &str, seed| {
        let results = run(
            BASE,
            &[
                &format!("topology={topology}"),
                seed,
                "traffic.t.pattern=permutation",
            ],
        );
        assert_eq!(results.summary.packets.delivered, 400);
        results.outcome.topology
    };
    let preferential = graph("{type: barabasi_albert, count: 400, links: 2}", "seed=1");
    assert!(
        preferential.links().len() == 2 * 398
            && preferential
                .nodes()
                .any(|node| preferential.degree(node) > 25)
    );
    // With a huge alpha distance plays no part, and each pair is linked with chance beta.
    assert_near(
        graph("{type: waxman, count: 400, alpha: 1e9, beta: 5%}", "seed=1")
            .links()
            .len() as f64,
        0.05 * 79_800.0,
        0.04,
    );
    let sparse = ["seed=1", "seed=2"].map(|seed| {
        graph(
            "{type: waxman, count: 400, alpha: 0.05, beta: 20%, side_km: 100}",
            seed,
        )
    });
    assert_ne!(sparse[0].links().len(), sparse[1].links().len());
}
