//! What nodes and probes write while a run goes on.

use crate::messages::Envelope;
use crate::units::{NodeId, Port, Time};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;

/// One thing that was written. Records are handed over in the order of their [keys](Self::key), and then of writing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// When.
    pub time: Time,
    /// Which node.
    pub node: NodeId,
    /// What.
    pub entry: Entry,
}

impl Record {
    /// The time, the node, and the probe if one wrote it.
    pub fn key(&self) -> (Time, NodeId, Option<u32>) {
        let (Entry::Sample { probe, .. }
        | Entry::Packet { probe, .. }
        | Entry::Pause { probe, .. }
        | Entry::Congestion { probe, .. }
        | Entry::Passage { probe, .. }) = self.entry
        else {
            return (self.time, self.node, None);
        };
        (self.time, self.node, Some(probe))
    }
}

/// The content of a [`Record`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Entry {
    /// A line from [`Context::log`](crate::model::Context::log).
    Log(String),
    /// A point from [`Context::plot`](crate::model::Context::plot).
    Point {
        /// The series, with its unit's ending.
        series: String,
        /// The value.
        value: f64,
    },
    /// A value from [`Context::report`](crate::model::Context::report).
    Reading {
        /// What was read, in the model's own numbering.
        gauge: u8,
        /// What it was read of, likewise.
        subject: u32,
        /// The value.
        value: u64,
    },
    /// The state of a port just before the record's time.
    Sample {
        /// The number that [`Network::probe`](crate::model::Network::probe) gave.
        probe: u32,
        /// How many packets wait.
        queue_packets: u64,
        /// For how long the wire has been taken since the start of the run.
        busy: Time,
    },
    /// A packet leaves a port, or is dropped there or on its wire.
    Packet {
        /// The number that [`Network::probe`](crate::model::Network::probe) gave.
        probe: u32,
        /// Its envelope.
        envelope: Envelope,
        /// The cause, if it is dropped.
        dropped: Option<Cow<'static, str>>,
        /// What the probe made of its message.
        description: Vec<u8>,
    },
    /// A port's peer pauses a class, or lets it go on.
    Pause {
        /// The number that [`Network::probe`](crate::model::Network::probe) gave.
        probe: u32,
        /// The class.
        class: u8,
        /// Whether it is paused from now on.
        is_paused: bool,
    },
    /// A port's node pauses the peer, as the peer's packets have piled up.
    Congestion {
        /// The number that [`Network::probe`](crate::model::Network::probe) gave.
        probe: u32,
        /// The port of the node at which most of them wait.
        at: Port,
    },
    /// A packet takes a step at a port.
    Passage {
        /// The number that [`Network::probe`](crate::model::Network::probe) gave.
        probe: u32,
        /// Its envelope.
        envelope: Envelope,
        /// The step.
        passage: Passage,
    },
}

/// What a packet does at a port where some are followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Passage {
    /// One that is followed reaches the queue.
    Arrives,
    /// It leaves for the wire.
    Leaves,
    /// The queue drops it.
    IsDropped,
    /// The wire loses it, after it has left.
    IsLost,
    /// Another packet leaves while one that is followed waits.
    GoesAhead,
}
