//! The part that every kind of port has: the wire, and who is at its far end.

use super::impairments::{Impairments, Lost};
use super::{Backlog, Counters, Line, Tap};
use crate::events::event::{Event, Header, Kind, Origin};
use crate::events::kernel::Kernel;
use crate::messages::Envelope;
use crate::messages::Payload;
use crate::network::Hop;
use crate::units::{Bytes, NodeId, Port, Time};

/// When a packet has the wire, and how far its node has already got.
#[derive(Clone, Copy)]
pub(super) struct Sending {
    pub start: Time,
    pub finish: Time,
    pub present: Time,
}

pub(super) struct Transmitter {
    pub line: Line,
    pub latency: Time,
    pub overhead: u32,
    pub index: u32,
    pub peer: NodeId,
    pub arrival: Origin,
    /// The peer's block, if it is on the same engine.
    pub peer_block: Option<u16>,
    /// Whether a `Ready` event is on its way.
    pub wanted: bool,
    pub counters: Counters,
    pub impairments: Option<Box<Impairments>>,
}

impl Transmitter {
    /// Puts a packet on the wire at `start`, and returns when its last bit has left.
    #[inline(always)]
    pub fn occupy(&mut self, start: Time, envelope: Envelope) -> Time {
        let duration = self
            .line
            .occupy(start, envelope.size().0 + u64::from(self.overhead));
        self.counters.busy = Time::from_picos(
            self.counters
                .busy
                .as_picos()
                .wrapping_add(duration.as_picos()),
        );
        self.line.free_at
    }

    /// When something arrives whose first bit leaves at `start` and last at `finish`.
    #[inline(always)]
    pub fn due(&self, start: Time, finish: Time) -> Time {
        (finish + self.latency).max(Time::from_picos(start.as_picos().wrapping_add(1)))
    }

    /// Counts such a packet. Returns the header of its arrival, or when it is lost.
    #[inline(always)]
    fn launch(&mut self, start: Time, finish: Time, envelope: Envelope) -> Result<Header, Lost> {
        self.counters.packets += 1;
        self.counters.bytes += envelope.size().0;
        let due = self.due(start, finish);
        let time = self
            .impairments
            .as_mut()
            .map_or(Ok(due), |impairments| impairments.cross(start, due))?;
        Ok(Header {
            time,
            to: self.peer,
            origin: self.arrival,
            envelope,
        })
    }

    /// Sends a message from `start` on, over a steady wire that nobody watches.
    #[inline(always)]
    pub fn send<M: Send + 'static>(
        &mut self,
        start: Time,
        envelope: Envelope,
        message: M,
        kernel: &mut Kernel,
    ) {
        let finish = self.occupy(start, envelope);
        match self.launch(start, finish, envelope) {
            Ok(header) => kernel.post(header, self.peer_block, message),
            Err(loss) => self.lose(loss, envelope, kernel.now, kernel),
        }
    }

    /// The same for the message of the event at a place of the calendar.
    #[inline(always)]
    pub fn send_on(&mut self, start: Time, envelope: Envelope, place: usize, kernel: &mut Kernel) {
        let finish = self.occupy(start, envelope);
        let payload = &mut kernel.calendar.event(place).payload.detach();
        self.send_stored(
            Sending {
                start,
                finish,
                present: kernel.now,
            },
            envelope,
            payload,
            None,
            kernel,
        );
    }

    /// Sends a packet that has the wire.
    #[inline(always)]
    pub fn send_stored(
        &mut self,
        Sending {
            start,
            finish,
            present,
        }: Sending,
        envelope: Envelope,
        payload: &mut Payload,
        tap: Option<&Tap>,
        kernel: &mut Kernel,
    ) {
        if let Some(tap) = tap {
            tap.see(start, envelope, payload, None, kernel);
        }
        match self.launch(start, finish, envelope) {
            Ok(header) => kernel.post_from(header, self.peer_block, payload),
            Err(loss) => {
                if let Some(tap) = tap {
                    tap.see(loss.time, envelope, payload, Some(loss.cause), kernel);
                }
                drop(payload.detach());
                self.lose(loss, envelope, present, kernel);
            }
        }
    }

    /// A loss that is still to come is an event, so that the packet counts as in flight until then.
    #[cold]
    fn lose(
        &mut self,
        Lost { time, cause }: Lost,
        envelope: Envelope,
        present: Time,
        kernel: &mut Kernel,
    ) {
        if time < present {
            self.counters.drops += 1;
            kernel.count_drop(cause, envelope, time);
        } else {
            let event = Event::bare(time, kernel.node, Origin::new(Kind::Lost, self.index));
            kernel.schedule(Event {
                envelope,
                payload: Payload::new(cause),
                ..event
            });
        }
    }

    /// Arranges a `Ready` event, unless one is on its way.
    #[inline]
    pub fn tell_room_at(&mut self, time: Time, kernel: &mut Kernel) {
        if !self.wanted {
            self.wanted = true;
            kernel.schedule_bare(time, Kind::Ready, self.index);
        }
    }

    /// The telemetry of a packet that leaves at `time`, with so many bytes behind it.
    #[inline(always)]
    pub fn hop(&self, time: Time, queued: u64, kernel: &Kernel) -> Hop {
        let sent = Bytes(self.counters.bytes + self.counters.packets * u64::from(self.overhead));
        Hop {
            at: (kernel.node, Port(self.index)),
            time,
            sent,
            queued: Bytes(queued),
            rate: self.line.rate,
        }
    }

    /// When the wire will be free, if a backlog follows what it has.
    #[inline]
    pub fn free_after(&self, backlog: Backlog) -> Time {
        self.line
            .free_after(backlog.bytes + backlog.packets * u64::from(self.overhead))
    }
}
