//! What the sender knows of each segment that is not yet cumulatively acknowledged.
//!
//! Every operation takes constant time for each segment that it changes, whatever the window.

use super::Acknowledgement;
use super::ranges::{Ranges, Run};
use crate::transport::widen;
use paceline_core::messages::prefetch;
use paceline_core::units::Time;
use std::collections::VecDeque;

/// Two cache lines, which the next acknowledgements will read.
const SEGMENTS_AHEAD: usize = 8;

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
    /// Whether any copy of it was taken for lost.
    #[inline]
    pub fn was_given_up(&self) -> bool {
        self.again | (self.fate == Fate::Lost)
    }

    #[inline]
    pub fn precedes(&self, order: u32) -> bool {
        (self.order.wrapping_sub(order) as i32) < 0
    }
}

/// What a stream of full segments that arrive in order never needs.
#[derive(Default)]
struct Irregular {
    /// Where each segment that follows a short one begins in the stream.
    starts: VecDeque<(u64, u64)>,
    selective: Ranges,
    /// No first transmission before this one is still in flight.
    scanned: u64,
    /// Retransmissions, in the order of sending, each with its `order`.
    resent: VecDeque<(u64, u32)>,
    /// Segments to send again, in ascending order. Some may have arrived since.
    lost: VecDeque<u64>,
}

#[derive(Default)]
pub(super) struct Scoreboard {
    /// The first segment that is not cumulatively acknowledged, and the bytes before it.
    pub first: u64,
    pub acknowledged: u64,
    segments: VecDeque<Sent>,
    transmissions: u32,
    mss: u16,
    pub selectively_acked: u64,
    /// Bytes that are neither known to have arrived nor taken for lost.
    pub in_flight: u64,
    irregular: Option<Box<Irregular>>,
}

impl Scoreboard {
    pub fn new(mss: u16) -> Self {
        Self {
            mss,
            ..Self::default()
        }
    }

