//! The files of HPCC, SimAI and htsim, and CDFs.

use crate::common::*;
use paceline::{Bytes, Results, Time};

/// Runs `RACK` with a set in which `FILE` is a file of this content, as written and as Windows might save it.
fn with_file(content: &str, sets: &[&str]) -> Results {
    let read = |content: &str| {
        let (_folder, path) = file("input.txt", content);
        let sets = Vec::from_iter(
            sets.iter()
                .map(|set| set.replace("FILE", &format!("{path:?}"))),
        );
        run(RACK, &Vec::from_iter(sets.iter().map(String::as_str)))
    };
    let clean = read(content);
    assert!(
        files(&read(&format!(
            "\u{feff}\r\n{}",
            content.replace('\n', " \r\n\r\n").replace(' ', "\t")
        ))) == files(&clean)
    );
    clean
}

#[track_caller]
fn assert_refused(content: &str, set: &str, parts: [&str; 2]) {
    let (_folder, path) = file("input.txt", content);
    let error = error(RACK, &[&set.replace("FILE", &format!("{path:?}"))]);
    assert!(parts.iter().all(|part| error.contains(part)), "{error}");
}

const TOPOLOGY: &str = "topology={type: hpcc, file: FILE}";

#[test]
fn an_hpcc_topology_keeps_to_its_declared_count_and_flows_go_by_its_numbers() {
    let (_folder, flows) = file("flows.txt", "1\n2 1 3 100 1000 2\n1 2 3 100 1000 2\nprose");
    let traffic = format!("traffic.t={{type: flow_file, format: hpcc, file: {flows:?}}}");
    let results = with_file(
        "3 1 2\n0\n0 1 100Gbps 0.001ms 0\n0 2 25Gbps 25ns 0.000000\n0 9 1Gbps 1ms 0\nprose\n",
        &[TOPOLOGY, &traffic],
    );
    assert_eq!(link(&results, "host1", "switch0").bytes, 1_048);
    assert_near(last_fct(&results), 1_048.0 * 400e-12 + 1.025e-6, 1e-9);
    assert_eq!(
        results
            .flows()
            .next()
            .map(|result| (result.start, result.flow.class)),
        Some((Some(Time::from_secs(2)), 3))
    );
}

#[test]
fn simai_keeps_a_servers_traffic_on_its_nvswitch() {
    let content = "4 2 1 1 4 A100\n2 3\n0 2 2400Gbps 25ns 0\n0 3 100Gbps 500ns 0\n1 2 2400Gbps 25ns 0\n1 3 100Gbps 500ns 0\n";
    let results = with_file(
        content,
        &[TOPOLOGY, "traffic.t.parallel=20", "traffic.t.size=1kB"],
    );
    assert_eq!(
        (
            link(&results, "host1", "nvswitch0").packets,
            link(&results, "host1", "switch0").packets
        ),
        (20, 0)
    );
}

#[test]
fn a_broken_topology_gets_its_place_and_the_cause() {
    assert_refused(
        "3 1 2\n0\n0 1 1Gbps 1us 0\n",
        TOPOLOGY,
        ["input.txt:1:5", "declares 2 links, and has 1"],
    );
    assert_refused(
        "3 1 1\n0\n0 3 1Gbps 1us 0\n",
        TOPOLOGY,
        ["input.txt:3:3", "there is no node 3"],
    );
    assert_refused(
        "3 2 1\n0 0\n",
        TOPOLOGY,
        ["input.txt:2:3", "2 different switches"],
    );
    assert_refused(
        "99999999999 0 0\n",
        TOPOLOGY,
        ["input.txt:1:1", "the limit is"],
    );
}

const FLOWS: &str = "traffic.t={type: flow_file, file: FILE}";

#[test]
fn six_columns_need_their_format() {
    let content = "1\n2 1 3 7 2 9\n";
    assert_refused(content, FLOWS, ["`format: hpcc`", "`format: ns3_rdma`"]);
    let first = |content, sets: &[&str]| {
        with_file(content, sets)
            .flows()
            .next()
            .map(|result| (result.flow.size, result.start))
    };
    assert_eq!(
        first(content, &[FLOWS, "traffic.t.format=hpcc"]),
        Some((Some(Bytes(2)), Some(Time::from_secs(9))))
    );
    assert_eq!(
        first(content, &[FLOWS, "traffic.t.format=ns3_rdma"]),
        Some((Some(Bytes(7_000)), Some(Time::from_secs(2))))
    );
    assert_eq!(
        first("1\n2 1 3 7 2\n", &[FLOWS]),
        Some((Some(Bytes(7)), Some(Time::from_secs(2))))
    );
    let two_ports = "2\n2 1 3 100 5 0\n2 1 3 200 6 0\n";
    assert_eq!(
        first(
            two_ports,
            &[FLOWS, "traffic.t.format=hpcc", "traffic.t.port=200"]
        ),
        Some((Some(Bytes(6)), Some(Time::ZERO)))
    );
}

#[test]
fn htsims_triggers_start_flows_once_in_turn_or_after_a_count() {
    let matrix = "Nodes 16\nConnections 7\nTriggers 3
0->1 id 1 start 10 size 1000 recv_done_trigger 1 send_done_trigger 2
2->3 start 20 size 1000 recv_done_trigger 1 send_done_trigger 2
1->4 trigger 1 size 1000 recv_done_trigger 3
0->5 trigger 2 size 1000
0->6 trigger 2 size 1000
4->7 trigger 3 size 1000
5->8 trigger 3 size 1000
trigger id 1 barrier count 2\ntrigger id 2 multishot\ntrigger id 3 oneshot\n";
    let results = with_file(
        matrix,
        &[FLOWS, "traffic.t.start_unit=1us", "signal_delay=1us"],
    );
    let us = 1_000_000;
    let there = 2 * 1_048 * 80 + 2_000_000;
    let and_back = there + 2 * 60 * 80 + 2 * us;
    let barrier = 21 * us + there;
    let starts = [
        10 * us,
        20 * us,
        barrier,
        10 * us + and_back,
        21 * us + and_back,
        barrier + there,
        barrier + there + us,
    ];
    assert_eq!(
        Vec::from_iter(
            results
                .flows()
                .map(|result| result.start.unwrap().as_picos())
        ),
        starts
    );
    assert_refused(matrix, FLOWS, ["input.txt:4:17", "`start_unit: 1ps`"]);
}

