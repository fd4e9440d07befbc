//! The `sim` command.

mod check;
mod exit;
mod models;
mod new;
mod records;
mod route;
mod run;
mod watch;

use crate::cc::CongestionControl;
use crate::results::files::write_json;
use crate::routing::Routing;
use crate::topology::TopologyModel;
use crate::traffic::{SizesModel, TrafficModel, TransportModel};
use crate::{App, Experiment, InputError, Node, Params, Queue, Registry, Results, Scenario};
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
    /// Show the paths from one node to another, and how they change
    Route(route::Route),
    /// List the models that a scenario can name, or show one with its parameters
    Models(models::Models),
    /// Print a JSON Schema of the scenario language, for editors
    Schema,
    /// Start a crate for a model of your own
    New(new::New),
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
    checks: Vec<Box<Check>>,
}

type Check = dyn Fn(&Results) -> Result<(), String>;

/// Gives the command each of the registry's ways to add a model.
macro_rules! forward_to_registry {
    ($($method:ident: [$($bounds:tt)+],)*) => {$(
        #[doc = concat!("Adds a model, as [`Registry::", stringify!($method), "`] does.")]
        pub fn $method<M: $($bounds)+ + Params>(self, name: &str) -> Self {
            Self { registry: self.registry.$method::<M>(name), ..self }
        }
    )*};
}

impl From<Registry> for Cli {
    fn from(registry: Registry) -> Self {
        Self { registry, checks: Vec::new() }
    }
}

impl Cli {
    /// The command with the built-in models.
    pub fn new() -> Self {
        Self::default()
    }

    forward_to_registry! {
        node: [Node],
        app: [App],
        queue: [Queue],
        congestion_control: [CongestionControl + Clone + Sync],
        routing: [Routing],
        traffic: [TrafficModel],
        transport: [TransportModel],
        sizes: [SizesModel],
        topology: [TopologyModel],
    }

    /// Adds a check of each finished run, which can see every node's final state. An error fails the run.
    pub fn check(mut self, check: impl Fn(&Results) -> Result<(), String> + 'static) -> Self {
        self.checks.push(Box::new(check));
        self
    }

    /// Carries out the process's command line.
    pub fn run(self) -> ExitCode {
        let result = match Arguments::parse().command {
            Command::Run(run) => run.execute(&self),
            Command::Check(check) => check.execute(&self.registry),
            Command::Route(route) => route.execute(&self.registry),
            Command::Models(models) => models.execute(&self.registry),
            Command::Schema => exit::print(|output| write_json(output, &self.registry.schema())),
            Command::New(new) => new.execute(),
        };
        result.map_or_else(Failure::report, |()| ExitCode::SUCCESS)
    }
}
