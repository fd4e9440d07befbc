//! The loop on each engine's thread: pause, pass the guard, run, publish, report.

use crate::control::messages::{Answer, Status};
use crate::control::pacer::{Pacer, Pause};
use crate::control::wall_clock::WallClock;
use crate::control::{EngineStats, Report};
use crate::error::RunError;
use crate::guard::{Admission, Delivery, EngineGuard, IDLE};
use crate::mpi::exchange::Exchange;
use crate::run::Options;
use crate::run::time_sheet::TimeSheet;
use crossbeam_channel::{Receiver, Sender};
use paceline_core::engine::Engine;
use paceline_core::events::Batch;
use paceline_core::units::Time;
use std::time::Duration;

/// The wall time between two reports. The first come sooner, so that short runs are paced too.
const PERIOD: Duration = Duration::from_millis(5);
const FIRST_PERIOD: Duration = Duration::from_millis(1);
/// How long an engine with a core of its own spins at the guard before it parks.
const SPIN: Duration = Duration::from_millis(2);
/// Small steps are run together, up to this many events, to share the cost of a hand-off.
const EVENTS_PER_TURN: u64 = 256;

/// Halts the guard if its thread ends abnormally, so that no other thread waits for ever.
pub(crate) struct HaltOnPanic<'a>(pub &'a EngineGuard);

impl Drop for HaltOnPanic<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.0.halt();
        }
    }
}

/// What all workers of a process have in common.
#[derive(Clone, Copy)]
pub(crate) struct SharedState<'a, 'b> {
    pub guard: &'a EngineGuard,
    pub exchange: Option<&'a Exchange<'b>>,
    pub step: Time,
    /// The step within which the engines will stop, and which may have more records after that; or `IDLE`.
    pub unfinished_step: u64,
    pub options: &'a Options,
    pub wall_clock: Option<WallClock>,
    pub has_core: bool,
}

pub(crate) struct Worker<'a, 'b> {
    /// Its engine's number, and its slot on this process's guard.
    pub index: usize,
    pub slot: usize,
    pub engine: &'a mut Engine,
    /// A copy, as the engines' stats lie side by side in memory.
    pub stats: EngineStats,
    pub shared: SharedState<'a, 'b>,
    pub reports: Sender<Status>,
    pub answers: Receiver<Answer>,
    /// The batches of one turn. It is empty between turns.
    pub deliveries: Vec<Delivery<Batch>>,
}

impl Worker<'_, '_> {
    pub fn run(mut self) -> Result<EngineStats, RunError> {
        let _halt = HaltOnPanic(self.shared.guard);
        let sheet = &mut TimeSheet::new(&self.stats, self.shared.has_core);
        let mut outcome = Ok(());
        (self.shared.options.around_engine)(&mut || outcome = self.turns(sheet));
        outcome.inspect_err(|_| self.shared.guard.halt())?;
        sheet.correct(&mut self.stats);
        Ok(self.stats)
    }

    fn turns(&mut self, sheet: &mut TimeSheet) -> Result<(), RunError> {
        let guard = self.shared.guard;
        let mut pacer = Pacer::new(guard.slack(self.slot), self.shared.has_core);
        let mut batches = Vec::new();
        let mut steps = 0;
        let start = self.stats;
        let mut period = FIRST_PERIOD;
        let mut period_start = sheet.mark;
        let mut reported_busy = start.busy;
        loop {
            if let Some(pause) = pacer.pause_after(steps) {
                let (Pause::Sleep(length) | Pause::Spin(length)) = pause;
                guard.pause(self.slot, length, matches!(pause, Pause::Sleep(_)));
                let paused = sheet.lap();
                self.stats.step_delay += paused;
                pacer.paused(paused);
            }
            let Some(limit) = self.pass_guard(&mut batches, sheet)? else {
                return Ok(());
            };
            steps = self.run_steps(limit, &mut batches, sheet)?;
            let is_between_steps = || {
                self.engine
                    .next_step()
                    .is_none_or(|next| self.shared.step * next >= self.engine.reached())
            };
            if sheet.mark - period_start >= period && is_between_steps() {
                sheet.correct(&mut self.stats);
                self.stats.reports += 1;
                let report = Report {
                    engine: self.index,
                    steps: self.stats.steps - start.steps,
                    events: self.stats.events - start.events,
                    clock: self.engine.reached(),
                    period: sheet.mark - period_start,
                    busy: self.stats.busy - reported_busy,
                };
                period = PERIOD.min(period * 2);
                period_start = sheet.mark;
                reported_busy = self.stats.busy;
                // The channel is bounded, so a controller that is stuck writing records holds the engines.
                let _ = self.reports.send(Status {
                    report,
                    stats: self.stats,
                });
                self.stats.guard_wait += sheet.lap();
            }
            if let Some(answer) = self.answers.try_iter().last() {
                pacer.delay = answer.step_delay;
                self.engine.count_loads(answer.counts_loads);
            }
        }
    }

