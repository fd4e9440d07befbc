//! How engines wait at the guard and pause for step delays, and who wakes them.

use super::primitives::{AtomicU8, AtomicUsize, Condvar, Mutex, fence};
use super::{Guard, IDLE};
use std::sync::PoisonError;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::{Duration, Instant};

const WORKING: u8 = 0;
const PAUSING: u8 = 1;
const SPINNING: u8 = 2;
const PARKED: u8 = 3;

/// Fences order all of this against the clocks, so its own accesses are relaxed.
pub(super) struct Sleeper {
    activity: AtomicU8,
    /// The inbound channel that last held the engine back, which is looked at first.
    holder: AtomicUsize,
    lock: Mutex<()>,
    condvar: Condvar,
}

impl Sleeper {
    pub fn new() -> Self {
        Self {
            activity: AtomicU8::new(WORKING),
            holder: AtomicUsize::new(0),
            lock: Mutex::new(()),
            condvar: Condvar::new(),
        }
    }

    fn is(&self, activity: u8) -> bool {
        self.activity.load(Relaxed) == activity
    }

    /// Wakes it from an activity, unless another thread has.
    fn wake_from(&self, activity: u8) {
        if self
            .activity
            .compare_exchange(activity, WORKING, Relaxed, Relaxed)
            .is_ok()
        {
            // It holds the lock from its last look until it sleeps.
            drop(self.lock.lock());
            self.condvar.notify_one();
        }
    }
}

/// An engine's wait at the guard, from [`Admission::Wait`](super::Admission::Wait) until this is dropped.
pub(crate) struct Waiter<'a, B, R> {
    guard: &'a Guard<B, R>,
    engine: usize,
    is_idle: bool,
    end: u64,
}

impl<B, R> Waiter<'_, B, R> {
    /// Whether it is worth asking again.
    pub fn is_over(&self) -> bool {
        self.guard.is_free(self.engine) || self.guard.end() != self.end
    }

    /// Waits until then, spinning at first.
    pub fn wait(self, spin: Duration) {
        if spin_until(spin, || self.is_over()) {
            return;
        }
        let sleeper = self.guard.sleeper(self.engine);
        let mut lock = sleeper.lock.lock().unwrap_or_else(PoisonError::into_inner);
        loop {
            sleeper.activity.store(PARKED, Relaxed);
            fence(SeqCst);
            if self.is_over() {
                return;
            }
            lock = sleeper
                .condvar
                .wait(lock)
                .unwrap_or_else(PoisonError::into_inner);
        }
    }
}

impl<B, R> Drop for Waiter<'_, B, R> {
    fn drop(&mut self) {
        self.guard
            .sleeper(self.engine)
            .activity
            .store(WORKING, Relaxed);
        if self.is_idle {
            self.guard.bounds.0.idle_engines.fetch_sub(1, Relaxed);
        }
    }
}

impl<B, R> Guard<B, R> {
    fn sleeper(&self, engine: usize) -> &Sleeper {
        &self.slots[engine].sleeper.0
    }

    /// Whether an engine that asked now would not be told to wait.
    fn is_free(&self, engine: usize) -> bool {
        if self.is_over() {
            return true;
        }
        let floor = self.floor();
        let due = self.due(engine);
        if due >= self.end().min(floor.saturating_add(self.lead)) {
            return false;
        }
        let inbound = &self.slots[engine].inbound;
        let holder = &self.sleeper(engine).holder;
        let first = holder.load(Relaxed);
        let mut in_turn = (first..inbound.len()).chain(0..first);
        let holding = in_turn.find(|&index| self.reach(&inbound[index], floor) <= due);
        if let Some(index) = holding.filter(|&index| index != first) {
            holder.store(index, Relaxed);
        }
        holding.is_none()
    }

    pub(super) fn wake_if_free(&self, engine: usize) {
        if self.sleeper(engine).is(PARKED) && self.is_free(engine) {
            self.sleeper(engine).wake_from(PARKED);
        }
    }

    pub(super) fn wake_neighbours(&self, engine: usize) {
        for channel in &self.slots[engine].outbound {
            self.wake_if_free(channel.to);
        }
    }

    pub(super) fn wake_all(&self) {
        fence(SeqCst);
        for engine in 0..self.slots.len() {
            self.sleeper(engine).wake_from(PARKED);
            self.sleeper(engine).wake_from(PAUSING);
        }
    }

    /// Begins a wait, and ends the pause of any neighbour that is the reason.
    pub fn begin_wait(&self, engine: usize) -> Waiter<'_, B, R> {
        let end = self.end();
        let due = self.due(engine);
        // If its clock is its next step, and the same holds for all who wait, the earliest of them is free.
        let is_idle =
            due != self.clock(engine) || due >= end.min(self.floor().saturating_add(self.lead));
        let idle_engines = &self.bounds.0.idle_engines;
        if is_idle {
            idle_engines.fetch_add(1, Relaxed);
        }
        self.sleeper(engine).activity.store(SPINNING, Relaxed);
        fence(SeqCst);
        if idle_engines.load(Relaxed) > 0 {
            self.raise_floor();
        }
        let floor = self.floor();
        for channel in self.slots[engine].inbound.iter().filter(|_| due != IDLE) {
            let neighbour = self.sleeper(channel.from);
            if neighbour.is(PAUSING) && self.reach(channel, floor) <= due {
                neighbour.wake_from(PAUSING);
            }
        }
        Waiter {
            guard: self,
            engine,
            is_idle,
            end,
        }
    }

    /// Whether an engine is ahead of a neighbour, and none waits for it.
    fn may_pause(&self, engine: usize) -> bool {
        let floor = self.floor();
        let own = self.due(engine);
        let outbound = &self.slots[engine].outbound;
        let is_ahead = match outbound.is_empty() {
            true => (0..self.slots.len()).any(|other| self.due(other) < own),
            false => outbound.iter().any(|channel| self.due(channel.to) < own),
        };
        let is_awaited = outbound.iter().any(|channel| {
            let neighbour = self.sleeper(channel.to);
            let due = self.due(channel.to);
            (neighbour.is(SPINNING) || neighbour.is(PARKED))
                && due != IDLE
                && self.reach(channel, floor) <= due
        });
        is_ahead && !is_awaited && !self.is_over()
    }

    /// Pauses an engine that is ahead of another. The pause ends as soon as a neighbour waits for it.
    pub fn pause(&self, engine: usize, length: Duration, sleep: bool) {
        let sleeper = self.sleeper(engine);
        sleeper.activity.store(PAUSING, Relaxed);
        fence(SeqCst);
        if self.may_pause(engine) {
            if sleep {
                let lock = sleeper.lock.lock().unwrap_or_else(PoisonError::into_inner);
                if sleeper.is(PAUSING) {
                    drop(sleeper.condvar.wait_timeout(lock, length));
                }
            } else {
                spin_until(length, || !sleeper.is(PAUSING));
            }
        }
        sleeper.activity.store(WORKING, Relaxed);
    }
}

/// Spins until `done`, or for `most`; says which.
fn spin_until(most: Duration, done: impl Fn() -> bool) -> bool {
    /// After this long the engine that is awaited may be short of a core, perhaps of this one.
    const YIELD_AFTER: Duration = Duration::from_micros(20);
    if most.is_zero() {
        return false;
    }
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
