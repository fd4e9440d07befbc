//! What became of each flow.

pub(crate) mod ideal;
mod traffic;

pub use traffic::{CollectiveResult, SizeBin, TrafficResult, TrafficSamples};

use crate::host::{Account, Ending, Host, Ledger};
use crate::internet::Installed;
use crate::results::ideal::IdealTimes;
use crate::workload::{Flow, Milestone};
use paceline_core::engine::Outcome;
use paceline_core::stats::Packed;
use paceline_core::units::{NodeId, Time};
use serde::{Deserialize, Serialize};

/// Each link of a path rounds its times to a picosecond, and an ideal time is rounded once.
const ROUNDING: Time = Time::from_picos(64);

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
    /// The sender gave up, or a host of it went down for good.
    Failed,
    /// It could never have finished: it is in a deadlock, waits for a flow that failed, or was left with nothing to do.
    Stalled,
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
    /// When it started or was to start, unless it still waited for other flows.
    pub start: Option<Time>,
    /// When it ended, if it did.
    pub ended: Option<Time>,
    /// When its sender had the last acknowledgement, if it did.
    pub acknowledged: Option<Time>,
    /// The payload that was delivered.
    pub delivered_bytes: u64,
    /// That payload over the time from its start, or the warm-up, to its end or the run's.
    pub goodput_bps: f64,
    /// Packets that were sent again.
    pub retransmits: u64,
    /// Retransmission timeouts.
    pub timeouts: u64,
    /// Its packets that were dropped, in both directions.
    pub drops: u64,
    /// Its completion time over the time that it would need alone.
    pub slowdown: Option<f64>,
    /// The mean one-way delay of its datagrams, or the mean time from a request to the end of its response.
    pub latency: Option<Time>,
    /// Its mean round trip.
    pub rtt: Option<Time>,
    /// How many samples those are of. For datagrams and pings, that is how many arrived.
    samples: u64,
}

impl FlowResult<'_> {
    /// The time from its start until the receiver had its last byte.
    pub fn fct(&self) -> Option<Time> {
        self.ended
            .filter(|_| self.status == Status::Completed)
            .zip(self.start)
            .map(|(ended, start)| ended - start)
    }

    /// The time from its start until the sender had the last acknowledgement.
    pub fn acked(&self) -> Option<Time> {
        Some(self.acknowledged? - self.start?)
    }

    /// Whether it was never meant to complete, and nothing has gone wrong with it.
    pub fn is_healthy_and_endless(&self) -> bool {
        matches!(
            self.status,
            Status::Running | Status::Stopped | Status::Incomplete
        ) && !self.flow.transport.ends(self.flow)
    }
}

fn bits_a_second(bytes: u64, from: Time, until: Time) -> f64 {
    if until > from {
        bytes as f64 * 8.0 / (until - from).as_secs_f64()
    } else {
        0.0
    }
}

/// The accounts of the flows' ends that one of several processes ran.
#[derive(Serialize, Deserialize)]
pub struct Accounts(Vec<(NodeId, Packed<Account>)>);

/// Reads flows' results from an outcome.
struct Reader<'a> {
    installed: &'a Installed,
    outcome: &'a Outcome,
    end: Time,
    ideal_times: IdealTimes<'a>,
    /// Whether each flow could never have finished; empty if all could.
    stalled: &'a [bool],
}

fn status([sender, receiver]: [&Ledger; 2]) -> Option<Status> {
    Some(match (sender.ending, receiver.ending) {
        (Some(Ending::Complete), _) | (_, Some(Ending::Complete)) => Status::Completed,
        (Some(Ending::Failed), _) | (_, Some(Ending::Failed)) => Status::Failed,
        (Some(Ending::Stopped), _) => Status::Stopped,
        (Some(Ending::AllSent), _) if sender.owed + receiver.owed == 0 => Status::Completed,
        (Some(Ending::AllSent), _) => Status::Incomplete,
        _ => return None,
    })
}

