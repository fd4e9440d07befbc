//! One flow, followed through every port that its packets meet.

use super::pauses::{Chain, Pauses};
use super::ports::{Described, Direction, Ports};
use super::{verdict, watch};
use crate::language::Experiment;
use crate::output::results::slowest::SlowFlow;
use paceline_core::messages::{Ecn, Envelope};
use paceline_core::network::Probe;
use paceline_core::stats::{Entry, Passage, Record};
use paceline_core::units::{NodeId, Time};
use paceline_models::internet::Installed;
use paceline_models::ip::Packet;
use paceline_sync::RunError;
use paceline_sync::run::Observer;
use serde::Serialize;
use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::Arc;

const RATE_INTERVALS: u64 = 10;
const MOST_SHARERS: usize = 5;

/// What the flow's packets met at one port. A link at flow level has no packets, and so none of these figures.
#[derive(Serialize)]
pub(super) struct Hop {
    #[serde(flatten)]
    pub port: Described,
    #[serde(flatten)]
    pub met: Option<Met>,
}

#[derive(Clone, Copy, Default, Serialize)]
pub(super) struct Met {
    pub packets: u64,
    /// The mean and the longest wait of those that left.
    pub wait_s: f64,
    pub wait_max_s: f64,
    pub marks: u64,
    pub drops: u64,
    /// For how long its class was paused while the flow lasted.
    pub paused_s: f64,
}

/// A flow's part of the bytes that left a port while the watched one waited there.
#[derive(Serialize)]
pub(super) struct Sharer {
    pub flow: String,
    pub share: f64,
}

#[derive(Serialize)]
pub(super) struct WorstPort {
    #[serde(flatten)]
    pub port: Described,
    pub wait_s: f64,
    /// How many other flows went ahead of it, their part together, and those with the largest parts.
    pub other_flows: usize,
    pub others_share: f64,
    pub shared_with: Vec<Sharer>,
}

/// The rate at which its packets, with their headers, were sent to the receiver.
#[derive(Serialize)]
pub(super) struct RateInterval {
    pub start_s: f64,
    pub end_s: f64,
    pub rate_bps: f64,
}

#[derive(Serialize)]
pub(crate) struct FlowExplanation {
    #[serde(flatten)]
    pub(super) result: SlowFlow,
    pub(super) retransmits: Option<u64>,
    /// The time from its start to its end or the run's.
    pub(super) lasted_s: f64,
    pub(super) path: Vec<Hop>,
    pub(super) return_path: Vec<Hop>,
    pub(super) worst_port: Option<WorstPort>,
    pub(super) pauses: Chain,
    pub(super) rate: Vec<RateInterval>,
    pub(super) verdict: String,
}

/// The account of one port in one of the flow's two directions.
#[derive(Default)]
struct Account {
    /// When each packet that waits arrived, and whether it was marked by then.
    waiting: VecDeque<(Time, bool)>,
    class: u8,
    left: u64,
    own_bytes: u64,
    waited_s: f64,
    met: Met,
    bytes_ahead: BTreeMap<u32, u64>,
}

impl Account {
    fn take(&mut self, passage: Passage, envelope: Envelope, time: Time) {
        let is_marked = envelope.ecn() == Ecn::Marked;
        match passage {
            Passage::Arrives => {
                if self.met.packets == 0 {
                    self.class = envelope.class();
                }
                self.met.packets += 1;
                self.waiting.push_back((time, is_marked));
            }
            Passage::Leaves => {
                let (arrived, was_marked) = self.waiting.pop_front().unwrap_or((time, is_marked));
                let wait_s = (time - arrived).as_secs_f64();
                self.left += 1;
                self.own_bytes += if wait_s > 0.0 { envelope.size().0 } else { 0 };
                self.waited_s += wait_s;
                self.met.wait_max_s = self.met.wait_max_s.max(wait_s);
                self.met.marks += u64::from(is_marked && !was_marked);
            }
            Passage::IsDropped => {
                self.met.drops += 1;
                // A queue drops either the packet that has just come, or its oldest.
                match self.waiting.back() {
                    Some(newest) if newest.0 == time => self.waiting.pop_back(),
                    _ => self.waiting.pop_front(),
                };
            }
            Passage::IsLost => self.met.drops += 1,
            Passage::GoesAhead => {
                *self.bytes_ahead.entry(envelope.flow()).or_default() += envelope.size().0
            }
        }
    }

