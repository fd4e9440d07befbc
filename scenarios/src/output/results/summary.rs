//! The figures of `summary.json`.

use crate::output::figures::{Figures, flatten};
use paceline_core::engine::Outcome;
use paceline_core::stats::{LinkStats, Packets, Summary};
use paceline_core::units::{Side, Time};
use paceline_models::results::TrafficResult;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// Something that models recorded.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum MetricValue {
    /// The total of a counter.
    Counter(u64),
    /// The figures of a distribution, or of the values of a time series.
    Distribution(Summary),
}

/// The figures of all directions of all links.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LinksSummary {
    /// The utilization of the busiest.
    pub max_utilization: f64,
    /// The longest queue at any.
    pub max_queue_packets: u64,
    /// The packets that they marked.
    pub marks: u64,
    /// The packets that they trimmed.
    pub trims: u64,
    /// The sum of the times for which they were paused.
    pub paused_s: f64,
}

impl LinksSummary {
    fn new(outcome: &Outcome, end: Time) -> Self {
        let directions = outcome
            .topology
            .links()
            .flat_map(|link| Side::BOTH.map(|side| outcome.link(link, side)));
        directions.fold(Self::default(), |all, stats| Self {
            max_utilization: all
                .max_utilization
                .max(stats.utilization(outcome.warmup, end)),
            max_queue_packets: all.max_queue_packets.max(stats.queue_max_packets),
            marks: all.marks + stats.marks,
            trims: all.trims + stats.trims,
            paused_s: all.paused_s + stats.paused.as_secs_f64(),
        })
    }
}

/// The figures of one direction of a link, in the order of the columns of links.csv.
#[derive(Default, Serialize)]
pub(crate) struct LinkFigures {
    packets: u64,
    bytes: u64,
    drops: u64,
    marks: u64,
    utilization: f64,
    queue_mean_packets: f64,
    queue_max_packets: u64,
    paused_s: f64,
    trims: u64,
}

impl LinkFigures {
    pub fn new(stats: &LinkStats, warmup: Time, end: Time) -> Self {
        let &LinkStats {
            packets,
            bytes,
            drops,
            marks,
            queue_max_packets,
            trims,
            ..
        } = stats;
        let utilization = stats.utilization(warmup, end);
        let queue_mean_packets = stats.queue_mean_packets(warmup, end);
        Self {
            packets,
            bytes,
            drops,
            marks,
            utilization,
            queue_mean_packets,
            queue_max_packets,
            paused_s: stats.paused.as_secs_f64(),
            trims,
        }
    }

    /// Those of both directions of a named link.
    pub fn flatten(name: &str, [forward, reverse]: [Self; 2]) -> Figures {
        [
            flatten(&format!("links.{name}"), &serde_json::json!(forward)),
            flatten(
                &format!("links.{name}.reverse"),
                &serde_json::json!(reverse),
            ),
        ]
        .concat()
    }
}

/// The figures of a run. They are the same on any number of engines.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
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
    /// All links together.
    #[serde(default)]
    pub links: LinksSummary,
    /// Each traffic.
    pub traffic: BTreeMap<String, TrafficResult>,
    /// What models recorded.
    pub metrics: BTreeMap<String, MetricValue>,
}

impl RunSummary {
    pub(super) fn new(
        outcome: &Outcome,
        traffic: BTreeMap<String, TrafficResult>,
        end: Time,
    ) -> Self {
        let recorded = &outcome.metrics;
        let mut metrics: BTreeMap<_, _> = recorded
            .counters
            .iter()
            .map(|(name, &count)| (name.clone(), MetricValue::Counter(count)))
            .collect();
        for (kind, distributions) in [
            ("distribution", &recorded.distributions),
            ("series", &recorded.series),
        ] {
            for (name, figures) in distributions
                .iter()
                .filter_map(|(name, samples)| Some((name, samples.summary()?)))
            {
                // One name may have been used for metrics of several kinds, and none may be lost.
                let name = if metrics.contains_key(name) {
                    format!("{name}_{kind}")
                } else {
                    name.clone()
                };
                metrics.insert(name, MetricValue::Distribution(figures));
            }
        }
        Self {
            format: super::FORMAT,
            interrupted: outcome.interrupted,
            end_time_s: end.as_secs_f64(),
            warmup_s: outcome.warmup.as_secs_f64(),
            packets: outcome.packets,
            drops: outcome.drops.clone(),
            links: LinksSummary::new(outcome, end),
            traffic,
            metrics,
        }
    }
}
