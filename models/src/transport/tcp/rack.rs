//! RACK (RFC 8985 section 6): a segment is lost if one sent after it has arrived, and time has passed.

use super::Trigger;
use super::rtt::Rtt;
use super::scoreboard::{Scoreboard, Sent};
use paceline_core::units::Time;

const DUPLICATE_THRESHOLD: u64 = 3;
/// A widened reordering window lasts for so many recoveries.
const PERSISTENCE: u8 = 16;

#[derive(Default)]
pub(super) struct Rack {
    /// The `order` of the latest transmission that has arrived, and its round trip.
    latest: u32,
    rtt: Time,
    /// One past the highest segment that has arrived.
    pub highest: u64,
    reordering_seen: bool,
    /// Quarters of a round trip that the reordering window has been widened by.
    widened: u16,
    recoveries_left: u8,
    /// No further widening until this segment is acknowledged.
    widened_until: u64,
}

/// What a search for losses found.
#[derive(Default)]
pub(super) struct Losses {
    pub segments: u64,
    pub bytes: u64,
    /// The highest of their numbers.
    pub highest: u64,
    /// When to look again, if a segment is overtaken but not yet overdue.
    pub recheck: Option<Time>,
}

impl Rack {
    /// Steps 2 and 3. `highest_before` is from before the acknowledgement in hand.
    #[inline]
    pub fn on_arrival(
        &mut self,
        number: u64,
        highest_before: u64,
        sent: &Sent,
        trigger: Trigger,
        now: Time,
        least_rtt: Time,
    ) {
        let rtt = now - sent.time;
        self.reordering_seen |= (number < highest_before) & !sent.again;
        self.highest = self.highest.max(number + 1);
        // An answer is to an earlier copy if it says so, or is quicker than any round trip.
        let ambiguous = sent.again && (trigger == Trigger::FirstCopy || rtt < least_rtt);
        if !ambiguous && !sent.precedes(self.latest) {
            self.latest = sent.order;
            self.rtt = rtt;
        }
    }

    /// Step 4: a needless retransmission widens the window, once in a round.
    #[cold]
    pub fn on_duplicate(&mut self, scoreboard: &Scoreboard) {
        if scoreboard.first >= self.widened_until {
            self.widened = self.widened.saturating_add(1);
            self.recoveries_left = PERSISTENCE;
            self.widened_until = scoreboard.next() + 1;
        }
    }

    /// The first copy of a segment came after all, which shows reordering as surely as a late one.
    pub fn on_needless_recovery(&mut self) {
        self.reordering_seen = true;
    }

    pub fn on_recovered(&mut self) {
        self.recoveries_left = self.recoveries_left.saturating_sub(1);
        if self.recoveries_left == 0 {
            self.widened = 0;
        }
    }

    /// Step 5.
    #[inline(never)]
    pub fn detect(
        &self,
        scoreboard: &mut Scoreboard,
        now: Time,
        rtt: &Rtt,
        recovering: bool,
    ) -> Losses {
        let eager = !self.reordering_seen
            && (recovering || scoreboard.selectively_acked >= DUPLICATE_THRESHOLD);
        let window = if eager {
            Time::ZERO
        } else {
            (rtt.least / 4)
                .scale(1.0 + f64::from(self.widened))
                .min(rtt.smoothed)
        };
        let mut losses = Losses::default();
        while let Some((number, sent)) = scoreboard
            .oldest_in_flight()
            .filter(|(_, sent)| sent.precedes(self.latest))
        {
            let deadline = sent.time + self.rtt + window;
            if deadline > now {
                losses.recheck = Some(deadline);
                break;
            }
            scoreboard.mark_lost(number);
            losses.segments += 1;
            losses.bytes += u64::from(sent.length);
            losses.highest = losses.highest.max(number);
        }
        losses
    }
}
