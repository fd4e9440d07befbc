//! The history that a run keeps without being asked, and what links.csv says of links' conditions.

use crate::common::*;
use std::collections::BTreeMap;

type Row = BTreeMap<String, String>;

/// 1,000 B packets at twice the link's rate: the queue grows by 1,000 packets a second to its limit, and then half are dropped.
const OVERLOAD: &str = "
duration: 1s
nodes: {a: {model: host}, s: {model: switch}, b: {model: host}}
links:
  - {between: [a, s], rate: 1Gbps, latency: 1ms}
  - {name: narrow, between: [s, b], rate: 8Mbps, latency: 1ms, queue: {limit: 500 packets}}
traffic: {t: {type: udp, from: a, to: b, rate: 16Mbps, packet_size: 1000B}}
";

pub const INCAST: &str = "
topology: {type: star, hosts: 12}
defaults: {link: {rate: 100Gbps, latency: 1us}, switch: {buffer: 4MB, pfc: true}}
traffic:
  burst: {type: roce, cc: none, from: [host1, host2, host3, host4, host5], to: host0, size: 1MB}
  calm: {type: roce, from: [host6, host7, host8], to: [host9, host10, host11], size: 20MB}
";

fn number(row: &Row, column: &str) -> f64 {
    row[column].parse().unwrap()
}

fn table(results: &paceline::Results, name: &str, is_wanted: impl Fn(&Row) -> bool) -> Vec<Row> {
    rows(&files_with_history(results)[name])
        .into_iter()
        .filter(is_wanted)
        .collect()
}

/// The sum of a column times the widths of the intervals.
fn integral(rows: &[Row], column: &str) -> f64 {
    let area = |row: &Row| number(row, column) * (number(row, "end_s") - number(row, "start_s"));
    rows.iter().map(area).sum()
}

#[test]
fn a_queue_grows_and_then_drops_as_arithmetic_says() {
    for queue in ["fifo", "fq_codel, target: 10s, interval: 100s"] {
        let results = run(
            OVERLOAD,
            &[&format!(
                "links.1.queue={{type: {queue}, limit: 500 packets}}"
            )],
        );
        let port = table(&results, "port_history.csv", |row| row["from"] == "s");
        assert!(port.len() >= 50 && port.iter().all(|row| row["link"] == "narrow"));
        for row in port
            .iter()
            .filter(|row| (0.01..0.49).contains(&number(row, "end_s")))
        {
            let packets = 1_000.0 * (number(row, "end_s") - 0.001);
            assert!(
                (number(row, "queue_max_packets") - packets).abs() <= 1.5,
                "{row:?}"
            );
            assert!(
                (number(row, "queue_bytes") - 1_000.0 * packets).abs() <= 1_500.0,
                "{row:?}"
            );
            assert_eq!((&*row["drops"], &*row["utilization"]), ("0", "1.0"));
        }
        let drops: f64 = port.iter().map(|row| number(row, "drops")).sum();
        assert_eq!(drops, link(&results, "s", "b").drops as f64);
        assert!(drops > 450.0);
    }
}

#[test]
fn goodput_adds_up_to_the_summarys_at_both_levels() {
    let transfer = "traffic.t={type: tcp, from: a, to: b, size: 500kB}";
    for sets in [
        &[][..],
        &[transfer],
        &["fidelity=flow"],
        &["fidelity=flow", transfer],
    ] {
        let results = run(OVERLOAD, sets);
        let bytes = integral(
            &table(&results, "traffic_history.csv", |_| true),
            "goodput_bps",
        ) / 8.0;
        assert_near(
            bytes,
            results.summary.traffic["t"].delivered_bytes as f64,
            0.004,
        );
    }
}

#[test]
fn keeping_a_history_changes_no_other_file() {
    let outage = "events=[{at: 300ms, link: narrow, set: {up: false}}, {at: 400ms, link: narrow, set: {up: true}}]";
    let cases: [(_, &[_]); 5] = [
        (OVERLOAD, &["warmup=700ms"]),
        (OVERLOAD, &[outage]),
        (OVERLOAD, &["fidelity=flow"]),
        (INCAST, &[]),
        (INCAST, &["warmup=150us"]),
    ];
    for (text, sets) in cases {
        assert!(
            files(&run(text, sets)) == files(&run_once(text, sets)),
            "{sets:?}"
        );
    }
}

