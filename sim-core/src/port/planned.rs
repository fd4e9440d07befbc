//! The FIFO port that needs no event of its own: one event for each hop.

use super::{Counters, Outlet};
use crate::kernel::Kernel;
use crate::payload::Payload;
use crate::{Amount, Envelope, Fifo, Time};
use std::collections::VecDeque;

/// An [`Amount`] in a form that is tested without a branch.
#[derive(Clone, Copy)]
struct Threshold {
    packets: u64,
    bytes: u64,
}

impl Threshold {
    fn new(amount: Option<Amount>) -> Self {
        match amount {
            Some(Amount::Packets(packets)) => Self { packets, bytes: u64::MAX },
            Some(Amount::Bytes(bytes)) => Self { packets: u64::MAX, bytes: bytes.0 },
            None => Self { packets: u64::MAX, bytes: u64::MAX },
        }
    }

    #[inline(always)]
    fn is_exceeded_by(self, packets: u64, bytes: u64) -> bool {
        (packets > self.packets) | (bytes > self.bytes)
    }
}

pub(super) struct Planned {
    /// When each accepted packet leaves the queue, and its size. Those that have left go lazily.
    waiting: VecDeque<(Time, u32)>,
    bytes: u64,
    limit: Threshold,
    ecn: Threshold,
}

impl Planned {
    pub fn new(fifo: Fifo) -> Self {
        let (limit, ecn) = (Threshold::new(Some(fifo.limit)), Threshold::new(fifo.ecn));
        Self { waiting: VecDeque::new(), bytes: 0, limit, ecn }
    }

    #[inline(always)]
    pub fn length(&mut self, now: Time) -> u64 {
        while let Some(&(departure, size)) = self.waiting.front()
            && departure <= now
        {
            self.waiting.pop_front();
            self.bytes -= u64::from(size);
        }
        self.waiting.len() as u64
    }

    #[inline(always)]
    pub fn send(
        &mut self,
        outlet: &mut Outlet,
        mut envelope: Envelope,
        payload: Payload,
        kernel: &mut Kernel,
    ) {
        let now = kernel.now;
        let start = outlet.line.free_at.max(now);
        if start > now {
            let (packets, bytes) = (self.length(now) + 1, self.bytes + u64::from(envelope.size));
            let counters = &mut outlet.counters;
            if self.limit.is_exceeded_by(packets, bytes) {
                counters.drops += 1;
                return kernel.tally.drop(Fifo::FULL);
            }
            counters.marks += u64::from(envelope.mark_if(self.ecn.is_exceeded_by(packets, bytes)));
            counters.waiting += u128::from(start.saturating_sub(now).as_picos());
            counters.longest = counters.longest.max(packets);
            self.waiting.push_back((start, envelope.size));
            self.bytes = bytes;
        }
        let finish = outlet.occupy(start, envelope);
        outlet.launch(start, finish, envelope, payload, kernel);
    }

    #[inline(always)]
    pub fn has_room(&mut self, outlet: &Outlet, envelope: Envelope, now: Time) -> bool {
        outlet.line.free_at <= now
            || !self.limit.is_exceeded_by(self.length(now) + 1, self.bytes + u64::from(envelope.size))
    }

    pub fn next_departure(&mut self, outlet: &Outlet, now: Time) -> Time {
        self.length(now);
        self.waiting.front().map_or(outlet.line.free_at.max(now), |&(departure, _)| departure)
    }

    /// What has been counted in advance for packets that leave the queue at `now` or later.
    pub fn still_to_come(&mut self, now: Time) -> Counters {
        let packets = self.length(now.saturating_sub(Time::TICK));
        let waiting =
            self.waiting.iter().map(|&(departure, _)| u128::from((departure - now).as_picos())).sum();
        Counters { packets, bytes: self.bytes, waiting, longest: packets, ..Counters::default() }
    }
}
