//! All the ports of one node, and what it can ask of any kind of them.

use super::{Backlog, Buffer, Handling, PortKind, PortState, Stamp};
use crate::events::event::Kind;
use crate::events::kernel::Kernel;
use crate::events::ready_queue::Transit;
use crate::messages::{Envelope, prefetch_all};
use crate::network::Hop;
use crate::stats::{Entry, Record};
use crate::units::{Bytes, Rate, Time};

pub(crate) struct Ports {
    pub each: Box<[PortState]>,
    /// It is there if any port is classed.
    pub buffer: Option<Box<Buffer>>,
}

impl Ports {
    /// Asks for the ports and their buffer.
    #[inline]
    pub fn warm(&self) {
        prefetch_all(&*self.each);
        if let Some(buffer) = &self.buffer {
            prefetch_all(&**buffer);
        }
    }

    /// Asks for what else `warm_packets` will read. A node's ports are mostly of one kind.
    #[inline]
    pub fn warm_queues(&self) {
        match (&self.buffer, self.each.first().map(|port| &port.kind)) {
            (Some(buffer), _) => buffer.warm_queues(),
            (_, Some(PortKind::Managed(_))) => {
                for port in &self.each {
                    if let PortKind::Managed(managed) = &port.kind {
                        prefetch_all(&**managed);
                    }
                }
            }
            _ => {}
        }
    }

    /// Asks for what their next packets will need.
    #[inline]
    pub fn warm_packets(&self) {
        match &self.buffer {
            Some(buffer) => buffer.warm_packets(),
            None => self.each.iter().for_each(PortState::warm),
        }
    }

    /// Must be called, with their node as the running one, whenever nodes have been put on engines.
    pub fn move_in(&mut self, kernel: &mut Kernel) {
        for PortState { transmitter, kind } in &mut self.each {
            transmitter.peer_block = kernel.block_of(transmitter.peer);
            if let PortKind::Managed(managed) = kind {
                managed.adapt_to_step(transmitter, kernel);
            }
        }
        if let Some(buffer) = &mut self.buffer {
            buffer.adapt_to_step(&self.each, kernel);
        }
    }

    /// Must be called before the node's model is.
    #[inline(always)]
    pub fn catch_up_buffer(&mut self, kernel: &mut Kernel) {
        if let Some(buffer) = &mut self.buffer {
            buffer.catch_up(kernel.now, &mut self.each, kernel);
        }
    }

    /// Carries out what a port has put off, up to and at `until`.
    #[inline(always)]
    pub fn caught_up(&mut self, index: usize, until: Time, kernel: &mut Kernel) -> &mut PortState {
        let PortState { transmitter, kind } = &mut self.each[index];
        match (kind, &mut self.buffer) {
            (PortKind::Managed(managed), _) => managed.catch_up(until, transmitter, kernel),
            (PortKind::Classed(_), Some(buffer)) => {
                buffer.catch_up_at(index, until, &mut self.each, kernel)
            }
            _ => {}
        }
        &mut self.each[index]
    }

    pub fn catch_up_all(&mut self, until: Time, kernel: &mut Kernel) {
        for index in 0..self.each.len() {
            self.caught_up(index, until, kernel);
        }
    }

