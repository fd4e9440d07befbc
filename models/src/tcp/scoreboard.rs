//! What the sender knows of each segment that is not yet cumulatively acknowledged.
//!
//! Every operation takes constant time for each segment that it changes, whatever the window.

use super::Acknowledgement;
use super::ranges::{Ranges, Run};
use super::wire::widen;
use paceline_core::Time;
use std::collections::VecDeque;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Fate {
    InFlight,
    Lost,
    Arrived,
}

/// A segment's latest transmission. It is read a round trip after it was written, so it is kept small.
#[derive(Clone, Copy)]
pub(super) struct Sent {
    pub time: Time,
    /// Counts transmissions, to order those of one instant. It wraps.
    pub order: u32,
    pub length: u16,
    pub again: bool,
    fate: Fate,
}

/// A segment that could be sent.
#[derive(Clone, Copy)]
pub(super) struct Piece {
    pub number: u64,
    /// The stream's length at the end of the segment.
    pub end: u64,
    pub length: u16,
}

impl Sent {
    #[inline]
    pub fn precedes(&self, order: u32) -> bool {
        (self.order.wrapping_sub(order) as i32) < 0
    }
}

#[derive(Default)]
pub(super) struct Scoreboard {
    /// The first segment that is not cumulatively acknowledged.
    pub first: u64,
    segments: VecDeque<Sent>,
    ends: VecDeque<u64>,
    transmissions: u32,
    selective: Ranges,
    pub selectively_acked: u64,
    /// Bytes that are neither known to have arrived nor taken for lost.
    pub in_flight: u64,
    /// No first transmission before this one is still in flight.
    scanned: u64,
    /// Retransmissions, in the order of sending, each with its `order`.
    resent: VecDeque<(u64, u32)>,
    /// Segments to send again, in ascending order. Some may have arrived since.
    lost: VecDeque<u64>,
}

impl Scoreboard {
    /// The number of the next new segment.
    #[inline]
    pub fn next(&self) -> u64 {
        self.first + self.segments.len() as u64
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.segments.is_empty()
    }

    /// Whether anything has arrived out of order or been sent again.
    #[inline]
    pub fn is_disordered(&self) -> bool {
        !self.selective.is_empty() || !self.resent.is_empty()
    }

    /// The stream's length up to the first unacknowledged segment, if there is one.
    #[inline]
    pub fn acknowledged_bytes(&self) -> Option<u64> {
        self.piece(self.first).map(|piece| piece.end - u64::from(piece.length))
    }

    /// A segment that has been sent.
    pub fn piece(&self, number: u64) -> Option<Piece> {
        let length = self.entry(number)?.length;
        Some(Piece { number, end: self.ends[(number - self.first) as usize], length })
    }

    #[inline]
    fn entry(&self, number: u64) -> Option<&Sent> {
        self.segments.get(number.wrapping_sub(self.first) as usize)
    }

    /// Records a transmission, of the next new segment or of an earlier one.
    #[inline(always)]
    pub fn on_send(&mut self, Piece { number, end, length }: Piece, time: Time) {
        self.transmissions = self.transmissions.wrapping_add(1);
        let sent = Sent {
            time,
            order: self.transmissions,
            length,
            again: number < self.next(),
            fate: Fate::InFlight,
        };
        self.in_flight += u64::from(length);
        if sent.again {
            self.on_resend(number, sent);
        } else {
            self.segments.push_back(sent);
            self.ends.push_back(end);
        }
    }

    fn on_resend(&mut self, number: u64, sent: Sent) {
        let entry = &mut self.segments[(number - self.first) as usize];
        // A probe repeats a segment that is not taken for lost, which must not be counted twice.
        let fate = if entry.fate == Fate::Lost { Fate::InFlight } else { entry.fate };
        self.in_flight -= if entry.fate == Fate::Lost { 0 } else { sent.length.into() };
        *entry = Sent { fate, ..sent };
        self.resent.push_back((number, sent.order));
    }

