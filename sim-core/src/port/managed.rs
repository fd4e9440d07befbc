//! The port that decides at dequeue: any discipline, on a wire that may change or follow a trace.

use super::impairments::LINK_DOWN;
use super::{Counters, Outlet};
use crate::event::{Event, Kind};
use crate::kernel::Kernel;
use crate::payload::Payload;
use crate::{Capacity, Envelope, Frame, Link, Queue, QueueContext, Stream, Time, Trace, Wire};
use std::sync::Arc;

pub(super) struct Managed {
    link: Arc<Link>,
    queue: Box<dyn Queue>,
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
    room_wanted: bool,
}

impl Managed {
    pub fn new(link: Arc<Link>, stream: Stream, outlet: &mut Outlet) -> Self {
        let mut managed = Self {
            queue: link.queue.build(),
            link,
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
            room_wanted: false,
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

    /// Brings the wire and the statistics up to the present.
    #[inline]
    fn catch_up(&mut self, outlet: &mut Outlet, kernel: &mut Kernel) {
        self.sum_length(&mut outlet.counters, kernel.now);
        while self.next_change <= kernel.now {
            self.apply_change(outlet, kernel);
        }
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
            (self.queue, self.packets, self.bytes) = (self.link.queue.build(), 0, 0);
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
            tally: &mut kernel.tally,
            packets: self.packets,
            bytes: self.bytes,
        };
        let answer = call(&mut *self.queue, &mut cx);
        (self.packets, self.bytes) = (cx.packets, cx.bytes);
        (answer, cx.retry_at)
    }

    #[inline(never)]
    pub fn send(&mut self, outlet: &mut Outlet, envelope: Envelope, payload: Payload, kernel: &mut Kernel) {
        self.catch_up(outlet, kernel);
        if !self.up {
            outlet.counters.drops += 1;
            return kernel.tally.drop(LINK_DOWN);
        }
        let frame =
            Frame(Event { time: kernel.now, to: outlet.peer, origin: outlet.arrival, envelope, payload });
        self.ask(outlet, kernel, |queue, cx| queue.enqueue(frame, cx));
        self.packets += 1;
        self.bytes += i64::from(envelope.size);
        self.serve(outlet, kernel);
        outlet.counters.longest = outlet.counters.longest.max(self.length());
    }

    pub fn on_depart(&mut self, outlet: &mut Outlet, kernel: &mut Kernel) {
        if kernel.now != self.wake_at {
            return;
        }
        self.wake_at = Time::NEVER;
        self.catch_up(outlet, kernel);
        self.serve(outlet, kernel);
        if std::mem::take(&mut self.room_wanted) {
            kernel.schedule_bare(kernel.now, Kind::Ready, outlet.index);
        }
    }

    /// Sends while the wire is free, and arranges to be woken if packets are left.
    #[inline]
    fn serve(&mut self, outlet: &mut Outlet, kernel: &mut Kernel) {
        let now = kernel.now;
        while self.packets > 0 && outlet.line.free_at <= now {
            match self.ask(outlet, kernel, |queue, cx| queue.dequeue(cx)) {
                (Some(Frame(event)), _) => {
                    self.packets -= 1;
                    self.bytes -= i64::from(event.envelope.size);
                    let finish = self.occupy(outlet, now, event.envelope);
                    if let Some(time) = outlet.launch(now, finish, event.envelope, kernel) {
                        kernel.schedule(Event { time, ..event });
                    }
                }
                (None, _) if self.packets == 0 => {}
                (None, Time::NEVER) => {
                    let lost = self.packets;
                    return kernel
                        .fail(format!("a queue has {lost} packets that it neither sends nor drops"));
                }
                (None, retry_at) => return self.wake(retry_at, outlet, kernel),
            }
        }
        if self.packets > 0 {
            self.wake(outlet.line.free_at, outlet, kernel);
        }
    }

    #[inline]
    fn occupy(&mut self, outlet: &mut Outlet, now: Time, envelope: Envelope) -> Time {
        let Some(trace) = &self.trace else { return outlet.occupy(now, envelope) };
        if trace.instant(self.trace_position / Trace::GRANT.0) < now {
            self.trace_position = trace.grants_before(now) * Trace::GRANT.0;
        }
        self.trace_position += (u64::from(envelope.size) + u64::from(outlet.overhead)).max(1);
        outlet.line.free_at = trace.instant((self.trace_position - 1) / Trace::GRANT.0);
        outlet.counters.busy += outlet.line.free_at - now;
        outlet.line.free_at
    }

    #[inline]
    fn wake(&mut self, at: Time, outlet: &Outlet, kernel: &mut Kernel) {
        // An outage empties the queue, and must do so on time.
        let outage = outlet.impairments.as_ref().map_or(Time::NEVER, |impairments| impairments.outage);
        let at = at.min(outage).max(kernel.now);
        if at < self.wake_at {
            self.wake_at = at;
            kernel.schedule_bare(at, Kind::Depart, outlet.index);
        }
    }

    pub fn has_room(&mut self, outlet: &mut Outlet, envelope: Envelope, kernel: &mut Kernel) -> bool {
        self.catch_up(outlet, kernel);
        !self.up || self.ask(outlet, kernel, |queue, cx| queue.has_room(envelope, cx)).0
    }

    pub fn await_room(&mut self, outlet: &Outlet, kernel: &mut Kernel) {
        self.room_wanted = true;
        if self.packets == 0 {
            self.wake(outlet.line.free_at, outlet, kernel);
        }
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
