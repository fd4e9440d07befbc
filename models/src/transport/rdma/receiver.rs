//! What a receiver has of a flow, and the ACKs that say so.

use super::header::{AckKind, RdmaHeader, RoceHeader};
use crate::host::Io;
use crate::host::flow::Flow;
use crate::ip::Packet;
use crate::transport::{Framing, widen};
use paceline_core::units::{Bytes, Time};
use std::collections::VecDeque;

pub(super) struct Reassembly {
    /// How many packets the flow has; more than will ever come, if it has no size.
    pub packets: u64,
    headers: Bytes,
    /// The first packet that is missing.
    pub next: u64,
    /// Whether each packet after it has come.
    later: VecDeque<bool>,
}

impl Reassembly {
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

    #[inline]
    pub fn widen(&self, number: u32) -> u64 {
        widen(number, self.next)
    }

    /// Keeps a packet, unless it has come before.
    #[inline(always)]
    pub fn keep(&mut self, number: u64, size: Bytes, io: &mut Io) {
        if number == self.next {
            self.next += 1;
            while self.later.pop_front() == Some(true) {
                self.next += 1;
            }
        } else if let Some(gap) = number.checked_sub(self.next + 1) {
            self.later
                .resize(self.later.len().max(gap as usize + 1), false);
            if std::mem::replace(&mut self.later[gap as usize], true) {
                return;
            }
        } else {
            return;
        }
        io.deliver(Bytes(size.0 - self.headers.0));
        io.confirm(self.next);
    }

    /// The answer to a packet that was sent at `echo`.
    #[inline]
    pub fn ack(&self, number: u64, kind: AckKind, echo: Time) -> RdmaHeader {
        let ahead = number.saturating_sub(self.next) as u16;
        RdmaHeader::Ack {
            kind,
            ahead,
            next: self.next as u32,
            echo,
        }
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

    /// Answers a packet that comes after that.
    pub fn answer_late<H: RoceHeader>(mut self, packet: &Packet, size: Bytes, io: &mut Io) {
        let header = packet.header::<H>().map(|header| header.clone().split().0);
        if let Some(RdmaHeader::Data { sent, .. }) = header {
            self.next = self.packets;
            io.send_or_hold(H::join(self.ack(0, AckKind::Ack, sent), || None), size);
        }
    }
}
