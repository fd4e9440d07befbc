//! What the ports that decide at dequeue have in common: a wire that may change, and the probes on it.
//!
//! A packet that such a port has stored leaves it through here, for the wire or by a drop.

use super::impairments::Lost;
use super::{Handling, Tap, Timeline, Transmitter};
use crate::events::kernel::Kernel;
use crate::messages::Envelope;
use crate::messages::Payload;
use crate::network::Link;
use crate::network::packet_store::StoredPacket;
use crate::stats::Passage;
use crate::units::Time;
use std::sync::Arc;

pub(super) struct Channel {
    pub timeline: Timeline,
    pub tap: Option<Box<Tap>>,
}

/// A packet whose place in a store has been given up. Sending or dropping it empties that place.
pub(super) struct Outgoing<'a> {
    pub envelope: Envelope,
    pub payload: &'a mut Payload,
}

impl<'a> From<&'a mut StoredPacket> for Outgoing<'a> {
    fn from(stored: &'a mut StoredPacket) -> Self {
        Self {
            envelope: stored.envelope,
            payload: &mut stored.payload,
        }
    }
}

impl Channel {
    pub fn new(link: &Arc<Link>, tap: Option<Box<Tap>>, transmitter: &mut Transmitter) -> Self {
        Self {
            timeline: Timeline::new(link, transmitter),
            tap,
        }
    }

    /// Whether its wire is steady and nobody watches it.
    pub fn is_plain(&self) -> bool {
        self.timeline.link.is_steady() && self.tap.is_none()
    }

    /// Makes sure that a sample follows, if the port is sampled.
    #[inline(always)]
    pub fn arm_tap(&mut self, transmitter: &Transmitter, kernel: &mut Kernel) {
        if let Some(tap) = &mut self.tap {
            tap.arm(transmitter.index, kernel);
        }
    }

    /// Shows the probes a packet that reaches the port.
    #[inline(always)]
    pub fn see_arrival<'a>(
        &self,
        envelope: Envelope,
        payload: impl FnOnce() -> &'a Payload,
        kernel: &mut Kernel,
    ) {
        if let Some(tap) = &self.tap {
            tap.see(
                kernel.now,
                (envelope, payload()),
                Passage::Arrives,
                None,
                kernel,
            );
        }
    }

    /// Drops a packet that has not reached the wire.
    #[cold]
    pub fn drop(
        &self,
        packet: Outgoing,
        handling: Option<Handling>,
        lost: Lost,
        transmitter: &mut Transmitter,
        kernel: &mut Kernel,
    ) {
        let Lost { time, cause } = lost;
        if let Some(tap) = &self.tap {
            tap.see(
                time,
                (packet.envelope, packet.payload),
                Passage::IsDropped,
                Some(cause),
                kernel,
            );
        }
        packet.payload.clear();
        transmitter.count_refusal(cause, packet.envelope, time, kernel);
        if let Some(handling) = handling {
            handling.on_leaving(transmitter.index, time, kernel);
        }
    }

    /// Puts a packet on the wire at `start`. The node has already got as far as `present`.
    ///
    /// If the wire `is_plain`, the channel is not read and stays out of the cache.
    #[inline(always)]
    pub fn send(
        &mut self,
        Outgoing { envelope, payload }: Outgoing,
        is_plain: bool,
        start: Time,
        present: Time,
        transmitter: &mut Transmitter,
        kernel: &mut Kernel,
    ) {
        if is_plain {
            transmitter.send_stored(start, envelope, payload, present, kernel);
        } else {
            let packet = Outgoing { envelope, payload };
            self.send_on_any_wire(packet, start, present, transmitter, kernel);
        }
    }

    /// The same, and does what was asked for the packet.
    #[inline(never)]
    pub fn send_with(
        &mut self,
        handling: Handling,
        packet: Outgoing,
        start: Time,
        present: Time,
        transmitter: &mut Transmitter,
        kernel: &mut Kernel,
    ) {
        transmitter.handle(Some(handling), start, kernel, |transmitter, kernel| {
            self.send_on_any_wire(packet, start, present, transmitter, kernel)
        });
    }

    #[inline(never)]
    fn send_on_any_wire(
        &mut self,
        Outgoing { envelope, payload }: Outgoing,
        start: Time,
        present: Time,
        transmitter: &mut Transmitter,
        kernel: &mut Kernel,
    ) {
        self.timeline.occupy(transmitter, start, envelope);
        if let Some(tap) = &self.tap {
            tap.see(start, (envelope, payload), Passage::Leaves, None, kernel);
        }
        match transmitter.cross(start, envelope) {
            Ok(time) => {
                let header = transmitter.arrival_at(time, envelope);
                kernel.post_from(header, transmitter.peer_block, payload);
            }
            Err(lost) => {
                if let Some(tap) = &self.tap {
                    tap.see(
                        lost.time,
                        (envelope, payload),
                        Passage::IsLost,
                        Some(lost.cause),
                        kernel,
                    );
                }
                payload.clear();
                transmitter.lose(lost, envelope, present, kernel);
            }
        }
    }
}
