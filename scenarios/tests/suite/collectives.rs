//! Collectives on lasting connections, on a rack and on rails.

use crate::common::*;
use paceline::{Results, Time};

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
        .contains("`ring` or `hierarchical` or `halving_doubling`")
    );
}

/// A byte takes 80ps on a rail, and 10ps on NVLink.
const RAILS: &str = "
topology: {type: rails, servers: 3, gpus_per_server: 4, spines: 2, nvlink: {rate: 800Gbps, latency: 100ns}}
defaults: {link: {rate: 100Gbps, latency: 500ns}}
traffic: {t: {type: all_reduce, ranks: host, size: 12MB, transport: {cc: none, mss: 8000B}}}
";

fn mean_time(results: &Results) -> f64 {
    let figures = results.summary.traffic["t"].collective.as_ref().unwrap();
    figures.time_s.unwrap().mean
}

fn spine_bytes(results: &Results) -> u64 {
    let uplinks = (0..4).flat_map(|leaf| (0..2).map(move |spine| (leaf, spine)));
    let bytes =
        |(leaf, spine)| link(results, &format!("leaf{leaf}"), &format!("spine{spine}")).bytes;
    uplinks.map(bytes).sum()
}

#[test]
fn each_rail_carries_a_ring_and_no_spine_any() {
    let results = run(RAILS, &["traffic.t.pxn=false"]);
    let on_each_rail = 2.0 * 11.0 / 12.0 * 3e6;
    assert_near(mean_time(&results), 1.03 * on_each_rail * 80e-12, 0.02);
    assert_eq!(spine_bytes(&results), 0);
    assert_eq!(
        results.summary.traffic["t"].delivered_bytes,
        22 * 12_000_000
    );
    let single = run(
        RAILS,
        &[
            "traffic.t.channels=1",
            "traffic.t.pxn=false",
            "topology.spines=8",
            "routing.balance=packet",
        ],
    );
    assert_near(mean_time(&single), 4.0 * on_each_rail * 80e-12, 0.03);
}

#[test]
fn a_hierarchy_crosses_nvlink_twice_and_the_rails_with_a_quarter() {
    let results = run(RAILS, &["traffic.t.algorithm=hierarchical"]);
    let bound = 2.0 * (9e6 * 10e-12 + 2e6 * 80e-12);
    assert_near(mean_time(&results), 1.03 * bound, 0.02);
    assert_eq!(
        results.summary.traffic["t"].delivered_bytes,
        12 * 2 * 11_000_000
    );
    let uneven = [
        "traffic.t.algorithm=hierarchical",
        "traffic.t.ranks=host1..11",
    ];
    assert!(error(RAILS, &uneven).contains("as many ranks in each server"));
}

#[test]
fn trees_and_broadcasts_give_each_rank_the_buffer_once_and_use_all_rails() {
    for (keys, passes, through_a_rail) in [
        ("all_reduce, algorithm: tree", 2, 4.5e6),
        ("broadcast, root: 5", 1, 3e6),
    ] {
        let traffic = format!(
            "traffic.t={{type: {keys}, ranks: host, size: 12MB, chunk: 20kB, transport: {{cc: none, mss: 8000B}}}}"
        );
        let results = run(RAILS, &[&traffic]);
        assert_eq!(
            results.summary.traffic["t"].delivered_bytes,
            passes * 11 * 12_000_000
        );
        assert_near(mean_time(&results), 1.04 * through_a_rail * 80e-12, 0.04);
        assert_eq!(spine_bytes(&results), 0);
    }
}

#[test]
fn pxn_keeps_an_all_to_all_off_the_spines_and_its_bytes_count_once() {
    let [relayed, direct] = ["true", "false"].map(|pxn| {
        run(
            RAILS,
            &["traffic.t.type=all_to_all", &format!("traffic.t.pxn={pxn}")],
        )
    });
    assert_eq!(spine_bytes(&relayed), 0);
    assert!(spine_bytes(&direct) > 12 * 6 * 1_000_000);
    for results in [&relayed, &direct] {
        assert_eq!(
            results.summary.traffic["t"].delivered_bytes,
            12 * 11 * 1_000_000
        );
    }
    assert_near(mean_time(&relayed), 1.025 * 8e6 * 80e-12, 0.025);
}

fn sizes_of_connections(results: &Results) -> Vec<u64> {
    results.flows().map(|flow| flow.size.unwrap().0).collect()
}

#[test]
fn an_all_to_all_follows_its_matrix_however_that_is_saved() {
    let plain = "0 1000 2000\n0 0 0\n3000 4kB 5\n";
    let spreadsheet =
        "\u{feff}Bytes by sender\r\n;a;b;c\r\na;0;1000;2000\r\n\r\nb;0;0;0\r\nc;3000;4000;5\r\n";
    let traffic = |path| {
        format!("traffic.t={{type: all_to_all, ranks: host0..2, repeats: 2, matrix: {path:?}}}")
    };
    for text in [plain, spreadsheet] {
        let (_folder, path) = file("m.csv", text);
        let results = run(RACK, &[&traffic(path)]);
        assert_eq!(sizes_of_connections(&results), [2_000, 4_000, 6_000, 8_000]);
    }
    let (_folder, path) = file("m.csv", "0 1 2\n3 4\n");
    assert!(error(RACK, &[&traffic(path)]).contains("m.csv:2:1"));
}

