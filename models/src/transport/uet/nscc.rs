//! NSCC: a window that follows marks and queueing delay, and drops to what gets through when packets are trimmed.

use super::{Fabric, Uet};
use paceline_core::units::Time;

/// The gains are for a network of 100Gbps and 12us, and are scaled from there.
const REFERENCE_BYTES: f64 = 150_000.0;
const REFERENCE_RTT: Time = Time::from_micros(12);
/// The weight of a sample in the mean delay.
const DELAY_GAIN: f64 = 0.0125;
/// A delay under this counts as none.
const NO_DELAY: Time = Time::from_micros(1);

/// All sizes are bytes on the wire.
pub(super) struct Nscc {
    pub window: f64,
    packet: f64,
    most: f64,
    fabric: Fabric,
    /// The network's bandwidth-delay product over the reference's, and that times a payload.
    scale: f64,
    gain: f64,
    target: Time,
    base_rtt: Time,
    mean_delay_s: f64,
    /// The increase that has been earned, times the window; the bytes that have earned it; when the steady increase was last added.
    earned: f64,
    earning_bytes: f64,
    adjusted_at: Time,
    decreased_at: Time,
    /// The bytes that have come back without delay in a row, and whether those have been a whole window.
    undelayed_bytes: f64,
    is_increasing_fast: bool,
    /// For quick adapt: the end of the period, what has got through in it, and whether a packet has been trimmed.
    period_end: Option<Time>,
    achieved: f64,
    has_trimmed: bool,
    /// What was under way when the window last dropped, and has yet to be answered.
    stale_bytes: f64,
}

/// What an ACK says.
#[derive(Clone, Copy)]
pub(super) struct Feedback {
    pub bytes: u64,
    pub in_flight: u64,
    pub rtt: Option<Time>,
    pub is_marked: bool,
}

impl Nscc {
    pub fn new(settings: &Uet, fabric: Fabric, is_trimming: bool, now: Time) -> Self {
        let packet = settings.own_framing().packet();
        let most = fabric.window_for(fabric.rtt).max(packet.0 as f64);
        let scale = fabric.rate.bytes_in(fabric.rtt).0 as f64 / REFERENCE_BYTES;
        let usual_target = fabric.rtt.scale(if is_trimming { 0.75 } else { 1.0 });
        Self {
            window: settings
                .initial_window
                .map_or(most, |window| window.in_bytes(packet).0 as f64),
            packet: packet.0 as f64,
            most,
            fabric,
            scale,
            gain: scale * settings.mss.0 as f64,
            target: settings.target_delay.unwrap_or(usual_target),
            base_rtt: fabric.rtt,
            mean_delay_s: 0.0,
            earned: 0.0,
            earning_bytes: 0.0,
            adjusted_at: now,
            decreased_at: now,
            undelayed_bytes: 0.0,
            is_increasing_fast: false,
            period_end: None,
            achieved: 0.0,
            has_trimmed: false,
            stale_bytes: 0.0,
        }
    }

    fn set_window(&mut self, bytes: f64) {
        self.window = bytes.min(self.most).max(self.packet);
    }

    fn take_least_rtt(&mut self, rtt: Time) {
        if rtt < self.base_rtt {
            self.base_rtt = rtt;
            self.most = self.fabric.window_for(rtt);
        }
    }

    fn add_delay(&mut self, delay: Time) {
        self.mean_delay_s += DELAY_GAIN * (delay.as_secs_f64() - self.mean_delay_s);
    }

    /// The queueing delay of an ACK's packet, or else the mean.
    fn delay_of(&mut self, ack: Feedback) -> Time {
        let Some(rtt) = ack.rtt else {
            return Time::from_secs_f64(self.mean_delay_s);
        };
        self.take_least_rtt(rtt);
        let delay = rtt - self.base_rtt;
        // A long delay without a mark tells of a queue that is already draining.
        let is_draining = !ack.is_marked && delay > self.target;
        self.add_delay(if is_draining {
            self.base_rtt / 4
        } else {
            delay
        });
        delay
    }

