//! The headers of RoCE and NDP.

use crate::ip::{Appearance, Format, Header, RdmaPacket};
use paceline_core::messages::prefetch_all;
use paceline_core::network::Hop;
use paceline_core::units::{Bytes, Time};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

/// What is left of a packet that is trimmed.
pub(super) const NDP_HEADERS: Bytes = Bytes(64);

/// The header of a packet of RoCE or NDP.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
// With a tag of its own, it is copied in whole words.
#[repr(u8)]
pub enum RdmaHeader {
    /// Data.
    Data {
        /// Whether a switch has cut its payload off.
        trimmed: bool,
        /// Whether a switch may do so.
        may_trim: bool,
        /// Whether so little follows it on a lasting connection that NDP's pull for it need not wait its turn.
        is_in_last_window: bool,
        /// The low bits of its number.
        number: u32,
        /// When this copy was sent.
        sent: Time,
    },
    /// The answer to data.
    Ack {
        /// What became of that packet.
        kind: AckKind,
        /// How far its number is beyond `next`.
        ahead: u16,
        /// The low bits of the first number that is missing.
        next: u32,
        /// When it was sent.
        echo: Time,
    },
    /// NDP's leave to send.
    Pull {
        /// How many packets the receiver has asked for in all.
        count: u64,
    },
}

const _: () = assert!(size_of::<RdmaHeader>() <= 16, "it would be boxed");

/// What an [`RdmaHeader::Ack`] says of a packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum AckKind {
    /// It has arrived.
    Ack,
    /// It had an ECN mark, whether it was kept or not. This stands for DCQCN's notification packet.
    Marked,
    /// It, or under go-back-N all from the first that is missing, must be sent again.
    Nack,
}

impl Header for RdmaHeader {
    const PROTOCOL: &'static str = "rdma";

    fn trim(&mut self, _: bool) -> Option<Bytes> {
        let Self::Data {
            trimmed,
            may_trim: may_trim @ true,
            ..
        } = self
        else {
            return None;
        };
        *trimmed = true;
        *may_trim = false;
        Some(NDP_HEADERS)
    }

    fn appearance(&self) -> Appearance {
        let (kind, number, packet) = match *self {
            Self::Data {
                trimmed: true,
                number,
                ..
            } => ("header", number, RdmaPacket::Write(number)),
            Self::Data { number, .. } => ("data", number, RdmaPacket::Write(number)),
            Self::Ack {
                kind: AckKind::Nack,
                next,
                ..
            } => ("nak", next, RdmaPacket::Nak(next)),
            Self::Ack { next, .. } => ("ack", next, RdmaPacket::Ack(next)),
            Self::Pull { count } => return Appearance::new("pull", Some(count)),
        };
        Appearance::new(kind, Some(number.into())).captured_as(Format::Rdma(packet))
    }
}

/// RoCE's header with a record from each switch on the path, which the receiver sends back.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WithTelemetry(Telemetry);

/// The sender uses its memory again when it returns.
pub(super) type Telemetry = Box<Records>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Records {
    header: RdmaHeader,
    pub hops: SmallVec<Hop, 5>,
}

impl WithTelemetry {
    /// The header itself.
    pub fn header(&self) -> RdmaHeader {
        self.0.header
    }

    /// What the switches have written.
    pub fn hops(&self) -> &[Hop] {
        &self.0.hops
    }
}

impl Header for WithTelemetry {
    const PROTOCOL: &'static str = "rdma_telemetry";

    fn asks_for_telemetry(&self) -> bool {
        matches!(self.0.header, RdmaHeader::Data { .. })
    }

    fn stamp(&mut self, hop: Hop) {
        self.0.hops.push(hop);
    }

    fn prefetch(&self) {
        prefetch_all(&*self.0);
    }

    fn appearance(&self) -> Appearance {
        self.0.header.appearance()
    }
}

/// Either of RoCE's headers. Its endpoints are compiled for each.
pub(super) trait RoceHeader: Header {
    fn split(self) -> (RdmaHeader, Option<Telemetry>);
    /// `telemetry` gives the records that it is to carry, or memory for them.
    fn join(header: RdmaHeader, telemetry: impl FnOnce() -> Option<Telemetry>) -> Self;
}

impl RoceHeader for RdmaHeader {
    #[inline(always)]
    fn split(self) -> (Self, Option<Telemetry>) {
        (self, None)
    }

    #[inline(always)]
    fn join(header: Self, _: impl FnOnce() -> Option<Telemetry>) -> Self {
        header
    }
}

impl RoceHeader for WithTelemetry {
    #[inline(always)]
    fn split(self) -> (RdmaHeader, Option<Telemetry>) {
        (self.0.header, Some(self.0))
    }

    #[inline(always)]
    fn join(header: RdmaHeader, telemetry: impl FnOnce() -> Option<Telemetry>) -> Self {
        let mut records = telemetry().unwrap_or_else(|| {
            Box::new(Records {
                header,
                hops: SmallVec::new(),
            })
        });
        records.header = header;
        Self(records)
    }
}
