//! One flow, followed through every port that its packets meet.

use super::account::{Account, Met};
use super::pauses::{Chain, Pauses};
use super::ports::{Described, Direction, Ports};
use super::{flow_level, verdict, watch};
use crate::language::Experiment;
use crate::output::results::links::CAUSES_AT_PORTS;
use crate::output::results::slowest::SlowFlow;
use paceline_core::network::Probe;
use paceline_core::stats::{Entry, Passage, Record};
use paceline_core::units::{NodeId, Time};
use paceline_models::internet::Installed;
use paceline_models::ip::Packet;
use paceline_sync::RunError;
use paceline_sync::run::Observer;
use serde::Serialize;
use std::collections::BTreeMap;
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
    pub wait_s: Option<f64>,
    /// How many other flows went ahead of it, their part together, and those with the largest parts.
    pub other_flows: usize,
    pub others_share: f64,
    pub shared_with: Vec<Sharer>,
}

impl WorstPort {
    /// `others` has the bytes of each other flow, by its number.
    pub fn new(
        direction: Direction,
        wait_s: Option<f64>,
        own_bytes: u64,
        others: &BTreeMap<u32, u64>,
        ports: &Ports,
    ) -> Self {
        let others_bytes: u64 = others.values().sum();
        let share = |bytes: u64| bytes as f64 / (others_bytes + own_bytes).max(1) as f64;
        let mut sharers = Vec::from_iter(others);
        sharers.sort_by_key(|sharer| std::cmp::Reverse(sharer.1));
        let sharer = |(&number, &bytes): (&u32, &u64)| Sharer {
            flow: flow_name(ports.results.installed(), number as usize),
            share: share(bytes),
        };
        Self {
            port: ports.describe(direction),
            wait_s,
            other_flows: sharers.len(),
            others_share: share(others_bytes),
            shared_with: sharers.into_iter().take(MOST_SHARERS).map(sharer).collect(),
        }
    }
}

/// The rate at which its packets, with their headers, took their last link, in the direction that had more bytes.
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
    /// The causes for which any packets of the run were dropped elsewhere.
    #[serde(skip)]
    pub(super) causes_outside_ports: Vec<String>,
    pub(super) pauses: Chain,
    pub(super) rate: Vec<RateInterval>,
    pub(super) verdict: String,
}

/// What the probes have seen. Each direction has two in a row: for the flow's data, and for its answers.
struct Seen {
    first_probe: u32,
    /// Each direction, with whether it leads to the receiver, and to the sender.
    directions: Vec<(Direction, [bool; 2])>,
    /// By direction and whether it is of answers, in the order in which packets first came.
    accounts: Vec<((Direction, bool), Account)>,
    places: BTreeMap<u32, usize>,
    pauses: Pauses,
    deliveries: [Vec<(Time, u32)>; 2],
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
        let directions = Vec::from_iter(topology.directions().map(|(link, side)| {
            (
                (link, side),
                [flow.to, flow.from].map(|end| topology.ends(link, side).1 == end),
            )
        }));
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
            deliveries: Default::default(),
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
                let way = usize::from(is_return);
                if is_last[way] && passage == Passage::Leaves {
                    self.deliveries[way].push((record.time, envelope.size().0 as u32));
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
        let wait_s = Some(account.met.wait_s);
        Some(WorstPort::new(
            *direction,
            wait_s,
            account.own_bytes,
            &account.bytes_ahead,
            ports,
        ))
    }

    /// It begins at the most paused port of its data, or else of its answers.
    fn pause_chain(&self, period: &Range<Time>, ports: &Ports) -> Chain {
        let paused = self
            .accounts
            .iter()
            .filter_map(|&((direction, is_return), ref account)| {
                let time = self.pauses.time_within(direction, account.class, period);
                (time > Time::ZERO).then_some((!is_return, time, direction, account.class))
            });
        paused
            .max()
            .map_or_else(Chain::default, |(.., direction, class)| {
                self.pauses.follow(direction, class, period, ports)
            })
    }

    fn rate(&self, period: &Range<Time>) -> Vec<RateInterval> {
        let bytes = |deliveries: &[(Time, u32)]| {
            deliveries
                .iter()
                .map(|delivery| u64::from(delivery.1))
                .sum::<u64>()
        };
        let [there, back] = &self.deliveries;
        let deliveries = if bytes(back) > bytes(there) {
            back
        } else {
            there
        };
        let count = RATE_INTERVALS.min(deliveries.len() as u64 / 4);
        let edge = |index: u64| {
            period.start + (period.end - period.start).scale(index as f64 / count as f64)
        };
        let interval = |index| {
            let (start, end) = (edge(index), edge(index + 1));
            let [first, after] =
                [start, end].map(|edge| deliveries.partition_point(|delivery| delivery.0 < edge));
            let bytes = bytes(&deliveries[first..after]);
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
    for (_, account) in &mut seen.accounts {
        account.finish(results.end_time());
    }
    let result = results.flows().nth(number).expect("its number was checked");
    let end = result.ended.unwrap_or(results.end_time());
    let period = result.start.unwrap_or(end).min(end)..end;
    let ports = Ports::new(&results, period.clone());
    let (path, worst_port) = match result.drops {
        None => flow_level::explain(number, &period, &ports),
        Some(_) => (seen.path(false, &period, &ports), seen.worst_port(&ports)),
    };
    let causes = results
        .outcome
        .drops
        .keys()
        .filter(|cause| !CAUSES_AT_PORTS.contains(&cause.as_str()));
    let mut explanation = FlowExplanation {
        result: SlowFlow::new(&result, &results.outcome.topology),
        retransmits: result.retransmits,
        lasted_s: (period.end - period.start).as_secs_f64(),
        path,
        return_path: seen.path(true, &period, &ports),
        worst_port,
        causes_outside_ports: causes.cloned().collect(),
        pauses: seen.pause_chain(&period, &ports),
        rate: seen.rate(&period),
        verdict: String::new(),
    };
    explanation.verdict = verdict::of_flow(&explanation);
    Ok(explanation)
}
