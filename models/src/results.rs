//! What became of each flow, and of each traffic.

use crate::host::{Ending, Ledger};
use crate::{Flow, Host, Installed};
use paceline_core::{Distribution, Outcome, Summary, Time};
use serde::{Deserialize, Serialize};

/// How far a flow got.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// The receiver has all of it.
    Completed,
    /// It is over, but some packets or replies never arrived.
    Incomplete,
    /// It reached its `stop`.
    Stopped,
    /// The sender gave up.
    Failed,
    /// It was still going when the run ended.
    Running,
    /// The run ended before it began.
    NotStarted,
}

/// What became of one flow. Counts begin at the warm-up.
#[derive(Clone, Copy)]
pub struct FlowResult<'a> {
    /// Its traffic's name.
    pub traffic: &'a str,
    /// Its index in its traffic.
    pub index: usize,
    /// The flow as it was offered.
    pub flow: &'a Flow,
    /// How far it got.
    pub status: Status,
    /// When it ended, if it did.
    pub ended: Option<Time>,
    /// The payload that was delivered.
    pub delivered_bytes: u64,
    /// That payload over the time from its start, or the warm-up, to its end or the run's.
    pub goodput_bps: f64,
    /// Packets that were sent again.
    pub retransmits: u64,
    /// Its completion time over the time that it would need alone on its path.
    pub slowdown: Option<f64>,
}

impl FlowResult<'_> {
    /// The time from its start until the receiver had its last byte.
    pub fn fct(&self) -> Option<Time> {
        self.ended.filter(|_| self.status == Status::Completed).map(|ended| ended - self.flow.start)
    }
}

/// What became of one traffic. Counts and samples begin at the warm-up.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TrafficResult {
    /// The flows that were offered.
    pub flows: u64,
    /// Those that completed.
    pub completed: u64,
    /// Those that did not, and so are in no percentile of `fct_s` or `slowdown`.
    pub unfinished: u64,
    /// The payload that was delivered.
    pub delivered_bytes: u64,
    /// That payload over the time from the warm-up or the first start, to the end or the last finish.
    pub goodput_bps: f64,
    /// Jain's index of the flows' goodputs: 1 if all are equal.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub jain: Option<f64>,
    /// Packets that were sent again.
    pub retransmits: u64,
    /// Completion times.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fct_s: Option<Summary>,
    /// Completion times over the ideal.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub slowdown: Option<Summary>,
    /// One-way delays of datagrams, or the times from a request to the end of its response.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub latency_s: Option<Summary>,
    /// Round-trip times.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rtt_s: Option<Summary>,
}

fn bits_a_second(bytes: u64, from: Time, until: Time) -> f64 {
    if until > from { bytes as f64 * 8.0 / (until - from).as_secs_f64() } else { 0.0 }
}

