//! Workloads: who sends how much to whom, and when. None of it depends on the transport.

mod collective;
mod pattern;
mod sizes;
mod traffic;

pub use crate::host::flow::{Flow, Gauge};
pub use crate::host::waits::{Milestone, Waiter, Waits};
pub use collective::{Collective, Operation, Rounds, Schedule};
pub use pattern::Pattern;
pub use sizes::{Interpolation, SizeDistribution};
pub use traffic::Traffic;
