//! Small queues, as Linux has them: a socket keeps only a little in its own host's queue.
//!
//! While that queue is short, any packet goes in. Beyond that a socket may have two packets waiting, and
//! sends the next when one has left. What finds the queue full is dropped, whoever sent it.

use super::{Host, Io, Word};
use crate::ip::Header;
use paceline_core::messages::{Ecn, Envelope};
use paceline_core::model::Context;
use paceline_core::network::Link;
use paceline_core::units::{Bytes, Port, Time};

/// A queue is short up to so many packets, a millisecond, and a quarter of its limit and of its ECN threshold.
const SHORT_PACKETS: u64 = 16;
const SHORT_TIME: Time = Time::from_millis(1);
const SHORT_DIVISOR: u64 = 4;

/// How much one socket may keep in its host's queue.
#[derive(Clone, Copy)]
pub(super) struct Allowance {
    /// The backlog, in picoseconds, up to which the queue is short.
    short_picos: u32,
    /// How many of the socket's packets may wait beyond that.
    packets: u8,
}

impl Allowance {
    const LEAST: Self = Self {
        short_picos: 0,
        packets: 2,
    };

    fn at(link: &Link, packet: Bytes) -> Self {
        // Any other queue chooses among flows, or acts on the wait, so a backlog would not be harmless.
        let Some(fifo) = link.queue.fifo() else {
            return Self::LEAST;
        };
        let lowest = fifo
            .limit
            .in_bytes(packet)
            .min(fifo.ecn.unwrap_or(fifo.limit).in_bytes(packet));
        let short = (lowest.0 / packet.0 / SHORT_DIVISOR).min(SHORT_PACKETS);
        let rate = link.wires().map(|wire| wire.capacity.mean_rate()).max();
        let time = rate.map_or(Time::ZERO, |rate| rate.time_for(Bytes(short * packet.0)));
        Self {
            short_picos: time.min(SHORT_TIME).as_picos() as u32,
            packets: if short == 0 { 1 } else { 2 },
        }
    }

    pub fn short_backlog(self) -> Time {
        Time::from_picos(self.short_picos.into())
    }
}

impl Io<'_, '_> {
    /// Sends a packet, unless the socket has enough in its host's queue. Then it returns `false`, and `on_room`
    /// is called later.
    #[inline(always)]
    pub fn try_send<H: Header>(
        &mut self,
        size: Bytes,
        ecn: Ecn,
        header: impl FnOnce() -> H,
    ) -> bool {
        let allowance = match self.binding.allowance {
            Some(allowance) => allowance,
            None => self.find_allowance(),
        };
        if self.binding.queued >= allowance.packets || self.binding.waiting {
            return false;
        }
        let Some((port, envelope)) = self.address(size, ecn) else {
            self.count_unsent(size);
            return true;
        };
        if self.cx.drained_at(port) - self.now() <= allowance.short_backlog() {
            self.transmit(port, header(), envelope, None);
        } else {
            self.send_counted(port, header(), envelope);
        }
        self.keep_to_rate(size);
        true
    }

    #[inline(never)]
    fn find_allowance(&mut self) -> Allowance {
        let packet = self.stack.plan.full_packet(self.binding.flow);
        let at_each_port = self
            .stack
            .plan
            .map
            .exits(self.cx.id())
            .iter()
            .map(|exit| Allowance::at(exit.link, packet));
        let least = at_each_port.min_by_key(|allowance| (allowance.packets, allowance.short_picos));
        *self
            .binding
            .allowance
            .insert(least.unwrap_or(Allowance::LEAST))
    }

    /// A packet without a route takes its sending time too, or a sender that goes on until it is refused would never stop.
    #[cold]
    fn count_unsent(&mut self, size: Bytes) {
        let Some(rate) = self.cx.rate(Port(0)) else {
            return;
        };
        self.binding.queued += 1;
        let word = Word::PauseOver {
            socket: self.binding.socket,
        };
        let host = self.cx.id();
        self.cx
            .remind(rate.time_for(size).max(Time::TICK), word.packet(host, host));
    }

    #[inline(never)]
    fn send_counted(&mut self, port: Port, header: impl Header, envelope: Envelope) {
        let packet = self.labelled_packet(header);
        // Without noise, a socket would take the place of its own packet before any other could.
        let sending = self
            .cx
            .rate(port)
            .map_or(Time::ZERO, |rate| rate.time_for(envelope.size()));
        let delay = self.draw_noise(sending);
        self.binding.queued += 1;
        self.cx
            .send_with_completion(port, packet, envelope, self.binding.socket, delay);
    }
}

impl Host {
    /// One of the packets that count against a socket is out of the queue.
    pub(super) fn release_socket(&mut self, socket: u32, cx: &mut Context<Self>) {
        // An application's sockets do not outlive a crash, though their packets may.
        if let Some(open) = self.sockets.get_mut(socket as usize) {
            open.binding.queued = open.binding.queued.saturating_sub(1);
            self.drive(socket, cx, |endpoint, io| endpoint.give_room(io));
        }
    }
}
