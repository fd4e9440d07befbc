//! The instructions of one hand-off, as Valgrind counts them.

use crate::measure::{Bench, Result};
use std::fmt::Write;
use std::process::Command;

/// Hosts in a ring, each on an engine of its own, and each with a packet for the next in every step of 1us.
fn ring(engines: usize) -> Result<String> {
    let mut nodes = String::new();
    let mut links = String::new();
    let mut traffic = String::new();
    for own in 0..engines {
        let next = (own + 1) % engines;
        writeln!(nodes, "  h{own}: {{model: host, engine: {own}}}")?;
        writeln!(links, "  - {{between: [h{own}, h{next}]}}")?;
        writeln!(
            traffic,
            "  t{own}: {{type: udp, from: h{own}, to: h{next}, rate: 1Gbps, packet_size: 125B}}"
        )?;
    }
    Ok(format!(
        "defaults: {{link: {{rate: 100Gbps, latency: 1us}}}}\nsync: {{pacing: false}}\n\
         nodes:\n{nodes}links:\n{links}traffic:\n{traffic}"
    ))
}

fn instructions(bench: &Bench, scenario: &str, engines: usize, steps: u32) -> Result<f64> {
    let duration = format!("duration={steps}us");
    let sim = bench.sim(scenario, &engines.to_string(), &[&duration]);
    // On one core no engine spins, which would be counted too.
    let mut command = Command::new("taskset");
    command
        .args(["-c", "0", "valgrind", "--quiet", "--tool=callgrind"])
        .arg("--callgrind-out-file=counts")
        .arg(sim.get_program())
        .args(sim.get_args());
    bench.once(&mut command)?;
    let counts = std::fs::read_to_string(bench.scratch.path().join("counts"))?;
    let total = counts
        .lines()
        .find_map(|line| line.strip_prefix("totals: "));
    Ok(total.ok_or("Valgrind gave no total")?.trim().parse()?)
}

pub fn run(bench: &Bench) -> Result<()> {
    const STEPS: u32 = 1_000;
    println!("| engines in a ring | instructions for each engine and step |\n|---|---|");
    for engines in [2, 16, 64] {
        let scenario = bench.file("ring.yaml", &ring(engines)?)?;
        let short = instructions(bench, &scenario, engines, STEPS)?;
        let long = instructions(bench, &scenario, engines, 2 * STEPS)?;
        let each = (long - short) / f64::from(STEPS) / engines as f64;
        println!("| {engines} | {each:.0} |");
    }
    Ok(())
}
