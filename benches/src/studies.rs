//! What results, reports and sweeps cost.

use crate::internet::DUMBBELL;
use crate::measure::{Bench, Result, in_repository, with_out};
use crate::peers::PERMUTATION;
use std::process::Command;

pub fn run(bench: &Bench) -> Result<()> {
    let sweep = |scenario: &str, sets: &[&str], jobs: &str| {
        let mut command = Command::new(bench.binaries.join("sim"));
        command
            .arg("sweep")
            .arg(in_repository(scenario))
            .args(["--quiet", "--jobs", jobs]);
        command.args(sets.iter().flat_map(|set| ["--set", set]));
        with_out(command, "sweep")
    };
    println!("| figure | median |\n|---|---|");
    for engines in ["1", "2"] {
        let plain = || bench.sim(PERMUTATION, engines, &[]);
        let ratio = bench
            .alternate([plain(), with_out(plain(), "run")])?
            .median(|runs| runs[1].wall_s / runs[0].wall_s);
        println!(
            "| wall time at k=16 with results and report over that without, `--engines {engines}` | {ratio:.2} |"
        );
    }
    let tiny = [
        "sweep={seed: {from: 1, to: 1000}}",
        "traffic.download.size=100kB",
        "expect=[]",
    ];
    let wall = bench
        .alternate([sweep("scenarios/examples/first.yaml", &tiny, "2")])?
        .median(|runs| runs[0].wall_s);
    println!("| a sweep of 1,000 runs of a 100 kB download | {wall:.2} s |");
    let long = ["1", "2"].map(|jobs| {
        sweep(
            DUMBBELL,
            &["sweep={seed: {from: 1, to: 6}}", "duration=600s"],
            jobs,
        )
    });
    let ratio = bench
        .alternate(long)?
        .median(|runs| runs[0].wall_s / runs[1].wall_s);
    println!("| a sweep of six long runs: the time on one core over that on two | {ratio:.2} |");
    Ok(())
}
