//! How packets reach classed ports: straight to the wire, into a queue, or to a drop.

use super::classed::{Classed, parts};
use super::policy::{Admission, Arrival, BufferPolicy, ErasedPolicy, Ingress};
use super::{Buffer, Queues, Stamp};
use crate::events::kernel::Kernel;
use crate::events::ready_queue::Transit;
use crate::messages::Envelope;
use crate::network::Hop;
use crate::port::impairments::{LINK_DOWN, Lost};
use crate::port::{Handling, Outgoing, PortKind, PortState, Transmitter};
use crate::units::{Port, Time};

impl Buffer {
    /// The buffer must have caught up. That is done before the message is taken out of its event: one that
    /// is held across a call goes to the stack in parts, and stalls the processor when it is copied whole.
    #[inline(always)]
    #[expect(
        clippy::too_many_arguments,
        reason = "a struct of them would be built in memory for each hop"
    )]
    pub fn send<M: Send + 'static>(
        &mut self,
        index: usize,
        ports: &mut [PortState],
        envelope: Envelope,
        message: M,
        stamp: Option<Stamp>,
        handling: Option<Handling>,
        kernel: &mut Kernel,
    ) {
        let now = kernel.now;
        let (transmitter, classed) = parts(&mut ports[index]);
        if classed.lets_pass(transmitter, envelope, now) & classed.is_plain {
            return transmitter.handle(
                handling,
                now,
                kernel,
                #[inline(always)]
                |transmitter, kernel| transmitter.send(now, envelope, message, kernel),
            );
        }
        let handling = handling.map(|handling| {
            self.queues.wake.uncover();
            self.queues.handlings.insert(handling)
        });
        if let Some(stamp) = stamp {
            self.queues.stamp = stamp;
        }
        let slot = self.queues.store.arriving();
        slot.is_stamped = stamp.is_some();
        slot.handling = handling;
        slot.payload.fill(message);
        self.policy
            .0
            .enqueue(&mut self.queues, index, envelope, ports, kernel);
    }

    /// The telemetry of a packet, if it would go on the wire at once.
    #[inline(always)]
    pub fn hop_if_passing(
        port: &mut PortState,
        envelope: Envelope,
        kernel: &Kernel,
    ) -> Option<Hop> {
        let (transmitter, classed) = parts(port);
        classed.apply_changes(kernel.now, transmitter);
        classed
            .lets_pass(transmitter, envelope, kernel.now)
            .then(|| transmitter.hop(kernel.now, 0, kernel))
    }

    /// Whether a port's own limit would let a packet in. The port must have caught up.
    #[inline(always)]
    pub fn has_room(&self, port: &mut PortState, envelope: Envelope, now: Time) -> bool {
        let (transmitter, classed) = parts(port);
        let queue = || {
            self.queues
                .queue(transmitter.index as usize, envelope.class())
        };
        classed.admit(queue, envelope).is_ok()
            || classed.lets_pass(transmitter, envelope, now)
            || !classed.cold.channel.timeline.up
    }
}

#[cold]
#[inline(never)]
fn pass_on_unclassed(port: &mut PortState, place: usize, kernel: &mut Kernel) {
    port.pass_on(place, kernel);
}

impl Queues {
    /// Takes packets that their node only passes on to their ports.
    #[inline(always)]
    pub(super) fn pass_on(
        &mut self,
        policy: &mut impl BufferPolicy,
        transit: Transit,
        ports: &mut [PortState],
        kernel: &mut Kernel,
    ) {
        transit.for_each(
            kernel,
            #[inline(always)]
            |place, index, kernel| {
                let now = kernel.now;
                self.depart_until(policy, now, ports, kernel);
                let port = &mut ports[index];
                let PortKind::Classed(classed) = &port.kind else {
                    return pass_on_unclassed(port, place, kernel);
                };
                let event = kernel.calendar.event(place);
                let envelope = event.envelope;
                if classed.lets_pass(&port.transmitter, envelope, now) & classed.is_plain {
                    return port.transmitter.send_on(now, envelope, place, kernel);
                }
                let ingress = Ingress::new(event.origin.source(), envelope.class());
                let slot = self.store.arriving();
                slot.is_stamped = false;
                slot.handling = None;
                slot.payload.put(event.payload.detach());
                self.enqueue(policy, index, envelope, Some(ingress), ports, kernel);
            },
        );
    }

