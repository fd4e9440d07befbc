//! Workloads: who sends how much to whom, and when. None of it depends on the transport.

mod collective;
mod pattern;
mod sizes;

pub use collective::{Collective, Operation, Rounds, Schedule};
pub use pattern::Pattern;
pub use sizes::{Interpolation, SizeDistribution};
