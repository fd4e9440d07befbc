//! The part that every kind of port has: the wire, and who is at its far end.

use super::impairments::{Impairments, Lost};
use super::line_rate::whole_duration;
use super::recall::PlannedHandling;
use super::{Backlog, Counters, LineRate, Wiring};
use crate::events::event::{Event, Header, Kind, Origin};
use crate::events::kernel::Kernel;
use crate::messages::{Envelope, Payload};
use crate::network::placement::FOREIGN_BLOCK;
use crate::network::{Hop, Link};
use crate::units::{Bytes, NodeId, Port, Rate, Time};
use std::collections::VecDeque;

pub(super) struct Transmitter {
    pub free_at: Time,
    pub latency: Time,
    pub counters: Counters,
    /// The picoseconds of a byte on a plain wire. On any other it is zero, and `cold` has the rate.
    byte_picos: u32,
    pub overhead: u32,
    pub index: u32,
    pub peer: NodeId,
    pub arrival: Origin,
    pub peer_block: u16,
    /// Whether a `Ready` event is on its way.
    pub wanted: bool,
    pub cold: Option<Box<ColdState>>,
}

/// What most ports never need.
pub(super) struct ColdState {
    pub line_rate: LineRate,
    /// The time for which the wire has been taken, besides what `byte_picos` and the counters tell.
    pub busy: Time,
    pub drops: u64,
    pub refused_bytes: u64,
    pub impairments: Option<Box<Impairments>>,
    /// It is empty unless links may change.
    pub planned_handlings: VecDeque<PlannedHandling>,
}

impl ColdState {
    fn new(line_rate: LineRate, impairments: Option<Impairments>) -> Box<Self> {
        Box::new(Self {
            line_rate,
            busy: Time::ZERO,
            drops: 0,
            refused_bytes: 0,
            impairments: impairments.map(Box::new),
            planned_handlings: VecDeque::new(),
        })
    }
}

impl Transmitter {
    /// A wire that changes must have `impairments`, as an outage is one.
    pub fn new(link: &Link, wiring: Wiring, impairments: Option<Impairments>) -> Self {
        let line_rate = LineRate::new(link.wire.capacity.mean_rate());
        let is_plain = line_rate.byte_picos != 0 && impairments.is_none();
        Self {
            free_at: Time::ZERO,
            latency: link.wire.latency,
            counters: Counters::default(),
            byte_picos: if is_plain { line_rate.byte_picos } else { 0 },
            overhead: link.overhead.0.try_into().unwrap_or(u32::MAX),
            index: wiring.index,
            peer: wiring.peer,
            arrival: Origin::new(Kind::Link, wiring.peer_port),
            peer_block: FOREIGN_BLOCK,
            wanted: false,
            cold: (!is_plain).then(|| ColdState::new(line_rate, impairments)),
        }
    }

    /// Whether its wire is steady, has no impairments, and takes whole picoseconds for a byte.
    #[inline(always)]
    pub fn is_plain(&self) -> bool {
        self.byte_picos != 0
    }

    #[inline(always)]
    pub fn rate(&self) -> Rate {
        match (self.byte_picos, &self.cold) {
            (0, Some(cold)) => cold.line_rate.rate,
            (picos, _) => Rate::from_bps(Rate::BYTE_PICOS / u64::from(picos.max(1))),
        }
    }

    pub fn line_rate(&self) -> LineRate {
        self.cold
            .as_ref()
            .map_or_else(|| LineRate::new(self.rate()), |cold| cold.line_rate)
    }

    pub fn cold(&mut self) -> &mut ColdState {
        let rate = self.rate();
        self.cold
            .get_or_insert_with(|| ColdState::new(LineRate::new(rate), None))
    }

    /// Makes a plain wire one that can change.
    pub fn add_impairments(&mut self, impairments: Impairments) {
        let counted = whole_duration(self.byte_picos, self.wire_bytes());
        let cold = self.cold();
        cold.busy += counted;
        cold.impairments = Some(Box::new(impairments));
        self.byte_picos = 0;
    }

    pub fn impairments(&self) -> Option<&Impairments> {
        self.cold.as_ref()?.impairments.as_deref()
    }

    /// The bytes that it has put on the wire, with their overhead.
    #[inline(always)]
    fn wire_bytes(&self) -> u64 {
        self.counters.bytes + self.counters.packets * u64::from(self.overhead)
    }

    /// The latest time up to `now` at which the wire was taken.
    pub fn sent_until(&self, now: Time) -> Time {
        // An outage cuts a packet short, though nothing may have made the port catch up with it.
        let outage = self
            .impairments()
            .map_or(Time::NEVER, |impairments| impairments.outage);
        self.free_at.min(now).min(outage)
    }

    /// The time for which the wire has been taken before `now`.
    pub fn busy_before(&self, now: Time) -> Time {
        let other = self.cold.as_ref().map_or(Time::ZERO, |cold| cold.busy);
        let all = other.saturating_add(whole_duration(self.byte_picos, self.wire_bytes()));
        all.saturating_sub(self.free_at - self.sent_until(now))
    }

    /// Takes the wire from `start` for bytes that the counters will not show the time of.
    pub fn occupy_with(&mut self, start: Time, bytes: u64) {
        let cold = self.cold();
        let duration = cold.line_rate.send(bytes);
        cold.busy += duration;
        self.free_at = start + duration;
    }

    /// Takes the wire for a packet from `start`.
    #[inline(always)]
    pub fn occupy(&mut self, start: Time, envelope: Envelope) {
        let bytes = envelope.size().0 + u64::from(self.overhead);
        match self.byte_picos {
            0 => self.occupy_with(start, bytes),
            byte_picos => self.free_at = start + whole_duration(byte_picos, bytes),
        }
    }

