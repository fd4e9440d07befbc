//! The receiving side of a stream: reassembly, and when and what to acknowledge.

use super::ranges::{Ranges, Run};
use super::{ACK_DELAY, ACK_TIMER, Acknowledgement, Fields, HEADERS, Segment, Tcp, Trigger};
use crate::cc::Echo;
use crate::host::{AckNoise, Io};
use crate::transport::TcpHeader;
use crate::transport::widen;
use paceline_core::messages::{Ecn, Envelope};
use paceline_core::units::Bytes;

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
    /// It begins with the first loss or mark. Until then timing has decided nothing, and stays exact.
    noise: Option<AckNoise>,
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
            noise: None,
        }
    }

    /// How many bytes have arrived with none missing before them.
    #[inline]
    pub fn received(&self) -> u64 {
        self.bytes
    }

    #[inline(always)]
    pub fn on_packet(&mut self, header: &TcpHeader, envelope: Envelope, io: &mut Io) {
        if let Some(segment) = header.segment() {
            self.on_segment(segment, envelope, io);
        } else if let Fields::Syn(syn) = &header.0 {
            io.send_handshake(syn.answer(), HEADERS);
        }
    }

    #[inline(always)]
    fn on_segment(&mut self, segment: Segment, envelope: Envelope, io: &mut Io) {
        let mut urgent = segment.push | segment.reduced;
        let marked = envelope.ecn() == Ecn::Marked;
        let echoing = marked | (self.echo == Echo::UntilHeard && self.echoing && !segment.reduced);
        if echoing != self.echoing {
            self.noise.get_or_insert_default();
            // What is still unacknowledged goes with the old echo (RFC 8257 section 3.2).
            if self.echo == Echo::EachPacket {
                self.flush(io);
            }
            urgent = true;
        }
        self.echoing = echoing;

        let number = widen(segment.number, self.next);
        if number == self.next && self.gaps.as_ref().is_none_or(|gaps| gaps.ahead.is_empty()) {
            self.next = number + 1;
            self.bytes = segment.end;
        } else if self.reassemble(number, segment.end) {
            // RFC 5681 section 4.2.
            urgent = true;
        } else {
            return self.report_duplicate(segment.number, io);
        }
        io.deliver(Bytes(envelope.size().0 - HEADERS.0));
        self.unacknowledged += 1;
        if urgent || self.unacknowledged >= self.ack_every {
            let trigger = if segment.resent {
                Trigger::LaterCopy
            } else {
                Trigger::FirstCopy
            };
            self.acknowledge(trigger, self.blocks(), io);
        } else if self.unacknowledged == 1 {
            io.set_timer_at(ACK_TIMER, io.now() + ACK_DELAY);
        }
    }

    #[cold]
    fn report_duplicate(&mut self, number: u32, io: &mut Io) {
        self.acknowledge(
            Trigger::Duplicate,
            [(number, number.wrapping_add(1)), self.blocks()[0]],
            io,
        );
    }

    /// Takes a segment while there is a gap, and says whether it is new.
    #[inline(never)]
    fn reassemble(&mut self, number: u64, bytes: u64) -> bool {
        self.noise.get_or_insert_default();
        let mut new = false;
        if number >= self.next {
            let Gaps { ahead, recent } = &mut **self.gaps.get_or_insert_default();
            let Run { start, end, .. } = ahead.insert(
                Run {
                    start: number,
                    end: number + 1,
                    bytes,
                },
                |_| new = true,
            );
            if let Some(run) = ahead.take_reached(self.next) {
                self.next = run.end;
                self.bytes = run.bytes;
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
            self.acknowledge(Trigger::FirstCopy, self.blocks(), io);
        }
    }

    /// The same after the host has restarted, when it says nothing of the round trip.
    pub fn restart(&mut self, io: &mut Io) {
        if self.unacknowledged > 0 {
            self.acknowledge(Trigger::Restart, self.blocks(), io);
        }
    }

    #[inline(always)]
    fn blocks(&self) -> [(u32, u32); 2] {
        self.gaps.as_ref().map_or([(0, 0); 2], |gaps| {
            gaps.recent.map(|(start, end)| (start as u32, end as u32))
        })
    }

    #[inline(always)]
    fn acknowledge(&mut self, trigger: Trigger, blocks: [(u32, u32); 2], io: &mut Io) {
        self.unacknowledged = 0;
        io.cancel_timer(ACK_TIMER);
        let ack = TcpHeader::from(Acknowledgement {
            next: self.next as u32,
            blocks,
            marked: self.echoing,
            trigger,
        });
        match &mut self.noise {
            Some(noise) => io.send_with_noise(ack, HEADERS, noise),
            None => io.send(ack, HEADERS),
        }
    }
}
