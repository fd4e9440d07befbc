//! The loop on each engine's thread: pause, pass the guard, run, publish, report.

use crate::board::{Admission, Board, IDLE};
use crate::pacer::{Pacer, Pause};
use crate::{Options, Report};
use crossbeam_channel::{Receiver, Sender};
use paceline_core::{Batch, Engine, LateMessage, Record, Time};
use std::time::{Duration, Instant};

/// The wall time between two reports. The first come sooner, so that short runs are paced too.
const PERIOD: Duration = Duration::from_millis(5);
const FIRST_PERIOD: Duration = Duration::from_millis(1);
/// How long an engine with a core of its own spins at the guard before it parks.
const SPIN: Duration = Duration::from_millis(2);
/// Small steps are run together, up to this many events, to share the cost of a hand-off.
const EVENTS_PER_TURN: u64 = 256;

pub(crate) type EngineBoard = Board<Batch, Record>;

/// How one engine spent a run.
#[derive(Clone, Copy, Debug, Default)]
pub struct EngineStats {
    /// The nodes that it had at the end.
    pub nodes: usize,
    /// The events that it handled.
    pub events: u64,
    /// The steps that it ran; a step without events is skipped.
    pub steps: u64,
    /// The progress reports that it sent.
    pub reports: u64,
    /// The wall time that it spent running steps.
    pub busy: Duration,
    /// The wall time that it paused on the controller's word.
    pub step_delay: Duration,
    /// The wall time that it waited at the guard.
    pub guard_wait: Duration,
}

/// Halts the board if its thread ends abnormally, so that no other thread waits for ever.
pub(crate) struct HaltOnPanic<'a>(pub &'a EngineBoard);

impl Drop for HaltOnPanic<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.0.halt();
        }
    }
}

pub(crate) struct Worker<'a> {
    pub index: usize,
    pub engine: &'a mut Engine,
    pub stats: &'a mut EngineStats,
    pub board: &'a EngineBoard,
    pub step: Time,
    pub options: &'a Options,
    pub has_core: bool,
    pub reports: Sender<Report>,
    pub delays: Receiver<Duration>,
    /// The batch that goes to each engine next.
    pub parcels: Vec<Batch>,
}

impl Worker<'_> {
    pub fn run(mut self) -> Result<(), LateMessage> {
        let _halt = HaltOnPanic(self.board);
        // A local copy, as the engines' stats lie side by side in memory.
        let mut stats = *self.stats;
        let result = self.turns(&mut stats);
        *self.stats = stats;
        result.inspect_err(|_| self.board.halt())
    }

    fn turns(&mut self, stats: &mut EngineStats) -> Result<(), LateMessage> {
        let mut pacer = Pacer::new(self.board.slack(self.index), self.has_core);
        let (mut batches, mut steps, start) = (Vec::new(), 0, *stats);
        let mut mark = Instant::now();
        let (mut period, mut period_start, mut reported_busy) = (FIRST_PERIOD, mark, stats.busy);
        loop {
            if let Some(pause) = pacer.pause_after(steps) {
                let (Pause::Sleep(length) | Pause::Spin(length)) = pause;
                self.board.pause(self.index, length, matches!(pause, Pause::Sleep(_)));
                let paused = lap(&mut mark);
                stats.step_delay += paused;
                pacer.paused(paused);
            }

            let Some(limit) = self.pass_guard(&mut batches, stats, &mut mark) else { return Ok(()) };
            let events = self.engine.events();
            steps = self.run_steps(limit, &mut batches)?;
            stats.steps += steps;
            stats.events += self.engine.events() - events;
            stats.busy += lap(&mut mark);

            if mark - period_start >= period {
                stats.reports += 1;
                // The channel is bounded, so a controller that is stuck writing records holds the engines.
                let _ = self.reports.send(Report {
                    engine: self.index,
                    steps: stats.steps - start.steps,
                    events: stats.events - start.events,
                    clock: self.engine.reached(),
                    period: mark - period_start,
                    busy: stats.busy - reported_busy,
                });
                (period, period_start, reported_busy) = (PERIOD.min(period * 2), mark, stats.busy);
            }
            pacer.delay = self.delays.try_iter().last().unwrap_or(pacer.delay);
        }
    }

    /// Returns the first step that is not safe yet, or nothing when the run is over.
    fn pass_guard(
        &self,
        batches: &mut Vec<Batch>,
        stats: &mut EngineStats,
        mark: &mut Instant,
    ) -> Option<u64> {
        loop {
            match self.board.admit(self.index, batches) {
                Admission::Run(limit) => return Some(limit),
                Admission::Over => return None,
                Admission::Wait => {
                    // An engine without nodes will not be needed again, so it leaves its core to others.
                    let spin = if self.has_core && self.engine.nodes() > 0 { SPIN } else { Duration::ZERO };
                    self.board.wait(self.index, spin);
                    stats.guard_wait += lap(mark);
                }
            }
        }
    }

    fn run_steps(&mut self, limit: u64, batches: &mut [Batch]) -> Result<u64, LateMessage> {
        if let Some(hook) = &self.options.before_steps {
            hook(self.index);
        }
        batches.iter_mut().try_for_each(|batch| self.engine.accept(batch))?;
        let steps = self.engine.run(limit, EVENTS_PER_TURN);
        let step_of = |time: Time| time.as_picos() / self.step.as_picos();
        if let Some(failure) = self.engine.failure() {
            self.board.fail_in(step_of(failure.time));
        }
        let next_step = self.engine.next_step().unwrap_or(IDLE);
        let (outboxes, records) = self.engine.output();
        self.parcels.resize_with(outboxes.len(), Batch::default);
        outboxes.iter_mut().zip(&mut self.parcels).for_each(|(outbox, parcel)| outbox.pour_into(parcel));
        let batches = self
            .parcels
            .iter_mut()
            .enumerate()
            .filter_map(|(to, batch)| Some((to, step_of(batch.earliest()?), batch)));
        self.board.publish(self.index, next_step, batches, records);
        Ok(steps)
    }
}

/// The time since `mark`, which moves to the present.
fn lap(mark: &mut Instant) -> Duration {
    let earlier = std::mem::replace(mark, Instant::now());
    *mark - earlier
}
