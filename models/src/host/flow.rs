//! Flows, as they are offered to the network.

use super::transport::Transport;
use paceline_core::units::{Bytes, NodeId, Rate, Time};
use std::sync::Arc;

/// One conversation between two hosts.
#[derive(Clone)]
pub struct Flow {
    /// The sender.
    pub from: NodeId,
    /// The receiver.
    pub to: NodeId,
    /// When it starts.
    pub start: Time,
    /// When it stops offering new data; [`Time::NEVER`] if it does not.
    pub stop: Time,
    /// The payload to transfer, for a transport that takes one.
    pub size: Option<Bytes>,
    /// Its rate, for a transport that takes one.
    pub rate: Option<Rate>,
    /// The traffic class of its packets, from 0 to 7.
    pub class: u8,
    /// Whether it is a lasting connection, which has no size and is given one message after another.
    pub is_lasting: bool,
    /// Its protocol.
    pub transport: Arc<dyn Transport>,
}

impl Flow {
    /// A flow of class 0 that starts at once, and has no size or stop.
    pub fn new(from: NodeId, to: NodeId, transport: Arc<dyn Transport>) -> Self {
        Self {
            from,
            to,
            start: Time::ZERO,
            stop: Time::NEVER,
            size: None,
            rate: None,
            class: 0,
            is_lasting: false,
            transport,
        }
    }

    /// Whether it ends by itself, even without a `stop`.
    pub fn ends(&self) -> bool {
        self.is_lasting || self.transport.ends(self)
    }

    /// Whether it sends datagrams until it is stopped.
    pub(crate) fn is_stream(&self) -> bool {
        !self.transport.is_reliable() && !self.transport.ends(self)
    }

    /// The same flow with a size.
    pub fn with_size(self, size: Bytes) -> Self {
        Self {
            size: Some(size),
            is_lasting: false,
            ..self
        }
    }
}

/// A figure of a flow that can be recorded. Its number is the `gauge` of its readings, whose subject is the flow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gauge {
    /// Bytes of payload that have just been delivered.
    Delivered,
    /// The congestion window in bytes.
    Window,
    /// The pacing rate in bits a second, or 0 if the flow is not paced.
    Rate,
    /// A round trip in picoseconds.
    Rtt,
}
