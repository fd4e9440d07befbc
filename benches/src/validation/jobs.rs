//! Collectives and pipelines beside their bounds.

use super::{beside, simulate};
use crate::measure::Result;
use paceline::TrafficResult;
use std::fmt::Write;
use std::path::Path;

const SWITCH: &str = "{type: star, hosts: 16}";
const RAILS: &str =
    "{type: rails, servers: 4, gpus_per_server: 4, spines: 4, nvlink: {rate: 3600Gbps}}";

fn job(topology: &str, keys: &str) -> Result<TrafficResult> {
    let sets = format!(
        "topology={topology}; defaults={{link: {{rate: 400Gbps, latency: 1us}}}}; \
         traffic.shuffle={{ranks: host, transport: {{cc: none, mss: 4000B}}, type: {keys}}}"
    );
    Ok(simulate("benches/scenarios/roce.yaml", &sets)?
        .summary
        .traffic["shuffle"]
        .clone())
}

pub fn collectives() -> Result<Vec<String>> {
    let others = 15.0 / 16.0;
    // A hierarchy's phases follow each other, and NVLink is nine times as fast as a rail.
    let hierarchy = 0.75 / 4.0 + 0.75 / 9.0;
    let cases = [
        (SWITCH, "all_reduce", 2.0 * others),
        (
            SWITCH,
            "all_reduce, algorithm: halving_doubling",
            2.0 * others,
        ),
        (SWITCH, "all_reduce, algorithm: tree", 2.0),
        (SWITCH, "all_gather", others),
        (SWITCH, "reduce_scatter", others),
        (SWITCH, "broadcast", 1.0),
        (SWITCH, "all_to_all", others),
        (SWITCH, "all_to_all, algorithm: pairwise", others),
        (RAILS, "all_reduce", 2.0 * others / 4.0),
        (RAILS, "all_reduce, algorithm: tree", 1.5 / 4.0),
        (
            RAILS,
            "all_reduce, algorithm: hierarchical",
            2.0 * hierarchy,
        ),
        (RAILS, "all_gather", others / 4.0),
        (RAILS, "all_gather, algorithm: hierarchical", hierarchy),
        (RAILS, "broadcast", 1.0 / 4.0),
        (RAILS, "all_to_all", 12.0 / 16.0),
    ];
    let row = |(topology, keys, buffers): (&str, &str, f64)| {
        let result = job(topology, &format!("{keys}, size: 256MB"))?;
        let figures = result.collective.unwrap_or_default();
        let bound = buffers * 256e6 * 8.0 / 400e9 * 1e3;
        Ok(format!(
            "| {} | {} | {buffers:.3} | {} | {bound:.2} | {:.0} |",
            if topology == SWITCH {
                "switch"
            } else {
                "rails"
            },
            keys.replace("algorithm: ", ""),
            beside(figures.time_s.unwrap_or_default().mean * 1e3, bound, 2),
            figures.bus_bandwidth_bps.unwrap_or_default() / 1e9
        ))
    };
    cases.into_iter().map(row).collect()
}

pub fn pipelines() -> Result<Vec<String>> {
    let row = |(stages, chunks): (u32, u32)| {
        let keys = format!(
            "training, pipeline: {stages}, interleave: {chunks}, micro_batches: 16, layers: 32, hidden: 1024, sequence: 512, forward: 1ms"
        );
        let time = job(SWITCH, &keys)?.iteration.and_then(|job| job.time_s);
        let bubble = f64::from(stages - 1) / f64::from(chunks);
        let bound = (16.0 + bubble) * 3.0 * 32.0 / f64::from(stages);
        let time = beside(time.unwrap_or_default().mean * 1e3, bound, 1);
        Ok(format!("| {stages} | {chunks} | {time} | {bound:.1} |"))
    };
    [(4, 1), (4, 4), (16, 1), (16, 2)]
        .into_iter()
        .map(row)
        .collect()
}

/// A GOAL schedule of ten rounds, in which each of 128 ranks computes, and then sends to the one that is a stride further on.
fn shifts(size: u32, stride: u32) -> Result<String> {
    let mut text = String::from("num_ranks 128\n");
    for rank in 0..128 {
        writeln!(text, "rank {rank} {{")?;
        let [to, from] = [stride, 128 - stride].map(|step| (rank + step) % 128);
        for round in 0..10 {
            writeln!(text, "c{round}: calc 20000")?;
            writeln!(text, "s{round}: send {size}b to {to} tag {round}")?;
            writeln!(text, "r{round}: recv {size}b from {from} tag {round}")?;
            writeln!(
                text,
                "s{round} requires c{round}\nr{round} requires c{round}"
            )?;
            if round > 0 {
                writeln!(text, "c{round} requires r{}", round - 1)?;
            }
        }
        text += "}\n";
    }
    Ok(text)
}

pub fn goal(scratch: &Path) -> Result<Vec<String>> {
    let row = |(size, stride, fork): (u32, u32, f64)| {
        let file = scratch.join("shifts.goal");
        std::fs::write(&file, shifts(size, stride)?)?;
        let sets = format!(
            "topology.k=8; defaults={{link: {{rate: 100Gbps, latency: 1us}}}}; \
             traffic.shuffle={{type: goal, file: {file:?}, ranks: host, transport: uet}}"
        );
        let end = simulate("benches/scenarios/roce.yaml", &sets)?.end_time();
        let time = beside(end.as_secs_f64() * 1e6, fork, 0);
        Ok(format!(
            "| {} | {stride} | {time} | {fork:.0} |",
            size / 1_000
        ))
    };
    let cases = [
        (64_000, 1, 314.8),
        (1_000_000, 1, 1_078.6),
        (1_000_000, 37, 1_305.2),
    ];
    cases.into_iter().map(row).collect()
}
