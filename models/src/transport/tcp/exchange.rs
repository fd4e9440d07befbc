//! Requests and responses, one after the other, over one connection.

use super::{ACK_TIMER, HEADERS, Receiver, Sender, Tcp};
use crate::host::Io;
use crate::host::flow::Flow;
use crate::transport::AnyEndpoint;
use crate::transport::TcpHeader;
use crate::transport::{End, Endpoint, Transport};
use paceline_core::messages::Envelope;
use paceline_core::random::Stream;
use paceline_core::units::{Bytes, Invalid, Time, Timer};
use schemars::JsonSchema;
use serde::Deserialize;

const THINK_TIMER: Timer = Timer(3);

/// What a client asks, and how often.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
pub struct Exchanges {
    /// The size of each request.
    pub request: Bytes,
    /// The size of each response.
    pub response: Bytes,
    /// How many requests each flow makes; without it they never end.
    pub count: Option<u64>,
    /// The time from the end of a response to the next request.
    #[serde(default)]
    pub think: Time,
}

/// A client at a flow's sender, and a server at its receiver.
#[derive(Clone)]
pub struct RequestResponse(Tcp, Exchanges);

impl RequestResponse {
    /// The transport, if the settings can be used.
    pub fn new(tcp: Tcp, exchanges: Exchanges) -> Result<Self, Invalid> {
        Invalid::unless(exchanges.request.0 > 0, "request", "be above zero")?;
        Invalid::unless(exchanges.response.0 > 0, "response", "be above zero")?;
        Invalid::unless(exchanges.count != Some(0), "count", "be at least 1")?;
        Ok(Self(tcp, exchanges))
    }
}

impl Transport for RequestResponse {
    fn open(&self, flow: &Flow, end: End, stream: Stream) -> Box<dyn AnyEndpoint> {
        let sender = Sender::new(&self.0, stream, Time::NEVER);
        let receiver = Receiver::new(&self.0);
        Box::new(Party {
            sender,
            receiver,
            exchanges: self.1,
            end,
            stop: flow.stop,
            heard: 0,
            since: None,
            is_done: false,
        })
    }

    fn framing(&self) -> Option<crate::transport::Framing> {
        self.0.framing()
    }

    fn demands(&self) -> crate::transport::Demands {
        self.0.demands()
    }

    fn ends(&self, _: &Flow) -> bool {
        self.1.count.is_some()
    }
}

/// One end, with a stream each way.
struct Party {
    sender: Sender,
    receiver: Receiver,
    exchanges: Exchanges,
    end: End,
    stop: Time,
    /// How many whole messages have arrived.
    heard: u64,
    /// At the client, when it made the request that is open. At the server, when it answered the SYN.
    since: Option<Time>,
    is_done: bool,
}

impl Party {
    fn ask(&mut self, io: &mut Io) {
        self.since = Some(io.now());
        self.sender.write(self.exchanges.request.0);
    }

    fn on_message(&mut self, io: &mut Io) {
        self.heard += 1;
        if self.end == End::Receiver {
            self.sender.write(self.exchanges.response.0);
            return self.sender.send(io);
        }
        if let Some(asked) = self.since.take() {
            io.record_latency(io.now() - asked);
        }
        let next = io.now().saturating_add(self.exchanges.think);
        self.is_done = self.exchanges.count == Some(self.heard) || next >= self.stop;
        match self.is_done {
            false => io.set_timer_at(THINK_TIMER, next),
            true if self.exchanges.count == Some(self.heard) => io.complete(),
            true => io.stop(),
        }
    }
}

impl Endpoint for Party {
    type Header = TcpHeader;

    fn on_start(&mut self, io: &mut Io) {
        self.receiver.restart(io);
        if self.end == End::Sender && self.since.is_none() && !self.is_done {
            self.ask(io);
        }
        if self.end == End::Sender || self.sender.is_established() {
            self.sender.resume(io);
        }
    }

    fn on_packet(&mut self, header: TcpHeader, envelope: Envelope, io: &mut Io) {
        match (header.segment(), self.since) {
            _ if header.opened().is_some() => self.since = Some(io.now()),
            (Some(segment), Some(answered)) if !self.sender.is_established() => {
                // A request that was sent again says nothing of the round trip, so the path's own stands in.
                let is_first = segment.number == 0 && !segment.resent;
                let rtt = if is_first {
                    io.now() - answered
                } else {
                    io.path(HEADERS, HEADERS).base_rtt
                };
                self.sender.establish(rtt, io)
            }
            _ => self.sender.on_packet(&header, io),
        }
        self.receiver.on_packet(&header, envelope, io);
        let size = if self.end == End::Sender {
            self.exchanges.response
        } else {
            self.exchanges.request
        };
        if self.receiver.received() / size.0 > self.heard {
            self.on_message(io);
        }
    }

    fn on_timer(&mut self, timer: Timer, io: &mut Io) {
        match timer {
            ACK_TIMER => self.receiver.flush(io),
            THINK_TIMER => {
                self.ask(io);
                self.sender.send(io);
            }
            _ => _ = self.sender.on_timer(timer, io),
        }
    }

    fn on_room(&mut self, io: &mut Io) {
        self.sender.send(io);
    }
}
