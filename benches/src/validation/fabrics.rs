//! Fabrics beside htsim and the HPCC paper.

use super::{beside, simulate};
use crate::measure::Result;
use paceline::stats::Summary;
use paceline::{Results, Side};
use std::path::Path;

const FAT_TREE: &str = "benches/scenarios/roce.yaml";

/// The transport, the matrix, and htsim's mean and longest completion time in microseconds.
const HTSIM: [(&str, &str, f64, f64); 4] = [
    ("ndp", "perm_16n_16c_2MB.cm", 185.5, 186.2),
    ("ndp", "incast.cm", 2_462.3, 2_480.4),
    ("roce", "perm_16n_16c_2MB.cm", 384.0, 506.0),
    ("roce", "incast.cm", 1_849.0, 2_446.8),
];

pub fn htsim(matrices: &Path) -> Result<Vec<String>> {
    let row = |(transport, matrix, mean, longest): (&str, &str, f64, f64)| {
        let keys = match transport {
            "ndp" => {
                "{type: ndp, initial_window: 50 packets}; defaults.switch={buffer: 4MB, trim: 8 packets}"
            }
            _ => "{type: roce, cc: none, mss: 4000B}",
        };
        let file = std::path::absolute(matrices.join(matrix))?;
        let sets = format!(
            "topology.k=4; traffic.shuffle={{type: flow_file, file: {file:?}}}; traffic.shuffle.transport={keys}"
        );
        let fct = simulate(FAT_TREE, &sets)?.summary.traffic["shuffle"]
            .fct_s
            .unwrap_or_default();
        Ok(format!(
            "| {transport} | `{matrix}` | {} | {mean:.0} | {} | {longest:.0} |",
            beside(fct.mean * 1e6, mean, 0),
            beside(fct.max * 1e6, longest, 0)
        ))
    };
    HTSIM.into_iter().map(row).collect()
}

fn slowdown(results: &Results, up_to_bytes: u64) -> Summary {
    let bins = &results.summary.traffic["search"].slowdown_by_size;
    bins.iter()
        .find(|bin| bin.up_to_bytes == up_to_bytes)
        .and_then(|bin| bin.slowdown)
        .unwrap_or_default()
}

pub fn controls() -> Result<Vec<String>> {
    let row = |cc: &str| {
        let sets = format!(
            "traffic.search.cc={cc}; traffic.bursts.transport.cc={cc}; traffic.search.stop=50ms; traffic.bursts.stop=50ms"
        );
        let results = simulate("scenarios/examples/fabric_controls.yaml", &sets)?;
        let outcome = &results.outcome;
        let end = results.end_time();
        let queues = outcome.topology.links().flat_map(|link| {
            Side::BOTH.map(|side| {
                outcome
                    .link(link, side)
                    .queue_mean_packets(outcome.warmup, end)
            })
        });
        let queue = queues.sum::<f64>() / (2 * outcome.topology.links().len()) as f64;
        let links = &results.summary.links;
        let short = slowdown(&results, 10_000);
        let long = slowdown(&results, 10_000_000);
        Ok(format!(
            "| {cc} | {:.2} | {:.1} | {:.1} | {queue:.2} | {} | {:.2} |",
            short.p50,
            short.p99,
            long.p50,
            links.max_queue_packets.unwrap(),
            links.paused_s.unwrap_or(0.0) * 1e3
        ))
    };
    ["hpcc", "dcqcn", "none"].into_iter().map(row).collect()
}
