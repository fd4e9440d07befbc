//! The sender of a RoCE flow.

use super::outstanding::Outstanding;
use super::roce::{Config, Recovery};
use super::{Cutting, LOSS_TIMER, MOST_OUTSTANDING, Patience};
use crate::cc::{Ack, Congestion, CongestionControl, Echo, Window};
use crate::tcp::widen;
use crate::{Body, Endpoint, Flow, Io, Telemetry, Verdict};
use paceline_core::{Bytes, Ecn, Envelope, Stream, Time};
use std::sync::Arc;

const PACING_TIMER: u8 = 1;
const CONTROL_TIMER: u8 = 2;

pub(super) struct Sender {
    config: Arc<Config>,
    control: Box<dyn CongestionControl>,
    window: Window,
    cutting: Cutting,
    stop: Time,
    /// The first packet that is not acknowledged, the next in line, and the first that was never sent.
    first: u64,
    next: u64,
    unsent: u64,
    selective: Option<Box<Outstanding>>,
    patience: Patience,
    /// When the latest packet was sent, and its size.
    latest: (Time, Bytes),
    /// What the two timers are set to; setting one again for the same time would cost an event.
    pacing_due: Time,
    control_due: Option<Time>,
    smoothed_rtt: Time,
    /// A round, and a reaction to congestion, end when a packet that was sent from these times on is answered.
    round_began: Time,
    reacted: Time,
    spare_telemetry: Vec<Telemetry>,
    /// The congestion control's, until the start.
    stream: Option<Box<Stream>>,
}

impl Sender {
    pub fn new(config: &Arc<Config>, flow: &Flow, stream: Stream) -> Self {
        let settings = &config.settings;
        Self {
            config: config.clone(),
            control: config.algorithm.build(),
            window: Window { size: 0, threshold: 0, segment: settings.mss.0, pacing: None },
            cutting: Cutting::new(flow, config.framing()),
            stop: flow.stop,
            first: 0,
            next: 0,
            unsent: 0,
            selective: (settings.recovery == Recovery::SelectiveRepeat).then(Box::default),
            patience: Patience::new(settings.timeout, settings.retries),
            latest: (Time::ZERO, Bytes(0)),
            pacing_due: Time::NEVER,
            control_due: None,
            smoothed_rtt: Time::ZERO,
            round_began: Time::ZERO,
            reacted: Time::ZERO,
            spare_telemetry: Vec::new(),
            stream: Some(Box::new(stream)),
        }
    }

    #[inline]
    fn in_flight(&self) -> u64 {
        self.selective.as_ref().map_or(self.next - self.first, |packets| packets.flying) * self.window.segment
    }

    /// Sends what the window, the pacing and the NIC allow, or ends the flow if nothing is left.
    #[inline]
    fn send(&mut self, io: &mut Io) {
        let now = io.now();
        let end = if now < self.stop { self.cutting.packets } else { self.unsent };
        if self.first == end {
            if end < self.cutting.packets {
                io.stop();
            }
            return io.close();
        }
        while !io.is_waiting() && self.in_flight() < self.window.size.max(1) {
            let lost = self.selective.as_mut().and_then(|packets| packets.next_lost());
            let in_line = Some(self.next).filter(|&next| next < end.min(self.first + MOST_OUTSTANDING));
            let Some(number) = lost.or(in_line) else { return };
            let due = self
                .window
                .pacing
                .map_or(now, |rate| self.latest.0.saturating_add(rate.time_for(self.latest.1)));
            if due > now {
                if std::mem::replace(&mut self.pacing_due, due) != due {
                    io.set_timer(PACING_TIMER, due);
                }
                return;
            }
            self.transmit(number, io);
        }
    }

    #[inline]
    fn transmit(&mut self, number: u64, io: &mut Io) {
        let (sent, size, needs) = (io.now(), self.cutting.wire_size(number), self.config.needs);
        let body = || {
            let telemetry = needs.telemetry.then(|| self.spare_telemetry.pop().unwrap_or_default());
            Body::Data { trimmed: false, may_trim: false, number: number as u32, sent, telemetry }
        };
        if !io.try_send_in_turn(
            size,
            if needs.echo == Echo::Never { Ecn::NotCapable } else { Ecn::Capable },
            body,
        ) {
            return;
        }
        if self.first == self.unsent {
            self.patience.arm(io);
        }
        if number < self.unsent {
            io.count_retransmit();
        }
        self.selective.iter_mut().for_each(|packets| packets.on_send(number, sent));
        (self.next, self.unsent, self.latest) =
            (self.next.max(number + 1), self.unsent.max(number + 1), (sent, size));
    }

