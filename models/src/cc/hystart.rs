//! HyStart++ (RFC 9406): leaves the first slow start when round trips grow, before packets are lost.

use super::{Ack, Window};
use paceline_core::units::Time;

// Section 4.3.
const LEAST_RISE: Time = Time::from_millis(4);
const MOST_RISE: Time = Time::from_millis(16);
const RISE_DIVISOR: u64 = 8;
const SAMPLES: u32 = 8;
const CAUTIOUS_DIVISOR: u64 = 4;
const CAUTIOUS_ROUNDS: u32 = 5;
const MOST_SEGMENTS_FOR_AN_ACK: u64 = 8;

#[derive(Clone, Copy, Debug)]
pub(super) struct HyStart {
    last_round: Time,
    this_round: Time,
    samples: u32,
    /// In conservative slow start: the round trip at which it began, and the rounds since.
    cautious: Option<(Time, u32)>,
}

impl Default for HyStart {
    fn default() -> Self {
        Self {
            last_round: Time::NEVER,
            this_round: Time::NEVER,
            samples: 0,
            cautious: None,
        }
    }
}

impl HyStart {
    /// Grows the window, and ends slow start by setting the threshold.
    pub fn on_ack(&mut self, ack: &Ack, window: &mut Window) {
        if ack.new_round {
            self.last_round = self.this_round;
            self.this_round = Time::NEVER;
            self.samples = 0;
            if let Some((_, rounds)) = &mut self.cautious {
                *rounds += 1;
                if *rounds >= CAUTIOUS_ROUNDS {
                    window.threshold = window.size;
                    return;
                }
            }
        }
        if ack.may_grow() {
            let growth = ack.acked.min(MOST_SEGMENTS_FOR_AN_ACK * window.segment);
            window.size += if self.cautious.is_some() {
                growth / CAUTIOUS_DIVISOR
            } else {
                growth
            };
        }
        let Some(rtt) = ack.rtt else { return };
        self.this_round = self.this_round.min(rtt);
        self.samples += 1;
        if self.samples >= SAMPLES {
            let rise = (self.last_round / RISE_DIVISOR).clamp(LEAST_RISE, MOST_RISE);
            self.cautious = match self.cautious {
                None => (self.this_round >= self.last_round.saturating_add(rise))
                    .then_some((self.this_round, 0)),
                cautious => cautious.filter(|&(baseline, _)| self.this_round >= baseline),
            };
        }
    }
}
