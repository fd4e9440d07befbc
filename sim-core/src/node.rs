//! The trait that every model of a node implements, and the state that the kernel keeps beside it.

use crate::cloud::Attachment;
use crate::event::Kind;
use crate::kernel::Kernel;
use crate::payload::Payload;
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
    /// Hands over the message at `place` in the calendar.
    fn deliver(&mut self, place: usize, state: &mut NodeState, kernel: &mut Kernel);
    fn call(&mut self, call: Call, state: &mut NodeState, kernel: &mut Kernel);
    fn succeed(&mut self, crashed: Box<dyn AnyNode>);
    fn message_type(&self) -> TypeId;
    fn ends(&self) -> bool;
}

impl<N: Node> Driven for N {
    fn deliver(&mut self, place: usize, state: &mut NodeState, kernel: &mut Kernel) {
        match kernel.calendar.event(place).payload.take() {
            Some(message) => self.on_message(message, &mut Context::new(state, kernel)),
            None => kernel.fail(format!("it was sent a message that is not a {}", type_name::<N::Message>())),
        }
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
    pub clock_rate: f64,
    /// The latest instant in which it scheduled something for that same instant, and how often.
    pub immediate: (Time, u32),
}

impl NodeState {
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
    /// Handles the event at `place` in the calendar.
    #[inline(always)]
    pub fn handle(&mut self, place: usize, kernel: &mut Kernel) {
        let event = kernel.calendar.event(place);
        let (time, origin, envelope) = (event.time, event.origin, event.envelope);
        (kernel.now, kernel.node, kernel.origin, kernel.envelope) = (time, self.state.id, origin, envelope);
        if origin.is(Kind::Link) && !self.state.crashed {
            self.receive(place, kernel);
        } else {
            self.handle_other(place, kernel);
        }
    }

    #[inline(always)]
    fn receive(&mut self, place: usize, kernel: &mut Kernel) {
        kernel.holding = true;
        self.model.deliver(place, &mut self.state, kernel);
        kernel.tally.delivered += u64::from(std::mem::take(&mut kernel.holding));
        kernel.note_activity();
    }

    #[inline(never)]
    fn handle_other(&mut self, place: usize, kernel: &mut Kernel) {
        let (state, origin, envelope) = (&mut self.state, kernel.origin, kernel.envelope);
        let port = origin.source() as usize;
        match origin.kind() {
            Kind::Own if envelope.label == Timers::LABEL => {
                if state.timers.expire(Timer(envelope.size), origin, kernel) {
                    self.call(Call::Timer(Timer(envelope.size)), kernel);
                }
            }
            Kind::Own if envelope.label != state.life => drop(take_payload(place, kernel)),
            Kind::Own | Kind::Signal if state.crashed => drop(take_payload(place, kernel)),
            Kind::Own | Kind::Signal => {
                self.model.deliver(place, state, kernel);
                kernel.note_activity();
            }
            Kind::Link | Kind::Access | Kind::Cloud if state.crashed => {
                drop(take_payload(place, kernel));
                kernel.tally.drop("node_down");
            }
            Kind::Link | Kind::Cloud => self.receive(place, kernel),
            Kind::Access => state.attachment.receive(kernel.calendar.event(place).detach(), kernel),
            Kind::Depart => state.ports[port].on_depart(kernel),
            Kind::Lost => {
                state.ports[port].on_lost();
                let cause = take_payload(place, kernel).take();
                kernel.tally.drop(cause.unwrap_or_default());
            }
            Kind::Ready => {
                state.ports[port].wanted = false;
                self.call(Call::Room(Port(origin.source())), kernel);
            }
            Kind::Start => self.call(Call::Start, kernel),
            Kind::Measure => {
                let now = kernel.now;
                kernel.tally.hops +=
                    state.ports.iter_mut().map(|port| port.settle(Time::ZERO, now).packets).sum::<u64>();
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
