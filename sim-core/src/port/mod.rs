//! Ports: one direction of a link, owned by the node that sends on it.
//!
//! A planned port is a FIFO on a steady wire, and works out a packet's arrival as it accepts it. A
//! managed port has a timeline or a discipline that chooses, and decides at dequeue. Given the same
//! input, the two agree exactly.

mod impairments;
mod line;
mod locker;
mod managed;
mod planned;

pub(crate) use line::Line;
pub(crate) use locker::{Locker, Ticket};

use crate::event::{Event, Header, Kind, Origin};
use crate::kernel::Kernel;
use crate::payload::{Payload, prefetch};
use crate::{Capacity, Discipline, Envelope, Link, LinkStats, Loss, NodeId, Stream, Time};
use impairments::{Impairments, Lost};
use managed::Managed;
use planned::Planned;
use std::sync::Arc;

/// What has happened at a port since the warm-up.
#[derive(Default)]
pub(crate) struct Counters {
    pub packets: u64,
    pub bytes: u64,
    pub drops: u64,
    pub marks: u64,
    /// The time for which the wire has been taken, up to when it is next free.
    pub busy: Time,
    /// The queue's length summed over time, in packet-picoseconds.
    pub waiting: u128,
    pub longest: u64,
}

/// The part that both kinds of port have: the wire, and who is at its far end.
struct Outlet {
    line: Line,
    latency: Time,
    overhead: u32,
    index: u32,
    peer: NodeId,
    arrival: Origin,
    /// The peer's block, if it is on the same engine.
    peer_block: Option<u16>,
    counters: Counters,
    impairments: Option<Box<Impairments>>,
}

impl Outlet {
    /// Puts a packet on the wire at `start`, and returns when its last bit has left.
    #[inline(always)]
    fn occupy(&mut self, start: Time, envelope: Envelope) -> Time {
        let duration = self.line.occupy(start, envelope.size().0 + u64::from(self.overhead));
        self.counters.busy =
            Time::from_picos(self.counters.busy.as_picos().wrapping_add(duration.as_picos()));
        self.line.free_at
    }

    /// Sends a packet whose first bit leaves at `start` and last at `finish`. Returns when it arrives, or is lost.
    #[inline(always)]
    fn launch(&mut self, start: Time, finish: Time, envelope: Envelope) -> Result<Time, Lost> {
        self.counters.packets += 1;
        self.counters.bytes += envelope.size().0;
        let due = (finish + self.latency).max(Time::from_picos(start.as_picos().wrapping_add(1)));
        self.impairments.as_mut().map_or(Ok(due), |impairments| impairments.cross(start, due))
    }

    /// A loss that is still to come is an event, so that the packet counts as in flight until then.
    #[cold]
    fn lose(&mut self, (time, cause): Lost, present: Time, kernel: &mut Kernel) {
        if time < present {
            self.counters.drops += 1;
            kernel.tally.drop(cause);
        } else {
            let event = Event::bare(time, kernel.node, Origin::new(Kind::Lost, self.index));
            kernel.schedule(Event { payload: Payload::new(cause), ..event });
        }
    }
}

enum Gate {
    Planned(Planned),
    Managed(Box<Managed>),
}

pub(crate) struct PortState {
    outlet: Outlet,
    gate: Gate,
    /// Whether the node is waiting to hear that the port has room.
    pub wanted: bool,
}

impl PortState {
    /// `stream` gives the random stream for a purpose; most ports never need one.
    pub fn new(
        link: &Arc<Link>,
        index: u32,
        peer: NodeId,
        peer_port: u32,
        stream: impl Fn(&str) -> Stream,
    ) -> Self {
        let wire = &link.wire;
        let steady = link.changes.is_empty() && wire.up && matches!(wire.capacity, Capacity::Rate(_));
        let perfect = steady && wire.loss == Loss::None && wire.jitter == Time::ZERO;
        let outlet = Outlet {
            line: Line::new(wire.capacity.mean_rate()),
            latency: wire.latency,
            overhead: link.overhead.0.try_into().unwrap_or(u32::MAX),
            index,
            peer,
            arrival: Origin::new(Kind::Link, peer_port),
            peer_block: None,
            counters: Counters::default(),
            impairments: (!perfect).then(|| Box::new(Impairments::new(wire, stream("wire")))),
        };
        match link.queue {
            Discipline::Fifo(fifo) if steady => {
                Self { gate: Gate::Planned(Planned::new(fifo, outlet.line.rate)), outlet, wanted: false }
            }
            _ => {
                let mut outlet = outlet;
                let managed = Managed::new(link.clone(), stream("queue"), &mut outlet);
                Self { outlet, gate: Gate::Managed(Box::new(managed)), wanted: false }
            }
        }
    }

    pub fn peer(&self) -> NodeId {
        self.outlet.peer
    }

