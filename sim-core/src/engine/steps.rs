//! One engine: runs its nodes a step at a time, bucket by bucket and node by node.

use crate::engine::node_slot::NodeSlot;
use crate::events::batch::Outbox;
use crate::events::calendar::Calendar;
use crate::events::event::{Event, Kind, Origin};
use crate::events::kernel::prefetch_start;
use crate::events::kernel::{Deferred, Kernel, Near, World};
use crate::events::order::Positions;
use crate::events::ready_queue::{InStepEvents, ReadyQueue};
use crate::events::{Batch, Failure, LateMessage, catch_panic};
use crate::messages::{Envelope, prefetch};
use crate::network::placement::{Block, Location, OwnNodes};
use crate::stats::metrics::{Recorded, Tally};
use crate::stats::{Distribution, Record};
use crate::units::{NodeId, Time};
use std::sync::Arc;
use strength_reduce::StrengthReducedU64;

/// About how many nodes stay in cache from one step to the next.
const CACHED_NODES: usize = 2_048;
/// The same for nodes and ports, with all that their models and queues hold.
const CACHED_WEIGHT: usize = 1_536;

/// Simulates a set of nodes. It never waits: whoever drives it decides when a step is safe.
// Engines lie side by side, and their threads must not share a cache line.
#[repr(align(128))]
pub struct Engine {
    pub(crate) kernel: Kernel,
    pub(crate) node_slots: Vec<NodeSlot>,
    blocks: Vec<Block>,
    ready: ReadyQueue,
    /// Whether the bucket has events for most ports, so that it pays to fetch each node ahead of its turn.
    is_dense: bool,
    outgrows_cache: bool,
    events: u64,
    /// The events of each node, while they are being counted.
    loads: Option<Vec<u32>>,
    /// The first step that may hold the end of an interval of the history.
    pub(super) reading_step: u64,
    /// No event is run from this time on, though it may be within a step.
    pub(super) stop_at: Time,
    /// The events of that step which come too late. They are out of the calendar, so that the step seems done.
    pub(super) postponed: Vec<Event>,
}

impl Engine {
    pub(crate) fn new(
        index: usize,
        engines: usize,
        world: &Arc<World>,
        locations: &Arc<[Location]>,
        nodes: OwnNodes,
        step: Time,
        distributions: usize,
    ) -> Self {
        let kernel = Kernel {
            now: Time::ZERO,
            node: NodeId(0),
            origin: Origin(0),
            envelope: Envelope::NONE,
            arrived_as: Envelope::NONE,
            holding: false,
            index: index as u16,
            step,
            per_step: StrengthReducedU64::new(step.as_picos()),
            step_start: Time::ZERO,
            step_end: Time::ZERO,
            near: Near::new(step),
            positions: Positions::new(step),
            end: world.end,
            seed: world.seed,
            warmup: world.warmup,
            locations: locations.clone(),
            world: world.clone(),
            calendar: Calendar::new(nodes.blocks.len(), nodes.count),
            in_step: InStepEvents::new(),
            deferred: Vec::new(),
            unfiled: Vec::new(),
            outbox: Outbox::new(engines),
            beyond_end: Vec::new(),
            last_activity: Time::ZERO,
            tally: Tally::default(),
            recorded: Recorded {
                reserved: vec![Distribution::default(); distributions],
                ..Recorded::default()
            },
            records: Vec::new(),
            intervals: world.intervals,
            history: Default::default(),
            failure: None,
        };
        // Engines may take turns on a core, so it is the whole network that counts.
        let weight = world.topology.nodes().len() + 2 * world.topology.links().len();
        Self {
            kernel,
            node_slots: Vec::with_capacity(nodes.count),
            blocks: nodes.blocks,
            ready: ReadyQueue::default(),
            is_dense: false,
            outgrows_cache: weight > CACHED_WEIGHT,
            events: 0,
            loads: None,
            reading_step: 0,
            stop_at: Time::NEVER,
            postponed: Vec::new(),
        }
    }

    /// How many nodes it has.
    pub fn nodes(&self) -> usize {
        self.node_slots.len()
    }

    /// How many events it has handled.
    pub fn events(&self) -> u64 {
        self.events
    }

    /// Starts or stops counting each node's events.
    pub fn count_loads(&mut self, on: bool) {
        if on != self.loads.is_some() {
            self.loads = on.then(|| vec![0; self.node_slots.len()]);
        }
    }

    /// Stops counting them, and returns each node's count.
    pub fn take_loads(&mut self) -> impl Iterator<Item = (NodeId, u32)> {
        self.node_slots
            .iter()
            .map(|node_slot| node_slot.state.id)
            .zip(self.loads.take().unwrap_or_default())
    }

    /// The end of the latest step that it ran.
    pub fn reached(&self) -> Time {
        self.kernel.step_end
    }

    /// The earliest step in which it has something to do. Step `n` begins at `n` times the width.
    #[inline]
    pub fn next_step(&self) -> Option<u64> {
        match self.ready.is_open() {
            true => Some(self.kernel.step_start.as_picos() / self.kernel.per_step),
            false => self.kernel.calendar.next_step(),
        }
    }

    /// The earliest failure among its nodes.
    pub fn failure(&self) -> Option<&Failure> {
        self.kernel.failure.as_ref()
    }

    /// Hands over what it has to send, in a batch for each engine that gets any.
    pub fn take_batches(&mut self, take: impl FnMut(usize, Batch)) {
        self.kernel.outbox.take_batches(take);
    }

    /// What its nodes have written, each node's in order.
    pub fn records(&mut self) -> &mut Vec<Record> {
        &mut self.kernel.records
    }

