//! Paceline is a fast, exactly repeatable, parallel discrete-event network simulator.
//!
//! This is the one crate to depend on. It has the scenario language, the results and the `sim`
//! command, and it re-exports the kernel, the engines and the built-in models. The [`prelude`] has
//! what a model needs, and [`Cli`] gives a program the whole command.

mod builtin;
mod cli;
mod columns;
mod document;
mod expect;
mod experiment;
mod figures;
mod language;
mod limits;
mod memory;
pub mod prelude;
mod record;
mod registry;
mod report;
mod results;
mod scenario;
mod source;
mod suggest;
mod sweep;
mod table;
pub mod topology;
pub mod traffic;

pub use cli::Cli;
pub use document::{Fault, Part};
pub use expect::Expectation;
pub use experiment::Experiment;
pub use language::{
    Choice, Control, File, LinkSettings, Nodes, QueueChoice, Setup, SizesChoice, TransportChoice,
};
pub use paceline_core::*;
pub use paceline_macros::{message, params};
pub use paceline_models::*;
#[cfg(feature = "mpi")]
pub use paceline_sync::Mpi;
pub use paceline_sync::{
    EngineStats, Engines, History, Moment, Move, Observer, Options, Progress, Ranks, RunError, partition,
    repartition,
};
pub use registry::{Params, Registry};
pub use results::{LinksSummary, Metric, Results, RunSummary};
pub use scenario::Scenario;
pub use source::{InputError, Source};
pub use {rand, schemars, serde};

#[cfg(doctest)]
#[doc = include_str!("../../docs/tutorial.md")]
struct Tutorial;