    /// Must be called, with its node as the running one, whenever nodes have been put on engines.
    pub fn move_in(&mut self, kernel: &mut Kernel) {
        self.outlet.peer_block = kernel.block_of(self.outlet.peer);
        if let Gate::Managed(managed) = &mut self.gate {
            managed.adapt_to_step(&self.outlet, kernel);
        }
    }

    /// Carries out the departures up to and at `until` that have been put off.
    pub fn catch_up(&mut self, until: Time, kernel: &mut Kernel) {
        if let Gate::Managed(managed) = &mut self.gate {
            managed.catch_up(until, &mut self.outlet, kernel);
        }
    }

    /// Reads what the next packet will need. The result means nothing.
    #[inline]
    pub fn warm(&self) -> u64 {
        let Outlet { line, counters, .. } = &self.outlet;
        match &self.gate {
            Gate::Planned(planned) => planned.warm(counters.longest),
            Gate::Managed(managed) => prefetch(std::slice::from_ref(&**managed), 0),
        }
        line.free_at.as_picos() ^ counters.packets
    }

    pub fn free_at(&self) -> Time {
        self.outlet.line.free_at
    }

    #[inline(always)]
    pub fn send<M: Send + 'static>(&mut self, mut envelope: Envelope, message: M, kernel: &mut Kernel) {
        let outlet = &mut self.outlet;
        match &mut self.gate {
            Gate::Planned(planned) => {
                let Some(start) = planned.accept(outlet, &mut envelope, kernel) else { return };
                let finish = outlet.occupy(start, envelope);
                match outlet.launch(start, finish, envelope) {
                    Ok(time) => kernel.post(
                        Header { time, to: outlet.peer, origin: outlet.arrival, envelope },
                        outlet.peer_block,
                        message,
                    ),
                    Err(loss) => outlet.lose(loss, kernel.now, kernel),
                }
            }
            Gate::Managed(managed) => {
                managed.catch_up(kernel.now, outlet, kernel);
                let ticket = managed.locker.store(message);
                managed.send(envelope, ticket, outlet, kernel);
            }
        }
    }

    #[inline(always)]
    pub fn has_room(&mut self, envelope: Envelope, kernel: &mut Kernel) -> bool {
        match &mut self.gate {
            Gate::Planned(planned) => planned.has_room(&self.outlet, envelope, kernel.now),
            Gate::Managed(managed) => managed.has_room(envelope, &mut self.outlet, kernel),
        }
    }

    /// Arranges a `Ready` event for when the next packet leaves the queue, or the wire is free.
    pub fn await_room(&mut self, kernel: &mut Kernel) {
        if std::mem::replace(&mut self.wanted, true) {
            return;
        }
        match &mut self.gate {
            Gate::Planned(planned) => {
                let at = planned.next_departure(&self.outlet, kernel.now);
                kernel.schedule_bare(at, Kind::Ready, self.outlet.index);
            }
            Gate::Managed(managed) => managed.await_room(&mut self.outlet, kernel),
        }
    }

    pub fn on_depart(&mut self, kernel: &mut Kernel) {
        if let Gate::Managed(managed) = &mut self.gate {
            managed.on_wake(&mut self.outlet, kernel);
        }
    }

    pub fn on_lost(&mut self) {
        self.outlet.counters.drops += 1;
    }

    /// How many packets wait.
    pub fn queue_length(&self, now: Time) -> u64 {
        match &self.gate {
            Gate::Planned(planned) => planned.length(now),
            Gate::Managed(managed) => managed.length(),
        }
    }

    /// Closes the books on all that happened before `now`, and opens new ones.
    pub fn settle(&mut self, since: Time, now: Time) -> LinkStats {
        let mut carried = match &mut self.gate {
            Gate::Planned(planned) => planned.still_to_come(&self.outlet, now),
            Gate::Managed(managed) => managed.still_to_come(&mut self.outlet.counters, now),
        };
        carried.busy = self.outlet.line.free_at.saturating_sub(now).min(self.outlet.counters.busy);
        let total = &self.outlet.counters;
        let offered = match &self.gate {
            Gate::Managed(managed) => managed.offered_by_trace(since, now),
            Gate::Planned(_) => None,
        };
        let (packets, bytes) = (total.packets - carried.packets, total.bytes - carried.bytes);
        let wire_bytes = bytes + packets * u64::from(self.outlet.overhead);
        let stats = LinkStats {
            packets,
            bytes,
            drops: total.drops,
            marks: total.marks,
            queue_max_packets: total.longest,
            busy: total.busy - carried.busy,
            waiting: total.waiting - carried.waiting,
            last_busy: self.outlet.line.free_at.min(now),
            share_of_trace: offered.map(|offered| (wire_bytes as f64 / offered.max(1) as f64).min(1.0)),
        };
        self.outlet.counters = carried;
        stats
    }

    /// Packets that the port holds and no event stands for.
    pub fn held(&self) -> u64 {
        match &self.gate {
            Gate::Planned(_) => 0,
            Gate::Managed(managed) => managed.length(),
        }
    }
}
