//! What an endpoint can do: send to its peer, set timers, and account for its flow.

use super::Host;
use super::stack::{Alarm, Held, SOCKET_TIMERS, Stack};
use crate::app::{Notice, Parcel};
use crate::internet::Plan;
use crate::{Body, End, Internet, Packet};
use paceline_core::{Bytes, Context, Ecn, Envelope, NodeId, Port, Time};
use std::sync::Arc;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Ending {
    Complete,
    AllSent,
    Stopped,
    Failed,
}

/// One end's account of its flow.
#[derive(Default)]
pub(crate) struct Ledger {
    pub delivered: u64,
    pub retransmits: u64,
    /// Datagrams that this end sent, less those that it received.
    pub owed: i64,
    /// When the flow last made progress here.
    pub latest: Time,
    pub ending: Option<Ending>,
}

/// The host's side of a socket.
pub(super) struct Binding {
    socket: u32,
    flow: u32,
    group: u32,
    peer: NodeId,
    entropy: u16,
    class: u8,
    timers: Option<u32>,
    pub waiting: bool,
    pub has_turn: bool,
    pub closed: bool,
    pub ledger: Ledger,
}

impl Binding {
    pub fn new(socket: u32, flow: u32) -> Self {
        Self {
            socket,
            flow,
            group: 0,
            peer: NodeId(0),
            entropy: 0,
            class: 0,
            timers: None,
            waiting: false,
            has_turn: false,
            closed: false,
            ledger: Ledger::default(),
        }
    }

    /// The binding of an application's socket on the host `own`.
    pub fn for_app(socket: u32, own: NodeId, peer: NodeId, entropy: u16) -> Self {
        Self { group: u32::MAX, peer, entropy, ..Self::new(socket, Internet::MOST_FLOWS + own.0) }
    }

    pub fn entropy(&self) -> u16 {
        self.entropy
    }

    pub fn flow(&self) -> usize {
        self.flow as usize
    }

    /// Gives back the timers of a socket that is gone without having closed.
    pub fn abandon(&mut self, stack: &mut Stack) {
        stack.free_timers(self.timers.take());
    }

    /// Copies what each packet needs out of the plan, where it would be a cache miss.
    pub fn bind(&mut self, plan: &Plan, end: End) {
        let flow = &plan.flows[self.flow()];
        self.peer = if end == End::Sender { flow.to } else { flow.from };
        (self.group, self.entropy, self.class) =
            (plan.seats[self.flow()].group, plan.entropy(self.flow()), flow.class);
    }
}

