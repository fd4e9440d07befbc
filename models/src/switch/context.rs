//! All that a running forwarder can see and do.

use super::forwarding::{Forwarding, NO_ROUTE};
use super::{Forwarder, Switch};
use crate::ip::{Addresses, FORWARDER_PORT, Packet, flow_of_node};
use crate::routing::{FlowKey, Map, RouteTable, Routes};
use crate::timers::{TimerOwner, timer_methods};
use paceline_core::messages::{Ecn, Envelope};
use paceline_core::model::{Context, Held};
use paceline_core::units::{Bytes, NodeId, Port, Time, Timer};
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

/// Forwarders' messages go first wherever queues have classes, as network control does.
const MESSAGE_CLASS: u8 = Envelope::CLASSES - 1;

/// A packet that a forwarder keeps. It counts as in flight, and under PFC against the port that it came in by.
#[derive(Debug)]
#[must_use = "the packet stays in flight until it is resumed"]
pub struct HeldPacket {
    /// The packet.
    pub packet: Packet,
    held: Held,
}

impl HeldPacket {
    /// Its envelope.
    pub fn envelope(&self) -> Envelope {
        self.held.envelope()
    }
}

/// A [`Forwarder`]'s view of its switch.
///
/// The time, the ports and their queues, `envelope`, `arrival_port`, randomness, metrics and logs are
/// those of [`Context`].
pub struct SwitchContext<'a, 'b, F: Forwarder> {
    forwarding: &'a mut Forwarding,
    timer_owner: TimerOwner,
    /// The destination with which the packet of `on_packet` has come.
    pub(super) arrived_for: Option<NodeId>,
    cx: &'a mut Context<'b, Switch>,
    marker: PhantomData<fn(F)>,
}

impl<'a, 'b, F: Forwarder> SwitchContext<'a, 'b, F> {
    #[inline(always)]
    pub(super) fn new(
        forwarding: &'a mut Forwarding,
        timer_owner: TimerOwner,
        cx: &'a mut Context<'b, Switch>,
    ) -> Self {
        Self {
            forwarding,
            timer_owner,
            arrived_for: None,
            cx,
            marker: PhantomData,
        }
    }

    /// Sends the packet in hand on, as a plain switch would. Any further one counts as a copy.
    #[inline(always)]
    pub fn forward(&mut self, packet: Packet) {
        if self.arrived_for == Some(packet.destination()) {
            self.forwarding.forward(packet, self.cx);
        } else {
            self.redirect(packet);
        }
    }

    #[inline(never)]
    fn redirect(&mut self, packet: Packet) {
        match self.route(&packet) {
            Some(port) => self.forward_through(port, packet),
            None => self.cx.discard(NO_ROUTE),
        }
    }

    /// The same through a port of the forwarder's choice.
    #[inline(always)]
    pub fn forward_through(&mut self, port: Port, packet: Packet) {
        self.forwarding.divert(port, packet, self.cx);
    }

    /// Drops the packet in hand, and counts it under `cause`. It stops the run if there is none.
    #[track_caller]
    pub fn discard(&mut self, cause: &'static str) {
        self.expect_packet("discarded");
        self.cx.discard(cause);
    }

    #[track_caller]
    fn expect_packet(&self, action: &str) {
        assert!(
            self.has_packet_in_hand(),
            "a forwarder has {action} a packet, and had none in hand"
        );
    }

    /// Sets ECN's mark on the packet in hand, if its sender would notice. Says whether it would.
    #[track_caller]
    pub fn mark(&mut self) -> bool {
        self.expect_packet("marked");
        let envelope = self.envelope();
        let is_capable = envelope.ecn() != Ecn::NotCapable;
        if is_capable {
            self.cx.set_envelope(envelope.with_ecn(Ecn::Marked));
        }
        is_capable
    }

    /// Keeps the packet in hand, until it is passed to [`resume`](Self::resume).
    pub fn hold(&mut self, packet: Packet) -> HeldPacket {
        HeldPacket {
            packet,
            held: self.cx.hold(),
        }
    }

