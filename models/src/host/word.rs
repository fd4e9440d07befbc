//! What hosts tell themselves and each other, outside the links.

use crate::ip::{Header, NO_PORT, Packet};
use paceline_core::units::{NodeId, Rate, Time};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) enum Word {
    /// A flow has got somewhere. This is for the host that counts the wait.
    Reached { wait: u32 },
    /// That host's word that a flow or a rank need wait no longer, and may start after a delay.
    Released { actor: u32, delay: Time },
    /// A host's word to itself that a socket may send again.
    PauseOver { socket: u32 },
    /// A steered run gives a socket a rate, or takes it away.
    SetRate { socket: u32, rate: Option<Rate> },
    /// A host's word to itself that a socket's rate allows another packet, unless that wait has been cut short.
    RateAllows { socket: u32, wait: u32 },
    /// A steered run has made a lossless network one that can lose packets.
    Lossy,
}

impl Header for Word {
    const PROTOCOL: &'static str = "host";
}

impl Word {
    pub fn packet(self, from: NodeId, to: NodeId) -> Packet {
        Packet::off_the_wire(from, to, NO_PORT, self)
    }
}
