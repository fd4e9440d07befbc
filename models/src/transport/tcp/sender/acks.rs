//! What the sender does with an acknowledgement.

use super::Sender;
use crate::cc::{Ack, Congestion};
use crate::host::Io;
use crate::transport::tcp::rack::Losses;
use crate::transport::tcp::recovery::Phase;
use crate::transport::tcp::{Acknowledgement, Trigger};
use paceline_core::units::Time;

/// The segments that one acknowledgement newly covers.
pub(super) struct Arrivals {
    pub bytes: u64,
    pub segments: u64,
    pub highest: u64,
    /// How many of them had been taken for lost, and whether any was sent again.
    pub given_up: u64,
    any_resent: bool,
    /// When the latest of them was sent.
    latest_sent: Time,
}

impl Sender {
    #[inline(always)]
    fn take_arrivals(&mut self, ack: &Acknowledgement, now: Time) -> Arrivals {
        let mut arrivals = Arrivals {
            bytes: 0,
            segments: 0,
            highest: 0,
            given_up: 0,
            any_resent: false,
            latest_sent: Time::ZERO,
        };
        let highest_before = self.rack.highest;
        self.scoreboard.on_ack(
            ack,
            #[inline(always)]
            |number, sent| {
                arrivals.bytes += u64::from(sent.length);
                arrivals.segments += 1;
                arrivals.highest = arrivals.highest.max(number);
                arrivals.given_up += u64::from(sent.was_given_up());
                arrivals.any_resent |= sent.again;
                arrivals.latest_sent = arrivals.latest_sent.max(sent.time);
                self.rack.on_arrival(
                    number,
                    highest_before,
                    sent,
                    ack.trigger,
                    now,
                    self.rtt.least,
                );
                if let Some(sampler) = &mut self.sampler {
                    sampler.on_arrival(number, sent.length.into(), now);
                }
            },
        );
        arrivals
    }

    #[inline(always)]
    pub(super) fn on_ack(&mut self, ack: &Acknowledgement, io: &mut Io) {
        let now = io.now();
        let first_before = self.scoreboard.first;
        let flight_before = self.scoreboard.in_flight;
        let arrivals = self.take_arrivals(ack, now);
        let acked = arrivals.bytes;
        // Karn's rule. Any other acknowledgement may also cover segments whose own was lost long ago.
        let is_timed = ack.trigger == Trigger::FirstCopy && acked > 0 && !arrivals.any_resent;
        let rtt = is_timed.then(|| now - arrivals.latest_sent);
        if let Some(rtt) = rtt {
            self.rtt.sample(rtt);
            io.record_rtt(rtt);
        }
        let advanced = self.scoreboard.first > first_before;
        if advanced {
            self.timeouts = 0;
        }
        let was_recovering = matches!(self.recovery.phase, Phase::Reduced | Phase::Repairing);
        if (ack.trigger == Trigger::Duplicate) | self.probe.is_some() {
            self.learn_from_duplicates(ack.trigger == Trigger::Duplicate, now);
        }
        let is_undone = self.undo.is_some() && self.undo_if_needless(ack, &arrivals);
        if self.recovery.phase != Phase::Open && self.scoreboard.first >= self.recovery.until {
            self.end_recovery();
        } else if ack.marked && self.recovery.phase == Phase::Open {
            self.react(Congestion::Mark, now, flight_before);
        }
        let losses = if self.scoreboard.is_disordered() {
            self.find_losses(now, flight_before)
        } else {
            Losses::default()
        };

        let new_round = self.scoreboard.first > self.round_end;
        if new_round {
            self.round_end = self.scoreboard.next();
        }
        let filling = self.window.in_slow_start() && 2 * flight_before >= self.window.size;
        let report = Ack {
            now,
            acked,
            marked: ack.marked,
            lost: losses.bytes,
            in_flight: self.scoreboard.in_flight,
            rtt,
            smoothed_rtt: self.rtt.smoothed,
            new_round,
            recovering: was_recovering || self.recovery.phase == Phase::Repairing || ack.marked,
            window_limited: first_before < self.limited_until || filling,
            delivery: self
                .sampler
                .as_mut()
                .and_then(|sampler| sampler.take_sample(self.scoreboard.first, self.rtt.least)),
        };
        self.control.on_ack(&report, &mut self.window);
        io.record_window(&self.window);
        self.ration(acked, advanced && losses.segments == 0);
        if advanced
            || is_undone
            || losses.recheck.is_some()
            || self.waiting != super::Waiting::Timeout
        {
            self.restart_timer(losses.recheck, io);
        }
    }
}
