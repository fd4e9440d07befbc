//! What a program on a switch implements.

use super::forwarding::Forwarding;
use super::{Switch, SwitchContext};
use crate::ip::{self, Header, Packet};
use crate::routing::{Map, Routing};
use crate::timers::TimerOwner;
use paceline_core::model::Context;
use paceline_core::units::{Invalid, NodeId, Port, Timer};
use std::any::Any;
use std::sync::Arc;

/// A program on a built-in switch or router, which decides what becomes of the packets that pass.
///
/// The node keeps its routes, its buffer, PFC, recording and captures.
pub trait Forwarder: Send + Sized + 'static {
    /// What it exchanges with the forwarders of other switches, or `()`.
    type Message: Header;

    /// The run begins, or the switch has restarted.
    fn on_start(&mut self, _cx: &mut SwitchContext<Self>) {}

    /// A packet for another node has arrived. One that is neither forwarded nor held is dropped.
    #[inline(always)]
    fn on_packet(&mut self, packet: Packet, cx: &mut SwitchContext<Self>) {
        cx.forward(packet);
    }

    /// Whether all that `on_packet` would do is forward this packet as it is. It is then spared the call, and the
    /// packet is as quick as at a plain switch.
    fn lets_pass(&self, _packet: &Packet) -> bool {
        false
    }

    /// A forwarder's message for this switch has arrived.
    fn on_message(
        &mut self,
        _from: NodeId,
        _message: Self::Message,
        _cx: &mut SwitchContext<Self>,
    ) {
    }

    /// A timer fires.
    fn on_timer(&mut self, _timer: Timer, _cx: &mut SwitchContext<Self>) {}

    /// The link out of a port has gone up or down.
    fn on_link(&mut self, _port: Port, _is_up: bool, _cx: &mut SwitchContext<Self>) {}

    /// The switch restarts, and `self` is a new program. Whatever is taken from `crashed` is durable.
    fn recover(&mut self, _crashed: Self) {}

    /// Whether it may spread a flow over several paths, or reorder its packets. RoCE and slowdowns allow for that.
    fn reorders(&self) -> bool {
        false
    }

    /// Whether it stops setting timers and sending by itself, so that a run needs no duration.
    fn ends(&self) -> bool {
        false
    }

    /// Checks the parameters, once they have been read from a scenario.
    fn check(&self) -> Result<(), Invalid> {
        Ok(())
    }
}

/// Routing by messages between the nodes, each of which sets its own routes.
///
/// As a [`Routing`] it gives the routes that it is expected to find, which serve for the checks before a run, for
/// ideal times and for `sim route`.
pub trait RoutingProtocol: Routing + Send + Sync + 'static {
    /// What runs on each node that forwards or has several links, beside any forwarder. Its `on_packet` is not called.
    type Router: Forwarder;

    /// That program, as it is at the start and after a restart.
    fn router(&self, map: &Arc<Map>) -> Self::Router;

    /// Checks the parameters, once they have been read from a scenario.
    fn check(&self) -> Result<(), Invalid> {
        Ok(())
    }
}

type MakeRouter = dyn Fn(&Arc<Map>) -> Box<dyn AnyForwarder> + Send + Sync;

/// A [`RoutingProtocol`] of any type.
#[derive(Clone)]
pub struct AnyRoutingProtocol(Arc<MakeRouter>);

impl AnyRoutingProtocol {
    /// Wraps a protocol.
    pub fn new(protocol: Arc<impl RoutingProtocol>) -> Self {
        Self(Arc::new(move |map| erase(protocol.router(map))))
    }

    pub(super) fn router(&self, map: &Arc<Map>) -> Box<dyn AnyForwarder> {
        self.0(map)
    }
}

pub(super) fn erase<F: Forwarder>(forwarder: F) -> Box<dyn AnyForwarder> {
    ip::register::<F::Message>();
    Box::new(forwarder)
}

/// A packet that a forwarder has let be would otherwise count as delivered.
#[inline(always)]
pub(super) fn discard_if_left(cx: &mut Context<Switch>) {
    if cx.has_packet_in_hand() {
        cx.discard("not_forwarded");
    }
}

/// What a forwarder is told, besides packets.
#[derive(Clone, Copy)]
pub(super) enum Call {
    Start,
    Timer(Timer),
    Link { port: Port, is_up: bool },
}

pub(super) trait AnyForwarder: Any + Send {
    fn pass(&mut self, packet: Packet, forwarding: &mut Forwarding, cx: &mut Context<Switch>);
    fn lets_pass(&self, packet: &Packet) -> bool;
    /// Gives the packet back unless it has a message of this forwarder's type.
    fn receive(
        &mut self,
        packet: Packet,
        owner: TimerOwner,
        forwarding: &mut Forwarding,
        cx: &mut Context<Switch>,
    ) -> Option<Packet>;
    fn call(
        &mut self,
        call: Call,
        owner: TimerOwner,
        forwarding: &mut Forwarding,
        cx: &mut Context<Switch>,
    );
    fn succeed(&mut self, crashed: Box<dyn AnyForwarder>);
    fn reorders(&self) -> bool;
    fn ends(&self) -> bool;
}

impl<F: Forwarder> AnyForwarder for F {
    fn pass(&mut self, packet: Packet, forwarding: &mut Forwarding, cx: &mut Context<Switch>) {
        let mut context = SwitchContext::new(forwarding, TimerOwner::Forwarder, cx);
        context.arrived_for = Some(packet.destination());
        self.on_packet(packet, &mut context);
        discard_if_left(cx);
    }

    fn receive(
        &mut self,
        packet: Packet,
        owner: TimerOwner,
        forwarding: &mut Forwarding,
        cx: &mut Context<Switch>,
    ) -> Option<Packet> {
        let from = packet.source();
        let message = match packet.into_header() {
            Ok(message) => message,
            Err(packet) => return Some(packet),
        };
        cx.consume();
        self.on_message(
            from,
            message,
            &mut SwitchContext::new(forwarding, owner, cx),
        );
        None
    }

    fn call(
        &mut self,
        call: Call,
        owner: TimerOwner,
        forwarding: &mut Forwarding,
        cx: &mut Context<Switch>,
    ) {
        let cx = &mut SwitchContext::new(forwarding, owner, cx);
        match call {
            Call::Start => self.on_start(cx),
            Call::Timer(timer) => self.on_timer(timer, cx),
            Call::Link { port, is_up } => self.on_link(port, is_up, cx),
        }
    }

    fn lets_pass(&self, packet: &Packet) -> bool {
        Forwarder::lets_pass(self, packet)
    }

    fn succeed(&mut self, crashed: Box<dyn AnyForwarder>) {
        if let Ok(crashed) = (crashed as Box<dyn Any>).downcast() {
            self.recover(*crashed);
        }
    }

    fn reorders(&self) -> bool {
        Forwarder::reorders(self)
    }

    fn ends(&self) -> bool {
        Forwarder::ends(self)
    }
}
