//! One line of packets inside a queue that has several, and the table that finds a flow's.

use paceline_core::network::{Fifo, Frame, QueueContext};
use paceline_core::random::mix;
use paceline_core::units::{Amount, Bytes};
use std::collections::VecDeque;

#[derive(Default)]
pub(super) struct PacketList {
    frames: VecDeque<Frame>,
    bytes: u64,
}

impl PacketList {
    #[inline]
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    #[inline]
    pub fn front(&self) -> Option<&Frame> {
        self.frames.front()
    }

    #[inline(always)]
    pub fn push(&mut self, frame: Frame) {
        self.bytes += frame.size().0;
        self.frames.push_back(frame);
    }

    #[inline(always)]
    pub fn pop(&mut self) -> Option<Frame> {
        self.frames
            .pop_front()
            .inspect(|frame| self.bytes -= frame.size().0)
    }

    /// Whether one more packet would take this list above `limit`.
    #[inline]
    pub fn would_exceed(&self, limit: Amount, size: Bytes, cx: &QueueContext) -> bool {
        !cx.is_idle() && limit.is_exceeded_by(self.frames.len() as u64 + 1, self.bytes + size.0)
    }

    /// Takes a packet as a FIFO with these settings would, and says whether it did.
    #[inline(always)]
    pub fn admit(&mut self, frame: Frame, fifo: Fifo, cx: &mut QueueContext) -> bool {
        let admitted = cx.admit(frame, fifo, self.frames.len() as u64, Bytes(self.bytes));
        admitted.map(|frame| self.push(frame)).is_some()
    }
}

/// A `T` for each of a fixed number of buckets, which exists only once it is used.
#[derive(Default)]
pub(super) struct Buckets<T> {
    /// One more than each bucket's index in `used`, or zero.
    indices: Vec<u16>,
    pub used: Vec<T>,
}

/// The bucket, of so many, that a flow hashes to.
#[inline]
pub(super) fn bucket_of(flow: u32, buckets: u16) -> usize {
    (((mix(u64::from(flow) + 1) >> 32) * u64::from(buckets)) >> 32) as usize
}

impl<T: Default> Buckets<T> {
    #[inline]
    pub fn get(&self, bucket: usize) -> Option<&T> {
        self.used
            .get(self.indices.get(bucket)?.checked_sub(1).map(usize::from)?)
    }

    /// A bucket's index in `used`.
    #[inline]
    pub fn index(&mut self, bucket: usize) -> usize {
        if self.get(bucket).is_none() {
            self.indices.resize(self.indices.len().max(bucket + 1), 0);
            self.used.push(T::default());
            self.indices[bucket] = self.used.len() as u16;
        }
        self.indices[bucket] as usize - 1
    }
}
