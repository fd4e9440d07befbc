//! The `sim` command.

mod check;
mod exit;
mod run;
mod watch;

use crate::{Experiment, InputError, Registry, Scenario};
use clap::{Args, Parser, Subcommand};
use exit::Failure;
use std::path::PathBuf;
use std::process::ExitCode;

/// A fast, exactly repeatable, parallel network simulator.
#[derive(Parser)]
#[command(name = "sim", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Simulate a scenario
    Run(run::Run),
    /// Check a scenario without running it
    Check(check::Check),
}

#[derive(Args)]
struct Input {
    /// The scenario, in YAML
    file: PathBuf,
    /// Use this seed in place of the scenario's
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Change one value, as in --set traffic.bulk.cc=reno
    #[arg(long = "set", value_name = "PATH=VALUE")]
    sets: Vec<String>,
}

impl Input {
    fn build(&self, registry: &Registry) -> Result<Experiment, InputError> {
        let seed = self.seed.map(|seed| format!("seed={seed}"));
        self.sets
            .iter()
            .chain(&seed)
            .try_fold(Scenario::load(&self.file)?, |scenario, set| scenario.set(set))?
            .build(registry)
    }
}

/// The whole `sim` command, for a program's `main`.
#[derive(Default)]
pub struct Cli {
    registry: Registry,
}

impl Cli {
    /// The command with the built-in models.
    pub fn new() -> Self {
        Self::default()
    }

    /// Carries out the process's command line.
    pub fn run(self) -> ExitCode {
        let result = match Arguments::parse().command {
            Command::Run(run) => run.execute(&self),
            Command::Check(check) => check.execute(&self.registry),
        };
        result.map_or_else(Failure::report, |()| ExitCode::SUCCESS)
    }
}
