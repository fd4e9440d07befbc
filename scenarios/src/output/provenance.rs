//! What a scenario adds to the results of its run.

use crate::input::wording::counted;
use crate::output::expect::Bounds;
use crate::output::record;
use paceline_core::units::{LinkId, NodeId, Time};
use std::path::PathBuf;
use std::time::Duration;

/// What a scenario adds to the results of its run.
#[derive(Default)]
pub(crate) struct Provenance {
    pub resolved: serde_json::Value,
    pub assumptions: Vec<String>,
    pub notes: Vec<String>,
    /// When the scenario's events are due, in order.
    pub event_times: Vec<Time>,
    pub setup: Duration,
    /// The name of the scenario's file.
    pub name: String,
    /// Each file that the scenario names, with a digest of its bytes.
    pub inputs: Vec<(PathBuf, u64)>,
    /// The names that each stand for one link.
    pub links: Vec<(String, LinkId)>,
    /// Where nodes are, as longitude and latitude or in any other plane.
    pub positions: Vec<(NodeId, (f64, f64))>,
    pub recordings: record::RecordPlan,
    pub bounds: Bounds,
}

impl Provenance {
    /// A line for each assumption and each note.
    pub fn remarks(&self) -> impl Iterator<Item = String> {
        let assumptions = self
            .assumptions
            .iter()
            .map(|assumption| format!("assumed: {assumption}"));
        assumptions.chain(self.notes.iter().map(|note| format!("note: {note}")))
    }
}

/// A note on the events at these ascending times that come too late for a run with this end, if any do.
pub(crate) fn note_late_events(times: &[Time], end: Time) -> Option<String> {
    let late = &times[times.partition_point(|&time| time < end)..];
    let first = late.first()?;
    let count = counted(late.len() as u64, "event");
    Some(format!(
        "the run ends at {end:.6}, which leaves out {count} from {first} on"
    ))
}
