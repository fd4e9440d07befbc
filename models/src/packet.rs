//! The packet that hosts, switches and routers exchange. It is small enough to travel in its event.

use crate::Parcel;
use crate::tcp::{Acknowledgement, Segment};
use paceline_core::{NodeId, Time};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// An IP packet. Its size, flow, class and ECN field are in its envelope.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[repr(C)]
pub struct Packet {
    /// Where it is going.
    pub to: NodeId,
    /// The same for all packets of a flow, like a source port; ECMP hashes it.
    pub entropy: u16,
    /// How many more links it may cross.
    pub hops_left: u16,
    /// What it carries.
    pub body: Body,
}

const _: () = assert!(size_of::<Packet>() <= 32, "a larger packet would need an allocation for each hop");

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
        /// When this copy was sent.
        sent: Time,
        /// When the first copy was sent, which tells one connection from the next.
        opened: Time,
    },
    /// TCP's SYN-ACK.
    SynAck {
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
}
