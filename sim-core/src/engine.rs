//! One engine: runs its nodes a step at a time, bucket by bucket and node by node.

use crate::calendar::{Bucket, Calendar};
use crate::event::{Event, Origin};
use crate::kernel::{Imminent, Kernel, World};
use crate::layout::Home;
use crate::metrics::{Recorded, Tally};
use crate::node::Resident;
use crate::order::{Key, Sorter};
use crate::{Distribution, Envelope, Failure, LateMessage, NodeId, Record, Time, failure};
use std::cmp::Reverse;
use std::sync::Arc;
use strength_reduce::StrengthReducedU64;

/// Messages on their way from one engine to another. An emptied batch keeps its memory for reuse.
pub struct Batch {
    events: Vec<Event>,
    earliest: Time,
}

impl Default for Batch {
    fn default() -> Self {
        Self { events: Vec::new(), earliest: Time::NEVER }
    }
}

impl Batch {
    /// When the first of the messages is due, if there is any.
    pub fn earliest(&self) -> Option<Time> {
        (!self.events.is_empty()).then_some(self.earliest)
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, event: Event) {
        self.earliest = self.earliest.min(event.time);
        self.events.push(event);
    }
}

/// Simulates a set of nodes. It never waits: whoever drives it decides when a step is safe.
// Engines lie side by side, and their threads must not share a cache line.
#[repr(align(128))]
pub struct Engine {
    pub(crate) kernel: Kernel,
    pub(crate) residents: Vec<Resident>,
    /// How many clusters each block has.
    blocks: Vec<u16>,
    bucket: Bucket,
    keys: Vec<Key>,
    /// How many of `keys` have been started, so that a bucket can go on after a panic.
    started: usize,
    sorter: Sorter,
    events: u64,
}

impl Engine {
    pub(crate) fn new(
        index: usize,
        engines: usize,
        world: &Arc<World>,
        homes: &Arc<[Home]>,
        blocks: Vec<u16>,
        step: Time,
        distributions: usize,
    ) -> Self {
        let kernel = Kernel {
            now: Time::ZERO,
            node: NodeId(0),
            origin: Origin(0),
            envelope: Envelope::NONE,
            holding: false,
            index: index as u16,
            step,
            per_step: StrengthReducedU64::new(step.as_picos()),
            step_start: Time::ZERO,
            step_end: Time::ZERO,
            end: world.end,
            seed: world.seed,
            warmup: world.warmup,
            homes: homes.clone(),
            world: world.clone(),
            calendar: Calendar::new(blocks.len()),
            imminent: Imminent::default(),
            outboxes: (0..engines).map(|_| Batch::default()).collect(),
            last_activity: Time::ZERO,
            tally: Tally::default(),
            recorded: Recorded {
                reserved: vec![Distribution::default(); distributions],
                ..Recorded::default()
            },
            records: Vec::new(),
            failure: None,
        };
        let (bucket, sorter) = Default::default();
        Self {
            kernel,
            residents: Vec::new(),
            blocks,
            bucket,
            keys: Vec::new(),
            started: 0,
            sorter,
            events: 0,
        }
    }

    /// How many nodes it has.
    pub fn nodes(&self) -> usize {
        self.residents.len()
    }

    /// How many events it has handled.
    pub fn events(&self) -> u64 {
        self.events
    }

    /// The end of the latest step that it ran.
    pub fn reached(&self) -> Time {
        self.kernel.step_end
    }

    /// The earliest step in which it has something to do. Step `n` begins at `n` times the width.
    #[inline]
    pub fn next_step(&self) -> Option<u64> {
        self.kernel.calendar.next_step()
    }

    /// The earliest failure among its nodes.
    pub fn failure(&self) -> Option<&Failure> {
        self.kernel.failure.as_ref()
    }

    /// What it has to send to each engine, and what its nodes have written, each node's in order.
    pub fn output(&mut self) -> (&mut [Batch], &mut Vec<Record>) {
        (&mut self.kernel.outboxes, &mut self.kernel.records)
    }

