//! Runs a network on several engines at once, each on its own thread, in causal order.
//!
//! The [`Controller`] paces the engines with step delays, and a guard makes the order certain.
//! This crate knows nothing of YAML or protocols. Most programs use it through the `paceline` crate.

mod board;
mod controller;
mod history;
mod options;
mod pacer;
mod partition;
mod ranks;
mod run;
mod sink;
mod steward;
mod supervisor;
mod wall_clock;
mod worker;

pub use controller::{Controller, Report};
pub use history::{History, Moment, Move};
pub use options::{Engines, Observer, Options, Progress};
pub use partition::{partition, repartition};
#[cfg(feature = "mpi")]
pub use ranks::Mpi;
pub use ranks::Ranks;
pub use run::{Finished, RunError, run, run_among};
pub use worker::EngineStats;

#[cfg(all(test, not(feature = "loom")))]
mod tests;
