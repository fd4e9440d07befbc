//! Loss recovery, rerouting, and a dumbbell beside ns-3.

use crate::measure::{Bench, Result};
use clap::Args;
use paceline::{Registry, Scenario, Time};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

pub const DUMBBELL: &str = "benches/scenarios/dumbbell.yaml";
pub const ONE_LINK: &str = "benches/scenarios/one_link.yaml";

#[derive(Args)]
pub struct Internet {
    /// An ns-3 program that runs the dumbbell of benches/scenarios with no arguments
    #[arg(long, value_name = "PATH")]
    ns3: Option<PathBuf>,
    /// A GML topology in which to time rerouting, such as the Topology Zoo's Kdl
    #[arg(long, value_name = "FILE")]
    gml: Option<PathBuf>,
}

impl Internet {
    pub fn run(self, bench: &Bench) -> Result<()> {
        println!("| figure | median |\n|---|---|");
        recovery(bench)?;
        match self.ns3 {
            Some(path) => {
                let rounds = bench.alternate([
                    bench.sim(DUMBBELL, "auto", &[]),
                    Command::new(path.canonicalize()?),
                ])?;
                println!(
                    "| the dumbbell: ns-3's time over Paceline's | {:.0} |",
                    rounds.median(|runs| runs[1].wall_s / runs[0].wall_s)
                );
            }
            None => println!("| the dumbbell beside ns-3 | no --ns3 was given |"),
        }
        match self.gml {
            Some(path) => ["hops", "latency"]
                .into_iter()
                .try_for_each(|metric| reroute(&path, metric))?,
            None => println!("| rerouting | no --gml was given |"),
        }
        Ok(())
    }
}

/// Two million segments under heavy loss, in flows of two windows each. BBR keeps its window through the losses.
fn recovery(bench: &Bench) -> Result<()> {
    let command = |window: u64| {
        let size = 2 * window * 1_460;
        let flows = 2_000_000 / (2 * window);
        let flow = format!(
            "traffic.flow={{type: tcp, from: a, to: b, cc: bbr, size: {size}B, initial_window: {window} packets, parallel: {flows}, stagger: 1s}}"
        );
        let link = "links.wire={between: [a, b], rate: 1000Gbps, latency: 10ms, queue: {limit: 1000000 packets}, forward: {loss: 10%}}";
        bench.sim(ONE_LINK, "1", &[&flow, link])
    };
    let rounds = bench.alternate([100, 100_000].map(command))?;
    let ratio = rounds.median(|runs| runs[0].hops_a_second() / runs[1].hops_a_second());
    println!(
        "| time for each packet at 10% loss: a window of 100,000 over one of 100 | {ratio:.2} |"
    );
    Ok(())
}

/// The time to work out every node's routes to every other, after a link has failed.
fn reroute(path: &Path, metric: &str) -> Result<()> {
    let text = format!(
        "topology: {{type: gml, file: {path:?}}}\ndefaults: {{link: {{rate: 1Gbps, latency: 1ms}}}}\nrouting: {{metric: {metric}}}"
    );
    let scenario = Scenario::parse(&text)?;
    let registry = Registry::new();
    let intact = scenario.build(&registry)?;
    let topology = intact.network().topology();
    let mut times = Vec::new();
    for link in topology.links().take(9) {
        let (a, b) = topology.ends(link, paceline::Side::Forward);
        let [a, b] = [a, b].map(|node| topology.names().of(node).to_string());
        let failed = scenario
            .clone()
            .set(&format!(
                "events=[{{at: 1s, link: [{a:?}, {b:?}], set: {{up: false}}}}]"
            ))?
            .build(&registry)?;
        let started = Instant::now();
        for (at, to) in topology
            .nodes()
            .flat_map(|to| topology.nodes().map(move |at| (at, to)))
        {
            std::hint::black_box(failed.routes().next_hops(at, to, Time::from_secs(2)));
        }
        times.push(started.elapsed());
    }
    times.sort();
    println!(
        "| all routes of {} nodes after a failure, by {metric} | {:.1?} |",
        topology.nodes().len(),
        times[times.len() / 2]
    );
    Ok(())
}
