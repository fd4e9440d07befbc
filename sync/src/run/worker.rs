//! The loop on each engine's thread: pause, pass the guard, run, publish, report.

use crate::control::messages::{Answer, Status};
use crate::control::pacer::{Pacer, Pause};
use crate::control::wall_clock::WallClock;
use crate::control::{EngineStats, Report};
use crate::error::RunError;
use crate::guard::{Admission, EngineGuard, IDLE, NextStep, deliveries};
use crate::mpi::exchange::Exchange;
use crate::run::Options;
use crossbeam_channel::{Receiver, Sender};
use paceline_core::engine::Engine;
use paceline_core::events::Batch;
use paceline_core::units::Time;
use std::time::{Duration, Instant};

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
    /// The batch that goes to each engine next.
    pub outgoing: Vec<Batch>,
    /// Up to when its wall time has been booked.
    pub mark: Instant,
}

impl Worker<'_, '_> {
    pub fn run(mut self) -> Result<EngineStats, RunError> {
        let _halt = HaltOnPanic(self.shared.guard);
        self.turns().inspect_err(|_| self.shared.guard.halt())?;
        Ok(self.stats)
    }

    fn turns(&mut self) -> Result<(), RunError> {
        let guard = self.shared.guard;
        let mut pacer = Pacer::new(guard.slack(self.slot), self.shared.has_core);
        let mut batches = Vec::new();
        let mut steps = 0;
        let start = self.stats;
        let mut period = FIRST_PERIOD;
        let mut period_start = self.mark;
        let mut reported_busy = start.busy;
        loop {
            if let Some(pause) = pacer.pause_after(steps) {
                let (Pause::Sleep(length) | Pause::Spin(length)) = pause;
                guard.pause(self.slot, length, matches!(pause, Pause::Sleep(_)));
                let paused = lap(&mut self.mark);
                self.stats.step_delay += paused;
                pacer.paused(paused);
            }
            let Some(limit) = self.pass_guard(&mut batches)? else {
                return Ok(());
            };
            steps = self.run_steps(limit, &mut batches)?;
            let is_between_steps = || {
                self.engine
                    .next_step()
                    .is_none_or(|next| self.shared.step * next >= self.engine.reached())
            };
            if self.mark - period_start >= period && is_between_steps() {
                self.stats.reports += 1;
                let report = Report {
                    engine: self.index,
                    steps: self.stats.steps - start.steps,
                    events: self.stats.events - start.events,
                    clock: self.engine.reached(),
                    period: self.mark - period_start,
                    busy: self.stats.busy - reported_busy,
                };
                // The channel is bounded, so a controller that is stuck writing records holds the engines.
                let _ = self.reports.send(Status {
                    report,
                    stats: self.stats,
                });
                period = PERIOD.min(period * 2);
                period_start = self.mark;
                reported_busy = self.stats.busy;
            }
            if let Some(answer) = self.answers.try_iter().last() {
                pacer.delay = answer.step_delay;
                self.engine.count_loads(answer.counts_loads);
            }
        }
    }

    /// Returns the first step that is not safe yet, or nothing when the run is over.
    fn pass_guard(&mut self, batches: &mut Vec<Batch>) -> Result<Option<u64>, RunError> {
        let SharedState {
            guard,
            exchange,
            has_core,
            ..
        } = self.shared;
        exchange.map_or(Ok(()), Exchange::poll)?;
        loop {
            match (guard.admit(self.slot, batches), exchange) {
                (Admission::Run(limit), _) => return Ok(Some(limit)),
                (Admission::Over, _) => return Ok(None),
                (Admission::Wait, Some(exchange)) => exchange.wait(self.slot)?,
                // An engine without nodes will not be needed again, so it leaves its core to others.
                (Admission::Wait, None) => guard.wait(
                    self.slot,
                    if has_core && self.engine.nodes() > 0 {
                        SPIN
                    } else {
                        Duration::ZERO
                    },
                ),
            }
            self.stats.guard_wait += lap(&mut self.mark);
        }
    }

    /// Pauses, if the next step is ahead of the wall clock. Returns the first step that is not due.
    fn keep_to(&mut self, clock: WallClock) -> u64 {
        match self
            .engine
            .next_step()
            .map(|next| clock.until(self.shared.step * next))
        {
            Some(Ok(early)) => {
                std::thread::sleep(early.min(WallClock::NAP));
                self.stats.step_delay += lap(&mut self.mark);
            }
            Some(Err(late)) => self.stats.lag = self.stats.lag.max(late),
            None => {}
        }
        (clock.now().as_picos() / self.shared.step.as_picos()).saturating_add(1)
    }

    fn run_steps(&mut self, limit: u64, batches: &mut [Batch]) -> Result<u64, RunError> {
        let SharedState {
            guard,
            exchange,
            step,
            options,
            wall_clock,
            ..
        } = self.shared;
        if let Some(hook) = &options.before_steps {
            hook(self.index);
        }
        batches
            .iter_mut()
            .try_for_each(|batch| self.engine.accept(batch))?;
        let limit = wall_clock.map_or(limit, |clock| self.keep_to(clock).min(limit));
        let events = self.engine.events();
        let steps = self.engine.run(limit, EVENTS_PER_TURN);
        self.stats.steps += steps;
        self.stats.events = self.stats.events + self.engine.events() - events;

        if let Some(failure) = self.engine.failure() {
            guard.fail_in(failure.time.as_picos() / step.as_picos());
        }
        let next_step = NextStep {
            slot: self.slot,
            step: self.engine.next_step().unwrap_or(IDLE),
        };
        let (outboxes, records) = self.engine.output();
        if let Some(exchange) = exchange {
            exchange.publish(next_step, outboxes, records)?;
        } else {
            self.outgoing.resize_with(outboxes.len(), Batch::default);
            for (outbox, batch) in outboxes.iter_mut().zip(&mut self.outgoing) {
                outbox.pour_into(batch);
            }
            guard.publish([next_step], deliveries(&mut self.outgoing, step), records);
        }
        self.stats.busy += lap(&mut self.mark);
        Ok(steps)
    }
}

/// The time since `mark`, which moves to the present.
fn lap(mark: &mut Instant) -> Duration {
    let earlier = std::mem::replace(mark, Instant::now());
    *mark - earlier
}
