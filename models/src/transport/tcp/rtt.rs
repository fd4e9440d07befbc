//! The round-trip estimate and the retransmission timeout (RFC 6298).

use paceline_core::units::Time;

/// Linux's; the RFC allows any from 60s.
const LONGEST_TIMEOUT: Time = Time::from_secs(120);

pub(super) struct Rtt {
    pub smoothed: Time,
    variation: Time,
    /// [`Time::NEVER`] until there is a sample.
    pub least: Time,
}

impl Default for Rtt {
    fn default() -> Self {
        Self {
            smoothed: Time::ZERO,
            variation: Time::ZERO,
            least: Time::NEVER,
        }
    }
}

impl Rtt {
    #[inline]
    pub fn sample(&mut self, rtt: Time) {
        let sample = rtt.as_picos();
        let smoothed = self.smoothed.as_picos();
        let variation = self.variation.as_picos();
        let (smoothed, variation) = if self.least == Time::NEVER {
            (sample, sample / 2)
        } else {
            (
                smoothed - smoothed / 8 + sample / 8,
                variation - variation / 4 + smoothed.abs_diff(sample) / 4,
            )
        };
        self.smoothed = Time::from_picos(smoothed);
        self.variation = Time::from_picos(variation);
        self.least = self.least.min(rtt);
    }

    /// The timeout after so many timeouts in a row.
    #[inline]
    pub fn timeout(&self, min_rto: Time, backoffs: u32) -> Time {
        let base = if self.least == Time::NEVER {
            // One second by default, and in proportion for a fabric whose `min_rto` is short.
            (min_rto * 5).min(Time::from_secs(1)).max(min_rto)
        } else {
            // As in Linux, the floor is on the margin; a long, steady path would otherwise have none.
            self.smoothed.min(LONGEST_TIMEOUT)
                + (self.variation.min(LONGEST_TIMEOUT) * 4).max(min_rto)
        };
        Time::from_picos(base.as_picos().saturating_mul(1 << backoffs.min(62))).min(LONGEST_TIMEOUT)
    }
}
