//! The port that decides at dequeue: any discipline, on a wire that may change or follow a trace.
//!
//! Only an arrival can change what the queue holds, so departures need no event each. They are
//! worked out, at their own times, when the port is next touched, and at the latest as their step ends.

use super::impairments::LINK_DOWN;
use super::{Counters, Locker, Outlet, Ticket};
use crate::event::{Header, Kind};
use crate::kernel::Kernel;
use crate::{Capacity, Envelope, Frame, Link, Queue, QueueContext, Stream, Time, Trace, Wire};
use std::sync::Arc;

pub(super) struct Managed {
    link: Arc<Link>,
    queue: Box<dyn Queue>,
    pub locker: Locker,
    stream: Stream,
    packets: i64,
    bytes: i64,
    /// The queue's length has been summed up to this time.
    summed_until: Time,
    /// How many of the link's changes have been applied, and when the next is due.
    applied: usize,
    next_change: Time,
    up: bool,
    trace: Option<Arc<Trace>>,
    /// How many of the bytes that the trace grants have been used or missed.
    trace_position: u64,
    /// The time of the one `Depart` event that counts.
    wake_at: Time,
    /// When to tell the node that there may be room, if it has asked.
    room_at: Option<Time>,
    /// When the queue asked to be tried again, if it is holding packets back.
    retry_at: Time,
    /// Whether a packet arrives after the step in which it leaves, so that leaving can be put off.
    may_defer: bool,
}

impl Managed {
    pub fn new(link: Arc<Link>, stream: Stream, outlet: &mut Outlet) -> Self {
        let mut managed = Self {
            queue: link.queue.build(),
            link,
            locker: Locker::default(),
            stream,
            packets: 0,
            bytes: 0,
            summed_until: Time::ZERO,
            applied: 0,
            next_change: Time::NEVER,
            up: true,
            trace: None,
            trace_position: 0,
            wake_at: Time::NEVER,
            room_at: None,
            retry_at: Time::ZERO,
            may_defer: false,
        };
        managed.adopt(&managed.link.wire.clone(), outlet);
        managed
    }

    fn adopt(&mut self, wire: &Wire, outlet: &mut Outlet) {
        let later = &self.link.changes[self.applied..];
        self.next_change = later.first().map_or(Time::NEVER, |change| change.at);
        self.up = wire.up;
        let trace = if let Capacity::Trace(trace) = &wire.capacity { Some(trace) } else { None };
        if trace.map(Arc::as_ptr) != self.trace.as_ref().map(Arc::as_ptr) {
            (self.trace, self.trace_position) = (trace.cloned(), 0);
        }
        outlet.line.set_rate(wire.capacity.mean_rate());
        outlet.latency = wire.latency;
        if let Some(impairments) = &mut outlet.impairments {
            (impairments.loss, impairments.jitter) = (wire.loss, wire.jitter);
            if self.applied == 0 || !wire.up {
                impairments.outage =
                    later.iter().find(|change| !change.wire.up).map_or(Time::NEVER, |down| down.at);
            }
        }
    }

    /// Must be called whenever nodes have been put on engines, as the step may have changed.
    pub fn adapt_to_step(&mut self, outlet: &Outlet, kernel: &mut Kernel) {
        (self.may_defer, self.wake_at) = (self.link.least_delay() >= kernel.step, Time::NEVER);
        self.arrange_wake(outlet, kernel);
    }

    /// When the queue is next asked for a packet.
    #[inline]
    fn next_turn(&self, outlet: &Outlet) -> Time {
        if self.packets > 0 {
            outlet.line.free_at.max(self.retry_at).max(self.summed_until)
        } else {
            Time::NEVER
        }
    }

    /// Carries out all changes and departures up to and at `until`, each at its own time.
    #[inline]
    pub fn catch_up(&mut self, until: Time, outlet: &mut Outlet, kernel: &mut Kernel) {
        if self.next_turn(outlet).min(self.next_change) <= until {
            self.work_off(until, outlet, kernel);
        }
    }

