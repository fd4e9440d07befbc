//! Runs nodes, step by step, and gathers what they leave behind.

pub(crate) mod build;
mod history;
mod link_changes;
pub(crate) mod node_slot;
pub(crate) mod outcome;
pub(crate) mod simulation;
mod steering;
pub(crate) mod steps;
pub(crate) mod test_bench;

pub use outcome::{Outcome, Share};
pub use simulation::Simulation;
pub use steps::Engine;
pub use test_bench::{Sent, TestBench};
