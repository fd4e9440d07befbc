//! What the ports that decide at dequeue have in common: a wire that may change, and the probes on it.
//!
//! A packet that such a port has stored leaves it through here, for the wire or by a drop.

use super::impairments::Lost;
use super::transmitter::Sending;
use super::{Handling, Tap, Timeline, Transmitter};
use crate::events::kernel::Kernel;
use crate::messages::Envelope;
use crate::messages::payload::Payload;
use crate::network::Link;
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
    pub handling: Option<Handling>,
}

impl Channel {
    pub fn new(link: &Arc<Link>, tap: Option<Box<Tap>>, transmitter: &mut Transmitter) -> Self {
        Self {
            timeline: Timeline::new(link, transmitter),
            tap,
        }
    }

    /// Makes sure that a sample follows, if the port is sampled.
    #[inline(always)]
    pub fn arm_tap(&mut self, transmitter: &Transmitter, kernel: &mut Kernel) {
        if let Some(tap) = &mut self.tap {
            tap.arm(transmitter.index, kernel);
        }
    }

    /// Drops a packet that has not reached the wire.
    #[cold]
    pub fn drop(
        &self,
        packet: Outgoing,
        lost: Lost,
        transmitter: &mut Transmitter,
        kernel: &mut Kernel,
    ) {
        let Lost { time, cause } = lost;
        if let Some(tap) = &self.tap {
            tap.see(time, packet.envelope, packet.payload, Some(cause), kernel);
        }
        drop(packet.payload.detach());
        transmitter.counters.drops += 1;
        kernel.count_drop(cause, packet.envelope, time);
        if let Some(handling) = packet.handling {
            handling.on_leaving(transmitter.index, time, kernel);
        }
    }
}

impl Transmitter {
    /// Puts a packet on the wire at `start`. The node has already got as far as `present`.
    ///
    /// A steady wire that nobody watches needs no `channel`, which then stays out of the cache.
    #[inline(always)]
    pub fn emit(
        &mut self,
        packet: Outgoing,
        channel: Option<&mut Channel>,
        start: Time,
        present: Time,
        kernel: &mut Kernel,
    ) {
        let Outgoing {
            envelope,
            payload,
            handling,
        } = packet;
        self.handle(
            handling,
            start,
            kernel,
            #[inline(always)]
            |transmitter, kernel| {
                let (finish, tap) = match channel {
                    None => (transmitter.occupy(start, envelope), None),
                    Some(Channel { timeline, tap }) => (
                        timeline.occupy(transmitter, start, envelope),
                        tap.as_deref(),
                    ),
                };
                let sending = Sending {
                    start,
                    finish,
                    present,
                };
                transmitter.send_stored(sending, envelope, payload, tap, kernel)
            },
        );
    }
}