    /// Takes in messages from another engine, and empties the batch.
    pub fn accept(&mut self, batch: &mut Batch) -> Result<(), LateMessage> {
        batch.earliest = Time::NEVER;
        for event in batch.events.drain(..) {
            if event.time < self.reached() {
                let name = self.kernel.world.topology.names.of(event.to).to_string();
                return Err(LateMessage { name, time: event.time, reached: self.reached() });
            }
            self.kernel.schedule(event);
        }
        Ok(())
    }

    /// Runs the steps before step `limit` that hold events, and returns how many it ran.
    ///
    /// It stops early, between steps, after a failure or once it has handled `budget` events.
    pub fn run(&mut self, limit: u64, budget: u64) -> u64 {
        let (enough, mut steps) = (self.events.saturating_add(budget), 0);
        while let Err(message) = failure::catch(|| self.run_steps(limit, enough, &mut steps)) {
            self.kernel.fail(message);
            self.residents[self.kernel.homes[self.kernel.node.index()].slot as usize].state.crash();
        }
        steps
    }

    fn run_steps(&mut self, limit: u64, enough: u64, steps: &mut u64) {
        loop {
            // A bucket is in hand here at the start of a step, or after a panic.
            while !self.keys.is_empty() {
                self.run_bucket();
                self.kernel.calendar.release(&self.bucket);
                self.next_bucket();
            }
            let go_on = self.events < enough && self.kernel.failure.is_none();
            let Some(step) = self.next_step().filter(|&step| step < limit && go_on) else { return };
            self.open(step);
            self.next_bucket();
            *steps += 1;
        }
    }

    #[inline]
    fn open(&mut self, step: u64) {
        let kernel = &mut self.kernel;
        kernel.step_start = kernel.step * step;
        kernel.step_end = kernel.step_start.saturating_add(kernel.step);
        let (homes, per_step) = (&kernel.homes, kernel.per_step);
        let locate = |event: &Event| (event.time.as_picos() / per_step, homes[event.to.index()].block);
        kernel.calendar.open(step, &mut self.bucket, locate);
    }

    /// Sorts the keys of the open step's next bucket, if it has one.
    #[inline]
    fn next_bucket(&mut self) {
        let kernel = &mut self.kernel;
        self.keys.clear();
        self.started = 0;
        let Some(block) = kernel.calendar.take_bucket(&mut self.bucket) else { return };
        let (homes, seed, start) = (&kernel.homes[..], kernel.seed, kernel.step_start.as_picos());
        for events in self.bucket.slices(kernel.calendar.events()) {
            let ordinals = self.keys.len() as u32..;
            self.keys.extend(events.iter().zip(ordinals).map(|(event, ordinal)| {
                let cluster = homes[event.to.index()].cluster;
                Key::new(cluster, event.time.as_picos() - start, seed, event.time, event.origin, ordinal)
            }));
        }
        self.sorter.sort(&mut self.keys, self.blocks[usize::from(block)].into(), kernel.step);
        kernel.imminent.next_ordinal = self.keys.len() as u32;
        self.events += self.keys.len() as u64;
    }

    #[inline]
    fn run_bucket(&mut self) {
        while let Some(&key) = self.keys.get(self.started) {
            if self.kernel.imminent.heap.peek().is_some_and(|Reverse((first, _))| *first < key) {
                self.run_imminent();
            } else {
                self.started += 1;
                self.handle(self.bucket.place(key.ordinal()));
            }
        }
        while !self.kernel.imminent.heap.is_empty() {
            self.run_imminent();
        }
    }

    #[inline(never)]
    fn run_imminent(&mut self) {
        if let Some(Reverse((_, place))) = self.kernel.imminent.heap.pop() {
            self.events += 1;
            self.handle(place as usize);
            self.kernel.imminent.free_places.push(place);
        }
    }

    #[inline(always)]
    fn handle(&mut self, place: usize) {
        let to = self.kernel.calendar.event(place).to;
        self.residents[self.kernel.homes[to.index()].slot as usize].handle(place, &mut self.kernel);
    }
}
