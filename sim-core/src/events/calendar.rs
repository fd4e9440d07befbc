//! Where events wait for their step: unsorted buckets in a hierarchical timing wheel.
//!
//! A near step has a bucket for each block of nodes, so that a bucket and its nodes fit in cache
//! together. Buckets are chains of small chunks from one arena; a chunk that was just emptied is the
//! next to be filled, while it is still in cache. Events for one step and node keep the order in
//! which they were added, which is what orders messages that one sender sends for one instant.

use crate::events::event::{Event, Header};
use crate::messages::prefetch;
use crate::units::Time;
use std::cmp::Reverse;
use std::mem;
use std::ops::Range;

pub(crate) const CHUNK: usize = 64;
const DIGIT_BITS: u32 = 8;
const SLOTS: usize = 1 << DIGIT_BITS;
/// From one block's chains to the next's. A power of two would put them all in the same few sets of the cache.
const STRIDE: usize = SLOTS + 40;
const LEVELS: usize = (u64::BITS / DIGIT_BITS) as usize;

#[derive(Clone, Copy, Default)]
struct Chain {
    first_chunk: u32,
    /// Where the next event goes in the arena; zero in an empty chain.
    tail: u32,
}

/// The events of one bucket, as a list of chunks.
#[derive(Default)]
pub(crate) struct Bucket {
    pub chunks: Vec<u32>,
    pub len: usize,
}

impl Bucket {
    /// The places of the events, in the order in which they were added, a chunk at a time.
    #[inline]
    pub fn runs(&self) -> impl Iterator<Item = Range<usize>> {
        let run = |(index, &chunk): (usize, &u32)| {
            chunk as usize * CHUNK..chunk as usize * CHUNK + CHUNK.min(self.len - index * CHUNK)
        };
        self.chunks.iter().enumerate().map(run)
    }
}

#[derive(Default)]
struct Arena {
    events: Vec<Event>,
    next_chunk: Vec<u32>,
    free_chunks: Vec<u32>,
}

impl Arena {
    #[inline]
    fn extend(&mut self, chain: &mut Chain) {
        let chunk = self.free_chunks.pop().unwrap_or_else(|| self.grow());
        match chain.tail {
            0 => chain.first_chunk = chunk,
            tail => self.next_chunk[(tail as usize - 1) / CHUNK] = chunk,
        }
        chain.tail = chunk * CHUNK as u32;
    }

    #[cold]
    fn grow(&mut self) -> u32 {
        assert!(
            self.events.len() + CHUNK < u32::MAX as usize,
            "an engine holds more than 2^32 events"
        );
        self.events.extend([const { Event::empty() }; CHUNK]);
        self.next_chunk.push(0);
        self.next_chunk.len() as u32 - 1
    }

    #[inline]
    fn list(&self, chain: Chain, bucket: &mut Bucket) {
        let last = chain.tail as usize - 1;
        let mut chunk = chain.first_chunk;
        bucket.chunks.clear();
        bucket.chunks.push(chunk);
        while chunk as usize != last / CHUNK {
            chunk = self.next_chunk[chunk as usize];
            bucket.chunks.push(chunk);
        }
        bucket.len = (bucket.chunks.len() - 1) * CHUNK + last % CHUNK + 1;
    }
}

pub(crate) struct Calendar {
    arena: Arena,
    /// The latest step that was opened. An event waits at the level of the highest digit in which
    /// its step differs from this.
    cursor: u64,
    /// The chains of each block, slot by slot.
    near: Vec<Chain>,
    near_blocks: Box<[Vec<u16>; SLOTS]>,
    /// Each slot above level 0, with its earliest step.
    far: Vec<(Chain, u64)>,
    occupied: [[u64; SLOTS / 64]; LEVELS],
}