    /// Applies an acknowledgement, and calls `arrived` for each segment that it newly covers.
    #[inline(always)]
    pub fn on_ack(&mut self, ack: &Acknowledgement, mut arrived: impl FnMut(u64, &Sent)) {
        let next = widen(ack.next, self.first);
        while self.first < next
            && let Some(sent) = self.segments.pop_front()
        {
            self.ends.pop_front();
            if sent.fate == Fate::Arrived {
                self.selectively_acked -= 1;
            } else {
                self.in_flight -= if sent.fate == Fate::InFlight { sent.length.into() } else { 0 };
                arrived(self.first, &sent);
            }
            self.first += 1;
        }
        if ack.blocks[0].0 != ack.blocks[0].1 || !self.selective.is_empty() {
            self.on_blocks(ack, &mut arrived);
        }
    }

    #[inline(never)]
    fn on_blocks(&mut self, ack: &Acknowledgement, arrived: &mut dyn FnMut(u64, &Sent)) {
        while self.selective.take_reached(self.first).is_some() {}
        // The older block first, so that segments are told of in about the order in which they arrived.
        for &(start, end) in { ack.blocks }.iter().rev().filter(|(start, end)| start != end) {
            let (start, end) =
                (widen(start, self.first).max(self.first), widen(end, self.first).min(self.next()));
            if start >= end {
                continue;
            }
            self.selective.insert(Run { start, end, bytes: 0 }, |number| {
                let sent = &mut self.segments[(number - self.first) as usize];
                match std::mem::replace(&mut sent.fate, Fate::Arrived) {
                    Fate::Arrived => return,
                    Fate::InFlight => self.in_flight -= u64::from(sent.length),
                    Fate::Lost => {}
                }
                self.selectively_acked += 1;
                arrived(number, sent);
            });
        }
    }

    /// The segment in flight that was sent the earliest.
    pub fn oldest_in_flight(&mut self) -> Option<(u64, Sent)> {
        self.scanned = self.scanned.max(self.first);
        while self.entry(self.scanned).is_some_and(|sent| sent.again || sent.fate != Fate::InFlight) {
            self.scanned += 1;
        }
        while let Some(&(number, order)) = self.resent.front()
            && self.entry(number).is_none_or(|sent| sent.order != order || sent.fate != Fate::InFlight)
        {
            self.resent.pop_front();
        }
        let candidates = [Some(self.scanned), self.resent.front().map(|&(number, _)| number)];
        let in_flight =
            candidates.into_iter().flatten().filter_map(|number| Some((number, *self.entry(number)?)));
        in_flight.reduce(|a, b| if b.1.precedes(a.1.order) { b } else { a })
    }

    /// Takes a segment that is in flight for lost.
    pub fn mark_lost(&mut self, number: u64) {
        let sent = &mut self.segments[(number - self.first) as usize];
        sent.fate = Fate::Lost;
        self.in_flight -= u64::from(sent.length);
        if self.lost.back().is_none_or(|&last| last < number) {
            self.lost.push_back(number);
        } else {
            self.lost.insert(self.lost.partition_point(|&other| other < number), number);
        }
    }

    /// Takes all that is in flight for lost.
    pub fn mark_all_lost(&mut self) {
        self.lost.clear();
        self.resent.clear();
        for (number, sent) in
            (self.first..).zip(&mut self.segments).filter(|(_, sent)| sent.fate != Fate::Arrived)
        {
            sent.fate = Fate::Lost;
            self.lost.push_back(number);
        }
        self.in_flight = 0;
    }

    /// The lowest segment that needs sending again.
    #[inline]
    pub fn first_lost(&mut self) -> Option<Piece> {
        while let Some(&number) = self.lost.front() {
            if self.entry(number).is_some_and(|sent| sent.fate == Fate::Lost) {
                return self.piece(number);
            }
            self.lost.pop_front();
        }
        None
    }
}
