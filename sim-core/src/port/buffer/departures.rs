//! How packets leave classed ports: the highest class first, with their marks and their telemetry.

use super::lanes::{Lane, NO_PORT, Slot, Store};
use super::{Buffer, Classed, classed};
use crate::events::kernel::Kernel;
use crate::messages::payload::Payload;
use crate::messages::{Ecn, Envelope};
use crate::network::MarkingCurve;
use crate::port::impairments::LINK_DOWN;
use crate::port::{PortState, Transmitter};
use crate::random::Stream;
use crate::units::{Bytes, Time};

impl Classed {
    /// Puts a stored packet on the wire.
    #[inline(always)]
    pub(super) fn emit(
        &mut self,
        transmitter: &mut Transmitter,
        start: Time,
        packet: (Envelope, &mut Payload),
        kernel: &mut Kernel,
    ) {
        let (finish, tap) = match self.is_plain {
            true => (transmitter.occupy(start, packet.0), None),
            false => (self.cold.timeline.occupy(transmitter, start, packet.0), self.cold.tap.as_deref()),
        };
        transmitter.send_stored((start, finish, kernel.now), packet, tap, kernel);
    }

    /// Takes the first place of one of its lanes.
    #[inline(always)]
    fn dequeue<'a>(
        &mut self,
        store: &'a mut Store,
        lane: &mut Lane,
        now: Time,
        transmitter: &mut Transmitter,
    ) -> &'a mut Slot {
        let slot = store.pop(lane);
        self.waiting &= !(u8::from(lane.packets == 0) << slot.envelope.class());
        self.packets -= 1;
        self.bytes -= slot.envelope.size().0;
        transmitter.counters.waiting.add(1, now);
        slot
    }
}

#[inline(never)]
fn draws_mark(
    curve: Option<&MarkingCurve>,
    behind: u64,
    transmitter: &Transmitter,
    stream: &mut Stream,
) -> bool {
    curve.is_some_and(|curve| {
        let [from, until] = [curve.kmin, curve.kmax].map(|length| scaled(curve, length, transmitter));
        behind as f64 > until || stream.uniform() * (until - from) < curve.pmax.get() * (behind as f64 - from)
    })
}

fn scaled(curve: &MarkingCurve, length: Bytes, transmitter: &Transmitter) -> f64 {
    length.0 as f64 * (transmitter.line.rate.as_bps() as f64 / curve.rate.as_bps() as f64)
}

impl Buffer {
    pub(super) fn scale_marking(&self, transmitter: &Transmitter, kind: &mut Classed) {
        let curve = self.marking.filter(|_| kind.cold.fifo.is_none_or(|fifo| fifo.ecn.is_none()));
        kind.marks_from = curve.map_or(u64::MAX, |curve| scaled(&curve, curve.kmin, transmitter) as u64);
    }

    /// Applies the changes of a port's wire up to and at `until`.
    #[inline(never)]
    pub(super) fn apply_changes(&self, until: Time, transmitter: &mut Transmitter, kind: &mut Classed) {
        while kind.cold.timeline.next_change <= until {
            kind.cold.timeline.apply_change(transmitter);
            self.scale_marking(transmitter, kind);
        }
    }

    #[inline(never)]
    pub(super) fn depart_until(&mut self, until: Time, ports: &mut [PortState], kernel: &mut Kernel) {
        while let (due, index) = self.turns.first()
            && due <= until
        {
            let count = ports.len();
            let (transmitter, kind) = classed(&mut ports[index]);
            if !kind.is_plain && kind.cold.timeline.next_change <= due {
                self.meet_change(due, index, ports, kernel);
                continue;
            }
            let class = (kind.waiting & !kind.paused).ilog2() as u8;
            let lane = &mut self.lanes[usize::from(class) * count + index].0;
            let handling = self.handlings.take(lane.oldest());
            let slot = kind.dequeue(&mut self.store, lane, due, transmitter);
            let ingress = slot.ingress;
            let mut envelope = slot.envelope;
            if lane.bytes > kind.marks_from && envelope.ecn() != Ecn::NotCapable {
                let is_marked = draws_mark(self.marking.as_ref(), lane.bytes, transmitter, &mut self.stream);
                transmitter.counters.marks += u64::from(envelope.mark_if(is_marked));
            }
            if let Some(stamp) = slot.stamp {
                stamp(&mut slot.payload, transmitter.hop(due, lane.bytes, kernel));
            }
            transmitter.handle(
                handling,
                due,
                kernel,
                #[inline(always)]
                |transmitter, kernel| kind.emit(transmitter, due, (envelope, &mut slot.payload), kernel),
            );
            self.turns.set(index, kind.next_action(transmitter, due));
            self.release((ingress, class), envelope.size().0, due, ports, kernel);
        }
    }

    #[inline(always)]
    fn release(
        &mut self,
        (ingress, class): (u32, u8),
        size: u64,
        now: Time,
        ports: &mut [PortState],
        kernel: &mut Kernel,
    ) {
        if ingress == NO_PORT {
            self.pool.release_lossy(size);
        } else if self.pool.release(
            &mut self.lanes[usize::from(class) * ports.len() + ingress as usize].1,
            ingress as usize,
            size,
        ) {
            self.send_frame(&mut ports[ingress as usize], now, (class, false), kernel);
        }
    }

    /// Applies a change at a port where packets wait, and drops them if the link has failed.
    #[cold]
    pub(super) fn meet_change(
        &mut self,
        now: Time,
        index: usize,
        ports: &mut [PortState],
        kernel: &mut Kernel,
    ) {
        let count = ports.len();
        let (transmitter, kind) = classed(&mut ports[index]);
        self.apply_changes(now, transmitter, kind);
        while let (transmitter, kind) = classed(&mut ports[index])
            && !kind.cold.timeline.up
            && let Some(class) = kind.waiting.checked_ilog2()
        {
            let lane = &mut self.lanes[class as usize * count + index].0;
            self.handlings.on_drop(lane.oldest(), transmitter.index, now, kernel);
            let slot = kind.dequeue(&mut self.store, lane, now, transmitter);
            let ingress = slot.ingress;
            let size = slot.envelope.size().0;
            transmitter.drop(
                (now, LINK_DOWN),
                (slot.envelope, &mut slot.payload),
                kind.cold.tap.as_deref(),
                kernel,
            );
            self.release((ingress, class as u8), size, now, ports, kernel);
        }
        let (transmitter, kind) = classed(&mut ports[index]);
        self.turns.set(index, kind.next_action(transmitter, now));
    }
}
