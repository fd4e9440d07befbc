//! The `sim` command.

mod check;
mod compare;
mod exit;
mod explain;
mod interrupt;
mod logs;
mod models;
mod new;
mod out_of_memory;
mod ranks;
mod report;
mod route;
mod run;
mod sweep;
mod watch;

use crate::input::InputError;
use crate::language::blueprint::TopologyModel;
use crate::language::traffic_setup::{SizesModel, TrafficModel, TransportModel};
use crate::language::{Experiment, Params, Registry, Scenario};
use crate::output::Results;
use crate::output::results::files::write_json;
use clap::{Args, CommandFactory, Parser, Subcommand};
use exit::Failure;
use paceline_core::model::Node;
use paceline_core::network::Queue;
use paceline_models::app::App;
use paceline_models::cc::CongestionControl;
use paceline_models::routing::Routing;
use paceline_models::switch::{Forwarder, RoutingProtocol};
use paceline_models::transport::Transport;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

/// Where mimalloc is the allocator, a freed block of this size goes back to the system at once. It would keep the
/// lists of the set-up for seconds, and cannot use their room for small values.
const RETURNED_KIB: std::ffi::c_long = 1_024;

/// What the command was called, and the file that has its code.
struct Program {
    name: String,
    code: Option<PathBuf>,
}

/// A fast, exactly repeatable, parallel network simulator.
#[derive(Parser)]
#[command(
    name = "sim",
    version,
    after_help = "Examples:
  sim run first.yaml --out results     Simulate, and write tables and report.html
  sim sweep study.yaml --out study     Make a run for each combination under `sweep`
  sim explain first.yaml               Say why the slowest flow was slow
  sim models tcp                       Show a model's parameters
  sim help run                         Show a command's options and examples"
)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Simulate a scenario
    #[command(after_help = "Examples:
  sim run dumbbell.yaml
  sim run dumbbell.yaml --set traffic.bulk.cc=bbr --seed 7 --out bbr
  sim run dumbbell.yaml --set 'record=[{pcap: bottleneck}]'
  sim run dumbbell.yaml --realtime 10")]
    Run(run::Run),
    /// Make a run for each combination of the values under the scenario's `sweep`
    #[command(after_help = "Examples:
  sim sweep dumbbell.yaml --out seeds --set 'sweep={seed: {from: 1, to: 10}}'
  sim sweep dumbbell.yaml --out controls --set 'sweep={traffic.bulk.cc: [reno, cubic], seed: [1, 2, 3]}'
  sim sweep backbone_failure.yaml --out failures --set 'sweep={events.0.link: {each: link}}'")]
    Sweep(sweep::Sweep),
    /// Say why a flow or a job took as long as it did
    #[command(after_help = "Examples:
  sim explain fat_tree.yaml             The flow with the worst slowdown
  sim explain fat_tree.yaml incast/3    One flow
  sim explain training.yaml job         A job's critical path")]
    Explain(explain::Explain),
    /// Write report.html again from a folder of results
    #[command(after_help = "Example:\n  sim report results")]
    Report(report::Report),
    /// Set the figures of two runs side by side
    #[command(after_help = "Example:\n  sim compare reno bbr")]
    Compare(compare::Compare),
    /// Check a scenario without running it
    #[command(after_help = "Example:\n  sim check fat_tree.yaml --set topology.k=32")]
    Check(check::Check),
    /// Show the paths from one node to another, and how they change
    #[command(after_help = "Example:\n  sim route fat_tree.yaml host0 host15")]
    Route(route::Route),
    /// List the models that a scenario can name, or show one with its parameters
    Models(models::Models),
    /// Print a JSON Schema of the scenario language, for editors
    Schema,
    /// Start a crate for a model of your own
    New(new::New),
    /// Print a script that lets a shell complete this command
    #[command(after_help = "Examples:
  sim completions bash > ~/.local/share/bash-completion/completions/sim
  sim completions fish > ~/.config/fish/completions/sim.fish")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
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
    fn all_sets(&self) -> impl Iterator<Item = String> {
        self.sets
            .iter()
            .cloned()
            .chain(self.seed.map(|seed| format!("seed={seed}")))
    }

    fn scenario(&self) -> Result<Scenario, InputError> {
        self.all_sets()
            .try_fold(Scenario::load(&self.file)?, |scenario, set| {
                scenario.set(&set)
            })
    }

    fn build(&self, registry: &Registry) -> Result<Experiment, InputError> {
        self.scenario()?.build(registry)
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
        Self {
            registry,
            checks: Vec::new(),
        }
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
        forwarder: [Forwarder],
        queue: [Queue],
        congestion_control: [CongestionControl + Clone + Sync],
        routing: [Routing],
        routing_protocol: [RoutingProtocol],
        traffic: [TrafficModel],
        protocol: [Transport],
        transport: [TransportModel],
        sizes: [SizesModel],
        topology: [TopologyModel],
    }

    /// Adds a check of each finished run, which can see every node's final state. An error fails the run.
    pub fn check(mut self, check: impl Fn(&Results) -> Result<(), String> + 'static) -> Self {
        self.checks.push(Box::new(check));
        self
    }

    /// Why the first of the program's checks that a finished run fails does so.
    fn failed_check(&self, results: &Results) -> Option<String> {
        let why = self.checks.iter().find_map(|check| check(results).err())?;
        Some(format!("a check failed: {why}"))
    }

    /// Carries out the process's command line.
    pub fn run(self) -> ExitCode {
        let arguments = std::env::args_os().collect();
        self.run_with(arguments, std::env::current_exe().ok())
            .into()
    }

    /// Carries out any command line, which starts with the command's name, and returns the exit status.
    ///
    /// `code` is the file that has the models. A sweep does not go on once that has changed.
    pub fn run_with(self, arguments: Vec<OsString>, code: Option<PathBuf>) -> u8 {
        let name = arguments.first().map(|name| name.to_string_lossy());
        let program = Program {
            name: name.unwrap_or("sim".into()).into_owned(),
            code,
        };
        let command = Arguments::parse_from(arguments).command;
        // Each run of a sweep needs the same blocks again.
        if !matches!(command, Command::Sweep(_)) {
            let option = mimalloc::sys::mi_option_arena_purge_immediate_size;
            mimalloc::option_set(option, RETURNED_KIB);
        }
        // Ending MPI waits for all ranks, so none is killed before rank 0 has said what went wrong.
        let mut ranks = None;
        let result = match command {
            Command::Run(run) => ranks::join().and_then(|joined| {
                ranks = joined;
                run.execute(&self, ranks.as_mut().map(|ranks| &mut **ranks as _))
            }),
            Command::Sweep(sweep) => sweep.execute(&self, program),
            Command::Explain(explain) => explain.execute(&self.registry),
            Command::Report(report) => report.execute(),
            Command::Compare(compare) => compare.execute(),
            Command::Completions { shell } => {
                exit::print(|output| output.write_all(&completions(shell, &program)))
            }
            Command::Check(check) => check.execute(&self.registry),
            Command::Route(route) => route.execute(&self.registry),
            Command::Models(models) => models.execute(&self.registry),
            Command::Schema => exit::print(|output| write_json(output, &self.registry.schema())),
            Command::New(new) => new.execute(),
        };
        result.map_or_else(Failure::report, |()| 0)
    }
}

fn completions(shell: clap_complete::Shell, program: &Program) -> Vec<u8> {
    let name = Path::new(&program.name).file_stem().unwrap_or_default();
    let mut script = Vec::new();
    clap_complete::generate(
        shell,
        &mut Arguments::command(),
        name.to_string_lossy(),
        &mut script,
    );
    script
}
