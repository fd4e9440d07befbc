//! The part of an engine that a running node reaches through its context.

use crate::events::Failure;
use crate::events::batch::Outbox;
use crate::events::calendar::{Bucket, Calendar};
use crate::events::event::{Event, Header, Kind, Origin};
use crate::events::order::{Positions, Turn};
use crate::events::ready_queue::InStepEvents;
use crate::messages::Payload;
use crate::messages::{Envelope, prefetch};
use crate::network::Topology;
use crate::network::placement::Location;
use crate::stats::Record;
use crate::stats::history::Series;
use crate::stats::intervals::Intervals;
use crate::stats::metrics::{Recorded, Tally};
use crate::units::{NodeId, Time};
use std::sync::Arc;
use strength_reduce::StrengthReducedU64;

/// What all engines share, and none changes.
#[derive(Clone)]
pub(crate) struct World {
    pub topology: Arc<Topology>,
    pub seed: u64,
    pub warmup: Time,
    pub end: Time,
    /// Whether each node's drops are counted by flow; empty if none's are.
    pub counts_flow_drops: Vec<bool>,
    /// Those of the history, if one is kept.
    pub intervals: Option<Intervals>,
    /// Whether any link may be changed while the run stands still.
    pub may_change: bool,
}

/// The times just after the running step, for which one test and one product find the bucket.
pub(crate) struct Near {
    span: u64,
    first_slot: usize,
    /// 2^64 over the width of a step, rounded up, which divides exactly up to `exact_span`.
    reciprocal: u64,
    exact_span: u64,
}

impl Near {
    pub fn new(step: Time) -> Self {
        let (reciprocal, overflowed) = (u64::MAX / step.as_picos()).overflowing_add(1);
        Self {
            span: 0,
            first_slot: 0,
            reciprocal,
            exact_span: if overflowed { 0 } else { reciprocal - 1 },
        }
    }
}

/// Stands for a `Depart` event in the last instant of the running step, at a fraction of its cost.
pub(crate) struct Deferred {
    pub node: NodeId,
    pub source: u32,
}

pub(crate) struct Kernel {
    pub now: Time,
    /// The running node, and the origin and envelope of its event.
    pub node: NodeId,
    pub origin: Origin,
    pub envelope: Envelope,
    /// That envelope before the node changed it.
    pub arrived_as: Envelope,
    /// Whether that event is a packet that has been neither forwarded nor discarded.
    pub holding: bool,

    pub index: u16,
    pub step: Time,
    pub per_step: StrengthReducedU64,
    pub step_start: Time,
    pub step_end: Time,
    pub near: Near,
    pub positions: Positions,
    pub end: Time,
    pub seed: u64,
    pub warmup: Time,
    pub locations: Arc<[Location]>,
    pub world: Arc<World>,

    pub calendar: Calendar,
    pub in_step: InStepEvents,
    /// The ports that catch up once the bucket has been run.
    pub deferred: Vec<Deferred>,
    pub unfiled: Vec<Event>,
    pub outbox: Outbox,
    /// The arrivals after the run's end, if a change to their links may yet bear on them.
    pub beyond_end: Vec<Event>,

    pub last_activity: Time,
    pub tally: Tally,
    pub recorded: Recorded,
    pub records: Vec<Record>,
    pub intervals: Option<Intervals>,
    pub history: Series,
    pub failure: Option<Failure>,
}

impl Kernel {
    /// Writes an event into a free place, and returns its empty payload, unless the run ends before it.
    #[inline(always)]
    fn reserve(&mut self, header: Header, block: u16) -> Option<&mut Payload> {
        let event = match self.reserve_near(header.time, block) {
            Some(place) => self.calendar.event(place),
            None => self.reserve_anywhere(header.time, header.to, header.origin)?,
        };
        Some(event.set_header(header))
    }

