//! A run that stands still at chosen times, and goes on. It has no other ranks.

use crate::control::EngineStats;
use crate::error::RunError;
use crate::guard::IDLE;
use crate::run::{Finished, Observer, Run};
use paceline_core::engine::Simulation;
use paceline_core::network::Topology;
use paceline_core::units::Time;
use std::ops::Range;
use std::time::Instant;

/// A lone engine runs so many events on the caller's thread, as a few hundred take as long as to start its own.
const EVENTS_WITHOUT_THREAD: u64 = 20_000;

impl Run {
    /// Runs all events before a time, and stands still. If the observer stops it sooner, it stands still there.
    pub fn run_until(&mut self, time: Time, observer: &mut dyn Observer) -> Result<(), RunError> {
        if time <= self.simulation.now() {
            return Ok(());
        }
        self.go_on(time, observer);
        let interrupted = match self.run_without_thread() {
            true => None,
            false => self.run_alone(observer)?,
        };
        self.stop_at = interrupted.unwrap_or(time);
        self.together_at = self.stop_at;
        self.simulation.stand_still(self.stop_at);
        self.collect_records();
        let failure = self.first_failure();
        self.check_models(failure, observer)?;
        if !self.controller_thread.sink.pending.is_empty() {
            let settled = self.simulation.placement().step * self.steps_of_stop().start;
            self.controller_thread.flush_before(settled, observer);
        }
        self.stood_since = Some(Instant::now());
        Ok(())
    }

    /// The engines, while it stands still.
    pub fn simulation(&mut self) -> &mut Simulation {
        &mut self.simulation
    }

    /// The nodes' names and the links.
    pub fn topology(&self) -> &Topology {
        self.simulation.topology()
    }

    /// The time at which it stands still.
    pub fn now(&self) -> Time {
        self.simulation.now()
    }

    /// Ends it where it stands, as an interrupt would.
    pub fn end_here(mut self, observer: &mut dyn Observer) -> Result<Finished, RunError> {
        self.simulation.catch_up_all();
        self.go_on(Time::NEVER, observer);
        let failure = self.first_failure();
        self.check_models(failure, observer)?;
        self.controller_thread.flush_before(Time::NEVER, observer);
        let now = self.now();
        Ok(self.conclude(Some(now)))
    }

    /// Takes up what was done while it stood still.
    pub(super) fn go_on(&mut self, stop_at: Time, observer: &mut dyn Observer) {
        match self.stood_since.take() {
            Some(since) => self.controller_thread.started += since.elapsed(),
            None => observer.on_start(self.engine_range().count),
        }
        self.stop_at = stop_at;
        self.simulation.deliver_batches();
        self.collect_records();
        let topology = self.simulation.topology();
        if !std::sync::Arc::ptr_eq(topology, &self.controller_thread.topology) {
            self.controller_thread.topology = topology.clone();
            self.controller_thread.widest = None;
        }
    }

    fn collect_records(&mut self) {
        for engine in self.simulation.engines() {
            let pending = &mut self.controller_thread.sink.pending;
            pending.append(engine.records());
        }
    }

    /// The step that the next stop cuts in two, or none just before the step that it comes before.
    pub(super) fn steps_of_stop(&self) -> Range<u64> {
        let step = self.simulation.placement().step.as_picos();
        match self.stop_at {
            Time::NEVER => IDLE..IDLE,
            time => time.as_picos() / step..time.as_picos().div_ceil(step),
        }
    }

    /// Says whether that was enough to get to the stop.
    fn run_without_thread(&mut self) -> bool {
        let end = self.steps_of_stop().end;
        self.simulation.stop_at(self.stop_at);
        let is_paced = self.options.realtime.is_some() || self.options.before_steps.is_some();
        let ([engine], false) = (self.simulation.engines(), is_paced) else {
            return false;
        };
        if self.stats.is_empty() {
            self.stats.push(EngineStats::default());
        }
        let stats = &mut self.stats[0];
        let began = Instant::now();
        let events = engine.events();
        stats.steps += engine.run(end, EVENTS_WITHOUT_THREAD);
        stats.events += engine.events() - events;
        stats.busy += began.elapsed();
        stats.nodes = engine.nodes();
        engine.next_step().is_none_or(|next| next >= end)
    }
}
