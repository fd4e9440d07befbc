//! The guard, and the hand-off of batches between engines.
//!
//! Each engine's clock is the earliest step in which it has anything to do, counting the batches
//! that wait for it. An engine may run a step when no engine's clock is early enough to cause a
//! message that lands in it. Since a clock names the next event and not the last, engines jump over
//! idle time together. A batch and the clocks that it affects change under one lock, so a message in
//! transit is never overlooked.

#[cfg(all(test, feature = "loom"))]
use loom::sync::{Condvar, Mutex, MutexGuard, atomic::AtomicBool};
#[cfg(not(all(test, feature = "loom")))]
use std::sync::{Condvar, Mutex, MutexGuard, atomic::AtomicBool};

use paceline_core::events::Batch;
use paceline_core::stats::Record;
use paceline_core::units::Time;
use std::sync::{PoisonError, atomic::Ordering};
use std::time::{Duration, Instant};

pub(crate) type EngineGuard = Guard<Batch, Record>;

/// The clock of an engine that has nothing to do.
pub(crate) const IDLE: u64 = u64::MAX;

/// How many steps an engine may lead one that cannot reach it. Without a bound, stopping both at one
/// time could take as long as the whole run.
const UNCONNECTED_LEAD: u64 = 4096;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Activity {
    Working,
    Pausing,
    /// Held at the guard by this engine.
    WaitingFor(usize),
}

struct EngineSlot<B> {
    clock: u64,
    inbox: Vec<B>,
    inbox_clock: u64,
    activity: Activity,
    parked: bool,
}

struct State<B, R> {
    slots: Vec<EngineSlot<B>>,
    /// Emptied batches, whose memory is used again.
    spare: Vec<B>,
    records: Vec<R>,
    /// No step from this one on is run.
    end: u64,
    /// Records of this step and later ones are held back.
    failed_step: u64,
    halted: bool,
}

impl<B, R> State<B, R> {
    fn least_clock(&self) -> u64 {
        self.slots
            .iter()
            .map(|slot| slot.clock)
            .min()
            .unwrap_or(IDLE)
    }

    fn is_over(&self) -> bool {
        self.halted || self.least_clock() >= self.end
    }
}

/// The first step that an engine may not run yet.
struct Horizon {
    step: u64,
    /// The engine that is the reason.
    held_by: usize,
}

/// A batch on its way to an engine.
pub(crate) struct Delivery<'a, B> {
    pub to: usize,
    /// The step of its earliest message.
    pub step: u64,
    pub batch: &'a mut B,
}

/// The first step in which the engine or rank at a slot has something to do.
pub(crate) struct NextStep {
    pub slot: usize,
    pub step: u64,
}

/// How far some engines have got.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Standing {
    /// The least of their clocks.
    pub clock: u64,
    /// The step in which a model has failed, or `IDLE`.
    pub failed_step: u64,
}

/// Wakes one engine. It has a cache line of its own, as its engine spins on it.
#[repr(align(128))]
struct Bell {
    /// Only a hint to look again: all that an engine then reads is under the lock, so `Relaxed` will do.
    rung: AtomicBool,
    sleeper: Condvar,
}

pub(crate) enum Admission {
    /// The engine may run the steps before this one.
    Run(u64),
    Wait,
    Over,
}

/// What the engines of a run share. `B` is a batch and `R` a record.
pub(crate) struct Guard<B, R> {
    state: Mutex<State<B, R>>,
    bells: Vec<Bell>,
    /// The fewest steps in which one engine can affect another, or itself, by any chain of messages.
    distance: Vec<Vec<u64>>,
}

impl<B: Default, R> Guard<B, R> {
    /// `lookahead[from][to]` is in steps, at least 1, and `IDLE` where nothing can be sent.
    pub fn new(clocks: &[u64], mut lookahead: Vec<Vec<u64>>, end: u64) -> Self {
        let count = clocks.len();
        for via in 0..count {
            let onward = lookahead[via].clone();
            for row in &mut lookahead {
                let first = row[via];
                for (best, rest) in row.iter_mut().zip(&onward) {
                    *best = first.saturating_add(*rest).min(*best);
                }
            }
        }
        for (from, row) in lookahead.iter_mut().enumerate() {
            let unconnected = row
                .iter_mut()
                .enumerate()
                .filter(|(to, steps)| *to != from && **steps == IDLE);
            for (_, steps) in unconnected {
                *steps = UNCONNECTED_LEAD;
            }
        }
        let slot = |&clock| EngineSlot {
            clock,
            inbox: Vec::new(),
            inbox_clock: IDLE,
            activity: Activity::Working,
            parked: false,
        };
        let slots = clocks.iter().map(slot).collect();
        let state = State {
            slots,
            spare: Vec::new(),
            records: Vec::new(),
            end,
            failed_step: IDLE,
            halted: false,
        };
        let bells = (0..count)
            .map(|_| Bell {
                rung: AtomicBool::new(false),
                sleeper: Condvar::new(),
            })
            .collect();
        Self {
            state: Mutex::new(state),
            bells,
            distance: lookahead,
        }
    }

