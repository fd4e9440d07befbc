//! Samples of the delivery rate: what arrived while a packet was in flight, over the time that took.

use crate::cc::Delivery;
use paceline_core::units::Time;
use std::collections::VecDeque;

/// The state of the flow when a packet was sent.
#[derive(Clone, Copy, Default)]
struct Stamp {
    sent: Time,
    delivered: u64,
    delivered_at: Time,
    /// When the latest packet to have arrived by then was sent.
    flight_began: Time,
    app_limited: bool,
}

#[derive(Default)]
pub(super) struct Sampler {
    /// A stamp for each segment from `first` on.
    stamps: VecDeque<Stamp>,
    first: u64,
    delivered: u64,
    delivered_at: Time,
    flight_began: Time,
    /// Packets are app-limited until more than this has been delivered.
    limited_until: Option<u64>,
    newest: Option<Stamp>,
}

impl Sampler {
    pub fn on_send(&mut self, number: u64, now: Time, in_flight: u64) {
        if in_flight == 0 {
            self.flight_began = now;
            self.delivered_at = now;
        }
        let Self {
            delivered,
            delivered_at,
            flight_began,
            ..
        } = *self;
        let stamp = Stamp {
            sent: now,
            delivered,
            delivered_at,
            flight_began,
            app_limited: self.limited_until.is_some(),
        };
        match self.stamps.get_mut((number - self.first) as usize) {
            Some(earlier) => *earlier = stamp,
            None => self.stamps.push_back(stamp),
        }
    }

    pub fn on_app_limited(&mut self, in_flight: u64) {
        self.limited_until = Some(self.delivered + in_flight);
    }

    pub fn on_arrival(&mut self, number: u64, length: u64, now: Time) {
        self.delivered += length;
        self.delivered_at = now;
        let stamp = self.stamps[(number - self.first) as usize];
        if self.newest.is_none_or(|newest| stamp.sent >= newest.sent) {
            self.newest = Some(stamp);
            self.flight_began = stamp.sent;
        }
    }

    /// The sample of one acknowledgement, after which `first` is the lowest segment outstanding.
    pub fn take_sample(&mut self, first: u64, least_rtt: Time) -> Option<Delivery> {
        self.stamps.drain(..(first - self.first) as usize);
        self.first = first;
        self.limited_until = self.limited_until.filter(|&until| self.delivered <= until);
        let stamp = self.newest.take()?;
        // The longer of the two, so that bunched acknowledgements do not make the path look faster.
        let interval =
            (stamp.sent - stamp.flight_began).max(self.delivered_at - stamp.delivered_at);
        (interval >= least_rtt).then(|| Delivery {
            bytes_per_second: (self.delivered - stamp.delivered) as f64 / interval.as_secs_f64(),
            app_limited: stamp.app_limited,
            delivered: self.delivered,
            delivered_before: stamp.delivered,
        })
    }
}
