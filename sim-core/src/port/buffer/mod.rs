//! Ports that decide at dequeue among a queue for each class. They can be paused, and may share their node's buffer.
//!
//! What one takes depends on what the others have sent, so they catch up together, in order of time
//! and port. As at a managed port, that happens when any is touched, and at the latest as the step ends.

mod arrivals;
mod class_queue;
mod classed;
mod departures;
mod due_times;
mod held;
mod pauses;
mod policy;

pub(super) use classed::Classed;
pub(crate) use pauses::{PauseDependency, deadlocked};
pub use policy::{
    Admission, AnyBufferPolicy, Arrival, BufferModel, BufferPolicy, Departure, Ingress,
};

use super::{Handlings, PortKind, PortState, Wake};
use crate::events::event::Origin;
use crate::events::kernel::Kernel;
use crate::events::ready_queue::Transit;
use crate::messages::{Payload, prefetch_all};
use crate::network::Hop;
use crate::units::Time;
use class_queue::{ClassQueue, Store};
use classed::parts;
use due_times::DueTimes;
use policy::NoSharedBuffer;
use std::any::Any;

/// Writes a hop into a message.
pub(crate) type Stamp = fn(&mut Payload, Hop);

/// What the classed ports of one node have in common.
pub(crate) struct Buffer {
    queues: Queues,
    policy: AnyBufferPolicy,
}

struct Queues {
    due_times: DueTimes,
    store: Store,
    handlings: Handlings,
    /// For the packets that are stamped. A node has one type of message.
    stamp: Stamp,
    /// Class by class, and in each port by port; only the classes up to the highest in use are there.
    each: Vec<ClassQueue>,
    port_count: usize,
    wake: Wake,
}

impl Queues {
    #[inline(always)]
    fn index(&self, port: usize, class: u8) -> usize {
        usize::from(class) * self.port_count + port
    }

    #[inline(always)]
    fn queue(&self, port: usize, class: u8) -> Option<&ClassQueue> {
        self.each.get(self.index(port, class))
    }

    /// Classes above the first are mostly for acknowledgements, which do not wait for long.
    #[inline(always)]
    fn of_first_class(&self) -> &[ClassQueue] {
        &self.each[..self.each.len().min(self.port_count)]
    }

    #[cold]
    fn add_class(&mut self, class: u8) {
        self.each
            .resize(self.index(self.port_count, class), ClassQueue::default());
    }

    #[inline(always)]
    fn arrange_wake(&mut self, kernel: &mut Kernel) {
        self.wake
            .cover(self.due_times.first().time, &self.handlings, kernel);
    }
}

impl Buffer {
    /// The source of its `Depart` events, which is no port's number.
    pub const SOURCE: u32 = Origin::SOURCE_MASK;

    pub fn new(policy: Option<AnyBufferPolicy>, port_count: usize) -> Self {
        let queues = Queues {
            due_times: DueTimes::new(port_count),
            store: Store::default(),
            handlings: Handlings::default(),
            stamp: |_, _| {},
            each: Vec::new(),
            port_count,
            wake: Wake::new(Self::SOURCE),
        };
        Self {
            queues,
            policy: policy.unwrap_or_else(|| AnyBufferPolicy::new(NoSharedBuffer)),
        }
    }

    /// Must be called whenever nodes have been put on engines, as the step may have changed.
    pub fn adapt_to_step(&mut self, ports: &[PortState], kernel: &mut Kernel) {
        let delays = ports.iter().filter_map(|port| match &port.kind {
            PortKind::Classed(classed) => Some(
                classed
                    .cold
                    .channel
                    .timeline
                    .link
                    .least_delay(kernel.world.topology.smallest_message),
            ),
            _ => None,
        });
        let least_delay = delays.min().unwrap_or(Time::NEVER);
        self.queues.wake.adapt_to_step(least_delay, kernel);
        self.queues.arrange_wake(kernel);
    }

    /// A port's channel has been given another link, which may change sooner.
    pub fn adapt_to_link(&mut self, port: &mut PortState, kernel: &mut Kernel) {
        let (transmitter, classed) = parts(port);
        classed.is_plain = false;
        let due = classed.next_action(transmitter, kernel.now);
        self.queues.due_times.set(transmitter.index as usize, due);
        self.queues.arrange_wake(kernel);
    }

    /// Whether any of its ports will send a packet, if nothing more happens.
    pub fn has_work(&self) -> bool {
        self.queues.due_times.first().time != Time::NEVER
    }

    pub fn policy_mut<P: BufferPolicy>(&mut self) -> Option<&mut P> {
        (&mut *self.policy.0 as &mut dyn Any).downcast_mut()
    }

    /// Asks for what `warm_packets` will read.
    #[inline]
    pub fn warm_queues(&self) {
        prefetch_all(self.queues.of_first_class());
        self.queues.store.warm_free_places();
    }

    /// Asks for the packets that will leave next.
    #[inline]
    pub fn warm_packets(&self) {
        self.queues.store.warm(self.queues.of_first_class());
    }

    pub fn on_wake(&mut self, ports: &mut [PortState], kernel: &mut Kernel) {
        if self.queues.wake.expire(kernel.now) {
            self.catch_up(kernel.now, ports, kernel);
            self.queues.arrange_wake(kernel);
        }
    }

    /// Carries out all departures up to and at `until`, and the changes of one port.
    #[inline(always)]
    pub fn catch_up_at(
        &mut self,
        index: usize,
        until: Time,
        ports: &mut [PortState],
        kernel: &mut Kernel,
    ) {
        self.catch_up(until, ports, kernel);
        let (transmitter, classed) = parts(&mut ports[index]);
        classed.apply_changes(until, transmitter);
    }

    #[inline(always)]
    pub fn catch_up(&mut self, until: Time, ports: &mut [PortState], kernel: &mut Kernel) {
        if self.queues.due_times.first().time <= until {
            self.policy
                .0
                .depart_until(&mut self.queues, until, ports, kernel);
        }
    }

    /// Sends packets on as they are.
    #[inline(always)]
    pub fn pass_on(&mut self, transit: Transit, ports: &mut [PortState], kernel: &mut Kernel) {
        self.policy
            .0
            .pass_on(&mut self.queues, transit, ports, kernel);
    }

    /// Arranges a `Ready` event for the next departure, or else for the end of a pause.
    pub fn await_room(&mut self, port: &mut PortState, kernel: &mut Kernel) {
        let (transmitter, classed) = parts(port);
        classed.awaits_resume = classed.paused != 0;
        let at = match self.queues.due_times.of(transmitter.index as usize) {
            Time::NEVER if classed.paused != 0 => return,
            Time::NEVER => transmitter.free_at.max(kernel.now),
            due => due,
        };
        transmitter.tell_room_at(at, kernel);
    }
}