    /// Only a classed port calls `stamp`, as the message leaves its queue.
    #[inline(always)]
    pub fn send<M: Send + 'static>(
        &mut self,
        index: usize,
        mut envelope: Envelope,
        message: M,
        stamp: Option<Stamp>,
        handling: Option<Handling>,
        kernel: &mut Kernel,
    ) {
        let PortState { transmitter, kind } = &mut self.each[index];
        match kind {
            PortKind::Planned(planned) => {
                if let Some(start) = planned.accept(transmitter, &mut envelope, kernel) {
                    if let Some(handling) = handling
                        && kernel.world.may_change
                    {
                        transmitter.remember(handling, start, kernel.now);
                    }
                    transmitter.handle(
                        handling,
                        start,
                        kernel,
                        #[inline(always)]
                        |transmitter, kernel| transmitter.send(start, envelope, message, kernel),
                    );
                } else if let Some(handling) = handling {
                    handling.on_leaving(transmitter.index, kernel.now, kernel);
                }
            }
            PortKind::Managed(managed) => {
                managed.catch_up(kernel.now, transmitter, kernel);
                let stored = managed.store(envelope, message, handling);
                managed.send(envelope, stored, transmitter, kernel);
            }
            PortKind::Classed(_) => {
                if let Some(buffer) = &mut self.buffer {
                    buffer.send(
                        index,
                        &mut self.each,
                        envelope,
                        message,
                        stamp,
                        handling,
                        kernel,
                    );
                }
            }
        }
    }

    /// Sends packets on as they are.
    #[inline(always)]
    pub fn pass_on(&mut self, transit: Transit, kernel: &mut Kernel) {
        match &mut self.buffer {
            Some(buffer) => buffer.pass_on(transit, &mut self.each, kernel),
            None => Self::pass_on_without_buffer(transit, &mut self.each, kernel),
        }
    }

    #[inline(never)]
    fn pass_on_without_buffer(transit: Transit, ports: &mut [PortState], kernel: &mut Kernel) {
        transit.for_each(
            kernel,
            #[inline(always)]
            |place, port, kernel| ports[port].pass_on(place, kernel),
        );
    }

    /// The telemetry of a packet that reaches a port, unless that will be known only as it leaves a class's queue.
    #[inline(always)]
    pub fn hop_now(
        &mut self,
        index: usize,
        envelope: Envelope,
        kernel: &mut Kernel,
    ) -> Option<Hop> {
        if self.each[index].is_classed() {
            Buffer::hop_if_passing(&mut self.each[index], envelope, kernel)
        } else {
            Some(self.hop_on_arrival(index, kernel))
        }
    }

    fn hop_on_arrival(&mut self, index: usize, kernel: &mut Kernel) -> Hop {
        let wait = self.drained_at(index, kernel) - kernel.now;
        let transmitter = &self.each[index].transmitter;
        let Backlog { packets, bytes } = self.each[index].backlog();
        let hop = transmitter.hop(kernel.now, transmitter.rate().bytes_in(wait).0, kernel);
        // A planned port has counted all that it holds, and a managed one none of it.
        let offered = hop.sent.0 + bytes + packets * u64::from(transmitter.overhead);
        Hop {
            sent: Bytes(offered.saturating_sub(hop.queued.0)),
            ..hop
        }
    }

    #[inline(always)]
    pub fn has_room(&mut self, index: usize, envelope: Envelope, kernel: &mut Kernel) -> bool {
        let PortState { transmitter, kind } = &mut self.each[index];
        match kind {
            PortKind::Classed(classed) if classed.surely_has_room() => true,
            PortKind::Planned(planned) => planned.has_room(transmitter, envelope, kernel.now),
            PortKind::Managed(managed) => managed.has_room(envelope, transmitter, kernel),
            PortKind::Classed(_) => self.has_classed_room(index, envelope, kernel),
        }
    }

    #[inline(never)]
    fn has_classed_room(&mut self, index: usize, envelope: Envelope, kernel: &mut Kernel) -> bool {
        self.caught_up(index, kernel.now, kernel);
        self.buffer
            .as_ref()
            .is_some_and(|buffer| buffer.has_room(&mut self.each[index], envelope, kernel.now))
    }

    #[inline]
    pub fn is_paused(&self, index: usize, class: u8) -> bool {
        matches!(&self.each[index].kind, PortKind::Classed(classed) if classed.paused >> class & 1 != 0)
    }

    /// When a port will have sent all that it has, if nothing changes.
    #[inline(always)]
    pub fn drained_at(&mut self, index: usize, kernel: &mut Kernel) -> Time {
        let port = &self.each[index];
        match &port.kind {
            PortKind::Planned(_) => port.transmitter.free_at.max(kernel.now),
            PortKind::Classed(classed) if classed.is_plain && classed.packets == 0 => {
                port.transmitter.free_at.max(kernel.now)
            }
            _ => self.drained_of_backlog_at(index, kernel),
        }
    }

    #[inline(never)]
    fn drained_of_backlog_at(&mut self, index: usize, kernel: &mut Kernel) -> Time {
        let port = self.caught_up(index, kernel.now, kernel);
        port.transmitter.free_after(port.backlog()).max(kernel.now)
    }

    #[inline(always)]
    pub fn rate(&mut self, index: usize, kernel: &mut Kernel) -> Rate {
        if !self.each[index].transmitter.is_plain() {
            self.caught_up(index, kernel.now, kernel);
        }
        self.each[index].transmitter.rate()
    }

    pub fn is_up(&mut self, index: usize, kernel: &mut Kernel) -> bool {
        let port = self.caught_up(index, kernel.now, kernel);
        port.kind
            .channel()
            .is_none_or(|channel| channel.timeline.up)
    }

    /// Arranges a `Ready` event for when the next packet leaves the queue, the wire is free, or a pause ends.
    pub fn await_room(&mut self, index: usize, kernel: &mut Kernel) {
        self.caught_up(index, kernel.now, kernel);
        let port = &mut self.each[index];
        match (&mut port.kind, &mut self.buffer) {
            (PortKind::Classed(_), Some(buffer)) => buffer.await_room(port, kernel),
            _ if port.transmitter.wanted => {}
            (PortKind::Planned(planned), _) => {
                let at = planned.next_departure(&port.transmitter, kernel.now);
                port.transmitter.tell_room_at(at, kernel);
            }
            (PortKind::Managed(managed), _) => {
                port.transmitter.wanted = true;
                managed.await_room(&mut port.transmitter, kernel);
            }
            (PortKind::Classed(_), None) => {}
        }
    }

    /// Handles the running event, which is of the kind `Depart`.
    #[inline]
    pub fn on_wake(&mut self, kernel: &mut Kernel) {
        let index = kernel.origin.source() as usize;
        match (self.each.get_mut(index), &mut self.buffer) {
            (
                Some(PortState {
                    transmitter,
                    kind: PortKind::Managed(managed),
                }),
                _,
            ) => managed.on_wake(transmitter, kernel),
            (_, Some(buffer)) => buffer.on_wake(&mut self.each, kernel),
            _ => {}
        }
    }

    /// Handles any other event that concerns a port and not the node's model.
    pub fn handle(&mut self, kernel: &mut Kernel) {
        let index = kernel.origin.source() as usize;
        match (kernel.origin.kind(), &mut self.buffer) {
            (Kind::Pause, Some(buffer)) => buffer.on_frame(&mut self.each, kernel),
            (Kind::Lost, _) => self.each[index].transmitter.cold().drops += 1,
            (Kind::Ready, _) => self.each[index].transmitter.wanted = false,
            (Kind::Sample, _) => self.sample(index, kernel),
            _ => {}
        }
    }

    fn sample(&mut self, index: usize, kernel: &mut Kernel) {
        let now = kernel.now;
        let probe = kernel.envelope.label();
        let port = self.caught_up(index, now - Time::TICK, kernel);
        let entry = Entry::Sample {
            probe,
            queue_packets: port.backlog().packets,
            busy: port.totals(now).busy,
        };
        kernel.records.push(Record {
            time: now,
            node: kernel.node,
            entry,
        });
        let (will_move, tap) = match &mut port.kind {
            PortKind::Planned(_) => return,
            PortKind::Managed(managed) => (managed.length() > 0, &mut managed.channel.tap),
            PortKind::Classed(classed) => (
                classed.next_action(&port.transmitter, now) != Time::NEVER,
                &mut classed.cold.channel.tap,
            ),
        };
        if let Some(tap) = tap {
            tap.disarm(probe);
            if will_move || port.transmitter.free_at > now {
                tap.arm(index as u32, kernel);
            }
        }
    }
}
