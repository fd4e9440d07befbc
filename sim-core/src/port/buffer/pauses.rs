//! Pause frames, and the deadlocks that they can cause.
//!
//! A frame takes its turn on the wire, before any packet that waits. It is never lost, and a pause
//! lasts until it is lifted: that stands for the refreshing of pauses in real switches.

use super::classed::{Classed, parts};
use super::{Buffer, Ingress, Queues};
use crate::events::event::{Event, Kind, Origin};
use crate::events::kernel::Kernel;
use crate::messages::Envelope;
use crate::network::PAUSE_FRAME;
use crate::port::{PortKind, PortState};
use crate::units::{NodeId, Port, Time};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Copy)]
struct PauseFrame {
    class: u8,
    /// Whether it begins a pause, or ends one.
    pauses: bool,
}

impl PauseFrame {
    fn envelope(self) -> Envelope {
        Envelope::of_own(self.class.into(), self.pauses.into())
    }

    fn in_envelope(envelope: Envelope) -> Self {
        Self {
            class: envelope.label() as u8,
            pauses: envelope.slot() != 0,
        }
    }

    /// Applies it to a set of paused classes.
    fn apply(self, classes: &mut u8) {
        *classes = *classes & !(1 << self.class) | u8::from(self.pauses) << self.class;
    }
}

/// The queue of one class at one port.
type QueueId = (NodeId, Port, u8);

/// A pause that can end only if one of some queues moves, all of which are paused themselves.
#[derive(Serialize, Deserialize)]
pub(crate) struct PauseDependency {
    paused: QueueId,
    behind: BTreeSet<QueueId>,
}

/// The queues that will never move again: each is held by queues that are among them.
pub(crate) fn deadlocked(dependencies: &[PauseDependency]) -> BTreeSet<QueueId> {
    let mut stuck: BTreeSet<QueueId> = dependencies
        .iter()
        .map(|dependency| dependency.paused)
        .collect();
    loop {
        let before = stuck.len();
        for dependency in dependencies {
            if !dependency.behind.is_subset(&stuck) {
                stuck.remove(&dependency.paused);
            }
        }
        if stuck.len() == before {
            return stuck;
        }
    }
}

impl Queues {
    /// Tells a neighbour to pause a class.
    #[inline]
    pub(super) fn pause(&mut self, ingress: Ingress, ports: &mut [PortState], kernel: &mut Kernel) {
        let frame = PauseFrame {
            class: ingress.class(),
            pauses: true,
        };
        let port_count = ports.len();
        if let Some(tap) = &parts(&mut ports[ingress.port().index()]).1.cold.channel.tap {
            tap.see_congestion(|| self.fullest_with(ingress, port_count), kernel);
        }
        self.send_frame(
            &mut ports[ingress.port().index()],
            kernel.now,
            frame,
            kernel,
        );
    }

    /// The port at which the most bytes wait that are charged to an ingress.
    #[cold]
    fn fullest_with(&self, ingress: Ingress, port_count: usize) -> Option<Port> {
        let mut bytes = vec![0; port_count];
        for (index, queue) in self.each.iter().enumerate() {
            let charged = self
                .store
                .iter(queue)
                .filter(|slot| slot.charged_to == Some(ingress));
            bytes[index % port_count] += charged.map(|slot| slot.envelope.size().0).sum::<u64>();
        }
        let fullest = (0..port_count).max_by_key(|&port| bytes[port]);
        fullest
            .filter(|&port| bytes[port] > 0)
            .map(|port| Port(port as u32))
    }

    /// Tells it to go on.
    #[inline]
    pub(super) fn resume(
        &mut self,
        ingress: Ingress,
        now: Time,
        ports: &mut [PortState],
        kernel: &mut Kernel,
    ) {
        let frame = PauseFrame {
            class: ingress.class(),
            pauses: false,
        };
        self.send_frame(&mut ports[ingress.port().index()], now, frame, kernel);
    }

