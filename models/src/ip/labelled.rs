//! How a message's identity travels with the packet that ends it, whatever the transport.

use super::{Appearance, Header, Packet};
use crate::program::Part;
use paceline_core::model::Stamped;
use paceline_core::network::Hop;
use paceline_core::units::Bytes;
use serde::{Deserialize, Serialize};

/// A message on a connection, and its transport's position of its end.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Label {
    pub part: Part,
    pub end: u64,
}

/// A packet with a label. To all but the hosts it looks like that packet, and it takes no more room on the wire.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Labelled {
    pub label: Label,
    pub packet: Packet,
}

impl Header for Labelled {
    const PROTOCOL: &'static str = "labelled";

    fn trim(&mut self, is_last_hop: bool) -> Option<Bytes> {
        self.packet.trim(is_last_hop)
    }

    fn asks_for_telemetry(&self) -> bool {
        self.packet.asks_for_telemetry()
    }

    fn stamp(&mut self, hop: Hop) {
        self.packet.stamp(hop);
    }

    fn appearance(&self) -> Appearance {
        self.packet.appearance()
    }
}
