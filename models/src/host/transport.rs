//! What a transport protocol declares of itself.

use super::Io;
use super::endpoint::AnyEndpoint;
use super::flow::Flow;
use crate::cc::MarkingCurve;
use crate::ip::Packet;
use paceline_core::random::Stream;
use paceline_core::units::{Bytes, Invalid, Rate, Time};

/// One end of a flow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    /// The end that starts the flow.
    Sender,
    /// The other end, which comes into being with its first packet.
    Receiver,
}

/// How a transport cuts a flow's bytes into packets.
#[derive(Clone, Copy, Debug)]
pub struct Framing {
    /// The most payload in one packet.
    pub payload: Bytes,
    /// The headers of each packet.
    pub headers: Bytes,
}

/// The ECN marks that a transport asks for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Marks {
    /// None. It may take those that a scenario sets up.
    None,
    /// A mark on every packet above a short queue, as DCTCP needs.
    Threshold,
    /// Marks by a curve, as DCQCN needs. This is the one that its parameters were chosen for.
    Curve(MarkingCurve),
    /// Marks and short queues that follow from the network's bandwidth-delay product, as Ultra Ethernet needs.
    ByBandwidthDelay {
        /// Whether the ports towards hosts mark too.
        at_last_hop: bool,
    },
}

/// What a transport asks of the network.
#[derive(Clone, Copy, Debug)]
pub struct Demands {
    /// The largest packet that it sends, by which PFC's headroom is sized.
    pub largest_packet: Bytes,
    /// None of its packets is smaller. The time that it takes to send counts as lookahead between engines.
    pub smallest_packet: Bytes,
    /// The class of its receivers' packets, if that is not the flow's own.
    pub reply_class: Option<u8>,
    /// The classes that it picks for single packets, as a bit for each. Switches then have a queue for each class.
    pub packet_classes: u8,
    /// Whether switches must write telemetry into its packets.
    pub telemetry: bool,
    /// Whether it sends at the rate of its host's link, and so cannot cross a cloud.
    pub line_rate: bool,
    /// The marks that it needs.
    pub marks: Marks,
    /// Whether it lengthens a queue until it loses a packet, unless the scenario offers it marks.
    pub fills_queues: bool,
    /// Whether it is made for a lossless fabric.
    pub lossless: bool,
    /// Whether switches must trim its packets.
    pub trimming: bool,
    /// Whether it spreads each flow over all paths by itself.
    pub sprays: bool,
    /// Whether it repairs losses by selective repeat, in place of its usual way, where packets can be reordered.
    pub adapts_to_reordering: bool,
}

impl Default for Demands {
    fn default() -> Self {
        Self::up_to(Bytes(65_535))
    }
}

impl Demands {
    /// Nothing but room for packets of this size.
    pub fn up_to(largest_packet: Bytes) -> Self {
        Self {
            largest_packet,
            smallest_packet: Bytes(0),
            reply_class: None,
            packet_classes: 0,
            telemetry: false,
            line_rate: false,
            marks: Marks::None,
            fills_queues: false,
            lossless: false,
            trimming: false,
            sprays: false,
            adapts_to_reordering: false,
        }
    }
}

impl Framing {
    /// The size of a full packet.
    pub fn packet(self) -> Bytes {
        Bytes(self.payload.0 + self.headers.0)
    }
}

/// What a transport comes to at flow level.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fluid {
    /// A reliable one with a `framing`, which takes its fair share.
    Elastic(Elastic),
    /// An unreliable one, which sends at a rate whatever becomes of that.
    Steady(Steady),
}

/// A transport that takes its fair share.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Elastic {
    /// The size of an acknowledgement.
    pub ack: Bytes,
    /// How many of those, and of other replies, each full packet brings.
    pub acks_per_packet: f64,
    /// The share of a link that it fills.
    pub utilization: f64,
    /// Whether a round trip comes before its data.
    pub has_handshake: bool,
    /// The most payload that it can have under way.
    pub window: Option<Bytes>,
}

impl Elastic {
    /// One that starts at once, fills its links, and answers each packet with one of this size.
    pub fn answered_by(ack: Bytes) -> Self {
        Self {
            ack,
            acks_per_packet: 1.0,
            utilization: 1.0,
            has_handshake: false,
            window: None,
        }
    }
}

/// A stream at a set rate.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Steady {
    /// Its rate, headers included.
    pub rate: Rate,
    /// The mean size of its packets.
    pub packet: Bytes,
    /// The part of that which is headers.
    pub headers: Bytes,
    /// How many it sends, unless it never ends.
    pub count: Option<u64>,
    /// Whether it stands for many flows, and so splits evenly among equal paths.
    pub is_aggregate: bool,
}

impl Steady {
    /// How long it sends.
    pub(crate) fn length(&self) -> Time {
        let bytes = |count: u64| Bytes(self.packet.0.saturating_mul(count));
        self.count
            .map_or(Time::NEVER, |count| self.rate.time_for(bytes(count)))
    }
}

/// A protocol with its settings, which many flows share.
pub trait Transport: Send + Sync {
    /// The state of one end of a flow. `stream` is the flow's own.
    fn open(&self, flow: &Flow, end: End, stream: Stream) -> Box<dyn AnyEndpoint>;

    /// Whether the flow ends by itself, even without a `stop`; by default, if it has a size.
    fn ends(&self, flow: &Flow) -> bool {
        flow.size.is_some()
    }

    /// Whether packets also travel from the receiver to the sender.
    fn is_two_way(&self) -> bool {
        true
    }

    /// Whether it sends lost packets again. If so, it has a count of `timeouts`, and otherwise a `loss`.
    fn is_reliable(&self) -> bool {
        true
    }

    /// Whether its endpoints can serve a flow that [`is_lasting`](Flow::is_lasting). If not, each message of such a flow
    /// gets endpoints of its own, once the one before has been acknowledged.
    fn has_lasting_connections(&self) -> bool {
        false
    }

    /// How a flow with a size is sent, if a slowdown makes sense for it.
    fn framing(&self) -> Option<Framing> {
        None
    }

    /// What it asks of the network.
    fn demands(&self) -> Demands {
        Demands::default()
    }

    /// What a flow of it comes to at flow level, unless it needs packets.
    fn fluid(&self, _flow: &Flow) -> Option<Fluid> {
        None
    }

    /// Checks the parameters, once they have been read from a scenario.
    fn check(&self) -> Result<(), Invalid> {
        Ok(())
    }

    /// A packet comes for a receiver that has closed, as when the last acknowledgement was lost.
    fn answer_late(&self, _flow: &Flow, _packet: &Packet, _io: &mut Io) {}
}
