//! The loss timer, which is one of three: for reordering, for a tail loss probe, or the timeout proper.

use super::Sender;
use crate::cc::Congestion;
use crate::host::Io;
use crate::transport::tcp::{ACK_DELAY, LOSS_TIMER};
use paceline_core::units::{Time, Timer};

/// Added to a probe's timeout, as in Linux: on a fast path, a new queue can double the round trip.
pub(super) const PROBE_MARGIN: Time = Time::from_millis(2);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Waiting {
    Nothing,
    Reordering,
    Probe,
    Timeout,
}

/// A tail loss probe whose outcome is not known yet.
#[derive(Clone, Copy)]
pub(super) struct Probe {
    pub until: u64,
    pub resent: bool,
}

impl Sender {
    #[inline]
    pub(super) fn restart_timer(&mut self, recheck: Option<Time>, io: &mut Io) {
        if self.scoreboard.is_empty() {
            self.waiting = Waiting::Nothing;
            return io.cancel_timer(LOSS_TIMER);
        }
        let now = io.now();
        let timeout = self.timeout();
        // RFC 8985 section 7.2.
        let may_probe = self.probe.is_none()
            && !self.recovery.has_loss()
            && self.scoreboard.selectively_acked == 0;
        let (waiting, time) = match recheck {
            Some(time) => (Waiting::Reordering, time),
            None if may_probe => (Waiting::Probe, now + self.probe_timeout().min(timeout)),
            None => (Waiting::Timeout, now + timeout),
        };
        self.waiting = waiting;
        io.set_timer_at(LOSS_TIMER, time);
    }

    #[inline]
    fn probe_timeout(&self) -> Time {
        let settings = &self.tcp.0.settings;
        let ack_may_wait =
            self.scoreboard.next() - self.scoreboard.first < settings.ack_every.into();
        // What a sender allows for a delayed acknowledgement is its own choice, and this is Linux's.
        self.rtt.smoothed * 2
            + if ack_may_wait {
                settings.min_rto.max(ACK_DELAY)
            } else {
                PROBE_MARGIN
            }
    }

    fn probe_if_due(&mut self, io: &mut Io) {
        let due = self
            .scoreboard
            .first_and_last_sent()
            .map_or(Time::ZERO, |(first, last)| {
                (last + self.probe_timeout()).min(first + self.timeout())
            });
        if due > io.now() {
            return io.set_timer_at(LOSS_TIMER, due);
        }
        let resent = self.send_probe(io);
        self.probe = Some(Box::new(Probe {
            until: self.scoreboard.next(),
            resent,
        }));
        self.restart_timer(None, io);
    }

    /// Handles one of the sender's timers. Returns `false` if the sender has given up.
    pub fn on_timer(&mut self, timer: Timer, io: &mut Io) -> bool {
        match self.waiting {
            _ if timer != LOSS_TIMER => {}
            Waiting::Nothing => {}
            Waiting::Reordering => {
                let losses = self.find_losses(io.now(), self.scoreboard.in_flight);
                self.ration(0, false);
                self.restart_timer(losses.recheck, io);
            }
            Waiting::Probe => self.probe_if_due(io),
            Waiting::Timeout if self.timeouts >= self.tcp.0.settings.retries => {
                io.count_timeout();
                io.give_up();
                return false;
            }
            Waiting::Timeout => self.time_out(io),
        }
        self.send(io);
        true
    }

    fn time_out(&mut self, io: &mut Io) {
        self.timeouts += 1;
        io.count_timeout();
        if !self.is_established() {
            io.count_retransmit();
            return self.send_syn(io);
        }
        self.react(Congestion::Timeout, io.now(), self.scoreboard.in_flight);
        self.window.size = self.window.segment;
        io.record_window(&self.window);
        let lost = self.scoreboard.mark_all_lost();
        if let Some(undo) = &mut self.undo {
            undo.lost += lost;
        }
        self.may_send_at = io.now();
        self.restart_timer(None, io);
    }
}
