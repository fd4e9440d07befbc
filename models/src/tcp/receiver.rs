//! The receiving side of a stream: reassembly, and when and what to acknowledge.

use super::ranges::{Ranges, Run};
use super::wire::widen;
use super::{ACK_DELAY, ACK_TIMER, Acknowledgement, HEADERS, Segment, Tcp};
use crate::cc::Echo;
use crate::{Body, Io};
use paceline_core::{Bytes, Ecn, Envelope};

/// What has arrived out of order.
#[derive(Default)]
struct Gaps {
    ahead: Ranges,
    /// The runs that segments most lately arrived in, the latest first.
    recent: [(u64, u64); 2],
}

pub(crate) struct Receiver {
    next: u64,
    bytes: u64,
    gaps: Option<Box<Gaps>>,
    unacknowledged: u32,
    ack_every: u32,
    echo: Echo,
    echoing: bool,
}

impl Receiver {
    pub fn new(tcp: &Tcp) -> Self {
        Self {
            next: 0,
            bytes: 0,
            gaps: None,
            unacknowledged: 0,
            ack_every: tcp.0.settings.ack_every,
            echo: tcp.0.needs.echo,
            echoing: false,
        }
    }

    /// How many bytes have arrived with none missing before them.
    #[inline]
    pub fn received(&self) -> u64 {
        self.bytes
    }

    #[inline(always)]
    pub fn on_packet(&mut self, body: &Body, envelope: Envelope, io: &mut Io) {
        match *body {
            Body::Segment(segment) => self.on_segment(segment, envelope.ecn() == Ecn::Marked, io),
            Body::Syn { sent, .. } => io.send_or_hold(Body::SynAck { echo: sent }, HEADERS),
            _ => {}
        }
    }

    #[inline(always)]
    fn on_segment(&mut self, segment: Segment, marked: bool, io: &mut Io) {
        let mut urgent = segment.push | segment.reduced;
        let echoing = marked | (self.echo == Echo::UntilHeard && self.echoing && !segment.reduced);
        if self.ack_every > 1 && echoing != self.echoing {
            // What is still unacknowledged goes with the old echo (RFC 8257 section 3.2).
            if self.echo == Echo::EachPacket {
                self.flush(io);
            }
            urgent = true;
        }
        self.echoing = echoing;

        let (number, before) = (widen(segment.number, self.next), self.bytes);
        let mut duplicate = false;
        if number == self.next && self.gaps.as_ref().is_none_or(|gaps| gaps.ahead.is_empty()) {
            (self.next, self.bytes) = (number + 1, segment.end);
        } else {
            // RFC 5681 section 4.2.
            urgent = true;
            duplicate = !self.reassemble(number, segment.end);
        }
        if self.bytes > before {
            io.deliver(Bytes(self.bytes - before));
        }
        self.unacknowledged += 1;
        if urgent || self.unacknowledged >= self.ack_every {
            self.acknowledge(duplicate, io);
        } else if self.unacknowledged == 1 {
            io.set_timer(ACK_TIMER, io.now() + ACK_DELAY);
        }
    }

    /// Takes a segment while there is a gap, and says whether it is new.
    #[inline(never)]
    fn reassemble(&mut self, number: u64, bytes: u64) -> bool {
        let mut new = false;
        if number >= self.next {
            let Gaps { ahead, recent } = &mut **self.gaps.get_or_insert_default();
            let Run { start, end, .. } =
                ahead.insert(Run { start: number, end: number + 1, bytes }, |_| new = true);
            if let Some(run) = ahead.take_reached(self.next) {
                (self.next, self.bytes) = (run.end, run.bytes);
            }
            let apart = |&(other, other_end): &(u64, u64)| other_end < start || other > end;
            let mut blocks = [(start, end)]
                .into_iter()
                .chain((*recent).into_iter().filter(apart))
                .filter(|block| block.1 > self.next);
            *recent = [(); 2].map(|()| blocks.next().unwrap_or((0, 0)));
        }
        new
    }

    /// Sends the acknowledgement that is being held back, if there is one.
    #[inline(never)]
    pub fn flush(&mut self, io: &mut Io) {
        if self.unacknowledged > 0 {
            self.acknowledge(false, io);
        }
    }

    #[inline(always)]
    fn acknowledge(&mut self, duplicate: bool, io: &mut Io) {
        self.unacknowledged = 0;
        io.cancel_timer(ACK_TIMER);
        let blocks = self
            .gaps
            .as_ref()
            .map_or([(0, 0); 2], |gaps| gaps.recent.map(|(start, end)| (start as u32, end as u32)));
        io.send_or_hold(
            Body::Ack(Acknowledgement { next: self.next as u32, blocks, marked: self.echoing, duplicate }),
            HEADERS,
        );
    }
}
