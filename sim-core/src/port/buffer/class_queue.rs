//! The queues of a node, one for each port and class, as lists in one store whose freshest place is used first.

use super::Ingress;
use crate::messages::Payload;
use crate::messages::{Envelope, prefetch};
use crate::network::Hop;
use crate::port::Outgoing;

/// Writes a hop into a message.
pub(crate) type Stamp = fn(&mut Payload, Hop);

#[repr(align(64))]
pub(super) struct Slot {
    pub payload: Payload,
    pub envelope: Envelope,
    pub stamp: Option<Stamp>,
    /// The account on which it waits, if a neighbour answers for it.
    pub charged_to: Option<Ingress>,
    next: u32,
}

impl Slot {
    #[inline(always)]
    pub fn outgoing(&mut self) -> Outgoing<'_> {
        Outgoing {
            envelope: self.envelope,
            payload: &mut self.payload,
        }
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct ClassQueue {
    head: u32,
    tail: u32,
    pub packets: u32,
    pub bytes: u64,
}

impl ClassQueue {
    /// The place of its first packet.
    #[inline(always)]
    pub fn oldest(&self) -> usize {
        self.head as usize
    }
}

/// A packet's place in the store. Its envelope is kept here too, as reading it there would wait for the place's cache line.
#[derive(Clone, Copy)]
pub(super) struct Stored {
    pub place: u32,
    pub envelope: Envelope,
}

#[derive(Default)]
pub(super) struct Store {
    slots: Vec<Slot>,
    /// The free places are a list too. It ends with the first place that is not there yet.
    first_free: u32,
}

impl Store {
    /// Keeps a packet that is in no queue yet. `fill` puts its message into an empty payload.
    #[inline(always)]
    pub fn put(
        &mut self,
        envelope: Envelope,
        stamp: Option<Stamp>,
        fill: impl FnOnce(&mut Payload),
    ) -> Stored {
        let place = self.first_free;
        while place as usize >= self.slots.len() {
            self.grow();
        }
        let slot = &mut self.slots[place as usize];
        self.first_free = slot.next;
        slot.envelope = envelope;
        slot.stamp = stamp;
        fill(&mut slot.payload);
        Stored { place, envelope }
    }

    #[inline(always)]
    pub fn slot(&mut self, place: u32) -> &mut Slot {
        &mut self.slots[place as usize]
    }

    /// Gives up a place that is in no queue, which the caller empties.
    #[inline(always)]
    pub fn free(&mut self, place: u32) -> &mut Slot {
        let slot = &mut self.slots[place as usize];
        slot.next = self.first_free;
        self.first_free = place;
        slot
    }

    /// Asks for the cache line of a queue's first packet.
    #[inline(always)]
    pub fn warm(&self, queue: &ClassQueue) {
        prefetch(&self.slots, queue.oldest());
    }

    /// The first packet of a queue that is not empty.
    pub fn first(&self, queue: ClassQueue) -> &Slot {
        &self.slots[queue.oldest()]
    }

    /// Adds the packet at a place to a queue that is empty.
    #[inline(always)]
    pub fn push_first(
        &mut self,
        queue: &mut ClassQueue,
        place: u32,
        envelope: Envelope,
    ) -> &mut Slot {
        queue.head = place;
        self.end_with(queue, place, envelope)
    }

    /// Adds it to the end of one that is not.
    #[inline(always)]
    pub fn push(&mut self, queue: &mut ClassQueue, place: u32, envelope: Envelope) -> &mut Slot {
        self.slots[queue.tail as usize].next = place;
        self.end_with(queue, place, envelope)
    }

    #[inline(always)]
    fn end_with(&mut self, queue: &mut ClassQueue, place: u32, envelope: Envelope) -> &mut Slot {
        queue.tail = place;
        queue.packets += 1;
        queue.bytes += envelope.size().0;
        let slot = &mut self.slots[place as usize];
        slot.envelope = envelope;
        slot
    }

    #[cold]
    fn grow(&mut self) {
        self.slots.push(Slot {
            payload: Payload::EMPTY,
            envelope: Envelope::NONE,
            stamp: None,
            charged_to: None,
            next: self.slots.len() as u32 + 1,
        });
    }

    /// Takes the first place of a queue that is not empty, which the caller empties.
    #[inline(always)]
    pub fn pop(&mut self, queue: &mut ClassQueue) -> &mut Slot {
        let place = queue.head;
        queue.head = self.slots[place as usize].next;
        prefetch(&self.slots, queue.head as usize);
        let slot = self.free(place);
        queue.packets -= 1;
        queue.bytes -= slot.envelope.size().0;
        slot
    }

    pub fn iter(&self, queue: ClassQueue) -> impl Iterator<Item = &Slot> {
        let slot = |place: u32| self.slots.get(place as usize);
        std::iter::successors(slot(queue.head), move |before| slot(before.next))
            .take(queue.packets as usize)
    }
}
