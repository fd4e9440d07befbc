//! What a transport protocol must provide: an endpoint for each end of a flow.

use crate::{Body, Flow, Io};
use paceline_core::{Bytes, Envelope, Stream};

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

    /// How a flow with a size is sent, if a slowdown makes sense for it.
    fn framing(&self) -> Option<Framing> {
        None
    }
}

/// One end of one flow, on a host.
pub trait Endpoint: std::any::Any + Send {
    /// The flow starts, or its host has restarted and all timers are gone.
    fn on_start(&mut self, _io: &mut Io) {}

    /// A packet of the flow arrives.
    fn on_packet(&mut self, body: &Body, envelope: Envelope, io: &mut Io);

    /// One of the endpoint's timers fires.
    fn on_timer(&mut self, _timer: u8, _io: &mut Io) {}

    /// It is this endpoint's turn at a port that [`Io::try_send`] found full.
    fn on_room(&mut self, _io: &mut Io) {}
}
