//! Ports that have a queue for each class, can be paused, and may share their node's buffer.
//!
//! What one takes depends on what the others have sent, so they catch up together, in order of time
//! and port. As at a managed port, that happens when any is touched, and at the latest as the step ends.

mod arrivals;
mod departures;
mod lanes;
mod pauses;
mod pool;
mod turns;

pub(crate) use pauses::{Hold, deadlocked};

use super::{Handlings, PortKind, PortState, Tap, Timeline, Transmitter};
use crate::events::event::{Kind, Origin};
use crate::events::kernel::Kernel;
use crate::network::{Fifo, Link, MarkingCurve, SharedBuffer};
use crate::random::Stream;
use crate::units::{Amount, Time};
use lanes::{Lane, Store};
use pool::{Account, Pool};
use std::sync::Arc;
use turns::Turns;

/// What such a port has of its own.
pub(super) struct Classed {
    pub packets: u32,
    /// With fewer packets than this, one more meets neither the limit nor the threshold of its FIFO.
    sure_room: u32,
    /// The classes that have packets, and those that the peer has paused, as a bit for each.
    waiting: u8,
    pub paused: u8,
    /// Whether its wire is steady and nobody watches it.
    is_plain: bool,
    /// Whether the node waits to hear of the end of a pause.
    awaits_resume: bool,
    pub bytes: u64,
    /// The length above which the marking curve begins.
    marks_from: u64,
    pub cold: Box<ColdState>,
}

/// What a packet seldom needs of its port.
pub(super) struct ColdState {
    pub timeline: Timeline,
    pub tap: Option<Box<Tap>>,
    /// The limit and the ECN threshold of the port as a whole.
    fifo: Option<Fifo>,
    pub trims: u64,
    paused_since: Time,
    paused_before: Time,
    /// When its latest pause frame arrives.
    frame_due: Time,
}

impl Classed {
    pub fn new(link: &Arc<Link>, shares: bool, tap: Option<Box<Tap>>, transmitter: &mut Transmitter) -> Self {
        let is_plain = link.is_steady() && tap.is_none();
        let cold = ColdState {
            timeline: Timeline::new(link, transmitter),
            tap,
            fifo: if shares { link.queue.beside_shared_buffer() } else { link.queue.fifo() },
            trims: 0,
            paused_since: Time::ZERO,
            paused_before: Time::ZERO,
            frame_due: Time::ZERO,
        };
        let in_packets = |amount| if let Amount::Packets(packets) = amount { packets } else { 0 };
        let amounts = cold.fifo.into_iter().flat_map(|fifo| [Some(fifo.limit), fifo.ecn]).flatten();
        let sure_room = amounts.map(in_packets).fold(u32::MAX.into(), u64::min) as u32;
        let cold = Box::new(cold);
        let marks_from = u64::MAX;
        Self {
            packets: 0,
            sure_room,
            waiting: 0,
            paused: 0,
            is_plain,
            awaits_resume: false,
            bytes: 0,
            marks_from,
            cold,
        }
    }

    /// When it next sends, or meets a change while packets wait.
    #[inline(always)]
    pub fn next_action(&self, transmitter: &Transmitter, now: Time) -> Time {
        let turn =
            if self.waiting & !self.paused != 0 { transmitter.line.free_at.max(now) } else { Time::NEVER };
        if self.is_plain || self.packets == 0 { turn } else { turn.min(self.cold.timeline.next_change) }
    }
}

#[inline(always)]
fn classed(port: &mut PortState) -> (&mut Transmitter, &mut Classed) {
    match &mut port.kind {
        PortKind::Classed(kind) => (&mut port.transmitter, kind),
        _ => unreachable!("both ends of a link with flow control have classes"),
    }
}

/// What the classed ports of one node have in common.
pub(crate) struct Buffer {
    turns: Turns,
    store: Store,
    handlings: Handlings,
    /// Class by class, and in each port by port; only the classes up to the highest in use are there.
    lanes: Vec<(Lane, Account)>,
    pool: Pool,
    lossless: u8,
    trim: Option<Amount>,
    marking: Option<MarkingCurve>,
    stream: Stream,
    /// The time of the one `Depart` event that counts, and the earliest departure that it is in time for.
    wake_at: Time,
    covered_from: Time,
    /// Whether packets arrive after the step in which they leave, so that leaving can be put off.
    may_defer: bool,
}

