//! What became of each flow.

mod flow_level;
mod history;
pub(crate) mod ideal;
mod jobs;
mod reading;
mod stalls;
mod traffic;

pub use flow_level::Level;
pub use history::{Delays, RankInterval, TrafficInterval};
pub use jobs::{CollectiveResult, IterationResult};
pub use reading::FlowReading;
pub use stalls::StalledRank;
pub use traffic::{SizeBin, TrafficResult, TrafficSamples, jain_index};

use crate::fluid::{Carried, Solver};
use crate::host::plan::SocketIds;
use crate::host::{Account, Ending, Host, Ledger, Unfinished};
use crate::internet::{Conclusion, Installed};
use crate::program::Tally;
use crate::results::ideal::IdealTimes;
use crate::workload::Flow;
use paceline_core::engine::Outcome;
use paceline_core::stats::Packed;
use paceline_core::units::{Bytes, NodeId, Time};
use serde::{Deserialize, Serialize};
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

/// Each link of a path rounds its times to a picosecond, and an ideal time is rounded once.
const ROUNDING: Time = Time::from_picos(64);

const FLOWS_AHEAD: usize = 6;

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

impl Status {
    /// What tables call it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Completed => "completed",
            Self::Incomplete => "incomplete",
            Self::Stopped => "stopped",
            Self::Failed => "failed",
            Self::Stalled => "stalled",
            Self::Running => "running",
            Self::NotStarted => "not_started",
        }
    }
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
    /// Its size; for a lasting connection, that of all the messages that it was given.
    pub size: Option<Bytes>,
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
    /// That payload over the time from its start, or the warm-up, to its end or the run's. A stream lasts until its `stop` at least.
    pub goodput_bps: f64,
    /// Packets that were sent again. A flow at flow level has none of these three counts.
    pub retransmits: Option<u64>,
    /// Retransmission timeouts.
    pub timeouts: Option<u64>,
    /// Its packets that were dropped, in both directions.
    pub drops: Option<u64>,
    /// Its completion time over the time that it would need alone.
    pub slowdown: Option<f64>,
    /// The mean one-way delay of its datagrams, or the mean time from a request to the end of its response.
    pub latency: Option<Time>,
    /// Its mean round trip.
    pub rtt: Option<Time>,
    /// For a stream at flow level: its latency over that in the intact network.
    pub stretch: Option<f64>,
    /// The end of the time that its goodput is for.
    measured_until: Time,
    /// For datagrams and pings: how many arrived, and how many were lost.
    arrived: f64,
    lost: f64,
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
        ) && !self.flow.ends()
    }
}

fn bits_a_second(bytes: u64, from: Time, until: Time) -> f64 {
    if until > from {
        bytes as f64 * 8.0 / (until - from).as_secs_f64()
    } else {
        0.0
    }
}

/// The accounts of the flows' ends and the ranks that one of several processes ran.
#[derive(Serialize, Deserialize)]
pub struct Accounts {
    sockets: Vec<(NodeId, Packed<Account>)>,
    unfinished_ranks: Vec<Unfinished>,
    jobs: Vec<Tally>,
    solvers: Vec<(NodeId, crate::fluid::Accounts)>,
}

/// Reads flows' results from an outcome.
struct Reader<'a> {
    installed: &'a Installed,
    outcome: &'a Outcome,
    end: Time,
    ideal_times: IdealTimes<'a>,
    known_ideal_times: &'a [AtomicU64],
    stalled: &'a [bool],
}

fn status(flow: &Flow, [sender, receiver]: [&Ledger; 2]) -> Option<Status> {
    let has_all = sender.owed + receiver.owed == 0;
    Some(match (sender.ending, receiver.ending) {
        (Some(Ending::Acknowledged | Ending::AllSent), _) if flow.is_lasting => {
            has_all.then_some(Status::Completed)?
        }
        (Some(Ending::Complete), _) | (_, Some(Ending::Complete)) => Status::Completed,
        (Some(Ending::Failed), _) | (_, Some(Ending::Failed)) => Status::Failed,
        (Some(Ending::Stopped), _) => Status::Stopped,
        (Some(Ending::AllSent), _) if has_all => Status::Completed,
        (Some(Ending::AllSent), _) => Status::Incomplete,
        _ => return None,
    })
}

