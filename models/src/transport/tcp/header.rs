//! TCP's headers. Segment numbers travel as their low 32 bits, and wrap as real sequence numbers do.

use crate::ip::{Appearance, Format, Header, Parcel, TcpPacket};
use paceline_core::units::Time;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// The header of a TCP packet with data.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Segment {
    /// The segment's number.
    pub number: u32,
    /// How many bytes of the stream there are up to its end.
    pub end: u64,
    /// Whether it ends a message or the flow, and so is acknowledged at once.
    pub push: bool,
    /// Whether the sender has reduced its window (CWR).
    pub reduced: bool,
    /// Whether it has been sent before. This stands for a time stamp, which would tell the copies apart.
    pub resent: bool,
}

/// What an acknowledgement answers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Trigger {
    /// The first copy of a segment.
    FirstCopy,
    /// A later copy of a segment that was missing.
    LaterCopy,
    /// A copy of a segment that had arrived already. The first block names it (D-SACK, RFC 2883).
    Duplicate,
    /// Nothing new: it was held back when its host crashed.
    Restart,
}

/// The header of a TCP acknowledgement.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Acknowledgement {
    /// The first segment that is missing.
    pub next: u32,
    /// Runs of later segments that have arrived, the latest first (RFC 2018). An unused one is empty.
    pub blocks: [(u32, u32); 2],
    /// Whether it echoes an ECN mark (ECE).
    pub marked: bool,
    /// What it answers.
    pub trigger: Trigger,
}

/// The header of a TCP packet.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TcpHeader(pub(in crate::transport::tcp) Fields);

const _: () = assert!(size_of::<TcpHeader>() <= 16, "it would be boxed");

/// What is common fits in a packet, and what is rare is boxed.
#[derive(Clone, Debug, Serialize, Deserialize)]
// With a tag of its own, it is copied in whole words.
#[repr(u8)]
pub(super) enum Fields {
    Segment {
        push: bool,
        reduced: bool,
        resent: bool,
        number: u32,
        end: u64,
    },
    /// An acknowledgement without blocks.
    Ack {
        marked: bool,
        trigger: Trigger,
        next: u32,
    },
    /// One whose blocks are near enough to `next` to be given from there.
    NearSack {
        marked: bool,
        trigger: Trigger,
        next: u32,
        offsets: [[i16; 2]; 2],
    },
    FarSack(Box<Acknowledgement>),
    Syn(Box<Syn>),
    /// It says whether it agrees to ECN, and when the SYN was sent.
    SynAck {
        ecn: bool,
        echo: Time,
    },
    /// The data that ends an application's message, with the message.
    LastSegment(Box<(Segment, Arc<Parcel>)>),
    /// The connection is unknown.
    Reset,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Syn {
    pub ecn: bool,
    /// When this copy was sent.
    pub sent: Time,
    /// When the first copy was sent, which tells one connection from the next.
    pub opened: Time,
}

const NO_BLOCK: (u32, u32) = (0, 0);

impl Syn {
    pub fn answer(&self) -> TcpHeader {
        TcpHeader(Fields::SynAck {
            ecn: self.ecn,
            echo: self.sent,
        })
    }
}

impl From<Segment> for TcpHeader {
    #[inline(always)]
    fn from(
        Segment {
            number,
            end,
            push,
            reduced,
            resent,
        }: Segment,
    ) -> Self {
        Self(Fields::Segment {
            push,
            reduced,
            resent,
            number,
            end,
        })
    }
}

impl From<Acknowledgement> for TcpHeader {
    #[inline(always)]
    fn from(ack: Acknowledgement) -> Self {
        let Acknowledgement {
            next,
            blocks,
            marked,
            trigger,
        } = ack;
        if blocks == [NO_BLOCK; 2] {
            return Self(Fields::Ack {
                marked,
                trigger,
                next,
            });
        }
        let offset = |number: u32| i16::try_from(number.wrapping_sub(next) as i32).ok();
        let offsets = |(start, end)| {
            if start == end {
                Some([0; 2])
            } else {
                Some([offset(start)?, offset(end)?])
            }
        };
        Self(match (offsets(blocks[0]), offsets(blocks[1])) {
            (Some(first), Some(second)) => Fields::NearSack {
                marked,
                trigger,
                next,
                offsets: [first, second],
            },
            _ => Fields::FarSack(Box::new(ack)),
        })
    }
}

impl TcpHeader {
    pub(crate) const RESET: Self = Self(Fields::Reset);

