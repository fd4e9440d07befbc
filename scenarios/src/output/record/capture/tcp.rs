//! TCP's true headers. The simulation numbers segments, and these number bytes.

use etherparse::{TcpHeader, TcpOptionElement};
use paceline_models::ip::Body;
use paceline_models::ip::Segment;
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
    fn see(&mut self, stream: usize, segment: &Segment, length: usize) -> u64 {
        let start = segment.end.saturating_sub(length as u64);
        for (number, bytes) in [
            (segment.number, start),
            (segment.number.wrapping_add(1), segment.end),
        ] {
            if self.offset(stream, number) != bytes {
                self.streams[stream].offsets.insert(number, bytes);
            }
        }
        self.streams[stream].sent = self.streams[stream].sent.max(segment.end);
        start
    }

    /// The header of a packet of a size, and the length of its payload. The SYN takes the number 0.
    pub fn header(
        &mut self,
        body: &Body,
        (is_clients, ports): (bool, (u16, u16)),
        size: usize,
    ) -> (TcpHeader, usize) {
        let own = usize::from(is_clients);
        let other = usize::from(!is_clients);
        let number = |bytes: u64| (bytes + 1) as u32;
        let mut header = TcpHeader::new(ports.0, ports.1, number(self.streams[own].sent), u16::MAX);
        let mut length = 0;
        let mut options = Vec::new();
        header.ack = !matches!(body, Body::Syn { .. } | Body::Reset);
        let segment = match body {
            Body::Segment(segment) => Some(segment),
            Body::LastSegment(last) => Some(&last.0),
            _ => None,
        };
        if let Some(segment) = segment {
            length = size.saturating_sub(HEADERS);
            header.sequence_number = number(self.see(own, segment, length));
            header.psh = segment.push;
            header.cwr = segment.reduced;
        } else if let &Body::Ack(ack) = body {
            let blocks = { ack.blocks }
                .into_iter()
                .filter(|(start, end)| start != end);
            let mut blocks = blocks.map(|(start, end)| {
                (
                    number(self.offset(other, start)),
                    number(self.offset(other, end)),
                )
            });
            options.extend(blocks.next().map(|first| {
                TcpOptionElement::SelectiveAcknowledgement(first, [blocks.next(), None, None])
            }));
            let bytes = self.offset(other, ack.next);
            let stream = &mut self.streams[other];
            stream.acknowledged = stream.acknowledged.max(bytes);
            header.ece = ack.marked;
            // Memory stays flat, as nothing below an acknowledgement is asked for again.
            while stream
                .offsets
                .keys()
                .nth(1)
                .is_some_and(|&second| second <= ack.next)
            {
                stream.offsets.pop_first();
            }
        } else if let Body::Reset = body {
            header.rst = true;
        } else {
            header.syn = true;
            header.sequence_number = 0;
            // RFC 3168 section 6.1.1.
            header.ece = matches!(
                body,
                Body::Syn { ecn: true, .. } | Body::SynAck { ecn: true, .. }
            );
            header.cwr = header.ece && !header.ack;
            let segment_size = TcpOptionElement::MaximumSegmentSize(self.mss as u16);
            options = vec![
                segment_size,
                TcpOptionElement::SelectiveAcknowledgementPermitted,
                TcpOptionElement::WindowScale(WINDOW_SCALE),
            ];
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