    /// Decides on the arriving packet of the store, which is for a port.
    #[inline(always)]
    pub(super) fn enqueue(
        &mut self,
        policy: &mut impl BufferPolicy,
        index: usize,
        envelope: Envelope,
        ingress: Option<Ingress>,
        ports: &mut [PortState],
        kernel: &mut Kernel,
    ) {
        let (transmitter, classed) = parts(&mut ports[index]);
        if !classed.is_plain && self.bypasses_queue(envelope, transmitter, classed, kernel) {
            return;
        }
        let mut arrival = self.arrival(index, envelope, ingress, transmitter);
        match policy.trim(&mut arrival) {
            None => self.admit(policy, index, envelope, ingress, ports, kernel),
            Some(trimmed) => {
                classed.cold.trims += 1;
                self.admit_trimmed(policy, index, trimmed, ingress, ports, kernel);
            }
        }
        self.arrange_wake(kernel);
    }

    #[inline(always)]
    fn admit(
        &mut self,
        policy: &mut impl BufferPolicy,
        index: usize,
        mut envelope: Envelope,
        ingress: Option<Ingress>,
        ports: &mut [PortState],
        kernel: &mut Kernel,
    ) {
        let (transmitter, classed) = parts(&mut ports[index]);
        let arrival = self.arrival(index, envelope, ingress, transmitter);
        let is_marked = match classed.admit(|| Some(arrival.queue), envelope) {
            Ok(is_marked) => is_marked,
            Err(cause) => return self.refuse(envelope, cause, transmitter, classed, kernel),
        };
        let admission = match policy.admit(&arrival) {
            Ok(admission) => admission,
            Err(cause) => return self.refuse(envelope, cause, transmitter, classed, kernel),
        };
        let Arrival { store, queue, .. } = arrival;
        let is_marked = is_marked && envelope.mark_if(true);
        let charged_to = ingress.filter(|_| admission != Admission::Uncharged);
        store.push(queue, envelope, charged_to);
        if is_marked {
            transmitter.counters.marks += 1;
        }
        if classed.count_arrival(envelope, kernel.now, transmitter) {
            self.due_times
                .set(index, classed.next_action(transmitter, kernel.now));
        }
        if let (Some(ingress), Admission::ChargedAndPaused) = (charged_to, admission) {
            self.pause(ingress, ports, kernel);
        }
    }

    #[inline(never)]
    fn admit_trimmed(
        &mut self,
        policy: &mut impl BufferPolicy,
        index: usize,
        envelope: Envelope,
        ingress: Option<Ingress>,
        ports: &mut [PortState],
        kernel: &mut Kernel,
    ) {
        self.admit(policy, index, envelope, ingress, ports, kernel);
        // It may find the wire free, if its former class is paused.
        policy.depart_until(self, kernel.now, ports, kernel);
    }

    #[inline(always)]
    fn arrival<'a>(
        &'a mut self,
        index: usize,
        envelope: Envelope,
        ingress: Option<Ingress>,
        transmitter: &'a Transmitter,
    ) -> Arrival<'a> {
        let at = self.index(index, envelope.class());
        while at >= self.each.len() {
            self.add_class(envelope.class());
        }
        Arrival {
            store: &mut self.store,
            port: Port(index as u32),
            ingress,
            envelope,
            transmitter,
            queue: &mut self.each[at],
        }
    }

    /// Takes back the arriving packet, with its handling.
    fn take_arriving(&mut self, envelope: Envelope) -> (Outgoing<'_>, Option<Handling>) {
        let slot = self.store.arriving();
        slot.envelope = envelope;
        let handling = self.handlings.take(slot.handling);
        (slot.outgoing(), handling)
    }

    /// At a port that changes or is watched, sends or drops a packet at once if it can. Says whether it did.
    #[cold]
    #[inline(never)]
    fn bypasses_queue(
        &mut self,
        envelope: Envelope,
        transmitter: &mut Transmitter,
        classed: &mut Classed,
        kernel: &mut Kernel,
    ) -> bool {
        let now = kernel.now;
        classed.apply_changes(now, transmitter);
        classed.cold.channel.arm_tap(transmitter, kernel);
        let store = &mut self.store;
        classed
            .cold
            .channel
            .see_arrival(envelope, move || &{ store }.arriving().payload, kernel);
        if !classed.cold.channel.timeline.up {
            self.refuse(envelope, LINK_DOWN, transmitter, classed, kernel);
            return true;
        }
        let passes = classed.lets_pass(transmitter, envelope, now);
        if passes {
            let (packet, handling) = self.take_arriving(envelope);
            classed.emit(packet, handling, now, transmitter, kernel);
        }
        passes
    }

    #[cold]
    fn refuse(
        &mut self,
        envelope: Envelope,
        cause: &'static str,
        transmitter: &mut Transmitter,
        classed: &Classed,
        kernel: &mut Kernel,
    ) {
        let (packet, handling) = self.take_arriving(envelope);
        let lost = Lost {
            time: kernel.now,
            cause,
        };
        classed
            .cold
            .channel
            .drop(packet, handling, lost, transmitter, kernel);
    }
}
