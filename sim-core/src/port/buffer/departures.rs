//! How packets leave classed ports: the highest class first, with their marks and their telemetry.

use super::lanes::{NO_PORT, Stamp};
use super::{Buffer, Classed, classed};
use crate::kernel::Kernel;
use crate::payload::Payload;
use crate::port::impairments::LINK_DOWN;
use crate::port::{Outlet, PortState};
use crate::{Bytes, Envelope, Hop, MarkingCurve, Time};

impl Classed {
    /// Puts a packet on the wire. `behind` is what its class still has waiting.
    #[inline(always)]
    pub(super) fn emit(
        &mut self,
        outlet: &mut Outlet,
        start: Time,
        mut packet: (Envelope, Payload),
        (stamp, behind): (Option<Stamp>, u64),
        kernel: &mut Kernel,
    ) {
        if let Some(stamp) = stamp {
            let (sent, rate) = (
                Bytes(outlet.counters.bytes + outlet.counters.packets * u64::from(outlet.overhead)),
                outlet.line.rate,
            );
            stamp(
                &mut packet.1,
                Hop {
                    at: (kernel.node, crate::Port(outlet.index)),
                    time: start,
                    sent,
                    queued: Bytes(behind),
                    rate,
                },
            );
        }
        let (finish, tap) = match self.is_plain {
            true => (outlet.occupy(start, packet.0), None),
            false => (self.rare.timeline.occupy(outlet, start, packet.0), self.rare.tap.as_deref()),
        };
        outlet.send_stored((start, finish, kernel.now), packet, tap, kernel);
    }
}

fn scaled(curve: &MarkingCurve, length: Bytes, outlet: &Outlet) -> f64 {
    length.0 as f64 * (outlet.line.rate.as_bps() as f64 / curve.rate.as_bps() as f64)
}

impl Buffer {
    pub(super) fn scale_marking(&self, outlet: &Outlet, gate: &mut Classed) {
        let curve = self.marking.filter(|_| gate.rare.fifo.is_none_or(|fifo| fifo.ecn.is_none()));
        gate.marks_from = curve.map_or(u64::MAX, |curve| scaled(&curve, curve.from, outlet) as u64);
    }

    /// Applies the changes of a port's wire up to and at `until`.
    #[inline(never)]
    pub(super) fn apply_changes(&self, until: Time, outlet: &mut Outlet, gate: &mut Classed) {
        while gate.rare.timeline.next_change <= until {
            gate.rare.timeline.apply_change(outlet);
            self.scale_marking(outlet, gate);
        }
    }

    #[inline(never)]
    pub(super) fn work_off(&mut self, until: Time, ports: &mut [PortState], kernel: &mut Kernel) {
        while let (due, index) = self.turns.first()
            && due <= until
        {
            let count = ports.len();
            let (outlet, gate) = classed(&mut ports[index]);
            if !gate.is_plain && gate.rare.timeline.next_change <= due {
                self.meet_change(due, index, ports, kernel);
                continue;
            }
            let class = (gate.waiting & !gate.paused).ilog2() as u8;
            let first_lane = usize::from(class) * count;
            let (ingress, mut packet, stamp) = self.dequeue(first_lane + index, due, outlet, gate);
            let (size, behind) = (packet.0.size().0, self.lanes[first_lane + index].0.bytes);
            if behind > gate.marks_from {
                outlet.counters.marks +=
                    u64::from(packet.0.mark_if(self.draws_mark(packet.0, behind, outlet)));
            }
            gate.emit(outlet, due, packet, (stamp, behind), kernel);
            self.turns.set(index, gate.next_deed(outlet, due));
            self.release((ingress, class), size, due, ports, kernel);
        }
    }

    /// Takes the first packet of a lane, with the port on whose account it has waited.
    #[inline(always)]
    fn dequeue(
        &mut self,
        lane: usize,
        now: Time,
        outlet: &mut Outlet,
        gate: &mut Classed,
    ) -> (u32, (Envelope, Payload), Option<Stamp>) {
        let lane = &mut self.lanes[lane].0;
        let slot = self.store.pop(lane);
        gate.waiting &= !(u8::from(lane.packets == 0) << slot.envelope.class());
        (gate.packets, gate.bytes) = (gate.packets - 1, gate.bytes - slot.envelope.size().0);
        outlet.counters.waiting.add(1, now);
        (slot.ingress, (slot.envelope, slot.payload.detach()), slot.stamp)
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
        } else if self
            .pool
            .release(&mut self.lanes[usize::from(class) * ports.len() + ingress as usize].1, size)
        {
            self.send_frame(&mut ports[ingress as usize], now, (class, false), kernel);
        }
    }

    #[inline(never)]
    fn draws_mark(&mut self, envelope: Envelope, behind: u64, outlet: &Outlet) -> bool {
        self.marking.filter(|_| envelope.ecn() != crate::Ecn::NotCapable).is_some_and(|curve| {
            let [from, until] = [curve.from, curve.until].map(|length| scaled(&curve, length, outlet));
            behind as f64 > until
                || self.stream.uniform() * (until - from) < curve.chance.get() * (behind as f64 - from)
        })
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
        let (outlet, gate) = classed(&mut ports[index]);
        self.apply_changes(now, outlet, gate);
        while let (outlet, gate) = classed(&mut ports[index])
            && !gate.rare.timeline.up
            && let Some(class) = gate.waiting.checked_ilog2()
        {
            let (ingress, packet, _) = self.dequeue(class as usize * count + index, now, outlet, gate);
            let size = packet.0.size().0;
            outlet.drop((now, LINK_DOWN), packet, gate.rare.tap.as_deref(), kernel);
            self.release((ingress, class as u8), size, now, ports, kernel);
        }
        let (outlet, gate) = classed(&mut ports[index]);
        self.turns.set(index, gate.next_deed(outlet, now));
    }
}
