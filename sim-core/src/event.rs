//! Events, each one cache line, and the envelope that queues and links read.

use crate::payload::Payload;
use crate::{Bytes, NodeId, Time};

/// The explicit congestion notification field of RFC 3168.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ecn {
    /// The sender would not notice a mark.
    NotCapable,
    /// A queue may mark the packet in place of dropping it.
    Capable,
    /// A queue has marked the packet.
    Marked,
}

/// What queues and links can see of a message: its size, flow, class and ECN field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Envelope(
    // From the low bits: capable, marked, three of class, 27 of flow, and the size. It is one word
    // because a processor stalls when it loads whole what it has just stored in parts.
    u64,
);

impl Envelope {
    /// Flows are numbered below this.
    pub const FLOWS: u32 = 1 << 27;
    /// Classes are numbered below this.
    pub const CLASSES: u8 = 8;
    pub(crate) const NONE: Self = Self(0);

    /// A node's own events are no packets, so their envelopes hold two numbers of the kernel's.
    #[inline]
    pub(crate) fn of_own(label: u32, slot: u32) -> Self {
        Self(u64::from(slot) << 32 | u64::from(label))
    }

    #[inline]
    pub(crate) fn word(self) -> u64 {
        self.0
    }

    #[inline]
    pub(crate) fn label(self) -> u32 {
        self.0 as u32
    }

    #[inline]
    pub(crate) fn slot(self) -> u32 {
        (self.0 >> 32) as u32
    }

    /// An envelope of flow 0 and class 0 that cannot be marked. Panics at 4 GiB or more.
    #[inline]
    #[track_caller]
    pub fn new(size: Bytes) -> Self {
        Self(u64::from(u32::try_from(size.0).expect("a message must be smaller than 4 GiB")) << 32)
    }

    /// Sets the flow, by which fair queues tell senders apart. Panics if it is out of range.
    #[inline]
    #[track_caller]
    pub fn with_flow(self, flow: u32) -> Self {
        assert!(flow < Self::FLOWS, "a flow's number must be below 2^27");
        Self(self.0 & !0xffff_ffe0 | u64::from(flow) << 5)
    }

    /// Sets the traffic class, from 0 to 7. Panics if it is out of range.
    #[inline]
    #[track_caller]
    pub fn with_class(self, class: u8) -> Self {
        assert!(class < Self::CLASSES, "a traffic class must be from 0 to 7");
        Self(self.0 & !0x1c | u64::from(class) << 2)
    }

    /// Sets the ECN field.
    #[inline]
    pub fn with_ecn(self, ecn: Ecn) -> Self {
        let bits = match ecn {
            Ecn::NotCapable => 0,
            Ecn::Capable => 1,
            Ecn::Marked => 3,
        };
        Self(self.0 & !3 | bits)
    }

    /// The size on the wire, without a link's overhead.
    #[inline]
    pub fn size(self) -> Bytes {
        Bytes(self.0 >> 32)
    }

    /// The flow.
    #[inline]
    pub fn flow(self) -> u32 {
        self.0 as u32 >> 5
    }

    /// The traffic class.
    #[inline]
    pub fn class(self) -> u8 {
        (self.0 >> 2 & 7) as u8
    }

    /// The ECN field.
    #[inline]
    pub fn ecn(self) -> Ecn {
        match self.0 & 3 {
            0 => Ecn::NotCapable,
            1 => Ecn::Capable,
            _ => Ecn::Marked,
        }
    }

    /// Marks the packet if `wanted` and its sender would notice; says whether it did.
    #[inline]
    pub(crate) fn mark_if(&mut self, wanted: bool) -> bool {
        let marked = self.0 & u64::from(wanted);
        self.0 |= marked << 1;
        marked != 0
    }
}

impl From<Bytes> for Envelope {
    #[inline]
    #[track_caller]
    fn from(size: Bytes) -> Self {
        Self::new(size)
    }
}

/// What an event is. At one instant, a node handles its events in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    /// The warm-up is over.
    Measure,
    /// A probe takes a sample. The source is the port, and the label the probe.
    Sample,
    /// The node crashes, or restarts with the model in the payload. The source orders them.
    Fault,
    Start,
    /// A port that decides at dequeue may send. The source is the port, here and in the next three.
    Depart,
    /// A packet is lost on the wire. The payload is the cause.
    Lost,
    /// A pause frame arrives. The label is the class, and the slot is 1 to pause and 0 to go on.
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
}

const KINDS: [Kind; 16] = {
    use Kind::*;
    [
        Measure, Sample, Fault, Start, Depart, Lost, Pause, Ready, Completion, Own, Link, Access, Cloud,
        Signal, Signal, Signal,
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
    pub const EMPTY: Self = Self::bare(Time::ZERO, NodeId(0), Origin(0));

    #[inline]
    pub const fn bare(time: Time, to: NodeId, origin: Origin) -> Self {
        Self { time, to, origin, envelope: Envelope::NONE, payload: Payload::EMPTY }
    }

    /// Moves the event out, and leaves one that owns nothing.
    #[inline(always)]
    pub fn detach(&mut self) -> Self {
        Self { payload: self.payload.detach(), ..*self }
    }
}
