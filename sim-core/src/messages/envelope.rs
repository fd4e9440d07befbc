//! What queues and links can see of a message.

use crate::units::Bytes;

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
    /// The largest size of a message.
    pub const LARGEST: Bytes = Bytes(u32::MAX as u64);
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
        assert!(
            size.0 <= Self::LARGEST.0,
            "a message must be smaller than 4 GiB"
        );
        Self(size.0 << 32)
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
