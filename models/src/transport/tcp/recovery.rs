//! Whether the sender is recovering from congestion, and how much it may send while it is.

use crate::cc::Window;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Phase {
    #[default]
    Open,
    /// The window has been reduced for a mark.
    Reduced,
    /// Fast recovery.
    Repairing,
    /// Slow start after a timeout.
    TimedOut,
}

#[derive(Default)]
pub(super) struct Recovery {
    pub phase: Phase,
    /// The phase ends when every segment before this one is acknowledged.
    pub until: u64,
    /// It is there in fast recovery.
    pub prr: Option<Box<Prr>>,
}

/// Proportional rate reduction (RFC 6937), in bytes.
#[derive(Default)]
pub(super) struct Prr {
    reduced_from: u64,
    delivered: u64,
    pub sent: u64,
    /// How much may be in flight until the next acknowledgement.
    pub allowance: u64,
}

impl Recovery {
    pub fn begin(phase: Phase, until: u64, reduced_from: u64) -> Self {
        Self {
            phase,
            until,
            prr: (phase == Phase::Repairing).then(|| Box::new(Prr::new(reduced_from))),
        }
    }

    #[inline]
    pub fn has_loss(&self) -> bool {
        matches!(self.phase, Phase::Repairing | Phase::TimedOut)
    }
}

impl Prr {
    fn new(reduced_from: u64) -> Self {
        Self {
            reduced_from,
            ..Self::default()
        }
    }

    /// Brings the flight down to `target` over one round trip. On the way back up it grows faster than
    /// packets arrive only while recovery `is_going_well`, as in Linux.
    pub fn ration(&mut self, acked: u64, in_flight: u64, window: &Window, is_going_well: bool) {
        let Window {
            size: target,
            segment,
            ..
        } = *window;
        self.delivered += acked;
        let may_send = if in_flight > target {
            let due = (u128::from(self.delivered) * u128::from(target))
                .div_ceil(self.reduced_from.max(target).max(1).into());
            (due as u64).saturating_sub(self.sent)
        } else {
            let extra = if is_going_well { segment } else { 0 };
            (target - in_flight).min(self.delivered.saturating_sub(self.sent).max(acked) + extra)
        };
        // The first retransmission always goes at once.
        self.allowance = in_flight
            + if self.sent == 0 {
                may_send.max(segment)
            } else {
                may_send
            };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_more_is_sent_than_is_delivered_however_little_was_in_flight() {
        let window = Window {
            size: 70_000,
            threshold: 70_000,
            segment: 1_000,
            pacing: None,
        };
        for (reduced_from, allowed) in [(100_000, 7_000), (1_000, 10_000), (0, 10_000)] {
            let mut prr = Prr::new(reduced_from);
            prr.ration(10_000, 80_000, &window, false);
            assert_eq!(prr.allowance, 80_000 + allowed);
        }
    }
}
