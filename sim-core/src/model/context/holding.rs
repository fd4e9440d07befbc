//! The packet in hand: changing its envelope, and keeping it for later.

use crate::events::event::{Kind, Origin};
use crate::messages::Envelope;
use crate::model::state::HeldRecord;
use crate::model::{Context, Node};
use crate::port::{Ingress, Ports};
use std::mem;

/// Stands for a packet that a node keeps. That counts as in flight, and as dropped if the node crashes.
#[derive(Debug)]
#[must_use = "the packet stays in flight until it is resumed"]
pub struct Held {
    number: u64,
    envelope: Envelope,
    origin: Origin,
    arrived_as: Envelope,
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

    /// Keeps the packet in hand for later, outside all queues. The model stores its message.
    ///
    /// A shared buffer counts a packet of a lossless class against the port that it came in by.
    pub fn hold(&mut self) -> Held {
        let envelope = self.envelope();
        let Ports { each, buffer } = &mut self.state.ports;
        let charged_to = Ingress::of_packet_in_hand(self.kernel).filter(|&ingress| {
            buffer.as_mut().is_some_and(|buffer| {
                buffer.charge_held(envelope.size(), ingress, each, self.kernel)
            })
        });
        // A copy is a packet too, and comes through no port.
        let origin = match self.kernel.holding {
            true => self.kernel.origin,
            false => Origin::new(Kind::Access, 0),
        };
        self.let_go();
        let cold = self.state.cold();
        let number = cold.next_held;
        cold.next_held += 1;
        let record = HeldRecord {
            envelope,
            charged_to,
        };
        cold.held_packets.insert(number, record);
        Held {
            number,
            envelope,
            origin,
            arrived_as: self.kernel.arrived_as,
        }
    }

    /// Has a held packet in hand again during `handle`. After a crash it counts as a new one.
    pub fn resume(&mut self, held: Held, handle: impl FnOnce(&mut Self)) {
        match self.state.cold().held_packets.remove(&held.number) {
            Some(record) => record.release(&mut self.state.ports, self.kernel),
            None => self.kernel.tally.sent += 1,
        }
        let origin = mem::replace(&mut self.kernel.origin, held.origin);
        let envelope = mem::replace(&mut self.kernel.envelope, held.envelope);
        let arrived_as = mem::replace(&mut self.kernel.arrived_as, held.arrived_as);
        let holding = mem::replace(&mut self.kernel.holding, true);
        handle(self);
        self.consume();
        self.kernel.origin = origin;
        self.kernel.envelope = envelope;
        self.kernel.arrived_as = arrived_as;
        self.kernel.holding = holding;
    }
}
