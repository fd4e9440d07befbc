//! Reno (RFC 5681), counting bytes (RFC 3465).

use super::{Ack, Congestion, CongestionControl, Window};
use paceline_core::units::Time;
use schemars::JsonSchema;
use serde::Deserialize;

/// Reno: one segment more for each round trip, and half as many after a loss or a mark.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
pub struct Reno {
    /// Bytes acknowledged towards the next increase.
    #[serde(skip)]
    credit: u64,
}

impl CongestionControl for Reno {
    #[inline]
    fn on_ack(&mut self, ack: &Ack, window: &mut Window) {
        if !ack.may_grow() {
            return;
        }
        let slow_start = ack.acked.min(window.threshold.saturating_sub(window.size));
        window.size += slow_start;
        self.credit += ack.acked - slow_start;
        if self.credit >= window.size {
            self.credit -= window.size;
            window.size += window.segment;
        }
    }

    fn on_congestion(&mut self, _: Congestion, _: Time, window: &mut Window) {
        self.credit = 0;
        window.reduce(0.5);
    }
}
