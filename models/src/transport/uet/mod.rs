//! Ultra Ethernet's transport, as the consortium's simulator uet-htsim has it. That is not the standard.
//!
//! Packets are sprayed by entropy value and acknowledged selectively. The sender's window, the receiver's credits or
//! both hold it back. All of it uses only what a user's crate can.

mod credits;
mod header;
mod nscc;
mod receiver;
mod sender;
mod spraying;

pub use header::UetHeader;
pub use spraying::Spraying;

use crate::host::Io;
use crate::ip::Packet;
use crate::transport::{AnyEndpoint, Demands, End, Flow, Framing, Marks, Reassembly, Transport};
use crate::transport::{Elastic, Fluid};
use header::HEADERS;
use paceline_core::messages::Envelope;
use paceline_core::random::Stream;
use paceline_core::units::{Amount, Bytes, Invalid, Rate, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// All but data goes before data.
const CONTROL_CLASS: u8 = Envelope::CLASSES - 1;
/// The most packets between the first that is not acknowledged and the newest.
const MOST_OUTSTANDING: u64 = i16::MAX as u64;
const USUAL_ACK_EVERY: Bytes = Bytes(16_384);

/// What holds a sender back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Controls {
    /// Its own window, which follows marks, delay and trimming.
    Nscc,
    /// The receiver's credits.
    Rccc,
    /// Both.
    Both,
}

/// Ultra Ethernet: packets are sprayed, switches mark and trim them, and a window or the receiver's credits set the pace.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Uet {
    /// The congestion control.
    pub cc: Controls,
    /// How each packet's entropy value is chosen.
    pub spraying: Spraying,
    /// How many entropy values there are: a power of two.
    pub entropies: u16,
    /// The payload of a full packet; headers add 64B.
    pub mss: Bytes,
    /// The receiver acknowledges after so many bytes, or sooner for a mark or when it is asked to; by default 16KiB, or half the bandwidth-delay product if that is less.
    pub ack_every: Option<Bytes>,
    /// What is sent before the first answer; by default 1.5 times the bandwidth-delay product.
    pub initial_window: Option<Amount>,
    /// The queueing delay that NSCC aims for; by default 0.75 of the longest round trip, and without trimming all of it.
    pub target_delay: Option<Time>,
    /// Whether receivers grant more slowly when the fabric marks or trims; by default under `rccc` in an oversubscribed one.
    pub receiver_backoff: Option<bool>,
    /// After how long a packet without an answer is lost; by default 15us and the time that six full queues take. After five in a row it doubles each time.
    pub timeout: Option<Time>,
    /// The sender gives up after so many timeouts in a row.
    pub retries: u32,
}

impl Default for Uet {
    fn default() -> Self {
        Self {
            cc: Controls::Nscc,
            spraying: Spraying::Mixed,
            entropies: 64,
            mss: Bytes(4_086),
            ack_every: None,
            initial_window: None,
            target_delay: None,
            receiver_backoff: None,
            timeout: None,
            retries: 20,
        }
    }
}

/// What both ends know of the network.
#[derive(Clone, Copy)]
struct Fabric {
    /// The longest round trip, and the rate of the sender's link.
    rtt: Time,
    rate: Rate,
}

impl Fabric {
    /// The most that a sender may have under way over a round trip.
    fn window_for(self, rtt: Time) -> f64 {
        1.5 * rtt.as_secs_f64() * self.rate.as_bps() as f64 / 8.0
    }
}

impl Uet {
    fn own_framing(&self) -> Framing {
        Framing {
            payload: self.mss,
            headers: HEADERS,
        }
    }

    /// The most credit that a sender can have.
    fn most_credit(&self, fabric: Fabric) -> Bytes {
        let window = Bytes(fabric.window_for(fabric.rtt) as u64);
        window.clamp(self.own_framing().packet(), Bytes(1 << 30))
    }