impl<'a> Reader<'a> {
    fn flow(&self, index: usize, with_slowdown: bool) -> FlowResult<'a> {
        let (traffic, index_in_traffic, flow) = self.installed.flow(index);
        let accounts = self.installed.accounts_of(self.outcome, index);
        let [sender, receiver] = accounts.each_ref().map(|account| &account.ledger);
        let postponement = accounts[0].postponement;
        let began = flow.start.max(postponement.until);
        let start = (postponement.waits == 0).then_some(began);
        let status = match self
            .installed
            .ending(self.outcome, index, [sender, receiver])
        {
            _ if self.stalled.get(index) == Some(&true) => Status::Stalled,
            Some(status) => status,
            None if start.is_none_or(|start| start >= self.end) => Status::NotStarted,
            None => Status::Running,
        };
        let over = !matches!(
            status,
            Status::Running | Status::NotStarted | Status::Stalled
        );
        // A sender whose acknowledgements are cut off gives up long after the flow is complete.
        let counts =
            |end: &&Ledger| status != Status::Completed || end.ending != Some(Ending::Failed);
        let progress = [sender, receiver]
            .into_iter()
            .filter(counts)
            .map(Ledger::last_progress);
        let has_lost_a_host = self::status([sender, receiver]).is_none();
        let ended = over.then(|| {
            if has_lost_a_host {
                self.end
            } else {
                progress.fold(began, Time::max)
            }
        });
        let delivered_bytes = sender.delivered + receiver.delivered;
        let slowdown = ended
            .filter(|_| with_slowdown && status == Status::Completed)
            .and_then(|ended| {
                let ideal = self.ideal_times.of(index, began..ended)?;
                let taken = ended - began;
                let is_ideal = (taken..=taken + ROUNDING).contains(&ideal);
                Some(if is_ideal {
                    1.0
                } else {
                    taken.as_secs_f64() / ideal.as_secs_f64()
                })
            });
        let mean_delay = |of_latencies| {
            [sender, receiver]
                .into_iter()
                .filter(|end| end.has_latencies == of_latencies)
                .find_map(|end| end.delays.mean())
        };
        FlowResult {
            traffic,
            index: index_in_traffic,
            flow,
            status,
            start,
            ended,
            delivered_bytes,
            goodput_bps: bits_a_second(
                delivered_bytes,
                began.max(self.outcome.warmup),
                ended.unwrap_or(self.end),
            ),
            retransmits: sender.retransmits + receiver.retransmits,
            acknowledged: sender.acknowledged(),
            timeouts: u64::from(sender.timeouts) + u64::from(receiver.timeouts),
            drops: self
                .outcome
                .flow_drops
                .get(&(index as u32))
                .copied()
                .unwrap_or(0),
            slowdown,
            latency: mean_delay(true),
            rtt: mean_delay(false),
            samples: sender.delays.count + receiver.delays.count,
        }
    }
}

impl Installed {
    /// Those of a flow's sender and its receiver.
    fn accounts_of(&self, outcome: &Outcome, flow: usize) -> [Account; 2] {
        let Flow { from, to, .. } = self.plan.flows[flow];
        let [sender, receiver] = self.plan.socket_ids[flow].sockets;
        [(from, sender), (to, receiver)].map(|(node, socket)| match outcome.model::<Host>(node) {
            Some(host) => host.account(socket),
            None => self.foreign[node.index()].get(socket as usize),
        })
    }

    fn ledgers(&self, outcome: &Outcome, flow: usize) -> [Ledger; 2] {
        self.accounts_of(outcome, flow)
            .map(|account| account.ledger)
    }

    /// How a flow ended, if it did.
    fn ending(&self, outcome: &Outcome, flow: usize, ledgers: [&Ledger; 2]) -> Option<Status> {
        let Flow { from, to, .. } = self.plan.flows[flow];
        let is_lost =
            || outcome.stopped_at.is_none() && (outcome.is_down(from) || outcome.is_down(to));
        status(ledgers).or_else(|| is_lost().then_some(Status::Failed))
    }

