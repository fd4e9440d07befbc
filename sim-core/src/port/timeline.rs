//! A wire that may change or follow a trace.

use super::{LineRate, Transmitter};
use crate::messages::Envelope;
use crate::network::{Capacity, Change, Link, Trace, Wire};
use crate::units::Time;
use std::sync::Arc;

pub(super) struct Timeline {
    pub link: Arc<Link>,
    /// How many of the link's changes have been applied, and when the next is due.
    applied: usize,
    pub next_change: Time,
    pub up: bool,
    trace: Option<Arc<Trace>>,
    /// How many of the bytes that the trace grants have been used or missed.
    trace_position: u64,
}

fn first_outage(changes: &[Change]) -> Time {
    let down = changes.iter().find(|change| !change.wire.up);
    down.map_or(Time::NEVER, |down| down.at)
}

impl Timeline {
    pub fn new(link: &Arc<Link>, transmitter: &mut Transmitter) -> Self {
        let mut timeline = Self {
            link: link.clone(),
            applied: 0,
            next_change: Time::NEVER,
            up: true,
            trace: None,
            trace_position: 0,
        };
        timeline.adopt(&link.wire, transmitter);
        timeline
    }

    fn adopt(&mut self, wire: &Wire, transmitter: &mut Transmitter) {
        let later = &self.link.changes[self.applied..];
        self.next_change = later.first().map_or(Time::NEVER, |change| change.at);
        self.up = wire.up;
        let trace = if let Capacity::Trace(trace) = &wire.capacity {
            Some(trace)
        } else {
            None
        };
        if trace.map(Arc::as_ptr) != self.trace.as_ref().map(Arc::as_ptr) {
            self.trace = trace.cloned();
            self.trace_position = 0;
        }
        let rate = wire.capacity.mean_rate();
        if rate != transmitter.rate() {
            transmitter.cold().line_rate = LineRate::new(rate);
        }
        transmitter.latency = wire.latency;
        let cold = transmitter.cold.as_mut();
        if let Some(impairments) = cold.and_then(|cold| cold.impairments.as_mut()) {
            impairments.loss = wire.loss;
            impairments.jitter = wire.jitter;
            if self.applied == 0 || !wire.up {
                impairments.outage = first_outage(later);
            }
        }
    }

    /// Follows another link from `now` on. All changes before then must have been applied.
    pub fn replace(&mut self, link: &Arc<Link>, now: Time, transmitter: &mut Transmitter) {
        self.link = link.clone();
        self.applied = link.changes.partition_point(|change| change.at < now);
        let later = &link.changes[self.applied..];
        self.next_change = later.first().map_or(Time::NEVER, |change| change.at);
        if let Some(impairments) = &mut transmitter.cold().impairments {
            impairments.outage = first_outage(later);
        }
    }

    /// Applies the next change. If the link is down after it, the port must empty its queue.
    #[cold]
    pub fn apply_change(&mut self, transmitter: &mut Transmitter) {
        let change = self.link.changes[self.applied].clone();
        self.applied += 1;
        self.adopt(&change.wire, transmitter);
        if !self.up {
            let unsent = transmitter.free_at.saturating_sub(change.at);
            let cold = transmitter.cold();
            cold.busy = cold.busy.saturating_sub(unsent);
            transmitter.free_at = transmitter.free_at.min(change.at);
        }
    }

    /// Takes the wire for a packet.
    #[inline(always)]
    pub fn occupy(&mut self, transmitter: &mut Transmitter, now: Time, envelope: Envelope) {
        let Some(trace) = &self.trace else {
            return transmitter.occupy(now, envelope);
        };
        if trace.instant(self.trace_position / Trace::GRANT.0) < now {
            self.trace_position = trace.grants_before(now) * Trace::GRANT.0;
        }
        self.trace_position += (envelope.size().0 + u64::from(transmitter.overhead)).max(1);
        transmitter.free_at = trace.instant((self.trace_position - 1) / Trace::GRANT.0);
        let duration = transmitter.free_at - now;
        transmitter.cold().busy += duration;
    }

    /// The bytes that a trace would have let through in a period, if the link has only that trace.
    pub fn offered_by_trace(&self, since: Time, until: Time) -> Option<u64> {
        let Capacity::Trace(trace) = &self.link.wire.capacity else {
            return None;
        };
        let unchanged = self
            .link
            .changes
            .iter()
            .all(|change| change.wire.capacity == self.link.wire.capacity);
        let grants = trace
            .grants_before(until)
            .saturating_sub(trace.grants_before(since));
        unchanged.then_some(grants * Trace::GRANT.0)
    }
}
