//! How the engines spent a run, over time, in bounded memory.

use crate::control::EngineStats;
use paceline_core::units::Time;
use serde::{Deserialize, Serialize};
use std::time::Duration;

/// About how many moments are kept, of all engines together.
const MOST_MOMENTS: usize = 512;

/// One engine's totals at one moment.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Moment {
    /// Which engine.
    pub engine: usize,
    /// The wall time since the first step.
    pub wall_s: f64,
    /// Its simulated clock.
    pub clock_s: f64,
    /// The wall time that it had spent running steps.
    pub busy_s: f64,
    /// The wall time that it had paused for step delays.
    pub step_delay_s: f64,
    /// The wall time that it had waited at the guard.
    pub guard_wait_s: f64,
}

/// A change of the engines or of their nodes.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Move {
    /// The wall time since the first step.
    pub wall_s: f64,
    /// The simulated time.
    pub clock_s: f64,
    /// How many engines there were afterwards.
    pub engines: usize,
    /// How many nodes changed their engine.
    pub nodes: usize,
    /// The wall time that it took.
    pub took_s: f64,
}

/// How the engines spent a run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct History {
    /// Moments in order of time, more widely spaced the longer the run.
    pub moments: Vec<Moment>,
    /// The changes, in order.
    pub moves: Vec<Move>,
    #[serde(skip)]
    spacing_s: f64,
    /// When each engine's latest moment was.
    #[serde(skip)]
    latest_s: Vec<f64>,
}

impl History {
    /// The run ended at this time, which may be within a step that an engine has reported.
    pub(crate) fn end_at(&mut self, end: Time) {
        let moments = self.moments.iter_mut().map(|moment| &mut moment.clock_s);
        for clock_s in moments.chain(self.moves.iter_mut().map(|change| &mut change.clock_s)) {
            *clock_s = clock_s.min(end.as_secs_f64());
        }
    }

    pub(crate) fn add(
        &mut self,
        engine: usize,
        wall: Duration,
        clock: Time,
        stats: &EngineStats,
        is_last: bool,
    ) {
        let [wall_s, busy_s, step_delay_s, guard_wait_s] =
            [wall, stats.busy, stats.step_delay, stats.guard_wait].map(|time| time.as_secs_f64());
        self.latest_s
            .resize(self.latest_s.len().max(engine + 1), 0.0);
        if !is_last && wall_s < self.latest_s[engine] + self.spacing_s {
            return;
        }
        self.latest_s[engine] = wall_s;
        self.moments.push(Moment {
            engine,
            wall_s,
            clock_s: clock.as_secs_f64(),
            busy_s,
            step_delay_s,
            guard_wait_s,
        });
        let most = MOST_MOMENTS.max(16 * self.latest_s.len());
        if !is_last && self.moments.len() > most {
            // The figures are totals, so leaving every other one out loses nothing but detail.
            let mut keeps = vec![false; self.latest_s.len()];
            self.moments.retain(|moment| {
                keeps[moment.engine] ^= true;
                keeps[moment.engine]
            });
            self.spacing_s = 2.0 * wall_s * self.latest_s.len() as f64 / most as f64;
        }
    }
}
