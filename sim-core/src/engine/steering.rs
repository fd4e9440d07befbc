//! A simulation that stands still at any time, to be read and changed.
//!
//! Ports put their departures off, so a node catches up before it is touched. That changes no result, and what is
//! read does not depend on the engines or on the width of a step.

use crate::engine::{Engine, Simulation};
use crate::events::event::{Event, Kind, Origin};
use crate::events::kernel::Kernel;
use crate::messages::Payload;
use crate::model::state::NodeState;
use crate::model::{BufferPolicy, Node};
use crate::stats::{LinkStats, PortReading};
use crate::units::{Amount, LinkId, NodeId, Side, Time};

impl Simulation {
    /// Has the engines run nothing from a time on, though it may be within a step.
    pub fn stop_at(&mut self, time: Time) {
        for engine in &mut self.engines {
            engine.stop_at = time;
        }
    }

    /// The engines have run all events before `now`, and none after. They can be read and changed until they go on.
    pub fn stand_still(&mut self, now: Time) {
        self.now = now;
        for engine in &mut self.engines {
            engine.kernel.schedule_all(&mut engine.postponed);
        }
    }

    /// The time at which it last stood still.
    pub fn now(&self) -> Time {
        self.now
    }

    /// Hands over what nodes have sent to other engines while it stood still.
    pub fn deliver_batches(&mut self) {
        let mut batches = Vec::new();
        for engine in &mut self.engines {
            engine.take_batches(|to, batch| batches.push((to, batch)));
        }
        for (to, batch) in batches {
            for mut part in batch.into_parts() {
                self.engines[to].kernel.schedule_all(&mut part);
            }
        }
    }

    pub(super) fn place(&self, node: NodeId) -> (usize, usize) {
        let location = self.engines[0].kernel.locations[node.index()];
        (location.engine.into(), location.slot as usize)
    }

    /// A node that has done all that it had to before the present, with its engine's kernel.
    fn caught_up(&mut self, node: NodeId) -> (&mut NodeState, &mut Kernel) {
        let (engine, slot) = self.place(node);
        let Engine {
            kernel, node_slots, ..
        } = &mut self.engines[engine];
        let state = &mut node_slots[slot].state;
        kernel.node = node;
        state.close_intervals_before(self.now, kernel);
        kernel.now = self.now;
        if self.now > Time::ZERO {
            state.ports.catch_up_all(self.now - Time::TICK, kernel);
        }
        (state, kernel)
    }

    /// The same for the sender in one direction of a link, with its port's index.
    pub(super) fn sender(
        &mut self,
        link: LinkId,
        side: Side,
    ) -> (&mut NodeState, usize, &mut Kernel) {
        let port = self.topology().port(link, side);
        let (state, kernel) = self.caught_up(self.topology().ends(link, side).0);
        (state, port.index(), kernel)
    }

    /// Has every node catch up, as it must if the run is to end here.
    pub fn catch_up_all(&mut self) {
        for node in self.topology().nodes() {
            self.caught_up(node);
        }
        self.deliver_batches();
    }

    /// Whether anything is still to happen.
    pub fn has_events(&mut self) -> bool {
        // When ports are woken and read depends on the width of a step.
        let counts = |event: &Event| !event.origin.is(Kind::Depart) && !event.ends_interval();
        let waits = |engine: &Engine| engine.kernel.calendar.any(counts);
        if self.engines.iter().any(waits) {
            return true;
        }
        self.catch_up_all();
        let mut nodes = self.engines.iter().flat_map(|engine| &engine.node_slots);
        self.engines.iter().any(waits) || nodes.any(|node| node.state.ports.have_work())
    }

    /// The queue and the counts of one direction of a link.
    pub fn read_port(&mut self, link: LinkId, side: Side) -> PortReading {
        let (state, index, kernel) = self.sender(link, side);
        let baseline = match kernel.warmup {
            Time::ZERO => Some(LinkStats::default()),
            _ => (state.cold.as_ref()).and_then(|cold| cold.baselines.get(index).copied()),
        };
        state.ports.each[index].reading_since(baseline, kernel.now)
    }

    /// Whether the queue in one direction of a link has an ECN threshold.
    pub fn has_ecn_threshold(&mut self, link: LinkId, side: Side) -> bool {
        let settings = self.topology().link(link, side).clone();
        let (state, index, _) = self.sender(link, side);
        state.ports.each[index].has_ecn_threshold(&settings)
    }

    /// Changes that threshold.
    pub fn set_ecn_threshold(&mut self, link: LinkId, side: Side, threshold: Amount) {
        if self.has_ecn_threshold(link, side) {
            let (state, index, kernel) = self.sender(link, side);
            state.ports.each[index].set_ecn_threshold(threshold, kernel.now);
        }
    }

    /// The policy of a node's shared buffer, if it is a `P`.
    pub fn buffer_policy<P: BufferPolicy>(&mut self, node: NodeId) -> Option<&mut P> {
        self.caught_up(node).0.ports.buffer.as_mut()?.policy_mut()
    }

    /// A node's model, if it is an `N`.
    pub fn model<N: Node>(&self, node: NodeId) -> Option<&N> {
        let (engine, slot) = self.place(node);
        self.engines[engine].node_slots[slot].model.downcast_ref()
    }

    /// Every model that is an `N`, to change.
    pub fn models_mut<N: Node>(&mut self) -> impl Iterator<Item = &mut N> {
        let nodes = self.engines.iter_mut().flat_map(|it| &mut it.node_slots);
        nodes.filter_map(|node| node.model.downcast_mut())
    }

    /// Hands a node a message at the present time, as a signal from itself.
    pub fn signal<M: Send + 'static>(&mut self, node: NodeId, message: M) {
        self.schedule(Event {
            payload: Payload::new(message),
            ..Event::bare(self.now, node, Origin::new(Kind::Signal, node.0))
        });
    }
}