    /// Has a held packet in hand again, for `handle` to forward or to discard.
    pub fn resume(&mut self, held: HeldPacket, handle: impl FnOnce(Packet, &mut SwitchContext<F>)) {
        self.cx.resume(held.held, |cx| {
            handle(
                held.packet,
                &mut SwitchContext::new(self.forwarding, self.timer_owner, cx),
            );
            super::forwarder::discard_if_left(cx);
        });
    }

    /// The port that [`forward`](Self::forward) would choose for a packet.
    #[inline(always)]
    pub fn route(&mut self, packet: &Packet) -> Option<Port> {
        let balance = self.forwarding.plan.balance;
        self.forwarding.port(FlowKey::of(packet), balance, self.cx)
    }

    /// All the ports that now lead equally well to a node.
    pub fn next_hops(&self, to: NodeId) -> &[Port] {
        if to.0 < self.node_count() {
            self.forwarding.routes.next_hops(self.id(), to, self.now())
        } else {
            &[]
        }
    }

    /// Gives the switch routes of its own, in place of any that it had. They last until it crashes.
    pub fn set_routes(&mut self, table: impl RouteTable) {
        self.forwarding.set_routes(Arc::new(table));
    }

    /// The routes of the scenario's routing, which all nodes share.
    pub fn shared_routes(&self) -> &Arc<dyn Routes> {
        &self.forwarding.plan.routes
    }

    /// The whole network.
    pub fn map(&self) -> &Arc<Map> {
        &self.forwarding.plan.map
    }

    fn wrap(&self, to: NodeId, message: F::Message, size: Bytes) -> (Packet, Envelope) {
        let addresses = Addresses {
            source: self.id(),
            destination: to,
            source_port: 0,
            destination_port: FORWARDER_PORT,
        };
        let envelope = Envelope::new(size)
            .with_flow(flow_of_node(self.id()))
            .with_class(MESSAGE_CLASS);
        (
            Packet::new(addresses, self.forwarding.plan.hop_limit, message),
            envelope,
        )
    }

    /// Sends a message to the forwarder at the far end of a port, in a packet of class 7.
    #[track_caller]
    pub fn send(&mut self, port: Port, message: F::Message, size: Bytes) {
        let (packet, envelope) = self.wrap(self.peer(port), message, size);
        self.cx.send(port, packet, envelope);
    }

    /// The same to the forwarder of any switch, by the routes.
    #[track_caller]
    pub fn send_to(&mut self, switch: NodeId, message: F::Message, size: Bytes) {
        let nodes = self.node_count();
        assert!(
            switch.0 < nodes,
            "it sent to node number {}, but there are {nodes} nodes",
            switch.0
        );
        if switch == self.id() {
            return self.remind(Time::ZERO, message);
        }
        let (packet, envelope) = self.wrap(switch, message, size);
        match self.route(&packet) {
            Some(port) => self.cx.send(port, packet, envelope),
            None => self.cx.discard_unsent(NO_ROUTE, envelope),
        }
    }

    /// The same to each neighbour that forwards.
    pub fn broadcast(&mut self, message: F::Message, size: Bytes) {
        for port in self.ports() {
            if self.map().role(self.peer(port)).forwards() {
                self.send(port, message.clone(), size);
            }
        }
    }

    /// Hands a message back to this forwarder after `delay` on the switch's own clock.
    pub fn remind(&mut self, delay: Time, message: F::Message) {
        let packet = Packet::off_the_wire(self.id(), self.id(), FORWARDER_PORT, message);
        self.cx.remind(delay, packet);
    }

    timer_methods!();
}

impl<'b, F: Forwarder> Deref for SwitchContext<'_, 'b, F> {
    type Target = Context<'b, Switch>;

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        self.cx
    }
}

impl<F: Forwarder> DerefMut for SwitchContext<'_, '_, F> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Self::Target {
        self.cx
    }
}
