//! Ports: one direction of a link, owned by the node that sends on it.
//!
//! There are two kinds, which agree exactly when given the same input.
//!
//! - A port that **plans its departures** is a FIFO on a steady wire that nobody watches. It works out a
//!   packet's arrival as it accepts it, and stores nothing: [`Planned`]. It [stops](recall) if a steered run changes its link.
//! - A port that **decides at dequeue** stores its packets. They leave through a [`Channel`], which may
//!   change or be watched, and a [`Wake`] sees that they do so in time. It has either a queue discipline,
//!   as [`Managed`], or a queue for each class, as [`Classed`], which can share a buffer and be paused.

mod attachment;
mod buffer;
mod changes;
mod channel;
mod handling;
mod impairments;
mod line_rate;
mod log;
mod managed;
mod planned;
mod ports;
mod recall;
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
pub(crate) use log::{PortLog, PortRecords};
pub(crate) use ports::Ports;
pub(crate) use tap::Tap;

use crate::events::kernel::Kernel;
use crate::network::packet_store::{PacketIndex, PacketStore};
use crate::network::{Link, Loss};
use crate::random::Stream;
use crate::stats::LinkStats;
use crate::stats::counters::{Counters, Integral};
use crate::units::{NodeId, Time};
use buffer::Classed;
use channel::{Channel, Outgoing};
use handling::Handlings;
use impairments::Impairments;
use line_rate::LineRate;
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

/// It takes two cache lines.
#[repr(align(64))]
pub(crate) struct PortState {
    transmitter: Transmitter,
    kind: PortKind,
}

const _: () = assert!(size_of::<PortState>() <= 128);

impl PortState {
    /// `stream` gives the random stream for a purpose; most ports never need one.
    pub fn new(
        link: &Arc<Link>,
        wiring: Wiring,
        flow_control: FlowControl,
        tap: Option<Box<Tap>>,
        may_change: bool,
        stream: impl Fn(&str) -> Stream,
    ) -> Self {
        let wire = &link.wire;
        let perfect = link.is_steady() && wire.loss == Loss::None && wire.jitter == Time::ZERO;
        let impairments = (!perfect).then(|| Impairments::new(wire, stream(Impairments::STREAM)));
        let mut transmitter = Transmitter::new(link, wiring, impairments);
        let kind = match link.queue.fifo() {
            _ if flow_control != FlowControl::None => PortKind::Classed(Classed::new(
                link,
                flow_control == FlowControl::SharesBuffer,
                tap,
                &mut transmitter,
            )),
            // A packet whose loss or jitter has been drawn cannot be recalled.
            Some(fifo) if link.is_steady() && tap.is_none() && (perfect || !may_change) => {
                PortKind::Planned(Planned::new(fifo, transmitter.rate()))
            }
            _ => PortKind::Managed(Box::new(Managed::new(
                link,
                stream(Managed::STREAM),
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

    /// Sends on the packet of the running event, which is at a place of the calendar. The port is not classed.
    #[inline(always)]
    fn pass_on(&mut self, place: usize, kernel: &mut Kernel) {
        let Self { transmitter, kind } = self;
        if let PortKind::Planned(planned) = kind {
            let mut envelope = kernel.calendar.event(place).envelope;
            match planned.accept(transmitter, &mut envelope, kernel) {
                Some(start) => transmitter.send_on(start, envelope, place, kernel),
                None => kernel.calendar.event(place).payload.clear(),
            }
        } else {
            self.pass_on_managed(place, kernel);
        }
    }

    #[inline(never)]
    fn pass_on_managed(&mut self, place: usize, kernel: &mut Kernel) {
        match &mut self.kind {
            PortKind::Managed(managed) => managed.pass_on(place, &mut self.transmitter, kernel),
            _ => unreachable!("a buffer sends through its own ports"),
        }
    }

    /// Asks for what the next packet will need.
    #[inline]
    pub fn warm(&self) {
        match &self.kind {
            PortKind::Planned(planned) => planned.warm(&self.transmitter.counters),
            PortKind::Managed(managed) => managed.warm(),
            PortKind::Classed(_) => {}
        }
    }

    /// The longest that its queue has been since that was last forgotten.
    fn longest(&mut self) -> &mut u32 {
        match &mut self.kind {
            PortKind::Planned(planned) => &mut planned.longest,
            PortKind::Managed(managed) => &mut managed.longest,
            PortKind::Classed(classed) => &mut classed.longest,
        }
    }

    pub fn free_at(&self) -> Time {
        self.transmitter.free_at
    }

    /// How many packets wait.
    pub fn queue_length(&self, now: Time) -> u64 {
        if let PortKind::Planned(planned) = &self.kind {
            planned.length(now, &self.transmitter.counters)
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
        let mut waited_in_vain = Integral::default();
        match &mut self.kind {
            PortKind::Planned(planned) => {
                planned.take_off_future(&self.transmitter, now, &mut counters)
            }
            PortKind::Managed(managed) => waited_in_vain = managed.waited_in_vain(),
            PortKind::Classed(classed) => {
                paused = classed.paused_time(now);
                trims = classed.cold.trims;
            }
        }
        counters.waiting.add(held, now);
        let Counters {
            packets,
            bytes,
            marks,
            waiting,
        } = counters;
        let cold = self.transmitter.cold.as_ref();
        let drops = cold.map_or(0, |cold| cold.drops);
        let refused_bytes = cold.map_or(0, |cold| cold.refused_bytes);
        LinkStats {
            packets,
            bytes,
            drops,
            marks,
            trims,
            paused,
            queue_max_packets: (*self.longest()).into(),
            busy: self.transmitter.busy_before(now),
            refused_bytes,
            waiting,
            waited_in_vain,
            last_busy: self.transmitter.sent_until(now),
            share_of_trace: None,
        }
    }

    /// Starts the record of the longest queue again.
    pub fn forget_longest(&mut self, now: Time) {
        *self.longest() = self.queue_length(now - Time::TICK) as u32;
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
