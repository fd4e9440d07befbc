//! The receiver: selective ACKs for several packets at once, a NACK for each that was trimmed, and credits.

use super::credits::{Condition, Grants};
use super::header::{HEADERS, Prompt, UetHeader};
use super::{Controls, Uet};
use crate::host::Io;
use crate::transport::{Endpoint, Flow, Reassembly};
use paceline_core::messages::{Ecn, Envelope};
use paceline_core::random::Stream;
use paceline_core::units::{Bytes, Time, Timer};

const ACK_TIMER: Timer = Timer(0);

/// The arrivals among 64 packets. Bit 0 is for the packet `top`, and the higher bits for those before it.
#[derive(Default)]
struct Bitmap {
    top: u64,
    arrived: u64,
    unreported: u64,
}

impl Bitmap {
    /// Whether it can take a packet and keep all that is unreported.
    #[inline]
    fn has_room_for(&self, number: u64) -> bool {
        match number.checked_sub(self.top) {
            Some(ahead) => ahead <= self.unreported.leading_zeros().into(),
            None => self.top - number < 64,
        }
    }

    /// Returns the packet's bit.
    #[inline]
    fn add(&mut self, number: u64) -> u8 {
        if self.top.wrapping_sub(number) >= 64 {
            let shift = number.wrapping_sub(self.top).min(64) as u32;
            self.arrived = self.arrived.unbounded_shl(shift);
            self.unreported = self.unreported.unbounded_shl(shift);
            self.top = number;
        }
        let bit = self.top - number;
        self.arrived |= 1 << bit;
        self.unreported |= 1 << bit;
        bit as u8
    }
}

pub(super) struct Receiver {
    has: Reassembly,
    bitmap: Bitmap,
    unreported_bytes: u64,
    ack_threshold: Bytes,
    /// When the first of those bytes came, for how long they may wait, and whether the timer is set.
    unreported_since: Time,
    ack_delay: Time,
    is_armed: bool,
    /// Whether a packet has asked for an ACK while earlier ones were missing.
    owes_ack: bool,
    grants: Option<Box<Grants>>,
    settings: Uet,
    /// It is there until the first packet.
    stream: Option<Box<Stream>>,
}

impl Receiver {
    pub fn new(settings: Uet, flow: &Flow, stream: Stream) -> Self {
        Self {
            has: Reassembly::new(flow, settings.own_framing()),
            bitmap: Bitmap::default(),
            unreported_bytes: 0,
            ack_threshold: Bytes(0),
            unreported_since: Time::ZERO,
            ack_delay: Time::ZERO,
            is_armed: false,
            owes_ack: true,
            grants: None,
            settings,
            stream: Some(Box::new(stream)),
        }
    }

    #[cold]
    fn start(&mut self, stream: Stream, io: &mut Io) {
        let Uet {
            cc,
            mss,
            timeout,
            receiver_backoff,
            ..
        } = self.settings;
        let fabric = self.settings.fabric(io);
        let rtt = fabric.rtt;
        let window = self.settings.most_credit(fabric);
        self.ack_threshold = self.settings.ack_threshold(fabric);
        self.ack_delay = rtt.min(timeout.map_or(Time::NEVER, |timeout| timeout / 4));
        let backs_off =
            receiver_backoff.unwrap_or_else(|| cc == Controls::Rccc && io.oversubscription() > 1.0);
        let grants = || Box::new(Grants::new(mss, window, backs_off.then_some(rtt), stream));
        self.grants = (cc != Controls::Nscc).then(grants);
    }

    #[inline]
    fn acknowledge(&mut self, prompt: Option<Prompt>, io: &mut Io) {
        let first_missing = self.has.first_missing();
        let next = first_missing as u32;
        let top = self.bitmap.top.wrapping_sub(first_missing) as i16;
        let bitmap = self.bitmap.arrived;
        let ack = match prompt.map(Prompt::pack) {
            Some(prompt) => UetHeader::Ack {
                prompt,
                top,
                next,
                bitmap,
            },
            None => UetHeader::LateAck { top, next, bitmap },
        };
        io.send_or_hold(ack, HEADERS);
        self.bitmap.unreported = 0;
        self.unreported_bytes = 0;
    }

