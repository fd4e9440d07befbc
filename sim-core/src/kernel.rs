//! The part of an engine that a running node reaches through its context.

use crate::calendar::Calendar;
use crate::event::{Event, Kind, Origin};
use crate::layout::Home;
use crate::metrics::{Recorded, Tally};
use crate::order::Key;
use crate::{Batch, Envelope, Failure, NodeId, Record, Time, Topology};
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;
use strength_reduce::StrengthReducedU64;

/// What all engines share, and none changes.
pub(crate) struct World {
    pub topology: Arc<Topology>,
    pub seed: u64,
    pub warmup: Time,
    pub end: Time,
}

/// Events that fall inside the running step: nodes' own, and those between nodes of a cluster.
#[derive(Default)]
pub(crate) struct Imminent {
    /// Each with its place in the calendar's arena.
    pub heap: BinaryHeap<Reverse<(Key, u32)>>,
    /// Counts on from the bucket's ordinals, so that these follow what was sent in earlier steps.
    pub next_ordinal: u32,
    pub free_places: Vec<u32>,
}

pub(crate) struct Kernel {
    pub now: Time,
    /// The running node, and the origin and envelope of its event.
    pub node: NodeId,
    pub origin: Origin,
    pub envelope: Envelope,
    /// Whether that event is a packet that has been neither forwarded nor discarded.
    pub holding: bool,

    pub index: u16,
    pub step: Time,
    pub per_step: StrengthReducedU64,
    pub step_start: Time,
    pub step_end: Time,
    pub end: Time,
    pub seed: u64,
    pub warmup: Time,
    pub homes: Arc<[Home]>,
    pub world: Arc<World>,

    pub calendar: Calendar,
    pub imminent: Imminent,
    pub outboxes: Vec<Batch>,

    pub last_activity: Time,
    pub tally: Tally,
    pub recorded: Recorded,
    pub records: Vec<Record>,
    pub failure: Option<Failure>,
}

impl Kernel {
    #[inline(always)]
    pub fn schedule(&mut self, event: Event) {
        let home = self.homes[event.to.index()];
        let time = event.time;
        if time < self.step_end || time >= self.end {
            self.schedule_unusual(event);
        } else if home.engine == self.index {
            let place = self.calendar.reserve(time.as_picos() / self.per_step, home.block);
            self.calendar.fill(place, event);
        } else {
            self.outboxes[usize::from(home.engine)].push(event);
        }
    }

    #[inline(never)]
    fn schedule_unusual(&mut self, event: Event) {
        if event.time >= self.end {
            self.tally.beyond_end += u64::from(event.origin.is_packet());
            return;
        }
        let (home, own) = (self.homes[event.to.index()], self.homes[self.node.index()]);
        assert!(
            (home.engine, home.block, home.cluster) == (own.engine, own.block, own.cluster),
            "the step is wider than the lookahead"
        );
        let offset = (event.time - self.step_start).as_picos();
        let key =
            Key::new(home.cluster, offset, self.seed, event.time, event.origin, self.imminent.next_ordinal);
        self.imminent.next_ordinal =
            self.imminent.next_ordinal.checked_add(1).expect("a step has 2^32 events");
        let place = self
            .imminent
            .free_places
            .pop()
            .unwrap_or_else(|| self.calendar.lend(&mut self.imminent.free_places));
        self.calendar.fill(place as usize, event);
        self.imminent.heap.push(Reverse((key, place)));
    }

    /// Schedules an event without a payload for the running node.
    #[inline(never)]
    pub fn schedule_bare(&mut self, time: Time, kind: Kind, source: u32) {
        self.schedule(Event::bare(time, self.node, Origin::new(kind, source)));
    }

    #[inline(always)]
    pub fn note_activity(&mut self) {
        self.last_activity = self.last_activity.max(self.now);
    }

    /// Fails the run in the running node's name. The step goes on, as it may hold an earlier failure.
    #[cold]
    pub fn fail(&mut self, message: String) {
        if self.failure.as_ref().is_none_or(|first| (self.now, self.node) < (first.time, first.node)) {
            let name = self.world.topology.names.of(self.node).to_string();
            self.failure = Some(Failure { time: self.now, node: self.node, name, message });
        }
    }
}
