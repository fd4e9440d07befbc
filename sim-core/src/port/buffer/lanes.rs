//! The queues of a node, one for each port and class, as lists in one store whose freshest place is used first.

use crate::messages::payload::Payload;
use crate::messages::{Envelope, prefetch};
use crate::network::Hop;

/// Writes a hop into a message.
type Stamp = fn(&mut Payload, Hop);

/// The port of arrival of a packet that no neighbour answers for.
pub(super) const NO_PORT: u32 = u32::MAX;

#[repr(align(64))]
pub(super) struct Slot {
    pub payload: Payload,
    pub envelope: Envelope,
    pub stamp: Option<Stamp>,
    /// The port on whose account it waits.
    pub ingress: u32,
    next: u32,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Lane {
    head: u32,
    tail: u32,
    pub packets: u32,
    pub bytes: u64,
}

impl Lane {
    /// The place of its first packet.
    #[inline(always)]
    pub fn oldest(&self) -> usize {
        self.head as usize
    }

    /// The place of its last packet.
    pub fn newest(&self) -> usize {
        self.tail as usize
    }
}

#[derive(Default)]
pub(super) struct Store {
    slots: Vec<Slot>,
    free: Vec<u32>,
}

impl Store {
    /// Adds a place at the end of a lane, which the caller fills.
    #[inline(always)]
    pub fn push(&mut self, lane: &mut Lane, envelope: Envelope) -> &mut Slot {
        let place = self.free.pop().unwrap_or_else(|| self.grow());
        match lane.packets {
            0 => lane.head = place,
            _ => self.slots[lane.tail as usize].next = place,
        }
        lane.tail = place;
        lane.packets += 1;
        lane.bytes += envelope.size().0;
        let slot = &mut self.slots[place as usize];
        slot.envelope = envelope;
        slot
    }

    #[cold]
    fn grow(&mut self) -> u32 {
        self.slots.push(Slot {
            payload: Payload::EMPTY,
            envelope: Envelope::NONE,
            stamp: None,
            ingress: NO_PORT,
            next: 0,
        });
        self.slots.len() as u32 - 1
    }

    /// Takes the first place of a lane that is not empty, which the caller empties.
    #[inline(always)]
    pub fn pop(&mut self, lane: &mut Lane) -> &mut Slot {
        let place = lane.head;
        self.free.push(place);
        lane.head = self.slots[place as usize].next;
        prefetch(&self.slots, lane.head as usize);
        let slot = &mut self.slots[place as usize];
        lane.packets -= 1;
        lane.bytes -= slot.envelope.size().0;
        slot
    }

    pub fn iter(&self, lane: Lane) -> impl Iterator<Item = &Slot> {
        let slot = |place: u32| self.slots.get(place as usize);
        std::iter::successors(slot(lane.head), move |before| slot(before.next)).take(lane.packets as usize)
    }
}