    /// Takes a receipt into the books. Returns how many packets have newly arrived, and are newly lost.
    #[inline]
    fn book(&mut self, (next, ahead): (u64, u16), verdict: Verdict, echo: Time, io: &Io) -> (u64, u64) {
        if let Some(packets) = &mut self.selective {
            let settings = &self.config.settings;
            let reordering =
                settings.reordering.unwrap_or(if io.keeps_order() { Time::ZERO } else { settings.timeout });
            let arrived = packets.on_arrivals(next, (ahead > 0).then_some(next + u64::from(ahead)));
            self.first = packets.first();
            return (arrived, packets.lose_before(echo.saturating_sub(reordering)));
        }
        let arrived = next.saturating_sub(self.first);
        (self.first, self.next) = (self.first + arrived, self.next.max(next));
        let goes_back = verdict == Verdict::Refused && next == self.first;
        (arrived, if goes_back { std::mem::replace(&mut self.next, next) - next } else { 0 })
    }

    /// Follows up a call of the congestion control.
    #[inline]
    fn obey(&mut self, io: &mut Io) {
        io.record_window(&self.window);
        let due = self.control.next_timer();
        if std::mem::replace(&mut self.control_due, due) != due {
            match due {
                Some(time) => io.set_timer(CONTROL_TIMER, time),
                None => io.cancel_timer(CONTROL_TIMER),
            }
        }
    }

    fn react(&mut self, sign: Congestion, now: Time) {
        self.control.on_congestion(sign, now, &mut self.window);
        self.reacted = now;
    }

    fn time_out(&mut self, now: Time) {
        match &mut self.selective {
            Some(packets) => _ = packets.lose_before(Time::NEVER),
            None => self.next = self.first,
        }
        self.react(Congestion::Timeout, now);
        if !self.config.needs.rdma {
            self.window.size = self.window.segment;
        }
    }
}

impl Endpoint for Sender {
    fn on_start(&mut self, io: &mut Io) {
        if let Some(stream) = self.stream.take() {
            let path = io.path(self.cutting.framing.packet(), self.config.receipt_size());
            let size = path.packets() * self.window.segment;
            (self.window.size, self.window.threshold, self.smoothed_rtt) = (size, size, path.base_rtt);
            self.control.on_path(path, &mut self.window);
            self.control.on_start(io.now(), path.base_rtt, *stream, &mut self.window);
        } else if self.first < self.unsent {
            self.patience.arm(io);
        }
        // After a restart, the time that the congestion control asked for may have passed.
        (self.pacing_due, self.control_due) = (Time::NEVER, None);
        if self.control.next_timer().is_some_and(|time| time < io.now()) {
            self.control.on_timer(io.now(), &mut self.window);
        }
        self.obey(io);
        self.send(io);
    }

    fn on_packet(&mut self, body: &Body, envelope: Envelope, io: &mut Io) {
        self.on_packet_mut(&mut body.clone(), envelope, io);
    }

    fn on_packet_mut(&mut self, body: &mut Body, _: Envelope, io: &mut Io) {
        let &mut Body::Receipt { verdict, ahead, next, echo, ref mut telemetry } = body else { return };
        let (now, window_limited) = (io.now(), self.in_flight() + self.window.segment > self.window.size);
        let (arrived, lost) = self.book((widen(next, self.first), ahead), verdict, echo, io);
        let (rtt, marked) = (now - echo, verdict == Verdict::Marked);
        self.smoothed_rtt = self.smoothed_rtt - self.smoothed_rtt / 8 + rtt / 8;
        io.record_rtt(rtt);
        if self.first == self.unsent {
            self.patience.timeouts = 0;
            io.cancel_timer(LOSS_TIMER);
        } else if arrived > 0 {
            self.patience.renew(io);
        }
        if (marked || lost > 0) && echo >= self.reacted {
            self.react(if lost > 0 { Congestion::Loss } else { Congestion::Mark }, now);
        }
        if let Some(mut hops) = telemetry.take() {
            self.control.on_telemetry(&hops);
            hops.clear();
            self.spare_telemetry.push(hops);
        }
        let new_round = echo >= self.round_began;
        if new_round {
            self.round_began = now;
        }
        let ack = Ack {
            now,
            acked: arrived * self.window.segment,
            marked,
            lost: lost * self.window.segment,
            in_flight: self.in_flight(),
            rtt: Some(rtt),
            smoothed_rtt: self.smoothed_rtt,
            new_round,
            recovering: echo < self.reacted,
            window_limited,
            delivery: None,
        };
        self.control.on_ack(&ack, &mut self.window);
        self.obey(io);
        self.send(io);
    }

    fn on_timer(&mut self, timer: u8, io: &mut Io) {
        match timer {
            PACING_TIMER => return self.send(io),
            CONTROL_TIMER => {
                self.control_due = None;
                self.control.on_timer(io.now(), &mut self.window);
            }
            _ if self.patience.tries_again(io) => self.time_out(io.now()),
            _ => return,
        }
        self.obey(io);
        self.send(io);
    }

    fn on_room(&mut self, io: &mut Io) {
        self.send(io);
    }
}
