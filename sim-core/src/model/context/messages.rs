//! Sending, and what is known of the message in hand.

use crate::events::event::{Event, Header, Kind, Origin};
use crate::messages::Envelope;
use crate::messages::Payload;
use crate::model::{Context, Node, Stamped};
use crate::port::{Handling, Stamp};
use crate::units::{NodeId, Port, Time};

fn stamp_stored<M: Stamped + 'static>(payload: &mut Payload, hop: crate::network::Hop) {
    if let Some(message) = payload.get_mut::<M>() {
        message.stamp(hop);
    }
}

impl<N: Node> Context<'_, N> {
    /// Sends a new message through a port. `size` is a [`Bytes`](crate::units::Bytes) or a whole [`Envelope`].
    #[inline(always)]
    #[track_caller]
    pub fn send(&mut self, port: Port, message: N::Message, size: impl Into<Envelope>) {
        self.kernel.tally.sent += 1;
        self.transmit(port, message, size.into(), None, None);
    }

    /// The same for a message that arrives later by `delay`, as if its sender had taken that long over it.
    #[inline(always)]
    pub fn send_delayed(
        &mut self,
        port: Port,
        message: N::Message,
        envelope: Envelope,
        delay: Time,
    ) {
        self.kernel.tally.sent += 1;
        self.transmit(
            port,
            message,
            envelope,
            None,
            Some(Handling::Delayed(delay)),
        );
    }

    /// The same, and [`Node::on_completion`] is called with `tag`, which is below 2^28, so long after the
    /// message has left the port's queue or was dropped from it.
    pub fn send_with_completion(
        &mut self,
        port: Port,
        message: N::Message,
        envelope: Envelope,
        tag: u32,
        delay: Time,
    ) {
        if tag > Origin::SOURCE_MASK {
            return self.fail(format!(
                "it asked for a completion with the tag {tag}, which is not below 2^28"
            ));
        }
        if delay == Time::ZERO {
            self.note_immediate();
        }
        self.kernel.tally.sent += 1;
        self.transmit(
            port,
            message,
            envelope,
            None,
            Some(Handling::Completion { tag, delay }),
        );
    }

    /// Sends a new message to a neighbour, or to any node of a cloud. One to the node itself comes at once.
    #[inline]
    #[track_caller]
    pub fn send_to(&mut self, node: NodeId, message: N::Message, size: impl Into<Envelope>) {
        match self.port_to(node) {
            Some(port) => self.send(port, message, size),
            None if node == self.id() => self.remind(Time::ZERO, message),
            None if self.exists(node) => self.fail(format!(
                "it sent to {}, to which it has no link",
                self.name_of(node)
            )),
            None => {}
        }
    }

    /// Sends a copy of a message through every port.
    pub fn broadcast(&mut self, message: N::Message, size: impl Into<Envelope>)
    where
        N::Message: Clone,
    {
        let envelope = size.into();
        for port in self.ports() {
            self.send(port, message.clone(), envelope);
        }
    }

    /// Passes on the message in hand, in its envelope. It counts as the same packet, not as a new one.
    #[inline(always)]
    pub fn forward(&mut self, port: Port, message: N::Message) {
        self.transmit(port, message, self.kernel.envelope, None, None);
        self.let_go();
    }

    /// The same, and the port stamps the message: a shared buffer's as it leaves, any other at once.
    #[inline(always)]
    pub fn forward_stamped(&mut self, port: Port, mut message: N::Message)
    where
        N::Message: Stamped,
    {
        let envelope = self.kernel.envelope;
        let mut stamp: Option<Stamp> = None;
        match self
            .link_at(port)
            .and_then(|index| self.state.ports.hop_now(index, envelope, self.kernel))
        {
            Some(hop) => message.stamp(hop),
            None => stamp = Some(stamp_stored::<N::Message>),
        }
        self.transmit(port, message, envelope, stamp, None);
        self.let_go();
    }

    /// Takes the packet in hand, or else counts a new one.
    #[inline(always)]
    pub(super) fn let_go(&mut self) {
        self.kernel.tally.sent += u64::from(!std::mem::take(&mut self.kernel.holding));
    }

    /// Counts the message in hand as dropped for `cause`, and not as delivered.
    ///
    /// With no message in hand, it counts a new one that could not even be sent.
    pub fn discard(&mut self, cause: &'static str) {
        if self.kernel.holding {
            self.kernel
                .count_drop(cause, self.kernel.envelope, self.now());
        } else {
            self.kernel.tally.drop(cause);
        }
        self.let_go();
    }

    /// Counts a new message of a flow that could not even be sent.
    pub fn discard_unsent(&mut self, cause: &'static str, envelope: Envelope) {
        self.kernel.tally.sent += 1;
        self.kernel.count_drop(cause, envelope, self.now());
    }

    /// Counts the message in hand as delivered now, so that a later [`discard`](Self::discard) is of another.
    #[inline]
    pub fn consume(&mut self) {
        self.kernel.tally.delivered += u64::from(std::mem::take(&mut self.kernel.holding));
    }

    #[inline(always)]
    fn transmit(
        &mut self,
        port: Port,
        message: N::Message,
        envelope: Envelope,
        stamp: Option<Stamp>,
        handling: Option<Handling>,
    ) {
        match self.link_at(port) {
            Some(index) => {
                self.state
                    .ports
                    .send(index, envelope, message, stamp, handling, self.kernel)
            }
            None => self.transmit_in_cloud(port, Payload::new(message), envelope, handling),
        }
    }

    #[inline(never)]
    fn transmit_in_cloud(
        &mut self,
        port: Port,
        payload: Payload,
        envelope: Envelope,
        handling: Option<Handling>,
    ) {
        if let Some(to) = self.peer_if_any(port) {
            if let Some(handling) = handling {
                handling.on_leaving(port.0, self.drained_at(port), self.kernel);
            }
            let delay = if let Some(Handling::Delayed(delay)) = handling {
                delay
            } else {
                Time::ZERO
            };
            let event = Event {
                time: Time::ZERO,
                to,
                origin: Origin(0),
                envelope,
                payload,
            };
            self.state.attachment.send(event, delay, self.kernel);
        } else {
            self.fail(format!(
                "it sent through port {}, but has {} ports",
                port.0,
                self.port_count()
            ));
        }
    }

    /// Hands a message to any node outside the network's links, after the network's signal delay.
    ///
    /// A node that is down then gets it when it has restarted.
    pub fn signal(&mut self, to: NodeId, message: N::Message) {
        let Some(delay) = self.kernel.world.topology.signal_delay else {
            return self.fail("it sent a signal, but the network has no signal delay");
        };
        self.signal_after(delay, to, message);
    }

    /// The same after any delay, of at least a picosecond, between a [companion](crate::model::Network::add_companion) and its nodes.
    pub fn signal_joined(&mut self, to: NodeId, delay: Time, message: N::Message) {
        self.signal_after(delay.max(Time::TICK), to, message);
    }

    fn signal_after(&mut self, delay: Time, to: NodeId, message: N::Message) {
        if self.exists(to) {
            let origin = Origin::new(Kind::Signal, self.id().0);
            let header = Header {
                time: self.now().saturating_add(delay),
                to,
                origin,
                envelope: Envelope::NONE,
            };
            self.kernel.post(header, self.kernel.block_of(to), message);
        }
    }

    fn exists(&mut self, node: NodeId) -> bool {
        let count = self.node_count();
        if node.0 >= count {
            self.fail(format!(
                "it sent to node number {}, but there are {count} nodes",
                node.0
            ));
        }
        node.0 < count
    }

    /// The envelope of the message in hand, with any mark that a queue has set.
    #[inline]
    pub fn envelope(&self) -> Envelope {
        if self.kernel.origin.is_packet() {
            self.kernel.envelope
        } else {
            Envelope::NONE
        }
    }

    /// The neighbour that the message in hand came from; for a timer or a reminder, this node.
    #[inline]
    pub fn sender(&self) -> NodeId {
        let origin = self.kernel.origin;
        match origin.kind() {
            Kind::Link => self.peer(Port(origin.source())),
            Kind::Cloud | Kind::Signal => NodeId(origin.source()),
            _ => self.id(),
        }
    }

    /// The port through which the message in hand arrived, if it came through one.
    #[inline]
    pub fn arrival_port(&self) -> Option<Port> {
        let origin = self.kernel.origin;
        match origin.kind() {
            Kind::Link => Some(Port(origin.source())),
            Kind::Cloud => self.cloud_port_to(NodeId(origin.source())),
            _ => None,
        }
    }
}
