//! What engines and the controller tell each other.

use crate::control::Report;
use serde::{Deserialize, Serialize};
use std::time::Duration;

/// How one engine spent a run.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct EngineStats {
    /// The nodes that it had at the end.
    pub nodes: usize,
    /// The events that it handled.
    pub events: u64,
    /// The steps that it ran; a step without events is skipped.
    pub steps: u64,
    /// The progress reports that it sent.
    pub reports: u64,
    /// The wall time that it spent running steps.
    pub busy: Duration,
    /// The wall time that it paused on the controller's word.
    pub step_delay: Duration,
    /// The wall time that it waited at the guard.
    pub guard_wait: Duration,
    /// In a run against the wall clock, the most by which it began a step late.
    pub lag: Duration,
}

/// A report, with the engine's totals for the history.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Status {
    pub report: Report,
    pub stats: EngineStats,
}

/// The controller's answer to a report.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Answer {
    pub step_delay: Duration,
    pub counts_loads: bool,
}
