//! Messages that pass from one engine to another.

use crate::events::event::Event;
use crate::messages::prefetch;
use crate::units::Time;
use std::mem;

/// Messages on their way from one engine to another, in the order of sending.
pub struct Batch {
    /// The parts that are full, and the one that is being filled.
    full: Vec<Vec<Event>>,
    last: Vec<Event>,
    count: usize,
    earliest: Time,
}

impl Batch {
    pub(crate) fn with_capacity(count: usize) -> Self {
        Self {
            full: Vec::new(),
            last: Vec::with_capacity(count),
            count: 0,
            earliest: Time::NEVER,
        }
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, event: Event) -> &mut Event {
        self.push_due(event.time, event)
    }

    #[inline(always)]
    fn push_due(&mut self, time: Time, event: Event) -> &mut Event {
        self.earliest = self.earliest.min(time);
        self.count += 1;
        prefetch(&self.last, self.last.len() + 2);
        self.last.push_mut(event)
    }

    pub(crate) fn into_parts(self) -> impl Iterator<Item = Vec<Event>> {
        self.full.into_iter().chain([self.last])
    }

    /// When the first of the messages is due.
    pub fn earliest(&self) -> Time {
        self.earliest
    }

    /// How many messages it has.
    pub fn count(&self) -> usize {
        self.count
    }
}

/// An engine's messages for all others. It writes them into the parts that it has just emptied, which are in its cache.
pub(crate) struct Outbox {
    /// By engine.
    batches: Box<[Batch]>,
    /// The engines that any are for.
    receivers: Vec<u16>,
    count: usize,
    spares: Vec<Vec<Event>>,
}

impl Outbox {
    /// How many events a new part has room for. Parts of one size can all be used again.
    const PART: usize = 32;
    /// Between turns an engine keeps room for no more events than this, however many others it sends to.
    const MOST_SPARE_ROOM: usize = 4_096;
    /// So many events for each receiver are handed over even within a step, so that batches stay small.
    const FULL_BATCH: usize = 1_024;

    pub fn new(engines: usize) -> Self {
        Self {
            batches: (0..engines).map(|_| Batch::with_capacity(0)).collect(),
            receivers: Vec::new(),
            count: 0,
            spares: Vec::new(),
        }
    }

    /// With one other engine, a single part stays here and is copied out. One long copy is far quicker than
    /// writing one by one to memory that another core has written.
    fn copies(&self) -> bool {
        self.batches.len() == 2
    }

    /// Takes an emptied part, to send in.
    pub fn reuse(&mut self, part: Vec<Event>) {
        self.spares.push(part);
    }

    pub fn is_full(&self) -> bool {
        self.count > Self::FULL_BATCH * self.receivers.len()
    }

    /// Makes room for an event that is due at a time.
    #[inline(always)]
    pub fn reserve(&mut self, engine: u16, time: Time) -> &mut Event {
        let batch = &self.batches[usize::from(engine)];
        if batch.count == 0 || batch.last.len() == batch.last.capacity() {
            self.extend(engine);
        }
        self.count += 1;
        self.batches[usize::from(engine)].push_due(time, Event::empty())
    }

    #[inline(never)]
    fn extend(&mut self, engine: u16) {
        let copies = self.copies();
        let batch = &mut self.batches[usize::from(engine)];
        if batch.count == 0 {
            self.receivers.push(engine);
        }
        if !copies {
            let spare = self.spares.pop();
            let part = spare.unwrap_or_else(|| Vec::with_capacity(Self::PART));
            for place in 0..4 {
                prefetch(&part, place);
            }
            let filled = mem::replace(&mut batch.last, part);
            batch.full.extend((batch.count > 0).then_some(filled));
        }
    }

    /// Empties it into a batch for each engine that gets any.
    pub fn take_batches(&mut self, mut take: impl FnMut(usize, Batch)) {
        let copies = self.copies();
        for engine in self.receivers.drain(..).map(usize::from) {
            let mut batch = mem::replace(&mut self.batches[engine], Batch::with_capacity(0));
            if copies {
                let spare = self.spares.pop();
                let mut copy = spare
                    .filter(|spare| spare.capacity() >= batch.count)
                    .unwrap_or_else(|| Vec::with_capacity(batch.count));
                copy.append(&mut batch.last);
                self.batches[engine].last = mem::replace(&mut batch.last, copy);
            }
            take(engine, batch);
        }
        self.count = 0;
        let mut room = 0;
        self.spares.retain(|spare| {
            room += spare.capacity();
            room <= Self::MOST_SPARE_ROOM
        });
    }
}
