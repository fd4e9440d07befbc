//! The course of a run: it advances the engines, stops them to move nodes or to end, and gathers the results.

use crate::control::wall_clock::WallClock;
use crate::control::{EngineStats, History};
use crate::error::RunError;
use crate::mpi::Ranks;
use crate::mpi::engine_range::EngineRange;
use crate::run::controller_thread::{ControllerThread, Halt};
use crate::run::threads::Stretch;
use crate::run::{Observer, Options, Progress};
use paceline_core::engine::{Engine, Outcome, Simulation};
use paceline_core::events::Failure;
use paceline_core::model::Network;
use paceline_core::units::Time;
use std::time::{Duration, Instant};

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
    Run::new(network, options, None)?.complete(observer, None)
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
    Run::new(network, options, Some(ranks))?.complete(observer, Some(ranks))
}

/// A run that is under way.
pub struct Run {
    pub(super) simulation: Simulation,
    pub(super) controller_thread: ControllerThread,
    pub(super) options: Options,
    /// The engines that this process had at the start.
    pub(super) first_range: EngineRange,
    pub(super) has_ranks: bool,
    /// The time at which it is to stand still, or `NEVER`.
    pub(super) stop_at: Time,
    /// Since when it has stood still, if it does.
    pub(super) stood_since: Option<Instant>,
    pub(super) stats: Vec<EngineStats>,
    pub(super) duration: Option<Time>,
    pub(super) setup: Duration,
    /// Every engine had got this far when they last stood together.
    pub(super) together_at: Time,
    #[cfg(test)]
    pub(crate) unguarded: bool,
}

impl Run {
    /// Runs to the end. The ranks are those that it was made with.
    pub fn complete(
        mut self,
        observer: &mut dyn Observer,
        ranks: Option<&mut dyn Ranks>,
    ) -> Result<Finished, RunError> {
        self.go_on(Time::NEVER, observer);
        let interrupted = match ranks {
            Some(ranks) => self.run_among(ranks, observer)?,
            None => self.run_alone(observer)?,
        };
        self.controller_thread.flush_before(Time::NEVER, observer);
        let interrupted = interrupted.or_else(|| self.wait_for_duration(observer));
        Ok(self.conclude(interrupted))
    }

    pub(super) fn conclude(mut self, interrupted: Option<Time>) -> Finished {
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
        Finished {
            outcome,
            engines: self.stats,
            history,
            step,
            setup: self.setup,
            wall: started.elapsed(),
        }
    }

    /// Returns the time of an interrupt, if there was one.
    pub(super) fn run_alone(
        &mut self,
        observer: &mut dyn Observer,
    ) -> Result<Option<Time>, RunError> {
        loop {
            let halt = self.advance(Stretch::Onward, observer, None)?;
            if halt.is_some() {
                let reached = self.reached();
                self.catch_up(reached, observer, None)?;
            }
            let failure = self.first_failure();
            self.check_models(failure, observer)?;
            match halt.filter(|_| self.has_work() && self.together_at < self.stop_at) {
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
    fn wait_for_duration(&mut self, observer: &mut dyn Observer) -> Option<Time> {
        let (clock, duration) = self
            .wall_clock()
            .zip(self.duration)
            .filter(|_| !self.has_ranks)?;
        let reached = self.reached();
        while let Ok(left) = clock.until(duration) {
            if observer.wants_to_stop() {
                return Some(clock.now().max(reached));
            }
            let progress = self.progress(clock.now());
            observer.on_progress(progress);
            std::thread::sleep(left.min(WallClock::NAP));
        }
        None
    }

    /// Brings all engines to the time that the foremost has `reached`.
    pub(super) fn catch_up(
        &mut self,
        reached: Time,
        observer: &mut dyn Observer,
        ranks: Option<&mut dyn Ranks>,
    ) -> Result<(), RunError> {
        self.together_at = reached;
        let end = match reached < self.stop_at {
            true => reached.as_picos() / self.simulation.placement().step.as_picos(),
            false => self.steps_of_stop().end,
        };
        self.advance(Stretch::Before(end), observer, ranks)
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

    pub(super) fn check_models(
        &mut self,
        first: Option<Failure>,
        observer: &mut dyn Observer,
    ) -> Result<(), Failure> {
        let Some(failure) = first else { return Ok(()) };
        self.controller_thread
            .flush_before(failure.time.saturating_add(Time::TICK), observer);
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
        self.first_range.of(self.simulation.placement().engines)
    }

    pub(super) fn progress(&self, clock: Time) -> Progress {
        Progress {
            clock,
            events: self.stats.iter().map(|stats| stats.events).sum(),
            engines: self.simulation.placement().engines,
        }
    }
}
