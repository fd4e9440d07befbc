//! The figures of `summary.json`.

use super::links::LinksSummary;
use crate::output::figures::{Figures, flatten, is_of_packets};
use paceline_core::engine::Outcome;
use paceline_core::stats::{Packets, Summary};
use paceline_core::units::Time;
use paceline_models::internet::Installed;
use paceline_models::results::{Level, TrafficResult, jain_index};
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

/// The figures of a run. They are the same on any number of engines.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RunSummary {
    /// The version of the format.
    pub format: u32,
    /// The level at which it was simulated.
    #[serde(default)]
    pub fidelity: Level,
    /// Whether the run was stopped early, at `end_time_s`.
    pub interrupted: bool,
    /// The duration, or without one the time at which the last traffic finished.
    pub end_time_s: f64,
    /// When counters and statistics began.
    pub warmup_s: f64,
    /// The fate of all packets, over the whole run. A flow at flow level counts with those that its bytes make.
    pub packets: Packets,
    /// The dropped packets by cause.
    pub drops: BTreeMap<String, u64>,
    /// All links together.
    #[serde(default)]
    pub links: LinksSummary,
    /// Each traffic.
    pub traffic: BTreeMap<String, TrafficResult>,
    /// Jain's index across the traffics of endless transfers, of their goodputs for each flow, if there are several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub jain: Option<f64>,
    /// What models recorded.
    pub metrics: BTreeMap<String, MetricValue>,
}

/// The goodput for each flow of the traffics that compete for rates. That of a transfer says more of its size.
pub(crate) fn competing_rates(
    traffics: &BTreeMap<String, TrafficResult>,
) -> impl Iterator<Item = (&String, f64)> + Clone {
    let competing = traffics.iter().filter(|(_, traffic)| {
        traffic.loss.is_none()
            && traffic.latency_s.is_none()
            && traffic.flows > 0
            && traffic.endless == traffic.flows
    });
    competing.map(|(name, traffic)| (name, traffic.goodput_bps / traffic.flows as f64))
}

fn fairness(traffics: &BTreeMap<String, TrafficResult>) -> Option<f64> {
    let shares = Vec::from_iter(competing_rates(traffics).map(|rate| rate.1));
    let sum: f64 = shares.iter().sum();
    let squares: f64 = shares.iter().map(|share| share * share).sum();
    jain_index(shares.len() as f64, sum, squares).filter(|_| shares.len() > 1)
}

impl RunSummary {
    /// Its figures by their names. At flow level, the counts of packets are no findings.
    pub(crate) fn figures(&self) -> Figures {
        let mut figures = flatten("", &serde_json::json!(self));
        figures.retain(|(name, _)| self.fidelity != Level::Flow || !is_of_packets(name));
        figures
    }

    pub(super) fn new(
        outcome: &Outcome,
        installed: &Installed,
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
        let (packets, drops) = installed.packets(outcome);
        Self {
            format: super::FORMAT,
            fidelity: installed.level(),
            interrupted: outcome.interrupted,
            end_time_s: end.as_secs_f64(),
            warmup_s: outcome.warmup.as_secs_f64(),
            packets,
            drops,
            links: LinksSummary::new(outcome, installed, end),
            jain: fairness(&traffic),
            traffic,
            metrics,
        }
    }
}
