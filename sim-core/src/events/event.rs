//! Events, each one cache line.

use crate::messages::Envelope;
use crate::messages::Payload;
use crate::units::{NodeId, Time};

/// What an event is. At one instant, a node handles its events in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    /// The warm-up is over.
    Measure,
    /// A probe takes a sample. The source is the port, and the label the probe.
    Sample,
    /// The node crashes, or restarts with the model in the payload. The source orders them.
    CrashOrRestart,
    Start,
    /// A port that decides at dequeue may send. The source is the port, here and in the next three.
    Depart,
    /// A packet is lost on the wire. The payload is the cause.
    Lost,
    /// A pause frame arrives, in the envelope.
    Pause,
    /// A port that was full has room.
    Ready,
    /// A packet has left a queue, and its node has asked to hear of that. The source is its tag, and the label the port.
    Completion,
    /// A timer or a message to oneself. The source counts up as they are armed.
    Own,
    /// A message arrives over a link. The source is the port.
    Link,
    /// A message reaches the access link of a node in a cloud. The source is the sender, from here on.
    Access,
    Cloud,
    Signal,
    /// A port's link goes up or down. The source is the port, and the label says whether it is up.
    LinkState,
}

const KINDS: [Kind; 16] = {
    use Kind::*;
    [
        Measure,
        Sample,
        CrashOrRestart,
        Start,
        Depart,
        Lost,
        Pause,
        Ready,
        Completion,
        Own,
        Link,
        Access,
        Cloud,
        Signal,
        LinkState,
        LinkState,
    ]
};

/// A kind in the top bits, over a source whose meaning depends on the kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Origin(pub u32);

impl Origin {
    pub const SOURCE_BITS: u32 = 28;
    pub const SOURCE_MASK: u32 = (1 << Self::SOURCE_BITS) - 1;

    #[inline]
    pub const fn new(kind: Kind, source: u32) -> Self {
        Self((kind as u32) << Self::SOURCE_BITS | source & Self::SOURCE_MASK)
    }

    #[inline]
    pub fn kind(self) -> Kind {
        KINDS[(self.0 >> Self::SOURCE_BITS) as usize]
    }

    #[inline]
    pub fn is(self, kind: Kind) -> bool {
        self.0 >> Self::SOURCE_BITS == kind as u32
    }

    #[inline]
    pub fn source(self) -> u32 {
        self.0 & Self::SOURCE_MASK
    }

    /// Whether the event is a packet that is neither delivered nor dropped yet.
    #[inline]
    pub fn is_packet(self) -> bool {
        const PACKETS: u32 = 1 << Kind::Lost as u32
            | 1 << Kind::Link as u32
            | 1 << Kind::Access as u32
            | 1 << Kind::Cloud as u32;
        PACKETS >> (self.0 >> Self::SOURCE_BITS) & 1 != 0
    }
}

/// An event without its payload.
#[derive(Clone, Copy)]
pub(crate) struct Header {
    pub time: Time,
    pub to: NodeId,
    pub origin: Origin,
    pub envelope: Envelope,
}

#[repr(C, align(64))]
pub(crate) struct Event {
    pub time: Time,
    pub to: NodeId,
    pub origin: Origin,
    pub envelope: Envelope,
    pub payload: Payload,
}

const _: () = assert!(size_of::<Event>() == 64);

impl Event {
    #[inline(always)]
    pub const fn empty() -> Self {
        Self::bare(Time::ZERO, NodeId(0), Origin(0))
    }

    #[inline]
    pub const fn bare(time: Time, to: NodeId, origin: Origin) -> Self {
        Self {
            time,
            to,
            origin,
            envelope: Envelope::NONE,
            payload: Payload::EMPTY,
        }
    }

    #[inline(always)]
    pub fn header(&self) -> Header {
        Header {
            time: self.time,
            to: self.to,
            origin: self.origin,
            envelope: self.envelope,
        }
    }

    /// Writes all but the payload, and returns where that goes.
    #[inline(always)]
    pub fn set_header(&mut self, header: Header) -> &mut Payload {
        self.time = header.time;
        self.to = header.to;
        self.origin = header.origin;
        self.envelope = header.envelope;
        &mut self.payload
    }

    /// Moves the event out, and leaves one that owns nothing.
    #[inline(always)]
    pub fn detach(&mut self) -> Self {
        Self {
            payload: self.payload.detach(),
            ..*self
        }
    }
}