    fn wait_s(&self) -> f64 {
        self.waited_s / self.left.max(1) as f64
    }
}

/// What the probes have seen. Each direction has two in a row: for the flow's data, and for its answers.
struct Seen {
    first_probe: u32,
    /// Each direction, with whether it leads to the receiver.
    directions: Vec<(Direction, bool)>,
    /// By direction and whether it is of answers, in the order in which packets first came.
    accounts: Vec<((Direction, bool), Account)>,
    places: BTreeMap<u32, usize>,
    pauses: Pauses,
    deliveries: Vec<(Time, u32)>,
}

impl Seen {
    fn attach(experiment: &mut Experiment, number: usize) -> Self {
        let flow = experiment.installed.flow(number).2;
        let probe = |source: NodeId| {
            Probe::Waits(Arc::new(move |message, envelope| {
                envelope.flow() as usize == number
                    && message
                        .downcast_ref::<Packet>()
                        .is_some_and(|packet| packet.source() == source)
            }))
        };
        let probes = [probe(flow.from), probe(flow.to)];
        let topology = experiment.network.topology();
        let directions = Vec::from_iter(
            topology
                .directions()
                .map(|(link, side)| ((link, side), topology.ends(link, side).1 == flow.to)),
        );
        let mut first_probe = u32::MAX;
        for &((link, side), _) in &directions {
            for probe in &probes {
                first_probe = first_probe.min(experiment.network.probe(link, side, probe.clone()));
            }
        }
        Self {
            first_probe,
            directions,
            accounts: Vec::new(),
            places: BTreeMap::new(),
            pauses: Pauses::default(),
            deliveries: Vec::new(),
        }
    }

    fn take(&mut self, record: Record) {
        let Some(probe) = record
            .key()
            .2
            .and_then(|probe| probe.checked_sub(self.first_probe))
        else {
            return;
        };
        let (direction, is_last) = self.directions[probe as usize / 2];
        let is_return = probe % 2 == 1;
        match record.entry {
            Entry::Pause {
                class, is_paused, ..
            } if !is_return => self
                .pauses
                .add_change(direction, class, is_paused, record.time),
            Entry::Congestion { at, .. } if !is_return => {
                self.pauses.add_cause(direction, at, record.time)
            }
            Entry::Passage {
                envelope, passage, ..
            } => {
                let place = *self.places.entry(probe).or_insert_with(|| {
                    self.accounts
                        .push(((direction, is_return), Account::default()));
                    self.accounts.len() - 1
                });
                self.accounts[place].1.take(passage, envelope, record.time);
                if is_last && !is_return && passage == Passage::Leaves {
                    self.deliveries
                        .push((record.time, envelope.size().0 as u32));
                }
            }
            _ => {}
        }
    }

    /// The ports in the order of how far they are from the first.
    fn path(&self, is_return: bool, period: &Range<Time>, ports: &Ports) -> Vec<Hop> {
        let mut depths = BTreeMap::new();
        let mut hops = Vec::new();
        for ((direction, _), account) in self
            .accounts
            .iter()
            .filter(|account| account.0.1 == is_return)
        {
            let (from, to) = ports
                .results
                .outcome
                .topology
                .ends(direction.0, direction.1);
            let depth = *depths.entry(from).or_insert(0);
            depths.entry(to).or_insert(depth + 1);
            let paused_s = self
                .pauses
                .time_within(*direction, account.class, period)
                .as_secs_f64();
            let met = Met {
                wait_s: account.wait_s(),
                paused_s,
                ..account.met
            };
            hops.push((
                depth,
                Hop {
                    port: ports.describe(*direction),
                    met: Some(met),
                },
            ));
        }
        hops.sort_by_key(|hop| hop.0);
        hops.into_iter().map(|hop| hop.1).collect()
    }