    /// Makes room for as much of a short stream as slow start from a window has in flight at once, and no more.
    pub fn expect(&mut self, bytes: u64, window: u64) {
        let segments = bytes.div_ceil(self.mss.into());
        let beyond_window = segments.saturating_sub(window / u64::from(self.mss));
        let most = segments - beyond_window.div_ceil(2);
        self.segments.reserve_exact(most.min(16) as usize);
    }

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
        self.irregular
            .as_ref()
            .is_some_and(|it| !it.selective.is_empty() || !it.resent.is_empty())
    }

    /// A segment that has been sent.
    pub fn piece(&self, number: u64) -> Option<Piece> {
        let length = self.entry(number)?.length;
        let latest = |it: &Irregular| {
            it.starts
                .range(..it.starts.partition_point(|start| start.0 <= number))
                .next_back()
                .copied()
        };
        let (known, start) = self
            .irregular
            .as_deref()
            .and_then(latest)
            .unwrap_or_default()
            .max((self.first, self.acknowledged));
        Some(Piece {
            number,
            end: start + (number - known) * u64::from(self.mss) + u64::from(length),
            length,
        })
    }

    #[inline]
    fn entry(&self, number: u64) -> Option<&Sent> {
        self.segments.get(number.wrapping_sub(self.first) as usize)
    }

    /// Records a transmission, of the next new segment or of an earlier one.
    #[inline(always)]
    pub fn on_send(
        &mut self,
        Piece {
            number,
            end,
            length,
        }: Piece,
        time: Time,
    ) {
        self.transmissions = self.transmissions.wrapping_add(1);
        self.in_flight += u64::from(length);
        if number < self.next() {
            return self.on_resend(number, time);
        }
        if self
            .segments
            .back()
            .is_some_and(|last| last.length != self.mss)
        {
            self.note_start(number, end - u64::from(length));
        }
        self.segments.push_back(Sent {
            time,
            order: self.transmissions,
            length,
            again: false,
            fate: Fate::InFlight,
        });
    }

    #[inline(never)]
    fn note_start(&mut self, number: u64, start: u64) {
        let starts = &mut self.irregular.get_or_insert_default().starts;
        starts.drain(..starts.partition_point(|start| start.0 <= self.first));
        starts.push_back((number, start));
    }

    #[inline(never)]
    fn on_resend(&mut self, number: u64, time: Time) {
        let entry = &mut self.segments[(number - self.first) as usize];
        // A probe repeats a segment that is not taken for lost, which must not be counted twice.
        let fate = if entry.fate == Fate::Lost {
            Fate::InFlight
        } else {
            entry.fate
        };
        self.in_flight -= if entry.fate == Fate::Lost {
            0
        } else {
            entry.length.into()
        };
        *entry = Sent {
            time,
            order: self.transmissions,
            again: true,
            fate,
            ..*entry
        };
        self.irregular
            .get_or_insert_default()
            .resent
            .push_back((number, self.transmissions));
    }

    /// Asks for the segment that is acknowledged next, and for the place of the next new one.
    #[inline]
    pub fn warm(&self) {
        let (older, newer) = self.segments.as_slices();
        let last = if newer.is_empty() { older } else { newer };
        prefetch(older, 0);
        prefetch(last, last.len());
    }

    /// Applies an acknowledgement, and calls `arrived` for each segment that it newly covers.
    #[inline(always)]
    pub fn on_ack(&mut self, ack: &Acknowledgement, mut arrived: impl FnMut(u64, &Sent)) {
        prefetch(self.segments.as_slices().0, SEGMENTS_AHEAD);
        let next = widen(ack.next, self.first);
        while self.first < next
            && let Some(sent) = self.segments.pop_front()
        {
            if sent.fate == Fate::Arrived {
                self.selectively_acked -= 1;
            } else {
                self.in_flight -= if sent.fate == Fate::InFlight {
                    sent.length.into()
                } else {
                    0
                };
                arrived(self.first, &sent);
            }
            self.first += 1;
            self.acknowledged += u64::from(sent.length);
        }
        if ack.blocks[0].0 != ack.blocks[0].1 || self.is_disordered() {
            self.on_blocks(ack, &mut arrived);
        }
    }

    #[inline(never)]
    fn on_blocks(&mut self, ack: &Acknowledgement, arrived: &mut dyn FnMut(u64, &Sent)) {
        let next = self.next();
        let selective = &mut self.irregular.get_or_insert_default().selective;
        while selective.take_reached(self.first).is_some() {}
        // The older block first, so that segments are told of in about the order in which they arrived.
        for &(start, end) in ack.blocks.iter().rev().filter(|(start, end)| start != end) {
            let start = widen(start, self.first).max(self.first);
            let end = widen(end, self.first).min(next);
            if start >= end {
                continue;
            }
            selective.insert(
                Run {
                    start,
                    end,
                    bytes: 0,
                },
                |number| {
                    let sent = &mut self.segments[(number - self.first) as usize];
                    match sent.fate {
                        Fate::Arrived => return,
                        Fate::InFlight => self.in_flight -= u64::from(sent.length),
                        Fate::Lost => {}
                    }
                    self.selectively_acked += 1;
                    arrived(number, sent);
                    sent.fate = Fate::Arrived;
                },
            );
        }
    }

    /// The segment in flight that was sent the earliest.
    pub fn oldest_in_flight(&mut self) -> Option<(u64, Sent)> {
        let Irregular {
            scanned, resent, ..
        } = &mut **self.irregular.get_or_insert_default();
        let entry = |number: u64| self.segments.get(number.wrapping_sub(self.first) as usize);
        *scanned = self.first.max(*scanned);
        while entry(*scanned).is_some_and(|sent| sent.again || sent.fate != Fate::InFlight) {
            *scanned += 1;
        }
        while let Some(&(number, order)) = resent.front()
            && entry(number).is_none_or(|sent| sent.order != order || sent.fate != Fate::InFlight)
        {
            resent.pop_front();
        }
        let candidates = [Some(*scanned), resent.front().map(|&(number, _)| number)];
        let in_flight = candidates
            .into_iter()
            .flatten()
            .filter_map(|number| Some((number, *entry(number)?)));
        in_flight.reduce(|a, b| if b.1.precedes(a.1.order) { b } else { a })
    }

    /// Takes a segment that is in flight for lost.
    pub fn mark_lost(&mut self, number: u64) {
        let sent = &mut self.segments[(number - self.first) as usize];
        let lost = &mut self.irregular.get_or_insert_default().lost;
        sent.fate = Fate::Lost;
        self.in_flight -= u64::from(sent.length);
        if lost.back().is_none_or(|&last| last < number) {
            lost.push_back(number);
        } else {
            lost.insert(lost.partition_point(|&other| other < number), number);
        }
    }

    /// Takes all that has not arrived for lost, and returns how many segments that is.
    pub fn mark_all_lost(&mut self) -> u64 {
        let Irregular { lost, resent, .. } = &mut **self.irregular.get_or_insert_default();
        lost.clear();
        resent.clear();
        for (number, sent) in (self.first..)
            .zip(&mut self.segments)
            .filter(|(_, sent)| sent.fate != Fate::Arrived)
        {
            sent.fate = Fate::Lost;
            lost.push_back(number);
        }
        self.in_flight = 0;
        lost.len() as u64
    }

    /// Takes all that was taken for lost to be in flight again.
    pub fn unmark_lost(&mut self) {
        let Irregular {
            lost,
            resent,
            scanned,
            ..
        } = &mut **self.irregular.get_or_insert_default();
        for number in lost.drain(..) {
            let sent = self
                .segments
                .get_mut(number.wrapping_sub(self.first) as usize);
            let Some(sent) = sent.filter(|sent| sent.fate == Fate::Lost) else {
                continue;
            };
            sent.fate = Fate::InFlight;
            self.in_flight += u64::from(sent.length);
            *scanned = number.min(*scanned);
            if sent.again {
                resent.push_back((number, sent.order));
            }
        }
        resent
            .make_contiguous()
            .sort_by_key(|&(_, order)| order.wrapping_sub(self.transmissions) as i32);
    }

    /// When the lowest segment outstanding was last sent, and the highest.
    pub fn first_and_last_sent(&self) -> Option<(Time, Time)> {
        Some((self.segments.front()?.time, self.segments.back()?.time))
    }

    /// The lowest segment that needs sending again.
    #[inline]
    pub fn first_lost(&mut self) -> Option<Piece> {
        while let Some(&number) = self.irregular.as_ref()?.lost.front() {
            if self
                .entry(number)
                .is_some_and(|sent| sent.fate == Fate::Lost)
            {
                return self.piece(number);
            }
            self.irregular.as_mut()?.lost.pop_front();
        }
        None
    }
}
