//! A permutation on a fat tree, beside other simulators. They are built elsewhere, and given by path.

use crate::measure::{Bench, Result, Run};
use clap::Args;
use paceline::workload::Pattern;
use paceline::{NodeId, Stream};
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

pub const PERMUTATION: &str = "benches/scenarios/permutation.yaml";
const ROCE: &str = "benches/scenarios/roce.yaml";
const HTSIM_PACKET: u64 = 4_000;

#[derive(Args)]
pub struct FatTree {
    /// htsim's `htsim_roce`
    #[arg(long, value_name = "PATH")]
    htsim: Option<PathBuf>,
    /// An ns-3 program that takes --k and --size, and prints {"hops": n}
    #[arg(long, value_name = "PATH")]
    ns3: Option<PathBuf>,
}

impl FatTree {
    pub fn run(self, bench: &Bench) -> Result<()> {
        for (peer, path) in [("htsim", &self.htsim), ("ns3", &self.ns3)] {
            if path.is_none() {
                println!("No --{peer} was given, so there is no ratio to it.");
            }
        }
        println!(
            "| workload | simulator | million hops a second | times the peer | peak MB |\n|---|---|---|---|---|"
        );
        for (scenario, k, bytes) in [
            (PERMUTATION, 16, 2_000_000),
            (ROCE, 16, 2_000_000),
            (PERMUTATION, 8, 16_000_000),
        ] {
            let peer = self
                .htsim
                .as_ref()
                .map(|path| htsim(bench, path, k, bytes))
                .transpose()?;
            let (command, hops) = peer.unzip();
            let all_finished =
                |run: &Run| run.output.matches("finished").count() as u64 == k * k * k / 4;
            let speed = |run: &Run| {
                hops.filter(|_| all_finished(run))
                    .map_or(f64::NAN, |hops| hops as f64 / run.wall_s)
            };
            compare(
                bench,
                (scenario, k, bytes),
                command.map(|command| ("htsim", command)),
                speed,
            )?;
        }
        if let Some(path) = self.ns3 {
            let mut command = Command::new(path.canonicalize()?);
            command.args(["--k=8", "--size=500000"]);
            compare(
                bench,
                (PERMUTATION, 8, 500_000),
                Some(("ns-3", command)),
                |run| run.figure("/hops") / run.wall_s,
            )?;
        }
        Ok(())
    }
}

fn compare(
    bench: &Bench,
    (scenario, k, bytes): (&str, u64, u64),
    peer: Option<(&str, Command)>,
    speed: impl Fn(&Run) -> f64,
) -> Result<()> {
    let sets = [
        format!("topology.k={k}"),
        format!("traffic.shuffle.size={bytes}B"),
    ];
    let own = ["1", "2"].map(|engines| bench.sim(scenario, engines, &[&sets[0], &sets[1]]));
    let (name, command) = peer.unzip();
    let rounds = bench.alternate(own.into_iter().chain(command))?;
    let names = ["Paceline, one engine", "Paceline, two engines"]
        .into_iter()
        .chain(name);
    for (index, simulator) in names.enumerate() {
        let of = |runs: &[Run]| {
            if index < 2 {
                runs[index].hops_a_second()
            } else {
                speed(&runs[index])
            }
        };
        let ratio = name.map_or(String::new(), |_| {
            format!("{:.1}", rounds.median(|runs| of(runs) / speed(&runs[2])))
        });
        let hops = rounds.median(of) / 1e6;
        let peak = rounds.median(|runs| runs[index].peak_mb);
        println!(
            "| {}, k={k}, {} flows | {simulator} | {hops:.2} | {ratio} | {peak:.0} |",
            if scenario == ROCE { "RoCE" } else { "DCTCP" },
            paceline::Bytes(bytes)
        );
    }
    Ok(())
}

/// The command for a permutation in htsim, and the hops that its packets and their ACKs will make.
fn htsim(bench: &Bench, path: &Path, k: u64, bytes: u64) -> Result<(Command, u64)> {
    let hosts: Vec<_> = (0..(k * k * k / 4) as u32).map(NodeId).collect();
    let mut matrix = format!("Nodes {0}\nConnections {0}\n", hosts.len());
    let mut hops = 0;
    for (NodeId(from), NodeId(to)) in
        Pattern::Permutation.pairs(&hosts, &hosts, &mut Stream::from_hash(1))?
    {
        writeln!(matrix, "{from}->{to} id {} start 0 size {bytes}", from + 1)?;
        let apart = |size: u64| u64::from(u64::from(from) / size != u64::from(to) / size);
        let links = 2 + 2 * apart(k / 2) + 2 * apart(k * k / 4);
        hops += 2 * bytes / HTSIM_PACKET * links;
    }
    let file = format!("permutation{k}.cm");
    bench.file(&file, &matrix)?;
    let mut command = Command::new(path.canonicalize()?);
    // It stops at `-end`, in microseconds, which leaves time for a flow at a thirtieth of the line rate.
    let arguments = format!(
        "-nodes {} -tm {file} -strat ecmp_host -paths 1 -mtu {HTSIM_PACKET} -q 1000 -end {}",
        hosts.len(),
        bytes / 400
    );
    command.args(arguments.split(' '));
    Ok((command, hops))
}
