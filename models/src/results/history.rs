//! What each traffic and each rank did over time.

use crate::host::history::Sampled;
use crate::internet::Installed;
use paceline_core::model::Network;
use paceline_core::stats::{History, Samples};
use paceline_core::units::Time;

/// The delays that were measured in one period.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Delays {
    /// Their mean.
    pub mean: Time,
    /// The longest.
    pub max: Time,
}

impl Delays {
    fn of(samples: Samples) -> Option<Self> {
        Some(Self {
            mean: Time::from_picos(samples.sum.checked_div(samples.count.into())? as u64),
            max: Time::from_picos(samples.max),
        })
    }
}

/// What a traffic did in one period of the history.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TrafficInterval {
    /// The payload that reached hosts, over the period.
    pub goodput_bps: f64,
    /// The one-way delays, or the times of requests, that ended in it.
    pub latency: Option<Delays>,
    /// The round trips that did.
    pub rtt: Option<Delays>,
}

/// The shares of one period for which a rank computed, and waited for communication without computing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RankInterval {
    /// The first.
    pub compute: f64,
    /// The second.
    pub exposed: f64,
}

impl Installed {
    /// Has the run of its network keep a history.
    pub fn keep_history(&self, network: &mut Network) {
        network.keep_history(self.plan.history_series());
    }

    /// Each traffic's name, and its figures in each period.
    pub fn traffic_history(
        &self,
        history: &History,
    ) -> impl Iterator<Item = (&str, Vec<TrafficInterval>)> {
        self.plan.groups.iter().zip(0..).map(|(traffic, group)| {
            let [delivered, latencies, rtts] = [Sampled::Delivered, Sampled::Latency, Sampled::Rtt]
                .map(|sampled| history.samples(sampled.series(group)));
            let carried = history.levels(group);
            let intervals = history.periods().enumerate().map(|(index, period)| {
                let seconds = (period.end - period.start).as_secs_f64();
                TrafficInterval {
                    goodput_bps: 8.0 * (delivered[index].sum as f64 / seconds + carried[index]),
                    latency: Delays::of(latencies[index]),
                    rtt: Delays::of(rtts[index]),
                }
            });
            (traffic.name.as_str(), intervals.collect())
        })
    }

    /// The same for the ranks of jobs, with their numbers. Of a large job, ranks are taken at even steps.
    pub fn rank_history(
        &self,
        history: &History,
    ) -> impl Iterator<Item = (&str, u32, Vec<RankInterval>)> {
        self.plan
            .groups
            .iter()
            .zip(0..)
            .flat_map(move |(traffic, group)| {
                self.plan.kept_ranks(group).map(move |(rank, level)| {
                    let shares = history
                        .levels(level)
                        .into_iter()
                        .zip(history.levels(level + 1));
                    let intervals =
                        shares.map(|(compute, exposed)| RankInterval { compute, exposed });
                    (traffic.name.as_str(), rank, intervals.collect())
                })
            })
    }
}
