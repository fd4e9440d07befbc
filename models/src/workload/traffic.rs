//! Flows that belong together.

use super::{Flow, PlannedJob};

/// Flows whose results are reported together.
#[derive(Clone)]
pub struct Traffic {
    /// The name, from which the flows' random streams come too.
    pub name: String,
    /// The flows.
    pub flows: Vec<Flow>,
    /// The job whose connections they are, as [`Job::plan`](super::Job::plan) has given both.
    pub job: Option<PlannedJob>,
}
