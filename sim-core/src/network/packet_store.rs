//! Where a port keeps the messages of the packets in its queue.

use crate::messages::{Envelope, Payload, prefetch};
use std::num::{NonZeroU32, NonZeroU64};

/// One more than a message's index.
pub(crate) struct PacketIndex(NonZeroU64);

impl PacketIndex {
    #[inline(always)]
    fn place(&self) -> usize {
        self.0.get() as usize - 1
    }
}

#[repr(align(64))]
pub(crate) struct StoredPacket {
    /// As it was before the queue could mark it.
    pub envelope: Envelope,
    pub payload: Payload,
    /// The number of its handling, if it has any.
    pub handling: Option<NonZeroU32>,
    /// The place of the packet that came after it, which most queues send next. It is only a hint.
    follower: u32,
}

#[derive(Default)]
pub(crate) struct PacketStore {
    packets: Vec<StoredPacket>,
    free: Vec<u32>,
    latest: u32,
    /// The packets that the queue has just dropped, each with the cause.
    pub dropped: Vec<(PacketIndex, &'static str)>,
    /// The time for which all that the queue has ever dropped had waited.
    pub waited_in_vain: crate::stats::counters::Integral,
}

impl PacketStore {
    /// `fill` puts the message into an empty payload.
    #[inline(always)]
    pub fn put(
        &mut self,
        envelope: Envelope,
        handling: Option<NonZeroU32>,
        fill: impl FnOnce(&mut Payload),
    ) -> PacketIndex {
        let index = self
            .free
            .pop()
            .map_or_else(|| self.grow(), |index| index as usize);
        self.packets[self.latest as usize].follower = index as u32;
        self.latest = index as u32;
        let packet = &mut self.packets[index];
        packet.envelope = envelope;
        packet.handling = handling;
        fill(&mut packet.payload);
        PacketIndex(NonZeroU64::MIN.saturating_add(index as u64))
    }

    #[cold]
    #[inline(never)]
    fn grow(&mut self) -> usize {
        self.packets.push(StoredPacket {
            envelope: Envelope::NONE,
            payload: Payload::EMPTY,
            handling: None,
            follower: 0,
        });
        self.packets.len() - 1
    }

    /// Asks for what `put` will need.
    #[inline]
    pub fn warm(&self) {
        prefetch(&self.free, self.free.len().wrapping_sub(1));
        prefetch(&self.packets, self.latest as usize);
    }

    pub fn payload(&self, stored: &PacketIndex) -> &Payload {
        &self.packets[stored.place()].payload
    }

    /// Gives up a packet's place. The caller must take its message.
    #[inline(always)]
    pub fn take(&mut self, stored: PacketIndex) -> &mut StoredPacket {
        self.free.push(stored.place() as u32);
        prefetch(
            &self.packets,
            self.packets[stored.place()].follower as usize,
        );
        &mut self.packets[stored.place()]
    }

    pub fn empty(&mut self) -> impl Iterator<Item = StoredPacket> + use<> {
        std::mem::take(self)
            .packets
            .into_iter()
            .filter(|packet| packet.payload.as_any().is_some())
    }
}
