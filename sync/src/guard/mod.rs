//! The guard, and the hand-off of batches between engines.
//!
//! Each engine publishes a clock: it will never again run an earlier step. It may run a step once the clock of each
//! neighbour, with the lookahead from there, is beyond it. That takes no lock, and reads only the neighbours.
//!
//! The clock of an engine that waits with nothing to do stands still. While there is such an engine, the others also
//! keep up the [floor](floor), over which all jump together, and which ends the run.

mod floor;
mod primitives;
mod waiting;

use paceline_core::events::Batch;
use paceline_core::stats::Record;
use primitives::{AtomicBool, AtomicU64, AtomicUsize, Queue, fence};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};
use waiting::Sleeper;

pub(crate) type EngineGuard = Guard<Batch, Record>;

/// The next step of an engine that has nothing to do.
pub(crate) const IDLE: u64 = u64::MAX;

/// How many steps an engine may lead one that cannot reach it. Without a bound, stopping both at one
/// time could take as long as the whole run.
const UNCONNECTED_LEAD: u64 = 4096;

/// That one engine can send to another, and the fewest steps that this takes, which is at least 1.
#[derive(Clone, Copy)]
pub(crate) struct Channel {
    pub from: usize,
    pub to: usize,
    pub lookahead: u64,
}

/// A lead that holds no connected engine back.
pub(crate) fn lead_for(channels: &[Channel]) -> u64 {
    let longest = channels.iter().map(|channel| channel.lookahead).max();
    longest
        .unwrap_or(0)
        .saturating_mul(2)
        .saturating_add(UNCONNECTED_LEAD)
}

/// Keeps what one thread writes out of the cache lines that another does.
#[repr(align(128))]
struct Padded<T>(T);

/// What only the engine itself writes.
struct Progress {
    /// It will never again run a step before this one. A release of it publishes the batches sent before.
    clock: AtomicU64,
    /// The first step in which it has something to do, leaving its inbox aside.
    next_step: AtomicU64,
    /// How often it has sent batches.
    sends: AtomicU64,
}

struct Inbox<B> {
    batches: Queue<B>,
    /// The step of their earliest message. It is lowered after a batch is pushed, and raised before they are popped.
    earliest: AtomicU64,
}

struct Slot<B> {
    progress: Padded<Progress>,
    inbox: Padded<Inbox<B>>,
    sleeper: Padded<Sleeper>,
    inbound: Vec<Channel>,
    outbound: Vec<Channel>,
}

/// What all engines read, and seldom any writes.
struct Bounds {
    /// No engine has anything to do before this step.
    floor: AtomicU64,
    /// No step from this one on is run.
    end: AtomicU64,
    /// Records of this step and later ones are held back.
    failed_step: AtomicU64,
    is_halted: AtomicBool,
    /// How many engines wait for the floor to rise.
    idle_engines: AtomicUsize,
    /// The engine that last kept the floor from rising. It is only a hint.
    laggard: AtomicUsize,
}

/// A batch on its way to an engine.
pub(crate) struct Delivery<B> {
    pub to: usize,
    /// The step of its earliest message.
    pub step: u64,
    pub batch: B,
}

pub(crate) enum Admission {
    /// The engine may run the steps before this one.
    Run(u64),
    Wait,
    Over,
}

/// What the engines of a run share. `B` is a batch and `R` a record.
pub(crate) struct Guard<B, R> {
    slots: Vec<Slot<B>>,
    bounds: Padded<Bounds>,
    /// How far beyond the floor an engine may run.
    lead: u64,
    records: Queue<Vec<R>>,
}

impl<B, R> Guard<B, R> {
    pub fn new(next_steps: &[u64], channels: &[Channel], lead: u64, end: u64) -> Self {
        let floor = next_steps.iter().copied().min().unwrap_or(IDLE);
        let slot = |&next_step| Slot {
            progress: Padded(Progress {
                clock: AtomicU64::new(floor),
                next_step: AtomicU64::new(next_step),
                sends: AtomicU64::new(0),
            }),
            inbox: Padded(Inbox {
                batches: Queue::new(),
                earliest: AtomicU64::new(IDLE),
            }),
            sleeper: Padded(Sleeper::new()),
            inbound: Vec::new(),
            outbound: Vec::new(),
        };
        let mut slots = Vec::from_iter(next_steps.iter().map(slot));
        for &channel in channels {
            slots[channel.to].inbound.push(channel);
            slots[channel.from].outbound.push(channel);
        }
        Self {
            slots,
            bounds: Padded(Bounds {
                floor: AtomicU64::new(floor),
                end: AtomicU64::new(end),
                failed_step: AtomicU64::new(IDLE),
                is_halted: AtomicBool::new(false),
                idle_engines: AtomicUsize::new(0),
                laggard: AtomicUsize::new(0),
            }),
            lead,
            records: Queue::new(),
        }
    }

    fn floor(&self) -> u64 {
        self.bounds.0.floor.load(Acquire)
    }

    fn end(&self) -> u64 {
        self.bounds.0.end.load(Relaxed)
    }

    fn is_over(&self) -> bool {
        self.bounds.0.is_halted.load(Relaxed) || self.floor() >= self.end()
    }

    fn clock(&self, engine: usize) -> u64 {
        self.slots[engine].progress.0.clock.load(Acquire)
    }

    /// The first step in which an engine has something to do, counting its inbox.
    fn due(&self, engine: usize) -> u64 {
        // In this order, as an engine lowers its next step before it empties its inbox.
        let arriving = self.slots[engine].inbox.0.earliest.load(Acquire);
        arriving.min(self.slots[engine].progress.0.next_step.load(Acquire))
    }

