//! The FIFO port that needs no event of its own: one event for each hop.
//!
//! It keeps the departures of the latest packets. More than `n` packets wait exactly if the one
//! that came `n` before the newest has not left, so no loop is needed to find the queue's length.

use super::{Counters, Transmitter};
use crate::events::kernel::Kernel;
use crate::messages::{Envelope, prefetch};
use crate::network::Fifo;
use crate::units::{Amount, Rate, Time};
use std::collections::VecDeque;

#[derive(Clone, Copy)]
struct Waiting {
    leaves_at: Time,
    size: u32,
}

/// A limit or a threshold. It is given in one unit, and is out of reach in the other.
struct Bound {
    packets: u32,
    bytes: u64,
}

impl Bound {
    fn new(amount: Option<Amount>) -> Self {
        let mut bound = Self {
            packets: u32::MAX,
            bytes: u64::MAX,
        };
        match amount {
            Some(Amount::Packets(packets)) => {
                bound.packets = packets.try_into().unwrap_or(u32::MAX)
            }
            Some(Amount::Bytes(bytes)) => bound.bytes = bytes.0,
            None => {}
        }
        bound
    }
}

/// The bytes that wait, which most queues need not keep track of.
struct ByteCount {
    /// Those that have left go lazily.
    packets: VecDeque<Waiting>,
    bytes: u64,
    limit: u64,
    ecn: u64,
}

impl ByteCount {
    /// The bytes that leave after `time`.
    #[inline]
    fn after(&mut self, time: Time) -> u64 {
        while let Some(packet) = self
            .packets
            .front()
            .filter(|packet| packet.leaves_at <= time)
        {
            self.bytes -= u64::from(packet.size);
            self.packets.pop_front();
        }
        self.bytes
    }
}

pub(super) struct Planned {
    /// A ring whose length is a power of two, and at least two more than the longest queue.
    departures: Box<[Time]>,
    /// How many packets have been accepted.
    tail: usize,
    limit: u32,
    ecn: u32,
    byte_count: Option<Box<ByteCount>>,
}

impl Planned {
    pub fn new(fifo: Fifo, rate: Rate) -> Self {
        let limit = Bound::new(Some(fifo.limit));
        let ecn = Bound::new(fifo.ecn);
        // At such a rate the bytes that wait cannot be told from the time that they will take.
        let counts_bytes =
            limit.bytes.min(ecn.bytes) < u64::MAX || rate.as_bps() > Rate::BYTE_PICOS;
        let byte_count = counts_bytes.then(|| {
            Box::new(ByteCount {
                packets: VecDeque::new(),
                bytes: 0,
                limit: limit.bytes,
                ecn: ecn.bytes,
            })
        });
        Self {
            departures: Box::default(),
            tail: 0,
            limit: limit.packets,
            ecn: ecn.packets,
            byte_count,
        }
    }

    /// The departure of the packet that came `back` places before the next one to be accepted.
    #[inline(always)]
    fn departure(&self, back: usize) -> Time {
        let index = self.tail.wrapping_sub(back) & self.departures.len().wrapping_sub(1);
        self.departures.get(index).copied().unwrap_or_default()
    }

    /// Reads the parts of the ring that the next packet will. The result means nothing.
    #[inline]
    pub fn warm(&self, longest: u64) {
        let backs = [
            0,
            (self.ecn as usize).min(longest as usize),
            longest as usize,
        ];
        let mask = self.departures.len().wrapping_sub(1);
        for back in backs {
            prefetch(&self.departures, self.tail.wrapping_sub(back) & mask);
            prefetch(
                &self.departures,
                self.tail.wrapping_sub(back).wrapping_add(8) & mask,
            );
        }
    }

    /// Takes a packet into the queue and marks it if need be. Returns when it leaves, unless it is dropped.
    #[inline(always)]
    pub fn accept(
        &mut self,
        transmitter: &mut Transmitter,
        envelope: &mut Envelope,
        kernel: &mut Kernel,
    ) -> Option<Time> {
        let now = kernel.now;
        let counters = &mut transmitter.counters;
        let start = transmitter.line.free_at.max(now);
        while self.departures.is_empty() {
            self.grow();
        }
        let ring = &mut self.departures[..];
        let tail = self.tail;
        let longest = counters.longest as usize;
        let mask = ring.len() - 1;
        ring[tail & mask] = start;
        let mut marked = ring[tail.wrapping_sub((self.ecn as usize).min(longest + 1)) & mask] > now;
        let is_longest = ring[tail.wrapping_sub(longest) & mask] > now;
        if is_longest || self.byte_count.is_some() {
            marked |= self.admit(start, *envelope, is_longest, counters, kernel)?;
        }
        counters.marks += u64::from(envelope.mark_if(marked));
        counters
            .waiting
            .add(1, Time::from_picos(start.as_picos() - now.as_picos()));
        self.tail = tail + 1;
        Some(start)
    }

