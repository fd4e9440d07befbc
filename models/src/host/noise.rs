//! Timing noise, without which exact phases decide whose packets find a queue full (Floyd and Jacobson, 1992).
//!
//! A flow that is clocked by its acknowledgements gets it from their delays. One that fills its own link gets it
//! from a short pause of its host now and then.

use super::Io;
use crate::ip::Header;
use paceline_core::messages::Ecn;
use paceline_core::random::mix;
use paceline_core::units::{Bytes, Port, Time};

/// An acknowledgement is late by up to so many packet times of the slowest link of its flow.
const ACK_PACKET_TIMES: u64 = 3;
/// So many in a row are equally late. A new delay for each would bunch them, and with them the data.
const ACKS_OF_ONE_DELAY: u8 = 32;
/// The answer to a SYN is late by up to a packet time of its host's link, and this part of that link's latency.
const HANDSHAKE_DIVISOR: u64 = 8;
/// The packet times between two pauses, each of which leaves the link idle for up to one.
const PAUSE_EVERY: u64 = 1_024;
/// A pause lasts until the queue is empty. With more packets than this waiting, that would undo a queue's choices.
const MOST_DRAINED: u64 = 64;

/// What a receiver keeps for [`Io::send_with_noise`].
#[derive(Default)]
// Every receiver has room for one, and padding would make a TCP receiver a fifth larger.
#[repr(Rust, packed)]
pub struct AckNoise {
    most: Time,
    /// When the flow's path may change, and with it the most.
    valid_until: Time,
    /// When the latest acknowledgement is taken to have left, which no later one may come before.
    latest: Time,
    /// The present delay, and how many more acknowledgements get it.
    delay: Time,
    acks_left: u8,
}

/// When a host's sockets go on after a pause, and when it may next make one.
#[derive(Default)]
pub(super) struct Pauses {
    resume_at: Time,
    next_at: Time,
}

impl Io<'_, '_> {
    /// A time from zero to `most`, or zero if the scenario wants no noise. It takes from no random stream.
    #[inline]
    pub fn draw_noise(&self, most: Time) -> Time {
        let Some(seed) = self.stack.plan.noise_seed else {
            return Time::ZERO;
        };
        let socket = u64::from(self.cx.id().0) << 16 | u64::from(self.binding.entropy);
        let bits = mix(mix(seed ^ socket) ^ self.now().as_picos());
        Time::from_picos(((u128::from(bits) * u128::from(most.as_picos())) >> 64) as u64)
    }

    /// Sends the answer to a handshake, late by up to a packet time.
    pub fn send_handshake(&mut self, header: impl Header, size: Bytes) {
        let Some((port, envelope)) = self.address(size, Ecn::NotCapable) else {
            return;
        };
        let plan = &self.stack.plan;
        let most = plan
            .map
            .exits(self.cx.id())
            .get(port.index())
            .map_or(Time::ZERO, |exit| {
                let wire = exit.link.wire_at(self.now());
                let sending = wire
                    .capacity
                    .mean_rate()
                    .time_for(plan.full_packet(self.binding.flow));
                sending.min(wire.latency / HANDSHAKE_DIVISOR)
            });
        let delay = self.draw_noise(most);
        self.transmit(port, header, envelope, Some(delay));
    }

    /// Sends an acknowledgement a little late, and in order.
    #[inline(always)]
    pub fn send_with_noise(&mut self, header: impl Header, size: Bytes, noise: &mut AckNoise) {
        let Some((port, envelope)) = self.address(size, Ecn::NotCapable) else {
            return;
        };
        if self.now() >= { noise.valid_until } {
            self.size_noise(noise);
        }
        let start = self.cx.drained_at(port);
        if noise.acks_left == 0 {
            noise.delay = self.draw_noise(noise.most);
            noise.acks_left = ACKS_OF_ONE_DELAY;
        }
        noise.acks_left -= 1;
        noise.latest = noise.latest.max(start + noise.delay);
        let delay = (noise.latest - start).min(noise.most);
        self.transmit(port, header, envelope, Some(delay));
    }

    #[inline(never)]
    fn size_noise(&self, noise: &mut AckNoise) {
        let bottleneck = self.inward_bottleneck();
        noise.most =
            bottleneck.time_for(self.stack.plan.full_packet(self.binding.flow)) * ACK_PACKET_TIMES;
        noise.valid_until = bottleneck.until;
    }

    /// For how long a socket whose packet has left a port must wait before it sends the next.
    pub(super) fn pause(&mut self, port: Port) -> Time {
        if self.now() >= self.stack.pauses.next_at && self.stack.plan.noise_seed.is_some() {
            self.begin_pause(port);
        }
        self.stack.pauses.resume_at.saturating_sub(self.now())
    }

    #[inline(never)]
    fn begin_pause(&mut self, port: Port) {
        let packet = self.stack.plan.full_packet(self.binding.flow);
        let sending = self
            .cx
            .rate(port)
            .map_or(Time::ZERO, |rate| rate.time_for(packet));
        let backlog = self.cx.drained_at(port) - self.now();
        let is_fifo = self
            .binding
            .allowance
            .is_some_and(|allowance| allowance.short_backlog() > Time::ZERO);
        if is_fifo || backlog <= sending.scale(MOST_DRAINED as f64) {
            self.stack.pauses.resume_at = self.now() + backlog + self.draw_noise(sending);
        }
        let interval = sending
            .scale(PAUSE_EVERY as f64)
            .max(backlog.scale((PAUSE_EVERY / MOST_DRAINED) as f64));
        self.stack.pauses.next_at = self.now().saturating_add(interval);
    }
}