    #[inline]
    fn keep(&mut self, number: u64, size: Bytes, is_urgent: bool, mut prompt: Prompt, io: &mut Io) {
        if self.unreported_bytes > 0 && !self.bitmap.has_room_for(number) {
            self.acknowledge(None, io);
        }
        self.has.keep(number, size, io);
        prompt.bit = self.bitmap.add(number);
        if self.unreported_bytes == 0 {
            self.unreported_since = io.now();
        }
        self.unreported_bytes += size.0;
        let is_owed = self.owes_ack && !self.has.has_gaps();
        self.owes_ack = (self.owes_ack || is_urgent) && self.has.has_gaps();
        if is_urgent || is_owed || prompt.is_marked || self.unreported_bytes >= self.ack_threshold.0
        {
            self.acknowledge(Some(prompt), io);
        } else if !std::mem::replace(&mut self.is_armed, true) {
            io.set_timer_at(ACK_TIMER, io.now() + self.ack_delay);
        }
    }

    fn follow_up(&mut self, condition: Condition, wanted: u32, io: &mut Io) {
        if let Some(grants) = &mut self.grants {
            grants.count(condition, io);
            grants.want(wanted);
            if let Condition::Trimmed { .. } = condition {
                grants.make_up_for(self.settings.own_framing().packet());
            }
            grants.grant(io);
        }
    }
}

impl Endpoint for Receiver {
    type Header = UetHeader;

    fn on_start(&mut self, io: &mut Io) {
        self.on_timer(ACK_TIMER, io);
        self.on_room(io);
    }

    fn on_packet(&mut self, header: UetHeader, envelope: Envelope, io: &mut Io) {
        if let Some(stream) = self.stream.take() {
            self.start(*stream, io);
        }
        if let (UetHeader::Request { entropy, wanted }, Some(grants)) = (header, &mut self.grants) {
            io.set_entropy(entropy);
            grants.want(wanted);
            grants.repeat(io);
            return grants.grant(io);
        }
        let UetHeader::Data {
            is_trimmed,
            at_last_hop,
            asks_for_ack,
            parity,
            entropy,
            number,
            wanted,
        } = header
        else {
            return;
        };
        io.set_entropy(entropy);
        let whole_number = self.has.widen(number);
        let is_marked = envelope.ecn() == Ecn::Marked;
        let mut condition = Condition::Whole { is_marked };
        if self.has.has(whole_number) {
            let next = self.has.first_missing() as u32;
            io.send_or_hold(UetHeader::Duplicate { next, number }, HEADERS);
        } else if is_trimmed {
            condition = Condition::Trimmed { at_last_hop };
            io.send_or_hold(
                UetHeader::Nack {
                    at_last_hop,
                    parity,
                    number,
                },
                HEADERS,
            );
        } else {
            let prompt = Prompt {
                bit: 0,
                parity,
                is_marked,
            };
            self.keep(whole_number, envelope.size(), asks_for_ack, prompt, io);
            if self.has.closes(io) {
                return;
            }
        }
        self.follow_up(condition, wanted, io);
    }

    /// A sender that shares its NIC with many would otherwise time out on packets that have arrived.
    fn on_timer(&mut self, _: Timer, io: &mut Io) {
        let due = self.unreported_since + self.ack_delay;
        self.is_armed = self.unreported_bytes > 0 && due > io.now();
        if self.is_armed {
            io.set_timer_at(ACK_TIMER, due);
        } else if self.unreported_bytes > 0 {
            self.acknowledge(None, io);
        }
    }

    fn on_room(&mut self, io: &mut Io) {
        if let Some(grants) = &mut self.grants {
            grants.grant(io);
        }
    }
}
