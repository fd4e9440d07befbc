//! TCP's true headers. The simulation numbers segments, and these number bytes.

use super::Way;
use etherparse::{TcpHeader, TcpOptionElement};
use paceline_models::ip::TcpPacket;
use paceline_models::workload::Flow;
use std::collections::BTreeMap;

const HEADERS: usize = 40;
/// The most that RFC 7323 allows, as the receive window is unlimited by default.
const WINDOW_SCALE: u8 = 14;

/// The bytes that one end sends.
#[derive(Default)]
struct Stream {
    /// Where the segments before some numbers end: those that full segments from the one before would not give.
    offsets: BTreeMap<u32, u64>,
    /// The most that has been seen sent, and acknowledged.
    sent: u64,
    acknowledged: u64,
}

pub(super) struct Connection {
    mss: u64,
    size: u64,
    /// The server's stream and the client's.
    streams: [Stream; 2],
}

impl Connection {
    pub fn new(flow: Option<&Flow>) -> Self {
        let mss = flow
            .and_then(|flow| flow.transport.framing())
            .map_or(1_460, |framing| framing.payload.0);
        Self {
            mss,
            size: flow
                .and_then(|flow| flow.size)
                .map_or(u64::MAX, |size| size.0),
            streams: Default::default(),
        }
    }

    /// The bytes in the segments before a number.
    fn offset(&self, stream: usize, number: u32) -> u64 {
        let (known, bytes) = self.streams[stream]
            .offsets
            .range(..=number)
            .next_back()
            .map_or((0, 0), |(&known, &bytes)| (known, bytes));
        (bytes + u64::from(number - known) * self.mss).min(self.size)
    }

    /// Takes note of a segment, and returns where it begins.
    fn see(&mut self, stream: usize, number: u32, end: u64, length: usize) -> u64 {
        let start = end.saturating_sub(length as u64);
        for (number, bytes) in [(number, start), (number.wrapping_add(1), end)] {
            if self.offset(stream, number) != bytes {
                self.streams[stream].offsets.insert(number, bytes);
            }
        }
        self.streams[stream].sent = self.streams[stream].sent.max(end);
        start
    }

    fn see_acknowledgement(&mut self, stream: usize, next: u32) {
        let bytes = self.offset(stream, next);
        let stream = &mut self.streams[stream];
        stream.acknowledged = stream.acknowledged.max(bytes);
        // Memory stays flat, as nothing below an acknowledgement is asked for again.
        while stream
            .offsets
            .keys()
            .nth(1)
            .is_some_and(|&second| second <= next)
        {
            stream.offsets.pop_first();
        }
    }

    /// The header of a packet of a size, and the length of its payload. The SYN takes the number 0.
    pub fn header(&mut self, packet: TcpPacket, way: Way, size: usize) -> (TcpHeader, usize) {
        let own = usize::from(way.is_clients);
        let other = usize::from(!way.is_clients);
        let number = |bytes: u64| (bytes + 1) as u32;
        let mut header = TcpHeader::new(
            way.source_port,
            way.destination_port,
            number(self.streams[own].sent),
            u16::MAX,
        );
        let mut length = 0;
        let mut options = Vec::new();
        header.ack = !matches!(
            packet,
            TcpPacket::Syn {
                is_answer: false,
                ..
            } | TcpPacket::Reset
        );
        match packet {
            TcpPacket::Segment {
                number: segment,
                end,
                push,
                reduced,
            } => {
                length = size.saturating_sub(HEADERS);
                header.sequence_number = number(self.see(own, segment, end, length));
                header.psh = push;
                header.cwr = reduced;
            }
            TcpPacket::Ack {
                next,
                blocks,
                marked,
            } => {
                let edge = |segment| number(self.offset(other, segment));
                let mut blocks = blocks
                    .into_iter()
                    .filter(|(start, end)| start != end)
                    .map(|(start, end)| (edge(start), edge(end)));
                options.extend(blocks.next().map(|first| {
                    TcpOptionElement::SelectiveAcknowledgement(first, [blocks.next(), None, None])
                }));
                header.ece = marked;
                self.see_acknowledgement(other, next);
            }
            TcpPacket::Reset => header.rst = true,
            TcpPacket::Syn { is_answer, ecn } => {
                header.syn = true;
                header.sequence_number = 0;
                // RFC 3168 section 6.1.1.
                header.ece = ecn;
                header.cwr = ecn && !is_answer;
                options = vec![
                    TcpOptionElement::MaximumSegmentSize(self.mss as u16),
                    TcpOptionElement::SelectiveAcknowledgementPermitted,
                    TcpOptionElement::WindowScale(WINDOW_SCALE),
                ];
            }
        }
        header.acknowledgment_number = if header.ack {
            number(self.streams[other].acknowledged)
        } else {
            0
        };
        header
            .set_options(&options)
            .expect("two blocks fit in a header");
        (header, length)
    }
}
