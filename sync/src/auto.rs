//! Chooses the number of engines from what the run is seen to do.
//!
//! A run starts on one engine. It is split once there is enough work between two hand-offs, and
//! joined again for good if the split turns out slower.

use crate::{Report, partition};
use paceline_core::{Placement, Time, Topology};
use std::time::Duration;

/// The work that each engine needs between two hand-offs, for a split to pay.
const WORK_PER_HANDOFF: Duration = Duration::from_micros(10);
/// About what it costs, for each node and link, to partition and move the nodes.
const MOVE_COST: Duration = Duration::from_nanos(400);
/// How long a split is watched before it is judged.
const TRIAL: Duration = Duration::from_millis(150);

enum Stage {
    Alone { busy: Duration, latest: Option<Report>, candidate: Option<(Placement, Time)> },
    Split { events_a_second_alone: f64, window: Window },
    Settled,
}

/// What the engines of a split have reported since it was last judged.
#[derive(Default)]
struct Window {
    latest: Vec<Option<Report>>,
    wall: Vec<Duration>,
    events: u64,
    busy: Duration,
}

pub(crate) struct Auto {
    cores: usize,
    stage: Stage,
}

impl Auto {
    pub fn new(cores: usize) -> Self {
        let alone = Stage::Alone { busy: Duration::ZERO, latest: None, candidate: None };
        Self { cores, stage: if cores > 1 { alone } else { Stage::Settled } }
    }

    /// Takes a report, and returns a better placement if there is one.
    pub fn on_report(&mut self, report: Report, topology: &Topology) -> Option<Placement> {
        match &mut self.stage {
            Stage::Alone { busy, latest, candidate } => {
                *busy += report.busy;
                let before = latest.replace(report)?;
                let size = topology.nodes().len() + topology.links().len();
                if *busy < MOVE_COST.mul_f64(size as f64) {
                    return None;
                }
                let engines_worth = |lookahead: Time| {
                    let windows = report.clock.saturating_sub(before.clock).as_picos() / lookahead.as_picos();
                    let handoffs = windows.clamp(1, (report.steps - before.steps).max(1));
                    (report.busy.div_duration_f64(WORK_PER_HANDOFF) / handoffs as f64) as usize
                };
                let (widest, lookahead) = candidate.get_or_insert_with(|| split(topology, self.cores));
                let placement = match engines_worth(*lookahead).min(widest.engines) {
                    0 | 1 => return None,
                    engines if engines == widest.engines => widest.clone(),
                    engines => split(topology, engines).0,
                };
                let events_a_second_alone =
                    (report.events - before.events) as f64 / report.period.as_secs_f64();
                self.stage = Stage::Split { events_a_second_alone, window: Window::new(placement.engines) };
                Some(placement)
            }
            Stage::Split { events_a_second_alone, window } => {
                let (wall, events, busy) = window.add(report)?;
                // Events may have become dearer since, so the engines must also be mostly waiting.
                let slower =
                    events as f64 / wall.as_secs_f64() < *events_a_second_alone && busy < wall.mul_f64(1.4);
                slower.then(|| {
                    self.stage = Stage::Settled;
                    Placement::single(topology)
                })
            }
            Stage::Settled => None,
        }
    }
}

impl Window {
    fn new(engines: usize) -> Self {
        Self { latest: vec![None; engines], wall: vec![Duration::ZERO; engines], ..Self::default() }
    }

    /// Adds a report. When a trial is complete, returns its wall time, events and busy time.
    fn add(&mut self, report: Report) -> Option<(Duration, u64, Duration)> {
        self.events +=
            report.events - self.latest[report.engine].replace(report).map_or(0, |before| before.events);
        self.busy += report.busy;
        self.wall[report.engine] += report.period;
        let wall = self.wall[report.engine];
        (wall >= TRIAL).then(|| {
            self.wall.fill(Duration::ZERO);
            (wall, std::mem::take(&mut self.events), std::mem::take(&mut self.busy))
        })
    }
}

/// A partition without spare engines at its end, and its lookahead.
fn split(topology: &Topology, engines: usize) -> (Placement, Time) {
    let mut placement = partition(topology, engines);
    placement.engines = placement.engine_of.iter().max().map_or(1, |&last| usize::from(last) + 1);
    let lookahead = placement.lookahead(topology).into_iter().min().unwrap_or(Time::NEVER);
    (placement, lookahead)
}