    #[inline(never)]
    fn work_off(&mut self, until: Time, outlet: &mut Outlet, kernel: &mut Kernel) {
        let present = kernel.now;
        loop {
            let due = self.next_turn(outlet).min(self.next_change);
            if due > until {
                break;
            }
            kernel.now = due;
            self.sum_length(&mut outlet.counters, due);
            if due == self.next_change {
                self.apply_change(outlet, kernel)
            } else {
                self.depart(present, outlet, kernel)
            }
        }
        kernel.now = present;
    }

    #[inline]
    fn sum_length(&mut self, counters: &mut Counters, now: Time) {
        counters.waiting +=
            self.packets as u128 * u128::from(now.saturating_sub(self.summed_until).as_picos());
        self.summed_until = now;
    }

    #[cold]
    fn apply_change(&mut self, outlet: &mut Outlet, kernel: &mut Kernel) {
        let change = self.link.changes[self.applied].clone();
        self.applied += 1;
        self.adopt(&change.wire, outlet);
        if !self.up {
            outlet.counters.drops += self.length();
            (0..self.packets).for_each(|_| kernel.tally.drop(LINK_DOWN));
            (self.queue, self.packets, self.bytes, self.retry_at) =
                (self.link.queue.build(), 0, 0, Time::ZERO);
            self.locker = Locker::default();
            let unsent = outlet.line.free_at.saturating_sub(change.at);
            outlet.counters.busy = outlet.counters.busy.saturating_sub(unsent);
            outlet.line.free_at = outlet.line.free_at.min(change.at);
        }
    }

    /// Calls the queue, and takes over what it changed. Also returns when it wants to be tried again.
    #[inline]
    fn ask<T>(
        &mut self,
        outlet: &mut Outlet,
        kernel: &mut Kernel,
        call: impl FnOnce(&mut dyn Queue, &mut QueueContext) -> T,
    ) -> (T, Time) {
        let mut cx = QueueContext {
            now: kernel.now,
            rate: outlet.line.rate,
            wire_is_idle: outlet.line.free_at <= kernel.now,
            retry_at: Time::NEVER,
            stream: &mut self.stream,
            counters: &mut outlet.counters,
            locker: &mut self.locker,
            tally: &mut kernel.tally,
            packets: self.packets,
            bytes: self.bytes,
        };
        let answer = call(&mut *self.queue, &mut cx);
        (self.packets, self.bytes) = (cx.packets, cx.bytes);
        (answer, cx.retry_at)
    }

    /// The port must have caught up before the message was stored, as an outage empties the locker.
    #[inline(never)]
    pub fn send(&mut self, envelope: Envelope, ticket: Ticket, outlet: &mut Outlet, kernel: &mut Kernel) {
        let now = kernel.now;
        if !self.up {
            drop(self.locker.claim(ticket));
            outlet.counters.drops += 1;
            return kernel.tally.drop(LINK_DOWN);
        }
        self.sum_length(&mut outlet.counters, now);
        let frame = Frame { arrived: now, envelope, ticket };
        self.ask(outlet, kernel, |queue, cx| queue.enqueue(frame, cx));
        (self.packets, self.bytes, self.retry_at) =
            (self.packets + 1, self.bytes + envelope.size().0 as i64, Time::ZERO);
        self.catch_up(now, outlet, kernel);
        outlet.counters.longest = outlet.counters.longest.max(self.length());
        self.arrange_wake(outlet, kernel);
    }

    pub fn on_wake(&mut self, outlet: &mut Outlet, kernel: &mut Kernel) {
        if kernel.now != self.wake_at {
            return;
        }
        self.wake_at = Time::NEVER;
        self.catch_up(kernel.now, outlet, kernel);
        if self.room_at.take_if(|&mut at| at <= kernel.now).is_some() {
            kernel.schedule_bare(kernel.now, Kind::Ready, outlet.index);
        }
        self.arrange_wake(outlet, kernel);
    }

