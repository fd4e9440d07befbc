//! How a reduction of the window begins, ends, and is undone.

use super::Sender;
use super::acks::Arrivals;
use crate::cc::{Congestion, Echo};
use crate::transport::tcp::rack::Losses;
use crate::transport::tcp::recovery::{Phase, Recovery};
use crate::transport::tcp::undo::Undo;
use crate::transport::tcp::{Acknowledgement, Trigger};
use crate::transport::widen;
use paceline_core::units::Time;

impl Sender {
    pub(super) fn find_losses(&mut self, now: Time, flight: u64) -> Losses {
        let losses = self.rack.detect(
            &mut self.scoreboard,
            now,
            &self.rtt,
            self.recovery.has_loss(),
        );
        if losses.segments == 0 {
            return losses;
        }
        // A mark's reduction stands for no loss of later data (RFC 8257 section 3.5), and DCTCP's, which may
        // be slight, for none at all.
        let is_news =
            losses.highest >= self.recovery.until || self.tcp.0.needs.echo == Echo::EachPacket;
        if self.recovery.phase == Phase::Reduced && is_news {
            self.recovery.phase = Phase::Open;
        }
        if !self.recovery.has_loss() {
            self.react(Congestion::Loss, now, flight);
        }
        if let Some(undo) = &mut self.undo {
            undo.lost += losses.segments;
        }
        losses
    }

    #[inline]
    pub(super) fn ration(&mut self, acked: u64, is_going_well: bool) {
        if let Some(prr) = &mut self.recovery.prr
            && (acked > 0 || prr.sent == 0)
        {
            prr.ration(
                acked,
                self.scoreboard.in_flight,
                &self.window,
                is_going_well,
            );
        }
    }

    /// Tells the congestion control, unless it has already reacted within this window of data.
    #[inline(never)]
    pub(super) fn react(&mut self, sign: Congestion, now: Time, flight: u64) {
        let before = self.recovery.phase;
        // As in Linux. A flight that has drained would make the proportion one of growth.
        let reduced_from = flight.max(self.window.size);
        let is_first_timeout = sign == Congestion::Timeout && self.timeouts == 1;
        if before == Phase::Open || is_first_timeout {
            let threshold = self.window.threshold;
            self.undo = (sign != Congestion::Mark)
                .then(|| Box::new(Undo::new(&self.window, self.scoreboard.first)));
            self.control.on_congestion(sign, now, &mut self.window);
            // The timeout is for the same losses as the recovery that it ends.
            if before == Phase::Repairing {
                self.window.threshold = threshold;
            }
            self.announce_reduction = true;
        }
        let phase = match sign {
            Congestion::Mark => Phase::Reduced,
            Congestion::Loss => Phase::Repairing,
            Congestion::Timeout => Phase::TimedOut,
        };
        self.recovery = Recovery::begin(phase, self.scoreboard.next(), reduced_from);
        self.probe = None;
    }

    #[inline(never)]
    pub(super) fn end_recovery(&mut self) {
        if self.recovery.has_loss() {
            self.rack.on_recovered();
            self.control.on_recovered(&mut self.window);
        }
        self.recovery = Recovery::default();
    }

    /// Weighs an acknowledgement as evidence that nothing was lost. Returns whether it has undone the reduction.
    #[inline(never)]
    pub(super) fn undo_if_needless(&mut self, ack: &Acknowledgement, arrivals: &Arrivals) -> bool {
        // A mark shows congestion, whatever became of the packets.
        let Some(mut undo) = self.undo.take().filter(|_| !ack.marked) else {
            return false;
        };
        let mut is_needless = false;
        if ack.trigger == Trigger::Duplicate {
            undo.on_duplicate(widen({ ack.blocks }[0].0, self.scoreboard.first));
        } else if ack.trigger == Trigger::FirstCopy
            && arrivals.segments > 0
            && self.recovery.has_loss()
        {
            if arrivals.given_up == arrivals.segments {
                undo.late += 1;
            }
            // What was sent before the timeout is still arriving.
            is_needless =
                self.recovery.phase == Phase::TimedOut && arrivals.highest < self.recovery.until;
        }
        if !(is_needless || undo.is_due()) {
            self.undo = Some(undo)
                .filter(|undo| undo.may_fall_due(self.scoreboard.first, self.recovery.has_loss()));
            return false;
        }
        if self.recovery.phase == Phase::Repairing {
            self.rack.on_needless_recovery();
        }
        self.scoreboard.unmark_lost();
        self.end_recovery();
        undo.restore(&mut self.window);
        true
    }

    #[cold]
    pub(super) fn learn_from_duplicates(&mut self, duplicate: bool, now: Time) {
        if duplicate {
            self.rack.on_duplicate(&self.scoreboard);
            if self.probe.is_none() && self.recovery.phase != Phase::TimedOut {
                self.rack.on_needless_recovery();
            }
        }
        // RFC 8985 section 7.4: a probe that was no duplicate has repaired a loss.
        match self.probe.as_deref() {
            Some(probe) if self.scoreboard.first >= probe.until && (duplicate || !probe.resent) => {
                self.probe = None
            }
            Some(probe) if self.scoreboard.first > probe.until => {
                self.react(Congestion::Loss, now, self.scoreboard.in_flight);
                self.end_recovery();
            }
            _ => {}
        }
    }
}
