//! The sender: what it sends next, what it makes of answers, and how it finds losses.

use super::credits::Credit;
use super::header::{HEADERS, Prompt, UetHeader};
use super::nscc::{Feedback, Nscc};
use super::spraying::{Outcome, Sprayer};
use super::{CONTROL_CLASS, Controls, MOST_OUTSTANDING, Uet};
use crate::cc::Window;
use crate::host::{Io, Trimming};
use crate::transport::{Endpoint, Flow, Outstanding, Segmentation, widen};
use paceline_core::messages::{Ecn, Envelope};
use paceline_core::random::{Stream, mix};
use paceline_core::units::{Bytes, Time, Timer};

const LOSS_TIMER: Timer = Timer(0);
const TIMEOUT_MARGIN: Time = Time::from_micros(15);
const QUEUES_IN_A_TIMEOUT: u64 = 6;
/// Where switches do not trim, a queue holds so many round trips.
const UNTRIMMED_QUEUE: u64 = 5;
/// A sender may wait long for its turn at a receiver, so it asks again only after so many timeouts.
const TIMEOUTS_BEFORE_A_REQUEST: u64 = 4;
/// A few timeouts in a row may be a few dead paths, so only later ones double it.
const PLAIN_TIMEOUTS: u32 = 5;
const MOST_DOUBLINGS: u32 = 10;

/// What it keeps of a packet's latest copy.
#[derive(Clone, Copy, Default)]
struct Sent {
    size: u32,
    value: u16,
    parity: bool,
}

pub(super) struct Sender {
    segmentation: Segmentation,
    packets: Outstanding<Sent>,
    /// The first packet that was never sent, how many wait to be sent again, and the bytes that are under way.
    unsent: u64,
    lost: u64,
    in_flight: u64,
    stop: Time,
    nscc: Option<Nscc>,
    credit: Option<Credit>,
    sprayer: Sprayer,
    /// What its entropies are drawn from, and the value of the next packet.
    entropy_seed: u32,
    value: u16,
    class: u8,
    /// It is zero until the start.
    timeout: Time,
    is_armed: bool,
    /// The timeouts since any answer came, and since one brought progress, and when that was.
    silences: u32,
    setbacks: u32,
    progress_at: Time,
    /// The longest recent round trip, if losses are found by it.
    peak_rtt: Option<Time>,
    settings: Uet,
}

impl Sender {
    pub fn new(settings: Uet, flow: &Flow, mut stream: Stream) -> Self {
        let entropy_seed = stream.below(1 << 32) as u32;
        let mut sprayer = Sprayer::new(settings.spraying, settings.entropies, stream);
        Self {
            segmentation: Segmentation::new(flow, settings.own_framing()),
            packets: Outstanding::default(),
            unsent: 0,
            lost: 0,
            in_flight: 0,
            stop: flow.stop,
            nscc: None,
            credit: None,
            value: sprayer.next_value(),
            sprayer,
            entropy_seed,
            class: flow.class,
            timeout: Time::ZERO,
            is_armed: false,
            silences: 0,
            setbacks: 0,
            progress_at: Time::ZERO,
            peak_rtt: None,
            settings,
        }
    }

    fn start(&mut self, io: &mut Io) {
        let settings = &self.settings;
        let fabric = settings.fabric(io);
        let packet = settings.own_framing().packet();
        let trimming = io.trimming();
        let queue_time = match trimming {
            Trimming::Never => fabric.rtt * UNTRIMMED_QUEUE,
            Trimming::AboveBandwidthDelay => fabric.rtt,
            Trimming::Above(length) => fabric
                .rate
                .time_for(length.in_bytes(packet))
                .max(fabric.rtt),
        };
        let usual_timeout = queue_time
            .scale(QUEUES_IN_A_TIMEOUT as f64)
            .saturating_add(TIMEOUT_MARGIN);
        self.timeout = settings.timeout.unwrap_or(usual_timeout);
        let is_trimming = trimming != Trimming::Never;
        self.peak_rtt = (!is_trimming && !io.is_lossless()).then_some(fabric.rtt * 2);
        let nscc = || Nscc::new(settings, fabric, is_trimming, io.now());
        self.nscc = (settings.cc != Controls::Rccc).then(nscc);
        let most = settings.most_credit(fabric);
        let first = settings
            .initial_window
            .map_or(most, |window| window.in_bytes(packet));
        self.credit = (settings.cc != Controls::Nscc).then(|| Credit::new(first, most));
    }

