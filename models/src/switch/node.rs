//! The switch, which a router has as a part too.

use super::Forwarder;
use super::forwarder::{AnyForwarder, Call, erase};
use super::forwarding::{Forwarding, NO_ROUTE, RoutingPlan};
use crate::ip::Packet;
use crate::routing::FlowKey;
use crate::timers::TimerOwner;
use paceline_core::model::{Context, Node};
use paceline_core::units::{NodeId, Port, Time, Timer};
use std::any::Any;
use std::sync::Arc;

/// Forwards packets along its routes, or as its [`Forwarder`] says, and ends no traffic.
#[derive(Default)]
pub struct Switch {
    id: u32,
    /// It passes packets on as they are, if they are for nodes below this number.
    transit_end: u32,
    /// It is there once the network has routes.
    forwarding: Option<Forwarding>,
    forwarder: Option<Box<dyn AnyForwarder>>,
    /// Its part in the routing protocol.
    protocol: Option<Box<dyn AnyForwarder>>,
}

impl Switch {
    /// The same switch, running a forwarder.
    pub fn with_forwarder(self, forwarder: impl Forwarder) -> Self {
        Self {
            forwarder: Some(erase(forwarder)),
            ..self
        }
    }

    /// Whether it runs a forwarder.
    pub fn has_forwarder(&self) -> bool {
        self.forwarder.is_some()
    }

    /// Its forwarder or its part in the routing protocol, if either is an `F`.
    pub fn forwarder<F: Forwarder>(&self) -> Option<&F> {
        self.programs()
            .find_map(|program| (program as &dyn Any).downcast_ref())
    }

    /// The ports that its routes give for a node at a time.
    pub fn next_hops(&self, to: NodeId, now: Time) -> &[Port] {
        self.forwarding.as_ref().map_or(&[], |forwarding| {
            forwarding.routes.next_hops(NodeId(self.id), to, now)
        })
    }

    fn programs(&self) -> impl Iterator<Item = &dyn AnyForwarder> {
        self.forwarder
            .as_deref()
            .into_iter()
            .chain(self.protocol.as_deref())
    }

    pub(crate) fn has_programs(&self) -> bool {
        self.programs().next().is_some()
    }

    pub(crate) fn reorders(&self) -> bool {
        self.programs().any(AnyForwarder::reorders)
    }

    pub(crate) fn forwarding(&mut self) -> Option<&mut Forwarding> {
        self.forwarding.as_mut()
    }

    pub(crate) fn connect(&mut self, node: NodeId, plan: Arc<RoutingPlan>) {
        self.id = node.0;
        self.protocol = plan
            .protocol
            .as_ref()
            .map(|protocol| protocol.router(&plan.map));
        self.forwarding = Some(Forwarding::new(node, plan));
        self.find_transit_end();
    }

    /// Takes up the plan that a steered run has made for changed links.
    pub(crate) fn follow(&mut self, plan: &Arc<RoutingPlan>) {
        if let Some(forwarding) = &mut self.forwarding {
            forwarding.follow(NodeId(self.id), plan);
        }
        self.find_transit_end();
    }

    fn find_transit_end(&mut self) {
        let plain = self.forwarding.as_ref();
        let plain = plain.filter(|it| !it.counts_hops && !it.has_telemetry);
        self.transit_end = plain.map_or(0, Forwarding::known_end);
    }

    fn tell(&mut self, owner: TimerOwner, call: Call, cx: &mut Context<Self>) {
        let program = match owner {
            TimerOwner::Protocol => &mut self.protocol,
            _ => &mut self.forwarder,
        };
        if let Some((program, forwarding)) = program.as_mut().zip(self.forwarding.as_mut()) {
            program.call(call, owner, forwarding, cx);
        }
    }

    fn tell_both(&mut self, call: Call, cx: &mut Context<Self>) {
        self.tell(TimerOwner::Protocol, call, cx);
        self.tell(TimerOwner::Forwarder, call, cx);
    }

    /// Takes a packet that is for this node.
    #[inline(never)]
    fn receive(&mut self, packet: Packet, cx: &mut Context<Self>) {
        let programs = [
            (TimerOwner::Protocol, &mut self.protocol),
            (TimerOwner::Forwarder, &mut self.forwarder),
        ];
        let unread =
            programs
                .into_iter()
                .try_fold(packet, |packet, (owner, program)| {
                    match program.as_mut().zip(self.forwarding.as_mut()) {
                        Some((program, forwarding)) => {
                            program.receive(packet, owner, forwarding, cx)
                        }
                        None => Some(packet),
                    }
                });
        if unread.is_some() {
            cx.discard("no_forwarder");
        }
    }
}

impl Node for Switch {
    type Message = Packet;

    fn on_start(&mut self, cx: &mut Context<Self>) {
        self.tell_both(Call::Start, cx);
    }

    #[inline(always)]
    fn on_message(&mut self, packet: Packet, cx: &mut Context<Self>) {
        if self.forwarder.is_none()
            && let Some(port) = self.transit(&packet, cx.now())
        {
            return cx.forward(port, packet);
        }
        match (&mut self.forwarding, &mut self.forwarder) {
            (None, _) => cx.discard(NO_ROUTE),
            _ if packet.destination().0 == self.id => self.receive(packet, cx),
            (Some(forwarding), Some(forwarder)) => forwarder.pass(packet, forwarding, cx),
            (Some(forwarding), None) => forwarding.forward(packet, cx),
        }
    }

    #[inline(always)]
    fn transit(&self, packet: &Packet, now: Time) -> Option<Port> {
        if packet.destination().0 >= self.transit_end {
            return None;
        }
        let forwarding = self.forwarding.as_ref()?;
        if let Some(forwarder) = &self.forwarder
            && (forwarding.counts_hops || !forwarder.lets_pass(packet))
        {
            return None;
        }
        forwarding.known_port(FlowKey::of(packet), now)
    }

    #[inline(always)]
    fn prefetch_message(&self, packet: &Packet) {
        packet.prefetch_telemetry();
    }

    fn on_timer(&mut self, timer: Timer, cx: &mut Context<Self>) {
        let (owner, timer) = TimerOwner::of(timer);
        self.tell(owner, Call::Timer(timer), cx);
    }

    fn on_link(&mut self, port: Port, is_up: bool, cx: &mut Context<Self>) {
        self.tell_both(Call::Link { port, is_up }, cx);
    }

    fn hears_of_links(&self) -> bool {
        self.has_programs()
    }

    /// The scenario's routes outlive a crash, and a switch's own do not.
    fn recover(&mut self, crashed: Self) {
        if !crashed.has_programs() {
            *self = crashed;
            return;
        }
        if let Some(forwarding) = crashed.forwarding {
            self.connect(NodeId(crashed.id), forwarding.plan);
        }
        let successions = [
            (&mut self.forwarder, crashed.forwarder),
            (&mut self.protocol, crashed.protocol),
        ];
        for (program, crashed) in successions {
            if let Some((program, crashed)) = program.as_mut().zip(crashed) {
                program.succeed(crashed);
            }
        }
    }

    fn ends(&self) -> bool {
        self.programs().all(AnyForwarder::ends)
    }
}
