//! The FIFO port that needs no event of its own: one event for each hop.
//!
//! It keeps the departures of the latest packets. More than `n` packets wait exactly if the one
//! that came `n` before the newest has not left, so no loop is needed to find the queue's length.

use super::{Backlog, Counters, Transmitter};
use crate::events::kernel::Kernel;
use crate::messages::{Envelope, prefetch};
use crate::network::Fifo;
use crate::units::{Amount, Bytes, Rate, Time};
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
    /// A ring whose length is a power of two, and at least two more than the longest queue. The transmitter's count
    /// of packets is the next place in it.
    departures: Box<[Time]>,
    pub longest: u32,
    limit: u32,
    ecn: u32,
    /// Its spare values tell the kinds of port apart, which saves a word.
    counts_bytes: bool,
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
            longest: 0,
            counts_bytes,
            limit: limit.packets,
            ecn: ecn.packets,
            byte_count,
        }
    }

    /// The place in the ring of the packet that came `back` places before the next one to be accepted.
    #[inline(always)]
    fn place(&self, back: usize, counters: &Counters) -> usize {
        (counters.packets as usize).wrapping_sub(back) & self.departures.len().wrapping_sub(1)
    }

    #[inline(always)]
    pub fn departure(&self, back: usize, counters: &Counters) -> Time {
        let departure = self.departures.get(self.place(back, counters));
        departure.copied().unwrap_or_default()
    }

    /// Asks for the parts of the ring that the next packets will read.
    #[inline]
    pub fn warm(&self, counters: &Counters) {
        for back in [0, self.ecn.min(self.longest), self.longest] {
            let back = back as usize;
            prefetch(&self.departures, self.place(back, counters));
            prefetch(&self.departures, self.place(back.wrapping_sub(8), counters));
        }
    }

    /// Takes a packet into the queue and marks it if need be. Returns when it leaves, unless it is dropped.
    ///
    /// The transmitter must then send it.
    #[inline(always)]
    pub fn accept(
        &mut self,
        transmitter: &mut Transmitter,
        envelope: &mut Envelope,
        kernel: &mut Kernel,
    ) -> Option<Time> {
        let now = kernel.now;
        let start = transmitter.free_at.max(now);
        while self.departures.is_empty() {
            self.grow(&transmitter.counters);
        }
        let ring = &mut self.departures[..];
        let tail = transmitter.counters.packets as usize;
        let longest = self.longest as usize;
        let mask = ring.len() - 1;
        ring[tail & mask] = start;
        let mut marked = ring[tail.wrapping_sub((self.ecn as usize).min(longest + 1)) & mask] > now;
        let is_longest = ring[tail.wrapping_sub(longest) & mask] > now;
        if is_longest || self.counts_bytes {
            marked |= self.admit(start, *envelope, is_longest, transmitter, kernel)?;
        }
        let counters = &mut transmitter.counters;
        counters.marks += u64::from(envelope.mark_if(marked));
        counters
            .waiting
            .add(1, Time::from_picos(start.as_picos() - now.as_picos()));
        Some(start)
    }

    /// Decides on the packet at the tail. Returns whether its bytes call for a mark, unless it is dropped.
    #[cold]
    #[inline(never)]
    fn admit(
        &mut self,
        start: Time,
        envelope: Envelope,
        is_longest: bool,
        transmitter: &mut Transmitter,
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
            || (is_longest && self.longest >= self.limit)
        {
            transmitter.count_refusal(Fifo::FULL, envelope, kernel.now, kernel);
            return None;
        }
        let marked = count.is_some_and(|(bytes, count)| {
            count.packets.push_back(packet);
            count.bytes = bytes;
            bytes > count.ecn
        });
        self.longest += u32::from(is_longest);
        if self.longest as usize + 2 > self.departures.len() {
            self.grow(&transmitter.counters);
        }
        Some(marked)
    }

    #[cold]
    fn grow(&mut self, counters: &Counters) {
        let mut ring = vec![Time::ZERO; (2 * self.departures.len()).max(2)];
        let mask = ring.len() - 1;
        for back in 0..self.departures.len() {
            let place = (counters.packets as usize).wrapping_sub(back) & mask;
            ring[place] = self.departure(back, counters);
        }
        self.departures = ring.into();
    }

    #[inline(always)]
    pub fn has_room(&mut self, transmitter: &Transmitter, envelope: Envelope, now: Time) -> bool {
        (self.longest < self.limit && !self.counts_bytes)
            || self.has_room_near_limit(transmitter, envelope, now)
    }

    #[inline(never)]
    fn has_room_near_limit(
        &mut self,
        transmitter: &Transmitter,
        envelope: Envelope,
        now: Time,
    ) -> bool {
        let full = self.longest >= self.limit
            && (self.limit == 0
                || self.departure(self.limit as usize, &transmitter.counters) > now);
        let too_large = self
            .byte_count
            .as_mut()
            .is_some_and(|count| count.after(now) + envelope.size().0 > count.limit);
        !(full || too_large) || transmitter.free_at <= now
    }

    /// How many packets leave the queue after `time`.
    pub fn length(&self, time: Time, counters: &Counters) -> u64 {
        let mut waiting = 0;
        let mut gone = self.departures.len();
        while waiting + 1 < gone {
            let middle = (waiting + gone) / 2;
            if self.departure(middle, counters) > time {
                waiting = middle
            } else {
                gone = middle
            }
        }
        waiting as u64
    }

    pub fn next_departure(&self, transmitter: &Transmitter, now: Time) -> Time {
        match self.length(now, &transmitter.counters) {
            0 => transmitter.free_at.max(now),
            waiting => self.departure(waiting as usize, &transmitter.counters),
        }
    }

    /// The packets that leave the queue at `now` or later.
    pub fn backlog_before(&mut self, transmitter: &Transmitter, now: Time) -> Backlog {
        let just_before = now.saturating_sub(Time::TICK);
        let packets = self.length(just_before, &transmitter.counters);
        let bytes = match &mut self.byte_count {
            Some(count) => count.after(just_before),
            None => self.bytes_of_latest(packets, transmitter),
        };
        Backlog { packets, bytes }
    }

    /// The bytes of so many of the latest packets, which wait, by the time that they will take.
    fn bytes_of_latest(&self, packets: u64, transmitter: &Transmitter) -> u64 {
        if packets == 0 {
            return 0;
        }
        let first = self.departure(packets as usize, &transmitter.counters);
        let on_wire = transmitter
            .line_rate()
            .bytes_in(transmitter.free_at - first);
        on_wire - packets * u64::from(transmitter.overhead)
    }

    /// One that is out of reach, if it has none.
    pub fn ecn_threshold(&self) -> Amount {
        match &self.byte_count {
            Some(count) if count.ecn < u64::MAX => Amount::Bytes(Bytes(count.ecn)),
            _ => Amount::Packets(self.ecn.into()),
        }
    }

    pub fn set_ecn_threshold(&mut self, threshold: Amount, transmitter: &Transmitter, now: Time) {
        let ecn = Bound::new(Some(threshold));
        self.ecn = ecn.packets;
        if ecn.bytes < u64::MAX && !self.counts_bytes {
            self.begin_counting_bytes(transmitter, now);
        }
        if let Some(count) = &mut self.byte_count {
            count.ecn = ecn.bytes;
        }
    }

    fn begin_counting_bytes(&mut self, transmitter: &Transmitter, now: Time) {
        let backlog = self.backlog_before(transmitter, now);
        let bytes_from = |back| self.bytes_of_latest(back, transmitter);
        let packet = |back: u64| Waiting {
            leaves_at: self.departure(back as usize, &transmitter.counters),
            size: (bytes_from(back) - bytes_from(back - 1)) as u32,
        };
        self.byte_count = Some(Box::new(ByteCount {
            packets: (1..=backlog.packets).rev().map(packet).collect(),
            bytes: backlog.bytes,
            limit: u64::MAX,
            ecn: u64::MAX,
        }));
        self.counts_bytes = true;
    }

    /// Takes off what has been counted in advance for the packets that leave at `now` or later.
    pub fn take_off_future(
        &mut self,
        transmitter: &Transmitter,
        now: Time,
        counters: &mut Counters,
    ) {
        let Backlog { packets, bytes } = self.backlog_before(transmitter, now);
        for back in 1..=packets as usize {
            counters
                .waiting
                .take_off(1, self.departure(back, &transmitter.counters) - now);
        }
        counters.packets -= packets;
        counters.bytes -= bytes;
    }
}
