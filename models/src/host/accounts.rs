//! How an endpoint accounts for its flow.

use super::Io;
use super::binding::{Delays, Ending};
use super::flow::Gauge;
use super::history::Sampled;
use crate::cc::Window;
use paceline_core::messages::Envelope;
use paceline_core::units::{Bytes, Time};

impl Io<'_, '_> {
    #[inline(always)]
    fn report(&mut self, gauge: Gauge, value: u64) {
        if self.binding.gauges >> gauge as u8 & 1 != 0 {
            self.cx.report(gauge as u8, self.binding.flow, value);
        }
    }

    #[inline(always)]
    fn sample(&mut self, sampled: Sampled, value: u64) {
        let group = self.binding.group;
        if self.cx.keeps_history() && (group as usize) < self.stack.plan.groups.len() {
            self.cx.sample_in_history(sampled.series(group), value);
        }
    }

    fn end(&mut self, ending: Ending) {
        self.binding.ledger.ending = Some(ending);
        self.binding.has_news = true;
    }

    /// Shows the congestion window and the pacing rate to whoever records them.
    #[inline]
    pub fn record_window(&mut self, window: &Window) {
        if self.binding.gauges != 0 {
            if window.size != u64::MAX {
                self.report(Gauge::Window, window.size);
            }
            self.report(Gauge::Rate, window.pacing.map_or(0, |rate| rate.as_bps()));
        }
    }

    #[inline(always)]
    pub(super) fn count_arrival(&mut self, envelope: Envelope) {
        let undelivered = &mut self.binding.undelivered;
        *undelivered = undelivered.saturating_add(envelope.size().0 as u32);
    }

    /// Counts payload that has reached this end for the first time, in order or not.
    ///
    /// It stops the run if that is more than the packets that have arrived could hold.
    #[inline]
    #[track_caller]
    pub fn deliver(&mut self, payload: Bytes) {
        assert!(
            payload.0 <= self.binding.undelivered.into(),
            "an endpoint has delivered more payload than its packets could hold"
        );
        self.binding.undelivered -= payload.0 as u32;
        self.binding.ledger.latest = self.now();
        if self.binding.ledger.delivered > 0
            || (self.cx.is_measuring() && self.counts_as_first(payload))
        {
            self.binding.ledger.delivered += payload.0;
        }
        self.report(Gauge::Delivered, payload.0);
        self.sample(Sampled::Delivered, payload.0);
    }

    /// A packet that was on its slowest link before the warm-up ended could let a goodput pass that link's rate.
    /// It counts only in a stream that goes on until the headers of the others have made up for it.
    #[inline(never)]
    fn counts_as_first(&self, payload: Bytes) -> bool {
        let plan = &self.stack.plan;
        let Some(flow) = plan
            .flows
            .get(self.binding.flow as usize)
            .filter(|flow| flow.start < plan.warmup)
        else {
            return true;
        };
        let size = self.cx.envelope().size();
        let bottleneck = self.inward_bottleneck();
        let crossing = bottleneck.time_for(size).saturating_add(bottleneck.jitter);
        let measured = plan.end.min(flow.stop).saturating_sub(plan.warmup);
        let headers = measured.scale(size.0.saturating_sub(payload.0) as f64 / size.0 as f64);
        self.now() - plan.warmup >= crossing || (flow.is_stream() && headers >= crossing)
    }

    /// Counts a retransmission timeout.
    pub fn count_timeout(&mut self) {
        let ledger = &mut self.binding.ledger;
        ledger.timeouts = ledger
            .timeouts
            .saturating_add(self.cx.is_measuring().into());
    }

    /// Counts a packet that was sent again.
    pub fn count_retransmit(&mut self) {
        self.binding.ledger.retransmits += u64::from(self.cx.is_measuring());
    }

    /// Counts a datagram that must arrive for the flow to be complete.
    #[inline]
    pub fn expect_datagram(&mut self) {
        self.binding.ledger.latest = self.now();
        self.binding.ledger.owed += 1;
    }

    /// Counts the arrival of such a datagram, or of the reply to it.
    #[inline]
    pub fn deliver_datagram(&mut self, payload: Bytes) {
        self.deliver(payload);
        self.binding.ledger.owed -= 1;
    }

    /// Adds to the traffic's `latency_s`.
    #[inline]
    pub fn record_latency(&mut self, latency: Time) {
        self.sample(Sampled::Latency, latency.as_picos());
        if let Some(group) = self.stack.plan.groups.get(self.binding.group as usize) {
            self.cx.record_in(group.latency, latency);
        }
        let ledger = &mut self.binding.ledger;
        if !std::mem::replace(&mut ledger.has_latencies, true) {
            ledger.delays = Delays::default();
        }
        if self.cx.is_measuring() {
            ledger.delays.add(latency);
        }
    }

    /// Adds to the traffic's `rtt_s`.
    #[inline(always)]
    pub fn record_rtt(&mut self, rtt: Time) {
        self.report(Gauge::Rtt, rtt.as_picos());
        self.sample(Sampled::Rtt, rtt.as_picos());
        if let Some(group) = self.stack.plan.groups.get(self.binding.group as usize) {
            self.cx.record_in(group.rtt, rtt);
        }
        if self.cx.is_measuring() && !self.binding.ledger.has_latencies {
            self.binding.ledger.delays.add(rtt);
        }
    }

    /// The flow is complete, as of the latest delivery. It stops the run unless the flow's size has been delivered here.
    #[track_caller]
    pub fn complete(&mut self) {
        let plan = &self.stack.plan;
        let size = plan
            .flows
            .get(self.binding.flow as usize)
            .filter(|flow| flow.start >= plan.warmup && flow.transport.is_reliable())
            .and_then(|flow| flow.size);
        let delivered = Bytes(self.binding.ledger.delivered);
        if let Some(size) = size {
            assert!(
                delivered == size,
                "an endpoint has completed a flow of {size}, and has delivered {delivered} of it"
            );
        }
        self.end(Ending::Complete);
    }

    /// All that the sender has sent is acknowledged, and it is closed. With data left, the flow has reached its `stop`.
    pub fn finish_sending(&mut self, has_data_left: bool) {
        if has_data_left {
            self.stop();
        } else {
            self.binding.ledger.latest = self.now();
            self.end(Ending::Acknowledged);
        }
        self.close();
    }

    /// No more datagrams will be sent. The flow is complete if they all arrive.
    pub fn all_sent(&mut self) {
        self.end(Ending::AllSent);
    }

    /// The flow has reached its `stop`.
    pub fn stop(&mut self) {
        self.end(Ending::Stopped);
    }

    /// Gives the flow up, and closes this endpoint.
    pub fn give_up(&mut self) {
        self.binding.ledger.ending = Some(Ending::Failed);
        self.binding.ledger.latest = self.now();
        self.close();
    }
}
