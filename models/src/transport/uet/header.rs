//! Ultra Ethernet's packets, each of which fits in 16 bytes.

use crate::ip::{Appearance, Header};
use paceline_core::units::Bytes;
use serde::{Deserialize, Serialize};

/// The headers of data, and the size of any other packet.
pub(super) const HEADERS: Bytes = Bytes(64);

/// The header of a packet of Ultra Ethernet. Numbers and counts of bytes are given by their low bits.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[repr(u8)]
pub enum UetHeader {
    /// Data.
    Data {
        /// Whether a switch has cut its payload off.
        is_trimmed: bool,
        /// Whether that was the last on its way.
        at_last_hop: bool,
        /// Whether it must be acknowledged at once.
        asks_for_ack: bool,
        /// It changes with each copy, so that an answer says which it is for.
        parity: bool,
        /// Its entropy, which the answer takes too.
        entropy: u16,
        /// Its number.
        number: u32,
        /// How many bytes of credit the sender wants in all.
        wanted: u32,
    },
    /// What has arrived, as a packet of data has prompted.
    Ack {
        /// That packet's bit in the bitmap, and above those six bits its parity and whether it had a mark.
        prompt: u8,
        /// How far the packet of the bitmap's lowest bit is beyond `next`. The higher bits are for those before it.
        top: i16,
        /// The first packet that is missing.
        next: u32,
        /// Packets that have arrived.
        bitmap: u64,
    },
    /// The same, where no packet has prompted it.
    LateAck {
        /// As in an `Ack`.
        top: i16,
        /// Likewise.
        next: u32,
        /// Likewise.
        bitmap: u64,
    },
    /// A packet has come again.
    Duplicate {
        /// The first packet that is missing.
        next: u32,
        /// The packet.
        number: u32,
    },
    /// A packet was trimmed.
    Nack {
        /// As in the packet.
        at_last_hop: bool,
        /// Likewise.
        parity: bool,
        /// Its number.
        number: u32,
    },
    /// Credit.
    Pull {
        /// How many bytes the receiver has granted in all.
        granted: u64,
    },
    /// The sender has data, and no credit to say so with.
    Request {
        /// Its entropy.
        entropy: u16,
        /// As in data.
        wanted: u32,
    },
}

const _: () = assert!(size_of::<UetHeader>() <= 16, "it would be boxed");

/// The packet that has prompted an ACK.
#[derive(Clone, Copy)]
pub(super) struct Prompt {
    pub bit: u8,
    pub parity: bool,
    pub is_marked: bool,
}

impl Prompt {
    pub fn pack(self) -> u8 {
        self.bit | u8::from(self.parity) << 6 | u8::from(self.is_marked) << 7
    }

    pub fn unpack(byte: u8) -> Self {
        Self {
            bit: byte % 64,
            parity: byte >> 6 & 1 != 0,
            is_marked: byte >> 7 != 0,
        }
    }
}

impl Header for UetHeader {
    const PROTOCOL: &'static str = "uet";

    fn trim(&mut self, is_last_hop: bool) -> Option<Bytes> {
        let Self::Data {
            is_trimmed: is_trimmed @ false,
            at_last_hop,
            ..
        } = self
        else {
            return None;
        };
        *is_trimmed = true;
        *at_last_hop = is_last_hop;
        Some(HEADERS)
    }

    fn appearance(&self) -> Appearance {
        let (kind, number) = match *self {
            Self::Data {
                is_trimmed: true,
                number,
                ..
            } => ("header", number.into()),
            Self::Data { number, .. } => ("data", number.into()),
            Self::Ack { next, .. } | Self::LateAck { next, .. } | Self::Duplicate { next, .. } => {
                ("ack", next.into())
            }
            Self::Nack { number, .. } => ("nak", number.into()),
            Self::Pull { granted } => ("pull", granted),
            Self::Request { wanted, .. } => ("request", wanted.into()),
        };
        Appearance::new(kind, Some(number))
    }
}
