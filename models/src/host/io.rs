//! What an endpoint can do: send to its peer, and set timers.

use super::Host;
use super::binding::Binding;
use super::nic::Purpose;
use super::stack::{Alarm, Owner, SOCKET_TIMERS, Stack};
use crate::cc::Path;
use crate::internet::paths::Bottleneck;
use crate::ip::{Body, Packet};
use paceline_core::messages::{Ecn, Envelope};
use paceline_core::model::Context;
use paceline_core::units::{Bytes, Port, Time};

/// An [`Endpoint`](crate::transport::Endpoint)'s view of its host.
pub struct Io<'a, 'b> {
    pub(super) cx: &'a mut Context<'b, Host>,
    pub(super) stack: &'a mut Stack,
    pub(super) binding: &'a mut Binding,
}

impl Io<'_, '_> {
    /// The simulated time.
    #[inline]
    pub fn now(&self) -> Time {
        self.cx.now()
    }

    /// Finds the port for a packet. Without a route, the packet counts as sent and dropped.
    #[inline(always)]
    pub(super) fn address(&mut self, size: Bytes, ecn: Ecn) -> Option<(Port, Envelope)> {
        let Binding {
            peer,
            entropy,
            flow,
            class,
            ..
        } = *self.binding;
        let envelope = Envelope::new(size)
            .with_flow(flow)
            .with_class(class)
            .with_ecn(ecn);
        let port = self.stack.port_to(peer, entropy, self.cx);
        Some((
            port.map_err(|cause| self.cx.discard_unsent(cause, envelope))
                .ok()?,
            envelope,
        ))
    }

    #[inline(always)]
    pub(super) fn packet(&self, body: Body) -> Packet {
        Packet {
            to: self.binding.peer,
            entropy: self.binding.entropy,
            hops_left: self.stack.plan.hop_limit,
            body,
        }
    }

    /// Sends a packet, which is dropped if the host's port is full.
    #[inline]
    pub fn send(&mut self, body: Body, size: Bytes) {
        if let Some((port, envelope)) = self.address(size, Ecn::NotCapable) {
            self.cx.send(port, self.packet(body), envelope);
        }
    }

    /// Sends a packet of a NIC's own, which the NIC holds back while its port is full.
    #[inline(always)]
    pub fn send_or_hold(&mut self, body: Body, size: Bytes) {
        let Some((port, envelope)) = self.address(size, Ecn::NotCapable) else {
            return;
        };
        if self.stack.is_clear(port, envelope, self.cx) {
            self.cx.send(port, self.packet(body), envelope);
        } else {
            self.stack.hold(port, self.packet(body), envelope, self.cx);
        }
    }

    /// Sends a packet if it is this flow's turn at the NIC, which keeps nothing waiting at its port.
    /// If not, it returns `false` and `on_room` is called later.
    #[inline(always)]
    pub fn try_send_in_turn(&mut self, size: Bytes, ecn: Ecn, body: impl FnOnce() -> Body) -> bool {
        self.in_turn(Purpose::Data, size, |io, port, envelope| {
            io.cx.send(port, io.packet(body()), envelope.with_ecn(ecn))
        })
    }

    /// Sends a packet of `size` that asks for `wanted` bytes, if the host's link has time for those.
    /// If not, it returns `false` and `on_room` is called later.
    #[inline]
    pub fn try_pull(&mut self, wanted: Bytes, body: Body, size: Bytes) -> bool {
        self.in_turn(Purpose::Pulls, wanted, |io, _, _| {
            io.send_or_hold(body, size)
        })
    }

