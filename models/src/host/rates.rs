//! The rates that a steered run gives flows. A reliable flow is held to its own, and a stream takes it up.

use super::{Host, Io, Word};
use crate::ip::Packet;
use paceline_core::model::Context;
use paceline_core::units::{Bytes, NodeId, Rate, Time};

pub(super) struct GivenRate {
    rate: Rate,
    /// When the latest packet has had its time.
    next_at: Time,
}

impl Host {
    /// The signal that gives one of a host's sockets a rate, or takes it away.
    pub(crate) fn rate_signal(host: NodeId, socket: u32, rate: Option<Rate>) -> Packet {
        Word::SetRate { socket, rate }.packet(host, host)
    }

    pub(super) fn set_rate(&mut self, socket: u32, rate: Option<Rate>, cx: &mut Context<Self>) {
        let Some(stack) = &mut self.stack else { return };
        let rates = &mut stack.cold().rates;
        let next_at = rates.remove(&socket).map_or(Time::ZERO, |old| old.next_at);
        rates.extend(rate.map(|rate| (socket, GivenRate { rate, next_at })));
        stack.has_rates = !rates.is_empty();
        let binding = &self.sockets[socket as usize].binding;
        if !stack.plan.flows[binding.flow as usize]
            .transport
            .is_reliable()
        {
            self.drive(socket, cx, |endpoint, io| endpoint.wake(io));
        }
    }

    pub(super) fn end_wait_for_rate(&mut self, socket: u32, cx: &mut Context<Self>) {
        self.sockets[socket as usize].binding.waiting = false;
        self.drive(socket, cx, |endpoint, io| endpoint.give_room(io));
    }
}

impl Io<'_, '_> {
    /// The rate that a steered run has given the flow, if any. An unreliable sender's `on_wake` is called as it changes.
    pub fn given_rate(&self) -> Option<Rate> {
        let given = self.stack.cold.as_ref()?.rates.get(&self.binding.socket)?;
        Some(given.rate)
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
        let Some(given) = self.stack.cold().rates.get_mut(&socket) else {
            return;
        };
        let gap = given.rate.time_for(sent);
        // A packet that has waited for its port does not put off the next.
        let began = given.next_at.max(now.saturating_sub(gap));
        given.next_at = began.saturating_add(gap);
        if given.next_at > now {
            let host = self.cx.id();
            self.binding.waiting = true;
            let word = Word::RateAllows { socket }.packet(host, host);
            self.cx.remind(given.next_at - now, word);
        }
    }
}
