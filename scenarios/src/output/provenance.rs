//! What a scenario adds to the results of its run.

use crate::input::wording::counted;
use crate::output::expect::Bounds;
use crate::output::record;
use paceline_core::units::{LinkId, NodeId, Time};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

/// One of a scenario's events.
pub(crate) struct Event {
    pub at: Time,
    /// What happens, such as `core fails`.
    pub words: String,
    /// Whether it changes links that it does not name, as a crash does.
    pub is_indirect: bool,
}

/// The delay of switches, which is part of the latency of each link towards them.
#[derive(Default)]
pub(crate) struct ForwardingDelay {
    pub delay: Time,
    /// The nodes that have it, in order.
    pub nodes: Vec<NodeId>,
}

impl ForwardingDelay {
    pub fn at(&self, node: NodeId) -> Time {
        let found = self.nodes.binary_search(&node);
        found.map_or(Time::ZERO, |_| self.delay)
    }
}

/// What a scenario adds to the results of its run.
#[derive(Default)]
pub(crate) struct Provenance {
    pub resolved: serde_json::Value,
    pub assumptions: Vec<String>,
    pub notes: Vec<String>,
    /// The scenario's events, in order.
    pub events: Vec<Event>,
    /// Each `--set`.
    pub sets: Vec<String>,
    pub setup: Duration,
    /// The name of the scenario's file.
    pub name: String,
    /// Each file that the scenario names, with a digest of its bytes.
    pub inputs: Vec<(PathBuf, u64)>,
    /// The names that each stand for one link.
    pub links: Vec<(String, LinkId)>,
    /// All names of links, each with those that it stands for.
    pub link_groups: BTreeMap<String, Vec<LinkId>>,
    pub forwarding_delay: ForwardingDelay,
    /// Where nodes are, as longitude and latitude or in any other plane.
    pub positions: Vec<(NodeId, (f64, f64))>,
    pub recordings: record::RecordPlan,
    pub bounds: Bounds,
}

impl Provenance {
    /// A line for each assumption and each note.
    pub fn remarks(&self) -> impl Iterator<Item = String> {
        remarks(&self.assumptions, &self.notes)
    }
}

/// A line for each assumption and each note.
pub(crate) fn remarks(assumptions: &[String], notes: &[String]) -> impl Iterator<Item = String> {
    let assumed = assumptions.iter().map(|it| format!("assumed: {it}"));
    assumed.chain(notes.iter().map(|note| format!("note: {note}")))
}

/// A note on the events that come too late for a run with this end, if any do.
pub(crate) fn note_late_events(events: &[Event], end: Time) -> Option<String> {
    let late = &events[events.partition_point(|event| event.at < end)..];
    let first = late.first()?.at;
    let count = counted(late.len() as u64, "event");
    Some(format!(
        "the run ends at {end:.6}, which leaves out {count} from {first} on"
    ))
}
