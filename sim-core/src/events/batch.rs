//! Messages that pass from one engine to another.

use crate::events::event::Event;
use crate::messages::prefetch;
use crate::units::Time;

/// Messages on their way from one engine to another.
pub struct Batch {
    pub(crate) events: Vec<Event>,
    earliest: Time,
}

impl Batch {
    pub(crate) fn with_capacity(count: usize) -> Self {
        Self {
            events: Vec::with_capacity(count),
            earliest: Time::NEVER,
        }
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, event: Event) -> &mut Event {
        self.earliest = self.earliest.min(event.time);
        let place = self.events.len();
        self.events.push(event);
        &mut self.events[place]
    }

    /// When the first of the messages is due.
    pub fn earliest(&self) -> Time {
        self.earliest
    }

    /// How many messages it has.
    pub fn count(&self) -> usize {
        self.events.len()
    }
}

/// The messages for one engine in an outbox.
#[derive(Clone, Copy)]
struct Share {
    count: u32,
    /// Its index among the receivers.
    index: u16,
}

/// An engine's messages for all others, in the order of sending. Its memory stays in that engine's cache.
pub(crate) struct Outbox {
    events: Vec<Event>,
    /// The index of each one's receiver.
    indices: Vec<u16>,
    /// The engines that any are for, and by engine what each gets.
    receivers: Vec<u16>,
    shares: Box<[Share]>,
    /// The batches that are being filled.
    batches: Vec<Batch>,
    /// Batches that have come and been emptied, and how many events they have room for together.
    spares: Vec<Vec<Event>>,
    spare_room: usize,
}

impl Outbox {
    /// An engine keeps room for no more events than this, however many others it sends to.
    const MOST_SPARE_ROOM: usize = 4_096;

    pub fn new(engines: usize) -> Self {
        Self {
            events: Vec::new(),
            indices: Vec::new(),
            receivers: Vec::new(),
            shares: vec![Share { count: 0, index: 0 }; engines].into(),
            batches: Vec::new(),
            spares: Vec::new(),
            spare_room: 0,
        }
    }

    /// Takes an emptied batch, to send in.
    pub fn reuse(&mut self, batch: Batch) {
        let room = batch.events.capacity();
        if self.spare_room + room <= Self::MOST_SPARE_ROOM {
            self.spare_room += room;
            self.spares.push(batch.events);
        }
    }

    pub fn count(&self) -> usize {
        self.events.len()
    }

    #[inline(always)]
    pub fn reserve(&mut self, engine: u16) -> &mut Event {
        let share = &mut self.shares[usize::from(engine)];
        if share.count == 0 {
            share.index = self.receivers.len() as u16;
            self.receivers.push(engine);
        }
        share.count += 1;
        self.indices.push(share.index);
        let place = self.events.len();
        self.events.push(Event::empty());
        prefetch(&self.events, place + 4);
        &mut self.events[place]
    }

    /// Empties it into a batch for each engine that gets any.
    pub fn take_batches(&mut self, mut take: impl FnMut(usize, Batch)) {
        let batches = &mut self.batches;
        for &engine in &self.receivers {
            let count = std::mem::take(&mut self.shares[usize::from(engine)].count);
            let mut events = self.spares.pop().unwrap_or_default();
            self.spare_room -= events.capacity();
            events.reserve_exact(count as usize);
            batches.push(Batch {
                events,
                earliest: Time::NEVER,
            });
        }
        if let [only] = &mut batches[..] {
            // One long copy is far quicker than writing one by one to memory that another core has read.
            only.earliest = self
                .events
                .iter()
                .map(|event| event.time)
                .fold(Time::NEVER, Time::min);
            only.events.append(&mut self.events);
        }
        for (event, &index) in self.events.drain(..).zip(&self.indices) {
            batches[usize::from(index)].push(event);
        }
        self.indices.clear();
        for (engine, batch) in self.receivers.drain(..).zip(batches.drain(..)) {
            take(engine.into(), batch);
        }
    }
}
