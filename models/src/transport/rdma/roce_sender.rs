//! The sender of a RoCE flow.

use super::header::{AckKind, RdmaHeader, RoceHeader, Telemetry};
use super::roce::{Config, USUAL_TIMEOUT};
use super::{Backoff, LOSS_TIMER, MOST_OUTSTANDING, Segmentation};
use crate::cc::{Ack, Congestion, CongestionControl, Echo, Window};
use crate::host::Io;
use crate::host::flow::Flow;
use crate::transport::Endpoint;
use crate::transport::Outstanding;
use crate::transport::widen;
use paceline_core::messages::{Ecn, Envelope, prefetch_all};
use paceline_core::random::Stream;
use paceline_core::units::{Bytes, Time, Timer};
use std::marker::PhantomData;
use std::sync::Arc;

const PACING_TIMER: Timer = Timer(1);
const CONTROL_TIMER: Timer = Timer(2);

/// Where packets can be lost, a NIC with adaptive retransmission first waits about this long.
const EARLY_TIMEOUT: Time = Time::from_millis(1);
const ROUND_TRIPS_IN_A_TIMEOUT: u64 = 4;

pub(super) struct Sender<H> {
    config: Arc<Config>,
    control: Box<dyn CongestionControl>,
    window: Window,
    segmentation: Segmentation,
    stop: Time,
    /// The first packet that is not acknowledged, the next in line, and the first that was never sent.
    first: u64,
    next: u64,
    unsent: u64,
    selective: Option<Box<Outstanding>>,
    backoff: Backoff,
    /// When the latest packet was sent, and its size.
    latest: (Time, Bytes),
    /// What the two timers are set to; setting one again for the same time would cost an event.
    pacing_due: Time,
    control_due: Option<Time>,
    smoothed_rtt: Time,
    /// The longest recent round trip.
    peak_rtt: Time,
    /// The least timeout, if it follows the round trip.
    least_timeout: Option<Time>,
    /// How often in a row it has gone back without progress in between, and until when it holds back for that.
    setbacks: u32,
    resume_at: Time,
    /// A round, and a reaction to congestion, end when a packet that was sent from these times on is answered.
    round_began: Time,
    reacted: Time,
    reacted_to_loss: Time,
    spare_telemetry: Vec<Telemetry>,
    /// The congestion control's, until the start.
    stream: Option<Box<Stream>>,
    header: PhantomData<H>,
}

impl<H: RoceHeader> Sender<H> {
    pub fn new(config: &Arc<Config>, flow: &Flow, stream: Stream) -> Self {
        let settings = &config.settings;
        Self {
            config: config.clone(),
            control: config.algorithm.build(),
            window: Window {
                size: 0,
                threshold: 0,
                segment: settings.mss.0,
                pacing: None,
            },
            segmentation: Segmentation::new(flow, config.framing()),
            stop: flow.stop,
            first: 0,
            next: 0,
            unsent: 0,
            selective: None,
            backoff: Backoff::new(settings.timeout.unwrap_or(USUAL_TIMEOUT), settings.retries),
            latest: (Time::ZERO, Bytes(0)),
            pacing_due: Time::NEVER,
            control_due: None,
            smoothed_rtt: Time::ZERO,
            peak_rtt: Time::ZERO,
            least_timeout: None,
            setbacks: 0,
            resume_at: Time::ZERO,
            round_began: Time::ZERO,
            reacted: Time::ZERO,
            reacted_to_loss: Time::ZERO,
            spare_telemetry: Vec::new(),
            stream: Some(Box::new(stream)),
            header: PhantomData,
        }
    }

    #[inline]
    fn in_flight(&self) -> u64 {
        self.selective
            .as_ref()
            .map_or(self.next - self.first, |packets| packets.flying())
            * self.window.segment
    }

    /// Sends what the window, the pacing and the NIC allow, or ends the flow if nothing is left.
    #[inline(always)]
    fn send(&mut self, io: &mut Io) {
        let end = if io.now() < self.stop {
            self.segmentation.packets()
        } else {
            self.unsent
        };
        if self.first == end && !io.is_lasting() {
            return io.finish_sending(end < self.segmentation.packets());
        }
        if !io.is_waiting() {
            self.send_before(end, io);
        }
    }

