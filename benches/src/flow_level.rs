//! What runs at flow level cost.

use crate::measure::{Bench, Result};
use clap::Args;
use std::path::PathBuf;
use std::process::Command;

const BASE: &str = "benches/scenarios/roce.yaml";
const DEFAULTS: &str = "defaults={link: {rate: 400Gbps, latency: 1us}}";

#[derive(Args)]
pub struct FlowLevel {
    /// The Topology Zoo's Kdl.gml, each of whose links is then failed in turn
    #[arg(long, value_name = "FILE")]
    gml: Option<PathBuf>,
}

fn rails(servers: u32) -> String {
    format!(
        "topology={{type: rails, servers: {servers}, gpus_per_server: 8, servers_per_leaf: 32, spines: 32, nvlink: {{rate: 3600Gbps}}}}"
    )
}

fn job(servers: u32) -> String {
    format!(
        "traffic.shuffle={{type: training, ranks: host, tensor: 8, pipeline: 4, data: {}, layers: 96, hidden: 12288, \
         sequence: 2048, micro_batches: 8, forward: 2.5ms, backward: 5ms}}",
        servers / 4
    )
}

impl FlowLevel {
    pub fn run(self, bench: &Bench) -> Result<()> {
        println!("| figure | median |\n|---|---|");
        let alone = |name: &str, sets: &[&str]| {
            let rounds =
                bench.alternate([bench.sim(BASE, "1", &[&["fidelity=flow"], sets].concat())])?;
            let seconds = rounds.median(|runs| runs[0].wall_s);
            let mebibytes = rounds.median(|runs| runs[0].peak_mb / 1.048_576);
            println!("| {name} | {seconds:.2} s, {mebibytes:.0} MiB |");
            Result::Ok(())
        };
        for servers in [128, 512, 2_048] {
            let name = format!(
                "an iteration of 175 billion weights on {} GPUs",
                8 * servers
            );
            alone(&name, &[&rails(servers), DEFAULTS, &job(servers)])?;
        }
        alone(
            "a permutation of 1 GB flows on 65,536 hosts",
            &["topology.k=64", "traffic.shuffle.size=1GB"],
        )?;
        let all_to_all = "traffic.shuffle={type: all_to_all, ranks: host, size: 1GB}";
        alone(
            "an all-to-all of 1 GB on 128 hosts",
            &["topology.k=8", all_to_all],
        )?;
        let web_search = "traffic.shuffle={type: roce, from: host, to: host, pattern: random, sizes: web_search, load: 50%, stop: 25ms}";
        alone(
            "about 100,000 web-search flows at 50% load on 1,024 hosts",
            &[web_search],
        )?;
        let sum =
            "traffic.shuffle={type: all_reduce, ranks: host, size: 1GB, transport: {mss: 4000B}}";
        let levels = [
            "fidelity=flow",
            "topology.nvlink.fidelity=flow",
            "fidelity=packet",
        ];
        let rounds = bench.alternate(
            levels.map(|level| bench.sim(BASE, "1", &[&rails(8), DEFAULTS, sum, level])),
        )?;
        for (index, name) in ["flow level", "NVLink at flow level"]
            .into_iter()
            .enumerate()
        {
            let ratio = rounds.median(|runs| runs[2].wall_s / runs[index].wall_s);
            println!(
                "| an all-reduce of 1 GB on 64 GPUs: the time of packets over that with {name} | {ratio:.1} |"
            );
        }
        self.gml.map_or(Ok(()), |gml| failures(bench, gml))
    }
}

fn failures(bench: &Bench, gml: PathBuf) -> Result<()> {
    let text = format!(
        "fidelity: flow
duration: 1s
topology: {{type: gml, file: {:?}}}
defaults: {{link: {{rate: 10Gbps, latency: 1ms}}}}
routing: {{converge: 0}}
traffic: {{load: {{type: demands, gravity: equal, total: 70Gbps}}}}
events: [{{at: 0, link: all, set: {{up: false}}}}]
sweep: {{events.0.link: {{each: link}}}}",
        gml.canonicalize()?
    );
    let mut sweep = Command::new(bench.binaries.join("sim"));
    sweep.args([
        "sweep",
        &bench.file("failures.yaml", &text)?,
        "--out",
        "failures",
        "--quiet",
    ]);
    let seconds = bench.once(&mut sweep)?.wall_s;
    println!(
        "| each link of the graph failed in turn, under demands between all pairs, once | {seconds:.0} s |"
    );
    Ok(())
}
