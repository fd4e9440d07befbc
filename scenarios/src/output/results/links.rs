//! The figures of each direction of a link, and of all together.

use crate::output::figures::{Figures, are_tied, flatten};
use paceline_core::engine::Outcome;
use paceline_core::units::{LinkId, Side, Time};
use paceline_models::internet::Installed;
use serde::{Deserialize, Serialize};

/// The causes of the drops that links count.
pub(crate) const CAUSES_AT_PORTS: [&str; 5] = [
    "queue_full",
    "headroom_full",
    "early_drop",
    "link_loss",
    "link_down",
];

/// The figures of one direction of a link, in the order of the columns of links.csv. Those that only packets give may be absent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct LinkFigures {
    /// Packets that left the queue for the wire.
    pub packets: Option<u64>,
    /// Their bytes.
    pub bytes: u64,
    /// Packets dropped by the queue or lost on the wire.
    pub drops: Option<u64>,
    /// Packets that the queue marked.
    pub marks: Option<u64>,
    /// The share of its capacity that it used.
    pub utilization: f64,
    /// The mean over time of the packets that waited.
    pub queue_mean_packets: Option<f64>,
    /// The most that waited at once.
    pub queue_max_packets: Option<u64>,
    /// The time for which any class was paused.
    pub paused_s: Option<f64>,
    /// Packets that were cut down to their headers.
    pub trims: Option<u64>,
    /// What was offered to it over its rate, which may pass 1.
    pub offered_load: f64,
    /// The mean time for which its packets waited in its queue.
    pub wait_mean_s: Option<f64>,
}

impl LinkFigures {
    /// The ways in which a link can be in trouble, each 0 if it is not: waits, drops, pauses, marks and trims.
    pub(crate) fn troubles(&self) -> [f64; 5] {
        let count = |count: Option<u64>| count.unwrap_or(0) as f64;
        [
            self.wait_mean_s.unwrap_or(0.0),
            count(self.drops),
            self.paused_s.unwrap_or(0.0),
            count(self.marks),
            count(self.trims),
        ]
    }

    pub(super) fn new(
        outcome: &Outcome,
        installed: &Installed,
        link: LinkId,
        side: Side,
        end: Time,
    ) -> Self {
        let stats = outcome.link(link, side);
        let warmup = outcome.warmup;
        let utilization = stats.utilization(warmup, end);
        let offered_load = match stats.refused_bytes {
            0 => utilization,
            bytes => {
                utilization
                    + bytes as f64
                        / outcome
                            .topology
                            .link(link, side)
                            .bytes_in(warmup..end)
                            .max(1.0)
            }
        };
        let has_packets = stats.packets > 0 || stats.drops > 0;
        if let Some(load) = installed
            .link_load(outcome, link, side)
            .filter(|load| load.offered_s > 0.0 || !has_packets)
        {
            let period_s = end.saturating_sub(warmup).max(Time::TICK).as_secs_f64();
            return Self {
                bytes: load.bytes.round() as u64 + stats.bytes,
                utilization: (load.busy_s / period_s + utilization).min(1.0),
                offered_load: load.offered_s / period_s + offered_load,
                ..Self::default()
            };
        }
        Self {
            packets: Some(stats.packets),
            bytes: stats.bytes,
            drops: Some(stats.drops),
            marks: Some(stats.marks),
            utilization,
            queue_mean_packets: Some(stats.queue_mean_packets(warmup, end)),
            queue_max_packets: Some(stats.queue_max_packets),
            paused_s: Some(stats.paused.as_secs_f64()),
            trims: Some(stats.trims),
            offered_load,
            wait_mean_s: Some(stats.wait_mean_s()),
        }
    }

    /// Those of both directions of a named link.
    pub(crate) fn flatten(name: &str, [forward, reverse]: [serde_json::Value; 2]) -> Figures {
        let forward = flatten(&format!("links.{name}"), &forward);
        [forward, flatten(&format!("links.{name}.reverse"), &reverse)].concat()
    }
}

/// The figures of all directions of all links. A run at flow level lacks those that only packets give.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LinksSummary {
    /// The utilization of the busiest.
    pub max_utilization: f64,
    /// The highest offered load.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_offered_load: Option<f64>,
    /// Which has that, in words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub most_loaded: Option<String>,
    /// How many were offered more than their rates.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub overloaded: Option<u64>,
    /// The longest queue at any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_queue_packets: Option<u64>,
    /// The packets that they marked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub marks: Option<u64>,
    /// The packets that they trimmed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trims: Option<u64>,
    /// The sum of the times for which they were paused.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub paused_s: Option<f64>,
}

fn add<T: Default + std::ops::AddAssign>(total: &mut Option<T>, more: Option<T>) {
    if let Some(more) = more {
        *total.get_or_insert_default() += more;
    }
}

/// The directions with the highest offered load.
#[derive(Default)]
struct MostLoaded {
    load: f64,
    count: usize,
    first: Vec<(LinkId, Side)>,
}

impl MostLoaded {
    /// Of more ties than these, none is named.
    const MOST_NAMED: usize = 4;

    fn add(&mut self, direction: (LinkId, Side), load: f64) {
        if load > self.load && !are_tied(load, self.load) {
            self.count = 0;
            self.first.clear();
        }
        self.load = self.load.max(load);
        if load > 0.0 && are_tied(load, self.load) {
            self.count += 1;
            self.first
                .extend((self.count <= Self::MOST_NAMED).then_some(direction));
        }
    }

    fn in_words(&self, outcome: &Outcome) -> Option<String> {
        let topology = &outcome.topology;
        let name = |&(link, side): &(LinkId, Side)| {
            let (from, to) = topology.ends(link, side);
            format!(
                "{} > {}",
                topology.names().of(from),
                topology.names().of(to)
            )
        };
        match self.count {
            0 => None,
            1..=Self::MOST_NAMED => Some(Vec::from_iter(self.first.iter().map(name)).join(", ")),
            count => Some(format!("{count} links alike")),
        }
    }
}

impl LinksSummary {
    pub(super) fn new(outcome: &Outcome, installed: &Installed, end: Time) -> Self {
        let mut all = Self::default();
        let mut most_loaded = MostLoaded::default();
        let mut overloaded = 0;
        for (link, side) in outcome.topology.directions() {
            let own = LinkFigures::new(outcome, installed, link, side, end);
            all.max_utilization = all.max_utilization.max(own.utilization);
            all.max_queue_packets = all.max_queue_packets.max(own.queue_max_packets);
            add(&mut all.marks, own.marks);
            add(&mut all.trims, own.trims);
            add(&mut all.paused_s, own.paused_s);
            most_loaded.add((link, side), own.offered_load);
            overloaded += u64::from(own.offered_load > 1.0 && !are_tied(own.offered_load, 1.0));
        }
        Self {
            max_offered_load: Some(most_loaded.load),
            most_loaded: most_loaded.in_words(outcome),
            overloaded: Some(overloaded),
            ..all
        }
    }
}