    /// Frees the wire from `start` on, which was taken for a backlog that its counters no longer show.
    pub fn give_back(&mut self, backlog: Backlog, start: Time) {
        if !self.is_plain() {
            let bytes = self.bytes_on_wire(backlog);
            let duration = self.free_at - start;
            let cold = self.cold();
            cold.line_rate.take_back(bytes);
            cold.busy = cold.busy - duration;
        }
        self.free_at = start;
    }

    #[inline(always)]
    fn bytes_on_wire(&self, backlog: Backlog) -> u64 {
        backlog.bytes + backlog.packets * u64::from(self.overhead)
    }

    /// When something arrives whose first bit leaves at `start` and last at `finish`.
    #[inline(always)]
    pub fn due(&self, start: Time, finish: Time) -> Time {
        (finish + self.latency).max(Time::from_picos(start.as_picos().wrapping_add(1)))
    }

    /// Counts the packet that has just taken the wire, and returns when it is due.
    #[inline(always)]
    fn count(&mut self, start: Time, envelope: Envelope) -> Time {
        self.counters.packets += 1;
        self.counters.bytes += envelope.size().0;
        self.due(start, self.free_at)
    }

    /// The same on any wire. Returns when it arrives, or when it is lost.
    pub fn cross(&mut self, start: Time, envelope: Envelope) -> Result<Time, Lost> {
        let due = self.count(start, envelope);
        match self
            .cold
            .as_mut()
            .and_then(|cold| cold.impairments.as_mut())
        {
            Some(impairments) => impairments.cross(start, due),
            None => Ok(due),
        }
    }

    #[inline(always)]
    pub fn arrival_at(&self, time: Time, envelope: Envelope) -> Header {
        Header {
            time,
            to: self.peer,
            origin: self.arrival,
            envelope,
        }
    }

    /// Puts a packet on a steady wire at `start`, and returns its arrival unless it is lost.
    ///
    /// The node has already got as far as `present`.
    #[inline(always)]
    fn launch(
        &mut self,
        start: Time,
        envelope: Envelope,
        present: Time,
        kernel: &mut Kernel,
    ) -> Option<Header> {
        let time = if !self.is_plain() {
            self.launch_on_any_wire(start, envelope, present, kernel)?
        } else {
            self.occupy(start, envelope);
            self.count(start, envelope)
        };
        Some(self.arrival_at(time, envelope))
    }

    #[cold]
    #[inline(never)]
    fn launch_on_any_wire(
        &mut self,
        start: Time,
        envelope: Envelope,
        present: Time,
        kernel: &mut Kernel,
    ) -> Option<Time> {
        self.occupy(start, envelope);
        self.cross(start, envelope)
            .map_err(|lost| self.lose(lost, envelope, present, kernel))
            .ok()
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
        if let Some(header) = self.launch(start, envelope, kernel.now, kernel) {
            kernel.post(header, self.peer_block, message);
        }
    }

    /// The same for the message of the event at a place of the calendar.
    #[inline(always)]
    pub fn send_on(&mut self, start: Time, envelope: Envelope, place: usize, kernel: &mut Kernel) {
        match self.launch(start, envelope, kernel.now, kernel) {
            Some(header) => kernel.post_on(header, self.peer_block, place),
            None => kernel.calendar.event(place).payload.clear(),
        }
    }

    /// The same for a stored message, when the node has already got as far as `present`.
    #[inline(always)]
    pub fn send_stored(
        &mut self,
        start: Time,
        envelope: Envelope,
        payload: &mut Payload,
        present: Time,
        kernel: &mut Kernel,
    ) {
        match self.launch(start, envelope, present, kernel) {
            Some(header) => kernel.post_from(header, self.peer_block, payload),
            None => payload.clear(),
        }
    }

    /// A loss that is still to come is an event, so that the packet counts as in flight until then.
    #[cold]
    pub fn lose(
        &mut self,
        Lost { time, cause }: Lost,
        envelope: Envelope,
        present: Time,
        kernel: &mut Kernel,
    ) {
        if time < present {
            self.count_drop(cause, envelope, time, kernel);
        } else {
            let event = Event::bare(time, kernel.node, Origin::new(Kind::Lost, self.index));
            kernel.schedule(Event {
                envelope,
                payload: Payload::new(cause),
                ..event
            });
        }
    }

    pub fn count_drop(
        &mut self,
        cause: &'static str,
        envelope: Envelope,
        time: Time,
        kernel: &mut Kernel,
    ) {
        self.cold().drops += 1;
        kernel.count_drop(cause, envelope, time);
    }

    /// The same for a packet that never reached the wire.
    pub fn count_refusal(
        &mut self,
        cause: &'static str,
        envelope: Envelope,
        time: Time,
        kernel: &mut Kernel,
    ) {
        self.cold().refused_bytes += envelope.size().0 + u64::from(self.overhead);
        self.count_drop(cause, envelope, time, kernel);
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
        Hop {
            at: (kernel.node, Port(self.index)),
            time,
            sent: Bytes(self.wire_bytes()),
            queued: Bytes(queued),
            rate: self.rate(),
        }
    }

    /// When the wire will be free, if a backlog follows what it has.
    #[inline(always)]
    pub fn free_after(&self, backlog: Backlog) -> Time {
        let bytes = self.bytes_on_wire(backlog);
        let duration = match self.byte_picos {
            0 if bytes > 0 => self.line_rate().duration(bytes),
            byte_picos => Time::from_picos(bytes.saturating_mul(byte_picos.into())),
        };
        self.free_at.saturating_add(duration)
    }
}