    /// Decides on the packet at the tail. Returns whether its bytes call for a mark, unless it is dropped.
    #[inline(never)]
    fn admit(
        &mut self,
        start: Time,
        envelope: Envelope,
        is_longest: bool,
        counters: &mut Counters,
        kernel: &mut Kernel,
    ) -> Option<bool> {
        let packet = Waiting {
            leaves_at: start,
            size: envelope.size().0 as u32,
        };
        let count = self.byte_count.as_mut().filter(|_| start > kernel.now);
        let count = count.map(|count| (count.after(kernel.now) + u64::from(packet.size), count));
        if count
            .as_ref()
            .is_some_and(|(bytes, count)| *bytes > count.limit)
            || (is_longest && counters.longest >= self.limit.into())
        {
            counters.drops += 1;
            kernel.count_drop(Fifo::FULL, envelope, kernel.now);
            return None;
        }
        let marked = count.is_some_and(|(bytes, count)| {
            count.packets.push_back(packet);
            count.bytes = bytes;
            bytes > count.ecn
        });
        counters.longest += u64::from(is_longest);
        if counters.longest as usize + 2 > self.departures.len() {
            self.grow();
        }
        Some(marked)
    }

    #[cold]
    fn grow(&mut self) {
        let mut ring = vec![Time::ZERO; (2 * self.departures.len()).max(2)];
        let mask = ring.len() - 1;
        for back in 0..self.departures.len() {
            ring[self.tail.wrapping_sub(back) & mask] = self.departure(back);
        }
        self.departures = ring.into();
    }

    #[inline(always)]
    pub fn has_room(&mut self, transmitter: &Transmitter, envelope: Envelope, now: Time) -> bool {
        (transmitter.counters.longest < self.limit.into() && self.byte_count.is_none())
            || self.has_room_near_limit(transmitter, envelope, now)
    }

    #[inline(never)]
    fn has_room_near_limit(
        &mut self,
        transmitter: &Transmitter,
        envelope: Envelope,
        now: Time,
    ) -> bool {
        let limit = self.limit as usize;
        let full = transmitter.counters.longest >= limit as u64
            && (limit == 0 || self.departure(limit) > now);
        let too_large = self
            .byte_count
            .as_mut()
            .is_some_and(|count| count.after(now) + envelope.size().0 > count.limit);
        !(full || too_large) || transmitter.line.free_at <= now
    }

    /// How many packets leave the queue after `time`.
    pub fn length(&self, time: Time) -> u64 {
        let mut waiting = 0;
        let mut gone = self.departures.len();
        while waiting + 1 < gone {
            let middle = (waiting + gone) / 2;
            if self.departure(middle) > time {
                waiting = middle
            } else {
                gone = middle
            }
        }
        waiting as u64
    }

    pub fn next_departure(&self, transmitter: &Transmitter, now: Time) -> Time {
        match self.length(now) {
            0 => transmitter.line.free_at.max(now),
            waiting => self.departure(waiting as usize),
        }
    }

    /// Takes off what has been counted in advance for packets that leave the queue at `now` or later.
    pub fn take_off_future(
        &mut self,
        transmitter: &Transmitter,
        now: Time,
        counters: &mut Counters,
    ) {
        let just_before = now.saturating_sub(Time::TICK);
        let packets = self.length(just_before);
        let bytes = match &mut self.byte_count {
            Some(count) => count.after(just_before),
            None if packets == 0 => 0,
            None => {
                transmitter
                    .line
                    .bytes_since(self.departure(packets as usize))
                    - packets * u64::from(transmitter.overhead)
            }
        };
        for back in 1..=packets as usize {
            counters.waiting.take_off(1, self.departure(back) - now);
        }
        counters.packets -= packets;
        counters.bytes -= bytes;
    }
}