    #[inline(always)]
    fn in_turn(
        &mut self,
        purpose: Purpose,
        size: Bytes,
        send: impl FnOnce(&mut Self, Port, Envelope),
    ) -> bool {
        let Binding {
            socket,
            peer,
            entropy,
            flow,
            class,
            waiting: false,
            ..
        } = *self.binding
        else {
            return false;
        };
        let route = self.stack.port_to(peer, entropy, self.cx);
        let envelope = Envelope::new(size).with_flow(flow).with_class(class);
        // Packets without a route take their time too, or a flow would lose them all at once.
        let nic = self.stack.nic(route.unwrap_or(Port(0)), purpose);
        if !self.stack.nics[nic].is_clear(
            envelope,
            std::mem::take(&mut self.binding.has_turn),
            self.cx,
        ) {
            self.binding.waiting = true;
            self.stack.wait_for_turn(nic, socket, envelope, self.cx);
            return false;
        }
        match route {
            Ok(port) => send(self, port, envelope),
            Err(cause) => self.cx.discard_unsent(cause, envelope),
        }
        self.stack.nics[nic].occupy(envelope, self.cx);
        true
    }

    /// Whether it waits for a call of `on_room`, until which it cannot send.
    #[inline]
    pub fn is_waiting(&self) -> bool {
        self.binding.waiting
    }

    /// Gives the following packets an entropy, which picks one of the equal paths.
    #[inline]
    pub fn set_entropy(&mut self, entropy: u16) {
        self.binding.entropy = entropy;
    }

    /// An entropy for each of the sender's present paths, or for so many of them.
    pub fn entropies(&self, most: usize) -> Vec<u16> {
        self.stack
            .plan
            .entropies(self.binding.flow as usize, most, self.now())
    }

    /// Whether the network keeps all packets with one entropy in order: on one path, without jitter.
    #[inline]
    pub fn keeps_order(&self) -> bool {
        self.stack.plan.keeps_order
    }

    /// Whether PFC holds everywhere and no link loses or fails, so that no packet can be lost.
    #[inline]
    pub fn is_lossless(&self) -> bool {
        self.stack.plan.is_lossless
    }

    /// Whether the scenario has set up ECN marks for any sender that can take them.
    #[inline]
    pub fn is_ecn_offered(&self) -> bool {
        self.stack.plan.offers_ecn
    }

    /// The slowest link that the peer's packets now cross.
    pub(super) fn inward_bottleneck(&self) -> Bottleneck {
        self.stack.plan.bottleneck(
            self.binding.peer,
            self.cx.id(),
            self.binding.entropy,
            self.now(),
        )
    }

    /// The flow's path, for a packet and an answer of these sizes. Both ends get the same.
    pub fn path(&self, packet: Bytes, answer: Bytes) -> Path {
        self.stack
            .plan
            .path(self.binding.flow as usize, packet, answer)
    }

    /// The longest round trip between any two hosts, likewise.
    pub fn longest_rtt(&self, packet: Bytes, answer: Bytes) -> Time {
        self.stack.plan.longest_rtt(packet, answer)
    }

    /// Sets one of the endpoint's four timers, numbered from 0.
    #[inline(always)]
    pub fn set_timer(&mut self, timer: u8, time: Time) {
        assert!(timer < SOCKET_TIMERS, "an endpoint has four timers");
        let block = *self
            .binding
            .timers
            .get_or_insert_with(|| self.stack.lend_timers(Owner::Socket(self.binding.socket)));
        self.cx
            .set_timer_at(self.stack.timer(Alarm::Block { block, timer }), time);
    }

    /// Keeps a timer from firing.
    #[inline]
    pub fn cancel_timer(&mut self, timer: u8) {
        if let Some(block) = self.binding.timers.filter(|_| timer < SOCKET_TIMERS) {
            self.cx
                .cancel_timer(self.stack.timer(Alarm::Block { block, timer }));
        }
    }

    /// Cancels all timers, and lets another endpoint use them.
    pub fn release_timers(&mut self) {
        if let Some(block) = self.binding.timers.take() {
            self.stack.return_timers(block, self.cx);
        }
    }

    /// Frees this endpoint. Packets that still come for a receiver go to its transport's `answer_late`.
    pub fn close(&mut self) {
        self.release_timers();
        self.binding.closed = true;
        self.binding.has_news = true;
    }
}
