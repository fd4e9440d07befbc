//! The trait that every model of a node implements.

use crate::events::event::Kind;
use crate::events::kernel::Kernel;
use crate::events::ready_queue::ReadyQueue;
use crate::events::wire_format::Codec;
use crate::messages::prefetch;
use crate::model::Context;
use crate::model::state::NodeState;
use crate::network::Hop;
use crate::units::{Invalid, Port, Time, Timer};
use serde::{Serialize, de::DeserializeOwned};
use std::any::{Any, type_name};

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

    /// A message that was passed to [`Context::send_with_completion`] is out of its port's queue.
    fn on_completion(&mut self, _port: Port, _tag: u32, _cx: &mut Context<Self>) {}

    /// The link out of a port has gone up or down, as it also does with the neighbour's restart or crash.
    fn on_link(&mut self, _port: Port, _is_up: bool, _cx: &mut Context<Self>) {}

    /// Whether `on_link` is to be called. Saying no saves an event for each change.
    fn hears_of_links(&self) -> bool {
        true
    }

    /// The node restarts, and `self` is a new model. Whatever is taken from `crashed` is durable.
    fn recover(&mut self, _crashed: Self) {}

    /// The run is over, at this time.
    fn on_end(&mut self, _end: Time) {}

    /// Whether the node stops setting timers and sending by itself, so that a run needs no duration.
    fn ends(&self) -> bool {
        false
    }

    /// The port, if all that `on_message` would do is [forward](Context::forward) this message as it is. It saves time.
    fn transit(&self, _message: &Self::Message, _now: Time) -> Option<Port> {
        None
    }

    /// Its turn is near, and it may [prefetch](crate::messages::prefetch_all) what lies `depth` pointers from itself.
    ///
    /// In a large and busy network this is called with 1, 2 and 3, each once the level before has had time to arrive.
    fn prefetch(&self, _depth: u8) {}

    /// The same for what a message points to. It will soon reach this node, or one that runs after it.
    fn prefetch_message(&self, _message: &Self::Message) {}

    /// Checks the parameters, once they have been read from a scenario.
    fn check(&self) -> Result<(), Invalid> {
        Ok(())
    }
}

/// A message that can be passed to [`Context::forward_stamped`].
pub trait Stamped {
    /// Takes a port's telemetry.
    fn stamp(&mut self, hop: Hop);
}

/// A [`Node`] of any type. Every node is one.
#[expect(private_bounds, reason = "only the kernel may drive a node")]
pub trait AnyNode: ErasedNode {}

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
    Completion { port: Port, tag: u32 },
    Link { port: Port, is_up: bool },
}

pub(crate) trait ErasedNode: Any + Send {
    /// Hands over the running message, at `place` in the calendar, and any that follow it over links.
    fn deliver(
        &mut self,
        place: usize,
        ready: &mut ReadyQueue,
        state: &mut NodeState,
        kernel: &mut Kernel,
    );
    fn call(&mut self, call: Call, state: &mut NodeState, kernel: &mut Kernel);
    fn recover_from(&mut self, crashed: Box<dyn AnyNode>);
    fn end(&mut self, end: Time);
    fn codec(&self) -> Codec;
    fn ends(&self) -> bool;
    fn hears_of_links(&self) -> bool;
    fn warm(&self, depth: u8);
}

impl<N: Node> ErasedNode for N {
    fn deliver(
        &mut self,
        mut place: usize,
        ready: &mut ReadyQueue,
        state: &mut NodeState,
        kernel: &mut Kernel,
    ) {
        if crate::model::transit::pass_on(self, place, ready, state, kernel) {
            return;
        }
        kernel.holding = kernel.origin.is_packet();
        let id = state.id;
        let keys = &ready.keys[..];
        loop {
            state.ports.catch_up_buffer(kernel);
            let payload = &mut kernel.calendar.event(place).payload;
            if !payload.holds::<N::Message>() {
                return kernel.fail(format!(
                    "it was sent a message that is not a {}",
                    type_name::<N::Message>()
                ));
            }
            self.on_message(payload.take(), &mut Context::new(state, kernel));
            kernel.tally.delivered += u64::from(kernel.holding);

            let [next, rest @ ..] = &keys[ready.started..] else {
                break;
            };
            if let Some(ahead) = rest.get(2) {
                prefetch(kernel.calendar.events(), ahead.place as usize);
            }
            if let Some(soon) = rest.get(1)
                && let Some(event) = kernel.calendar.events().get(soon.place as usize)
                && let Some(message) = event.payload.get()
            {
                self.prefetch_message(message);
            }
            let event = &kernel.calendar.events()[next.place as usize];
            if event.to != id
                || !event.origin.is(Kind::Link)
                || kernel.has_event_before(*next)
                || state.crashed
            {
                break;
            }
            place = next.place as usize;
            kernel.holding = true;
            ready.started += 1;
            kernel.begin(place);
        }
        kernel.holding = false;
        kernel.note_activity();
    }

    fn call(&mut self, call: Call, state: &mut NodeState, kernel: &mut Kernel) {
        state.ports.catch_up_buffer(kernel);
        let cx = &mut Context::new(state, kernel);
        match call {
            Call::Start => self.on_start(cx),
            Call::Timer(timer) => self.on_timer(timer, cx),
            Call::Room(port) => self.on_room(port, cx),
            Call::Completion { port, tag } => self.on_completion(port, tag, cx),
            Call::Link { port, is_up } => self.on_link(port, is_up, cx),
        }
    }

    fn recover_from(&mut self, crashed: Box<dyn AnyNode>) {
        if let Ok(crashed) = (crashed as Box<dyn Any>).downcast() {
            self.recover(*crashed);
        }
    }

    fn end(&mut self, end: Time) {
        self.on_end(end);
    }

    fn warm(&self, depth: u8) {
        self.prefetch(depth);
    }

    fn codec(&self) -> Codec {
        Codec::of::<N::Message>()
    }

    fn ends(&self) -> bool {
        Node::ends(self)
    }

    fn hears_of_links(&self) -> bool {
        Node::hears_of_links(self)
    }
}