/// An [`Endpoint`](crate::Endpoint)'s view of its host.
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
    fn address(&mut self, size: Bytes, ecn: Ecn) -> Option<(Port, Envelope)> {
        let Binding { peer, entropy, flow, class, .. } = *self.binding;
        let port = self.stack.port_to(peer, entropy, self.cx).map_err(|cause| self.cx.discard(cause)).ok()?;
        Some((port, Envelope::new(size).with_flow(flow).with_class(class).with_ecn(ecn)))
    }

    #[inline(always)]
    fn packet(&self, body: Body) -> Packet {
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

    /// Sends a packet, which the host holds back while its port is full.
    #[inline(always)]
    pub fn send_or_hold(&mut self, body: Body, size: Bytes) {
        let Some((port, envelope)) = self.address(size, Ecn::NotCapable) else { return };
        if self.stack.is_clear(port, envelope, false, self.cx) {
            self.cx.send(port, self.packet(body), envelope);
        } else {
            self.stack.hold(port, Held::Packet(Box::new(self.packet(body)), envelope), self.cx);
        }
    }

    /// Sends a packet if the port has room. If not, it returns `false` and `on_room` is called later.
    #[inline(always)]
    pub fn try_send(&mut self, size: Bytes, ecn: Ecn, body: impl FnOnce() -> Body) -> bool {
        if self.binding.waiting {
            return false;
        }
        let Some((port, envelope)) = self.address(size, ecn) else { return true };
        let clear = self.stack.is_clear(port, envelope, std::mem::take(&mut self.binding.has_turn), self.cx);
        if clear {
            self.cx.send(port, self.packet(body()), envelope);
        } else {
            self.binding.waiting = true;
            self.stack.hold(port, Held::Turn(self.binding.socket, envelope), self.cx);
        }
        clear
    }

    /// Sets one of the endpoint's four timers, numbered from 0.
    #[inline]
    pub fn set_timer(&mut self, timer: u8, time: Time) {
        assert!(timer < SOCKET_TIMERS, "an endpoint has four timers");
        let block = *self.binding.timers.get_or_insert_with(|| self.stack.lend_timers(self.binding.socket));
        self.cx.set_timer_at(self.stack.timer(Alarm::Socket { block, timer }), time);
    }

    /// Keeps a timer from firing.
    #[inline]
    pub fn cancel_timer(&mut self, timer: u8) {
        if let Some(block) = self.binding.timers.filter(|_| timer < SOCKET_TIMERS) {
            self.cx.cancel_timer(self.stack.timer(Alarm::Socket { block, timer }));
        }
    }

    /// Cancels all timers, and lets another endpoint use them.
    pub fn release_timers(&mut self) {
        self.binding.timers.take().into_iter().for_each(|block| self.stack.return_timers(block, self.cx));
    }

    /// Frees this endpoint. Packets that still come for it are ignored.
    pub fn close(&mut self) {
        self.release_timers();
        self.binding.closed = true;
    }

    /// Counts payload that has reached the application at this end.
    #[inline]
    pub fn deliver(&mut self, payload: Bytes) {
        self.binding.ledger.latest = self.now();
        self.binding.ledger.delivered += if self.cx.is_measuring() { payload.0 } else { 0 };
    }

    /// Counts a packet that was sent again.
    pub fn count_retransmit(&mut self) {
        self.binding.ledger.retransmits += u64::from(self.cx.is_measuring());
    }

    /// Counts a datagram that must arrive for the flow to be complete.
    #[inline]
    pub fn expect_datagram(&mut self) {
        self.binding.ledger.latest = self.now();
        self.binding.ledger.owed += 1;
    }

    /// Counts the arrival of such a datagram, or of the reply to it.
    #[inline]
    pub fn deliver_datagram(&mut self, payload: Bytes) {
        self.deliver(payload);
        self.binding.ledger.owed -= 1;
    }

    /// Adds to the traffic's `latency_s`.
    #[inline]
    pub fn record_latency(&mut self, latency: Time) {
        if let Some(group) = self.stack.plan.groups.get(self.binding.group as usize) {
            self.cx.record_in(group.latency, latency);
        }
    }

    /// Adds to the traffic's `rtt_s`.
    #[inline]
    pub fn record_rtt(&mut self, rtt: Time) {
        if let Some(group) = self.stack.plan.groups.get(self.binding.group as usize) {
            self.cx.record_in(group.rtt, rtt);
        }
    }

    /// The flow is complete, as of the latest delivery.
    pub fn complete(&mut self) {
        self.binding.ledger.ending = Some(Ending::Complete);
    }

    /// No more datagrams will be sent. The flow is complete if they all arrive.
    pub fn all_sent(&mut self) {
        self.binding.ledger.ending = Some(Ending::AllSent);
    }

    /// The flow has reached its `stop`.
    pub fn stop(&mut self) {
        self.binding.ledger.ending = Some(Ending::Stopped);
    }

    pub(crate) fn tell_message(&mut self, parcel: Arc<Parcel>) {
        self.stack.notices.push_back(Notice::Message(self.binding.peer, parcel));
    }

    pub(crate) fn tell_broken(&mut self) {
        self.stack.notices.push_back(Notice::Broken(self.binding.peer));
    }

    /// Gives the flow up, and closes this endpoint.
    pub fn give_up(&mut self) {
        (self.binding.ledger.ending, self.binding.ledger.latest) = (Some(Ending::Failed), self.now());
        self.close();
    }
}
