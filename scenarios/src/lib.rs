//! Paceline is a fast, exactly repeatable, parallel discrete-event network simulator.
//!
//! This is the one crate to depend on. It has the scenario language, the results and the `sim`
//! command, and it re-exports the kernel, the engines and the built-in models.

mod builtin;
mod cli;
mod document;
mod experiment;
mod language;
mod limits;
mod registry;
mod results;
mod scenario;
mod source;
mod suggest;
pub mod topology;
pub mod traffic;

pub use cli::Cli;
pub use document::{Fault, Part};
pub use experiment::Experiment;
pub use language::{Choice, Control, File, LinkSettings, Nodes, QueueChoice, Setup};
pub use paceline_core::*;
pub use paceline_models::*;
pub use paceline_sync::{EngineStats, Engines, Observer, Options, Progress, RunError, partition};
pub use registry::{Params, Registry};
pub use results::{Metric, Results, RunSummary};
pub use scenario::Scenario;
pub use source::{InputError, Source};
