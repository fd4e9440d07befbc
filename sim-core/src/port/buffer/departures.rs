//! How packets leave classed ports: class by class, with their marks and their telemetry.

use super::Queues;
use super::class_queue::Slot;
use super::classed::{Classed, parts};
use super::policy::{BufferPolicy, Departure, Ingress};
use crate::events::kernel::Kernel;
use crate::messages::{Ecn, Envelope};
use crate::port::impairments::{LINK_DOWN, Lost};
use crate::port::{Outgoing, PortState};
use crate::units::{Bytes, Port, Time};

impl Queues {
    /// Carries out all departures up to and at `until`, in order of time and port.
    #[inline(always)]
    pub(super) fn depart_until(
        &mut self,
        policy: &mut impl BufferPolicy,
        until: Time,
        ports: &mut [PortState],
        kernel: &mut Kernel,
    ) {
        while self.due_times.first().time <= until {
            let due = self.due_times.first().time;
            let index = self.due_times.first().port;
            let (transmitter, classed) = parts(&mut ports[index]);
            if !classed.is_plain && classed.cold.channel.timeline.next_change <= due {
                self.meet_change(policy, due, index, ports, kernel);
                continue;
            }
            let port = Port(index as u32);
            let ready = classed.waiting & !classed.paused;
            let class = if classed.has_scheduler {
                self.schedule(classed, index, ready)
            } else {
                policy.next_class(port, ready)
            };
            let at = self.index(index, class);
            let queue = &mut self.each[at];
            let slot = self.store.pop(queue);
            let bytes_behind = queue.bytes;
            let charged_to = slot.charged_to;
            let mut envelope = slot.envelope;
            classed.count_departure(envelope, queue, due, transmitter);
            if policy.may_mark(Bytes(bytes_behind))
                && envelope.ecn() != Ecn::NotCapable
                && !classed.has_threshold
            {
                let departure = Departure {
                    port,
                    rate: transmitter.rate(),
                    bytes_behind: Bytes(bytes_behind),
                };
                transmitter.counters.marks += u64::from(envelope.mark_if(policy.marks(departure)));
            }
            if slot.is_stamped {
                (self.stamp)(
                    &mut slot.payload,
                    transmitter.hop(due, bytes_behind, kernel),
                );
            }
            let handling = self.handlings.take(slot.handling);
            let packet = Outgoing {
                envelope,
                payload: &mut slot.payload,
            };
            classed.emit(packet, handling, due, transmitter, kernel);
            self.due_times
                .set(index, classed.next_action(transmitter, due));
            self.release(policy, envelope, charged_to, due, ports, kernel);
        }
    }

    /// The class that a port's own scheduler chooses.
    #[inline(never)]
    fn schedule(&self, classed: &mut Classed, index: usize, ready: u8) -> u8 {
        let first_size = |class: u8| {
            let is_ready = ready
                .checked_shr(class.into())
                .is_some_and(|bits| bits & 1 != 0);
            let queue = is_ready.then(|| self.queue(index, class))??;
            Some(self.store.first(queue).envelope.size())
        };
        let chosen = classed
            .cold
            .scheduler
            .as_mut()
            .map(|scheduler| scheduler.next_class(&first_size));
        chosen
            .filter(|&class| first_size(class).is_some())
            .unwrap_or(ready.ilog2() as u8)
    }

    #[inline(always)]
    fn release(
        &mut self,
        policy: &mut impl BufferPolicy,
        envelope: Envelope,
        charged_to: Option<Ingress>,
        now: Time,
        ports: &mut [PortState],
        kernel: &mut Kernel,
    ) {
        if policy.release(envelope.size(), charged_to)
            && let Some(ingress) = charged_to
        {
            self.resume(ingress, now, ports, kernel);
        }
    }

    /// Applies a change at a port where packets wait, and drops them if the link has failed.
    #[cold]
    fn meet_change(
        &mut self,
        policy: &mut impl BufferPolicy,
        now: Time,
        index: usize,
        ports: &mut [PortState],
        kernel: &mut Kernel,
    ) {
        let (transmitter, classed) = parts(&mut ports[index]);
        classed.apply_changes(now, transmitter);
        while let (transmitter, classed) = parts(&mut ports[index])
            && !classed.cold.channel.timeline.up
            && let Some(class) = classed.waiting.checked_ilog2()
        {
            let at = self.index(index, class as u8);
            let queue = &mut self.each[at];
            let slot = self.store.pop(queue);
            classed.count_departure(slot.envelope, queue, now, transmitter);
            let handling = self.handlings.take(slot.handling);
            let Slot {
                envelope,
                charged_to,
                ..
            } = *slot;
            let lost = Lost {
                time: now,
                cause: LINK_DOWN,
            };
            classed
                .cold
                .channel
                .drop(slot.outgoing(), handling, lost, transmitter, kernel);
            self.release(policy, envelope, charged_to, now, ports, kernel);
        }
        let (transmitter, classed) = parts(&mut ports[index]);
        self.due_times
            .set(index, classed.next_action(transmitter, now));
    }
}
