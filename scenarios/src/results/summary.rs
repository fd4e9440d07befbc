//! The figures of `summary.json`.

use crate::{Installed, Outcome, Packets, Summary, Time, TrafficResult};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// Something that models recorded.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Metric {
    /// The total of a counter.
    Counter(u64),
    /// The figures of a distribution, or of the values of a time series.
    Distribution(Summary),
}

/// The figures of a run. They are the same on any number of engines.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunSummary {
    /// The version of the format.
    pub format: u32,
    /// Whether the run was stopped early, at `end_time_s`.
    pub interrupted: bool,
    /// The duration, or without one the time at which the last traffic finished.
    pub end_time_s: f64,
    /// When counters and statistics began.
    pub warmup_s: f64,
    /// The fate of all packets, over the whole run.
    pub packets: Packets,
    /// The dropped packets by cause.
    pub drops: BTreeMap<String, u64>,
    /// Each traffic.
    pub traffic: BTreeMap<String, TrafficResult>,
    /// What models recorded.
    pub metrics: BTreeMap<String, Metric>,
}

impl RunSummary {
    pub(super) fn new(outcome: &Outcome, installed: &Installed, end: Time) -> Self {
        let recorded = &outcome.metrics;
        let mut metrics: BTreeMap<_, _> =
            recorded.counters.iter().map(|(name, &count)| (name.clone(), Metric::Counter(count))).collect();
        for (kind, distributions) in [("distribution", &recorded.distributions), ("series", &recorded.series)]
        {
            for (name, figures) in
                distributions.iter().filter_map(|(name, samples)| Some((name, samples.summary()?)))
            {
                // One name may have been used for metrics of several kinds, and none may be lost.
                let name = if metrics.contains_key(name) { format!("{name}_{kind}") } else { name.clone() };
                metrics.insert(name, Metric::Distribution(figures));
            }
        }
        Self {
            format: super::FORMAT,
            interrupted: outcome.interrupted,
            end_time_s: end.as_secs_f64(),
            warmup_s: outcome.warmup.as_secs_f64(),
            packets: outcome.packets,
            drops: outcome.drops.clone(),
            traffic: installed.traffic(outcome).map(|(name, result)| (name.to_owned(), result)).collect(),
            metrics,
        }
    }
}