impl<'a> Reader<'a> {
    fn ideal_time(&self, index: usize, period: Range<Time>) -> Option<Time> {
        let known = &self.known_ideal_times[index];
        if known.load(Ordering::Relaxed) == 0 {
            let ideal = self.ideal_times.of(index, period)?;
            known.store(ideal.as_picos(), Ordering::Relaxed);
        }
        Some(Time::from_picos(known.load(Ordering::Relaxed)))
    }

    /// Asks for the sockets of a flow that will be read soon, which lie anywhere in memory.
    #[inline]
    fn warm(&self, index: usize) {
        let plan = &self.installed.plan;
        let Some((flow, ids)) = plan.flows.get(index).zip(plan.socket_ids.get(index)) else {
            return;
        };
        for (node, socket) in [flow.from, flow.to].into_iter().zip(ids.sockets) {
            if let Some(host) = self.outcome.model::<Host>(node) {
                host.warm_socket(socket);
            }
        }
    }

    #[inline]
    fn flow(&self, index: usize, with_slowdown: bool) -> FlowResult<'a> {
        self.warm(index + FLOWS_AHEAD);
        let (traffic, index_in_traffic, flow) = self.installed.flow(index);
        let carried = self.installed.carried(self.outcome, index);
        let accounts = self.installed.accounts_with(self.outcome, index, carried);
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
        let has_lost_a_host = self::status(flow, [sender, receiver]).is_none();
        let ended = over.then(|| {
            if has_lost_a_host {
                self.end
            } else {
                progress.fold(began, Time::max)
            }
        });
        let delivered_bytes = sender.delivered + receiver.delivered;
        // A stream's last packet may come long before its `stop`, and the silence after it counts too.
        let measured_until = match ended {
            Some(ended) if ended < flow.stop && flow.stop != Time::NEVER && flow.is_stream() => {
                flow.stop.min(self.installed.plan.end)
            }
            Some(ended) => ended,
            None => self.end,
        };
        let slowdown = ended
            .filter(|_| with_slowdown && status == Status::Completed)
            .and_then(|ended| {
                let ideal = self.ideal_time(index, began..ended)?;
                let taken = ended - began;
                let is_ideal = (taken.saturating_sub(ROUNDING)..=taken + ROUNDING).contains(&ideal);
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
        let if_packets = |count| carried.is_none().then_some(count);
        let drops = self
            .outcome
            .flow_drops
            .get(&(index as u32))
            .copied()
            .unwrap_or(0);
        FlowResult {
            traffic,
            index: index_in_traffic,
            flow,
            size: accounts[0].written.or(flow.size),
            status,
            start,
            ended,
            delivered_bytes,
            goodput_bps: bits_a_second(
                delivered_bytes,
                began.max(self.outcome.warmup),
                measured_until,
            ),
            measured_until,
            retransmits: if_packets(sender.retransmits + receiver.retransmits),
            acknowledged: sender.acknowledged(),
            timeouts: if_packets(u64::from(sender.timeouts) + u64::from(receiver.timeouts)),
            drops: if_packets(drops),
            slowdown,
            latency: carried
                .and_then(Carried::latency_s)
                .map(Time::from_secs_f64)
                .or_else(|| mean_delay(true)),
            rtt: mean_delay(false),
            stretch: carried.and_then(Carried::stretch),
            arrived: carried.map_or((sender.delays.count + receiver.delays.count) as f64, |it| {
                it.arrived
            }),
            lost: carried.map_or(drops as f64, |it| it.lost),
        }
    }
}

impl Installed {
    /// Those of a flow's sender and its receiver.
    fn accounts_of(&self, outcome: &Outcome, flow: usize) -> [Account; 2] {
        self.accounts_with(outcome, flow, self.carried(outcome, flow))
    }

