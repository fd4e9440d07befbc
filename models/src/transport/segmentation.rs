//! A flow's bytes as numbered packets.

use super::Framing;
use crate::host::Io;
use crate::host::flow::Flow;
use paceline_core::units::Bytes;
use std::collections::VecDeque;

/// The number after a message's last packet, and that packet's payload.
#[derive(Clone, Copy)]
struct MessageEnd {
    position: u64,
    payload: Bytes,
}

/// Cuts a flow, or each message of a lasting connection, into packets that are numbered from 0.
///
/// All are full but the last of each. The positions of [`Io::confirm`] are these numbers.
#[derive(Clone)]
pub struct Segmentation {
    framing: Framing,
    /// That of the latest message.
    last: MessageEnd,
    /// Those of the messages before it that are not acknowledged.
    earlier: VecDeque<MessageEnd>,
}

impl Segmentation {
    /// That of a flow, which without a size is endless. A lasting connection has no packets yet.
    pub fn new(flow: &Flow, framing: Framing) -> Self {
        let mut segmentation = Self {
            framing,
            last: MessageEnd {
                position: 0,
                payload: Bytes(0),
            },
            earlier: VecDeque::new(),
        };
        if !flow.is_lasting {
            segmentation.write(flow.size.unwrap_or(Bytes(u64::MAX)), 0);
        }
        segmentation
    }

    /// Adds a message of at least a byte, and returns where it ends. The packets before `acknowledged` are forgotten.
    pub fn write(&mut self, size: Bytes, acknowledged: u64) -> u64 {
        let over = self
            .earlier
            .partition_point(|end| end.position <= acknowledged);
        self.earlier.drain(..over);
        if self.last.position > acknowledged {
            self.earlier.push_back(self.last);
        }
        let full_packets = (size.0 - 1) / self.framing.payload.0;
        self.last = MessageEnd {
            position: self.last.position.saturating_add(full_packets + 1),
            payload: Bytes(size.0 - full_packets * self.framing.payload.0),
        };
        self.last.position
    }

    /// How it cuts.
    #[inline]
    pub fn framing(&self) -> Framing {
        self.framing
    }

    /// How many packets there are so far.
    #[inline]
    pub fn packets(&self) -> u64 {
        self.last.position
    }

    /// The payload of a packet, if it is the last of its flow or its message.
    #[inline(always)]
    pub fn last_payload(&self, number: u64) -> Option<Bytes> {
        let next_end = self.earlier.front().unwrap_or(&self.last).position;
        (number + 1 >= next_end).then(|| self.find_last_payload(number))?
    }

    #[inline(never)]
    fn find_last_payload(&self, number: u64) -> Option<Bytes> {
        let index = self.earlier.partition_point(|end| end.position <= number);
        let end = self.earlier.get(index).unwrap_or(&self.last);
        (number + 1 == end.position).then_some(end.payload)
    }

    /// The size of a packet that is about to be sent. If it ends a message, this calls [`Io::mark_end`].
    #[inline(always)]
    pub fn prepare(&self, number: u64, io: &mut Io) -> Bytes {
        let Some(payload) = self.last_payload(number) else {
            return self.framing.packet();
        };
        io.mark_end(number + 1);
        Bytes(payload.0 + self.framing.headers.0)
    }
}
