//! Pause frames, and the deadlocks that they can cause.
//!
//! A frame takes its turn on the wire, before any packet that waits. It is never lost, and a pause
//! lasts until it is lifted: that stands for the refreshing of pauses in real switches.

use super::{Buffer, Classed, classed};
use crate::events::event::{Event, Kind, Origin};
use crate::events::kernel::Kernel;
use crate::messages::Envelope;
use crate::network::shared_buffer::PAUSE_FRAME;
use crate::port::{PortKind, PortState};
use crate::units::{NodeId, Port, Time};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

/// The queue of one class at one port.
type Lane = (NodeId, Port, u8);

/// A pause that can end only if one of some queues moves, all of which are paused themselves.
#[derive(Serialize, Deserialize)]
pub(crate) struct Hold {
    paused: Lane,
    behind: BTreeSet<Lane>,
}

/// The queues that will never move again: each is held by queues that are among them.
pub(crate) fn deadlocked(holds: &[Hold]) -> BTreeSet<Lane> {
    let mut stuck: BTreeSet<Lane> = holds.iter().map(|hold| hold.paused).collect();
    loop {
        let before = stuck.len();
        for hold in holds {
            if !hold.behind.is_subset(&stuck) {
                stuck.remove(&hold.paused);
            }
        }
        if stuck.len() == before {
            return stuck;
        }
    }
}

impl Classed {
    /// The time up to `now` for which any class has been paused.
    pub fn paused_time(&self, now: Time) -> Time {
        self.cold.paused_before
            + if self.paused == 0 { Time::ZERO } else { now.saturating_sub(self.cold.paused_since) }
    }
}

impl Buffer {
    #[inline(never)]
    pub(super) fn send_frame(
        &mut self,
        port: &mut PortState,
        now: Time,
        (class, pause): (u8, bool),
        kernel: &mut Kernel,
    ) {
        let (transmitter, kind) = classed(port);
        if !kind.is_plain && kind.packets == 0 {
            self.apply_changes(now, transmitter, kind);
        }
        let start = transmitter.line.free_at.max(now);
        if kind.cold.timeline.up {
            transmitter.counters.busy += transmitter.line.occupy(start, PAUSE_FRAME);
        }
        // A latency that has fallen must not let a frame overtake the one before it.
        kind.cold.frame_due =
            transmitter.due(start, transmitter.line.free_at.max(start)).max(kind.cold.frame_due);
        let event = Event::bare(
            kind.cold.frame_due,
            transmitter.peer,
            Origin::new(Kind::Pause, transmitter.arrival.source()),
        );
        kernel.schedule(Event { envelope: Envelope::of_own(class.into(), pause.into()), ..event });
        self.turns.set(transmitter.index as usize, kind.next_action(transmitter, now));
    }

    /// Handles the running event, which is a frame.
    pub fn on_frame(&mut self, ports: &mut [PortState], kernel: &mut Kernel) {
        let now = kernel.now;
        let index = kernel.origin.source() as usize;
        let frame = kernel.envelope;
        self.catch_up_at(index, now, ports, kernel);
        let (transmitter, kind) = classed(&mut ports[index]);
        kind.cold.paused_before = kind.paused_time(now);
        kind.cold.paused_since = now;
        kind.paused = kind.paused & !(1 << frame.label()) | (frame.slot() as u8) << frame.label();
        if let Some(tap) = &mut kind.cold.tap {
            tap.arm(transmitter.index, kernel);
        }
        if frame.slot() == 0
            && std::mem::take(&mut kind.awaits_resume)
            && !std::mem::replace(&mut transmitter.wanted, true)
        {
            kernel.schedule_bare(now, Kind::Ready, transmitter.index);
        }
        self.turns.set(index, kind.next_action(transmitter, now));
        self.catch_up(now, ports, kernel);
        self.arrange_wake(kernel);
    }

    /// The pauses that this node has given and cannot lift by itself.
    pub fn holds(&self, node: NodeId, ports: &[PortState]) -> Vec<Hold> {
        let mut behind = BTreeMap::<(usize, u8), Option<BTreeSet<Lane>>>::new();
        let any_paused = self.lanes.iter().any(|lane| lane.1.is_paused);
        for (index, &(lane, _)) in self.lanes.iter().enumerate().filter(|_| any_paused) {
            let port = index % ports.len();
            let class = (index / ports.len()) as u8;
            let is_paused =
                matches!(&ports[port].kind, PortKind::Classed(kind) if kind.paused >> class & 1 != 0);
            for ingress in
                self.store.iter(lane).map(|slot| slot.ingress as usize).filter(|&port| port < ports.len())
            {
                if self.lanes[index - port + ingress].1.is_paused {
                    match behind.entry((ingress, class)).or_insert(Some(BTreeSet::new())) {
                        Some(lanes) if is_paused => _ = lanes.insert((node, Port(port as u32), class)),
                        moving => *moving = None,
                    }
                }
            }
        }
        let hold = |((ingress, class), behind): ((usize, u8), Option<_>)| {
            let transmitter = &ports[ingress].transmitter;
            Some(Hold {
                paused: (transmitter.peer, Port(transmitter.arrival.source()), class),
                behind: behind?,
            })
        };
        behind.into_iter().filter_map(hold).collect()
    }
}
