//! The port that decides at dequeue by a queue discipline, which may be any.
//!
//! Only an arrival can change what the queue holds, so departures need no event each. They are
//! worked out, at their own times, when the port is next touched, and at the latest as their step ends.

use super::impairments::{LINK_DOWN, Lost};
use super::{
    Channel, Handling, Handlings, Outgoing, PacketIndex, PacketStore, Tap, Transmitter, Wake,
};
use crate::events::event::{Event, Kind};
use crate::events::kernel::Kernel;
use crate::messages::{Envelope, prefetch_all};
use crate::network::queue::Dequeued;
use crate::network::{Link, Queue, QueueContext};
use crate::random::Stream;
use crate::stats::counters::Integral;
use crate::units::{Amount, Time};
use std::sync::Arc;

pub(super) struct Managed {
    pub channel: Channel,
    queue: Box<dyn Queue>,
    store: PacketStore,
    handlings: Handlings,
    is_plain: bool,
    pub longest: u32,
    stream: Stream,
    /// Narrower than `bytes`, or the two would be loaded as one just after they were stored apart, which stalls.
    packets: i32,
    bytes: i64,
    /// The latest arrival, departure or change. Each packet that waits is still taken off the sum of lengths.
    touched_at: Time,
    wake: Wake,
    /// When to tell the node that there may be room, if it has asked.
    pub room_at: Option<Time>,
    /// When the queue asked to be tried again, if it is holding packets back.
    retry_at: Time,
    /// The ECN threshold that has been set in place of the link's, which outlasts an outage.
    ecn: Option<Amount>,
}

/// What a call of the queue has returned, and when the queue wants to be tried again.
struct Reply<T> {
    value: T,
    retry_at: Time,
}

impl Managed {
    /// The purpose by which its random stream is named.
    pub const STREAM: &str = "queue";

    pub fn new(
        link: &Arc<Link>,
        stream: Stream,
        tap: Option<Box<Tap>>,
        transmitter: &mut Transmitter,
    ) -> Self {
        let channel = Channel::new(link, tap, transmitter);
        Self {
            is_plain: channel.is_plain(),
            longest: 0,
            channel,
            queue: link.queue.build(),
            store: PacketStore::default(),
            handlings: Handlings::default(),
            stream,
            packets: 0,
            bytes: 0,
            touched_at: Time::ZERO,
            wake: Wake::new(transmitter.index),
            room_at: None,
            retry_at: Time::ZERO,
            ecn: None,
        }
    }

    /// Must be called whenever nodes have been put on engines, as the step may have changed.
    pub fn adapt_to_step(&mut self, transmitter: &Transmitter, kernel: &mut Kernel) {
        self.wake.adapt_to_step(
            self.channel
                .timeline
                .link
                .least_delay(kernel.world.topology.smallest_message),
            kernel,
        );
        self.arrange_wake(transmitter, kernel);
    }

    /// Asks for its queue, and for the place of the next packet.
    #[inline]
    pub fn warm(&self) {
        prefetch_all(&*self.queue);
        self.store.warm();
    }

    /// When the queue is next asked for a packet.
    #[inline]
    fn next_turn(&self, transmitter: &Transmitter) -> Time {
        if self.packets > 0 {
            transmitter.free_at.max(self.retry_at).max(self.touched_at)
        } else {
            Time::NEVER
        }
    }

    /// Carries out all changes and departures up to and at `until`, each at its own time.
    #[inline(always)]
    pub fn catch_up(&mut self, until: Time, transmitter: &mut Transmitter, kernel: &mut Kernel) {
        if self
            .next_turn(transmitter)
            .min(self.channel.timeline.next_change)
            <= until
        {
            self.depart_until(until, transmitter, kernel);
        }
    }

    #[inline(never)]
    fn depart_until(&mut self, until: Time, transmitter: &mut Transmitter, kernel: &mut Kernel) {
        let present = kernel.now;
        loop {
            let due = self
                .next_turn(transmitter)
                .min(self.channel.timeline.next_change);
            if due > until {
                break;
            }
            kernel.now = due;
            self.touched_at = due;
            if due == self.channel.timeline.next_change {
                self.apply_change(transmitter, kernel)
            } else {
                let reply = self.ask(transmitter, kernel, |queue, cx| queue.take_next(cx));
                self.follow(reply, present, transmitter, kernel);
            }
        }
        kernel.now = present;
    }

