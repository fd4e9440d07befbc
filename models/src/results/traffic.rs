//! What became of each traffic.

use super::{CollectiveResult, FlowResult, IterationResult, Status, bits_a_second, jobs};
use crate::internet::Installed;
use crate::program::Report;
use paceline_core::engine::Outcome;
use paceline_core::stats::{Distribution, Summary};
use paceline_core::units::Time;
use serde::{Deserialize, Serialize};

/// What became of one traffic. Counts and samples begin at the warm-up.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TrafficResult {
    /// The flows that were offered.
    pub flows: u64,
    /// Those that completed.
    pub completed: u64,
    /// Those that have no end to reach, and ran until the run's end or their `stop`.
    #[serde(default)]
    pub endless: u64,
    /// The rest, which are in no percentile of `fct_s` or `slowdown`.
    pub unfinished: u64,
    /// Those of them that could never have finished.
    #[serde(default)]
    pub stalled: u64,
    /// Those of them whose senders gave up, or that lost a host for good.
    #[serde(default)]
    pub failed: u64,
    /// The payload that was delivered. What a relay passes on counts once.
    pub delivered_bytes: u64,
    /// That payload over the time from the warm-up or the first start, to the end or the last finish.
    pub goodput_bps: f64,
    /// Jain's index of the flows' goodputs: 1 if all are equal.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub jain: Option<f64>,
    /// Packets that were sent again, unless all its flows were at flow level.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retransmits: Option<u64>,
    /// Retransmission timeouts, for a transport that sends lost packets again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeouts: Option<u64>,
    /// For any other: the share of its packets or pings that were lost, of those that are no longer under way.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub loss: Option<f64>,
    /// Completion times.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fct_s: Option<Summary>,
    /// Completion times over the ideal.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub slowdown: Option<Summary>,
    /// One-way delays of datagrams, or the times from a request to the end of its response.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub latency_s: Option<Summary>,
    /// For streams at flow level: their latencies over those in the intact network.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stretch: Option<Summary>,
    /// Round-trip times.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rtt_s: Option<Summary>,
    /// The slowdowns of flows of like size, from the smallest.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub slowdown_by_size: Vec<SizeBin>,
    /// The figures of a collective.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub collective: Option<CollectiveResult>,
    /// The figures of a job.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub iteration: Option<IterationResult>,
}

/// Jain's index of so many rates, from their sum and the sum of their squares, unless all are zero.
pub fn jain_index(count: f64, sum: f64, squares: f64) -> Option<f64> {
    (squares > 0.0).then(|| (sum * sum / (count * squares)).min(1.0))
}

impl TrafficResult {
    /// The mean time of a job's iterations or of a collective's repeats, which is infinite if none ended.
    pub fn mean_time_s(&self) -> Option<f64> {
        let of_collective = self.collective.as_ref().map(|collective| collective.time_s);
        let time = self
            .iteration
            .as_ref()
            .map(|job| job.time_s)
            .or(of_collective)?;
        Some(time.map_or(f64::INFINITY, |time| time.mean))
    }
}

/// The flows of a traffic whose sizes lie in one range. The ranges end at 1kB, 3kB, 10kB, 30kB and so on.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SizeBin {
    /// The flows are larger than this.
    pub above_bytes: u64,
    /// They are no larger than this.
    pub up_to_bytes: u64,
    /// How many there are, without those that ended in the warm-up.
    pub flows: u64,
    /// Those that did not complete, and so are in no percentile.
    pub unfinished: u64,
    /// Completion times over the ideal.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub slowdown: Option<Summary>,
}

