//! NDP (Handley et al., SIGCOMM 2017).
//!
//! The sender sprays a first window over all paths. Switches trim what does not fit, so the receiver
//! learns of every packet, and pulls one more for each at the rate of its own link.

use super::answers::{ack, answer_late};
use super::header::{AckKind, RdmaHeader};
use super::{Backoff, LOSS_TIMER, MOST_OUTSTANDING, NDP_HEADERS, Segmentation};
use crate::host::Io;
use crate::host::flow::Flow;
use crate::ip::Packet;
use crate::transport::AnyEndpoint;
use crate::transport::Outstanding;
use crate::transport::Reassembly;
use crate::transport::widen;
use crate::transport::{Demands, End, Endpoint, Framing, Transport};
use crate::transport::{Elastic, Fluid};
use paceline_core::messages::{Ecn, Envelope};
use paceline_core::random::Stream;
use paceline_core::units::{Amount, Bytes, Invalid, Time, Timer};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Receipts and pulls go before data.
const CONTROL_CLASS: u8 = Envelope::CLASSES - 1;

const MOST_PATHS: u64 = 256;

/// NDP: packets are sprayed, switches trim them, and the receiver pulls the rest.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Ndp {
    /// The payload of a full packet; headers add 64B.
    pub mss: Bytes,
    /// What is sent before the first pull; without it, what fills the path and a fifth more.
    pub initial_window: Option<Amount>,
    /// How long the sender waits for any answer before it sends again. It doubles each time.
    pub timeout: Time,
    /// The sender gives up after so many timeouts in a row.
    pub retries: u32,
}

impl Default for Ndp {
    fn default() -> Self {
        Self {
            mss: Bytes(4_000),
            initial_window: None,
            timeout: Time::from_millis(1),
            retries: 15,
        }
    }
}

impl Ndp {
    fn own_framing(&self) -> Framing {
        Framing {
            payload: self.mss,
            headers: NDP_HEADERS,
        }
    }

    /// Both ends work out the same.
    fn first_packets(&self, io: &Io) -> u64 {
        let filling = || {
            (io.path(Bytes(self.mss.0 + NDP_HEADERS.0), NDP_HEADERS)
                .packets()
                * 6)
            .div_ceil(5)
        };
        self.initial_window
            .map_or_else(filling, |window| window.in_bytes(self.mss).0 / self.mss.0)
            .min(MOST_OUTSTANDING)
    }
}

impl Transport for Ndp {
    fn open(&self, flow: &Flow, end: End, stream: Stream) -> Box<dyn AnyEndpoint> {
        let settings = *self;
        match end {
            End::Sender => Box::new(Sender {
                settings,
                segmentation: Segmentation::new(flow, self.own_framing()),
                window: 0,
                stop: flow.stop,
                packets: Outstanding::default(),
                unsent: 0,
                credit: None,
                pulled: 0,
                backoff: Backoff::new(self.timeout, self.retries),
                paths: Vec::new(),
                unused: 0,
                stream,
            }),
            End::Receiver => Box::new(Receiver {
                settings,
                has: Reassembly::new(flow, self.own_framing()),
                wanted: None,
                owed: 0,
                pulled: 0,
                stream,
            }),
        }
    }

    fn check(&self) -> Result<(), Invalid> {
        Backoff::check(self.mss, self.timeout, self.retries)?;
        let holds_a_packet = self
            .initial_window
            .is_none_or(|window| window.in_bytes(self.mss) >= self.mss);
        Invalid::unless(holds_a_packet, "initial_window", "hold at least one packet")
    }

    fn has_lasting_connections(&self) -> bool {
        true
    }

    fn framing(&self) -> Option<Framing> {
        Some(self.own_framing())
    }

    fn demands(&self) -> Demands {
        Demands {
            reply_class: Some(CONTROL_CLASS),
            line_rate: true,
            trimming: true,
            sprays: true,
            smallest_packet: NDP_HEADERS,
            ..Demands::up_to(Bytes(self.mss.0 + NDP_HEADERS.0))
        }
    }

    fn fluid(&self, _: &Flow) -> Option<Fluid> {
        // Each packet brings an ACK and a pull.
        Some(Fluid::Elastic(Elastic {
            acks_per_packet: 2.0,
            ..Elastic::answered_by(NDP_HEADERS)
        }))
    }

    fn answer_late(&self, flow: &Flow, packet: &Packet, io: &mut Io) {
        let has = Reassembly::new(flow, self.own_framing());
        answer_late::<RdmaHeader>(has.packets(), packet, NDP_HEADERS, io);
    }
}

struct Sender {
    settings: Ndp,
    segmentation: Segmentation,
    stop: Time,
    packets: Outstanding,
    /// The first packet that was never sent.
    unsent: u64,
    /// How many packets may go at first, and how many more now, once it has started.
    window: u64,
    credit: Option<u64>,
    pulled: u64,
    backoff: Backoff,
    /// An entropy for each path; those before `unused` have not been taken in this round.
    paths: Vec<u16>,
    unused: usize,
    stream: Stream,
}

impl Sender {
    fn grant(&mut self, packets: u64) {
        if let Some(credit) = &mut self.credit {
            *credit += packets;
        }
    }

    /// Goes through the paths in a new random order each round, which loads them more evenly than chance would.
    fn take_next_path(&mut self, io: &mut Io) {
        self.unused = self.unused.checked_sub(1).unwrap_or(self.paths.len() - 1);
        self.paths.swap(
            self.unused,
            self.stream.below(self.unused as u64 + 1) as usize,
        );
        io.set_entropy(self.paths[self.unused]);
    }