impl Installed {
    fn ledgers<'a>(&self, outcome: &'a Outcome, flow: usize) -> [&'a Ledger; 2] {
        let (Flow { from, to, .. }, [sender, receiver]) =
            (&self.plan.flows[flow], self.plan.seats[flow].sockets);
        [(from, sender), (to, receiver)].map(|(&node, socket)| {
            outcome
                .model::<Host>(node)
                .expect("the outcome is that of the network with these flows")
                .ledger(socket)
        })
    }

    /// When the run ended: at its duration, or else when the last flow did, or else at its last event.
    pub fn end_time(&self, outcome: &Outcome) -> Time {
        let ledgers = (0..self.flow_count()).flat_map(|flow| self.ledgers(outcome, flow));
        outcome
            .stopped_at
            .or_else(|| ledgers.map(|ledger| ledger.latest).max())
            .unwrap_or(outcome.last_activity)
    }

    fn flow<'a>(&'a self, outcome: &Outcome, index: usize, end: Time) -> FlowResult<'a> {
        let (flow, group) =
            (&self.plan.flows[index], &self.plan.groups[self.plan.seats[index].group as usize]);
        let [sender, receiver] = self.ledgers(outcome, index);
        let status = match (sender.ending, receiver.ending) {
            (Some(Ending::Complete), _) | (_, Some(Ending::Complete)) => Status::Completed,
            (Some(Ending::Failed), _) | (_, Some(Ending::Failed)) => Status::Failed,
            (Some(Ending::Stopped), _) => Status::Stopped,
            (Some(Ending::AllSent), _) if sender.owed + receiver.owed == 0 => Status::Completed,
            (Some(Ending::AllSent), _) => Status::Incomplete,
            _ if flow.start >= end && outcome.stopped_at.is_some() => Status::NotStarted,
            _ => Status::Running,
        };
        let over = !matches!(status, Status::Running | Status::NotStarted);
        let ended = over.then(|| sender.latest.max(receiver.latest).max(flow.start));
        let delivered_bytes = sender.delivered + receiver.delivered;
        let finished = ended.filter(|_| status == Status::Completed);
        let ideal = finished.and_then(|time| self.ideal_time(index, time));
        FlowResult {
            traffic: &group.name,
            index: index - group.flows.start,
            flow,
            status,
            ended,
            delivered_bytes,
            goodput_bps: bits_a_second(delivered_bytes, flow.start.max(outcome.warmup), ended.unwrap_or(end)),
            retransmits: sender.retransmits + receiver.retransmits,
            slowdown: ended
                .zip(ideal)
                .map(|(ended, ideal)| (ended - flow.start).as_secs_f64() / ideal.as_secs_f64()),
        }
    }

    /// Every flow that was offered, traffic by traffic.
    pub fn flows<'a>(&'a self, outcome: &'a Outcome) -> impl Iterator<Item = FlowResult<'a>> {
        let end = self.end_time(outcome);
        (0..self.flow_count()).map(move |index| self.flow(outcome, index, end))
    }

    /// Every traffic, with its name.
    pub fn traffic<'a>(&'a self, outcome: &'a Outcome) -> impl Iterator<Item = (&'a str, TrafficResult)> {
        let end = self.end_time(outcome);
        self.plan.groups.iter().map(move |group| {
            let (mut completed, mut delivered_bytes, mut retransmits) = (0, 0, 0);
            let (mut first_start, mut last_end) = (Time::NEVER, Time::ZERO);
            let (mut active, mut sum, mut squares) = (0.0, 0.0, 0.0);
            let (mut fct, mut slowdown) = (Distribution::default(), Distribution::default());
            for result in group.flows.clone().map(|index| self.flow(outcome, index, end)) {
                completed += u64::from(result.status == Status::Completed);
                delivered_bytes += result.delivered_bytes;
                retransmits += result.retransmits;
                first_start = first_start.min(result.flow.start);
                last_end = last_end.max(result.ended.unwrap_or(end));
                if result.status != Status::NotStarted
                    && result.ended.is_none_or(|ended| ended >= outcome.warmup)
                {
                    (active, sum, squares) =
                        (active + 1.0, sum + result.goodput_bps, squares + result.goodput_bps.powi(2));
                    result.fct().into_iter().for_each(|time| fct.record(time.as_secs_f64()));
                    result.slowdown.into_iter().for_each(|ratio| slowdown.record(ratio));
                }
            }
            let flows = group.flows.len() as u64;
            let result = TrafficResult {
                flows,
                completed,
                unfinished: flows - completed,
                delivered_bytes,
                goodput_bps: bits_a_second(delivered_bytes, first_start.max(outcome.warmup), last_end),
                jain: (squares > 0.0).then(|| (sum * sum / (active * squares)).min(1.0)),
                retransmits,
                fct_s: fct.summary(),
                slowdown: slowdown.summary(),
                latency_s: outcome.metrics.reserved(group.latency).summary(),
                rtt_s: outcome.metrics.reserved(group.rtt).summary(),
            };
            (group.name.as_str(), result)
        })
    }
}
