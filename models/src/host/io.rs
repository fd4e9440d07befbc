//! What an endpoint can ask of its host, and how it sends to its peer.

use super::Host;
use super::binding::Binding;
use super::nic::{Nic, Purpose};
use super::paths::Bottleneck;
use super::stack::Stack;
use crate::cc::Path;
use crate::ip::{Addresses, Header, Packet};
use paceline_core::messages::{Ecn, Envelope};
use paceline_core::model::Context;
use paceline_core::units::{Amount, Bytes, NodeId, Port, Time};

/// Whether the network's switches trim, and when.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Trimming {
    /// They do not.
    Never,
    /// Above the network's bandwidth-delay product.
    AboveBandwidthDelay,
    /// Above this length.
    Above(Amount),
}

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

    /// The host at the other end.
    #[inline]
    pub fn peer(&self) -> NodeId {
        self.binding.peer
    }

    /// Adds to a counter that all nodes share, as [`Context::count`] does.
    pub fn count(&mut self, name: &'static str, amount: u64) {
        self.cx.count(name, amount);
    }

    /// Adds a sample to a distribution that all nodes share, as [`Context::record`] does.
    pub fn record(&mut self, name: &'static str, sample: impl paceline_core::stats::Sample) {
        self.cx.record(name, sample);
    }

    /// Logs a line, if the host's logs are wanted.
    pub fn log(&mut self, line: impl std::fmt::Display) {
        self.cx.log(line);
    }

    #[inline(always)]
    fn envelope(&self, size: Bytes) -> Envelope {
        assert!(
            size.0 >= self.stack.smallest_packet.into(),
            "a packet's size must be above zero, and at least its transport's `smallest_packet`"
        );
        Envelope::new(size)
            .with_flow(self.binding.flow)
            .with_class(self.binding.class)
    }

    /// Finds the port for a packet. Without a route, the packet counts as sent and dropped.
    #[inline(always)]
    pub(super) fn address(&mut self, size: Bytes, ecn: Ecn) -> Option<(Port, Envelope)> {
        let Binding { peer, entropy, .. } = *self.binding;
        let envelope = self.envelope(size).with_ecn(ecn);
        let port = self.stack.port_to(peer, entropy, self.cx);
        Some((
            port.map_err(|cause| self.cx.discard_unsent(cause, envelope))
                .ok()?,
            envelope,
        ))
    }

    #[inline(always)]
    fn packet(&self, header: impl Header) -> Packet {
        let addresses = Addresses {
            source: self.cx.id(),
            destination: self.binding.peer,
            source_port: self.binding.entropy,
            destination_port: self.binding.peer_socket,
        };
        Packet::new(addresses, self.stack.hop_limit, header)
    }

    /// The same with its label, if it has one.
    #[inline(never)]
    pub(super) fn labelled_packet(&mut self, header: impl Header) -> Packet {
        let packet = self.packet(header);
        match self.take_label() {
            Some(label) => packet.with_label(label),
            None => packet,
        }
    }

    /// Hands a packet to its port, to arrive later by `delay` if there is one.
    #[inline(always)]
    pub(super) fn transmit(
        &mut self,
        port: Port,
        header: impl Header,
        envelope: Envelope,
        delay: Option<Time>,
    ) {
        match delay {
            _ if self.binding.is_labelling => self.transmit_labelled(port, header, envelope, delay),
            Some(delay) => self
                .cx
                .send_delayed(port, self.packet(header), envelope, delay),
            None => self.cx.send(port, self.packet(header), envelope),
        }
    }

    #[cold]
    #[inline(never)]
    fn transmit_labelled(
        &mut self,
        port: Port,
        header: impl Header,
        envelope: Envelope,
        delay: Option<Time>,
    ) {
        let packet = self.labelled_packet(header);
        self.cx
            .send_delayed(port, packet, envelope, delay.unwrap_or_default());
    }

    /// Sends a packet, which is dropped if the host's port is full.
    #[inline]
    pub fn send(&mut self, header: impl Header, size: Bytes) {
        if let Some((port, envelope)) = self.address(size, Ecn::NotCapable) {
            self.transmit(port, header, envelope, None);
        }
    }

    /// Sends a packet of a NIC's own, which the NIC holds back while its port is full.
    #[inline(always)]
    pub fn send_or_hold(&mut self, header: impl Header, size: Bytes) {
        let Some((port, envelope)) = self.address(size, Ecn::NotCapable) else {
            return;
        };
        if self.stack.is_clear(port, envelope, self.cx) {
            self.transmit(port, header, envelope, None);
        } else {
            let packet = self.labelled_packet(header);
            self.stack.hold(port, packet, envelope, self.cx);
        }
    }

    /// Sends a packet if it is this flow's turn at the NIC, which keeps nothing waiting at its port.
    /// If not, it returns `false` and `on_room` is called later.
    #[inline(always)]
    pub fn try_send_in_turn<H: Header>(
        &mut self,
        size: Bytes,
        ecn: Ecn,
        header: impl FnOnce() -> H,
    ) -> bool {
        self.in_turn(Purpose::Data, size, |io, port, envelope| {
            io.transmit(port, header(), envelope.with_ecn(ecn), None);
            io.keep_to_rate(size);
        })
    }

    /// Sends a packet of `size` that asks for `wanted` bytes, if the host's link has time for those.
    /// If not, it returns `false` and `on_room` is called later.
    #[inline]
    pub fn try_pull(&mut self, wanted: Bytes, header: impl Header, size: Bytes) -> bool {
        self.in_turn(Purpose::Pulls, wanted, |io, _, _| {
            io.send_or_hold(header, size)
        })
    }

    /// Whether other endpoints of this host wait for their turns to pull.
    pub fn do_others_pull(&self) -> bool {
        self.stack.nics.iter().any(Nic::has_waiting_pulls)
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
            waiting: false,
            ..
        } = *self.binding
        else {
            return false;
        };
        let route = self.stack.port_to(peer, entropy, self.cx);
        let envelope = self.envelope(size);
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
    ///
    /// Draw entropies at random. The hash is linear, so at some nodes a run of consecutive ones goes one way.
    #[inline]
    pub fn set_entropy(&mut self, entropy: u16) {
        self.binding.entropy = entropy;
    }

    /// Gives the following packets a class from 0 to 7, in place of the flow's.
    #[inline]
    #[track_caller]
    pub fn set_class(&mut self, class: u8) {
        assert!(
            class < Envelope::CLASSES,
            "a traffic class must be from 0 to 7"
        );
        self.binding.class = class;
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

    /// Whether switches trim, and when.
    pub fn trimming(&self) -> Trimming {
        self.stack.plan.trimming
    }

    /// The most by which the hosts below any switch have more capacity than its links upwards; at least 1.
    pub fn oversubscription(&self) -> f64 {
        let plan = &self.stack.plan;
        *plan
            .oversubscription
            .get_or_init(|| plan.map.oversubscription())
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

    /// The longest round trip between any two hosts, likewise, before any event has changed a link.
    pub fn longest_rtt(&self, packet: Bytes, answer: Bytes) -> Time {
        self.stack.plan.longest_rtt(packet, answer)
    }

    /// Frees this endpoint. Packets that still come for a receiver go to its transport's `answer_late`.
    pub fn close(&mut self) {
        self.release_timers();
        self.binding.closed = true;
        self.binding.has_news = true;
    }
}