    /// The number after the last packet that it may send.
    #[inline]
    fn end(&self, now: Time) -> u64 {
        if now < self.stop {
            self.segmentation.packets()
        } else {
            self.unsent
        }
    }

    /// The credit that it asks for in a packet of a size, after which so many more wait.
    #[inline]
    fn wanted(&self, waiting: u64, size: Bytes) -> u32 {
        let Some(credit) = &self.credit else { return 0 };
        let packet = self.segmentation.framing().packet().0;
        let allowed = self
            .nscc
            .as_ref()
            .map_or(u64::MAX, |nscc| nscc.window as u64 + packet);
        credit.wanted(waiting.saturating_mul(packet).min(allowed), size)
    }

    #[inline]
    fn entropy(&self, value: u16) -> u16 {
        mix(u64::from(self.entropy_seed) << 16 | u64::from(value)) as u16
    }

    fn lacks_credit(&self) -> bool {
        self.credit
            .as_ref()
            .is_some_and(|credit| credit.balance <= 0)
    }

    #[inline(never)]
    fn send(&mut self, io: &mut Io) {
        let end = self.end(io.now());
        let first = self.packets.first();
        if first == end && !io.is_lasting() {
            return io.finish_sending(end < self.segmentation.packets());
        }
        let new_end = end.min(first + MOST_OUTSTANDING);
        while !io.is_waiting() && !self.lacks_credit() {
            let number = match self.lost {
                0 => Some(self.unsent).filter(|&next| next < new_end),
                _ => self.packets.next_lost(),
            };
            if !number.is_some_and(|number| self.transmit(number, end, io)) {
                break;
            }
        }
        if !self.is_armed && first < end {
            self.arm(io.now().saturating_add(self.timeout), io);
        }
    }

    /// Sends a packet, if the window and the NIC allow.
    #[inline(always)]
    fn transmit(&mut self, number: u64, end: u64, io: &mut Io) -> bool {
        let size = self.segmentation.prepare(number, io);
        let window = self
            .nscc
            .as_ref()
            .map_or(u64::MAX, |nscc| nscc.window as u64);
        if self.in_flight + size.0 > window {
            return false;
        }
        let is_again = number < self.unsent;
        let sent = Sent {
            size: size.0 as u32,
            value: self.value,
            parity: is_again
                && self
                    .packets
                    .note(number)
                    .is_some_and(|before| !before.parity),
        };
        let entropy = self.entropy(self.value);
        let header = || UetHeader::Data {
            is_trimmed: false,
            at_last_hop: false,
            asks_for_ack: is_again
                || self.in_flight + 2 * size.0 >= window
                || self
                    .credit
                    .as_ref()
                    .is_some_and(|credit| credit.balance <= size.0 as i64)
                || self.segmentation.last_payload(number).is_some(),
            parity: sent.parity,
            entropy,
            number: number as u32,
            wanted: self.wanted(end - self.unsent + self.lost - 1, size),
        };
        io.set_entropy(entropy);
        if !io.try_send_in_turn(size, Ecn::Capable, header) {
            return false;
        }
        if is_again {
            io.count_retransmit();
            self.lost -= 1;
        } else {
            self.unsent += 1;
        }
        if let Some(credit) = &mut self.credit {
            credit.balance -= size.0 as i64;
        }
        self.packets.on_send(number, io.now(), sent);
        self.in_flight += size.0;
        self.value = self.sprayer.next_value();
        true
    }

    /// The copy of a packet that an answer is for, and its round trip, unless it has been sent again since.
    #[inline]
    fn answered(&self, number: u64, parity: bool, now: Time) -> Option<(Sent, Time)> {
        let sent = self
            .packets
            .note(number)
            .filter(|sent| sent.parity == parity)?;
        Some((sent, now - self.packets.sent_at(number)?))
    }

