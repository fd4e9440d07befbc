//! What a receiver has of a flow of numbered packets.

use super::{Framing, widen};
use crate::host::Io;
use crate::host::flow::Flow;
use paceline_core::units::Bytes;
use std::collections::VecDeque;

/// The receiver's side of a [`Segmentation`](super::Segmentation). It accounts for what arrives, in any order.
pub struct Reassembly {
    packets: u64,
    headers: Bytes,
    next: u64,
    /// Whether each packet after the first that is missing has come.
    later: VecDeque<bool>,
}

impl Reassembly {
    /// That of a flow of which nothing has come.
    pub fn new(flow: &Flow, framing: Framing) -> Self {
        Self {
            packets: flow
                .size
                .map_or(u64::MAX, |size| size.0.div_ceil(framing.payload.0)),
            headers: framing.headers,
            next: 0,
            later: VecDeque::new(),
        }
    }

    /// How many packets the flow has; more than will ever come, if it has no size.
    #[inline]
    pub fn packets(&self) -> u64 {
        self.packets
    }

    /// The first packet that is missing.
    #[inline]
    pub fn first_missing(&self) -> u64 {
        self.next
    }

    /// Whether a packet has come while an earlier one is missing.
    #[inline]
    pub fn has_gaps(&self) -> bool {
        !self.later.is_empty()
    }

    /// A packet's number, from its low bits.
    #[inline]
    pub fn widen(&self, number: u32) -> u64 {
        widen(number, self.next)
    }

    /// Whether a packet has come.
    #[inline]
    pub fn has(&self, number: u64) -> bool {
        match number.checked_sub(self.next + 1) {
            Some(gap) => self.later.get(gap as usize) == Some(&true),
            None => number < self.next,
        }
    }

    /// Keeps a packet of a size, and delivers its payload, unless it has come before.
    #[inline(always)]
    pub fn keep(&mut self, number: u64, size: Bytes, io: &mut Io) {
        if number == self.next {
            self.next += 1;
            while self.later.pop_front() == Some(true) {
                self.next += 1;
            }
        } else if let Some(gap) = number.checked_sub(self.next + 1) {
            let length = self.later.len().max(gap as usize + 1);
            self.later.resize(length, false);
            if std::mem::replace(&mut self.later[gap as usize], true) {
                return;
            }
        } else {
            return;
        }
        io.deliver(Bytes(size.0 - self.headers.0));
        io.confirm(self.next);
    }

    /// Ends the flow at this end if nothing is missing, and says whether it did.
    #[inline]
    pub fn closes(&self, io: &mut Io) -> bool {
        let is_whole = self.next == self.packets;
        if is_whole {
            io.complete();
            io.close();
        }
        is_whole
    }
}
