//! The trait that every model of a node implements, and the state that the kernel keeps beside it.

use crate::agenda::Agenda;
use crate::cloud::Attachment;
use crate::event::Kind;
use crate::kernel::Kernel;
use crate::payload::{Payload, prefetch};
use crate::port::PortState;
use crate::timers::Timers;
use crate::{Context, Invalid, NodeId, Port, Stream, Time, Timer};
use serde::{Serialize, de::DeserializeOwned};
use std::any::{Any, TypeId, type_name};

/// The model of a node: a state machine that is handed messages and timers, one at a time.
///
/// A node must keep to its own state and its [`Context`]. If it reads the wall clock, a global or a
/// randomly ordered map, its runs cannot be repeated.
pub trait Node: Send + Sized + 'static {
    /// What this node sends and receives. Up to 32 bytes travel without an allocation.
    type Message: Serialize + DeserializeOwned + Send + 'static;

    /// The run begins, or the node has restarted.
    fn on_start(&mut self, _cx: &mut Context<Self>) {}

    /// A message arrives.
    fn on_message(&mut self, message: Self::Message, cx: &mut Context<Self>);

    /// A timer fires.
    fn on_timer(&mut self, _timer: Timer, _cx: &mut Context<Self>) {}

    /// A port that was passed to [`Context::await_room`] may have room.
    fn on_room(&mut self, _port: Port, _cx: &mut Context<Self>) {}

    /// The node restarts, and `self` is a new model. Whatever is taken from `crashed` is durable.
    fn recover(&mut self, _crashed: Self) {}

    /// Whether the node stops setting timers and sending by itself, so that a run needs no duration.
    fn ends(&self) -> bool {
        false
    }

    /// Checks the parameters, once they have been read from a scenario.
    fn check(&self) -> Result<(), Invalid> {
        Ok(())
    }
}

/// A [`Node`] of any type. Every node is one.
#[expect(private_bounds, reason = "only the kernel may drive a node")]
pub trait AnyNode: Driven {}

impl<N: Node> AnyNode for N {}

impl dyn AnyNode {
    /// The model, if it is an `N`.
    pub fn downcast_ref<N: Node>(&self) -> Option<&N> {
        (self as &dyn Any).downcast_ref()
    }

    pub(crate) fn downcast_mut<N: Node>(&mut self) -> Option<&mut N> {
        (self as &mut dyn Any).downcast_mut()
    }
}

pub(crate) enum Call {
    Start,
    Timer(Timer),
    Room(Port),
}

pub(crate) trait Driven: Any + Send {
    /// Hands over the running message, at `place` in the calendar, and any that follow it over links.
    fn deliver(&mut self, place: usize, agenda: &mut Agenda, state: &mut NodeState, kernel: &mut Kernel);
    fn call(&mut self, call: Call, state: &mut NodeState, kernel: &mut Kernel);
    fn succeed(&mut self, crashed: Box<dyn AnyNode>);
    fn message_type(&self) -> TypeId;
    fn ends(&self) -> bool;
}

impl<N: Node> Driven for N {
    fn deliver(&mut self, mut place: usize, agenda: &mut Agenda, state: &mut NodeState, kernel: &mut Kernel) {
        kernel.holding = kernel.origin.is_packet();
        let (id, keys) = (state.id, &agenda.keys[..]);
        loop {
            let payload = &mut kernel.calendar.event(place).payload;
            if !payload.holds::<N::Message>() {
                return kernel
                    .fail(format!("it was sent a message that is not a {}", type_name::<N::Message>()));
            }
            self.on_message(payload.take(), &mut Context::new(state, kernel));
            kernel.tally.delivered += u64::from(kernel.holding);

            let [next, rest @ ..] = &keys[agenda.started..] else { break };
            rest.get(2)
                .into_iter()
                .for_each(|ahead| prefetch(kernel.calendar.events(), ahead.place as usize));
            let event = &kernel.calendar.events()[next.place as usize];
            if event.to != id
                || !event.origin.is(Kind::Link)
                || kernel.imminent.comes_before(next)
                || state.crashed
            {
                break;
            }
            (place, kernel.holding) = (next.place as usize, true);
            agenda.started += 1;
            kernel.begin(place);
        }
        kernel.holding = false;
        kernel.note_activity();
    }

    fn call(&mut self, call: Call, state: &mut NodeState, kernel: &mut Kernel) {
        let cx = &mut Context::new(state, kernel);
        match call {
            Call::Start => self.on_start(cx),
            Call::Timer(timer) => self.on_timer(timer, cx),
            Call::Room(port) => self.on_room(port, cx),
        }
    }

    fn succeed(&mut self, crashed: Box<dyn AnyNode>) {
        if let Ok(crashed) = (crashed as Box<dyn Any>).downcast() {
            self.recover(*crashed);
        }
    }

    fn message_type(&self) -> TypeId {
        TypeId::of::<N::Message>()
    }

    fn ends(&self) -> bool {
        Node::ends(self)
    }
}

/// All that a node owns besides its model. It holds nothing of an engine's, so it can move.
pub(crate) struct NodeState {
    pub id: NodeId,
    pub crashed: bool,
    pub logged: bool,
    /// How often it has crashed; its messages to itself die with the life that sent them.
    pub life: u32,
    pub ports: Box<[PortState]>,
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
}

impl NodeState {
    pub fn oddities(&mut self) -> &mut Oddities {
        self.oddities
            .get_or_insert_with(|| Box::new(Oddities { clock_rate: 1.0, immediate: (Time::ZERO, 0) }))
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
            self.state.ports.iter().fold(self.state.id.0.into(), |sum: u64, port| sum ^ port.warm()),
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
        let port = origin.source() as usize;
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
            Kind::Own | Kind::Signal => drop(take_payload(place, kernel)),
            Kind::Link | Kind::Access | Kind::Cloud => {
                drop(take_payload(place, kernel));
                kernel.tally.drop("node_down");
            }
            Kind::Depart => state.ports[port].on_depart(kernel),
            Kind::Lost => {
                state.ports[port].on_lost();
                let cause = take_payload(place, kernel).take();
                kernel.tally.drop(cause);
            }
            Kind::Ready => {
                state.ports[port].wanted = false;
                self.call(Call::Room(Port(origin.source())), kernel);
            }
            Kind::Start => self.call(Call::Start, kernel),
            Kind::Measure => {
                for port in &mut state.ports {
                    port.catch_up(kernel.now - Time::TICK, kernel);
                    kernel.tally.hops += port.settle(Time::ZERO, kernel.now).packets;
                }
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
        }
    }
}

fn take_payload(place: usize, kernel: &mut Kernel) -> Payload {
    kernel.calendar.event(place).payload.detach()
}
