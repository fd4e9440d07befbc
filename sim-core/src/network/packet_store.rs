//! Where a port keeps the messages of the packets in its queue.

use crate::messages::Envelope;
use crate::messages::Payload;
use std::num::NonZeroU64;

/// One more than a message's index.
pub(crate) struct PacketIndex(NonZeroU64);

impl PacketIndex {
    #[inline(always)]
    pub fn place(&self) -> usize {
        self.0.get() as usize - 1
    }
}

#[derive(Default)]
pub(crate) struct PacketStore {
    packets: Vec<(Envelope, Payload)>,
    free: Vec<u32>,
    /// The packets that the queue has just dropped, each with the cause.
    pub dropped: Vec<(PacketIndex, &'static str)>,
}

impl PacketStore {
    #[inline(always)]
    pub fn put(&mut self, envelope: Envelope, fill: impl FnOnce(&mut Payload)) -> PacketIndex {
        let index = self
            .free
            .pop()
            .map_or_else(|| self.grow(), |index| index as usize);
        let packet = &mut self.packets[index];
        packet.0 = envelope;
        fill(&mut packet.1);
        PacketIndex(NonZeroU64::MIN.saturating_add(index as u64))
    }

    #[inline(never)]
    fn grow(&mut self) -> usize {
        self.packets.push((Envelope::NONE, Payload::EMPTY));
        self.packets.len() - 1
    }

    /// The envelope as it was before the queue could mark it, and the message, which the caller must take.
    #[inline(always)]
    pub fn take(&mut self, stored: PacketIndex) -> (Envelope, &mut Payload) {
        self.free.push(stored.place() as u32);
        let packet = &mut self.packets[stored.place()];
        (packet.0, &mut packet.1)
    }

    pub fn empty(&mut self) -> impl Iterator<Item = (Envelope, Payload)> + use<> {
        std::mem::take(self)
            .packets
            .into_iter()
            .filter(|packet| packet.1.as_any().is_some())
    }
}