    fn find_paths(&mut self, io: &mut Io) {
        let packets = if io.is_lasting() {
            u64::MAX
        } else {
            self.segmentation.packets()
        };
        self.paths = io.entropies(packets.min(MOST_PATHS) as usize);
        self.unused = 0;
        self.take_next_path(io);
    }

    fn send(&mut self, io: &mut Io) {
        let sent = io.now();
        let first = self.packets.first();
        let end = if sent < self.stop {
            self.segmentation.packets()
        } else {
            self.unsent
        };
        if first == end && io.is_lasting() {
            // Timeouts give credit that no pull takes back.
            self.credit = self.credit.min(Some(self.window));
            return io.cancel_timer(LOSS_TIMER);
        } else if first == end {
            return io.finish_sending(end < self.segmentation.packets());
        }
        while let Some(credit @ 1..) = self.credit
            && let new = Some(self.unsent).filter(|&next| next < end.min(first + MOST_OUTSTANDING))
            && let Some(number) = self.packets.next_lost().or(new)
            && let size = self.segmentation.prepare(number, io)
            && let is_in_last_window = (io.is_lasting() && end - number <= self.window)
            && io.try_send_in_turn(size, Ecn::NotCapable, || RdmaHeader::Data {
                trimmed: false,
                may_trim: true,
                is_in_last_window,
                number: number as u32,
                sent,
            })
        {
            if number < self.unsent {
                io.count_retransmit();
            } else if number == 0 {
                self.backoff.arm(io);
            }
            self.packets.on_send(number, sent, ());
            self.credit = Some(credit - 1);
            self.unsent = self.unsent.max(number + 1);
            self.take_next_path(io);
        }
    }
}

impl Endpoint for Sender {
    type Header = RdmaHeader;

    fn on_start(&mut self, io: &mut Io) {
        self.window = self.settings.first_packets(io);
        self.credit.get_or_insert(self.window);
        self.find_paths(io);
        if self.unsent > 0 {
            self.backoff.arm(io);
        }
        self.send(io);
    }

    fn on_packet(&mut self, header: RdmaHeader, _: Envelope, io: &mut Io) {
        match header {
            RdmaHeader::Pull { count } => {
                self.grant(count.saturating_sub(self.pulled));
                self.pulled = self.pulled.max(count);
            }
            RdmaHeader::Ack {
                kind,
                ahead,
                next,
                echo,
            } => {
                let next = widen(next, self.packets.first());
                let number = next + u64::from(ahead);
                let has_arrived = kind != AckKind::Nack;
                self.packets
                    .on_arrivals(next, (has_arrived && ahead > 0).then_some(number));
                io.confirm(self.packets.first());
                if has_arrived {
                    io.record_rtt(io.now() - echo)
                } else {
                    self.packets.lose(number, echo)
                }
                // A packet that was dropped whole gets neither an answer nor a pull.
                let silent = self
                    .packets
                    .lose_before(echo.saturating_sub(self.settings.timeout));
                self.grant(silent);
            }
            _ => return,
        }
        self.backoff.renew(io);
        self.send(io);
    }

    fn on_timer(&mut self, timer: Timer, io: &mut Io) {
        if timer == LOSS_TIMER && self.backoff.tries_again(io) {
            let lost = self.packets.lose_before(Time::NEVER);
            self.grant(lost.max(1));
            self.find_paths(io);
            self.send(io);
        }
    }

    fn on_room(&mut self, io: &mut Io) {
        self.send(io);
    }

    fn write(&mut self, size: Bytes, io: &mut Io) -> u64 {
        let first = self.packets.first();
        if first == self.segmentation.packets() && first > 0 {
            self.backoff.renew(io);
        }
        self.segmentation.write(size, first)
    }
}

struct Receiver {
    settings: Ndp,
    has: Reassembly,
    /// How many pulls the flow needs in all, as far as is known.
    wanted: Option<u64>,
    /// How many packets have come that no pull has followed yet.
    owed: u64,
    pulled: u64,
    stream: Stream,
}

impl Endpoint for Receiver {
    type Header = RdmaHeader;

    fn on_start(&mut self, io: &mut Io) {
        self.on_room(io);
    }

    fn on_packet(&mut self, header: RdmaHeader, envelope: Envelope, io: &mut Io) {
        let RdmaHeader::Data {
            trimmed,
            is_in_last_window,
            number,
            sent,
            ..
        } = header
        else {
            return;
        };
        let number = self.has.widen(number);
        let wanted = self.wanted.get_or_insert_with(|| {
            self.has
                .packets()
                .saturating_sub(self.settings.first_packets(io))
        });
        *wanted = wanted.saturating_add(trimmed.into());
        let pulls_at_once = is_in_last_window && !trimmed;
        self.owed += u64::from(!pulls_at_once);
        if !trimmed {
            self.has.keep(number, envelope.size(), io);
        }
        let kind = if trimmed && number >= self.has.first_missing() {
            AckKind::Nack
        } else {
            AckKind::Ack
        };
        io.set_entropy(self.stream.below(1 << 16) as u16);
        io.send_or_hold(
            ack(self.has.first_missing(), number, kind, sent),
            NDP_HEADERS,
        );
        if pulls_at_once {
            // This gives the sender its first window back, for the next message.
            self.pulled += 1;
            io.send_or_hold(RdmaHeader::Pull { count: self.pulled }, NDP_HEADERS);
        }
        if !self.has.closes(io) {
            self.on_room(io);
        }
    }

    fn on_room(&mut self, io: &mut Io) {
        let packet = self.settings.own_framing().packet();
        let pull = |count| RdmaHeader::Pull { count };
        while self.owed > 0
            && Some(self.pulled) < self.wanted
            && io.try_pull(packet, pull(self.pulled + 1), NDP_HEADERS)
        {
            self.owed -= 1;
            self.pulled += 1;
        }
    }
}
