//! What a transport protocol must provide: an endpoint for each end of a flow.

use crate::cc::MarkingCurve;
use crate::host::Io;
use crate::ip::Body;
use crate::workload::Flow;
use paceline_core::messages::Envelope;
use paceline_core::random::Stream;
use paceline_core::units::Bytes;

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
}

/// What a transport asks of the network.
#[derive(Clone, Copy, Debug)]
pub struct Demands {
    /// The largest packet that it sends, by which PFC's headroom is sized.
    pub largest_packet: Bytes,
    /// The class of its receivers' packets, if that is not the flow's own.
    pub reply_class: Option<u8>,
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
            reply_class: None,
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

/// A protocol with its settings, which many flows share.
pub trait Transport: Send + Sync {
    /// The state of one end of a flow. `stream` is the flow's own.
    fn open(&self, flow: &Flow, end: End, stream: Stream) -> Box<dyn Endpoint>;

    /// Whether the flow ends by itself, even without a `stop`.
    fn ends(&self, flow: &Flow) -> bool;

    /// Whether packets also travel from the receiver to the sender.
    fn is_two_way(&self) -> bool {
        true
    }

    /// Whether it sends lost packets again. If so, it has a count of `timeouts`, and otherwise a `loss`.
    fn is_reliable(&self) -> bool {
        true
    }

    /// How a flow with a size is sent, if a slowdown makes sense for it.
    fn framing(&self) -> Option<Framing> {
        None
    }

    /// What it asks of the network.
    fn demands(&self) -> Demands {
        Demands::default()
    }

    /// A packet comes for a receiver that has closed, as when the last acknowledgement was lost.
    fn answer_late(&self, _flow: &Flow, _body: &Body, _io: &mut Io) {}
}

/// One end of one flow, on a host.
pub trait Endpoint: std::any::Any + Send {
    /// The flow starts, or its host has restarted and all timers are gone.
    fn on_start(&mut self, _io: &mut Io) {}

    /// A packet of the flow arrives.
    fn on_packet(&mut self, body: &Body, envelope: Envelope, io: &mut Io);

    /// The same, for an endpoint that takes something out of the packet. This is what the host calls.
    fn on_packet_mut(&mut self, body: &mut Body, envelope: Envelope, io: &mut Io) {
        self.on_packet(body, envelope, io);
    }

    /// One of the endpoint's timers fires.
    fn on_timer(&mut self, _timer: u8, _io: &mut Io) {}

    /// It is this endpoint's turn at a port that [`Io::try_send`] or the like found busy.
    fn on_room(&mut self, _io: &mut Io) {}
}
