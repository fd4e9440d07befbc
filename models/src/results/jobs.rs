//! The figures of jobs and collectives, over the iterations that ended after the warm-up.

use crate::program::{JobPlan, Purpose, Report};
use paceline_core::stats::Summary;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// The figures of a collective.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CollectiveResult {
    /// How many ranks each of its groups has.
    pub ranks: u32,
    /// The size of the operation.
    pub size_bytes: u64,
    /// The time from the start, or from when every rank has the repeat before and has computed, until every rank has its result.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time_s: Option<Summary>,
    /// The size over the mean time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub algorithm_bandwidth_bps: Option<f64>,
    /// That, times the share of the size which each rank's link must carry, as nccl-tests defines it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bus_bandwidth_bps: Option<f64>,
}

/// The figures of a job's iterations.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct IterationResult {
    /// How many ranks the job has.
    pub ranks: u32,
    /// The time from the start, or from when every rank has ended the iteration before, until every rank has ended this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time_s: Option<Summary>,
    /// A rank's compute in one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub compute_s: Option<Summary>,
    /// A rank's time in communication that no compute hides.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exposed_s: Option<Summary>,
    /// The same for each kind of communication that the job has, under such names as `tensor_s`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub exposed_by_kind: BTreeMap<String, Summary>,
}

pub(super) fn collective(job: &JobPlan) -> Option<CollectiveResult> {
    let Report::Repeats {
        primitive,
        ranks,
        size,
        ..
    } = job.report
    else {
        return None;
    };
    let time_s = job.tally().time.summary();
    let mean = time_s.map(|time| time.mean).filter(|&mean| mean > 0.0);
    let algorithm_bandwidth_bps = mean.map(|mean| size.0 as f64 * 8.0 / mean);
    Some(CollectiveResult {
        ranks,
        size_bytes: size.0,
        time_s,
        algorithm_bandwidth_bps,
        bus_bandwidth_bps: algorithm_bandwidth_bps.map(|bps| bps * primitive.bus_factor(ranks)),
    })
}

pub(super) fn iteration(job: &JobPlan) -> Option<IterationResult> {
    let tally = job.tally();
    let used = (0..Purpose::NAMES.len()).filter(|kind| job.usage.purposes >> kind & 1 != 0);
    let exposed = |kind: usize| {
        let summary = tally.exposed_by_kind[kind].summary()?;
        Some((format!("{}_s", Purpose::NAMES[kind]), summary))
    };
    matches!(job.report, Report::Iterations).then(|| IterationResult {
        ranks: job.ranks(),
        time_s: tally.time.summary(),
        compute_s: tally.compute.summary(),
        exposed_s: tally.exposed.summary(),
        exposed_by_kind: used.filter_map(exposed).collect(),
    })
}
