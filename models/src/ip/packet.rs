//! The packet that hosts, switches and routers exchange. It is small enough to travel in its event.

use super::{Acknowledgement, Parcel, Segment};
use paceline_core::model::Stamped;
use paceline_core::network::Hop;
use paceline_core::units::{Bytes, NodeId, Time};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// What is left of a packet that is trimmed.
pub(crate) const NDP_HEADERS: Bytes = Bytes(64);

/// An IP packet. Its size, flow, class and ECN field are in its envelope.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[repr(C)]
pub struct Packet {
    /// Where it is going.
    pub to: NodeId,
    /// The same for all packets of a flow, like a source port; ECMP hashes it.
    pub entropy: u16,
    /// How many more links it may cross. It stands still where no loop can form and nobody can see it.
    pub hops_left: u16,
    /// What it carries.
    pub body: Body,
}

const _: () = assert!(
    size_of::<Packet>() <= 32,
    "a larger packet would need an allocation for each hop"
);

/// What a packet carries.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
// With a tag of its own, it is copied in whole words.
#[repr(u8)]
pub enum Body {
    /// A UDP datagram, an echo request or an echo reply.
    Datagram {
        /// When the datagram, or the request, was sent.
        sent: Time,
    },
    /// TCP's SYN.
    Syn {
        /// Whether it asks for ECN.
        ecn: bool,
        /// When this copy was sent.
        sent: Time,
        /// When the first copy was sent, which tells one connection from the next.
        opened: Time,
    },
    /// TCP's SYN-ACK.
    SynAck {
        /// Whether it agrees to ECN.
        ecn: bool,
        /// When the SYN was sent.
        echo: Time,
    },
    /// TCP data.
    Segment(Segment),
    /// A TCP acknowledgement.
    Ack(Acknowledgement),
    /// The TCP data that ends an application's message, with the message.
    LastSegment(Box<(Segment, Arc<Parcel>)>),
    /// TCP's RST: the connection is unknown.
    Reset,
    /// An application's datagram.
    Parcel(Arc<Parcel>),
    /// An application's message to itself, which crosses no link.
    Reminder(Arc<Parcel>),
    /// A data packet of RoCE or NDP.
    Data {
        /// Whether a switch has cut its payload off.
        trimmed: bool,
        /// Whether a switch may do so.
        may_trim: bool,
        /// The low bits of its number.
        number: u32,
        /// When this copy was sent.
        sent: Time,
        /// What the switches have written, if it asks for telemetry.
        telemetry: Option<Telemetry>,
    },
    /// The answer to such a packet.
    RdmaAck {
        /// What became of that packet.
        kind: AckKind,
        /// How far its number is beyond `next`.
        ahead: u16,
        /// The low bits of the first number that is missing.
        next: u32,
        /// When it was sent.
        echo: Time,
        /// Its telemetry.
        telemetry: Option<Telemetry>,
    },
    /// NDP's leave to send.
    Pull {
        /// How many packets the receiver has asked for in all.
        count: u64,
    },
    /// A host's word that a flow has got somewhere, for the host that counts a wait. It crosses no link.
    Reached {
        /// The wait.
        wait: u32,
    },
    /// That host's word that a flow need wait no longer.
    Released {
        /// The flow.
        flow: u32,
        /// How much later it may start.
        delay: Time,
    },
    /// A host's word to itself that a socket may send again. It crosses no link.
    PauseOver {
        /// The socket.
        socket: u32,
    },
}

/// What a [`Body::RdmaAck`] says of a packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum AckKind {
    /// It has arrived.
    Ack,
    /// It had an ECN mark, whether it was kept or not. This stands for DCQCN's notification packet.
    Marked,
    /// It, or under go-back-N all from the first that is missing, must be sent again.
    Nack,
}

/// A record from each switch on a path. It returns to the sender, which uses its memory again.
pub type Telemetry = Box<smallvec::SmallVec<[Hop; 5]>>;

impl Stamped for Packet {
    #[inline(always)]
    fn stamp(&mut self, hop: Hop) {
        if let Body::Data {
            telemetry: Some(hops),
            ..
        } = &mut self.body
        {
            hops.push(hop);
        }
    }
}

impl Packet {
    /// Cuts it down to its headers and returns their size, if it may be trimmed.
    #[inline]
    pub fn trim(&mut self) -> Option<Bytes> {
        let Body::Data {
            trimmed,
            may_trim: may_trim @ true,
            ..
        } = &mut self.body
        else {
            return None;
        };
        *trimmed = true;
        *may_trim = false;
        Some(NDP_HEADERS)
    }

    /// A message that a host hands to itself, or signals to another.
    pub(crate) fn off_the_wire(to: NodeId, body: Body) -> Self {
        // With no hop left, it cannot be taken for a packet of a flow.
        Self {
            to,
            entropy: 0,
            hops_left: 0,
            body,
        }
    }
}
