//! The ACKs of RoCE's and NDP's receivers.

use super::header::{AckKind, RdmaHeader, RoceHeader};
use crate::host::Io;
use crate::ip::Packet;
use paceline_core::units::{Bytes, Time};

/// The answer to a packet that was sent at `echo`, while `next` is the first that is missing.
#[inline]
pub(super) fn ack(next: u64, number: u64, kind: AckKind, echo: Time) -> RdmaHeader {
    RdmaHeader::Ack {
        kind,
        ahead: number.saturating_sub(next) as u16,
        next: next as u32,
        echo,
    }
}

/// Answers a packet that comes after all of a flow's have.
pub(super) fn answer_late<H: RoceHeader>(packets: u64, packet: &Packet, size: Bytes, io: &mut Io) {
    let header = packet.header::<H>().map(|header| header.clone().split().0);
    if let Some(RdmaHeader::Data { sent, .. }) = header {
        io.send_or_hold(H::join(ack(packets, 0, AckKind::Ack, sent), || None), size);
    }
}