    /// Returns the first step that is not safe yet, or nothing when the run is over.
    fn pass_guard(
        &mut self,
        batches: &mut Vec<Batch>,
        sheet: &mut TimeSheet,
    ) -> Result<Option<u64>, RunError> {
        let SharedState {
            guard,
            exchange,
            has_core,
            ..
        } = self.shared;
        // An engine without nodes will not be needed again, so it leaves its core to others.
        let spin = if has_core && self.engine.nodes() > 0 {
            SPIN
        } else {
            Duration::ZERO
        };
        exchange.map_or(Ok(()), Exchange::poll)?;
        loop {
            match (guard.admit(self.slot, batches), exchange) {
                (Admission::Run(limit), _) => return Ok(Some(limit)),
                (Admission::Over, _) => return Ok(None),
                (Admission::Wait, Some(exchange)) => exchange.wait(self.slot)?,
                (Admission::Wait, None) => guard.begin_wait(self.slot).wait(spin),
            }
            self.stats.guard_wait += sheet.lap();
        }
    }

    /// Pauses, if the next step is ahead of the wall clock. Returns the first step that is not due.
    fn keep_to(&mut self, clock: WallClock, sheet: &mut TimeSheet) -> u64 {
        match self
            .engine
            .next_step()
            .map(|next| clock.until(self.shared.step * next))
        {
            Some(Ok(early)) => {
                std::thread::sleep(early.min(WallClock::NAP));
                self.stats.step_delay += sheet.lap();
            }
            Some(Err(late)) => self.stats.lag = self.stats.lag.max(late),
            None => {}
        }
        (clock.now().as_picos() / self.shared.step.as_picos()).saturating_add(1)
    }

    fn run_steps(
        &mut self,
        limit: u64,
        batches: &mut Vec<Batch>,
        sheet: &mut TimeSheet,
    ) -> Result<u64, RunError> {
        if let Some(hook) = &self.shared.options.before_steps {
            hook(self.index);
        }
        self.engine.accept(batches)?;
        let limit = self
            .shared
            .wall_clock
            .map_or(limit, |clock| self.keep_to(clock, sheet).min(limit));
        let events = self.engine.events();
        let steps = self.engine.run(limit, EVENTS_PER_TURN);
        self.stats.steps += steps;
        self.stats.events += self.engine.events() - events;
        self.publish()?;
        self.stats.busy += sheet.lap();
        Ok(steps)
    }

    fn publish(&mut self) -> Result<(), RunError> {
        let SharedState {
            guard,
            exchange,
            step,
            ..
        } = self.shared;
        let step_of = |time: Time| time.as_picos() / step.as_picos();
        if let Some(failure) = self.engine.failure() {
            guard.fail_in(step_of(failure.time));
        }
        let next_step = self.engine.next_step().unwrap_or(IDLE);
        self.engine.take_batches(|to, batch| {
            self.deliveries.push(Delivery {
                to,
                step: step_of(batch.earliest()),
                batch,
            })
        });
        let deliveries = self.deliveries.drain(..);
        match exchange {
            Some(exchange) => {
                exchange.publish(self.slot, next_step, deliveries, self.engine.records())?
            }
            None => guard.publish(self.slot, next_step, deliveries, self.engine.records()),
        }
        Ok(())
    }
}
