//! The largest networks, a hot spot that moves, and MPI.

use crate::measure::{Bench, Result, with_out};
use crate::peers::PERMUTATION;
use clap::Args;
use std::fmt::Write;
use std::process::Command;

const MILLION_FLOWS: &str = "
topology: {type: leaf_spine, leaves: 8, spines: 4, hosts_per_leaf: 16}
defaults: {link: {rate: 100Gbps, latency: 1us}, switch: {buffer: 16MB, pfc: true}}
traffic: {t: {type: roce, from: host, to: host, pattern: random, size: 4kB, load: 10%, stop: 25.01ms}}
";

#[derive(Args)]
pub struct Scale {
    /// Also run the k=256 fat tree, which takes minutes
    #[arg(long)]
    largest: bool,
    /// Also compare ranks with threads; `sim` must have been built with the feature `mpi`
    #[arg(long)]
    mpi: bool,
}

fn random_graph() -> String {
    let nodes = |stride: u64| {
        Vec::from_iter((0..10_000).map(|index| format!("node{}", (index + 1) * stride % 100_000)))
            .join(", ")
    };
    let from = nodes(7_919);
    let to = nodes(30_011);
    format!(
        "topology: {{type: barabasi_albert, count: 100000, links: 3}}\ndefaults: {{link: {{rate: 10Gbps, latency: 100us}}}}
traffic: {{t: {{type: tcp, from: [{from}], to: [{to}], size: 15kB}}}}"
    )
}

/// Four sites of eight racks in a ring. Each in turn is busy, mostly within its racks.
fn hot_spot() -> Result<String> {
    let mut nodes = String::new();
    let mut links = String::new();
    let mut traffic = String::new();
    for site in 0..4 {
        let start = 100 * site;
        let stop = 100 * site + 100;
        let busy = format!(
            "type: udp, packet_size: 500B, arrivals: poisson, start: {start}ms, stop: {stop}ms"
        );
        writeln!(nodes, "  site{site}: {{model: switch}}")?;
        writeln!(
            links,
            "  - {{between: [site{site}, site{}]}}",
            (site + 1) % 4
        )?;
        for rack in 8 * site..8 * site + 8 {
            let hosts = format!("rack{rack}_");
            let next = 8 * site + (rack + 1) % 8;
            writeln!(
                nodes,
                "  {hosts}: {{model: host, count: 16}}\n  top{rack}: {{model: switch}}"
            )?;
            writeln!(
                links,
                "  - {{between: [{hosts}, top{rack}]}}\n  - {{between: [top{rack}, site{site}]}}"
            )?;
            writeln!(
                traffic,
                "  near{rack}: {{{busy}, from: {hosts}, to: {hosts}, pattern: permutation, rate: 1Gbps}}"
            )?;
            writeln!(
                traffic,
                "  far{rack}: {{{busy}, from: {hosts}, to: rack{next}_, rate: 50Mbps}}"
            )?;
        }
    }
    Ok(format!(
        "defaults: {{link: {{rate: 10Gbps, latency: 50us}}}}\nnodes:\n{nodes}links:\n{links}traffic:\n{traffic}"
    ))
}

impl Scale {
    fn sizes(&self, bench: &Bench) -> Result<()> {
        let tree = |k: u32| {
            let sets = [&format!("topology.k={k}"), "traffic.shuffle.size=15kB"];
            (
                format!("k={k} fat tree, a permutation of 15 kB flows"),
                bench.sim(PERMUTATION, "auto", &sets),
            )
        };
        let others = [
            (
                "a random graph of 100,000 routers, 10,000 flows",
                bench.file("graph.yaml", &random_graph())?,
            ),
            (
                "a million RoCE flows among 128 hosts",
                bench.file("flows.yaml", MILLION_FLOWS)?,
            ),
        ];
        let others = others.map(|(name, path)| (name.to_owned(), bench.sim(&path, "auto", &[])));
        println!("| network | set-up, s | whole run, s | peak MiB |\n|---|---|---|---|");
        for (name, command) in others
            .into_iter()
            .chain([tree(128)])
            .chain(self.largest.then(|| tree(256)))
        {
            let run = bench.once(&mut with_out(command, "large"))?;
            println!(
                "| {name} | {:.1} | {:.1} | {:.0} |",
                run.setup_s,
                run.wall_s,
                run.peak_mb / 1.048_576
            );
        }
        Ok(())
    }

    pub fn run(self, bench: &Bench) -> Result<()> {
        self.sizes(bench)?;
        println!("\n| figure | median |\n|---|---|");
        let hot_spot = bench.file("hot_spot.yaml", &hot_spot()?)?;
        for (name, scenario) in [
            ("a hot spot that moves", &*hot_spot),
            ("an even load, at k=16", PERMUTATION),
        ] {
            let rounds = bench.alternate(
                ["sync.rebalance=false", "sync.rebalance=true"]
                    .map(|set| bench.sim(scenario, "2", &[set])),
            )?;
            let ratio = rounds.median(|runs| runs[0].wall_s / runs[1].wall_s);
            println!(
                "| {name}: the time of two fixed engines over that of two that rebalance | {ratio:.2} |"
            );
        }
        if self.mpi {
            let rank = bench.sim(PERMUTATION, "1", &[]);
            let mut ranks = Command::new("mpirun");
            ranks
                .args(["-np", "2", "--oversubscribe"])
                .arg(rank.get_program())
                .args(rank.get_args());
            let rounds = bench.alternate(
                [ranks, bench.sim(PERMUTATION, "2", &[])].map(|command| with_out(command, "ranks")),
            )?;
            let [after, whole] = [
                rounds.median(|runs| runs[0].loop_s / runs[1].loop_s),
                rounds.median(|runs| runs[0].wall_s / runs[1].wall_s),
            ];
            println!(
                "| at k=16, the time of two ranks over that of two threads: from the first step on | {after:.2} |"
            );
            println!("| the same, with the start of `mpirun` and of MPI | {whole:.2} |");
        }
        Ok(())
    }
}