    /// The first step in which a message that is yet to be sent over a channel could arrive.
    fn reach(&self, channel: &Channel, floor: u64) -> u64 {
        self.clock(channel.from)
            .max(floor)
            .saturating_add(channel.lookahead)
    }

    /// The first step that an engine may not run yet. All batches for earlier ones are in its inbox afterwards.
    fn horizon(&self, engine: usize) -> u64 {
        let floor = self.floor();
        let reaches = self.slots[engine]
            .inbound
            .iter()
            .map(|channel| self.reach(channel, floor));
        reaches.fold(floor.saturating_add(self.lead), u64::min)
    }

    /// The guard. If the engine may run, its batches are added to `batches`.
    pub fn admit(&self, engine: usize, batches: &mut Vec<B>) -> Admission {
        if self.is_over() {
            return Admission::Over;
        }
        let horizon = self.horizon(engine);
        let due = self.due(engine);
        if self.raise_clock(engine, due.min(horizon)) {
            fence(SeqCst);
            self.wake_neighbours(engine);
        }
        let limit = horizon.min(self.end());
        if due >= limit {
            return Admission::Wait;
        }
        self.take_inbox(engine, batches);
        Admission::Run(limit.min(self.first_release(engine, due)))
    }

    /// Says whether it rose.
    fn raise_clock(&self, engine: usize, step: u64) -> bool {
        let clock = &self.slots[engine].progress.0.clock;
        let rises = step > clock.load(Relaxed);
        if rises {
            clock.store(step, Release);
        }
        rises
    }

    /// Takes the batches that have come for an engine.
    pub fn take_inbox(&self, engine: usize, batches: &mut Vec<B>) {
        let Slot {
            progress, inbox, ..
        } = &self.slots[engine];
        let mut earliest = inbox.0.earliest.load(Acquire);
        while earliest != IDLE {
            let next_step = progress.0.next_step.load(Relaxed);
            progress.0.next_step.store(next_step.min(earliest), Release);
            match inbox
                .0
                .earliest
                .compare_exchange(earliest, IDLE, AcqRel, Acquire)
            {
                Ok(_) => return batches.extend(std::iter::from_fn(|| inbox.0.batches.pop())),
                Err(lower) => earliest = lower,
            }
        }
    }

    /// The first clock of an engine that lets a neighbour go on. If it ran past that before it published, the two
    /// would leap over each other for ever, with one always waiting.
    fn first_release(&self, engine: usize, clock: u64) -> u64 {
        let release = |channel: &Channel| {
            let due = self.due(channel.to);
            let is_held = due != IDLE && clock.saturating_add(channel.lookahead) <= due;
            is_held.then(|| due + 1 - channel.lookahead)
        };
        self.slots[engine]
            .outbound
            .iter()
            .filter_map(release)
            .min()
            .unwrap_or(IDLE)
    }

    /// Hands over an engine's batches and records, and says when it next has something to do.
    pub fn publish(
        &self,
        engine: usize,
        next_step: u64,
        deliveries: impl IntoIterator<Item = Delivery<B>>,
        records: &mut Vec<R>,
    ) {
        self.add_records(records);
        let progress = &self.slots[engine].progress.0;
        let mut has_sent = false;
        for Delivery { to, step, batch } in deliveries {
            let inbox = &self.slots[to].inbox.0;
            inbox.batches.push(batch);
            inbox.earliest.fetch_min(step, AcqRel);
            has_sent = true;
        }
        if has_sent {
            progress
                .sends
                .store(progress.sends.load(Relaxed) + 1, Release);
        }
        progress.next_step.store(next_step, Release);
        let horizon = self.horizon(engine);
        self.raise_clock(engine, self.due(engine).min(horizon));
        // Either an engine that goes to sleep sees all this, or this sees that it sleeps.
        fence(SeqCst);
        self.wake_neighbours(engine);
        if self.bounds.0.idle_engines.load(Relaxed) > 0 {
            self.raise_floor();
        }
    }

    pub fn add_records(&self, records: &mut Vec<R>) {
        if !records.is_empty() {
            self.records.push(std::mem::take(records));
        }
    }

    /// Takes the records that engines have handed over, and returns the step before which there are no more.
    pub fn take_records(&self, records: &mut Vec<R>) -> u64 {
        let clocks = (0..self.slots.len()).map(|engine| self.clock(engine));
        let settled = clocks.min().unwrap_or(IDLE).max(self.floor());
        while let Some(mut more) = self.records.pop() {
            records.append(&mut more);
        }
        settled.min(self.failed_step())
    }

    /// The step in which a model has failed, or `IDLE`.
    pub fn failed_step(&self) -> u64 {
        self.bounds.0.failed_step.load(Relaxed)
    }

    /// Ends the run once every engine has finished `step`, in which a model failed.
    pub fn fail_in(&self, step: u64) {
        self.bounds.0.failed_step.fetch_min(step, Relaxed);
        self.bounds.0.end.fetch_min(step + 1, Relaxed);
        self.wake_all();
    }

    /// Ends the run at once, with each engine wherever it has got to.
    pub fn halt(&self) {
        self.bounds.0.is_halted.store(true, Relaxed);
        self.wake_all();
    }

    /// How many steps an engine can fall behind before it holds another up.
    pub fn slack(&self, engine: usize) -> u64 {
        let lookaheads = self.slots[engine]
            .outbound
            .iter()
            .map(|channel| channel.lookahead);
        lookaheads.fold(self.lead, u64::min)
    }
}

#[cfg(all(test, feature = "loom"))]
mod interleavings;
