//! How packets reach classed ports: straight to the wire, into a queue, or to a drop.

use super::class_queue::{Stamp, Stored};
use super::classed::{Classed, parts};
use super::policy::{Admission, Arrival, BufferPolicy, Ingress};
use super::{Buffer, Queues};
use crate::events::kernel::Kernel;
use crate::messages::Envelope;
use crate::network::Hop;
use crate::port::impairments::{LINK_DOWN, Lost};
use crate::port::{Handling, PortState, Transmitter};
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
        let packet = self.queues.store.put(envelope, message, stamp);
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

impl Queues {
    /// Takes a stored packet to a port.
    #[inline(always)]
    pub(super) fn enqueue(
        &mut self,
        policy: &mut impl BufferPolicy,
        index: usize,
        mut packet: Stored,
        ports: &mut [PortState],
        kernel: &mut Kernel,
    ) {
        let now = kernel.now;
        let (transmitter, classed) = parts(&mut ports[index]);
        if !classed.is_plain && self.bypasses_queue(packet.place, transmitter, classed, kernel) {
            return;
        }
        let ingress = Ingress::of_packet_in_hand(kernel);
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
            self.depart_until(policy, now, ports, kernel);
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
        transmitter.counters.longest = transmitter.counters.longest.max(classed.packets.into());
        let at = self.index(index, class);
        if classed.waiting >> class & 1 == 0 {
            classed.waiting |= 1 << class;
            self.due_times
                .set(index, classed.next_action(transmitter, now));
            if at >= self.each.len() {
                self.each
                    .resize(at - index + self.port_count, Default::default());
            }
        }
        let slot = self.store.push(&mut self.each[at], place, envelope);
        slot.charged_to = charged_to;
    }
}