    #[cold]
    fn apply_change(&mut self, transmitter: &mut Transmitter, kernel: &mut Kernel) {
        self.channel.timeline.apply_change(transmitter);
        if self.channel.timeline.up {
            return;
        }
        transmitter.counters.waiting.add(self.length(), kernel.now);
        let lost = Lost {
            time: kernel.now,
            cause: LINK_DOWN,
        };
        for mut stored in self.store.empty() {
            let handling = self.handlings.take(stored.handling);
            self.channel.drop(
                Outgoing::from(&mut stored),
                handling,
                lost,
                transmitter,
                kernel,
            );
        }
        self.queue = self.channel.timeline.link.queue.build();
        if let Some(threshold) = self.ecn {
            self.set_ecn_threshold(threshold);
        }
        self.packets = 0;
        self.bytes = 0;
        self.retry_at = Time::ZERO;
    }

    /// Calls the queue, and takes over what it changed.
    #[inline(always)]
    fn ask<T>(
        &mut self,
        transmitter: &mut Transmitter,
        kernel: &mut Kernel,
        call: impl FnOnce(&mut dyn Queue, &mut QueueContext) -> T,
    ) -> Reply<T> {
        let mut cx = QueueContext {
            now: kernel.now,
            rate: transmitter.rate(),
            wire_is_idle: transmitter.free_at <= kernel.now,
            retry_at: Time::NEVER,
            stream: &mut self.stream,
            counters: &mut transmitter.counters,
            store: &mut self.store,
            packets: self.packets,
            bytes: self.bytes,
        };
        let value = call(&mut *self.queue, &mut cx);
        let retry_at = cx.retry_at;
        self.packets = cx.packets;
        self.bytes = cx.bytes;
        if !self.store.dropped.is_empty() {
            self.clear_dropped(transmitter, kernel);
        }
        Reply { value, retry_at }
    }

    #[inline(never)]
    fn clear_dropped(&mut self, transmitter: &mut Transmitter, kernel: &mut Kernel) {
        while let Some((stored, cause)) = self.store.dropped.pop() {
            transmitter.counters.waiting.add(1, kernel.now);
            self.drop(stored, cause, transmitter, kernel);
        }
    }

    fn drop(
        &mut self,
        stored: PacketIndex,
        cause: &'static str,
        transmitter: &mut Transmitter,
        kernel: &mut Kernel,
    ) {
        let stored = self.store.take(stored);
        let handling = self.handlings.take(stored.handling);
        let packet = Outgoing::from(stored);
        let lost = Lost {
            time: kernel.now,
            cause,
        };
        self.channel
            .drop(packet, handling, lost, transmitter, kernel);
    }