    #[inline(never)]
    fn send_before(&mut self, end: u64, io: &mut Io) {
        let now = io.now();
        while !io.is_waiting() && self.in_flight() < self.window.size.max(1) {
            let lost = self
                .selective
                .as_mut()
                .and_then(|packets| packets.next_lost());
            let in_line =
                Some(self.next).filter(|&next| next < end.min(self.first + MOST_OUTSTANDING));
            let Some(number) = lost.or(in_line) else {
                return;
            };
            let due = self
                .window
                .pacing
                .map_or(now, |rate| {
                    self.latest.0.saturating_add(rate.time_for(self.latest.1))
                })
                .max(self.resume_at);
            if due > now {
                if std::mem::replace(&mut self.pacing_due, due) != due {
                    io.set_timer_at(PACING_TIMER, due);
                }
                return;
            }
            self.transmit(number, io);
        }
    }

    #[inline]
    fn transmit(&mut self, number: u64, io: &mut Io) {
        let sent = io.now();
        let size = self.segmentation.prepare(number, io);
        let data = RdmaHeader::Data {
            trimmed: false,
            may_trim: false,
            is_in_last_window: false,
            number: number as u32,
            sent,
        };
        let ecn = if self.config.needs.echo == Echo::Never {
            Ecn::NotCapable
        } else {
            Ecn::Capable
        };
        if !io.try_send_in_turn(size, ecn, || H::join(data, || self.spare_telemetry.pop())) {
            return;
        }
        if self.first == self.unsent {
            self.backoff.arm(io);
        }
        if number < self.unsent {
            io.count_retransmit();
        }
        if let Some(packets) = &mut self.selective {
            packets.on_send(number, sent, ());
        }
        self.next = self.next.max(number + 1);
        self.unsent = self.unsent.max(number + 1);
        self.latest = (sent, size);
    }

    /// Takes an ACK into the books. Returns how many packets have newly arrived, and are newly lost.
    #[inline]
    fn book(&mut self, next: u64, ahead: u16, kind: AckKind, echo: Time, io: &Io) -> (u64, u64) {
        if let Some(packets) = &mut self.selective {
            let reordering = match self.config.settings.reordering {
                Some(reordering) => reordering,
                None if io.keeps_order() => Time::ZERO,
                None if io.is_lossless() => Time::NEVER,
                None => self.peak_rtt * 2,
            };
            let arrived = packets.on_arrivals(next, (ahead > 0).then_some(next + u64::from(ahead)));
            self.first = packets.first();
            return (
                arrived,
                packets.lose_before(echo.saturating_sub(reordering)),
            );
        }
        let arrived = next.saturating_sub(self.first);
        self.first += arrived;
        self.next = self.next.max(next);
        if arrived > 0 {
            self.setbacks = 0;
        }
        let goes_back = kind == AckKind::Nack && next == self.first;
        (arrived, if goes_back { self.go_back(io) } else { 0 })
    }

    /// Returns how many packets must be sent again.
    #[cold]
    fn go_back(&mut self, io: &Io) -> u64 {
        // The packet that was lost again has met a queue that its followers keep full, and would do so for ever.
        if self.setbacks > 0 {
            let pause = (self.peak_rtt / 64) * (1 << self.setbacks.min(8));
            self.resume_at = io.now() + pause + io.draw_noise(pause);
        }
        self.setbacks += 1;
        std::mem::replace(&mut self.next, self.first) - self.first
    }

    #[inline]
    fn sample_rtt(&mut self, rtt: Time) {
        self.smoothed_rtt = self.smoothed_rtt - self.smoothed_rtt / 8 + rtt / 8;
        self.peak_rtt = rtt.max(self.peak_rtt - self.peak_rtt / 256);
        self.size_timeout();
    }

    #[inline]
    fn size_timeout(&mut self) {
        if let Some(least) = self.least_timeout {
            self.backoff.first = least.max(self.peak_rtt * ROUND_TRIPS_IN_A_TIMEOUT);
        }
    }

    fn start(&mut self, stream: Stream, io: &mut Io) {
        let packet = self.segmentation.framing().packet();
        let ack = self.config.ack_size();
        let mut path = io.path(packet, ack);
        self.selective = self.config.repeats_selectively(io).then(Box::default);
        let least_timeout = if io.is_lossless() {
            USUAL_TIMEOUT
        } else {
            EARLY_TIMEOUT
        };
        self.least_timeout = self
            .config
            .settings
            .timeout
            .is_none()
            .then_some(least_timeout);
        self.smoothed_rtt = path.base_rtt;
        self.sample_rtt(path.base_rtt);
        self.window.size = path.packets() * self.window.segment;
        self.window.threshold = self.window.size;
        if self.config.needs.longest_rtt {
            path.base_rtt = path.base_rtt.max(io.longest_rtt(packet, ack));
        }
        self.control.on_path(path, &mut self.window);
        self.control
            .on_start(io.now(), path.base_rtt, stream, &mut self.window);
    }

