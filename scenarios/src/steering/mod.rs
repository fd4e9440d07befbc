//! A run that stands still at any time, to be read and changed.

mod actions;
mod names;
mod readings;

pub use paceline_core::stats::PortReading;
pub use paceline_models::internet::{LinkChange, MarkingChange, SteeringError};
pub use paceline_models::results::FlowReading;

use crate::language::Experiment;
use crate::language::experiment::Bookkeeping;
use crate::output::Results;
use crate::output::provenance::Event;
use paceline_core::engine::Simulation;
use paceline_core::units::{LinkId, Side, Time};
use paceline_models::internet::Steering;
use paceline_models::results::Level;
use paceline_sync::RunError;
use paceline_sync::run::{Observer, Run};

/// One direction of a link.
pub type Direction = (LinkId, Side);

/// A run that goes on only when it is told to. The same actions at the same times give the same results on any
/// engines, and to stop or to read changes nothing.
///
/// Once it has returned a [`RunError`], to use it further panics.
pub struct SteeredRun {
    run: Run,
    books: Bookkeeping,
    steering: Steering,
    duration: Option<Time>,
    /// How many actions there have been, and the first of them in words.
    action_count: u64,
    actions: Vec<Event>,
    has_failed: bool,
}

impl Experiment {
    /// Starts a run that can be steered. It stands at time zero.
    pub fn start(mut self) -> Result<SteeredRun, SteeringError> {
        if self.installed.level() != Level::Packet {
            return Err(SteeringError(
                "a run with `fidelity: flow` cannot be steered, as it has no queues to read".into(),
            ));
        }
        self.network.allow_changes();
        let duration = self.network.duration;
        let begun = self.begin(None, None);
        let (run, books) = begun.map_err(|error| SteeringError(error.to_string()))?;
        Ok(SteeredRun {
            steering: Steering::new(&books.installed),
            run,
            books,
            duration,
            action_count: 0,
            actions: Vec::new(),
            has_failed: false,
        })
    }
}

impl SteeredRun {
    /// The time at which it stands: all before has happened, and nothing from then on.
    pub fn now(&self) -> Time {
        self.run.now()
    }

    /// The scenario's duration.
    pub fn duration(&self) -> Option<Time> {
        self.duration
    }

    /// Whether it has reached its duration, or without one has nothing left to do.
    pub fn is_over(&mut self) -> bool {
        match self.duration {
            Some(duration) => self.now() >= duration,
            None => !self.simulation().has_events(),
        }
    }

    /// Runs up to a time, or to its duration if that is sooner. A time that has passed does nothing.
    pub fn run_until(&mut self, time: Time) -> Result<(), RunError> {
        self.run_until_observed(time, &mut ())
    }

    /// The same for so much longer.
    pub fn run_for(&mut self, length: Time) -> Result<(), RunError> {
        self.run_until(self.now().saturating_add(length))
    }

    /// The same as `run_until` with an observer. If that wants to stop, the run stands sooner and can go on.
    pub fn run_until_observed(
        &mut self,
        time: Time,
        observer: &mut dyn Observer,
    ) -> Result<(), RunError> {
        let time = time.min(self.duration.unwrap_or(Time::NEVER - Time::TICK));
        if time <= self.now() {
            return Ok(());
        }
        self.expect_no_failure();
        self.steering
            .carry_out(&mut self.books.installed, self.run.simulation());
        let ran = self
            .books
            .recording(observer, |observer| self.run.run_until(time, observer));
        self.has_failed = ran.is_err();
        ran
    }

    /// Runs to the end, and gives the results.
    pub fn finish(self) -> Result<Results, RunError> {
        self.finish_observed(&mut ())
    }

    /// The same with an observer.
    pub fn finish_observed(self, observer: &mut dyn Observer) -> Result<Results, RunError> {
        let (run, mut books) = self.conclude();
        let finished = books.recording(observer, |observer| run.complete(observer, None))?;
        books.into_results(finished)
    }

    /// Gives the results up to the present. Unless it is over, they say that it was interrupted.
    pub fn stop(mut self) -> Result<Results, RunError> {
        if self.is_over() {
            return self.finish();
        }
        let (run, mut books) = self.conclude();
        let finished = books.recording(&mut (), |observer| run.end_here(observer))?;
        books.into_results(finished)
    }

    fn conclude(mut self) -> (Run, Bookkeeping) {
        self.expect_no_failure();
        self.add_actions_to_provenance();
        self.steering
            .conclude(&mut self.books.installed, self.run.simulation());
        (self.run, self.books)
    }

    fn expect_no_failure(&self) {
        assert!(!self.has_failed, "the run has failed, and cannot be used");
    }

    fn simulation(&mut self) -> &mut Simulation {
        self.expect_no_failure();
        self.run.simulation()
    }
}
