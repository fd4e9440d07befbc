//! A node on an engine: its model, the state that the kernel keeps beside it, and the handling of its events.

use crate::agenda::Agenda;
use crate::cloud::Attachment;
use crate::event::{Event, Kind};
use crate::kernel::Kernel;
use crate::node::Call;
use crate::payload::Payload;
use crate::port::Ports;
use crate::timers::Timers;
use crate::{AnyNode, LinkStats, NodeId, Port, Stream, Time, Timer};

/// All that a node owns besides its model. It holds nothing of an engine's, so it can move.
pub(crate) struct NodeState {
    pub id: NodeId,
    pub crashed: bool,
    pub logged: bool,
    /// How often it has crashed; its messages to itself die with the life that sent them.
    pub life: u32,
    pub ports_are_planned: bool,
    pub ports: Ports,
    pub timers: Timers,
    pub stream: Stream,
    pub attachment: Attachment,
    pub oddities: Option<Box<Oddities>>,
}

/// What few nodes have.
pub(crate) struct Oddities {
    pub clock_rate: f64,
    /// The latest instant in which it scheduled something for that same instant, and how often.
    pub immediate: (Time, u32),
    /// What had happened at each port by the end of the warm-up.
    pub baselines: Vec<LinkStats>,
    /// The signals that have come while it is down.
    pub held_signals: Vec<Event>,
}

impl NodeState {
    pub fn oddities(&mut self) -> &mut Oddities {
        self.oddities.get_or_insert_with(|| {
            Box::new(Oddities {
                clock_rate: 1.0,
                immediate: (Time::ZERO, 0),
                baselines: Vec::new(),
                held_signals: Vec::new(),
            })
        })
    }

    /// The rate of its clock, unless that is true.
    #[inline]
    pub fn drift(&self) -> Option<f64> {
        self.oddities.as_ref().map(|oddities| oddities.clock_rate).filter(|&rate| rate != 1.0)
    }

    pub fn crash(&mut self) {
        self.crashed = true;
        self.life += 1;
        self.timers.cancel_all();
    }
}

/// A model and its state.
pub(crate) struct Resident {
    pub model: Box<dyn AnyNode>,
    pub state: NodeState,
}

impl Resident {
    /// Brings the node's state into cache.
    #[inline]
    pub fn warm(&self) {
        std::hint::black_box(
            self.state.ports.each.iter().fold(self.state.id.0.into(), |sum: u64, port| sum ^ port.warm()),
        );
    }

    /// Handles the running event, which is at `place` in the calendar.
    #[inline(always)]
    pub fn handle(&mut self, place: usize, agenda: &mut Agenda, kernel: &mut Kernel) {
        let origin = kernel.origin;
        let is_reminder = origin.is(Kind::Own) & (kernel.envelope.label() == self.state.life);
        if (origin.is(Kind::Link) | origin.is(Kind::Cloud) | is_reminder) && !self.state.crashed {
            self.model.deliver(place, agenda, &mut self.state, kernel);
        } else {
            self.handle_other(place, agenda, kernel);
        }
    }

    /// Handles all but the messages that `handle` delivers.
    #[inline(never)]
    fn handle_other(&mut self, place: usize, agenda: &mut Agenda, kernel: &mut Kernel) {
        let (state, origin, envelope) = (&mut self.state, kernel.origin, kernel.envelope);
        match origin.kind() {
            Kind::Own if envelope.label() == Timers::LABEL => {
                if state.timers.expire(Timer(envelope.slot()), origin, kernel) {
                    self.call(Call::Timer(Timer(envelope.slot())), kernel);
                }
            }
            Kind::Signal if !state.crashed => self.model.deliver(place, agenda, state, kernel),
            Kind::Access if !state.crashed => {
                state.attachment.receive(kernel.calendar.event(place).detach(), kernel)
            }
            Kind::Signal => state.oddities().held_signals.push(kernel.calendar.event(place).detach()),
            Kind::Own => drop(take_payload(place, kernel)),
            Kind::Link | Kind::Access | Kind::Cloud => {
                drop(take_payload(place, kernel));
                kernel.count_drop("node_down", envelope, kernel.now);
            }
            Kind::Depart | Kind::Pause | Kind::Sample => state.ports.handle(kernel),
            Kind::Lost => {
                state.ports.handle(kernel);
                let cause = take_payload(place, kernel).take();
                kernel.count_drop(cause, envelope, kernel.now);
            }
            Kind::Ready => {
                state.ports.handle(kernel);
                self.call(Call::Room(Port(origin.source())), kernel);
            }
            Kind::Completion => {
                self.call(Call::Completion { port: Port(envelope.label()), tag: origin.source() }, kernel)
            }
            Kind::Start => self.call(Call::Start, kernel),
            Kind::Measure => {
                let now = kernel.now;
                let baselines = (0..state.ports.each.len()).map(|index| {
                    let port = state.ports.caught_up(index, now - Time::TICK, kernel);
                    port.forget_longest(now);
                    port.totals(now)
                });
                state.oddities().baselines = baselines.collect();
            }
            Kind::Fault => match take_payload(place, kernel).take() {
                Some(successor) => self.restart(successor, kernel),
                None => state.crash(),
            },
        }
    }

    fn call(&mut self, call: Call, kernel: &mut Kernel) {
        if !self.state.crashed {
            self.model.call(call, &mut self.state, kernel);
            kernel.note_activity();
        }
    }

    fn restart(&mut self, successor: Box<dyn AnyNode>, kernel: &mut Kernel) {
        if std::mem::take(&mut self.state.crashed) {
            let crashed = std::mem::replace(&mut self.model, successor);
            self.model.succeed(crashed);
            // At time zero the node's first start is still to come.
            if kernel.now > Time::ZERO {
                self.call(Call::Start, kernel);
            }
            for signal in std::mem::take(&mut self.state.oddities().held_signals) {
                kernel.schedule(Event { time: kernel.now, ..signal });
            }
        }
    }
}

fn take_payload(place: usize, kernel: &mut Kernel) -> Payload {
    kernel.calendar.event(place).payload.detach()
}
