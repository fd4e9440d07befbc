//! The columns of each table of a run.

use super::Kind::{self, Count, Flag, Number, Text};
use crate::output::results::folder;

pub(crate) struct Schema {
    pub file: &'static str,
    pub columns: &'static [(&'static str, Kind)],
}

impl Schema {
    pub fn name(&self) -> &'static str {
        self.file.trim_end_matches(".csv")
    }
}

pub(crate) const ALL: [&Schema; 9] = [
    &FLOWS,
    &LINKS,
    &SERIES,
    &CDF,
    &NODES,
    &TRAFFIC_HISTORY,
    &PORT_HISTORY,
    &RANK_HISTORY,
    &TRACE,
];

pub(crate) const FLOWS: Schema = Schema {
    file: folder::FLOWS,
    columns: &[
        ("traffic", Text),
        ("flow", Count),
        ("from", Text),
        ("to", Text),
        ("status", Text),
        ("size_bytes", Count),
        ("start_s", Number),
        ("fct_s", Number),
        ("delivered_bytes", Count),
        ("goodput_bps", Number),
        ("retransmits", Count),
        ("acked_s", Number),
        ("timeouts", Count),
        ("drops", Count),
        ("slowdown", Number),
        ("latency_s", Number),
        ("rtt_s", Number),
        ("stretch", Number),
    ],
};

pub(crate) const LINKS: Schema = Schema {
    file: folder::LINKS,
    columns: &[
        ("from", Text),
        ("to", Text),
        ("packets", Count),
        ("bytes", Count),
        ("drops", Count),
        ("marks", Count),
        ("utilization", Number),
        ("queue_mean_packets", Number),
        ("queue_max_packets", Count),
        ("paused_s", Number),
        ("trims", Count),
        ("offered_load", Number),
        ("wait_mean_s", Number),
        ("rate_bps", Count),
        ("link", Text),
        ("failure", Text),
        ("degradation", Text),
    ],
};

pub(crate) const SERIES: Schema = Schema {
    file: folder::SERIES,
    columns: &[
        ("time_s", Number),
        ("node", Text),
        ("series", Text),
        ("value", Number),
        ("subject", Text),
        ("link", Text),
    ],
};

pub(crate) const CDF: Schema = Schema {
    file: folder::CDF,
    columns: &[
        ("traffic", Text),
        ("metric", Text),
        ("share", Number),
        ("value", Number),
    ],
};

pub(crate) const NODES: Schema = Schema {
    file: folder::NODES,
    columns: &[("node", Text), ("x", Number), ("y", Number)],
};

pub(crate) const TRAFFIC_HISTORY: Schema = Schema {
    file: folder::TRAFFIC_HISTORY,
    columns: &[
        ("start_s", Number),
        ("end_s", Number),
        ("traffic", Text),
        ("goodput_bps", Number),
        ("latency_mean_s", Number),
        ("latency_max_s", Number),
        ("rtt_mean_s", Number),
        ("rtt_max_s", Number),
    ],
};

pub(crate) const PORT_HISTORY: Schema = Schema {
    file: folder::PORT_HISTORY,
    columns: &[
        ("start_s", Number),
        ("end_s", Number),
        ("from", Text),
        ("to", Text),
        ("link", Text),
        ("utilization", Number),
        ("queue_max_packets", Count),
        ("queue_bytes", Count),
        ("drops", Count),
        ("marks", Count),
        ("paused_s", Number),
    ],
};

pub(crate) const RANK_HISTORY: Schema = Schema {
    file: folder::RANK_HISTORY,
    columns: &[
        ("start_s", Number),
        ("end_s", Number),
        ("traffic", Text),
        ("rank", Count),
        ("compute", Number),
        ("exposed", Number),
    ],
};

pub(crate) const TRACE: Schema = Schema {
    file: folder::TRACE,
    columns: &[
        ("time_s", Number),
        ("from", Text),
        ("to", Text),
        ("event", Text),
        ("traffic", Text),
        ("flow", Count),
        ("kind", Text),
        ("number", Count),
        ("size_bytes", Count),
        ("class", Count),
        ("marked", Flag),
    ],
};
