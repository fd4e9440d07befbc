//! PHOLD as an ordinary custom model, beside ROSS. Both figures are of the event loop, without set-up.

use crate::measure::{Bench, Result, Run};
use clap::Args;
use std::path::PathBuf;
use std::process::Command;

#[derive(Args)]
pub struct Phold {
    /// ROSS's `phold`, which is run on two ranks by `mpirun`
    #[arg(long, value_name = "PATH")]
    ross: Option<PathBuf>,
}

/// The number that follows some words in a program's output.
fn number_after(run: &Run, words: &str) -> f64 {
    let rest = run.output.split(words).nth(1).unwrap_or_default();
    rest.split_whitespace()
        .next()
        .and_then(|number| number.parse().ok())
        .unwrap_or(f64::NAN)
}

impl Phold {
    pub fn run(self, bench: &Bench) -> Result<()> {
        if self.ross.is_none() {
            println!("No --ross was given, so there is no ratio to it.");
        }
        println!(
            "| nodes | simulator | million events a second | times ROSS | peak MB |\n|---|---|---|---|---|"
        );
        for (nodes, end) in [(1_024, 8_000), (65_536, 200), (1_048_576, 20)] {
            let sets = [
                format!("nodes.process.count={nodes}"),
                format!("duration={end}us"),
            ];
            let own = ["1", "2"].map(|engines| {
                let mut command = bench.program(
                    "examples/phold",
                    "scenarios/examples/phold/scenario.yaml",
                    engines,
                    &[&sets[0], &sets[1]],
                );
                command.args(["--out", engines, "--replace"]);
                command
            });
            let ross = self.ross.as_ref().map(|path| path.canonicalize()).transpose()?.map(|path| {
                let mut command = Command::new("mpirun");
                let arguments = format!("--synch=2 --nlp={} --start-events=1 --remote=0.25 --lookahead=1 --mean=2 --end={end} --extramem={}", nodes / 2, nodes.max(8_192));
                command.args(["-np", "2"]).arg(path).args(arguments.split(' '));
                command
            });
            let rounds = bench.alternate(own.into_iter().chain(ross))?;
            let speed = |runs: &[Run], index: usize| match runs.get(index) {
                Some(run) if index < 2 => run.figure("/metrics/events") / run.loop_s,
                run => run.map_or(f64::NAN, |run| number_after(run, "Event Rate (events/sec)")),
            };
            let names = ["Paceline, one engine", "Paceline, two engines"]
                .into_iter()
                .chain(self.ross.as_ref().map(|_| "ROSS, two ranks"));
            for (index, name) in names.enumerate() {
                let events = rounds.median(|runs| speed(runs, index));
                let ratio = rounds.median(|runs| speed(runs, index) / speed(runs, 2));
                println!(
                    "| {nodes} | {name} | {:.1} | {ratio:.1} | {:.0} |",
                    events / 1e6,
                    rounds.median(|runs| runs[index].peak_mb)
                );
            }
        }
        Ok(())
    }
}