    /// The port at which its packets waited longest in all.
    fn worst_port(&self, ports: &Ports) -> Option<WorstPort> {
        let waited = self
            .accounts
            .iter()
            .filter(|(_, account)| account.waited_s > 0.0);
        let ((direction, _), account) =
            waited.max_by(|a, b| a.1.waited_s.total_cmp(&b.1.waited_s))?;
        let others: u64 = account.bytes_ahead.values().sum();
        let share = |bytes: u64| bytes as f64 / (others + account.own_bytes) as f64;
        let mut sharers = Vec::from_iter(&account.bytes_ahead);
        sharers.sort_by_key(|sharer| std::cmp::Reverse(sharer.1));
        let sharer = |(&number, &bytes): (&u32, &u64)| Sharer {
            flow: flow_name(ports.results.installed(), number as usize),
            share: share(bytes),
        };
        Some(WorstPort {
            port: ports.describe(*direction),
            wait_s: account.wait_s(),
            other_flows: sharers.len(),
            others_share: share(others),
            shared_with: sharers.into_iter().take(MOST_SHARERS).map(sharer).collect(),
        })
    }

    fn pause_chain(&self, period: &Range<Time>, ports: &Ports) -> Chain {
        let paused = self.accounts.iter().map(|&((direction, _), ref account)| {
            (
                self.pauses.time_within(direction, account.class, period),
                direction,
                account.class,
            )
        });
        let longest = paused
            .max_by_key(|paused| paused.0)
            .filter(|paused| paused.0 > Time::ZERO);
        longest.map_or_else(Chain::default, |(_, direction, class)| {
            self.pauses.follow(direction, class, period, ports)
        })
    }

    fn rate(&self, period: &Range<Time>) -> Vec<RateInterval> {
        let count = RATE_INTERVALS.min(self.deliveries.len() as u64 / 4);
        let edge = |index: u64| {
            period.start + (period.end - period.start).scale(index as f64 / count as f64)
        };
        let interval = |index| {
            let (start, end) = (edge(index), edge(index + 1));
            let within = self
                .deliveries
                .iter()
                .filter(|delivery| (start..end).contains(&delivery.0));
            let bytes: u64 = within.map(|delivery| u64::from(delivery.1)).sum();
            RateInterval {
                start_s: start.as_secs_f64(),
                end_s: end.as_secs_f64(),
                rate_bps: 8.0 * bytes as f64 / (end - start).max(Time::TICK).as_secs_f64(),
            }
        };
        (0..count).map(interval).collect()
    }
}

pub(super) fn flow_name(installed: &Installed, number: usize) -> String {
    if number >= installed.flow_count() {
        return "an application".into();
    }
    let (traffic, index, _) = installed.flow(number);
    format!("{traffic}/{index}")
}

pub(super) fn explain(
    mut experiment: Experiment,
    number: usize,
    observer: &mut dyn Observer,
) -> Result<FlowExplanation, RunError> {
    let mut seen = Seen::attach(&mut experiment, number);
    let results = watch::run(experiment, observer, |record| seen.take(record))?;
    let ports = Ports::new(&results);
    let result = results.flows().nth(number).expect("its number was checked");
    let end = result.ended.unwrap_or(results.end_time());
    let period = result.start.unwrap_or(end).min(end)..end;
    let is_fluid = result.drops.is_none();
    let path = match is_fluid {
        true => ports
            .of_flow(number, period.start)
            .map(|direction| Hop {
                port: ports.describe(direction),
                met: None,
            })
            .collect(),
        false => seen.path(false, &period, &ports),
    };
    let mut explanation = FlowExplanation {
        result: SlowFlow::new(&result, &results.outcome.topology),
        retransmits: result.retransmits,
        lasted_s: (period.end - period.start).as_secs_f64(),
        path,
        return_path: seen.path(true, &period, &ports),
        worst_port: seen.worst_port(&ports),
        pauses: seen.pause_chain(&period, &ports),
        rate: seen.rate(&period),
        verdict: String::new(),
    };
    explanation.verdict = verdict::of_flow(&explanation);
    Ok(explanation)
}
