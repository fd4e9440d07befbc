//! The bucket that is being run: its events in order, merged with those that fall due on the way.

use crate::events::calendar::{Bucket, CHUNK, Calendar};
use crate::events::kernel::Kernel;
use crate::events::order::{Key, Sorter, Turn};
use crate::messages::prefetch;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// Events that nodes add inside the running step: their own, and those within a cluster.
#[derive(Default)]
pub(crate) struct InStepEvents {
    /// Each one's turn, how many came before it, and its place in the calendar's arena.
    heap: BinaryHeap<Reverse<(Turn, u64, u32)>>,
    added: u64,
    free_places: Vec<u32>,
    /// The place of the one that is running.
    running: Option<u32>,
}

impl InStepEvents {
    /// Makes room for an event. `key` is given its place.
    pub fn reserve(&mut self, calendar: &mut Calendar, key: impl FnOnce(u32) -> Key) -> usize {
        let place = self
            .free_places
            .pop()
            .unwrap_or_else(|| calendar.lend(&mut self.free_places));
        self.added += 1;
        self.heap
            .push(Reverse((key(place).turn(), self.added, place)));
        place as usize
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.heap.is_empty()
    }

    #[inline(always)]
    pub fn comes_before(&self, key: &Key) -> bool {
        self.heap
            .peek()
            .is_some_and(|Reverse((first, ..))| *first < key.turn())
    }

    fn take(&mut self) -> Option<usize> {
        let Reverse((.., place)) = self.heap.pop()?;
        self.free_places.extend(self.running.replace(place));
        Some(place as usize)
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
        let width = kernel.step.as_picos();
        let seed = kernel.seed;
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
                let position =
                    locations[event.to.index()].position(event.time.as_picos() - start, width);
                *key = Key::new(position, seed, event.time, event.origin, place as u32);
            }
            keys = rest;
        }
        self.sorter
            .sort(&mut self.keys, u64::from(clusters) * width);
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
    pub fn take(&mut self, in_step: &mut InStepEvents) -> Option<usize> {
        match self.keys.get(self.started) {
            Some(key) if !in_step.comes_before(key) => {
                self.started += 1;
                Some(key.place as usize)
            }
            _ => in_step.take(),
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