#[test]
fn an_inconsistent_matrix_is_refused_with_the_cause() {
    assert_refused(
        "Nodes 2\nConnections 3\n0->1 start 0 size 1\n",
        FLOWS,
        ["input.txt:2:13", "declares 3 connections, and has 1"],
    );
    assert_refused(
        "Nodes 2\n0->1 trigger 4 size 1\n",
        FLOWS,
        ["input.txt:2:14", "trigger 4 is never defined"],
    );
    assert_refused(
        "Nodes 2\n0->1 trigger 4 size 1\ntrigger id 4 oneshot",
        FLOWS,
        ["input.txt:2:14", "0 flows activate it"],
    );
    assert_refused(
        "Nodes 128\n0->1 start 0 size 1\n",
        FLOWS,
        ["input.txt:1:7", "for 128 hosts"],
    );
}

const SIZES: &str = "traffic.t={type: roce, from: host, to: host, pattern: all_to_all, sizes: {type: cdf, file: FILE}}";

#[test]
fn the_dialects_of_a_cdf_give_the_same_sizes() {
    let percent = with_file("1000 0\n2000 50\n9000 100\n", &[SIZES]);
    assert_near(
        percent.summary.traffic["t"].delivered_bytes as f64,
        240.0 * 3_500.0,
        0.1,
    );
    let others = [
        ("1000 0\n2e3 0.5\n9000 1\n", "1B"),
        ("size,cdf\n1000,0\n2000,.5\n9000,1\n", "1B"),
        ("1 1 0\n2 1 0.5\n9 1 1\n", "1kB"),
        ("3.5\n1 0\n2 0.5\n9 1\n", "1kB"),
    ];
    for (content, unit) in others {
        assert!(
            files(&with_file(
                content,
                &[SIZES, &format!("traffic.t.sizes.unit={unit}")]
            )) == files(&percent)
        );
    }
    let steps = with_file(
        "1000 0\n2000 50\n9000 100\n",
        &[SIZES, "traffic.t.sizes.interpolation=steps"],
    );
    assert!(
        steps
            .flows()
            .all(|result| [2_000, 9_000].contains(&result.delivered_bytes))
    );
}

#[test]
fn an_ambiguous_or_broken_cdf_is_explained() {
    assert_refused("1 1 0\n2 1 1\n", SIZES, ["pFabric", "`unit: 1460B`"]);
    assert_refused("1.5\n1 0\n2 1\n", SIZES, ["Homa", "`unit: 1B`"]);
    assert_refused(
        "1 0\n2 0.9\n",
        SIZES,
        ["input.txt:2:3", "must end at a share of 1"],
    );
    assert_refused("5 0\n2 1\n", SIZES, ["input.txt:2:1", "must ascend"]);
    assert_refused("1 0\n2 0,5,1\n3 1\n", SIZES, ["input.txt:2:", ""]);
}

const TOPO: &str = "topology={type: htsim, file: FILE}";
const THREE_TIERS: &str = "Nodes 16\nTiers 3\nPodsize 8
# The racks have half as much capacity above as below.
Tier 0\nDownlink_speed_Gbps 100\nRadix_Down 4\nRadix_Up 1\nOversubscribed 2\nDownlink_Latency_ns 100\nSwitch_Latency_ns 1
Tier 1\nDownlink_speed_Gbps 200\nRadix_Down 2\nRadix_Up 4\nDownlink_Latency_ns 1000\nSwitch_Latency_ns 20
Tier 2\nDownlink_speed_Gbps 100\nRadix_Down 4\nBundle 2\nDownlink_Latency_ns 10000\nSwitch_Latency_ns 300\n";

#[test]
fn a_topo_file_gives_its_tiers_bundles_and_switch_latencies() {
    let packet = "traffic.t={type: roce, from: host15, to: host0, size: 952B}";
    let results = with_file(THREE_TIERS, &[TOPO, packet]);
    assert_eq!(results.outcome.topology.links().count(), 16 + 4 + 8);
    let latency = 2.0 * (100.0 + 1_000.0 + 10_000.0) + 2.0 * (1.0 + 20.0) + 300.0;
    let sending = 4.0 * 80.0 + 2.0 * 40.0;
    assert_near(last_fct(&results), (latency + sending) * 1e-9, 1e-9);
    let lower = with_file(&THREE_TIERS.to_lowercase(), &[TOPO, packet]);
    assert!(files(&lower) == files(&results));
}

#[test]
fn a_topo_file_that_contradicts_itself_is_refused_at_the_key() {
    for (good, bad, parts) in [
        ("Radix_Up 4", "Radix_Up 2", [":15:", "make it 4"]),
        ("Podsize 8", "Podsize 6", [":3:", "16/6 pods"]),
        ("Bundle 2", "Bundel 2", [":21:", "`Bundle`"]),
        ("Tiers 3", "Tiers 2", [":2:", "a block `Tier N` for each"]),
        ("Nodes 16", "Nodes 99999999999", [":1:", "at most"]),
    ] {
        assert_refused(&THREE_TIERS.replace(good, bad), TOPO, parts);
    }
}
