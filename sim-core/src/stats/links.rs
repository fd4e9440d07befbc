//! What happened to packets, in all and on each link.

use crate::stats::counters::Integral;
use crate::units::Time;
use serde::{Deserialize, Serialize};

/// The fate of all packets over the whole run: `sent = delivered + dropped + in_flight`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Packets {
    /// Packets that nodes made.
    pub sent: u64,
    /// Packets that reached a node and were not passed on.
    pub delivered: u64,
    /// Packets that were lost or thrown away.
    pub dropped: u64,
    /// Packets in queues or on wires at the end.
    pub in_flight: u64,
    /// Crossings of one link by one packet.
    pub hops: u64,
}

/// What happened in one direction of a link after the warm-up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LinkStats {
    /// Packets that left the queue for the wire.
    pub packets: u64,
    /// The bytes of those packets.
    pub bytes: u64,
    /// Packets dropped by the queue or lost on the wire.
    pub drops: u64,
    /// The bytes that those would have taken on the wire which never reached it.
    pub refused_bytes: u64,
    /// Packets that the queue marked.
    pub marks: u64,
    /// Packets that were cut down to their headers.
    pub trims: u64,
    /// The time for which the receiver had paused any class.
    pub paused: Time,
    /// The most packets that waited at once.
    pub queue_max_packets: u64,
    pub(crate) busy: Time,
    pub(crate) waiting: Integral,
    /// The part of that which is of packets that the queue dropped later.
    pub(crate) waited_in_vain: Integral,
    pub(crate) last_busy: Time,
    pub(crate) share_of_trace: Option<f64>,
}

impl LinkStats {
    pub(crate) fn since(self, earlier: Self) -> Self {
        Self {
            packets: self.packets - earlier.packets,
            bytes: self.bytes - earlier.bytes,
            drops: self.drops - earlier.drops,
            marks: self.marks - earlier.marks,
            trims: self.trims - earlier.trims,
            paused: self.paused.saturating_sub(earlier.paused),
            busy: self.busy.saturating_sub(earlier.busy),
            refused_bytes: self.refused_bytes - earlier.refused_bytes,
            waiting: self.waiting.since(earlier.waiting),
            waited_in_vain: self.waited_in_vain.since(earlier.waited_in_vain),
            ..self
        }
    }

    /// The share of its capacity that the wire used, between the warm-up and the end of the run.
    pub fn utilization(&self, warmup: Time, end: Time) -> f64 {
        self.share_of_trace
            .unwrap_or_else(|| self.over_period(self.busy.as_picos().into(), warmup, end))
    }

    /// The mean over time of the packets that waited, between the warm-up and the end of the run.
    pub fn queue_mean_packets(&self, warmup: Time, end: Time) -> f64 {
        self.over_period(self.waiting.picos(), warmup, end)
    }

    /// The mean time for which the packets that left had waited.
    pub fn wait_mean_s(&self) -> f64 {
        let waited = self.waiting.since(self.waited_in_vain);
        waited.picos() as f64 / 1e12 / self.packets.max(1) as f64
    }

    fn over_period(&self, picos: u128, warmup: Time, end: Time) -> f64 {
        // Packets that were still under way at the end are counted, so their time is too.
        picos as f64
            / end
                .max(self.last_busy)
                .saturating_sub(warmup)
                .as_picos()
                .max(1) as f64
    }
}

/// One direction of a link while a run stands still. Its counts begin at the warm-up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PortReading {
    /// The packets that wait, without the one on the wire.
    pub queue_packets: u64,
    /// Their bytes.
    pub queue_bytes: u64,
    /// Packets that have left the queue for the wire.
    pub packets: u64,
    /// Their bytes.
    pub bytes: u64,
    /// Packets dropped by the queue or lost on the wire.
    pub drops: u64,
    /// Packets that were marked.
    pub marks: u64,
    /// Packets that were cut down to their headers.
    pub trims: u64,
    /// The time for which the wire has been taken.
    pub busy: Time,
    /// The time for which any class has been paused.
    pub paused: Time,
}
