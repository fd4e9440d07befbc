//! Times whole processes: `sim` against itself, and against its peers.

mod cores;
mod differential;
mod engines;
mod flow_level;
mod forwarder;
mod hand_offs;
mod internet;
mod jobs;
mod measure;
mod peers;
mod phold;
mod projection;
mod scale;
mod studies;
mod validation;
mod wide;

use clap::{Parser, Subcommand};
use measure::{Bench, Result};

/// Benchmarks of Paceline. Build `sim` first, with `cargo build --release`.
#[derive(Parser)]
struct Arguments {
    /// How many times to run each program; figures are medians
    #[arg(long, default_value_t = 5, global = true)]
    rounds: usize,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Packet hops a second on fat trees, beside htsim and ns-3
    FatTree(peers::FatTree),
    /// The cost and the gain of pacing, more engines than cores, and the time to start
    Engines,
    /// The instructions of a hand-off on 2, 16 and 64 engines; it needs Valgrind
    HandOffs,
    /// Events a second in PHOLD, beside ROSS; build the example first
    Phold(phold::Phold),
    /// A user's forwarder that only forwards, beside the built-in switch
    Forwarder,
    /// Loss recovery, rerouting, and a dumbbell beside ns-3
    Internet(internet::Internet),
    /// What collectives, large jobs and traces cost
    Jobs,
    /// What runs at flow level cost
    FlowLevel(flow_level::FlowLevel),
    /// Jobs and permutations at flow level, beside the same as packets
    Levels,
    /// Every transport, queue, generator, reader and output at three sizes, through the command, the library and Python
    Wide(wide::Wide),
    /// What results, reports and sweeps cost
    Studies,
    /// The largest networks, a hot spot that moves, and MPI
    Scale(scale::Scale),
    /// The speed-up that the critical path allows on more cores
    Projection(projection::Projection),
    /// Random cases beside ns-3, Linux, the HPCC repository and htsim
    Differential(differential::Differential),
    /// The cases of the suites of uet-htsim, beside its own times
    UetSuites(validation::UetHtsim),
    /// Ultra Ethernet on 1,024 and 8,192 hosts, timed beside uet-htsim
    Uet(validation::UetHtsim),
    /// Print docs/validation.md: the models' figures beside their references
    Validate(validation::Validate),
}

fn main() -> Result<()> {
    let Arguments { rounds, command } = Arguments::parse();
    let bench = Bench::new(rounds)?;
    match command {
        Command::FatTree(peers) => peers.run(&bench),
        Command::Phold(phold) => phold.run(&bench),
        Command::Internet(internet) => internet.run(&bench),
        Command::Validate(validate) => validate.run(bench.scratch.path()),
        Command::Differential(differential) => differential.run(bench.scratch.path()),
        Command::Wide(wide) => wide.run(&bench),
        Command::UetSuites(peer) => {
            println!("{}", peer.tables(bench.scratch.path())?.concat().join("\n"));
            Ok(())
        }
        Command::Uet(peer) => peer.race(&bench),
        Command::Jobs => jobs::run(&bench),
        Command::FlowLevel(flow_level) => flow_level.run(&bench),
        Command::Levels => validation::print_levels(),
        Command::Forwarder => forwarder::run(&bench),
        Command::Studies => studies::run(&bench),
        Command::Scale(scale) => scale.run(&bench),
        Command::Projection(projection) => projection.run(&bench),
        Command::Engines => engines::run(&bench),
        Command::HandOffs => hand_offs::run(&bench),
    }
}
