//! What a solver has to say after the run.

use paceline_core::stats::Packets;
use paceline_core::units::Time;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// What one direction of a link has had since the warm-up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LinkLoad {
    /// The bytes that it sent, with headers and acknowledgements.
    pub bytes: f64,
    /// The time that they took.
    pub busy_s: f64,
    /// The time that all would have taken which was offered to it.
    pub offered_s: f64,
}

/// What one flow has had since the warm-up.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Carried {
    /// The payload that has arrived.
    pub delivered: f64,
    /// The rest is for streams: the packets that it makes which arrive, and those which do not.
    pub arrived: f64,
    pub lost: f64,
    /// The sum of the latencies of those that arrive.
    pub latencies_s: f64,
    /// The latency with all links intact; 0 if they always are, or if there would be no route.
    pub intact_latency_s: f64,
    /// When the last of it has arrived, or 0.
    pub ended: Time,
}

impl Carried {
    pub fn latency_s(&self) -> Option<f64> {
        (self.arrived > 0.0).then(|| self.latencies_s / self.arrived)
    }

    pub fn stretch(&self) -> Option<f64> {
        let ratio = match (self.latency_s()?, self.intact_latency_s) {
            (_, 0.0) => 1.0,
            (latency, intact) => latency / intact,
        };
        Some(if (ratio - 1.0).abs() < 1e-9 {
            1.0
        } else {
            ratio
        })
    }
}

/// Why a stream loses packets.
#[derive(Clone, Copy)]
pub(super) enum Cause {
    Overload,
    LinkDown,
    NoRoute,
    Partition,
}

/// The packets that the bytes of the whole run would make, if none were sent twice.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct PacketCounts {
    pub delivered: f64,
    pub hops: f64,
    /// By [`Cause`].
    pub lost: [f64; 4],
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Accounts {
    /// By their indices in the island.
    pub flows: Vec<Carried>,
    pub links: Vec<LinkLoad>,
    pub(super) packets: PacketCounts,
}

impl Accounts {
    /// Adds its packets to those of a run.
    pub fn count_packets(&self, packets: &mut Packets, drops: &mut BTreeMap<String, u64>) {
        let add = |total: &mut u64, count: f64| *total = total.saturating_add(count.round() as u64);
        add(&mut packets.hops, self.packets.hops);
        add(&mut packets.delivered, self.packets.delivered);
        add(&mut packets.sent, self.packets.delivered);
        let causes = ["queue_full", "link_down", "no_route", "partition"].into_iter();
        for (cause, count) in causes.zip(self.packets.lost).filter(|lost| lost.1 >= 0.5) {
            add(drops.entry(cause.to_owned()).or_default(), count);
            add(&mut packets.dropped, count);
            add(&mut packets.sent, count);
        }
    }
}