impl Calendar {
    pub fn new(blocks: usize, nodes: usize) -> Self {
        let mut arena = Arena::default();
        // Room that is not used costs nothing, and to grow would need two copies at once.
        let _ = arena.events.try_reserve_exact(16 * nodes);
        Self {
            arena,
            cursor: 0,
            near: vec![Chain::default(); STRIDE * blocks],
            near_blocks: Box::new([const { Vec::new() }; SLOTS]),
            far: vec![(Chain::default(), u64::MAX); SLOTS * LEVELS],
            occupied: Default::default(),
        }
    }

    /// Makes room for an event, at the place in the arena that is returned.
    #[inline(always)]
    pub fn reserve(&mut self, step: u64, block: u16) -> usize {
        if (step ^ self.cursor) >> DIGIT_BITS != 0 {
            return self.reserve_far(step);
        }
        self.reserve_near(step as usize % SLOTS, block)
            .expect("the block is one of the engine's")
    }

    /// The slot of the step after the open one, and how many slots there are from it on.
    pub fn slots_ahead(&self) -> (usize, u64) {
        let next = self.cursor as usize % SLOTS + 1;
        (next, (SLOTS - next) as u64)
    }

    /// Makes room for an event in one of those slots, if the block is one of this calendar's.
    #[inline(always)]
    pub fn reserve_near(&mut self, slot: usize, block: u16) -> Option<usize> {
        let chain = self.near.get_mut(usize::from(block) * STRIDE + slot)?;
        let place = chain.tail as usize;
        if place.is_multiple_of(CHUNK) {
            return Some(self.extend_near(slot, block));
        }
        chain.tail += 1;
        prefetch(&self.arena.events, place + 1);
        Some(place)
    }

    #[cold]
    #[inline(never)]
    fn extend_near(&mut self, slot: usize, block: u16) -> usize {
        let chain = &mut self.near[usize::from(block) * STRIDE + slot];
        if chain.tail == 0 {
            self.near_blocks[slot].push(block);
            self.occupied[0][slot / 64] |= 1 << (slot % 64);
        }
        self.arena.extend(chain);
        chain.tail += 1;
        chain.tail as usize - 1
    }

    #[inline(never)]
    fn reserve_far(&mut self, step: u64) -> usize {
        let (level, slot) = self.far_slot(step);
        let (chain, earliest) = &mut self.far[level * SLOTS + slot];
        *earliest = step.min(*earliest);
        self.occupied[level][slot / 64] |= 1 << (slot % 64);
        if (chain.tail as usize).is_multiple_of(CHUNK) {
            self.arena.extend(chain);
        }
        chain.tail += 1;
        chain.tail as usize - 1
    }

    fn far_slot(&self, step: u64) -> (usize, usize) {
        let level = (step ^ self.cursor).ilog2() / DIGIT_BITS;
        (
            level as usize,
            (step >> (level * DIGIT_BITS)) as usize % SLOTS,
        )
    }

    /// The earliest step that holds an event.
    #[inline]
    pub fn next_step(&self) -> Option<u64> {
        let (word, bits) = self
            .occupied
            .as_flattened()
            .iter()
            .enumerate()
            .find(|(_, bits)| **bits != 0)?;
        let slot = word * 64 + bits.trailing_zeros() as usize;
        Some(if slot < SLOTS {
            self.cursor >> DIGIT_BITS << DIGIT_BITS | slot as u64
        } else {
            self.far[slot].1
        })
    }

    /// Moves on to `step`, which must be the next. `locate` gives an event's step and block.
    #[inline]
    pub fn open(&mut self, step: u64, scratch: &mut Bucket, locate: impl Fn(&Event) -> (u64, u16)) {
        if (step ^ self.cursor) >> DIGIT_BITS != 0 {
            self.cascade(step, scratch, locate);
        }
        self.cursor = step;
        let slot = step as usize % SLOTS;
        self.occupied[0][slot / 64] &= !(1 << (slot % 64));
        // The lowest block is taken first, so that nodes are read in the order in which they lie in memory.
        self.near_blocks[slot].sort_unstable_by_key(|&block| Reverse(block));
    }