    /// The accounts that this process has, of a run that several have made.
    pub fn accounts(&self, outcome: &Outcome) -> Accounts {
        let hosts = outcome.models::<Host>();
        Accounts(hosts.map(|(node, host)| (node, host.accounts())).collect())
    }

    /// Adds those of another process.
    pub fn absorb(&mut self, accounts: Accounts) {
        self.conclusion.take();
        self.foreign
            .resize_with(self.plan.map.nodes().len(), Packed::default);
        for (node, accounts) in accounts.0 {
            self.foreign[node.index()] = accounts;
        }
    }

    /// The flows that are stuck in a deadlock, wait for one that failed, or were left when nothing more happened.
    fn stalled(&self, outcome: &Outcome) -> Vec<bool> {
        let plan = &self.plan;
        let deadlocked = outcome.deadlocked();
        let is_stuck = |index: usize| {
            let flow = &plan.flows[index];
            [
                (false, flow.class),
                (
                    true,
                    flow.transport.demands().reply_class.unwrap_or(flow.class),
                ),
            ]
            .into_iter()
            .any(|(is_reply, class)| {
                let route = plan
                    .route(
                        index,
                        is_reply,
                        outcome.stopped_at.unwrap_or(outcome.last_activity),
                    )
                    .unwrap_or_default();
                route
                    .iter()
                    .any(|&(node, port)| deadlocked.contains(&(node, port, class)))
            })
        };
        let status_of =
            |index| self.ending(outcome, index, self.ledgers(outcome, index).each_ref());
        let is_stalled = |index| match status_of(index) {
            None if outcome.stopped_at.is_none() => true,
            None | Some(Status::Failed) => !deadlocked.is_empty() && is_stuck(index),
            Some(_) => false,
        };
        let mut stalled = Vec::from_iter((0..self.flow_count()).map(is_stalled));
        if let Some(waits) = &plan.waits {
            let mut doomed = Vec::from_iter(
                (0..stalled.len())
                    .map(|index| stalled[index] || status_of(index) == Some(Status::Failed)),
            );
            waits.spread(&mut doomed, |flow, milestone| {
                milestone == Milestone::Started
                    && self.accounts_of(outcome, flow as usize)[0]
                        .postponement
                        .waits
                        == 0
            });
            for index in 0..stalled.len() {
                stalled[index] |= doomed[index] && status_of(index).is_none();
            }
        }
        if stalled.contains(&true) {
            stalled
        } else {
            Vec::new()
        }
    }

    fn reader<'a>(&'a self, outcome: &'a Outcome) -> Reader<'a> {
        let (end, stalled) = self.conclusion.get_or_init(|| {
            let stalled = self.stalled(outcome);
            let ledgers = (0..self.flow_count()).flat_map(|flow| self.ledgers(outcome, flow));
            let last_finish = || {
                ledgers
                    .map(|ledger| ledger.last_progress())
                    .max()
                    .filter(|_| stalled.is_empty())
            };
            (
                outcome
                    .stopped_at
                    .or_else(last_finish)
                    .unwrap_or(outcome.last_activity),
                stalled,
            )
        });
        Reader {
            installed: self,
            outcome,
            end: *end,
            ideal_times: IdealTimes::new(&self.plan),
            stalled,
        }
    }

    /// When the run ended: at its duration, or else when the last flow did, or else at its last event.
    pub fn end_time(&self, outcome: &Outcome) -> Time {
        self.reader(outcome).end
    }

    /// Every flow that was offered, traffic by traffic.
    pub fn flows<'a>(&'a self, outcome: &'a Outcome) -> impl Iterator<Item = FlowResult<'a>> {
        let reader = self.reader(outcome);
        (0..self.flow_count()).map(move |index| reader.flow(index, true))
    }

    /// The same without slowdowns, which take most of the time.
    pub fn flows_in_brief<'a>(
        &'a self,
        outcome: &'a Outcome,
    ) -> impl Iterator<Item = FlowResult<'a>> {
        let reader = self.reader(outcome);
        (0..self.flow_count()).map(move |index| reader.flow(index, false))
    }
}