    /// Schedules a message. `block` is the receiver's, as `block_of` gives it.
    ///
    /// The message is written once, straight to its place: a copy would stall on the writes.
    #[inline(always)]
    pub fn post<M: Send + 'static>(&mut self, header: Header, block: u16, message: M) {
        if let Some(place) = self.reserve(header, block) {
            place.fill(message);
        }
    }

    /// The same for a message that is stored, which is left empty.
    #[inline(always)]
    pub fn post_from(&mut self, header: Header, block: u16, payload: &mut Payload) {
        match self.reserve(header, block) {
            Some(place) => place.put(payload.detach()),
            None => payload.clear(),
        }
    }

    /// The same for the message of the event at a place of the calendar.
    #[inline(always)]
    pub fn post_on(&mut self, header: Header, block: u16, from: usize) {
        match self.reserve_near(header.time, block) {
            Some(place) => self.calendar.move_message(from, place, header),
            None => {
                self.post_on_anywhere(from, header.time, header.to, header.origin, header.envelope)
            }
        }
    }

    #[inline(never)]
    fn post_on_anywhere(
        &mut self,
        from: usize,
        time: Time,
        to: NodeId,
        origin: Origin,
        envelope: Envelope,
    ) {
        let payload = self.calendar.event(from).payload.detach();
        if let Some(event) = self.reserve_anywhere(time, to, origin) {
            let header = Header {
                time,
                to,
                origin,
                envelope,
            };
            event.set_header(header).put(payload);
        }
    }

    #[inline(always)]
    pub fn schedule(&mut self, mut event: Event) {
        self.post_from(event.header(), self.block_of(event.to), &mut event.payload);
    }

    /// Schedules an event by the end of the bucket. Its receiver is any node, whose location is seldom in cache.
    #[inline]
    pub fn schedule_soon(&mut self, event: Event) {
        if event.time < self.step_end {
            self.schedule(event)
        } else {
            self.unfiled.push(event)
        }
    }

    /// Schedules events that may be in another core's cache, for nodes whose locations may be in none.
    #[inline]
    pub fn schedule_all(&mut self, events: &mut Vec<Event>) {
        for index in 0..events.len() {
            prefetch(events, index + EVENTS_AHEAD);
            if let Some(ahead) = events.get(index + 8) {
                prefetch(&self.locations, ahead.to.index());
            }
            let event = &mut events[index];
            self.post_from(event.header(), self.block_of(event.to), &mut event.payload);
        }
        events.clear();
    }

    #[inline]
    pub fn start_of_step(&self, time: Time) -> Time {
        self.step * (time.as_picos() / self.per_step)
    }

    /// The last picosecond of the step that `time` is in, or of the run if that comes between.
    #[inline]
    pub fn last_instant_of_step(&self, time: Time) -> Time {
        let end = if time < self.step_end {
            self.step_end
        } else {
            self.start_of_step(time).saturating_add(self.step)
        };
        (end.min(self.end) - Time::TICK).max(time)
    }

    #[inline(always)]
    pub fn block_of(&self, node: NodeId) -> u16 {
        self.locations[node.index()].block_on(self.index)
    }

    /// Makes room for an event, if it is for this engine and for one of the next steps.
    #[inline(always)]
    fn reserve_near(&mut self, time: Time, block: u16) -> Option<usize> {
        let ahead = time.as_picos().wrapping_sub(self.step_end.as_picos());
        if ahead >= self.near.span {
            return None;
        }
        let steps = (u128::from(ahead) * u128::from(self.near.reciprocal)) >> 64;
        self.calendar
            .reserve_near(self.near.first_slot + steps as usize, block)
    }

    /// Makes room for any event, unless the run ends before it.
    #[inline(never)]
    fn reserve_anywhere(&mut self, time: Time, to: NodeId, origin: Origin) -> Option<&mut Event> {
        let location = self.locations[to.index()];
        if time >= self.end {
            return self.reserve_beyond_end(origin);
        }
        let place = if time < self.step_end {
            let own = self.locations[self.node.index()];
            let is_own_cluster = (location.engine, location.block, location.cluster)
                == (own.engine, own.block, own.cluster);
            assert!(is_own_cluster, "the step is wider than the lookahead");
            let offset = (time - self.step_start).as_picos();
            let position = self.positions.of(location.cluster, offset);
            let turn = Turn::new(position, self.seed, time, origin);
            self.in_step.reserve(&mut self.calendar, turn)
        } else if location.engine == self.index {
            self.calendar
                .reserve(time.as_picos() / self.per_step, location.block)
        } else {
            return Some(self.outbox.reserve(location.engine, time));
        };
        Some(self.calendar.event(place))
    }

    #[cold]
    fn reserve_beyond_end(&mut self, origin: Origin) -> Option<&mut Event> {
        if self.world.may_change && origin.is(Kind::Link) {
            return Some(self.beyond_end.push_mut(Event::empty()));
        }
        self.tally.beyond_end += u64::from(origin.is_packet());
        None
    }

    /// Moves on to a step, which must be the next that holds events.
    #[inline]
    pub fn open_step(&mut self, step: u64, scratch: &mut Bucket) {
        self.step_start = self.step * step;
        self.step_end = self.step_start.saturating_add(self.step);
        let locations = &self.locations;
        let per_step = self.per_step;
        let locate = |event: &Event| {
            (
                event.time.as_picos() / per_step,
                locations[event.to.index()].block,
            )
        };
        self.calendar.open(step, scratch, locate);
        let (first_slot, slots) = self.calendar.slots_ahead();
        let before_end = self.end.saturating_sub(self.step_end).as_picos();
        self.near.first_slot = first_slot;
        self.near.span = (slots * self.step.as_picos())
            .min(before_end)
            .min(self.near.exact_span);
    }

    /// Ends the open step early. What is scheduled for the rest of it goes into its own buckets again.
    #[cold]
    pub fn cut_step_at(&mut self, time: Time) {
        self.step_end = time;
        self.near.span = 0;
    }

    /// Makes the step that starts at `time` the running one, though the calendar holds nothing for it.
    pub fn reopen_at(&mut self, time: Time) {
        self.step_start = time;
        self.step_end = time.saturating_add(self.step);
        self.near.span = 0;
    }

    /// Makes the event at `place` the running one.
    #[inline(always)]
    pub fn begin(&mut self, place: usize) -> &mut Event {
        let event = self.calendar.event(place);
        self.now = event.time;
        self.origin = event.origin;
        self.envelope = event.envelope;
        self.arrived_as = event.envelope;
        event
    }

    /// Schedules an event without a payload for the running node.
    #[inline(always)]
    pub fn schedule_own(&mut self, time: Time, origin: Origin, envelope: Envelope) {
        let header = Header {
            time,
            to: self.node,
            origin,
            envelope,
        };
        self.reserve(header, self.block_of(self.node));
    }

    /// The same without an envelope.
    #[inline(never)]
    pub fn schedule_bare(&mut self, time: Time, kind: Kind, source: u32) {
        self.schedule_own(time, Origin::new(kind, source), Envelope::NONE);
    }

    /// Counts a packet that the running node or its link drops at a time.
    #[inline(never)]
    pub fn count_drop(&mut self, cause: &'static str, envelope: Envelope, time: Time) {
        self.tally.drop(cause);
        if time >= self.warmup && self.world.counts_flow_drops.get(self.node.index()) == Some(&true)
        {
            *self.tally.flow_drops.entry(envelope.flow()).or_default() += 1;
        }
    }

    #[inline(always)]
    pub fn note_activity(&mut self) {
        self.last_activity = self.last_activity.max(self.now);
    }

    /// Fails the run in the running node's name. The step goes on, as it may hold an earlier failure.
    #[cold]
    pub fn fail(&mut self, message: String) {
        if self
            .failure
            .as_ref()
            .is_none_or(|first| (self.now, self.node) < (first.time, first.node))
        {
            let name = self.world.topology.names.of(self.node).to_string();
            self.failure = Some(Failure {
                time: self.now,
                node: self.node,
                name,
                message,
            });
        }
    }
}

/// How far ahead a list of events is fetched into the cache.
const EVENTS_AHEAD: usize = 24;

/// Fetches the events that `schedule_all` would not.
#[inline]
pub(crate) fn prefetch_start(events: &[Event]) {
    for index in 0..events.len().min(EVENTS_AHEAD) {
        prefetch(events, index);
    }
}