    /// The port must have caught up, as an outage empties the store.
    #[inline(always)]
    pub fn store<M: Send + 'static>(
        &mut self,
        envelope: Envelope,
        message: M,
        handling: Option<Handling>,
    ) -> PacketIndex {
        let number = handling.map(|handling| {
            self.wake.uncover();
            self.handlings.insert(handling)
        });
        self.store
            .put(envelope, number, |payload| payload.fill(message))
    }

    /// Takes the packet of the running event, which is at a place of the calendar.
    #[inline(always)]
    pub fn pass_on(&mut self, place: usize, transmitter: &mut Transmitter, kernel: &mut Kernel) {
        self.catch_up(kernel.now, transmitter, kernel);
        let event = kernel.calendar.event(place);
        let envelope = event.envelope;
        let stored = self.store.put(envelope, None, |payload| {
            payload.put(event.payload.detach())
        });
        self.enqueue(envelope, stored, transmitter, kernel);
    }

    /// Takes a packet that has been stored.
    #[inline(never)]
    pub fn send(
        &mut self,
        envelope: Envelope,
        stored: PacketIndex,
        transmitter: &mut Transmitter,
        kernel: &mut Kernel,
    ) {
        self.enqueue(envelope, stored, transmitter, kernel);
    }

    #[inline(always)]
    fn enqueue(
        &mut self,
        envelope: Envelope,
        stored: PacketIndex,
        transmitter: &mut Transmitter,
        kernel: &mut Kernel,
    ) {
        let now = kernel.now;
        self.channel
            .see_arrival(envelope, || self.store.payload(&stored), kernel);
        if !self.channel.timeline.up {
            return self.drop(stored, LINK_DOWN, transmitter, kernel);
        }
        self.channel.arm_tap(transmitter, kernel);
        transmitter.counters.waiting.take_off(1, now);
        let is_free = transmitter.free_at <= now;
        let reply = self.ask(transmitter, kernel, |queue, cx| {
            queue.offer(envelope, stored, cx)
        });
        self.retry_at = Time::ZERO;
        self.touched_at = now;
        if is_free {
            self.follow(reply, now, transmitter, kernel);
            self.catch_up(now, transmitter, kernel);
        }
        self.longest = self.longest.max(self.packets as u32);
        self.arrange_wake(transmitter, kernel);
    }

    /// Adds a packet that has been waiting until now to the end of its queue.
    pub fn put_back(
        &mut self,
        mut arrival: Event,
        handling: Option<Handling>,
        transmitter: &mut Transmitter,
        kernel: &mut Kernel,
    ) {
        let number = handling.map(|handling| self.handlings.insert(handling));
        let stored = self.store.put(arrival.envelope, number, |payload| {
            payload.put(arrival.payload.detach())
        });
        transmitter.counters.waiting.take_off(1, kernel.now);
        self.ask(transmitter, kernel, |queue, cx| {
            cx.wire_is_idle = false;
            queue.offer(arrival.envelope, stored, cx)
        });
    }

    pub fn on_wake(&mut self, transmitter: &mut Transmitter, kernel: &mut Kernel) {
        if !self.wake.expire(kernel.now) {
            return;
        }
        self.catch_up(kernel.now, transmitter, kernel);
        if self.room_at.is_some_and(|at| at <= kernel.now) {
            self.room_at = None;
            kernel.schedule_bare(kernel.now, Kind::Ready, transmitter.index);
        }
        self.arrange_wake(transmitter, kernel);
    }

    /// Sends the packet that the queue has been asked for. The node has already got as far as `present`.
    #[inline(always)]
    fn follow(
        &mut self,
        reply: Reply<Option<Dequeued>>,
        present: Time,
        transmitter: &mut Transmitter,
        kernel: &mut Kernel,
    ) {
        let now = kernel.now;
        let Some(Dequeued { envelope, stored }) = reply.value else {
            self.retry_at = reply.retry_at;
            if self.packets > 0 && reply.retry_at == Time::NEVER {
                kernel.fail(format!(
                    "a queue has {} packets that it neither sends nor drops",
                    self.packets
                ));
            }
            return;
        };
        transmitter.counters.waiting.add(1, now);
        let stored = self.store.take(stored);
        let packet = Outgoing {
            envelope,
            payload: &mut stored.payload,
        };
        match self.handlings.take(stored.handling) {
            None => self
                .channel
                .send(packet, self.is_plain, now, present, transmitter, kernel),
            Some(handling) => {
                self.channel
                    .send_with(handling, packet, now, present, transmitter, kernel)
            }
        }
    }

    /// While packets wait: the next departure, or the outage that will empty the queue before it.
    #[inline]
    fn next_action(&self, transmitter: &Transmitter) -> Time {
        let outage = transmitter
            .impairments()
            .map_or(Time::NEVER, |impairments| impairments.outage);
        self.next_turn(transmitter).min(outage)
    }

    #[inline(always)]
    fn arrange_wake(&mut self, transmitter: &Transmitter, kernel: &mut Kernel) {
        if let Some(room_at) = self.room_at {
            self.wake.require(room_at, kernel);
        }
        if self.packets > 0 {
            self.wake
                .cover(self.next_action(transmitter), &self.handlings, kernel);
        }
    }

    pub fn has_room(
        &mut self,
        envelope: Envelope,
        transmitter: &mut Transmitter,
        kernel: &mut Kernel,
    ) -> bool {
        self.catch_up(kernel.now, transmitter, kernel);
        !self.channel.timeline.up
            || self
                .ask(transmitter, kernel, |queue, cx| {
                    queue.has_room(envelope, cx)
                })
                .value
    }

    pub fn await_room(&mut self, transmitter: &mut Transmitter, kernel: &mut Kernel) {
        self.catch_up(kernel.now, transmitter, kernel);
        self.room_at = Some(if self.packets > 0 {
            self.next_action(transmitter)
        } else {
            transmitter.free_at.max(kernel.now)
        });
        self.arrange_wake(transmitter, kernel);
    }

    /// Its channel has been given another link, which may fail sooner.
    pub fn adapt_to_link(&mut self, transmitter: &Transmitter, kernel: &mut Kernel) {
        self.is_plain = false;
        if self.packets > 0 {
            self.room_at = self.room_at.min(Some(self.next_action(transmitter)));
        }
        self.arrange_wake(transmitter, kernel);
    }

    pub fn has_ecn_threshold(&mut self) -> bool {
        self.queue.ecn_threshold().is_some()
    }

    pub fn set_ecn_threshold(&mut self, threshold: Amount) {
        if let Some(own) = self.queue.ecn_threshold() {
            *own = threshold;
            self.ecn = Some(threshold);
        }
    }

    /// Whether it will send a packet or call its node, if nothing more happens.
    pub fn has_work(&self) -> bool {
        self.packets > 0 || self.room_at.is_some()
    }

    pub fn waited_in_vain(&self) -> Integral {
        self.store.waited_in_vain
    }

    pub fn length(&self) -> u64 {
        self.packets as u64
    }

    pub fn bytes(&self) -> u64 {
        self.bytes as u64
    }
}