    /// Says whether it has dealt with the answer in hand, by dropping the window or because it lately has.
    fn adapts_quickly(&mut self, is_bad: bool, is_marked: bool, in_flight: u64, now: Time) -> bool {
        let mut has_adapted = is_marked && self.stale_bytes > 0.0;
        if !has_adapted && self.period_end.is_none_or(|end| now > end) {
            let is_starved = self.period_end.is_some() && self.achieved < self.most / 8.0;
            has_adapted = is_starved && (is_bad || self.has_trimmed);
            if has_adapted {
                self.set_window(self.achieved);
                self.stale_bytes = in_flight as f64;
                self.has_trimmed = false;
            }
            self.achieved = 0.0;
            self.period_end = Some(now + self.base_rtt + self.target);
        }
        if has_adapted {
            self.earned = 0.0;
            self.earning_bytes = 0.0;
        }
        has_adapted
    }

    pub fn on_ack(&mut self, ack: Feedback, now: Time) {
        let bytes = ack.bytes as f64;
        self.achieved += bytes;
        self.earning_bytes += bytes;
        self.stale_bytes -= bytes;
        let delay = self.delay_of(ack);
        if self.adapts_quickly(delay > self.target * 4, ack.is_marked, ack.in_flight, now) {
            return;
        }
        match (ack.is_marked, delay >= self.target) {
            (false, false) => self.increase(bytes, delay),
            (false, true) => self.earned += 5.0 * self.gain * bytes,
            (true, true) => self.decrease(now),
            // Only its path is to blame.
            (true, false) => {}
        }
        self.set_window(self.window);
        let is_due = now - self.adjusted_at >= self.fabric.rtt;
        if is_due || self.earning_bytes > 8.0 * self.packet {
            let steady = if is_due { 0.15 * self.gain } else { 0.0 };
            self.set_window(self.window + self.earned / self.window + steady);
            self.earned = 0.0;
            self.earning_bytes = 0.0;
        }
        if is_due {
            self.adjusted_at = now;
        }
    }

    fn increase(&mut self, bytes: f64, delay: Time) {
        self.undelayed_bytes = if delay < NO_DELAY {
            self.undelayed_bytes + bytes
        } else {
            0.0
        };
        self.is_increasing_fast =
            delay < NO_DELAY && (self.is_increasing_fast || self.undelayed_bytes > self.window);
        if self.is_increasing_fast {
            self.window += 0.25 * self.scale * bytes;
        } else {
            let margin = (self.target - delay).as_secs_f64() / REFERENCE_RTT.as_secs_f64();
            self.earned += 4.0 * self.gain * margin * bytes;
        }
    }

    fn decrease(&mut self, now: Time) {
        self.is_increasing_fast = false;
        self.undelayed_bytes = 0.0;
        let excess_s = self.mean_delay_s - self.target.as_secs_f64();
        if excess_s > 0.0 && now - self.decreased_at > self.base_rtt {
            self.window *= (1.0 - 0.8 * excess_s / self.mean_delay_s).max(0.5);
            self.decreased_at = now;
        }
    }

    /// A packet is lost, and the NACK's round trip if it had one. Where credits see to the cause, the window keeps its size.
    pub fn on_loss(&mut self, loss: Feedback, is_left_to_credits: bool, now: Time) {
        self.take_least_rtt(loss.rtt.unwrap_or(Time::NEVER));
        self.stale_bytes -= loss.bytes as f64;
        self.add_delay(self.fabric.rtt);
        self.has_trimmed = true;
        if !self.adapts_quickly(true, true, loss.in_flight, now) && !is_left_to_credits {
            self.shrink(loss.bytes);
        }
    }

    pub fn shrink(&mut self, bytes: u64) {
        self.set_window(self.window - bytes as f64);
    }
}
