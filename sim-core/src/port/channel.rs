//! What the ports that decide at dequeue have in common: a wire that may change, and the probes on it.
//!
//! A packet that such a port has stored leaves it through here, for the wire or by a drop.

use super::impairments::Lost;
use super::transmitter::Sending;
use super::{Handling, Tap, Timeline, Transmitter};
use crate::events::kernel::Kernel;
use crate::messages::Envelope;
use crate::messages::Payload;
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
        handling: Option<Handling>,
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
        if let Some(handling) = handling {
            handling.on_leaving(transmitter.index, time, kernel);
        }
    }

    /// Puts a packet on the wire at `start`. The node has already got as far as `present`.
    ///
    /// If the wire `is_plain`, which is steady and not watched, the channel is not read and stays out of the cache.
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
        let (finish, tap) = match is_plain {
            true => (transmitter.occupy(start, envelope), None),
            false => (
                self.timeline.occupy(transmitter, start, envelope),
                self.tap.as_deref(),
            ),
        };
        let sending = Sending {
            start,
            finish,
            present,
        };
        transmitter.send_stored(sending, envelope, payload, tap, kernel);
    }
}
