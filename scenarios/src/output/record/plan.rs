//! What a scenario has asked to be recorded.

use crate::output::results::folder;
use paceline_core::messages::{Ecn, Envelope};
use paceline_core::units::{LinkId, NodeId, Time};
use paceline_models::workload::Gauge;
use std::ops::Range;
use std::sync::Arc;

#[derive(Clone)]
pub(crate) struct Sampling {
    pub every: Time,
    pub period: Range<Time>,
}

#[derive(Clone)]
pub(crate) enum Measure {
    Queue,
    Utilization,
    /// Of the flows with these numbers, which ascend.
    Flows {
        gauge: Gauge,
        flows: Arc<[u32]>,
        is_total: bool,
    },
}

/// One direction of a link, or any number of flows.
pub(crate) struct Series {
    pub measure: Measure,
    pub sampling: Sampling,
    /// How many ticks it has, if the run's end is known.
    pub ticks: Option<u64>,
}

#[derive(Clone, Copy, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Only {
    Drops,
    Marks,
}

#[derive(Clone)]
pub(crate) struct PacketFilter {
    pub period: Range<Time>,
    pub only: Option<Only>,
}

impl PacketFilter {
    pub fn passes(&self, time: Time, envelope: Envelope, is_dropped: bool) -> bool {
        self.period.contains(&time)
            && self.only.is_none_or(|only| match only {
                Only::Drops => is_dropped,
                Only::Marks => envelope.ecn() == Ecn::Marked,
            })
    }
}

/// What a probe is for. The numbers are indices in the plan.
pub(crate) enum Use {
    Series(usize),
    Pauses(Range<Time>),
    Trace(PacketFilter),
    Capture(usize, PacketFilter),
}

pub(crate) struct PlannedProbe {
    pub link: LinkId,
    /// The sender and the receiver.
    pub ends: (NodeId, NodeId),
    pub purpose: Use,
}

#[derive(Default)]
pub(crate) struct RecordPlan {
    pub series: Vec<Series>,
    /// By their numbers.
    pub probes: Vec<PlannedProbe>,
    /// The captures' file names.
    pub captures: Vec<String>,
}

impl RecordPlan {
    pub fn is_empty(&self) -> bool {
        self.series.is_empty() && self.probes.is_empty()
    }

    pub fn has_trace(&self) -> bool {
        self.probes
            .iter()
            .any(|probe| matches!(probe.purpose, Use::Trace(_)))
    }

    pub fn has_series(&self) -> bool {
        !self.series.is_empty()
            || self
                .probes
                .iter()
                .any(|probe| matches!(probe.purpose, Use::Pauses(_)))
    }

    /// Adds a capture whose file is named after a user's text, and returns its index.
    pub fn add_capture(&mut self, text: &str) -> usize {
        let stem = folder::plain_stem(text);
        let names = (1..).map(|copy| {
            if copy == 1 {
                format!("{stem}.pcap")
            } else {
                format!("{stem}_{copy}.pcap")
            }
        });
        // Some file systems do not tell the cases of letters apart.
        let name = names.into_iter().find(|name| {
            self.captures
                .iter()
                .all(|taken| taken.to_lowercase() != name.to_lowercase())
        });
        self.captures.extend(name);
        self.captures.len() - 1
    }
}
