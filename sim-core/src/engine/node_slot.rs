//! A node on an engine: its model, the state that the kernel keeps beside it, and the handling of its events.

use crate::engine::history::INTERVAL_END;
use crate::events::event::{Event, Kind};
use crate::events::kernel::Kernel;
use crate::events::ready_queue::ReadyQueue;
use crate::events::timers::Timers;
use crate::messages::{Payload, prefetch, prefetch_all};
use crate::model::AnyNode;
use crate::model::node::Call;
use crate::model::state::NodeState;
use crate::units::{Port, Time, Timer};

const NODE_DOWN: &str = "node_down";

/// A model and its state.
pub(crate) struct NodeSlot {
    pub model: Box<dyn AnyNode>,
    pub state: NodeState,
}

impl NodeSlot {
    /// Asks for the state of the nodes after the first. Each pointer is followed one turn after its target was asked for.
    #[inline(always)]
    pub fn warm_next(nodes: &[Self]) {
        prefetch(nodes, 5);
        if let Some(node) = nodes.get(4) {
            prefetch_all(&*node.model);
        }
        if let Some(node) = nodes.get(3) {
            node.model.warm(1);
            node.state.ports.warm();
        }
        if let Some(node) = nodes.get(2) {
            node.model.warm(2);
            node.state.timers.warm();
            node.state.ports.warm_queues();
        }
        if let Some(node) = nodes.get(1) {
            node.model.warm(3);
            node.state.ports.warm_packets();
        }
    }

    /// Handles the running event, which is at `place` in the calendar.
    #[inline(always)]
    pub fn handle(&mut self, place: usize, ready: &mut ReadyQueue, kernel: &mut Kernel) {
        let origin = kernel.origin;
        let is_reminder = origin.is(Kind::Own) & (kernel.envelope.label() == self.state.life);
        if (origin.is(Kind::Link) | origin.is(Kind::Cloud) | is_reminder) && !self.state.crashed {
            self.model.deliver(place, ready, &mut self.state, kernel);
        } else {
            self.handle_other(place, ready, kernel);
        }
    }

    /// Handles all but the messages that `handle` delivers.
    #[inline(never)]
    fn handle_other(&mut self, place: usize, ready: &mut ReadyQueue, kernel: &mut Kernel) {
        let state = &mut self.state;
        let origin = kernel.origin;
        let envelope = kernel.envelope;
        match origin.kind() {
            Kind::Own if envelope.label() == Timers::LABEL => {
                if state.timers.expire(Timer(envelope.slot()), origin, kernel) {
                    self.call(Call::Timer(Timer(envelope.slot())), kernel);
                }
            }
            Kind::Signal if !state.crashed => self.model.deliver(place, ready, state, kernel),
            Kind::Access if !state.crashed => state
                .attachment
                .receive(kernel.calendar.event(place).detach(), kernel),
            Kind::Signal => state
                .cold()
                .held_signals
                .push(kernel.calendar.event(place).detach()),
            Kind::Own => drop(take_payload(place, kernel)),
            Kind::Link | Kind::Access | Kind::Cloud => {
                drop(take_payload(place, kernel));
                kernel.count_drop(NODE_DOWN, envelope, kernel.now);
            }
            Kind::Depart => state.ports.on_wake(kernel),
            Kind::Sample if origin.source() == INTERVAL_END => state.close_interval(kernel),
            Kind::Pause | Kind::Sample => state.ports.handle(kernel),
            Kind::Lost => {
                state.ports.handle(kernel);
                let cause = take_payload(place, kernel).take();
                kernel.count_drop(cause, envelope, kernel.now);
            }
            Kind::Ready => {
                state.ports.handle(kernel);
                self.call(Call::Room(Port(origin.source())), kernel);
            }
            Kind::Completion => self.call(
                Call::Completion {
                    port: Port(envelope.label()),
                    tag: origin.source(),
                },
                kernel,
            ),
            Kind::Start => self.call(Call::Start, kernel),
            Kind::LinkState => self.tell_link_state(kernel),
            Kind::Measure => end_warmup(state, kernel),
            Kind::CrashOrRestart => match take_payload(place, kernel).take() {
                Some(successor) => self.restart(successor, kernel),
                None => self.crash(kernel),
            },
        }
    }

    fn call(&mut self, call: Call, kernel: &mut Kernel) {
        if !self.state.crashed {
            self.model.call(call, &mut self.state, kernel);
            kernel.note_activity();
        }
    }

    fn tell_link_state(&mut self, kernel: &mut Kernel) {
        if self.state.crashed {
            return;
        }
        let call = Call::Link {
            port: Port(kernel.origin.source()),
            is_up: kernel.envelope.label() != 0,
        };
        let sent = kernel.tally.sent;
        self.model.call(call, &mut self.state, kernel);
        // A late change that the model lets be must not put off the end of the run.
        if kernel.tally.sent != sent {
            kernel.note_activity();
        }
    }

    fn crash(&mut self, kernel: &mut Kernel) {
        let held = self
            .state
            .cold
            .as_mut()
            .map(|cold| std::mem::take(&mut cold.held_packets));
        for record in held.into_iter().flat_map(|held| held.into_values()) {
            record.release(&mut self.state.ports, kernel);
            kernel.count_drop(NODE_DOWN, record.envelope, kernel.now);
        }
        self.state.crash();
    }

    fn restart(&mut self, successor: Box<dyn AnyNode>, kernel: &mut Kernel) {
        if std::mem::take(&mut self.state.crashed) {
            let crashed = std::mem::replace(&mut self.model, successor);
            self.model.recover_from(crashed);
            // At time zero the node's first start is still to come.
            if kernel.now > Time::ZERO {
                self.call(Call::Start, kernel);
            }
            for signal in std::mem::take(&mut self.state.cold().held_signals) {
                kernel.schedule(Event {
                    time: kernel.now,
                    ..signal
                });
            }
        }
    }
}

fn take_payload(place: usize, kernel: &mut Kernel) -> Payload {
    kernel.calendar.event(place).payload.detach()
}

fn end_warmup(state: &mut NodeState, kernel: &mut Kernel) {
    let now = kernel.now;
    state.ports.catch_up_all(now - Time::TICK, kernel);
    if let Some(log) = &mut state.port_log {
        log.end_warmup(&mut state.ports.each);
    }
    let baselines = state.ports.each.iter_mut().map(|port| {
        port.forget_longest(now);
        port.totals(now)
    });
    state.cold().baselines = baselines.collect();
}
