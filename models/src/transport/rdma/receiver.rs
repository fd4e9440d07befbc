//! What a receiver has of a flow, and the ACKs that say so.

use super::Segmentation;
use super::header::{AckKind, RdmaHeader, RoceHeader};
use crate::host::Io;
use crate::ip::Packet;
use crate::transport::widen;
use paceline_core::units::{Bytes, Time};
use std::collections::VecDeque;

pub(super) struct Reassembly {
    pub segmentation: Segmentation,
    /// The first packet that is missing.
    pub next: u64,
    /// Whether each packet after it has come.
    later: VecDeque<bool>,
}

impl Reassembly {
    pub fn new(segmentation: Segmentation) -> Self {
        Self {
            segmentation,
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
    pub fn keep(&mut self, number: u64, io: &mut Io) {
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
        io.deliver(self.segmentation.payload(number));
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
        let is_whole = self.next == self.segmentation.packets;
        if is_whole {
            io.complete();
            io.close();
        }
        is_whole
    }

    /// Answers a packet that comes after that.
    pub fn answer_late<H: RoceHeader>(
        segmentation: Segmentation,
        packet: &Packet,
        size: Bytes,
        io: &mut Io,
    ) {
        let header = packet.header::<H>().map(|header| header.clone().split().0);
        if let Some(RdmaHeader::Data { sent, .. }) = header {
            let whole = Self {
                next: segmentation.packets,
                ..Self::new(segmentation)
            };
            io.send_or_hold(H::join(whole.ack(0, AckKind::Ack, sent), || None), size);
        }
    }
}
