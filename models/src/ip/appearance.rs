//! How a header looks in a trace and in a capture.

use paceline_core::units::Time;
use serde::{Deserialize, Serialize};
use std::borrow::Cow;

/// What a header shows of itself to whoever records it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Appearance {
    /// The column `kind` of a trace, such as `data` or `ack`.
    pub kind: Cow<'static, str>,
    /// The column `number`: the data that it carries or next expects.
    pub number: Option<u64>,
    /// What follows IP's header in a capture.
    pub format: Format,
}

impl Appearance {
    /// A kind of packet and its number. In a capture it is UDP with a payload of zeros.
    pub fn new(kind: &'static str, number: Option<u64>) -> Self {
        Self {
            kind: kind.into(),
            number,
            format: Format::Udp(Vec::new()),
        }
    }

    /// The same in another format.
    pub fn captured_as(self, format: Format) -> Self {
        Self { format, ..self }
    }
}

/// The headers that a capture gives a packet.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Format {
    /// UDP, with a payload that begins with these bytes.
    Udp(Vec<u8>),
    /// A protocol that sits on IP itself.
    Ip {
        /// Its number in IP's header.
        protocol: u8,
        /// Its own header.
        bytes: Vec<u8>,
    },
    /// ICMP's echo request, or the reply to it.
    Echo {
        /// When the request was sent.
        sent: Time,
    },
    /// TCP.
    Tcp(TcpPacket),
    /// InfiniBand's transport over UDP, as in RoCEv2.
    Rdma(RdmaPacket),
}

/// A TCP packet, whose data is numbered in segments. The capture works the byte numbers out.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum TcpPacket {
    /// A SYN or a SYN-ACK.
    Syn {
        /// Whether it is the latter.
        is_answer: bool,
        /// Whether it asks for ECN, or agrees to it.
        ecn: bool,
    },
    /// Data.
    Segment {
        /// The segment's number.
        number: u32,
        /// How many bytes of the stream there are up to its end.
        end: u64,
        /// The flag PSH.
        push: bool,
        /// The flag CWR.
        reduced: bool,
    },
    /// An acknowledgement.
    Ack {
        /// The first segment that is missing.
        next: u32,
        /// The start and the end of each SACK block. An unused one is empty.
        blocks: [(u32, u32); 2],
        /// The flag ECE.
        marked: bool,
    },
    /// A reset.
    Reset,
}

/// A packet of an RDMA write, with a packet sequence number.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum RdmaPacket {
    /// Data, with its own number.
    Write(u32),
    /// An ACK, with the first number that is missing.
    Ack(u32),
    /// A NAK, likewise.
    Nak(u32),
}