    fn cascade(&mut self, step: u64, bucket: &mut Bucket, locate: impl Fn(&Event) -> (u64, u16)) {
        let (level, slot) = self.far_slot(step);
        let (chain, _) = mem::replace(
            &mut self.far[level * SLOTS + slot],
            (Chain::default(), u64::MAX),
        );
        self.occupied[level][slot / 64] &= !(1 << (slot % 64));
        self.cursor = step;
        self.arena.list(chain, bucket);
        for (run, &chunk) in bucket.runs().zip(&bucket.chunks) {
            for old in run {
                let event = self.event(old).detach();
                let (step, block) = locate(&event);
                let new = self.reserve(step, block);
                *self.event(new) = event;
            }
            self.arena.free_chunks.push(chunk);
        }
    }

    /// Lists one more bucket of the open step, and returns its block.
    #[inline]
    pub fn take_bucket(&mut self, bucket: &mut Bucket) -> Option<u16> {
        let slot = self.cursor as usize % SLOTS;
        let block = self.near_blocks[slot].pop()?;
        let chain = mem::take(&mut self.near[usize::from(block) * STRIDE + slot]);
        self.arena.list(chain, bucket);
        Some(block)
    }

    /// Moves the events from a time on out of a bucket. Both parts keep their order.
    #[cold]
    pub fn split_off(&mut self, bucket: &mut Bucket, from: Time, later: &mut Vec<Event>) {
        let place = |index: usize| bucket.chunks[index / CHUNK] as usize * CHUNK + index % CHUNK;
        let mut kept = 0;
        for index in 0..bucket.len {
            let event = self.event(place(index)).detach();
            if event.time < from {
                *self.event(place(kept)) = event;
                kept += 1;
            } else {
                later.push(event);
            }
        }
        bucket.len = kept;
        let unused = bucket.chunks.drain(kept.div_ceil(CHUNK)..);
        self.arena.free_chunks.extend(unused);
    }

    /// Gives back the chunks of a bucket whose events have been handled.
    #[inline]
    pub fn release(&mut self, bucket: &Bucket) {
        self.arena.free_chunks.extend(bucket.chunks.iter().copied());
    }

    /// Gives up a chunk for good: returns one of its places, and adds the others to `places`.
    #[cold]
    pub fn lend(&mut self, places: &mut Vec<u32>) -> u32 {
        let first = self.arena.grow() * CHUNK as u32;
        places.extend(first + 1..first + CHUNK as u32);
        first
    }

    pub fn events(&self) -> &[Event] {
        &self.arena.events
    }

    #[inline(always)]
    pub fn event(&mut self, place: usize) -> &mut Event {
        &mut self.arena.events[place]
    }

    /// Writes an event into a free place, with the message of the one at another place.
    #[inline(always)]
    pub fn move_message(&mut self, from: usize, to: usize, header: Header) {
        let events = &mut self.arena.events[..];
        // With this check first, the message is copied straight across.
        assert!(to < events.len());
        let payload = events[from].payload.detach();
        events[to].set_header(header).put(payload);
    }

    /// The chains that hold events.
    fn chains(&self) -> impl Iterator<Item = Chain> {
        let far = self.far.iter().map(|(chain, _)| chain);
        let chains = self.near.iter().chain(far).copied();
        chains.filter(|chain| chain.tail != 0)
    }

    /// Whether any waiting event passes a test.
    pub fn any(&self, test: impl Fn(&Event) -> bool) -> bool {
        let mut bucket = Bucket::default();
        self.chains().any(|chain| {
            self.arena.list(chain, &mut bucket);
            let mut places = bucket.runs().flatten();
            places.any(|place| test(&self.arena.events[place]))
        })
    }

    /// Hands over every waiting event.
    pub fn drain(mut self, mut take: impl FnMut(Event)) {
        let mut bucket = Bucket::default();
        for chain in Vec::from_iter(self.chains()) {
            self.arena.list(chain, &mut bucket);
            for place in bucket.runs().flatten() {
                take(self.arena.events[place].detach());
            }
        }
    }
}
