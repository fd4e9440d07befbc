//! Workloads: who sends how much to whom, and when. None of it depends on the transport.

mod job;
mod pattern;
mod pipeline;
mod servers;
mod sizes;
mod traffic;
mod training;

pub use crate::host::flow::{Flow, Gauge};
pub use crate::host::waits::{Milestone, Waiter, Waits};
pub use job::{Job, PlannedJob};
pub use pattern::Pattern;
pub use pipeline::{Grid, Pass, Pipeline, RankGroups};
pub use servers::servers;
pub use sizes::{Interpolation, SizeDistribution};
pub use traffic::Traffic;
pub use training::{Model, Preset, Strategy, Timing, Training};