    #[inline]
    fn accounts_with(
        &self,
        outcome: &Outcome,
        flow: usize,
        carried: Option<&Carried>,
    ) -> [Account; 2] {
        let Flow { from, to, .. } = self.plan.flows[flow];
        let account = |(node, socket): (NodeId, u32)| match outcome.model::<Host>(node) {
            Some(host) => host.account(socket),
            None => self.foreign[node.index()].get(socket as usize),
        };
        let mut accounts = match self.plan.socket_ids[flow].sockets {
            SocketIds::NONE => Default::default(),
            [sender, receiver] => [(from, sender), (to, receiver)].map(account),
        };
        if let Some(carried) = carried {
            self.add_carried(flow, carried, &mut accounts);
        }
        accounts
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
        status(&self.plan.flows[flow], ledgers).or_else(|| is_lost().then_some(Status::Failed))
    }

    /// The accounts that this process has, of a run that several have made.
    pub fn accounts(&self, outcome: &Outcome) -> Accounts {
        let hosts = || outcome.models::<Host>();
        Accounts {
            sockets: hosts()
                .map(|(node, host)| (node, host.accounts()))
                .collect(),
            unfinished_ranks: hosts()
                .flat_map(|(_, host)| host.unfinished_ranks())
                .collect(),
            jobs: self
                .plan
                .jobs()
                .map(|(_, job)| job.tally().clone())
                .collect(),
            solvers: outcome
                .models::<Solver>()
                .map(|(node, solver)| (node, solver.accounts.clone()))
                .collect(),
        }
    }

    /// Adds those of another process.
    pub fn absorb(&mut self, accounts: Accounts) {
        self.conclusion.take();
        self.foreign
            .resize_with(self.plan.map.nodes().len(), Packed::default);
        for (node, accounts) in accounts.sockets {
            self.foreign[node.index()] = accounts;
        }
        self.foreign_solvers.extend(accounts.solvers);
        self.foreign_ranks.extend(accounts.unfinished_ranks);
        for ((_, job), tally) in self.plan.jobs().zip(accounts.jobs) {
            job.tally().merge(tally, job.terms(self.plan.warmup));
        }
    }

    fn conclusion(&self, outcome: &Outcome) -> &Conclusion {
        self.conclusion.get_or_init(|| {
            let hosts = outcome.models::<Host>();
            let mut unfinished_ranks = self.foreign_ranks.clone();
            unfinished_ranks.extend(hosts.flat_map(|(_, host)| host.unfinished_ranks()));
            unfinished_ranks.sort_by_key(|rank| rank.number);
            let stalled = self.stalled(outcome, &unfinished_ranks);
            let last_finish = || {
                let ledgers = (0..self.flow_count()).flat_map(|flow| self.ledgers(outcome, flow));
                let of_jobs = self.plan.jobs().map(|(_, job)| job.tally().latest_end);
                let finishes = ledgers.map(|ledger| ledger.last_progress()).chain(of_jobs);
                finishes.max().filter(|_| stalled.is_empty())
            };
            let end = outcome.stopped_at.or_else(last_finish);
            Conclusion {
                end: end.unwrap_or(outcome.last_activity),
                stalled,
                unfinished_ranks,
                ideal_times: (0..self.flow_count()).map(|_| AtomicU64::new(0)).collect(),
            }
        })
    }

    fn reader<'a>(&'a self, outcome: &'a Outcome) -> Reader<'a> {
        let conclusion = self.conclusion(outcome);
        Reader {
            installed: self,
            outcome,
            end: conclusion.end,
            ideal_times: IdealTimes::new(&self.plan),
            known_ideal_times: &conclusion.ideal_times,
            stalled: &conclusion.stalled,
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
