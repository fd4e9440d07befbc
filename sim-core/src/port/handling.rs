//! What a node can ask of a port for one packet: a later arrival, or word of its departure.

use super::Transmitter;
use crate::events::event::{Kind, Origin};
use crate::events::kernel::Kernel;
use crate::messages::Envelope;
use crate::units::Time;
use std::num::NonZeroU32;

#[derive(Clone, Copy)]
pub(crate) enum Handling {
    /// It arrives this much later than its link would have it.
    Delayed(Time),
    /// The node hears, with this tag, so long after the packet has left the queue or was dropped from it.
    Completion { tag: u32, delay: Time },
}

impl Handling {
    /// The packet leaves the queue of a port, for the wire or by a drop.
    pub fn on_leaving(self, port: u32, time: Time, kernel: &mut Kernel) {
        if let Self::Completion { tag, delay } = self {
            let origin = Origin::new(Kind::Completion, tag);
            kernel.schedule_own(
                time.saturating_add(delay),
                origin,
                Envelope::of_own(port, 0),
            );
        }
    }
}

impl Transmitter {
    /// Calls `send`, which puts a packet on the wire at `start`, and does what was asked for that packet.
    #[inline(always)]
    pub fn handle(
        &mut self,
        handling: Option<Handling>,
        start: Time,
        kernel: &mut Kernel,
        send: impl FnOnce(&mut Self, &mut Kernel),
    ) {
        let latency = self.latency;
        if let Some(Handling::Delayed(delay)) = handling {
            self.latency = latency.saturating_add(delay);
        }
        send(self, kernel);
        if let Some(handling) = handling {
            self.latency = latency;
            handling.on_leaving(self.index, start, kernel);
        }
    }
}

/// The handling of packets that wait. Only a node's own packets have any.
#[derive(Default)]
pub(crate) struct Handlings {
    /// Each one's number is one more than its index.
    each: Vec<Handling>,
    free: Vec<NonZeroU32>,
    completions: u32,
}

impl Handlings {
    /// Returns the number that its packet must keep.
    pub fn insert(&mut self, handling: Handling) -> NonZeroU32 {
        self.completions += u32::from(matches!(handling, Handling::Completion { .. }));
        let number = self.free.pop().unwrap_or_else(|| {
            self.each.push(handling);
            NonZeroU32::MIN.saturating_add(self.each.len() as u32 - 1)
        });
        self.each[number.get() as usize - 1] = handling;
        number
    }

    #[inline(always)]
    pub fn take(&mut self, number: Option<NonZeroU32>) -> Option<Handling> {
        let number = number?;
        let handling = self.each[number.get() as usize - 1];
        self.free.push(number);
        self.completions -= u32::from(matches!(handling, Handling::Completion { .. }));
        Some(handling)
    }

    /// Whether the node waits to hear of a departure, which then cannot be put off.
    #[inline]
    pub fn are_awaited(&self) -> bool {
        self.completions > 0
    }
}