    /// Goes on after a time with nothing to send.
    fn resume(&mut self, io: &mut Io) {
        let now = io.now();
        // At most two timers are taken for one time, so that a control which never moves on cannot hang here.
        let mut earlier = [Time::NEVER; 2];
        while let Some(due) = self.control.next_timer()
            && due <= now
            && earlier != [due; 2]
        {
            self.control.on_timer(due, &mut self.window);
            earlier = [earlier[1], due];
        }
        self.control
            .on_resume(now - self.latest.0, &mut self.window);
        self.obey(io);
    }

    /// Follows up a call of the congestion control.
    #[inline(always)]
    fn obey(&mut self, io: &mut Io) {
        io.record_window(&self.window);
        // An idle connection would keep the run going. Its timers are made up for when it has more to send.
        let is_idle = self.first == self.segmentation.packets();
        let due = self.control.next_timer().filter(|_| !is_idle);
        if std::mem::replace(&mut self.control_due, due) != due {
            match due {
                Some(time) => io.set_timer_at(CONTROL_TIMER, time),
                None => io.cancel_timer(CONTROL_TIMER),
            }
        }
    }

    fn react(&mut self, sign: Congestion, now: Time) {
        self.control.on_congestion(sign, now, &mut self.window);
        self.reacted = now;
        if sign != Congestion::Mark {
            self.reacted_to_loss = now;
        }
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

impl<H: RoceHeader> Endpoint for Sender<H> {
    type Header = H;

    fn on_start(&mut self, io: &mut Io) {
        if let Some(stream) = self.stream.take() {
            self.start(*stream, io);
        } else if self.first < self.unsent {
            self.backoff.arm(io);
        }
        // After a restart, the time that the congestion control asked for may have passed.
        self.pacing_due = Time::NEVER;
        self.control_due = None;
        if self
            .control
            .next_timer()
            .is_some_and(|time| time < io.now())
        {
            self.control.on_timer(io.now(), &mut self.window);
        }
        self.obey(io);
        self.send(io);
    }

    fn on_packet(&mut self, header: H, _: Envelope, io: &mut Io) {
        let (
            RdmaHeader::Ack {
                kind,
                ahead,
                next,
                echo,
            },
            telemetry,
        ) = header.split()
        else {
            return;
        };
        let now = io.now();
        let window_limited = self.in_flight() + self.window.segment > self.window.size;
        let rtt = now - echo;
        let marked = kind == AckKind::Marked;
        self.sample_rtt(rtt);
        let (arrived, lost) = self.book(widen(next, self.first), ahead, kind, echo, io);
        io.record_rtt(rtt);
        io.confirm(self.first);
        if self.first == self.unsent {
            self.backoff.reset();
            io.cancel_timer(LOSS_TIMER);
        } else if arrived > 0 {
            self.backoff.renew(io);
        }
        if lost > 0 && echo >= self.reacted_to_loss {
            self.react(Congestion::Loss, now);
        } else if marked && echo >= self.reacted {
            self.react(Congestion::Mark, now);
        }
        if let Some(mut records) = telemetry.filter(|records| !records.hops.is_empty()) {
            self.control.on_telemetry(&records.hops);
            records.hops.clear();
            self.spare_telemetry.push(records);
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

    fn on_timer(&mut self, timer: Timer, io: &mut Io) {
        match timer {
            PACING_TIMER => return self.send(io),
            CONTROL_TIMER => {
                self.control_due = None;
                self.control.on_timer(io.now(), &mut self.window);
            }
            _ if self.backoff.tries_again(io) => self.time_out(io.now()),
            _ => return,
        }
        self.obey(io);
        self.send(io);
    }

    fn prefetch(&self) {
        prefetch_all(&*self.control);
    }

    fn on_room(&mut self, io: &mut Io) {
        self.send(io);
    }

    fn on_lossy(&mut self, io: &mut Io) {
        self.least_timeout = self.least_timeout.and(Some(EARLY_TIMEOUT));
        self.size_timeout();
        if self.first < self.unsent && self.least_timeout.is_some() {
            self.backoff.arm(io);
        }
    }

    fn write(&mut self, size: Bytes, io: &mut Io) -> u64 {
        let resumes = self.first == self.segmentation.packets() && self.stream.is_none();
        let end = self.segmentation.write(size, self.first);
        if resumes {
            self.resume(io);
        }
        end
    }
}
