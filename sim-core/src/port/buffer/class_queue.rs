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
    /// The low bits of the place after that, as a hint. Small packets leave in bursts, too fast to fetch one by one.
    after_next: u16,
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
    before_tail: u32,
    pub bytes: u64,
}

#[derive(Default)]
pub(super) struct Store {
    slots: Vec<Slot>,
    /// The free places, of which the last is used next. A list through the slots would wait for each one's cache line.
    free: Vec<u32>,
}

impl Store {
    /// So many of the free slots are kept in the cache.
    const FREE_AHEAD: usize = 4;

    /// The slot in which an arriving packet waits to be admitted. It is still free.
    #[inline(always)]
    pub fn arriving(&mut self) -> &mut Slot {
        let place = match self.free.last() {
            Some(&place) => place,
            None => self.grow(),
        };
        &mut self.slots[place as usize]
    }

    #[cold]
    fn grow(&mut self) -> u32 {
        let place = self.slots.len() as u32;
        self.slots.push(Slot {
            payload: Payload::EMPTY,
            envelope: Envelope::NONE,
            charged_to: None,
            handling: None,
            is_stamped: false,
            next: 0,
            after_next: 0,
        });
        self.free.push(place);
        place
    }

    /// Adds the arriving packet to the end of a queue.
    #[inline(always)]
    pub fn push(
        &mut self,
        queue: &mut ClassQueue,
        envelope: Envelope,
        charged_to: Option<Ingress>,
    ) {
        let place = self.free.pop().expect("a packet is arriving");
        let slot = &mut self.slots[place as usize];
        slot.envelope = envelope;
        slot.charged_to = charged_to;
        if let Some(&later) = self
            .free
            .get(self.free.len().wrapping_sub(Self::FREE_AHEAD))
        {
            prefetch(&self.slots, later as usize);
        }
        match queue.packets {
            0 => queue.head = place,
            _ => self.slots[queue.tail as usize].next = place,
        }
        if queue.packets > 1 {
            self.slots[queue.before_tail as usize].after_next = place as u16;
        }
        queue.before_tail = queue.tail;
        queue.tail = place;
        queue.packets += 1;
        queue.bytes += envelope.size().0;
    }

    /// Swaps the arriving packet with the last of a queue, unless they differ in size or the books of either matter.
    pub fn swap_with_last(&mut self, queue: &ClassQueue, envelope: &mut Envelope) -> bool {
        let arriving = *self.free.last().expect("a packet is arriving");
        let places = [arriving, queue.tail].map(|place| place as usize);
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
        prefetch(&self.slots, self.slots[place as usize].after_next.into());
        let slot = &mut self.slots[place as usize];
        self.free.push(place);
        queue.packets -= 1;
        queue.bytes -= slot.envelope.size().0;
        slot
    }

    /// Asks for the slots that the next departures and the next arrival will need.
    #[inline(always)]
    pub fn warm(&self, queues: &[ClassQueue]) {
        for &place in self.free.iter().rev().take(Self::FREE_AHEAD) {
            prefetch(&self.slots, place as usize);
        }
        for queue in queues {
            prefetch(&self.slots, queue.head as usize);
        }
    }

    /// Asks for what `warm` will read.
    #[inline(always)]
    pub fn warm_free_places(&self) {
        prefetch(&self.free, self.free.len().wrapping_sub(1));
    }

    pub fn iter(&self, queue: &ClassQueue) -> impl Iterator<Item = &Slot> {
        let slot = |place: u32| self.slots.get(place as usize);
        std::iter::successors(slot(queue.head), move |before| slot(before.next))
            .take(queue.packets as usize)
    }
}