    fn lock(&self) -> MutexGuard<'_, State<B, R>> {
        // A panic halts the guard, and the other engines must still get in to see that.
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The first step of engine `to` that engine `from` could still affect.
    fn reach(&self, state: &State<B, R>, from: usize, to: usize) -> u64 {
        state.slots[from]
            .clock
            .saturating_add(self.distance[from][to])
    }

    fn horizon(&self, state: &State<B, R>, engine: usize) -> Horizon {
        let reaches = (0..state.slots.len()).map(|from| (self.reach(state, from, engine), from));
        let (step, held_by) = reaches.min().unwrap_or((IDLE, engine));
        Horizon {
            step: step.min(state.end),
            held_by,
        }
    }

    /// The guard. If the engine may run, its batches are put in `batches`, in place of emptied ones.
    pub fn admit(&self, engine: usize, batches: &mut Vec<B>) -> Admission {
        let mut state = self.lock();
        if state.is_over() {
            return Admission::Over;
        }
        let horizon = self.horizon(&state, engine);
        if state.slots[engine].clock >= horizon.step {
            self.bells[engine].rung.store(false, Ordering::Relaxed);
            self.hold(&mut state, engine, horizon.held_by);
            return Admission::Wait;
        }
        state.spare.append(batches);
        let slot = &mut state.slots[engine];
        batches.append(&mut slot.inbox);
        slot.inbox_clock = IDLE;
        Admission::Run(horizon.step.min(self.first_release(&state, engine)))
    }

    /// The first clock of an engine that lets another go on. If it ran past that before it published, the two
    /// would leap over each other for ever, with one always waiting.
    fn first_release(&self, state: &State<B, R>, engine: usize) -> u64 {
        let is_held = |&(other, slot): &(usize, &EngineSlot<B>)| {
            other != engine && slot.clock != IDLE && self.reach(state, engine, other) <= slot.clock
        };
        let held = state.slots.iter().enumerate().filter(is_held);
        held.map(|(other, slot)| slot.clock + 1 - self.distance[engine][other])
            .min()
            .unwrap_or(IDLE)
    }

    fn hold(&self, state: &mut State<B, R>, engine: usize, reason: usize) {
        state.slots[engine].activity = Activity::WaitingFor(reason);
        if state.slots[reason].activity == Activity::Pausing && state.slots[engine].clock != IDLE {
            self.ring(state, reason);
        }
    }

    fn ring(&self, state: &mut State<B, R>, engine: usize) {
        state.slots[engine].activity = Activity::Working;
        self.bells[engine].rung.store(true, Ordering::Relaxed);
        if state.slots[engine].parked {
            self.bells[engine].sleeper.notify_one();
        }
    }

    /// Waits after [`Admission::Wait`] until it is worth asking again, spinning at first.
    pub fn wait(&self, engine: usize, spin: Duration) {
        let bell = &self.bells[engine];
        if !spin_until(spin, || bell.rung.load(Ordering::Relaxed)) {
            let mut state = self.lock();
            state.slots[engine].parked = true;
            while state.slots[engine].activity != Activity::Working {
                state = bell
                    .sleeper
                    .wait(state)
                    .unwrap_or_else(PoisonError::into_inner);
            }
            state.slots[engine].parked = false;
        }
    }

    /// Pauses an engine that is ahead of another. The pause ends as soon as any engine waits for it.
    pub fn pause(&self, engine: usize, length: Duration, sleep: bool) {
        let mut state = self.lock();
        let bell = &self.bells[engine];
        let awaited = state
            .slots
            .iter()
            .any(|slot| slot.activity == Activity::WaitingFor(engine) && slot.clock != IDLE);
        if awaited || state.is_over() || state.slots[engine].clock <= state.least_clock() {
            return;
        }
        bell.rung.store(false, Ordering::Relaxed);
        state.slots[engine].activity = Activity::Pausing;
        state.slots[engine].parked = sleep;
        let mut state = if sleep {
            bell.sleeper
                .wait_timeout(state, length)
                .unwrap_or_else(PoisonError::into_inner)
                .0
        } else {
            drop(state);
            spin_until(length, || bell.rung.load(Ordering::Relaxed));
            self.lock()
        };
        state.slots[engine].activity = Activity::Working;
        state.slots[engine].parked = false;
    }

