//! What the sender sends next, and when.

use super::{Sender, Waiting};
use crate::host::Io;
use crate::transport::Segment;
use crate::transport::tcp::TcpHeader;
use crate::transport::tcp::scoreboard::Piece;
use crate::transport::tcp::{Fields, HEADERS, PACING_TIMER};
use paceline_core::messages::Ecn;
use paceline_core::units::{Bytes, Time};

impl Sender {
    /// Sends all that the windows, the pacing and the port allow: lost segments first, then new ones.
    #[inline(never)]
    pub fn send(&mut self, io: &mut Io) {
        if !self.is_established() {
            return;
        }
        let now = io.now();
        if self.idle_since != Time::NEVER && self.has_unsent() {
            self.wake(now);
        }
        let limit = match &self.recovery.prr {
            Some(prr) if !self.tcp.0.needs.steers_recovery => prr.allowance,
            _ => self.window.size,
        };
        loop {
            let Some(piece) = self.scoreboard.first_lost().or_else(|| self.next_new(now)) else {
                return self.run_dry(now);
            };
            let flight = self.scoreboard.in_flight;
            if flight + u64::from(piece.length) > limit && flight > 0 {
                self.limited_until = self.scoreboard.next();
                return;
            }
            if self.may_send_at > now {
                return io.set_timer_at(PACING_TIMER, self.may_send_at);
            }
            if !self.transmit(piece, false, io) {
                return;
            }
        }
    }

    /// The next new segment, if there is data and the receiver has room for it.
    #[inline(always)]
    fn next_new(&self, now: Time) -> Option<Piece> {
        let message_end = self.message_end().filter(|_| now < self.stop)?;
        let end = message_end.min(self.sent_bytes + self.window.segment);
        let outstanding = || end - self.scoreboard.acknowledged;
        let piece = Piece {
            number: self.scoreboard.next(),
            end,
            length: (end - self.sent_bytes) as u16,
        };
        let receive_window = self.tcp.0.receive_window;
        (receive_window == u64::MAX || outstanding() <= receive_window).then_some(piece)
    }

    /// Sends a segment, new or not, unless the host's queue has enough. An `urgent` one is acknowledged at once.
    #[inline(always)]
    fn transmit(&mut self, piece: Piece, urgent: bool, io: &mut Io) -> bool {
        let Piece { number, end, .. } = piece;
        let now = io.now();
        let again = number < self.scoreboard.next();
        let length = u64::from(piece.length);
        let ends_message = self.message_end() == Some(end);
        // A segment that fills the receiver's window must not wait for a second one to be acknowledged.
        // Nor must one that may be the last before the flow's `stop`.
        let may_be_last = self.stop != Time::NEVER && now + self.rtt.smoothed * 2 >= self.stop;
        let push = urgent
            | again
            | ends_message
            | may_be_last
            | (self.tcp.0.receive_window < 2 * self.window.segment);
        // RFC 3168 sections 6.1.2 and 6.1.5.
        let ecn = if again || !self.uses_ecn {
            Ecn::NotCapable
        } else {
            Ecn::Capable
        };
        let reduced = self.announce_reduction & !again;
        let segment = Segment {
            number: number as u32,
            end,
            push,
            reduced,
            resent: again,
        };
        if push {
            io.mark_end(end);
        }
        if !io.try_send(
            Bytes(length + HEADERS.0),
            ecn,
            #[inline(always)]
            || self.header(segment),
        ) {
            return false;
        }
        if let Some(sampler) = &mut self.sampler {
            sampler.on_send(number, now, self.scoreboard.in_flight);
        }
        self.scoreboard.on_send(piece, now);
        if again {
            io.count_retransmit();
            if let Some(undo) = &mut self.undo {
                undo.on_resend(self.scoreboard.next());
            }
        } else {
            self.sent_bytes = end;
            self.announce_reduction = false;
        }
        if ends_message && let Some(messages) = &mut self.messages {
            messages.ends.pop_front();
        }
        if let Some(prr) = &mut self.recovery.prr {
            prr.sent += length;
        }
        if self.window.pacing.is_some() | self.tcp.0.settings.pacing {
            self.may_send_at = now.saturating_add(self.pacing_gap(length));
        }
        // A second segment brings the probe forward. Any later one puts it off, which is seen to when it falls due.
        if self.waiting == Waiting::Nothing
            || (self.waiting == Waiting::Probe
                && self.scoreboard.next() - self.scoreboard.first <= 2)
        {
            self.restart_timer(None, io);
        }
        true
    }

    #[inline(always)]
    fn header(&self, segment: Segment) -> TcpHeader {
        let parcel = self
            .messages
            .as_ref()
            .filter(|_| segment.push)
            .and_then(|messages| {
                messages.parcels.get(
                    messages
                        .parcels
                        .binary_search_by_key(&segment.end, |parcel| parcel.0)
                        .ok()?,
                )
            });
        parcel.map_or(segment.into(), |parcel| {
            TcpHeader(Fields::LastSegment(Box::new((segment, parcel.1.clone()))))
        })
    }

    fn pacing_gap(&self, length: u64) -> Time {
        if let Some(rate) = self.window.pacing {
            return rate.time_for(Bytes(length));
        }
        // Linux's gains: enough for the window to double in slow start, and a little to spare after it.
        let gain = if self.window.size < self.window.threshold / 2 {
            2.0
        } else {
            1.2
        };
        self.rtt
            .smoothed
            .scale(length as f64 / (gain * self.window.size.max(1) as f64))
    }

    /// Sends new data if there is any, and otherwise the last segment again; says whether it was the latter.
    pub(super) fn send_probe(&mut self, io: &mut Io) -> bool {
        let last = self.scoreboard.next().saturating_sub(1);
        let probe = self
            .next_new(io.now())
            .or_else(|| self.scoreboard.piece(last));
        probe.is_some_and(|piece| self.transmit(piece, true, io) && piece.number == last)
    }

    fn run_dry(&mut self, now: Time) {
        if !self.has_unsent() {
            if let Some(sampler) = &mut self.sampler {
                sampler.on_app_limited(self.scoreboard.in_flight);
            }
            if self.scoreboard.is_empty() {
                self.idle_since = self.idle_since.min(now);
            }
        }
    }

    /// Starts again after a time with nothing to send.
    #[cold]
    fn wake(&mut self, now: Time) {
        let idle = now - std::mem::replace(&mut self.idle_since, Time::NEVER);
        self.control.on_resume(idle, &mut self.window);
    }
}
