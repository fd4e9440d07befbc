//! What a probe keeps of a packet, for the writers of traces and captures.

use paceline_core::units::NodeId;
use paceline_models::ip::{Appearance, Packet};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub(crate) struct SeenPacket {
    pub source: NodeId,
    pub destination: NodeId,
    pub entropy: u16,
    pub hops_left: u16,
    pub appearance: Appearance,
}

impl SeenPacket {
    pub fn of(packet: &Packet) -> Self {
        Self {
            source: packet.source(),
            destination: packet.destination(),
            entropy: packet.addresses().source_port,
            hops_left: packet.hops_left,
            appearance: packet.appearance(),
        }
    }
}