/// A traffic's figures, and the samples behind them.
pub struct TrafficSamples<'a> {
    /// Its name.
    pub name: &'a str,
    /// Its figures.
    pub result: TrafficResult,
    /// Each of its distributions, under the name that it has among the figures.
    pub distributions: [(&'static str, Distribution); 5],
}

fn bin_end(bin: usize) -> u64 {
    10u64
        .saturating_pow(3 + bin as u32 / 2)
        .saturating_mul(if bin.is_multiple_of(2) { 1 } else { 3 })
}

#[derive(Default)]
struct Tally {
    completed: u64,
    endless: u64,
    stalled: u64,
    failed: u64,
    delivered_bytes: u64,
    retransmits: Option<u64>,
    timeouts: Option<u64>,
    datagrams_lost: f64,
    datagrams_arrived: f64,
    /// Those of the streams at flow level, with a sample for each.
    latency: Distribution,
    stretch: Distribution,
    /// For Jain's index: the count, the sum and the sum of squares of the goodputs.
    fairness: (f64, f64, f64),
    fct: Distribution,
    /// For each bin of sizes: the flows, the unfinished ones, and the slowdowns.
    bins: Vec<(u64, u64, Distribution)>,
}

fn add_count(total: &mut Option<u64>, count: Option<u64>) {
    if let Some(count) = count {
        *total.get_or_insert(0) += count;
    }
}

impl Tally {
    fn add(&mut self, result: &FlowResult, warmup: Time) {
        let is_complete = result.status == Status::Completed;
        self.completed += u64::from(is_complete);
        self.stalled += u64::from(result.status == Status::Stalled);
        self.delivered_bytes += result.delivered_bytes;
        add_count(&mut self.retransmits, result.retransmits);
        self.endless += u64::from(result.is_healthy_and_endless());
        self.failed += u64::from(result.status == Status::Failed);
        if result.flow.transport.is_reliable() {
            add_count(&mut self.timeouts, result.timeouts);
        } else {
            self.datagrams_lost += result.lost;
            self.datagrams_arrived += result.arrived;
        }
        if let Some((stretch, latency)) = result.stretch.zip(result.latency) {
            self.stretch.record(stretch);
            self.latency.record(latency.as_secs_f64());
        }
        if result.ended.is_some_and(|ended| ended < warmup) {
            return;
        }
        if result.status != Status::NotStarted {
            let (count, sum, squares) = self.fairness;
            self.fairness = (
                count + 1.0,
                sum + result.goodput_bps,
                squares + result.goodput_bps.powi(2),
            );
        }
        if let Some(time) = result.fct() {
            self.fct.record(time.as_secs_f64());
        }
        if let Some(size) = result.flow.size {
            let bin = (0..).take_while(|&bin| bin_end(bin) < size.0).count();
            self.bins
                .resize_with(self.bins.len().max(bin + 1), Default::default);
            let (flows, unfinished, slowdown) = &mut self.bins[bin];
            *flows += 1;
            *unfinished += u64::from(!is_complete);
            if let Some(ratio) = result.slowdown {
                slowdown.record(ratio);
            }
        }
    }

    fn loss(&self) -> Option<f64> {
        let all = self.datagrams_lost + self.datagrams_arrived;
        (all > 0.0).then(|| self.datagrams_lost / all)
    }

    fn size_bins(&self) -> Vec<SizeBin> {
        let bin =
            |(bin, (flows, unfinished, slowdown)): (usize, &(u64, u64, Distribution))| SizeBin {
                above_bytes: bin.checked_sub(1).map_or(0, bin_end),
                up_to_bytes: bin_end(bin),
                flows: *flows,
                unfinished: *unfinished,
                slowdown: slowdown.summary(),
            };
        self.bins
            .iter()
            .enumerate()
            .map(bin)
            .filter(|bin| bin.flows > 0)
            .collect()
    }
}

impl Installed {
    /// Every traffic, with its name.
    pub fn traffic<'a>(
        &'a self,
        outcome: &'a Outcome,
    ) -> impl Iterator<Item = (&'a str, TrafficResult)> {
        self.traffic_samples(outcome)
            .map(|samples| (samples.name, samples.result))
    }

    /// The same, with the samples behind the figures.
    pub fn traffic_samples<'a>(
        &'a self,
        outcome: &'a Outcome,
    ) -> impl Iterator<Item = TrafficSamples<'a>> {
        let reader = self.reader(outcome);
        self.plan.groups.iter().map(move |group| {
            let job = group.job.as_deref();
            let mut tally = Tally::default();
            let mut first_start = Time::NEVER;
            let mut last_end = Time::ZERO;
            for mut result in group.flows.clone().map(|index| reader.flow(index, true)) {
                if job.is_some_and(|job| job.leads_to_relay(result.index)) {
                    result.delivered_bytes = 0;
                }
                tally.add(&result, outcome.warmup);
                first_start = first_start.min(result.start.unwrap_or(Time::NEVER));
                last_end = last_end.max(result.measured_until);
            }
            let mut slowdown = Distribution::default();
            for bin in &tally.bins {
                slowdown.merge(&bin.2);
            }
            let [mut latency, rtt] =
                [group.latency, group.rtt].map(|id| outcome.metrics.reserved(id).clone());
            latency.merge(&tally.latency);
            let flows = group.flows.len() as u64;
            let (count, sum, squares) = tally.fairness;
            // The connections of a job are not meant to be alike.
            let are_rivals = job.is_none_or(|job| matches!(job.report, Report::Nothing));
            let result = TrafficResult {
                flows,
                completed: tally.completed,
                endless: tally.endless,
                unfinished: flows - tally.completed - tally.endless,
                stalled: tally.stalled,
                failed: tally.failed,
                delivered_bytes: tally.delivered_bytes,
                goodput_bps: bits_a_second(
                    tally.delivered_bytes,
                    first_start.max(outcome.warmup),
                    last_end,
                ),
                jain: jain_index(count, sum, squares).filter(|_| are_rivals),
                retransmits: tally.retransmits,
                timeouts: tally.timeouts,
                loss: tally.loss(),
                fct_s: tally.fct.summary(),
                slowdown: slowdown.summary(),
                latency_s: latency.summary(),
                stretch: tally.stretch.summary(),
                rtt_s: rtt.summary(),
                slowdown_by_size: tally.size_bins(),
                collective: job.and_then(jobs::collective),
                iteration: job.and_then(jobs::iteration),
            };
            let distributions = [
                ("fct_s", tally.fct),
                ("slowdown", slowdown),
                ("latency_s", latency),
                ("rtt_s", rtt),
                ("stretch", tally.stretch),
            ];
            TrafficSamples {
                name: &group.name,
                result,
                distributions,
            }
        })
    }
}