    /// Whether it is worth asking again, for an engine that has other things to do than to wait.
    pub fn is_rung(&self, engine: usize) -> bool {
        self.bells[engine].rung.load(Ordering::Relaxed)
    }

    /// Hands over batches, and sets the next step of some slots.
    pub fn publish<'a>(
        &self,
        next_steps: impl IntoIterator<Item = NextStep>,
        batches: impl Iterator<Item = Delivery<'a, B>>,
        records: &mut Vec<R>,
    ) where
        B: 'a,
    {
        let mut state = self.lock();
        for Delivery { to, step, batch } in batches {
            let empty = state.spare.pop().unwrap_or_default();
            let full = std::mem::replace(batch, empty);
            let slot = &mut state.slots[to];
            slot.inbox.push(full);
            slot.clock = slot.clock.min(step);
            slot.inbox_clock = slot.inbox_clock.min(step);
        }
        state.records.append(records);
        for NextStep { slot, step } in next_steps {
            state.slots[slot].clock = step.min(state.slots[slot].inbox_clock);
        }
        self.release(&mut state);
    }

    /// Wakes the engines that no longer need to wait.
    fn release(&self, state: &mut State<B, R>) {
        let over = state.is_over();
        for engine in 0..state.slots.len() {
            let clock = state.slots[engine].clock;
            match state.slots[engine].activity {
                Activity::Working => {}
                _ if over => self.ring(state, engine),
                Activity::WaitingFor(reason) if self.reach(state, reason, engine) > clock => {
                    let horizon = self.horizon(state, engine);
                    if clock < horizon.step {
                        self.ring(state, engine);
                    } else {
                        self.hold(state, engine, horizon.held_by);
                    }
                }
                Activity::WaitingFor(_) | Activity::Pausing => {}
            }
        }
    }

    /// Ends the run once every engine has finished `step`, in which a model failed.
    pub fn fail_in(&self, step: u64) {
        let mut state = self.lock();
        state.end = state.end.min(step + 1);
        state.failed_step = state.failed_step.min(step);
        self.release(&mut state);
    }

    /// Ends the run at once, with each engine wherever it has got to.
    pub fn halt(&self) {
        let mut state = self.lock();
        state.halted = true;
        self.release(&mut state);
    }

    /// Takes the records that engines have handed over, and returns the step before which there are no more.
    pub fn take_records(&self, records: &mut Vec<R>) -> u64 {
        let mut state = self.lock();
        records.append(&mut state.records);
        state.least_clock().min(state.failed_step)
    }

    /// The standing of the first so many slots.
    pub fn standing(&self, slots: usize) -> Standing {
        let state = self.lock();
        let clocks = state.slots[..slots].iter().map(|slot| slot.clock);
        Standing {
            clock: clocks.min().unwrap_or(IDLE),
            failed_step: state.failed_step,
        }
    }

    /// The batches that an engine had not taken when the run ended.
    pub fn take_inbox(&self, engine: usize) -> Vec<B> {
        std::mem::take(&mut self.lock().slots[engine].inbox)
    }

    /// How many steps an engine can fall behind before it holds another up.
    pub fn slack(&self, engine: usize) -> u64 {
        let others = self.distance[engine]
            .iter()
            .enumerate()
            .filter(|(to, _)| *to != engine);
        others.map(|(_, &steps)| steps).min().unwrap_or(0)
    }
}

/// Those of the batches, one for each engine, that are not empty. A step is `width` wide.
pub(crate) fn deliveries(
    batches: &mut [Batch],
    width: Time,
) -> impl Iterator<Item = Delivery<'_, Batch>> {
    batches
        .iter_mut()
        .enumerate()
        .filter_map(move |(to, batch)| {
            let step = batch.earliest()?.as_picos() / width.as_picos();
            Some(Delivery { to, step, batch })
        })
}

/// Spins until `done`, or for `most`; says which.
fn spin_until(most: Duration, done: impl Fn() -> bool) -> bool {
    /// After this long the engine that is awaited may be short of a core, perhaps of this one.
    const YIELD_AFTER: Duration = Duration::from_micros(20);
    let start = Instant::now();
    while !done() {
        match start.elapsed() {
            waited if waited >= most => return false,
            waited if waited >= YIELD_AFTER => std::thread::yield_now(),
            _ => std::hint::spin_loop(),
        }
    }
    true
}

#[cfg(all(test, feature = "loom"))]
mod interleavings;
