//! Many workloads at three sizes, through the command, the library and Python.

mod readers;
mod workloads;

use crate::measure::{Bench, Result, in_repository, median, with_out};
use clap::Args;
use paceline::results::Level;
use paceline::{Registry, Results, Scenario, Time};
use std::fmt;
use std::hint::black_box;
use std::path::PathBuf;
use std::process::Command;
use std::time::Instant;

/// How often a steered run stands still.
const STOPS: u64 = 1_000;

#[derive(Args)]
pub struct Wide {
    /// Only the workloads whose names contain this
    #[arg(default_value = "")]
    only: String,
    /// A Python that has the package installed
    #[arg(long, value_name = "PATH")]
    python: Option<PathBuf>,
}

/// A scenario of some size, and the text of any file that it calls `input`.
type Make = Box<dyn Fn(u64) -> (String, String)>;

/// Its size is about proportional to a number that is 1, 10 or 100.
struct Workload {
    name: String,
    make: Make,
}

impl Wide {
    pub fn run(self, bench: &Bench) -> Result<()> {
        for (unit, workloads) in [
            ("hops", workloads::all()),
            ("links and flows", readers::all()),
        ] {
            println!(
                "\n| million {unit} a second | small | usual | ten times | `auto` | steered |\n|---|---|---|---|---|---|"
            );
            for workload in workloads
                .iter()
                .filter(|workload| workload.name.contains(&self.only))
            {
                let [small, usual, large] =
                    [1, 10, 100].map(|size| self.measure(bench, workload, size, unit == "hops"));
                let large = large?;
                let steered = large.steered.map(|ratio| format!("{ratio:.2}"));
                println!(
                    "| {} | {} | {} | {large} | {:.2} | {} |",
                    workload.name,
                    small?,
                    usual?,
                    large.auto,
                    steered.unwrap_or_default(),
                );
            }
        }
        Ok(())
    }
}

/// Millions a second on one engine, and the times under `auto` and with stops over that.
struct Rates {
    command: f64,
    library: f64,
    python: Option<f64>,
    auto: f64,
    steered: Option<f64>,
}

impl fmt::Display for Rates {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:.2} / {:.2}", self.command, self.library)?;
        self.python.map_or(Ok(()), |rate| write!(f, " / {rate:.2}"))
    }
}

/// A run through the library, which stands still so often on the way to its end if that is known.
fn run_in_library(path: &str, writes: bool, end: Option<Time>) -> Result<Results> {
    let experiment = Scenario::load(path)?.build(&Registry::new())?;
    let experiment = match writes {
        true => experiment.with_history().on_engines(1),
        false => experiment.on_engines(1),
    };
    let results = match end {
        None => experiment.run()?,
        Some(end) => {
            let mut run = experiment.start()?;
            let first_link = run.links("all")?[0];
            for stop in 1..STOPS {
                run.run_until(end / STOPS * stop)?;
                black_box(run.port(first_link));
            }
            run.finish()?
        }
    };
    if writes {
        results.write(tempfile::tempdir()?.path())?;
    }
    Ok(results)
}

fn links_and_flows(results: &Results) -> u64 {
    let flows = results.summary.traffic.values().map(|it| it.flows);
    results.outcome.topology.links().len() as u64 + flows.sum::<u64>()
}

impl Wide {
    fn measure(
        &self,
        bench: &Bench,
        workload: &Workload,
        size: u64,
        counts_hops: bool,
    ) -> Result<Rates> {
        let (text, input) = (workload.make)(size);
        let path = bench.file("wide.yaml", &text)?;
        let writes = text.contains("record:");
        bench.file("input", &input)?;
        let mut millions = 0.0;
        let mut plain_times = Vec::new();
        let mut steered_ratios = Vec::new();
        for _ in 0..bench.rounds {
            let began = Instant::now();
            let results = run_in_library(&path, writes, None)?;
            let work = match counts_hops {
                true => results.summary.packets.hops,
                false => links_and_flows(&results),
            };
            let end = results.end_time();
            let can_be_steered = counts_hops && results.summary.fidelity == Level::Packet;
            drop(results);
            let plain_s = began.elapsed().as_secs_f64();
            millions = work as f64 / 1e6;
            plain_times.push(plain_s);
            if can_be_steered && size == 100 {
                let began = Instant::now();
                run_in_library(&path, writes, Some(end))?;
                steered_ratios.push(began.elapsed().as_secs_f64() / plain_s);
            }
        }
        let commands = ["1", "auto"].map(|engines| match bench.sim(&path, engines, &[]) {
            command if writes => with_out(command, "wide"),
            command => command,
        });
        let in_python = self.python.as_ref().map(|python| {
            let mut command = Command::new(python);
            command.arg(in_repository("benches/python/one_run.py"));
            command.arg(&path).args(writes.then_some("wide"));
            command
        });
        let rounds = bench.alternate(commands.into_iter().chain(in_python))?;
        let python_s = |_| rounds.median(|runs| runs[2].figure(""));
        Ok(Rates {
            command: millions / rounds.median(|runs| runs[0].wall_s),
            library: millions / median(plain_times.into_iter()),
            python: self.python.as_ref().map(python_s).map(|it| millions / it),
            auto: rounds.median(|runs| runs[1].wall_s / runs[0].wall_s),
            steered: (!steered_ratios.is_empty()).then(|| median(steered_ratios.into_iter())),
        })
    }
}
