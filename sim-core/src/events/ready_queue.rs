//! The bucket that is being run: its events in order, merged with those that fall due on the way.

use crate::events::calendar::{Bucket, CHUNK, Calendar};
use crate::events::kernel::Kernel;
use crate::events::order::{Key, Sorter, Turn};
use crate::messages::prefetch;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// Events that nodes add inside the running step: their own, and those within a cluster.
pub(crate) struct InStepEvents {
    /// Each one's turn, how many came before it, and its place in the calendar's arena.
    heap: BinaryHeap<Reverse<(Turn, u64, u32)>>,
    /// The position of the first, or `NONE`.
    first_position: u32,
    added: u64,
    free_places: Vec<u32>,
    /// The place of the one that is running.
    running: Option<u32>,
}

impl InStepEvents {
    /// It is above every position.
    const NONE: u32 = u32::MAX;

    pub fn new() -> Self {
        Self {
            heap: BinaryHeap::new(),
            first_position: Self::NONE,
            added: 0,
            free_places: Vec::new(),
            running: None,
        }
    }

    /// Makes room for an event, and returns its place.
    #[inline]
    pub fn reserve(&mut self, calendar: &mut Calendar, turn: Turn) -> usize {
        let place = self
            .free_places
            .pop()
            .unwrap_or_else(|| calendar.lend(&mut self.free_places));
        self.added += 1;
        self.first_position = self.first_position.min(turn.position());
        self.heap.push(Reverse((turn, self.added, place)));
        place as usize
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.first_position == Self::NONE
    }

    fn first(&self) -> Option<Turn> {
        self.heap.peek().map(|Reverse((turn, ..))| *turn)
    }

    #[inline]
    fn take(&mut self) -> Option<usize> {
        let Reverse((.., place)) = self.heap.pop()?;
        self.first_position = self.first().map_or(Self::NONE, Turn::position);
        if let Some(finished) = self.running.replace(place) {
            self.free_places.push(finished);
        }
        Some(place as usize)
    }
}

impl Kernel {
    #[inline(always)]
    fn turn_of(&self, key: Key) -> Turn {
        let event = &self.calendar.events()[key.place as usize];
        Turn::new(key.position, self.seed, event.time, event.origin)
    }

    /// Whether an event that was added inside the step comes before one of the bucket.
    #[inline(always)]
    pub fn has_event_before(&self, key: Key) -> bool {
        let first = self.in_step.first_position;
        first <= key.position && (first < key.position || self.wins_tie_with(key))
    }

    #[inline(never)]
    fn wins_tie_with(&self, key: Key) -> bool {
        self.in_step
            .first()
            .is_some_and(|first| first < self.turn_of(key))
    }
}

/// The place of a packet's event, and the port that it is to leave by.
#[derive(Clone, Copy, Default)]
pub(crate) struct Passing {
    pub place: u32,
    pub port: u32,
}

/// The running event and some that follow it in the bucket, all of which their node only passes on.
pub(crate) struct Transit<'a> {
    pub packets: &'a [Passing],
    /// The bucket's count, in which the first is already.
    pub started: &'a mut usize,
}

impl Transit<'_> {
    /// Calls `pass` with each one's place and port at its time, until that adds an event to the step.
    #[inline(always)]
    pub fn for_each(self, kernel: &mut Kernel, mut pass: impl FnMut(usize, usize, &mut Kernel)) {
        for &Passing { place, port } in self.packets {
            kernel.now = kernel.calendar.event(place as usize).time;
            pass(place as usize, port as usize, kernel);
            if !kernel.in_step.is_empty() {
                return;
            }
            *self.started += 1;
        }
        *self.started -= 1;
    }
}

#[derive(Default)]
pub(crate) struct ReadyQueue {
    pub bucket: Bucket,
    pub keys: Vec<Key>,
    /// How many of `keys` have been started, so that a bucket can go on after a panic.
    pub started: usize,
    open: bool,
    sorter: Sorter,
    /// Room for the packets that a node only passes on.
    pub passing: [Passing; 32],
}

impl ReadyQueue {
    /// Whether a bucket is in hand.
    #[inline]
    pub fn is_open(&self) -> bool {
        self.open
    }

    /// Puts the events of `self.bucket`, whose block has so many clusters, in order.
    #[inline]
    pub fn open(&mut self, clusters: u16, kernel: &Kernel) {
        let start = kernel.step_start.as_picos();
        let positions = kernel.positions;
        let events = kernel.calendar.events();
        let locations = &kernel.locations[..];
        self.keys.resize(self.bucket.len, Key::default());
        self.open = true;
        let mut keys = &mut self.keys[..];
        for (index, run) in self.bucket.runs().enumerate() {
            // The processor cannot guess where the next chunk is.
            let ahead = self
                .bucket
                .chunks
                .get(index + 1)
                .map_or(run.start, |&chunk| chunk as usize * CHUNK)
                .wrapping_sub(run.start);
            let (filled, rest) = keys.split_at_mut(run.len());
            for ((key, event), place) in filled.iter_mut().zip(&events[run.clone()]).zip(run) {
                prefetch(events, place.wrapping_add(ahead));
                let cluster = locations[event.to.index()].cluster;
                *key = Key {
                    position: positions.of(cluster, event.time.as_picos() - start),
                    place: place as u32,
                };
            }
            keys = rest;
        }
        self.sorter
            .sort(&mut self.keys, positions.of(clusters, 0), |key| {
                kernel.turn_of(key)
            });
        self.started = 0;
    }

    /// Opens a bucket without events, so that those within the step are run.
    pub fn open_empty(&mut self) {
        *self = Self {
            open: true,
            ..Self::default()
        };
    }

    /// Takes the next event, and returns its place.
    #[inline]
    pub fn take(&mut self, kernel: &mut Kernel) -> Option<usize> {
        match self.keys.get(self.started) {
            Some(&key) if !kernel.has_event_before(key) => {
                self.started += 1;
                Some(key.place as usize)
            }
            _ => kernel.in_step.take(),
        }
    }

    /// Gives the bucket up, and returns how many events it had.
    #[inline]
    pub fn close(&mut self, kernel: &mut Kernel) -> u64 {
        kernel.calendar.release(&self.bucket);
        self.open = false;
        self.bucket.len as u64 + std::mem::take(&mut kernel.in_step.added)
    }
}