    #[inline(never)]
    fn send_frame(
        &mut self,
        port: &mut PortState,
        now: Time,
        frame: PauseFrame,
        kernel: &mut Kernel,
    ) {
        let (transmitter, classed) = parts(port);
        if classed.packets == 0 {
            classed.apply_changes(now, transmitter);
        }
        let cold = &mut classed.cold;
        frame.apply(&mut cold.pausing);
        let start = transmitter.free_at.max(now);
        let finish = if cold.channel.timeline.up {
            transmitter.occupy_with(start, PAUSE_FRAME.0);
            transmitter.free_at
        } else {
            start + transmitter.rate().time_for(PAUSE_FRAME)
        };
        // A latency that has fallen must not let a frame overtake the one before it.
        cold.frame_due = transmitter.due(start, finish).max(cold.frame_due);
        let origin = Origin::new(Kind::Pause, transmitter.arrival.source());
        kernel.schedule(Event {
            envelope: frame.envelope(),
            ..Event::bare(cold.frame_due, transmitter.peer, origin)
        });
        self.due_times.set(
            transmitter.index as usize,
            classed.next_action(transmitter, now),
        );
    }
}

impl Buffer {
    /// Handles the running event, which is a frame.
    pub fn on_frame(&mut self, ports: &mut [PortState], kernel: &mut Kernel) {
        let now = kernel.now;
        let index = kernel.origin.source() as usize;
        let frame = PauseFrame::in_envelope(kernel.envelope);
        self.catch_up_at(index, now, ports, kernel);
        let (transmitter, classed) = parts(&mut ports[index]);
        classed.cold.paused_before = classed.paused_time(now);
        classed.cold.paused_since = now;
        frame.apply(&mut classed.paused);
        if let Some(tap) = &classed.cold.channel.tap {
            tap.see_pause(frame.class, frame.pauses, kernel);
        }
        classed.cold.channel.arm_tap(transmitter, kernel);
        if !frame.pauses && classed.awaits_resume {
            classed.awaits_resume = false;
            transmitter.tell_room_at(now, kernel);
        }
        self.queues
            .due_times
            .set(index, classed.next_action(transmitter, now));
        self.catch_up(now, ports, kernel);
        self.queues.arrange_wake(kernel);
    }

    /// The pauses that this node has given and cannot lift by itself.
    pub fn pause_dependencies(&self, node: NodeId, ports: &[PortState]) -> Vec<PauseDependency> {
        let classes =
            |port: usize, of: fn(&Classed) -> u8| match ports.get(port).map(|port| &port.kind) {
                Some(PortKind::Classed(classed)) => of(classed),
                _ => 0,
            };
        let pausing = |port| classes(port, |classed| classed.cold.pausing);
        if (0..ports.len()).all(|port| pausing(port) == 0) {
            return Vec::new();
        }
        // For each port and class that is paused: the queues that hold its packets, unless any of those moves.
        let mut behind = BTreeMap::<(usize, u8), Option<BTreeSet<QueueId>>>::new();
        for (index, queue) in self.queues.each.iter().enumerate() {
            let port = index % ports.len();
            let class = (index / ports.len()) as u8;
            let is_paused = classes(port, |classed| classed.paused) >> class & 1 != 0;
            let ingresses = self
                .queues
                .store
                .iter(queue)
                .filter_map(|slot| slot.charged_to)
                .filter(|ingress| pausing(ingress.port().index()) >> ingress.class() & 1 != 0);
            for ingress in ingresses {
                match behind
                    .entry((ingress.port().index(), ingress.class()))
                    .or_insert(Some(BTreeSet::new()))
                {
                    Some(queues) if is_paused => {
                        _ = queues.insert((node, Port(port as u32), class))
                    }
                    moving => *moving = None,
                }
            }
        }
        let dependency = |((ingress, class), behind): ((usize, u8), Option<_>)| {
            let transmitter = &ports[ingress].transmitter;
            let paused = (transmitter.peer, Port(transmitter.arrival.source()), class);
            Some(PauseDependency {
                paused,
                behind: behind?,
            })
        };
        behind.into_iter().filter_map(dependency).collect()
    }
}
