//! How packets reach classed ports: straight to the wire, into a queue, or to a drop.

use super::class_queue::{ClassQueue, Stamp, Stored};
use super::classed::{Classed, parts};
use super::policy::{Admission, Arrival, BufferPolicy, ErasedPolicy, Ingress};
use super::{Buffer, Queues};
use crate::events::kernel::Kernel;
use crate::events::ready_queue::Transit;
use crate::messages::Envelope;
use crate::network::Hop;
use crate::port::impairments::{LINK_DOWN, Lost};
use crate::port::{Handling, PortKind, PortState, Transmitter};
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
        let packet = self
            .queues
            .store
            .put(envelope, stamp, |payload| payload.fill(message));
        if let Some(handling) = handling {
            self.queues
                .handlings
                .insert(packet.place as usize, handling);
            self.queues.wake.uncover();
        }
        self.policy
            .0
            .enqueue(&mut self.queues, index, packet, ports, kernel);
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
                let packet = self.store.put(envelope, None, |payload| {
                    payload.put(event.payload.detach())
                });
                self.enqueue(policy, index, packet, Some(ingress), ports, kernel);
            },
        );
    }

    /// Takes a stored packet to a port.
    #[inline(always)]
    pub(super) fn enqueue(
        &mut self,
        policy: &mut impl BufferPolicy,
        index: usize,
        mut packet: Stored,
        ingress: Option<Ingress>,
        ports: &mut [PortState],
        kernel: &mut Kernel,
    ) {
        let now = kernel.now;
        let (transmitter, classed) = parts(&mut ports[index]);
        if !classed.is_plain && self.bypasses_queue(packet.place, transmitter, classed, kernel) {
            return;
        }
        let trimmed = policy.trim(&mut self.arrival(index, ingress, packet));
        if let Some(envelope) = trimmed {
            classed.cold.trims += 1;
            packet.envelope = envelope;
            self.store.slot(packet.place).envelope = envelope;
        }
        let class = packet.envelope.class();
        let admitted = classed
            .admit(|| self.queue(index, class), packet.envelope)
            .and_then(|is_marked| {
                let admission = policy.admit(&self.arrival(index, ingress, packet))?;
                Ok((admission, is_marked))
            });
        match admitted {
            Err(cause) => self.refuse(packet.place, cause, transmitter, classed, kernel),
            Ok((admission, is_marked)) => {
                if is_marked {
                    transmitter.counters.marks += u64::from(packet.envelope.mark_if(true));
                }
                let charged_to = ingress.filter(|_| admission != Admission::Uncharged);
                self.push(packet, charged_to, transmitter, classed, now);
                if let (Some(ingress), Admission::ChargedAndPaused) = (charged_to, admission) {
                    self.pause(ingress, ports, kernel);
                }
            }
        }
        // A trimmed packet may have found the wire free, if its former class is paused.
        if trimmed.is_some() {
            policy.depart_until(self, now, ports, kernel);
        }
        self.arrange_wake(kernel);
    }

    #[inline(always)]
    fn arrival(&mut self, index: usize, ingress: Option<Ingress>, packet: Stored) -> Arrival<'_> {
        Arrival {
            port: Port(index as u32),
            ingress,
            packet,
            queues: self,
        }
    }

    /// At a port that changes or is watched, sends or drops a packet at once if it can. Says whether it did.
    #[cold]
    #[inline(never)]
    fn bypasses_queue(
        &mut self,
        place: u32,
        transmitter: &mut Transmitter,
        classed: &mut Classed,
        kernel: &mut Kernel,
    ) -> bool {
        let now = kernel.now;
        classed.apply_changes(now, transmitter);
        classed.cold.channel.arm_tap(transmitter, kernel);
        if !classed.cold.channel.timeline.up {
            self.refuse(place, LINK_DOWN, transmitter, classed, kernel);
            return true;
        }
        let passes = classed.lets_pass(transmitter, self.store.slot(place).envelope, now);
        if passes {
            let handling = self.handlings.take(place as usize);
            let packet = self.store.free(place).outgoing();
            transmitter.handle(handling, now, kernel, |transmitter, kernel| {
                classed.emit(packet, now, transmitter, kernel)
            });
        }
        passes
    }

    #[cold]
    fn refuse(
        &mut self,
        place: u32,
        cause: &'static str,
        transmitter: &mut Transmitter,
        classed: &Classed,
        kernel: &mut Kernel,
    ) {
        let handling = self.handlings.take(place as usize);
        let packet = self.store.free(place).outgoing();
        let lost = Lost {
            time: kernel.now,
            cause,
        };
        classed
            .cold
            .channel
            .drop(packet, handling, lost, transmitter, kernel);
    }

    /// Adds a packet to the end of its class's queue.
    #[inline(always)]
    fn push(
        &mut self,
        Stored { place, envelope }: Stored,
        charged_to: Option<Ingress>,
        transmitter: &mut Transmitter,
        classed: &mut Classed,
        now: Time,
    ) {
        let index = transmitter.index as usize;
        let class = envelope.class();
        classed.packets += 1;
        classed.bytes += envelope.size().0;
        transmitter.counters.waiting.take_off(1, now);
        classed.longest = classed.longest.max(classed.packets);
        let at = self.index(index, class);
        let slot = if classed.waiting >> class & 1 == 0 {
            classed.waiting |= 1 << class;
            self.due_times
                .set(index, classed.next_action(transmitter, now));
            if at >= self.each.len() {
                self.add_class(class);
            }
            self.store.push_first(&mut self.each[at], place, envelope)
        } else {
            self.store.push(&mut self.each[at], place, envelope)
        };
        slot.charged_to = charged_to;
    }

    #[cold]
    fn add_class(&mut self, class: u8) {
        self.each
            .resize(self.index(self.port_count, class), ClassQueue::default());
    }
}