#[test]
fn a_skew_gives_the_ranks_zipfs_shares() {
    let results = collective("type: all_to_all, group_size: 4, size: 25kB, skew: 1");
    let mut sizes = sizes_of_connections(&results);
    sizes.sort_unstable();
    assert_eq!(
        sizes,
        [3_000, 4_000, 6_000, 12_000]
            .map(|size| [size; 12])
            .as_flattened()
    );
}

#[test]
fn strides_and_ranges_choose_who_talks_to_whom() {
    let pairs = |results: Results| {
        Vec::from_iter(
            results
                .flows()
                .map(|result| (result.flow.from.0, result.flow.to.0)),
        )
    };
    let sum = "traffic.t={type: all_reduce, size: 1kB, ranks: host1..host9 by 4}";
    assert_eq!(pairs(run(RACK, &[sum])), [(1, 5), (5, 9), (9, 1)]);
    let groups = pairs(collective(
        "type: all_gather, size: 1kB, group_size: 2, stride: 4",
    ));
    assert_eq!(groups, Vec::from_iter((0..16).map(|rank| (rank, rank ^ 4))));
    for (range, cause) in [
        ("host3..host1", "a range goes"),
        ("host0..16", "number 15"),
        ("host0..4 by 0", "above 0"),
    ] {
        assert!(error(RACK, &[sum, &format!("traffic.t.ranks={range}")]).contains(cause));
    }
}

#[test]
fn the_times_of_repeats_and_the_compute_add_up_to_the_run() {
    for keys in [
        "all_reduce, algorithm: tree",
        "broadcast",
        "all_to_all, skew: 2",
        "all_gather, group_size: 4",
    ] {
        let results = collective(&format!(
            "type: {keys}, size: 300kB, repeats: 5, compute: 7us, start: 3us"
        ));
        assert_near(
            5.0 * mean_time(&results) + 31e-6,
            results.summary.end_time_s,
            1e-12,
        );
    }
}

#[test]
fn a_slow_edge_costs_a_ring_no_more_than_one_flow_of_its_bytes() {
    let slow = [
        "topology.spines=1",
        "events=[{at: 0, link: [leaf0, spine0], set: {forward: {rate: 25Gbps}}}]",
    ];
    let time_of = |traffic: &str| {
        run(TWO_LEAVES, &[slow[0], slow[1], traffic])
            .summary
            .end_time_s
    };
    let ring =
        time_of("traffic.t={type: all_reduce, ranks: host, size: 16MB, transport: {mss: 4000B}}");
    let flow = time_of("traffic.t={type: roce, from: host3, to: host4, size: 28MB, mss: 4000B}");
    assert_near(ring, flow, 0.05);
}

#[test]
fn every_transport_keeps_its_messages_whole_through_losses() {
    let transports = [
        "roce",
        "{type: roce, cc: hpcc}",
        "{type: roce, recovery: selective_repeat}",
        "ndp",
        "uet",
        "{type: uet, cc: rccc}",
        "{type: uet, cc: both, spraying: reps}",
        "{type: tcp, min_rto: 1ms}",
    ];
    for (transport, keys) in transports.iter().flat_map(|it| {
        ["connections: 1", "connections: 3", "lasting: false"].map(|keys| (it, keys))
    }) {
        let traffic = format!(
            "traffic.t={{type: all_reduce, ranks: host, size: 100008B, repeats: 3, transport: {transport}, {keys}}}"
        );
        let results = run(TWO_LEAVES, &[&traffic, "defaults.link.loss=1%"]);
        let figures = &results.summary.traffic["t"];
        assert_eq!(
            figures.delivered_bytes,
            3 * 14 * 100_008,
            "{transport} {keys}"
        );
        assert_eq!(
            figures.completed,
            if keys == "connections: 3" { 24 } else { 8 }
        );
        assert!(figures.retransmits.unwrap() > 0 && results.stalls().is_none());
    }
}

#[test]
fn tcp_keeps_its_window_from_one_message_to_the_next() {
    let traffic =
        "traffic.t={type: all_gather, ranks: host0..1, size: 292kB, repeats: 20, transport: tcp}";
    let shortest = |lasting: &str| {
        let results = run(
            RACK,
            &[
                traffic,
                "defaults={link: {rate: 100Gbps, latency: 100us}}",
                lasting,
            ],
        );
        let figures = results.summary.traffic["t"].collective.clone().unwrap();
        Time::from_secs_f64(figures.time_s.unwrap().min).as_picos() / 200_000_000
    };
    // In crossings: one with an open window; afresh a handshake, and windows of 10, 20, 40 and 30 segments.
    assert_eq!(
        [
            shortest("traffic.t.lasting=true"),
            shortest("traffic.t.lasting=false")
        ],
        [1, 9]
    );
}

#[test]
fn settings_without_effect_are_refused_or_noted() {
    let sum = "traffic.t={type: all_reduce, ranks: host, size: 1MB}";
    assert!(error(RACK, &[sum, "traffic.t.chunk=1kB"]).contains("`chunk` must go with"));
    assert!(error(RACK, &[sum, "traffic.t.stride=2"]).contains("`group_size`"));
    assert!(
        build(RACK, &[sum, "traffic.t.channels=2"]).notes()[0]
            .contains("`channels` changes nothing")
    );
    let huge = ["topology.hosts=5000", sum, "traffic.t.type=all_to_all"];
    assert!(error(RACK, &huge).contains("more connections than the limit"));
}
