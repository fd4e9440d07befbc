//! Ports: one direction of a link, owned by the node that sends on it.
//!
//! There are two kinds, which agree exactly when given the same input.
//!
//! - A port that **plans its departures** is a FIFO on a steady wire that nobody watches. It works out a
//!   packet's arrival as it accepts it, and stores nothing: [`Planned`].
//! - A port that **decides at dequeue** stores its packets. They leave through a [`Channel`], which may
//!   change or be watched, and a [`Wake`] sees that they do so in time. It has either a queue discipline,
//!   as [`Managed`], or a queue for each class, as [`Classed`], which can share a buffer and be paused.

mod attachment;
mod buffer;
mod channel;
mod handling;
mod impairments;
mod line;
mod managed;
mod planned;
mod ports;
mod tap;
mod timeline;
mod transmitter;
mod wake;

pub(crate) use attachment::Attachment;
pub use buffer::{
    Admission, AnyBufferPolicy, Arrival, BufferModel, BufferPolicy, Departure, Ingress,
};
pub(crate) use buffer::{Buffer, PauseDependency, Stamp, deadlocked};
pub(crate) use handling::Handling;
pub(crate) use ports::Ports;
pub(crate) use tap::Tap;

use crate::events::event::{Kind, Origin};
use crate::messages::prefetch;
use crate::network::packet_store::{PacketIndex, PacketStore};
use crate::network::{Link, Loss};
use crate::random::Stream;
use crate::stats::LinkStats;
use crate::stats::counters::Counters;
use crate::units::{NodeId, Time};
use buffer::Classed;
use channel::{Channel, Outgoing};
use handling::Handlings;
use impairments::Impairments;
use line::Line;
use managed::Managed;
use planned::Planned;
use std::sync::Arc;
use timeline::Timeline;
use transmitter::Transmitter;
use wake::Wake;

/// The two forms that decide at dequeue are not nested, so that one jump tells all three apart.
enum PortKind {
    Planned(Planned),
    Managed(Box<Managed>),
    Classed(Classed),
}

impl PortKind {
    fn channel(&self) -> Option<&Channel> {
        match self {
            Self::Planned(_) => None,
            Self::Managed(managed) => Some(&managed.channel),
            Self::Classed(classed) => Some(&classed.cold.channel),
        }
    }
}

/// What a port's node and its peer ask of it.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum FlowControl {
    None,
    ObeysPauses,
    SharesBuffer,
}

/// A port's number, and what is at the far end of its link.
pub(crate) struct Wiring {
    pub index: u32,
    pub peer: NodeId,
    pub peer_port: u32,
}

/// The packets that a port holds and no event stands for.
#[derive(Clone, Copy, Default)]
struct Backlog {
    packets: u64,
    bytes: u64,
}

pub(crate) struct PortState {
    transmitter: Transmitter,
    kind: PortKind,
}

impl PortState {
    /// `stream` gives the random stream for a purpose; most ports never need one.
    pub fn new(
        link: &Arc<Link>,
        Wiring {
            index,
            peer,
            peer_port,
        }: Wiring,
        flow_control: FlowControl,
        tap: Option<Box<Tap>>,
        stream: impl Fn(&str) -> Stream,
    ) -> Self {
        let wire = &link.wire;
        let perfect = link.is_steady() && wire.loss == Loss::None && wire.jitter == Time::ZERO;
        let mut transmitter = Transmitter {
            line: Line::new(wire.capacity.mean_rate()),
            latency: wire.latency,
            overhead: link.overhead.0.try_into().unwrap_or(u32::MAX),
            index,
            peer,
            arrival: Origin::new(Kind::Link, peer_port),
            peer_block: None,
            wanted: false,
            counters: Counters::default(),
            impairments: (!perfect).then(|| Box::new(Impairments::new(wire, stream("wire")))),
        };
        let kind = match link.queue.fifo() {
            _ if flow_control != FlowControl::None => PortKind::Classed(Classed::new(
                link,
                flow_control == FlowControl::SharesBuffer,
                tap,
                &mut transmitter,
            )),
            Some(fifo) if link.is_steady() && tap.is_none() => {
                PortKind::Planned(Planned::new(fifo, transmitter.line.rate))
            }
            _ => PortKind::Managed(Box::new(Managed::new(
                link,
                stream("queue"),
                tap,
                &mut transmitter,
            ))),
        };
        Self { transmitter, kind }
    }

    pub fn peer(&self) -> NodeId {
        self.transmitter.peer
    }

    pub fn is_classed(&self) -> bool {
        matches!(self.kind, PortKind::Classed(_))
    }

    /// Reads what the next packet will need. The result means nothing.
    #[inline]
    pub fn warm(&self) -> u64 {
        let Transmitter { line, counters, .. } = &self.transmitter;
        match &self.kind {
            PortKind::Planned(planned) => planned.warm(counters.longest),
            PortKind::Managed(managed) => prefetch(std::slice::from_ref(&**managed), 0),
            PortKind::Classed(_) => {}
        }
        line.free_at.as_picos() ^ counters.packets
    }

    pub fn free_at(&self) -> Time {
        self.transmitter.line.free_at
    }

    /// How many packets wait.
    pub fn queue_length(&self, now: Time) -> u64 {
        if let PortKind::Planned(planned) = &self.kind {
            planned.length(now)
        } else {
            self.backlog().packets
        }
    }

    #[inline]
    fn backlog(&self) -> Backlog {
        match &self.kind {
            PortKind::Planned(_) => Backlog::default(),
            PortKind::Managed(managed) => Backlog {
                packets: managed.length(),
                bytes: managed.bytes(),
            },
            PortKind::Classed(classed) => Backlog {
                packets: classed.packets.into(),
                bytes: classed.bytes,
            },
        }
    }

    /// How many packets the port holds that no event stands for.
    pub fn stored_packets(&self) -> u64 {
        self.backlog().packets
    }

    /// All that has happened before `now`.
    pub fn totals(&mut self, now: Time) -> LinkStats {
        let mut counters = self.transmitter.counters;
        let held = self.backlog().packets;
        let mut paused = Time::ZERO;
        let mut trims = 0;
        match &mut self.kind {
            PortKind::Planned(planned) => {
                planned.take_off_future(&self.transmitter, now, &mut counters)
            }
            PortKind::Managed(_) => {}
            PortKind::Classed(classed) => {
                paused = classed.paused_time(now);
                trims = classed.cold.trims;
            }
        }
        counters.waiting.add(held, now);
        let Counters {
            packets,
            bytes,
            drops,
            marks,
            busy,
            waiting,
            longest,
        } = counters;
        let free_at = self.transmitter.line.free_at;
        LinkStats {
            packets,
            bytes,
            drops,
            marks,
            trims,
            paused,
            queue_max_packets: longest,
            busy: busy.saturating_sub(free_at.saturating_sub(now)),
            waiting,
            last_busy: free_at.min(now),
            share_of_trace: None,
        }
    }

    /// Starts the record of the longest queue again.
    pub fn forget_longest(&mut self, now: Time) {
        self.transmitter.counters.longest = self.queue_length(now - Time::TICK);
    }

    /// The share that these packets took of what a trace offered, if the link follows one.
    pub fn share_of_trace(&self, stats: &LinkStats, since: Time, until: Time) -> Option<f64> {
        let offered = self
            .kind
            .channel()?
            .timeline
            .offered_by_trace(since, until)?;
        let wire_bytes = stats.bytes + stats.packets * u64::from(self.transmitter.overhead);
        Some((wire_bytes as f64 / offered.max(1) as f64).min(1.0))
    }
}