    /// Takes an ACK of all before `next`, and of the bitmap's packets from `top` down.
    #[inline]
    fn on_ack(&mut self, next: u64, top: u64, bitmap: u64, prompt: Option<Prompt>, io: &mut Io) {
        let now = io.now();
        let is_marked = prompt.is_some_and(|prompt| prompt.is_marked);
        let answered = prompt
            .and_then(|prompt| self.answered(top - u64::from(prompt.bit), prompt.parity, now));
        let beyond_next = (top + 1).saturating_sub(next).min(64) as u32;
        let mut bits = bitmap & !u64::MAX.unbounded_shl(beyond_next);
        let selected = std::iter::from_fn(|| {
            let bit = bits.checked_ilog2()?;
            bits ^= 1 << bit;
            Some(top - u64::from(bit))
        });
        let mut bytes = 0;
        for number in (self.packets.first()..next).chain(selected) {
            if let Some((sent, was_lost)) = self.packets.on_arrival(number) {
                bytes += u64::from(sent.size);
                self.lost -= u64::from(was_lost);
                self.in_flight -= if was_lost { 0 } else { sent.size.into() };
            }
        }
        self.packets.settle();
        io.confirm(self.packets.first());
        if bytes > 0 {
            self.note_progress(now);
        }
        if let Some(nscc) = &mut self.nscc {
            let rtt = answered.map(|answered| answered.1);
            nscc.on_ack(
                Feedback {
                    bytes,
                    in_flight: self.in_flight,
                    rtt,
                    is_marked,
                },
                now,
            );
        }
        if let Some((sent, rtt)) = answered {
            io.record_rtt(rtt);
            let outcome = if is_marked {
                Outcome::Marked
            } else {
                Outcome::Clean
            };
            self.sprayer.learn(sent.value, outcome, now);
            self.find_overtaken(rtt, io);
        }
    }

    #[inline(never)]
    fn on_late_ack(&mut self, next: u32, top: u64, bitmap: u64, io: &mut Io) {
        self.on_ack(widen(next, self.packets.first()), top, bitmap, None, io);
    }

    fn note_progress(&mut self, now: Time) {
        self.setbacks = 0;
        self.progress_at = now;
    }

    /// Takes a flying packet for lost.
    fn lose(&mut self, number: u64, sent_at: Time, outcome: Outcome, now: Time) -> u64 {
        let sent = self.packets.note(number).unwrap_or_default();
        self.packets.lose(number, sent_at);
        self.lost += 1;
        self.in_flight -= u64::from(sent.size);
        self.sprayer.learn(sent.value, outcome, now);
        sent.size.into()
    }

    fn react_to_loss(
        &mut self,
        bytes: u64,
        rtt: Option<Time>,
        is_left_to_credits: bool,
        now: Time,
    ) {
        if let Some(nscc) = &mut self.nscc {
            let in_flight = self.in_flight + bytes;
            nscc.on_loss(
                Feedback {
                    bytes,
                    in_flight,
                    rtt,
                    is_marked: true,
                },
                is_left_to_credits,
                now,
            );
        }
    }

    fn on_nack(&mut self, number: u64, parity: bool, at_last_hop: bool, now: Time) {
        if let Some((_, rtt)) = self.answered(number, parity, now) {
            // Every path has that hop.
            let outcome = if at_last_hop {
                Outcome::Clean
            } else {
                Outcome::Lost
            };
            let bytes = self.lose(number, now - rtt, outcome, now);
            self.react_to_loss(bytes, Some(rtt), at_last_hop && self.credit.is_some(), now);
            self.note_progress(now);
        }
    }

    /// Without trimming, a packet is lost once one has arrived that was sent a long round trip later.
    #[inline]
    fn find_overtaken(&mut self, rtt: Time, io: &mut Io) {
        let Some(peak) = &mut self.peak_rtt else {
            return;
        };
        *peak = rtt.max(*peak - *peak / 256);
        let now = io.now();
        let limit = now.saturating_sub(rtt + *peak * 2);
        let lost_before = self.lost;
        while let Some((number, sent_at)) = self.packets.oldest().filter(|oldest| oldest.1 < limit)
        {
            let bytes = self.lose(number, sent_at, Outcome::Lost, now);
            self.react_to_loss(bytes, None, false, now);
        }
        if self.lost > lost_before {
            self.request_credit(io);
        }
    }

    /// Tells the receiver of a backlog, if no packet of data can.
    #[cold]
    fn request_credit(&mut self, io: &mut Io) {
        if self.lacks_credit() {
            let value = self.sprayer.next_value();
            let entropy = self.entropy(value);
            let wanted = self.wanted(self.end(io.now()) - self.unsent + self.lost, Bytes(0));
            io.set_entropy(entropy);
            io.set_class(CONTROL_CLASS);
            io.send_or_hold(UetHeader::Request { entropy, wanted }, HEADERS);
            io.set_class(self.class);
        }
    }

    fn arm(&mut self, time: Time, io: &mut Io) {
        self.is_armed = true;
        io.set_timer_at(LOSS_TIMER, time);
    }

