//! The rates that a steered run gives flows. A reliable flow is held to its own, and a stream takes it up.

use super::{Host, Io, Word};
use crate::ip::Packet;
use paceline_core::model::Context;
use paceline_core::units::{Bytes, NodeId, Rate, Time};

#[derive(Default)]
pub(super) struct GivenRate {
    rate: Option<Rate>,
    /// When the latest packet has had its time.
    next_at: Time,
    /// How often the socket has waited for that, and whether it does now.
    waits: u32,
    pub is_waiting: bool,
}

impl GivenRate {
    /// Has the host reminded when the socket may send again.
    fn wait(&mut self, socket: u32, cx: &mut Context<Host>) {
        self.is_waiting = true;
        self.waits = self.waits.wrapping_add(1);
        let wait = self.waits;
        let word = Word::RateAllows { socket, wait }.packet(cx.id(), cx.id());
        cx.remind(self.next_at.saturating_sub(cx.now()), word);
    }

    /// What is left of the latest packet's time goes by at the new rate.
    fn change(&mut self, rate: Option<Rate>, now: Time) {
        let rates = self.rate.zip(rate);
        let stretch = rates.map_or(0.0, |(old, new)| old.as_bps() as f64 / new.as_bps() as f64);
        self.next_at = now.saturating_add(self.next_at.saturating_sub(now).scale(stretch));
        self.rate = rate;
    }
}

impl Host {
    /// The signal that gives one of a host's sockets a rate, or takes it away.
    pub(crate) fn rate_signal(host: NodeId, socket: u32, rate: Option<Rate>) -> Packet {
        Word::SetRate { socket, rate }.packet(host, host)
    }

    pub(super) fn set_rate(&mut self, socket: u32, rate: Option<Rate>, cx: &mut Context<Self>) {
        let Some(stack) = &mut self.stack else { return };
        stack.has_rates = true;
        let given = stack.cold().rates.entry(socket).or_default();
        given.change(rate, cx.now());
        if given.is_waiting {
            given.wait(socket, cx);
        }
        let flow = self.sockets[socket as usize].binding.flow;
        if !stack.plan.flows[flow as usize].transport.is_reliable() {
            self.drive(socket, cx, |endpoint, io| endpoint.wake(io));
        }
    }

    pub(super) fn end_wait_for_rate(&mut self, socket: u32, wait: u32, cx: &mut Context<Self>) {
        let Some(stack) = &mut self.stack else { return };
        let given = stack.cold().rates.get_mut(&socket);
        if let Some(given) = given.filter(|given| given.waits == wait) {
            given.is_waiting = false;
            self.sockets[socket as usize].binding.waiting = false;
            self.drive(socket, cx, |endpoint, io| endpoint.give_room(io));
        }
    }
}

impl Io<'_, '_> {
    /// The rate that a steered run has given the flow, if any. An unreliable sender's `on_wake` is called as it changes.
    pub fn given_rate(&self) -> Option<Rate> {
        self.stack
            .cold
            .as_ref()?
            .rates
            .get(&self.binding.socket)?
            .rate
    }

    /// Holds the socket back after a packet of data, if it has a rate.
    #[inline(always)]
    pub(super) fn keep_to_rate(&mut self, sent: Bytes) {
        if self.stack.has_rates {
            self.wait_for_rate(sent);
        }
    }

    #[cold]
    #[inline(never)]
    fn wait_for_rate(&mut self, sent: Bytes) {
        let now = self.now();
        let socket = self.binding.socket;
        let given = self.stack.cold().rates.get_mut(&socket);
        let Some((rate, given)) = given.and_then(|given| Some((given.rate?, given))) else {
            return;
        };
        let gap = rate.time_for(sent);
        // A packet that has waited for its port does not put off the next.
        let began = given.next_at.max(now.saturating_sub(gap));
        given.next_at = began.saturating_add(gap);
        if given.next_at > now {
            self.binding.waiting = true;
            given.wait(socket, self.cx);
        }
    }
}