    /// Takes in messages from other engines.
    pub fn accept(&mut self, batches: &mut Vec<Batch>) -> Result<(), LateMessage> {
        if batches
            .iter()
            .any(|batch| batch.earliest() < self.reached())
        {
            let events = batches.drain(..).flat_map(Batch::into_parts).flatten();
            let late = events.min_by_key(|event| event.time).expect("one is due");
            let name = self.kernel.world.topology.names.of(late.to).to_string();
            return Err(LateMessage {
                name,
                time: late.time,
                reached: self.reached(),
            });
        }
        // Among many engines a batch is one short part, so the next batch is fetched while one is filed.
        let mut parts = batches.drain(..).flat_map(Batch::into_parts).peekable();
        parts.peek().inspect(|first| prefetch_start(first));
        while let Some(mut part) = parts.next() {
            parts.peek().inspect(|next| prefetch_start(next));
            self.kernel.schedule_all(&mut part);
            self.kernel.outbox.reuse(part);
        }
        Ok(())
    }

    /// Runs the steps before step `limit` that hold events, and returns how many it ran.
    ///
    /// It stops early after a failure or once it has handled `budget` events: between steps, or with much to send within one.
    pub fn run(&mut self, limit: u64, budget: u64) -> u64 {
        let enough = self.events.saturating_add(budget);
        let mut steps = 0;
        while let Err(message) = catch_panic(|| self.run_steps(limit, enough, &mut steps)) {
            self.kernel.fail(message);
            self.node_slots[self.kernel.locations[self.kernel.node.index()].slot as usize]
                .state
                .crash();
        }
        steps
    }

    /// Handles an event at once, though its step, which is one picosecond wide, may have been run.
    pub(crate) fn run_at_once(&mut self, event: Event) {
        self.kernel.reopen_at(event.time);
        self.kernel.schedule(event);
        self.ready.open_empty();
        self.run(0, 0);
    }

    fn run_steps(&mut self, limit: u64, enough: u64, steps: &mut u64) {
        loop {
            // A bucket is in hand here at the start of a step, or after a panic or an early stop.
            while self.ready.is_open() {
                self.run_bucket();
                self.next_bucket();
                if self.events >= enough && self.kernel.outbox.is_full() {
                    return;
                }
            }
            let go_on = self.events < enough && self.kernel.failure.is_none();
            let Some(step) = self.next_step().filter(|&step| step < limit && go_on) else {
                return;
            };
            if let Some(intervals) = self.kernel.intervals.filter(|_| step >= self.reading_step) {
                self.read_ports(step, intervals);
            }
            self.kernel.open_step(step, &mut self.ready.bucket);
            if self.kernel.step_end > self.stop_at {
                self.kernel.cut_step_at(self.stop_at);
            }
            self.next_bucket();
            *steps += 1;
        }
    }

    /// Takes up the open step's next bucket, if it has one.
    #[inline]
    fn next_bucket(&mut self) {
        let Some(block) = self.kernel.calendar.take_bucket(&mut self.ready.bucket) else {
            return;
        };
        if self.kernel.step_end == self.stop_at {
            let calendar = &mut self.kernel.calendar;
            calendar.split_off(&mut self.ready.bucket, self.stop_at, &mut self.postponed);
        }
        let block = &self.blocks[usize::from(block)];
        self.ready.open(block.clusters, &self.kernel);
        if let Some(loads) = &mut self.loads {
            for event in self
                .ready
                .bucket
                .runs()
                .flat_map(|run| &self.kernel.calendar.events()[run])
            {
                let load = &mut loads[self.kernel.locations[event.to.index()].slot as usize];
                *load = load.saturating_add(1);
            }
        }
        self.is_dense = self.ready.bucket.len as u64 * 2 >= block.weight && self.outgrows_cache;
    }

    #[inline]
    fn run_bucket(&mut self) {
        loop {
            self.run_events();
            let Some(deferred) = self.kernel.deferred.pop() else {
                break;
            };
            self.catch_up(deferred);
        }
        let kernel = &mut self.kernel;
        self.events += self.ready.close(kernel);
        if !kernel.unfiled.is_empty() {
            let mut unfiled = std::mem::take(&mut kernel.unfiled);
            kernel.schedule_all(&mut unfiled);
            kernel.unfiled = unfiled;
        }
    }

    #[inline]
    fn catch_up(&mut self, Deferred { node, source }: Deferred) {
        let kernel = &mut self.kernel;
        kernel.node = node;
        kernel.now = kernel.last_instant_of_step(kernel.step_start);
        kernel.origin = Origin::new(Kind::Depart, source);
        let slot = kernel.locations[node.index()].slot as usize;
        self.node_slots[slot].state.ports.on_wake(kernel);
    }

    #[inline(always)]
    fn run_events(&mut self) {
        let kernel = &mut self.kernel;
        let ready = &mut self.ready;
        while let Some(place) = ready.take(kernel) {
            let node = kernel.begin(place).to;
            let slot = kernel.locations[node.index()].slot as usize;
            let is_new_node = kernel.node != node;
            kernel.node = node;
            if is_new_node && self.is_dense {
                NodeSlot::warm_next(&self.node_slots[slot..]);
            } else if let Some(ahead) = ready
                .keys
                .get(ready.started + 6)
                .filter(|_| self.node_slots.len() > CACHED_NODES)
            {
                let slot = kernel.locations
                    [kernel.calendar.events()[ahead.place as usize].to.index()]
                .slot;
                prefetch(&self.node_slots, slot as usize);
            }
            self.node_slots[slot].handle(place, ready, kernel);
        }
    }
}
