//! Runs a network on several engines at once, each on its own thread, in causal order.
//!
//! The [`Controller`] paces the engines with step delays, and a guard makes the order certain.
//! This crate knows nothing of YAML or protocols. Most programs use it through the `paceline` crate.

mod auto;
mod board;
mod controller;
mod options;
mod pacer;
mod partition;
mod run;
mod sink;
mod worker;

pub use controller::{Controller, Report};
pub use options::{Engines, Observer, Options, Progress};
pub use partition::partition;
pub use run::{Finished, RunError, run};
pub use worker::EngineStats;

#[cfg(all(test, not(feature = "loom")))]
mod tests;
