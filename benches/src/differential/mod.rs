//! Random cases, each run here and on a peer. The peers are built elsewhere, and given by path.
//!
//! What the peers answered is kept in `references/`, so the comparison can be repeated without them.

mod draw;
mod ndp;
mod references;
mod report;
mod roce;
mod tcp;
mod tcp_network;

pub use draw::Draw;

pub use report::tables;

use crate::measure::Result;
use clap::Args;
use paceline::{Registry, Results, Scenario};
use references::References;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;

#[derive(Args)]
pub struct Differential {
    /// An ns-3 program that runs a TCP case, as docs/validation.md describes
    #[arg(long, value_name = "PATH")]
    ns3: Option<PathBuf>,
    /// A program that runs the same on Linux's own TCP
    #[arg(long, value_name = "PATH")]
    linux: Option<PathBuf>,
    /// The HPCC repository's `scratch/third`
    #[arg(long, value_name = "PATH")]
    hpcc: Option<PathBuf>,
    /// htsim's `htsim_ndp`
    #[arg(long, value_name = "PATH")]
    htsim: Option<PathBuf>,
    /// Only the cases whose names begin so
    #[arg(long, value_name = "NAME", default_value = "")]
    only: String,
    /// How many cases a peer runs at once
    #[arg(long, default_value_t = 1)]
    jobs: usize,
    /// Keep each case's scenario and the peers' input in this folder
    #[arg(long, value_name = "DIR")]
    keep: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Peer {
    Ns3,
    Linux,
    Hpcc,
    Htsim,
}

impl Peer {
    const ALL: [Self; 4] = [Self::Ns3, Self::Linux, Self::Hpcc, Self::Htsim];

    fn name(self) -> &'static str {
        match self {
            Self::Ns3 => "ns3",
            Self::Linux => "linux",
            Self::Hpcc => "hpcc",
            Self::Htsim => "htsim",
        }
    }
}

/// What one simulator made of a case.
#[derive(Clone, Copy)]
struct Answer {
    /// The goodput of all flows in Mbit/s if they are endless, and otherwise their mean completion time in ms.
    figure: f64,
    /// The first group's share of that goodput, if groups of flows compete.
    share: Option<f64>,
}

impl Answer {
    fn mean_time(seconds: impl IntoIterator<Item = Option<f64>>) -> Result<Self> {
        let seconds = Option::<Vec<f64>>::from_iter(seconds).ok_or("a flow did not complete")?;
        Ok(Self {
            figure: 1e3 * seconds.iter().sum::<f64>() / seconds.len() as f64,
            share: None,
        })
    }
}

/// One experiment, in the terms of each simulator.
trait Experiment: Sync {
    /// The peers that can run it. The first is the one that it is held against, and the next decides disputes.
    fn peers(&self) -> &'static [Peer];

    /// The files that either side reads, by name. Paceline's scenario is `SCENARIO`.
    fn files(&self) -> Vec<(&'static str, String)>;

    /// Runs a peer in the folder of those files.
    fn ask(&self, peer: &Path, folder: &Path) -> Result<Answer>;

    fn read(&self, results: &Results) -> Result<Answer>;
}

const SCENARIO: &str = "scenario.yaml";
const SEEDS: u32 = 5;

struct Case {
    kind: &'static str,
    number: usize,
    description: String,
    experiment: Box<dyn Experiment>,
}

impl Case {
    fn all() -> impl Iterator<Item = Self> {
        tcp::cases().chain(roce::cases()).chain(ndp::cases())
    }

    fn name(&self) -> String {
        format!("{}_{:02}", self.kind, self.number)
    }

    fn write_files(&self, parent: &Path) -> Result<PathBuf> {
        let folder = parent.join(self.name());
        std::fs::create_dir_all(&folder)?;
        for (name, text) in self.experiment.files() {
            std::fs::write(folder.join(name), text)?;
        }
        Ok(folder)
    }

    /// The mean of Paceline's answers under several seeds.
    fn simulate(&self, parent: &Path) -> Result<Answer> {
        let path = self.write_files(parent)?.join(SCENARIO);
        let with_seed = |seed| {
            let scenario = Scenario::load(&path)?.set(&format!("seed={seed}"))?;
            self.experiment
                .read(&scenario.build(&Registry::new())?.run()?)
        };
        let answers = (1..=SEEDS).map(with_seed).collect::<Result<Vec<_>>>()?;
        let shares: Option<f64> = answers.iter().map(|answer| answer.share).sum();
        Ok(Answer {
            figure: answers.iter().map(|answer| answer.figure).sum::<f64>() / f64::from(SEEDS),
            share: shares.map(|sum| sum / f64::from(SEEDS)),
        })
    }
}

/// What a peer prints.
fn output(command: &mut Command, folder: &Path) -> Result<String> {
    let output = command.current_dir(folder).output()?;
    if !output.status.success() {
        return Err(format!(
            "{command:?} failed: {}",
            String::from_utf8_lossy(&output.stderr)
        )
        .into());
    }
    Ok(String::from_utf8(output.stdout)?)
}

impl Differential {
    pub fn run(self, scratch: &Path) -> Result<()> {
        let folder = self.keep.as_deref().unwrap_or(scratch);
        let cases = Vec::from_iter(Case::all().filter(|case| case.name().starts_with(&self.only)));
        for (peer, path) in
            Peer::ALL
                .into_iter()
                .zip([&self.ns3, &self.linux, &self.hpcc, &self.htsim])
        {
            match path {
                Some(path) => self.renew(peer, &path.canonicalize()?, &cases, folder)?,
                None => println!(
                    "No --{} was given, so its stored answers are used.",
                    peer.name()
                ),
            }
        }
        println!("\n{}", report::every_case(&cases, folder)?);
        Ok(())
    }

    /// Runs a peer on its cases, and stores each answer as it comes.
    fn renew(&self, peer: Peer, program: &Path, cases: &[Case], parent: &Path) -> Result<()> {
        let references = Mutex::new(References::load(peer)?);
        let pending = Mutex::new(
            cases
                .iter()
                .filter(|case| case.experiment.peers().contains(&peer)),
        );
        let next = || pending.lock().ok()?.next();
        let ask = |case: &Case| -> Result<()> {
            let answer = case.experiment.ask(program, &case.write_files(parent)?)?;
            references
                .lock()
                .map_err(|error| error.to_string())?
                .store(case, answer)
        };
        std::thread::scope(|scope| {
            for _ in 0..self.jobs.max(1) {
                scope.spawn(|| {
                    for case in std::iter::from_fn(next) {
                        if let Err(error) = ask(case) {
                            eprintln!("{} has no answer to {}: {error}", peer.name(), case.name());
                        }
                    }
                });
            }
        });
        Ok(())
    }
}