    /// What it says of its data, if it has any.
    #[inline(always)]
    pub fn segment(&self) -> Option<Segment> {
        match self.0 {
            Fields::Segment {
                push,
                reduced,
                resent,
                number,
                end,
            } => Some(Segment {
                number,
                end,
                push,
                reduced,
                resent,
            }),
            Fields::LastSegment(ref last) => Some(last.0),
            _ => None,
        }
    }

    /// What it acknowledges, if it is an acknowledgement.
    #[inline(always)]
    pub fn acknowledgement(&self) -> Option<Acknowledgement> {
        match self.0 {
            Fields::Ack {
                marked,
                trigger,
                next,
            } => Some(Acknowledgement {
                next,
                blocks: [NO_BLOCK; 2],
                marked,
                trigger,
            }),
            Fields::NearSack {
                marked,
                trigger,
                next,
                offsets,
            } => {
                let number = |offset: i16| next.wrapping_add_signed(offset.into());
                let block = |[start, end]: [i16; 2]| {
                    if start == end {
                        NO_BLOCK
                    } else {
                        (number(start), number(end))
                    }
                };
                Some(Acknowledgement {
                    next,
                    blocks: offsets.map(block),
                    marked,
                    trigger,
                })
            }
            Fields::FarSack(ref ack) => Some(**ack),
            _ => None,
        }
    }

    /// When its connection was opened, if it is a SYN.
    pub fn opened(&self) -> Option<Time> {
        match &self.0 {
            Fields::Syn(syn) => Some(syn.opened),
            _ => None,
        }
    }
}

impl Header for TcpHeader {
    const PROTOCOL: &'static str = "tcp";

    fn appearance(&self) -> Appearance {
        let (kind, number, packet) = if let Some(Segment {
            number,
            end,
            push,
            reduced,
            ..
        }) = self.segment()
        {
            (
                "data",
                Some(number),
                TcpPacket::Segment {
                    number,
                    end,
                    push,
                    reduced,
                },
            )
        } else if let Some(Acknowledgement {
            next,
            blocks,
            marked,
            ..
        }) = self.acknowledgement()
        {
            (
                "ack",
                Some(next),
                TcpPacket::Ack {
                    next,
                    blocks,
                    marked,
                },
            )
        } else {
            match self.0 {
                Fields::Syn(ref syn) => (
                    "syn",
                    None,
                    TcpPacket::Syn {
                        is_answer: false,
                        ecn: syn.ecn,
                    },
                ),
                Fields::SynAck { ecn, .. } => (
                    "syn_ack",
                    None,
                    TcpPacket::Syn {
                        is_answer: true,
                        ecn,
                    },
                ),
                _ => ("reset", None, TcpPacket::Reset),
            }
        };
        Appearance::new(kind, number.map(u64::from)).captured_as(Format::Tcp(packet))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_come_back_as_they_were_at_any_distance_and_across_the_wrap() {
        for next in [0, 70_000, u32::MAX - 5] {
            for distance in [-40_000, -32_768, -1, 1, 32_766, 32_767, 1_000_000] {
                let start = next.wrapping_add_signed(distance);
                let block = (start, start.wrapping_add(1));
                let near = (next.wrapping_add(3), next.wrapping_add(9));
                for blocks in [
                    [NO_BLOCK; 2],
                    [block, NO_BLOCK],
                    [block, near],
                    [near, block],
                ] {
                    let ack = Acknowledgement {
                        next,
                        blocks,
                        marked: true,
                        trigger: Trigger::Duplicate,
                    };
                    assert_eq!(TcpHeader::from(ack).acknowledgement(), Some(ack));
                }
            }
        }
    }
}
