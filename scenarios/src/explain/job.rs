//! A job's critical path, and the ranks, connections and links on it.

use super::flow::flow_name;
use super::ports::{Described, Direction, Ports};
use super::{verdict, watch};
use crate::language::Experiment;
use crate::output::highest::Highest;
use paceline_core::stats::Entry;
use paceline_core::units::Time;
use paceline_models::program::{CriticalPath, Stretch};
use paceline_sync::RunError;
use paceline_sync::run::Observer;
use serde::Serialize;
use std::collections::BTreeMap;

/// The most ranks, connections and links that are listed.
const MOST_LISTED: usize = 8;

/// Stretches of one kind that follow each other at one rank.
#[derive(Serialize)]
struct Step {
    rank: u32,
    /// The connection's index in the traffic; none for compute.
    flow: Option<u32>,
    start_s: f64,
    end_s: f64,
}

#[derive(Default, Serialize)]
pub(super) struct RankOnPath {
    pub rank: u32,
    pub host: String,
    pub compute_s: f64,
    pub communication_s: f64,
}

#[derive(Serialize)]
pub(super) struct ConnectionOnPath {
    pub flow: String,
    pub from: String,
    pub to: String,
    pub time_s: f64,
}

/// A link with the time of the path's messages whose worst link it was.
#[derive(Serialize)]
pub(super) struct LinkOnPath {
    #[serde(flatten)]
    pub port: Described,
    pub time_s: f64,
}

#[derive(Serialize)]
pub(crate) struct JobExplanation {
    pub(super) traffic: String,
    pub(super) finished: bool,
    /// By how much the rank on which the path begins started after the job's first.
    pub(super) late_start_s: f64,
    pub(super) compute_s: f64,
    pub(super) communication_s: f64,
    /// Those with the most time on the path.
    pub(super) ranks: Vec<RankOnPath>,
    pub(super) connections: Vec<ConnectionOnPath>,
    pub(super) links: Vec<LinkOnPath>,
    critical_path: Vec<Step>,
    pub(super) verdict: String,
}

fn seconds(stretch: &Stretch) -> f64 {
    (stretch.period.end - stretch.period.start).as_secs_f64()
}

fn longest<T>(
    things: impl IntoIterator<Item = T>,
    time_s: impl Fn(&T) -> f64,
) -> impl Iterator<Item = T> {
    let mut highest = Highest::new(MOST_LISTED);
    for thing in things {
        highest.add(time_s(&thing), || thing);
    }
    highest.into_things()
}

/// The link of a flow's route that is impaired, or else has the longest waits, or else the highest load.
fn worst_link(number: usize, time: Time, ports: &Ports) -> Option<Direction> {
    ports.of_flow(number, time).max_by_key(|&(link, side)| {
        let figures = ports.results.link_figures(link, side);
        let is_impaired = ports.describe((link, side)).condition().is_some();
        (
            is_impaired,
            figures.wait_mean_s.map(f64::to_bits),
            figures.utilization.to_bits(),
        )
    })
}

pub(super) fn explain(
    experiment: Experiment,
    name: &str,
    observer: &mut dyn Observer,
) -> Result<JobExplanation, RunError> {
    let hosts = experiment
        .installed
        .follow_job(name)
        .unwrap_or_default()
        .to_vec();
    let flows = experiment.installed.flows_of(name).unwrap_or_default();
    let mut path = CriticalPath::default();
    let results = watch::run(experiment, observer, |record| {
        if let Entry::Reading {
            gauge,
            subject,
            value,
        } = record.entry
        {
            path.take(record.time, gauge, subject, value);
        }
    })?;
    let finished = path.finished_ranks() == hosts.len();
    let stretches = path.stretches((!finished).then(|| results.end_time()));
    let period = stretches
        .first()
        .zip(stretches.last())
        .map(|(first, last)| first.period.start..last.period.end);
    let starts = period.as_ref().zip(path.first_start());
    let late_start = starts.map_or(Time::ZERO, |(period, first)| period.start - first);
    let ports = Ports::new(&results, period.unwrap_or_default());
    let node_name = |node| results.outcome.topology.names().of(node).to_string();

    let mut ranks = BTreeMap::<u32, RankOnPath>::new();
    let mut connections = BTreeMap::<usize, (f64, Time)>::new();
    for stretch in &stretches {
        let rank = ranks.entry(stretch.rank).or_insert_with(|| RankOnPath {
            rank: stretch.rank,
            host: node_name(hosts[stretch.rank as usize]),
            ..RankOnPath::default()
        });
        let Some(flow) = stretch.flow else {
            rank.compute_s += seconds(stretch);
            continue;
        };
        rank.communication_s += seconds(stretch);
        connections
            .entry(flows.start + flow as usize)
            .or_insert((0.0, stretch.period.start))
            .0 += seconds(stretch);
    }
    let mut links = BTreeMap::<Direction, f64>::new();
    for (&number, &(time_s, first)) in &connections {
        if let Some(link) = worst_link(number, first, &ports) {
            *links.entry(link).or_default() += time_s;
        }
    }
    let connection = |(number, (time_s, _))| {
        let flow = results.installed().flow(number).2;
        ConnectionOnPath {
            flow: flow_name(results.installed(), number),
            from: node_name(flow.from),
            to: node_name(flow.to),
            time_s,
        }
    };
    let step = |alike: &[Stretch]| Step {
        rank: alike[0].rank,
        flow: alike[0].flow,
        start_s: alike[0].period.start.as_secs_f64(),
        end_s: alike[alike.len() - 1].period.end.as_secs_f64(),
    };
    let mut explanation = JobExplanation {
        traffic: name.to_owned(),
        finished,
        late_start_s: late_start.as_secs_f64(),
        compute_s: ranks
            .values()
            .map(|rank| rank.compute_s)
            .fold(0.0, |sum, time| sum + time),
        communication_s: ranks
            .values()
            .map(|rank| rank.communication_s)
            .fold(0.0, |sum, time| sum + time),
        ranks: longest(ranks.into_values(), |rank| {
            rank.compute_s + rank.communication_s
        })
        .collect(),
        connections: longest(connections, |connection| connection.1.0)
            .map(connection)
            .collect(),
        links: longest(links, |link| link.1)
            .map(|(direction, time_s)| LinkOnPath {
                port: ports.describe(direction),
                time_s,
            })
            .collect(),
        critical_path: stretches
            .chunk_by(|a, b| (a.rank, a.flow) == (b.rank, b.flow))
            .map(step)
            .collect(),
        verdict: String::new(),
    };
    explanation.verdict = verdict::of_job(&explanation);
    Ok(explanation)
}
