//! What a protocol declares of its header.

use super::{Appearance, Format};
use paceline_core::network::Hop;
use paceline_core::units::Bytes;
use serde::{Serialize, de::DeserializeOwned};

/// What a [`Packet`](super::Packet) carries beside its addresses: any `#[message]` type.
///
/// Up to 16 bytes travel without an allocation. That has nothing to do with the packet's size on the wire.
pub trait Header: Clone + Serialize + DeserializeOwned + Send + 'static {
    /// The protocol's name.
    const PROTOCOL: &'static str;

    /// A switch asks to cut the payload off. If it may, take note of that and return the size that is left.
    ///
    /// It says whether the packet was to go from there straight to its destination.
    fn trim(&mut self, _is_last_hop: bool) -> Option<Bytes> {
        None
    }

    /// Whether switches are to `stamp` it, as they do if a transport's `Demands` have `telemetry`.
    fn asks_for_telemetry(&self) -> bool {
        false
    }

    /// Takes the telemetry of a port that it passes.
    fn stamp(&mut self, _hop: Hop) {}

    /// It asks for telemetry, and will soon be handled. It may [prefetch](paceline_core::messages::prefetch_all) its records.
    fn prefetch(&self) {}

    /// How it looks in a trace and in a capture. By default it is a UDP payload, in postcard's format.
    fn appearance(&self) -> Appearance {
        Appearance {
            kind: Self::PROTOCOL.into(),
            number: None,
            format: Format::Udp(postcard::to_vec(self).unwrap_or_default()),
        }
    }
}

/// The message of a forwarder that sends none.
impl Header for () {
    const PROTOCOL: &'static str = "none";
}
