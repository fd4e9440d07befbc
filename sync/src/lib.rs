//! Runs a network on several engines at once, each on its own thread, in causal order.
//!
//! The [`Controller`](control::Controller) paces the engines with step delays, and a guard makes the order certain.
//! This crate knows nothing of YAML or protocols. Most programs use it through the `paceline` crate.
//!
//! Each module imports only from those before it: `error`, `guard`, `partition`, `control`, `mpi`, `run`.

pub mod control;
mod error;
mod guard;
pub mod mpi;
mod partition;
pub mod run;

pub use error::RunError;
pub use partition::{partition, repartition};

#[cfg(all(test, not(feature = "loom")))]
mod tests;
