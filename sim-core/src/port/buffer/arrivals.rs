//! What becomes of a packet that reaches a classed port: it passes, waits, is trimmed, or is dropped.

use super::lanes::{NO_PORT, Slot};
use super::{Buffer, Classed, classed};
use crate::events::event::Kind;
use crate::events::kernel::Kernel;
use crate::messages::Envelope;
use crate::messages::payload::Payload;
use crate::model::Node;
use crate::network::{Fifo, Hop};
use crate::port::impairments::LINK_DOWN;
use crate::port::{Handling, PortState, Transmitter};
use crate::units::{Amount, Time};

/// Trimmed packets go before all others.
const HEADER_CLASS: u8 = Envelope::CLASSES - 1;

fn stamp<N: Node>(payload: &mut Payload, hop: Hop) {
    if let Some(message) = payload.get_mut() {
        N::stamp(message, hop);
    }
}

impl Classed {
    #[inline(never)]
    fn pass_or_drop(
        &mut self,
        transmitter: &mut Transmitter,
        envelope: Envelope,
        mut payload: Payload,
        kernel: &mut Kernel,
    ) {
        match self.cold.timeline.up {
            true => self.emit(transmitter, kernel.now, (envelope, &mut payload), kernel),
            false => transmitter.drop(
                (kernel.now, LINK_DOWN),
                (envelope, &mut payload),
                self.cold.tap.as_deref(),
                kernel,
            ),
        }
    }

    /// Whether a packet goes on the wire at once. The port must have caught up.
    #[inline(always)]
    fn lets_pass(&self, transmitter: &Transmitter, envelope: Envelope, now: Time) -> bool {
        (transmitter.line.free_at <= now) & (self.paused >> envelope.class() & 1 == 0)
    }

    fn would_exceed(&self, limit: Amount, envelope: Envelope) -> bool {
        limit.is_exceeded_by(u64::from(self.packets) + 1, self.bytes + envelope.size().0)
    }

    #[inline]
    pub fn has_room(&self, transmitter: &Transmitter, envelope: Envelope, now: Time) -> bool {
        self.packets < self.sure_room
            || self.lets_pass(transmitter, envelope, now)
            || !self.cold.timeline.up
            || self.cold.fifo.is_none_or(|fifo| !self.would_exceed(fifo.limit, envelope))
    }
}

impl Buffer {
    /// The buffer must have caught up. That is done before the message is taken out of its event: one that
    /// is held across a call goes to the stack in parts, and stalls the processor when it is copied whole.
    #[inline(always)]
    pub fn send<N: Node>(
        &mut self,
        (index, ports): (usize, &mut [PortState]),
        mut envelope: Envelope,
        mut message: N::Message,
        is_stamped: bool,
        handling: Option<Handling>,
        kernel: &mut Kernel,
    ) {
        let now = kernel.now;
        let (transmitter, kind) = classed(&mut ports[index]);
        if !kind.is_plain {
            self.apply_changes(now, transmitter, kind);
        }
        let passes = kind.lets_pass(transmitter, envelope, now);
        if is_stamped && passes {
            N::stamp(&mut message, transmitter.hop(now, 0, kernel));
        }
        if passes & kind.is_plain {
            return transmitter.handle(
                handling,
                now,
                kernel,
                #[inline(always)]
                |transmitter, kernel| transmitter.send(now, envelope, message, kernel),
            );
        }
        if !kind.is_plain {
            if let Some(tap) = &mut kind.cold.tap {
                tap.arm(transmitter.index, kernel);
            }
            if passes || !kind.cold.timeline.up {
                return transmitter.handle(handling, now, kernel, |transmitter, kernel| {
                    kind.pass_or_drop(transmitter, envelope, Payload::new(message), kernel)
                });
            }
        }
        if let Some(limit) = self.trim
            && self.is_beyond(limit, (index, ports.len()), envelope)
            && let Some(size) = N::trim(&mut message)
        {
            classed(&mut ports[index]).1.cold.trims += 1;
            envelope = Envelope::new(size).with_flow(envelope.flow()).with_class(HEADER_CLASS);
        }
        match self.enqueue(index, ports, envelope, kernel) {
            Ok(slot) => {
                slot.stamp = is_stamped.then_some(stamp::<N>);
                slot.payload.fill(message);
                if let Some(handling) = handling {
                    self.handle_newest(handling, usize::from(envelope.class()) * ports.len() + index);
                }
            }
            Err(cause) => {
                let (transmitter, kind) = classed(&mut ports[index]);
                transmitter.drop(
                    (now, cause),
                    (envelope, &mut Payload::new(message)),
                    kind.cold.tap.as_deref(),
                    kernel,
                );
                if let Some(handling) = handling {
                    handling.on_leaving(transmitter.index, now, kernel);
                }
            }
        }
        // A header may have found the wire free, if its packet's class is paused.
        self.catch_up(now, ports, kernel);
        self.arrange_wake(kernel);
    }

    fn handle_newest(&mut self, handling: Handling, lane: usize) {
        self.handlings.insert(self.lanes[lane].0.newest(), handling);
        // The wake that is arranged may have been put off to the end of its step.
        self.covered_from = Time::NEVER;
    }

    fn is_beyond(&self, limit: Amount, (index, ports): (usize, usize), envelope: Envelope) -> bool {
        let lane = self
            .lanes
            .get(usize::from(envelope.class()) * ports + index)
            .map(|lane| lane.0)
            .unwrap_or_default();
        limit.is_exceeded_by(u64::from(lane.packets) + 1, lane.bytes + envelope.size().0)
    }

    /// Returns the place for the message, or the cause of its drop.
    #[inline(always)]
    fn enqueue(
        &mut self,
        index: usize,
        ports: &mut [PortState],
        mut envelope: Envelope,
        kernel: &mut Kernel,
    ) -> Result<&mut Slot, &'static str> {
        let class = envelope.class();
        let size = envelope.size().0;
        let now = kernel.now;
        let first_lane = usize::from(class) * ports.len();
        if first_lane >= self.lanes.len() {
            self.lanes.resize(first_lane + ports.len(), Default::default());
        }
        let mut is_marked = false;
        if let kind = classed(&mut ports[index]).1
            && kind.packets >= kind.sure_room
            && let Some(Fifo { limit, ecn }) = kind.cold.fifo
        {
            if kind.would_exceed(limit, envelope) {
                return Err(Fifo::FULL);
            }
            is_marked = ecn.is_some_and(|threshold| kind.would_exceed(threshold, envelope));
        }
        let ingress = if self.lossless >> class & 1 != 0 && kernel.origin.is(Kind::Link) {
            let ingress = kernel.origin.source() as usize;
            if self.pool.admit(&mut self.lanes[first_lane + ingress].1, ingress, size)? {
                self.send_frame(&mut ports[ingress], now, (class, true), kernel);
            }
            ingress as u32
        } else {
            self.pool.admit_lossy(self.lanes[first_lane + index].0.bytes, size)?;
            NO_PORT
        };
        let (transmitter, kind) = classed(&mut ports[index]);
        transmitter.counters.marks += u64::from(envelope.mark_if(is_marked));
        kind.packets += 1;
        kind.bytes += size;
        transmitter.counters.waiting.take_off(1, now);
        transmitter.counters.longest = transmitter.counters.longest.max(kind.packets.into());
        if kind.waiting >> class & 1 == 0 {
            kind.waiting |= 1 << class;
            self.turns.set(index, kind.next_action(transmitter, now));
        }
        let slot = self.store.push(&mut self.lanes[first_lane + index].0, envelope);
        slot.ingress = ingress;
        Ok(slot)
    }
}
