//! The packet in hand: changing its envelope, and keeping it for later.

use crate::events::event::{Kind, Origin};
use crate::messages::Envelope;
use crate::model::{Context, Node};
use std::mem;

/// Stands for a packet that a node keeps. That counts as in flight, and as dropped if the node crashes.
#[derive(Debug)]
#[must_use = "the packet stays in flight until it is resumed"]
pub struct Held {
    number: u64,
    envelope: Envelope,
}

impl Held {
    /// The packet's envelope.
    pub fn envelope(&self) -> Envelope {
        self.envelope
    }
}

impl<N: Node> Context<'_, N> {
    /// Whether a packet has arrived that has not yet been forwarded, discarded, consumed or held.
    #[inline(always)]
    pub fn has_packet_in_hand(&self) -> bool {
        self.kernel.holding
    }

    /// Gives the packet in hand another envelope, in which it is then forwarded.
    #[inline]
    pub fn set_envelope(&mut self, envelope: Envelope) {
        self.kernel.envelope = envelope;
    }

    /// Keeps the packet in hand for later, outside all queues and buffers. The model stores its message.
    pub fn hold(&mut self) -> Held {
        let envelope = self.envelope();
        self.let_go();
        let cold = self.state.cold();
        let number = cold.next_held;
        cold.next_held += 1;
        cold.held_packets.insert(number, envelope);
        Held { number, envelope }
    }

    /// Has a held packet in hand again during `handle`. After a crash it counts as a new one.
    pub fn resume(&mut self, held: Held, handle: impl FnOnce(&mut Self)) {
        let is_new = self
            .state
            .cold()
            .held_packets
            .remove(&held.number)
            .is_none();
        self.kernel.tally.sent += u64::from(is_new);
        // It is a packet, and comes through no port.
        let origin = mem::replace(&mut self.kernel.origin, Origin::new(Kind::Access, 0));
        let envelope = mem::replace(&mut self.kernel.envelope, held.envelope);
        let holding = mem::replace(&mut self.kernel.holding, true);
        handle(self);
        self.consume();
        self.kernel.origin = origin;
        self.kernel.envelope = envelope;
        self.kernel.holding = holding;
    }
}
