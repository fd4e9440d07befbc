//! What the sender does with an acknowledgement.

use super::Sender;
use crate::Io;
use crate::cc::{Ack, Congestion};
use crate::tcp::Acknowledgement;
use crate::tcp::rack::Losses;
use crate::tcp::recovery::{Phase, Recovery};
use paceline_core::Time;

impl Sender {
    #[inline(always)]
    pub(super) fn on_ack(&mut self, ack: &Acknowledgement, io: &mut Io) {
        let now = io.now();
        let (first_before, flight_before) = (self.board.first, self.board.in_flight);
        let (mut acked, mut rtt) = (0, Time::NEVER);
        self.rack.begin_ack();
        self.board.on_ack(
            ack,
            #[inline(always)]
            |number, sent| {
                acked += u64::from(sent.length);
                // Karn's rule: the answer to a retransmission may be to either copy.
                if !sent.again {
                    rtt = rtt.min(now - sent.time);
                }
                self.rack.on_arrival(number, sent, now, self.rtt.least);
                if let Some(sampler) = &mut self.sampler {
                    sampler.on_arrival(number, sent.length.into(), now);
                }
            },
        );
        let rtt = (rtt != Time::NEVER).then_some(rtt);
        if let Some(rtt) = rtt {
            self.rtt.sample(rtt);
            io.record_rtt(rtt);
        }
        let advanced = self.board.first > first_before;
        if advanced {
            self.timeouts = 0;
        }
        if ack.duplicate | self.probe.is_some() {
            self.learn_from_duplicates(ack.duplicate, now);
        }

        let was_recovering = matches!(self.recovery.phase, Phase::Reduced | Phase::Repairing);
        if self.recovery.phase != Phase::Open && self.board.first >= self.recovery.until {
            self.end_recovery();
        } else if ack.marked && self.recovery.phase == Phase::Open {
            self.react(Congestion::Mark, now, flight_before);
        }
        let losses =
            if self.board.is_disordered() { self.find_losses(now, flight_before) } else { Losses::default() };

        let new_round = self.board.first > self.round_end;
        if new_round {
            self.round_end = self.board.next();
        }
        let filling = self.window.in_slow_start() && 2 * flight_before >= self.window.size;
        let report = Ack {
            now,
            acked,
            marked: ack.marked,
            lost: losses.bytes,
            in_flight: self.board.in_flight,
            rtt,
            smoothed_rtt: self.rtt.smoothed,
            new_round,
            recovering: was_recovering || self.recovery.phase == Phase::Repairing || ack.marked,
            window_limited: first_before < self.limited_until || filling,
            delivery: self
                .sampler
                .as_mut()
                .and_then(|sampler| sampler.take_sample(self.board.first, self.rtt.least)),
        };
        self.control.on_ack(&report, &mut self.window);
        io.record_window(&self.window);
        self.ration(acked);
        if advanced || losses.recheck.is_some() || self.waiting != super::Waiting::Timeout {
            self.restart_timer(losses.recheck, io);
        }
    }

    pub(super) fn find_losses(&mut self, now: Time, flight: u64) -> Losses {
        let losses = self.rack.detect(&mut self.board, now, &self.rtt, self.recovery.has_loss());
        if losses.bytes > 0 && !self.recovery.has_loss() {
            self.react(Congestion::Loss, now, flight);
        }
        losses
    }

    #[inline]
    pub(super) fn ration(&mut self, acked: u64) {
        if self.recovery.phase == Phase::Repairing {
            self.recovery.ration(acked, self.board.in_flight, self.window.size, self.window.segment);
        }
    }

    /// Tells the congestion control, unless it has already reacted within this window of data.
    #[inline(never)]
    pub(super) fn react(&mut self, sign: Congestion, now: Time, flight: u64) {
        if self.recovery.phase == Phase::Open
            || (sign == Congestion::Timeout && self.recovery.phase != Phase::TimedOut)
        {
            self.control.on_congestion(sign, now, &mut self.window);
            self.announce_reduction = true;
        }
        let phase = match sign {
            Congestion::Mark => Phase::Reduced,
            Congestion::Loss => Phase::Repairing,
            Congestion::Timeout => Phase::TimedOut,
        };
        self.recovery = Recovery::begin(phase, self.board.next(), flight);
        self.probe = None;
    }

    #[inline(never)]
    fn end_recovery(&mut self) {
        if self.recovery.has_loss() {
            self.rack.on_recovered();
            self.control.on_recovered(&mut self.window);
        }
        self.recovery = Recovery::default();
    }

    #[cold]
    fn learn_from_duplicates(&mut self, duplicate: bool, now: Time) {
        if duplicate {
            self.rack.on_duplicate(&self.board);
            if self.probe.is_none() && self.recovery.phase != Phase::TimedOut {
                self.rack.on_needless_recovery();
            }
        }
        // RFC 8985 section 7.4: a probe that was no duplicate has repaired a loss.
        match self.probe {
            Some(probe) if self.board.first >= probe.until && (duplicate || !probe.resent) => {
                self.probe = None
            }
            Some(probe) if self.board.first > probe.until => {
                self.react(Congestion::Loss, now, self.board.in_flight);
                self.end_recovery();
            }
            _ => {}
        }
    }
}
