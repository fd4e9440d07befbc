//! Figures that ns-3 3.37 gave for the same experiments.

use super::{beside, mean_queue, simulate};
use crate::internet::DUMBBELL;
use crate::measure::Result;

const AT_1G: &str = "topology.bottleneck.rate=1Gbps; topology.bottleneck.latency=30us; defaults.link.rate=10Gbps; \
    defaults.link.latency=10us; duration=600ms; warmup=200ms; traffic.bulk.stagger=1ms";
const AT_10G: &str = "topology.bottleneck.rate=10Gbps; topology.bottleneck.latency=20us; defaults.link.rate=40Gbps; \
    defaults.link.latency=5us; duration=120ms; warmup=60ms; traffic.bulk.stagger=1ms";
const LOSSY: &str = "topology.bottleneck.rate=100Mbps; duration=200s; events=[{at: 0, link: bottleneck, set: {forward: {loss: 0.1%}}}]";
const SLOW: &str = "topology.bottleneck.rate=5Mbps; topology.bottleneck.latency=48ms";

/// The congestion control, the flows, the queue, the path, and ns-3's goodput in Mbit/s and mean queue.
type Case = (
    &'static str,
    u32,
    &'static str,
    (&'static str, &'static str),
    f64,
    Option<f64>,
);

const USUAL: (&str, &str) = ("", "");
const CASES: [Case; 19] = [
    ("reno", 1, "fifo, limit: 100p", USUAL, 19.44, Some(63.6)),
    ("reno", 1, "fifo, limit: 16p", USUAL, 17.31, Some(3.5)),
    ("reno", 2, "fifo, limit: 40p", USUAL, 19.23, Some(20.8)),
    ("reno", 8, "fifo, limit: 100p", USUAL, 19.44, Some(79.8)),
    (
        "reno",
        1,
        "fifo, limit: 30p",
        ("5 Mbit/s, 100 ms", SLOW),
        4.83,
        Some(14.7),
    ),
    (
        "reno",
        1,
        "fifo",
        ("100 Mbit/s, 0.1% loss", LOSSY),
        12.64,
        None,
    ),
    (
        "reno",
        4,
        "red, min: 20p, max: 60p",
        USUAL,
        19.06,
        Some(17.8),
    ),
    ("reno", 4, "codel", USUAL, 19.29, Some(10.8)),
    ("reno", 4, "fq_codel", USUAL, 19.29, Some(9.2)),
    ("reno", 4, "pie", USUAL, 19.42, Some(26.4)),
    ("cubic", 1, "fifo, limit: 100p", USUAL, 19.44, Some(76.7)),
    ("cubic", 1, "fifo, limit: 16p", USUAL, 19.19, Some(7.8)),
    ("cubic", 8, "fifo, limit: 200p", USUAL, 19.31, Some(184.2)),
    ("cubic", 4, "codel", USUAL, 19.44, Some(7.0)),
    ("cubic", 4, "fq_codel", USUAL, 19.32, Some(3.8)),
    ("bbr", 1, "fifo, limit: 400p", USUAL, 18.98, Some(5.1)),
    ("bbr", 4, "fifo, limit: 400p", USUAL, 19.06, Some(87.4)),
    (
        "dctcp",
        2,
        "fifo, limit: 400p, ecn: 20p",
        ("1 Gbit/s, 100 us", AT_1G),
        972.0,
        Some(18.7),
    ),
    (
        "dctcp",
        10,
        "fifo, ecn: 65p",
        ("10 Gbit/s, 60 us", AT_10G),
        9717.0,
        Some(60.2),
    ),
];

pub fn dumbbells() -> Result<Vec<String>> {
    let row = |(cc, flows, queue, (path, sets), goodput, queued): Case| {
        let sets = format!(
            "traffic.bulk.cc={cc}; topology.pairs={flows}; topology.bottleneck.queue={{type: {queue}}}; {sets}"
        );
        let results = simulate(DUMBBELL, &sets)?;
        let own = beside(
            results.summary.traffic["bulk"].goodput_bps / 1e6,
            goodput,
            if goodput < 100.0 { 2 } else { 0 },
        );
        let queues = queued.map_or("|".into(), |queued| {
            format!("{:.1} | {queued}", mean_queue(&results))
        });
        Ok(format!(
            "| {flows} {cc} | {queue} | {path} | {own} | {goodput} | {queues} |"
        ))
    };
    CASES.into_iter().map(row).collect()
}

pub fn two_bottlenecks() -> Result<Vec<String>> {
    let traffic = simulate("benches/scenarios/two_bottlenecks.yaml", "")?
        .summary
        .traffic;
    let [s1, s2, s3] =
        ["s1", "s2", "s3"].map(|name| traffic[name].goodput_bps / 1e6 / traffic[name].flows as f64);
    let fairness = traffic
        .values()
        .filter_map(|group| group.jain)
        .fold(1.0, f64::min);
    Ok(vec![
        format!("| each flow of S2 | {} | 471 | 475 |", beside(s2, 471.0, 0)),
        format!(
            "| a flow of S1 and one of S3 together | {} | 97 | 100 |",
            beside(s1 + s3, 97.0, 0)
        ),
        format!("| S1's and S3's parts of that | {s1:.0} and {s3:.0} | 23 and 74 | 46 and 54 |"),
        format!("| Jain's index, in the least fair group | {fairness:.3} | above 0.99 | |"),
    ])
}
