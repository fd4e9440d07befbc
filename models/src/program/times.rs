//! Where each rank's time goes, and how long a job's iterations take.

use super::{Purpose, Report};
use paceline_core::stats::Distribution;
use paceline_core::units::Time;
use serde::{Deserialize, Serialize};
use std::collections::VecDeque;

const KINDS: usize = Purpose::NAMES.len();

/// One rank's account of its present iteration.
#[derive(Default)]
pub(super) struct TimeSheet {
    booked_until: Time,
    /// How many operations of each kind are under way.
    pub computing: u32,
    pub communicating: [u32; KINDS],
    compute: Time,
    exposed: [Time; KINDS],
}

impl TimeSheet {
    pub fn book_until(&mut self, now: Time) {
        let elapsed = now - std::mem::replace(&mut self.booked_until, now);
        if self.computing > 0 {
            self.compute += elapsed;
        } else if let Some(kind) = self.communicating.iter().position(|&count| count > 0) {
            self.exposed[kind] += elapsed;
        }
    }

    pub fn is_communicating(&self) -> bool {
        self.communicating.iter().any(|&count| count > 0)
    }

    pub fn clear(&mut self) {
        self.compute = Time::ZERO;
        self.exposed = [Time::ZERO; KINDS];
    }
}

/// An iteration that some ranks have ended, and when the last of them did.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Ending {
    ranks: u32,
    latest: Time,
}

/// What it takes to turn ranks' ends into the times of iterations.
#[derive(Clone, Copy)]
pub(crate) struct Terms {
    pub ranks: u32,
    pub report: Report,
    pub warmup: Time,
}

/// A job's times. An iteration lasts from the last rank's end of the one before to the last rank's end of this.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Tally {
    first_start: Option<Time>,
    /// How many iterations all ranks have ended, and when the latest of those was over.
    iterations: u32,
    pub latest_end: Time,
    later: VecDeque<Ending>,
    pub time: Distribution,
    pub compute: Distribution,
    pub exposed: Distribution,
    pub exposed_by_kind: [Distribution; KINDS],
}

impl Tally {
    pub(super) fn add_start(&mut self, time: Time) {
        self.first_start = Some(self.first_start.map_or(time, |first| first.min(time)));
    }

    pub(super) fn add_end(&mut self, iteration: u32, sheet: &TimeSheet, terms: Terms) {
        let latest = sheet.booked_until;
        if latest >= terms.warmup && matches!(terms.report, Report::Iterations) {
            let exposed = sheet
                .exposed
                .into_iter()
                .fold(Time::ZERO, Time::saturating_add);
            self.compute.record(sheet.compute.as_secs_f64());
            self.exposed.record(exposed.as_secs_f64());
            for (distribution, time) in self.exposed_by_kind.iter_mut().zip(sheet.exposed) {
                distribution.record(time.as_secs_f64());
            }
        }
        self.add_ending(iteration, Ending { ranks: 1, latest });
        self.close_iterations(terms);
    }

    fn add_ending(&mut self, iteration: u32, more: Ending) {
        let index = (iteration - self.iterations) as usize;
        let length = self.later.len().max(index + 1);
        self.later.resize(length, Ending::default());
        let ending = &mut self.later[index];
        ending.ranks += more.ranks;
        ending.latest = ending.latest.max(more.latest);
    }

    fn close_iterations(&mut self, terms: Terms) {
        while let Some(&Ending { ranks, latest }) = self.later.front()
            && ranks == terms.ranks
        {
            let began = match terms.report {
                _ if self.iterations == 0 => self.first_start.unwrap_or_default(),
                Report::Repeats { gap, .. } => self.latest_end + gap,
                _ => self.latest_end,
            };
            if latest >= terms.warmup {
                self.time.record((latest - began).as_secs_f64());
            }
            self.later.pop_front();
            self.iterations += 1;
            self.latest_end = latest;
        }
    }

    /// Adds the tally of another process. One that has closed an iteration had all the ranks.
    pub fn merge(&mut self, other: Self, terms: Terms) {
        if other.iterations > 0 {
            *self = other;
            return;
        }
        if let Some(start) = other.first_start {
            self.add_start(start);
        }
        self.compute.merge(&other.compute);
        self.exposed.merge(&other.exposed);
        for (own, more) in self.exposed_by_kind.iter_mut().zip(&other.exposed_by_kind) {
            own.merge(more);
        }
        for (iteration, ending) in (0..).zip(other.later) {
            self.add_ending(iteration, ending);
        }
        self.close_iterations(terms);
    }
}
