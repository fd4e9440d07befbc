//! The queues of a node, one for each port and class, as lists in one store whose freshest place is used first.

use super::Ingress;
use crate::messages::{Envelope, Payload, prefetch};
use crate::port::Outgoing;
use std::num::NonZeroU32;

#[repr(align(64))]
pub(super) struct Slot {
    pub payload: Payload,
    pub envelope: Envelope,
    /// The account on which it waits, if a neighbour answers for it.
    pub charged_to: Option<Ingress>,
    /// The number of its handling, if it has any.
    pub handling: Option<NonZeroU32>,
    pub is_stamped: bool,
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
    pub packets: u32,
    tail: u32,
    pub bytes: u64,
}

#[derive(Default)]
pub(super) struct Store {
    slots: Vec<Slot>,
    /// The free places are a list too. It ends with the first place that is not there yet.
    first_free: u32,
}

impl Store {
    /// The slot in which an arriving packet waits to be admitted. It is still free.
    #[inline(always)]
    pub fn arriving(&mut self) -> &mut Slot {
        while self.first_free as usize >= self.slots.len() {
            self.grow();
        }
        &mut self.slots[self.first_free as usize]
    }

    #[cold]
    fn grow(&mut self) {
        self.slots.push(Slot {
            payload: Payload::EMPTY,
            envelope: Envelope::NONE,
            charged_to: None,
            handling: None,
            is_stamped: false,
            next: self.slots.len() as u32 + 1,
        });
    }

    /// Adds the arriving packet to the end of a queue.
    #[inline(always)]
    pub fn push(
        &mut self,
        queue: &mut ClassQueue,
        envelope: Envelope,
        charged_to: Option<Ingress>,
    ) {
        let place = self.first_free;
        let slot = &mut self.slots[place as usize];
        slot.envelope = envelope;
        slot.charged_to = charged_to;
        self.first_free = slot.next;
        prefetch(&self.slots, self.first_free as usize);
        match queue.packets {
            0 => queue.head = place,
            _ => self.slots[queue.tail as usize].next = place,
        }
        queue.tail = place;
        queue.packets += 1;
        queue.bytes += envelope.size().0;
    }

    /// Swaps the arriving packet with the last of a queue, unless they differ in size or the books of either matter.
    pub fn swap_with_last(&mut self, queue: &ClassQueue, envelope: &mut Envelope) -> bool {
        let places = [self.first_free, queue.tail].map(|place| place as usize);
        let Ok([arriving, last]) = self.slots.get_disjoint_mut(places) else {
            return false;
        };
        let are_alike = queue.packets > 0
            && last.envelope.size() == envelope.size()
            && last.charged_to.is_none()
            && arriving.handling.or(last.handling).is_none()
            && arriving.is_stamped == last.is_stamped;
        if are_alike {
            std::mem::swap(&mut arriving.payload, &mut last.payload);
            std::mem::swap(envelope, &mut last.envelope);
        }
        are_alike
    }

    /// The first packet of a queue that is not empty.
    pub fn first(&self, queue: &ClassQueue) -> &Slot {
        &self.slots[queue.head as usize]
    }

    /// Frees its slot, which the caller empties.
    #[inline(always)]
    pub fn pop(&mut self, queue: &mut ClassQueue) -> &mut Slot {
        let place = queue.head;
        queue.head = self.slots[place as usize].next;
        prefetch(&self.slots, queue.head as usize);
        let slot = &mut self.slots[place as usize];
        slot.next = self.first_free;
        self.first_free = place;
        queue.packets -= 1;
        queue.bytes -= slot.envelope.size().0;
        slot
    }

    /// Asks for the slots that the next departures and the next arrival will need.
    #[inline(always)]
    pub fn warm(&self, queues: &[ClassQueue]) {
        prefetch(&self.slots, self.first_free as usize);
        for queue in queues {
            prefetch(&self.slots, queue.head as usize);
        }
    }

    pub fn iter(&self, queue: &ClassQueue) -> impl Iterator<Item = &Slot> {
        let slot = |place: u32| self.slots.get(place as usize);
        std::iter::successors(slot(queue.head), move |before| slot(before.next))
            .take(queue.packets as usize)
    }
}
