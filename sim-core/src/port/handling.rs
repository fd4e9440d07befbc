//! What a node can ask of a port for one packet: a later arrival, or word of its departure.

use super::Transmitter;
use crate::events::event::{Event, Kind, Origin};
use crate::events::kernel::Kernel;
use crate::messages::Envelope;
use crate::units::Time;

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
            let event = Event::bare(time.saturating_add(delay), kernel.node, origin);
            kernel.schedule(Event {
                envelope: Envelope::of_own(port, 0),
                ..event
            });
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

/// The handling of packets that wait, by their places in a store. Only a node's own packets have any.
#[derive(Default)]
pub(crate) struct Handlings {
    by_place: Vec<Option<Handling>>,
    completions: u32,
}

impl Handlings {
    pub fn insert(&mut self, place: usize, handling: Handling) {
        if place >= self.by_place.len() {
            self.by_place.resize(place + 1, None);
        }
        self.by_place[place] = Some(handling);
        self.completions += u32::from(matches!(handling, Handling::Completion { .. }));
    }

    #[inline(always)]
    pub fn take(&mut self, place: usize) -> Option<Handling> {
        let handling = self.by_place.get_mut(place)?.take()?;
        self.completions -= u32::from(matches!(handling, Handling::Completion { .. }));
        Some(handling)
    }

    /// All packets are dropped.
    pub fn on_outage(&mut self, port: u32, kernel: &mut Kernel) {
        for place in 0..self.by_place.len() {
            if let Some(handling) = self.take(place) {
                handling.on_leaving(port, kernel.now, kernel);
            }
        }
    }

    /// Whether the node waits to hear of a departure, which then cannot be put off.
    #[inline]
    pub fn are_awaited(&self) -> bool {
        self.completions > 0
    }
}