impl Buffer {
    /// The source of its `Depart` events, which is no port's number.
    pub const SOURCE: u32 = Origin::SOURCE_MASK;

    pub fn new(
        settings: Option<&SharedBuffer>,
        headrooms: Vec<u64>,
        ports: &mut [PortState],
        stream: Stream,
    ) -> Self {
        let buffer = Self {
            turns: Turns::new(ports.len()),
            store: Store::default(),
            handlings: Handlings::default(),
            lanes: Vec::new(),
            pool: Pool::new(settings, headrooms, ports.iter().map(|port| port.transmitter.line.rate)),
            lossless: settings.and_then(|settings| settings.pfc).map_or(0, |pfc| pfc.classes),
            trim: settings.and_then(|settings| settings.trim),
            marking: settings.and_then(|settings| settings.marking),
            stream,
            wake_at: Time::NEVER,
            covered_from: Time::NEVER,
            may_defer: false,
        };
        for port in ports {
            if let PortKind::Classed(kind) = &mut port.kind {
                buffer.scale_marking(&port.transmitter, kind);
            }
        }
        buffer
    }

    /// Must be called whenever nodes have been put on engines, as the step may have changed.
    pub fn adapt_to_step(&mut self, ports: &[PortState], kernel: &mut Kernel) {
        self.may_defer = ports.iter().all(|port| match &port.kind {
            PortKind::Classed(kind) => kind.cold.timeline.link.least_delay() >= kernel.step,
            _ => true,
        });
        self.wake_at = Time::NEVER;
        self.covered_from = Time::NEVER;
        self.arrange_wake(kernel);
    }

    #[inline(always)]
    fn arrange_wake(&mut self, kernel: &mut Kernel) {
        if self.turns.first().0 < self.covered_from {
            self.set_wake(kernel);
        }
    }

    #[inline(never)]
    fn set_wake(&mut self, kernel: &mut Kernel) {
        let due = self.turns.first().0;
        let may_defer = self.may_defer && !self.handlings.are_awaited();
        let at = if may_defer { kernel.last_instant_of_step(due) } else { due };
        self.covered_from = if may_defer { kernel.start_of_step(due) } else { due };
        if std::mem::replace(&mut self.wake_at, at) != at {
            kernel.schedule_bare(at, Kind::Depart, Self::SOURCE);
        }
    }

    pub fn on_wake(&mut self, ports: &mut [PortState], kernel: &mut Kernel) {
        if kernel.now == self.wake_at {
            self.wake_at = Time::NEVER;
            self.covered_from = Time::NEVER;
            self.catch_up(kernel.now, ports, kernel);
            self.arrange_wake(kernel);
        }
    }

    /// Carries out all departures up to and at `until`, and the changes of one port.
    #[inline(always)]
    pub fn catch_up_at(&mut self, index: usize, until: Time, ports: &mut [PortState], kernel: &mut Kernel) {
        self.catch_up(until, ports, kernel);
        let (transmitter, kind) = classed(&mut ports[index]);
        if !kind.is_plain {
            self.apply_changes(until, transmitter, kind);
        }
    }

    #[inline(always)]
    pub fn catch_up(&mut self, until: Time, ports: &mut [PortState], kernel: &mut Kernel) {
        if self.turns.first().0 <= until {
            self.depart_until(until, ports, kernel);
        }
    }

    /// Arranges a `Ready` event for the next departure, or else for the end of a pause.
    pub fn await_room(&mut self, port: &mut PortState, kernel: &mut Kernel) {
        let (transmitter, kind) = classed(port);
        kind.awaits_resume = kind.paused != 0;
        let at = match self.turns.of(transmitter.index as usize) {
            Time::NEVER if kind.paused != 0 => return,
            Time::NEVER => transmitter.line.free_at.max(kernel.now),
            due => due,
        };
        if !std::mem::replace(&mut transmitter.wanted, true) {
            kernel.schedule_bare(at, Kind::Ready, transmitter.index);
        }
    }
}