#[test]
fn a_short_burst_keeps_its_peak_and_its_pauses_in_a_long_run() {
    let results = run(INCAST, &[]);
    let port = table(&results, "port_history.csv", |row| row["to"] == "host0");
    let peak = port
        .iter()
        .map(|row| number(row, "queue_max_packets"))
        .fold(0.0, f64::max);
    assert_eq!(
        peak,
        link(&results, "hub", "host0").queue_max_packets as f64
    );
    let sender = table(&results, "port_history.csv", |row| row["from"] == "host1");
    let paused_s: f64 = sender.iter().map(|row| number(row, "paused_s")).sum();
    assert!(paused_s > 1e-4);
    assert_near(
        paused_s,
        link(&results, "host1", "hub").paused.as_secs_f64(),
        1e-9,
    );
}

#[test]
fn recorded_pauses_are_by_class_and_add_up() {
    let results = run(
        INCAST,
        &[
            "record=[{pauses: [host1, hub], direction: forward}]",
            "traffic.burst.class=2",
        ],
    );
    let changes = table(&results, "series.csv", |_| true);
    assert!(changes.iter().all(|row| row["series"] == "paused_class_2"));
    let paused_s: f64 = changes
        .chunks(2)
        .map(|pause| number(&pause[1], "time_s") - number(&pause[0], "time_s"))
        .sum();
    assert_near(
        paused_s,
        link(&results, "host1", "hub").paused.as_secs_f64(),
        1e-9,
    );
}

#[test]
fn the_history_stays_small_however_long_the_run() {
    let results = run(
        OVERLOAD,
        &[
            "duration=null",
            "traffic.t={type: ping, from: a, to: b, every: 1000s, count: 1000}",
        ],
    );
    let intervals = table(&results, "traffic_history.csv", |_| true);
    assert!((256..=512).contains(&intervals.len()));
    assert_near(
        number(&intervals[intervals.len() - 1], "end_s"),
        999_000.0,
        1e-6,
    );
}

#[test]
fn a_ranks_time_is_that_of_the_summary() {
    let job = "traffic={job: {type: training, ranks: host, data: 12, layers: 2, hidden: 256, sequence: 64, micro_batches: 1, forward: 100us, backward: 200us}}";
    let results = run(INCAST, &[job]);
    let iteration = results.summary.traffic["job"].iteration.as_ref().unwrap();
    let ranks = table(&results, "rank_history.csv", |_| true);
    assert_near(
        integral(&ranks, "compute") / 12.0,
        iteration.compute_s.unwrap().mean,
        1e-3,
    );
    assert_near(
        integral(&ranks, "exposed") / 12.0,
        iteration.exposed_s.unwrap().mean,
        1e-3,
    );
}

#[test]
fn links_are_told_apart_and_their_conditions_named() {
    let text = "
duration: 1s
topology: {type: leaf_spine, leaves: 4, spines: 2, hosts_per_leaf: 1}
defaults: {link: {rate: 1Gbps, latency: 1us}}
links: [{between: [leaf0, spine0], rate: 250Mbps}]
events:
  - {at: 100ms, link: [leaf1, spine0], set: {loss: 1%}}
  - {at: 200ms, node: spine1, set: {up: false}}
  - {at: 300ms, node: spine1, set: {up: true}}
record: [{queue: [leaf0, spine0], direction: forward}]
";
    let results = run(text, &[]);
    let conditions = |from: &str, to: &str| {
        let links = table(&results, "links.csv", |row| {
            row["from"] == from && row["to"] == to
        });
        Vec::from_iter(
            links
                .iter()
                .map(|row| format!("{}|{}|{}", row["link"], row["failure"], row["degradation"])),
        )
    };
    assert_eq!(
        conditions("leaf0", "spine0"),
        ["#1||", "#2||250 Mbit/s in place of 1 Gbit/s"]
    );
    assert_eq!(conditions("spine0", "leaf1"), ["||1% loss from 100 ms"]);
    assert_eq!(
        conditions("leaf2", "spine1"),
        ["|down from 200 ms to 300 ms (spine1: crash)|"]
    );
    let recorded =
        ["#1", "#2"].map(|label| table(&results, "series.csv", |row| row["link"] == label).len());
    assert_eq!(recorded, [499; 2]);
}
