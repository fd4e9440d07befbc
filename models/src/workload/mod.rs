//! Workloads: who sends how much to whom, and when. None of it depends on the transport.

mod collective;
pub(crate) mod flow;
mod pattern;
mod sizes;
pub(crate) mod waits;

pub use collective::{Collective, Operation, Rounds, Schedule};
pub use flow::{Flow, Gauge, Traffic};
pub use pattern::Pattern;
pub use sizes::{Interpolation, SizeDistribution};
pub use waits::{Milestone, Waiter, Waits};
