//! The course of a run: it advances the engines, stops them to move nodes or to end, and gathers the results.

use crate::control::wall_clock::WallClock;
use crate::control::{EngineStats, History};
use crate::error::RunError;
use crate::guard::IDLE;
use crate::mpi::Ranks;
use crate::mpi::engine_range::EngineRange;
use crate::run::controller_thread::{ControllerThread, Halt};
use crate::run::{Observer, Options, Progress};
use paceline_core::engine::{Engine, Outcome, Simulation};
use paceline_core::events::Failure;
use paceline_core::model::Network;
use paceline_core::units::Time;
use std::time::Duration;

/// A run's results, and how they were come by.
pub struct Finished {
    /// The results, which do not depend on the engines.
    pub outcome: Outcome,
    /// How each engine spent its time.
    pub engines: Vec<EngineStats>,
    /// The same over time, and the moves of nodes.
    pub history: History,
    /// The width of a step.
    pub step: Time,
    /// The wall time taken to put the nodes on engines.
    pub setup: Duration,
    /// The wall time from the first step to the results.
    pub wall: Duration,
}

/// Simulates a network. The calling thread is the controller's.
pub fn run(
    network: Network,
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<Finished, RunError> {
    Run::new(network, options, observer, None)?.complete()
}

/// Simulates this rank's part of a network that every rank has built. The count of engines is for each rank.
///
/// The observer of rank 0 gets all records. Each rank's outcome has only its own nodes, and nodes do not move.
pub fn run_among(
    ranks: &mut dyn Ranks,
    network: Network,
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<Finished, RunError> {
    Run::new(network, options, observer, Some(ranks))?.complete()
}

pub(crate) struct Run<'a> {
    pub(super) simulation: Simulation,
    pub(super) controller_thread: ControllerThread<'a>,
    pub(super) options: &'a Options,
    pub(super) ranks: Option<&'a mut dyn Ranks>,
    pub(super) stats: Vec<EngineStats>,
    pub(super) duration: Option<Time>,
    pub(super) setup: Duration,
    /// Every engine had got this far when they last stood together.
    pub(super) together_at: Time,
    #[cfg(test)]
    pub unguarded: bool,
}

impl Run<'_> {
    pub fn complete(mut self) -> Result<Finished, RunError> {
        let engines = self.engine_range().count;
        self.controller_thread.observer.on_start(engines);
        let interrupted = if self.ranks.is_some() {
            self.run_with_other_ranks()?
        } else {
            self.run_alone()?
        };
        self.controller_thread.flush_before(Time::NEVER);
        let interrupted = interrupted.or_else(|| self.wait_for_duration());
        let step = self.simulation.placement().step;
        let reached = self.reached();
        let ControllerThread {
            mut history,
            started,
            ..
        } = self.controller_thread;
        // The last step reaches beyond the end of the run.
        let end = interrupted.into_iter().chain(self.duration).min();
        let clock = reached.min(end.unwrap_or(self.simulation.last_activity()));
        history.end_at(clock);
        for (index, stats) in self.stats.iter().enumerate() {
            history.add(index, started.elapsed(), clock, stats, true);
        }
        let outcome = self.simulation.finish(interrupted);
        Ok(Finished {
            outcome,
            engines: self.stats,
            history,
            step,
            setup: self.setup,
            wall: started.elapsed(),
        })
    }

    /// Returns the time of an interrupt, if there was one.
    fn run_alone(&mut self) -> Result<Option<Time>, RunError> {
        loop {
            let halt = self.advance(IDLE)?;
            if halt.is_some() {
                let reached = self.reached();
                self.catch_up(reached)?;
            }
            let failure = self.first_failure();
            self.check_models(failure)?;
            match halt.filter(|_| self.has_work()) {
                Some(Halt::Change(decision)) => self.carry_out(decision),
                Some(Halt::Interrupt) => return Ok(Some(self.together_at)),
                None => return Ok(None),
            }
        }
    }

    pub(super) fn has_work(&mut self) -> bool {
        self.simulation
            .engines()
            .iter()
            .any(|engine| engine.next_step().is_some())
    }

    pub(super) fn wall_clock(&self) -> Option<WallClock> {
        self.options.realtime.map(|factor| WallClock {
            origin: self.controller_thread.started,
            factor,
        })
    }

    /// A run against the wall clock lasts its whole duration. Returns the time of an interrupt, if one comes first.
    fn wait_for_duration(&mut self) -> Option<Time> {
        let (clock, duration) = self
            .wall_clock()
            .zip(self.duration)
            .filter(|_| self.ranks.is_none())?;
        let reached = self.reached();
        while let Ok(left) = clock.until(duration) {
            if self.controller_thread.observer.wants_to_stop() {
                return Some(clock.now().max(reached));
            }
            let progress = self.progress(clock.now());
            self.controller_thread.observer.on_progress(progress);
            std::thread::sleep(left.min(WallClock::NAP));
        }
        None
    }

    /// Brings all engines to the time that the foremost has `reached`.
    pub(super) fn catch_up(&mut self, reached: Time) -> Result<(), RunError> {
        self.together_at = reached;
        self.advance(self.together_at.as_picos() / self.simulation.placement().step.as_picos())
            .map(drop)
    }

    pub(super) fn first_failure(&mut self) -> Option<Failure> {
        self.simulation
            .engines()
            .iter()
            .filter_map(Engine::failure)
            .min()
            .cloned()
    }

    pub(super) fn check_models(&mut self, first: Option<Failure>) -> Result<(), Failure> {
        let Some(failure) = first else { return Ok(()) };
        self.controller_thread
            .flush_before(failure.time.saturating_add(Time::TICK));
        Err(failure)
    }

    /// The time that the foremost engine has reached.
    pub(super) fn reached(&mut self) -> Time {
        let engines = self.simulation.engines().iter();
        engines
            .map(Engine::reached)
            .fold(self.together_at, Time::max)
    }

    pub(super) fn engine_range(&self) -> EngineRange {
        EngineRange::new(self.ranks.as_deref(), self.simulation.placement().engines)
    }

    pub(super) fn progress(&self, clock: Time) -> Progress {
        Progress {
            clock,
            events: self.stats.iter().map(|stats| stats.events).sum(),
            engines: self.simulation.placement().engines,
        }
    }
}