    /// A full window is half as large again as the path holds. If more than that waited for an ACK, the link would idle.
    fn ack_threshold(&self, fabric: Fabric) -> Bytes {
        let packet = self.own_framing().packet().0;
        let spare_packets = self.most_credit(fabric).0 / 3 / packet;
        let by_default = USUAL_ACK_EVERY.min(Bytes(spare_packets * packet));
        self.ack_every.unwrap_or(by_default)
    }

    fn fabric(&self, io: &Io) -> Fabric {
        let packet = self.own_framing().packet();
        let path = io.path(packet, HEADERS);
        Fabric {
            rtt: io.longest_rtt(packet, HEADERS).max(path.base_rtt),
            rate: path.line_rate,
        }
    }
}

impl Transport for Uet {
    fn open(&self, flow: &Flow, end: End, stream: Stream) -> Box<dyn AnyEndpoint> {
        match end {
            End::Sender => Box::new(sender::Sender::new(*self, flow, stream)),
            End::Receiver => Box::new(receiver::Receiver::new(*self, flow, stream)),
        }
    }

    fn check(&self) -> Result<(), Invalid> {
        let has_window = self.cc != Controls::Rccc;
        let has_credits = self.cc != Controls::Nscc;
        let is_usable = |time: Option<Time>| {
            time.is_none_or(|time| time > Time::ZERO && time <= Time::from_secs(60))
        };
        let fits = self.entropies.is_power_of_two() && self.entropies <= 4_096;
        Invalid::unless(fits, "entropies", "be a power of two, up to 4096")?;
        Invalid::unless(
            (1..=65_000).contains(&self.mss.0),
            "mss",
            "be from 1B to 65000B",
        )?;
        let packet = self.own_framing().packet();
        let sizes = packet..=Bytes(1 << 30);
        let fits = self
            .initial_window
            .is_none_or(|window| sizes.contains(&window.in_bytes(packet)));
        Invalid::unless(fits, "initial_window", "hold from one packet to 1GiB")?;
        Invalid::unless(
            is_usable(self.target_delay),
            "target_delay",
            "be above zero and at most 60s",
        )?;
        Invalid::unless(
            has_window || self.target_delay.is_none(),
            "target_delay",
            "go with `nscc` or `both`",
        )?;
        Invalid::unless(
            has_credits || self.receiver_backoff.is_none(),
            "receiver_backoff",
            "go with `rccc` or `both`",
        )?;
        Invalid::unless(
            is_usable(self.timeout),
            "timeout",
            "be above zero and at most 60s",
        )?;
        Invalid::unless(self.retries <= 1_000, "retries", "be at most 1000")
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
            marks: Marks::ByBandwidthDelay {
                at_last_hop: self.cc == Controls::Nscc,
            },
            smallest_packet: HEADERS,
            ..Demands::up_to(self.own_framing().packet())
        }
    }

    fn fluid(&self, _: &Flow) -> Option<Fluid> {
        let packets_per_ack = self
            .ack_every
            .unwrap_or(USUAL_ACK_EVERY)
            .0
            .div_ceil(self.own_framing().packet().0)
            .max(1);
        let mut elastic = Elastic::answered_by(HEADERS);
        elastic.acks_per_packet /= packets_per_ack as f64;
        if self.cc != Controls::Nscc {
            elastic.acks_per_packet += 1.0 / credits::PAYLOADS_IN_A_PULL as f64;
            elastic.utilization = credits::GRANTED_SHARE;
        }
        Some(Fluid::Elastic(elastic))
    }

    fn answer_late(&self, flow: &Flow, packet: &Packet, io: &mut Io) {
        let next = Reassembly::new(flow, self.own_framing()).packets() as u32;
        io.set_entropy(packet.addresses().source_port);
        io.send_or_hold(
            UetHeader::Duplicate {
                next,
                number: next.wrapping_sub(1),
            },
            HEADERS,
        );
    }
}