    /// Asks the queue for a packet. The node has already got as far as `present`.
    #[inline]
    fn depart(&mut self, present: Time, outlet: &mut Outlet, kernel: &mut Kernel) {
        let now = kernel.now;
        let (frame, retry_at) = self.ask(outlet, kernel, |queue, cx| queue.dequeue(cx));
        let Some(Frame { envelope, ticket, .. }) = frame else {
            self.retry_at = retry_at;
            if self.packets > 0 && retry_at == Time::NEVER {
                kernel.fail(format!("a queue has {} packets that it neither sends nor drops", self.packets));
            }
            return;
        };
        self.packets -= 1;
        self.bytes -= envelope.size().0 as i64;
        let finish = self.occupy(outlet, now, envelope);
        match outlet.launch(now, finish, envelope) {
            Ok(time) => {
                let header = Header { time, to: outlet.peer, origin: outlet.arrival, envelope };
                kernel.post_payload(header, outlet.peer_block, self.locker.claim(ticket));
            }
            Err(loss) => {
                drop(self.locker.claim(ticket));
                outlet.lose(loss, present, kernel);
            }
        }
    }

    #[inline]
    fn occupy(&mut self, outlet: &mut Outlet, now: Time, envelope: Envelope) -> Time {
        let Some(trace) = &self.trace else { return outlet.occupy(now, envelope) };
        if trace.instant(self.trace_position / Trace::GRANT.0) < now {
            self.trace_position = trace.grants_before(now) * Trace::GRANT.0;
        }
        self.trace_position += (envelope.size().0 + u64::from(outlet.overhead)).max(1);
        outlet.line.free_at = trace.instant((self.trace_position - 1) / Trace::GRANT.0);
        outlet.counters.busy += outlet.line.free_at - now;
        outlet.line.free_at
    }

    /// The next departure, or the outage that will empty the queue before it.
    #[inline]
    fn next_deed(&self, outlet: &Outlet) -> Time {
        let outage = outlet.impairments.as_ref().map_or(Time::NEVER, |impairments| impairments.outage);
        self.next_turn(outlet).min(if self.packets > 0 { outage } else { Time::NEVER })
    }

    #[inline]
    fn arrange_wake(&mut self, outlet: &Outlet, kernel: &mut Kernel) {
        let due = self.next_deed(outlet);
        let latest =
            if self.may_defer && due < self.wake_at { kernel.last_instant_of_step(due) } else { due };
        let at = latest.min(self.room_at.unwrap_or(Time::NEVER));
        if at < self.wake_at {
            self.wake_at = at;
            kernel.schedule_bare(at, Kind::Depart, outlet.index);
        }
    }

    pub fn has_room(&mut self, envelope: Envelope, outlet: &mut Outlet, kernel: &mut Kernel) -> bool {
        self.catch_up(kernel.now, outlet, kernel);
        !self.up || self.ask(outlet, kernel, |queue, cx| queue.has_room(envelope, cx)).0
    }

    pub fn await_room(&mut self, outlet: &mut Outlet, kernel: &mut Kernel) {
        self.catch_up(kernel.now, outlet, kernel);
        self.room_at =
            Some(if self.packets > 0 { self.next_deed(outlet) } else { outlet.line.free_at.max(kernel.now) });
        self.arrange_wake(outlet, kernel);
    }

    pub fn length(&self) -> u64 {
        self.packets as u64
    }

    /// The counters to begin a new period with; nothing is counted in advance here.
    pub fn still_to_come(&mut self, counters: &mut Counters, now: Time) -> Counters {
        self.sum_length(counters, now);
        Counters { longest: self.length(), ..Counters::default() }
    }

    /// The bytes that a trace would have let through in a period, if the link has only that trace.
    pub fn offered_by_trace(&self, since: Time, until: Time) -> Option<u64> {
        let Capacity::Trace(trace) = &self.link.wire.capacity else { return None };
        let unchanged =
            self.link.changes.iter().all(|change| change.wire.capacity == self.link.wire.capacity);
        let grants = trace.grants_before(until).saturating_sub(trace.grants_before(since));
        unchanged.then_some(grants * Trace::GRANT.0)
    }
}
