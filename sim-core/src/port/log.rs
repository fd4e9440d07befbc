//! What the ports of one node have done in each interval of the run's history.

use super::{PortKind, PortState};
use crate::messages::{prefetch, prefetch_all};
use crate::stats::PortInterval;
use crate::units::Time;
use serde::{Deserialize, Serialize};
use std::slice;

#[derive(Clone, Copy, Default)]
struct Earlier {
    /// The port's totals when it was last read. The low bits of a count are enough to tell how it has grown.
    busy: Time,
    paused: Time,
    drops: u32,
    marks: u32,
    /// Its longest queue in the open interval before the warm-up ended, and in all closed ones since then.
    longest_in_warmup: u32,
    longest_measured: u32,
}

/// The intervals in which a port was not idle, one after another in postcard's format.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct PortRecords(Vec<u8>);

impl PortRecords {
    pub fn of(&self, port: u32) -> impl Iterator<Item = (u32, PortInterval)> {
        let mut rest = &self.0[..];
        let records = std::iter::from_fn(move || {
            let (record, after) =
                postcard::take_from_bytes::<(u32, u32, PortInterval)>(rest).ok()?;
            rest = after;
            Some(record)
        });
        records
            .filter(move |record| record.0 == port)
            .map(|(_, interval, figures)| (interval, figures))
    }
}

pub(crate) struct PortLog {
    /// The interval that is being recorded.
    pub open: u32,
    earlier: Box<[Earlier]>,
    records: PortRecords,
}

impl PortLog {
    pub fn new(ports: usize) -> Self {
        Self {
            open: 0,
            earlier: vec![Earlier::default(); ports].into(),
            records: PortRecords::default(),
        }
    }

    /// Ends the open interval just before `now`. The ports must have caught up.
    pub fn close_interval(&mut self, ports: &mut [PortState], now: Time) {
        ports.iter().for_each(PortState::warm_reading);
        for ((port, earlier), index) in ports.iter_mut().zip(&mut self.earlier).zip(0u32..) {
            let totals = port.reading(now);
            let before = *earlier;
            earlier.busy = totals.busy;
            earlier.paused = totals.paused;
            earlier.drops = totals.drops as u32;
            earlier.marks = totals.marks as u32;
            let interval = PortInterval {
                busy: totals.busy.saturating_sub(before.busy),
                paused: totals.paused.saturating_sub(before.paused),
                drops: earlier.drops.wrapping_sub(before.drops).into(),
                marks: earlier.marks.wrapping_sub(before.marks).into(),
                queue_max_packets: totals
                    .queue_max_packets
                    .max(std::mem::take(&mut earlier.longest_in_warmup)),
                queue_bytes: totals.queue_bytes,
            };
            earlier.longest_measured = earlier.longest_measured.max(totals.queue_max_packets);
            if totals.queue_max_packets > 0 {
                port.forget_longest(now);
            }
            if interval != PortInterval::default() {
                postcard::to_extend(&(index, self.open, interval), &mut self.records.0)
                    .expect("numbers can be written");
            }
        }
        self.open += 1;
    }

    /// Must be called before the ports forget their longest queues, as the warm-up ends.
    pub fn end_warmup(&mut self, ports: &mut [PortState]) {
        for (port, earlier) in ports.iter_mut().zip(&mut self.earlier) {
            earlier.longest_in_warmup = *port.longest();
            earlier.longest_measured = 0;
        }
    }

    /// Gives the ports back their longest queues since the warm-up.
    pub fn finish(self, ports: &mut [PortState]) -> PortRecords {
        for (port, earlier) in ports.iter_mut().zip(&self.earlier) {
            *port.longest() = earlier.longest_measured.max(*port.longest());
        }
        self.records
    }
}

impl PortState {
    /// Asks for the parts of a reading that packets seldom touch, so that all of a node's ports wait for memory together.
    fn warm_reading(&self) {
        if let Some(cold) = &self.transmitter.cold {
            prefetch(slice::from_ref(&cold.busy), 0);
            prefetch(slice::from_ref(&cold.impairments), 0);
        }
        match &self.kind {
            PortKind::Classed(classed) => prefetch(slice::from_ref(&classed.cold.paused_before), 0),
            PortKind::Managed(managed) => prefetch_all(&**managed),
            PortKind::Planned(planned) => planned.warm(&self.transmitter.counters),
        }
    }

    /// Its totals before `now`, with its longest queue since that was forgotten.
    fn reading(&mut self, now: Time) -> PortInterval {
        let queue_max_packets = *self.longest();
        let queue_bytes = match &mut self.kind {
            _ if queue_max_packets == 0 => 0,
            PortKind::Planned(planned) => planned.backlog_before(&self.transmitter, now).bytes,
            _ => self.backlog().bytes,
        };
        PortInterval {
            busy: self.transmitter.busy_before(now),
            paused: match &self.kind {
                PortKind::Classed(classed) => classed.paused_time(now),
                _ => Time::ZERO,
            },
            drops: self.transmitter.cold.as_ref().map_or(0, |cold| cold.drops),
            marks: self.transmitter.counters.marks,
            queue_max_packets,
            queue_bytes,
        }
    }
}