    /// When it will have waited too long for an answer or for credit, if it waits for either.
    fn deadline(&mut self, now: Time) -> Option<Time> {
        let doublings = self
            .setbacks
            .saturating_sub(PLAIN_TIMEOUTS)
            .min(MOST_DOUBLINGS);
        let timeout = self.timeout.scale(f64::from(1 << doublings));
        if let Some((_, sent_at)) = self.packets.oldest() {
            return Some(sent_at.saturating_add(timeout));
        }
        let is_starved = self.lacks_credit() && self.packets.first() < self.end(now);
        is_starved.then(|| {
            self.progress_at
                .saturating_add(timeout.scale(TIMEOUTS_BEFORE_A_REQUEST as f64))
        })
    }

    fn time_out(&mut self, io: &mut Io) {
        let now = io.now();
        if self.in_flight > 0 {
            io.count_timeout();
        }
        // While others arrive, a loss says nothing of the timeout's length.
        self.setbacks += u32::from(self.in_flight == 0 || now - self.progress_at >= self.timeout);
        while let Some((number, sent_at)) = self
            .packets
            .oldest()
            .filter(|oldest| now - oldest.1 >= self.timeout)
        {
            let bytes = self.lose(number, sent_at, Outcome::TimedOut, now);
            if let Some(nscc) = &mut self.nscc {
                nscc.shrink(bytes);
            }
        }
        if self.in_flight == 0 {
            // The wait for credit starts here.
            self.progress_at = now;
        }
        self.request_credit(io);
    }

    fn record_window(&self, io: &mut Io) {
        if let Some(nscc) = &self.nscc {
            io.record_window(&Window {
                size: nscc.window as u64,
                threshold: u64::MAX,
                segment: self.settings.mss.0,
                pacing: None,
            });
        }
    }
}

impl Endpoint for Sender {
    type Header = UetHeader;

    fn on_start(&mut self, io: &mut Io) {
        if self.timeout == Time::ZERO {
            self.start(io);
            self.progress_at = io.now();
        }
        self.is_armed = false;
        self.record_window(io);
        self.send(io);
    }

    fn on_packet(&mut self, header: UetHeader, _: Envelope, io: &mut Io) {
        let first = self.packets.first();
        let top_of = |next, top: i16| widen(next, first).saturating_add_signed(top.into());
        self.silences = 0;
        if let Some(credit) = &mut self.credit {
            credit.on_answer();
        }
        match header {
            UetHeader::Ack {
                prompt,
                top,
                next,
                bitmap,
            } => self.on_ack(
                widen(next, first),
                top_of(next, top),
                bitmap,
                Some(Prompt::unpack(prompt)),
                io,
            ),
            UetHeader::LateAck { top, next, bitmap } => {
                self.on_late_ack(next, top_of(next, top), bitmap, io)
            }
            UetHeader::Duplicate { next, number } => {
                self.on_late_ack(next, widen(number, first), 1, io)
            }
            UetHeader::Nack {
                at_last_hop,
                parity,
                number,
            } => self.on_nack(widen(number, first), parity, at_last_hop, io.now()),
            UetHeader::Pull { granted } => {
                if self
                    .credit
                    .as_mut()
                    .is_some_and(|credit| credit.on_pull(granted))
                {
                    self.note_progress(io.now());
                }
            }
            UetHeader::Data { .. } | UetHeader::Request { .. } => {}
        }
        self.record_window(io);
        self.send(io);
    }

    fn on_timer(&mut self, _: Timer, io: &mut Io) {
        let now = io.now();
        self.is_armed = false;
        if self.deadline(now).is_some_and(|deadline| deadline <= now) {
            let setbacks = self.setbacks;
            self.time_out(io);
            self.silences += self.setbacks - setbacks;
            if self.silences > self.settings.retries {
                return io.give_up();
            }
        }
        if let Some(deadline) = self.deadline(now) {
            // Progress would bring the deadline forward, so it looks again after a timeout at the latest.
            self.arm(deadline.min(now.saturating_add(self.timeout)), io);
        }
        self.send(io);
    }

    fn on_room(&mut self, io: &mut Io) {
        self.send(io);
    }

    fn on_lossy(&mut self, io: &mut Io) {
        if io.trimming() == Trimming::Never {
            self.peak_rtt = Some(self.settings.fabric(io).rtt * 2);
        }
    }

    fn write(&mut self, size: Bytes, io: &mut Io) -> u64 {
        // No packet could say that it wants more, so it takes what a new flow would.
        if let Some(credit) = self
            .credit
            .as_mut()
            .filter(|_| self.unsent == self.segmentation.packets())
        {
            credit.balance = credit
                .balance
                .max(credit.most - self.in_flight as i64)
                .max(1);
        }
        if self.packets.first() == self.segmentation.packets() {
            self.note_progress(io.now());
        }
        self.segmentation.write(size, self.packets.first())
    }
}
