//! Congestion control: the trait, and the algorithms that are built in.

mod bbr;
mod cubic;
mod dcqcn;
mod dctcp;
mod hpcc;
mod hystart;
mod marking;
mod reno;
mod unlimited;

pub use bbr::Bbr;
pub use cubic::Cubic;
pub use dcqcn::{Dcqcn, DcqcnPreset};
pub use dctcp::Dctcp;
pub use hpcc::{Hpcc, HpccPreset};
pub use marking::MarkingCurve;
pub use reno::Reno;
pub use unlimited::Unlimited;

use paceline_core::network::Hop;
use paceline_core::random::Stream;
use paceline_core::units::{Bytes, Fraction, Invalid, Rate, Time};
use std::sync::Arc;

/// What a congestion control steers. All sizes are bytes of payload.
#[derive(Clone, Copy, Debug)]
pub struct Window {
    /// How much may be in flight. At least one segment always may.
    pub size: u64,
    /// Below this the flow is in slow start.
    pub threshold: u64,
    /// The payload of a full segment.
    pub segment: u64,
    /// The rate at which to space packets out, if the algorithm sets one.
    pub pacing: Option<Rate>,
}

impl Window {
    /// Whether the flow is in slow start.
    #[inline]
    pub fn in_slow_start(&self) -> bool {
        self.size < self.threshold
    }

    /// Sets the size and the threshold to a share of the size, but at least two segments.
    pub fn reduce(&mut self, share: f64) {
        self.size = ((self.size as f64 * share) as u64).max(2 * self.segment);
        self.threshold = self.size;
    }
}

/// What one acknowledgement has shown. All sizes are bytes of payload.
#[derive(Clone, Copy, Debug)]
pub struct Ack {
    /// The simulated time.
    pub now: Time,
    /// What it newly acknowledged, cumulatively or selectively.
    pub acked: u64,
    /// Whether it echoes an ECN mark.
    pub marked: bool,
    /// What was newly found to be lost.
    pub lost: u64,
    /// What is in flight after it.
    pub in_flight: u64,
    /// The round-trip time that it measured, if it did.
    pub rtt: Option<Time>,
    /// The smoothed round-trip time.
    pub smoothed_rtt: Time,
    /// Whether all that was in flight at the start of the round is acknowledged, so that a new one begins.
    pub new_round: bool,
    /// Whether the flow is in fast recovery, or has just reduced its window for a mark.
    pub recovering: bool,
    /// Whether the window is what has held the flow back. If not, it should not grow.
    pub window_limited: bool,
    /// The delivery rate, for an algorithm whose [`Needs`] ask for it.
    pub delivery: Option<Delivery>,
}

impl Ack {
    /// Whether this acknowledgement should make a window grow.
    #[inline]
    pub fn may_grow(&self) -> bool {
        self.window_limited && !self.recovering
    }
}

/// A sample of the rate at which the path delivers payload.
#[derive(Clone, Copy, Debug)]
pub struct Delivery {
    /// The rate.
    pub bytes_per_second: f64,
    /// Whether the sender had too little to send, so that the path may be faster.
    pub app_limited: bool,
    /// All that the flow has delivered.
    pub delivered: u64,
    /// All that it had delivered when the acknowledged packet was sent.
    pub delivered_before: u64,
}

/// A sign of congestion. A loss or a mark is told once for each window of data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Congestion {
    /// A packet was lost.
    Loss,
    /// A packet was marked.
    Mark,
    /// The retransmission timer fired. The sender then sets the window to one segment.
    Timeout,
}

/// How ECN marks are used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Echo {
    /// Not at all.
    Never,
    /// The receiver repeats its echo until the sender has reacted (RFC 3168).
    #[default]
    UntilHeard,
    /// The receiver echoes exactly the packets that were marked (RFC 8257).
    EachPacket,
}

/// What an algorithm needs from the transport.
#[derive(Clone, Copy, Debug, Default)]
pub struct Needs {
    /// How marks are echoed.
    pub echo: Echo,
    /// Whether to sample the delivery rate.
    pub delivery_rate: bool,
    /// Whether its window holds in fast recovery too, in place of proportional rate reduction.
    pub steers_recovery: bool,
    /// Whether it relies on the hooks that only RoCE calls: the path, telemetry and the timer.
    pub rdma: bool,
    /// Whether packets gather telemetry from the switches.
    pub telemetry: bool,
    /// RoCE only: whether the `base_rtt` of its path is to be the longest in the network.
    pub longest_rtt: bool,
    /// RoCE only: the marking curve that switches get if the scenario names none.
    pub marking: Option<MarkingCurve>,
    /// RoCE only: the share of a link that it aims to fill, if not all, for the flow level.
    pub utilization: Option<f64>,
}

/// What RoCE knows of a flow's path at the start, with all queues empty.
#[derive(Clone, Copy, Debug)]
pub struct Path {
    /// The rate of the sender's link.
    pub line_rate: Rate,
    /// The time from the start of a full packet to the end of its acknowledgement.
    pub base_rtt: Time,
    /// The size of a full packet with its headers. RoCE's pacing counts those.
    pub packet: Bytes,
}

impl Path {
    /// The full packets that fill it.
    pub fn packets(&self) -> u64 {
        self.line_rate
            .bytes_in(self.base_rtt)
            .0
            .div_ceil(self.packet.0)
            .max(1)
    }

    /// What a rate that is meant for a line of 100Gbps comes to on this one, in bits a second.
    fn scaled(&self, rate: Rate) -> f64 {
        rate.as_bps() as f64 * self.line_rate.as_bps() as f64 / 100e9
    }

    /// The lowest rate in bits a second: a share of the line's, or else a preset's, though at most a tenth of the line's.
    fn floor(&self, share: Option<Fraction>, preset: Rate) -> f64 {
        let line = self.line_rate.as_bps() as f64;
        share.map_or((preset.as_bps() as f64).min(line / 10.0), |share| {
            share.get() * line
        })
    }

    /// The pacing for so many bits a second. At the line's rate the link itself does the spacing.
    fn pacing(&self, bps: f64) -> Option<Rate> {
        Some(Rate::from_bps(bps as u64)).filter(|&rate| rate < self.line_rate)
    }
}

/// A congestion control algorithm: the state of one flow.
pub trait CongestionControl: Send {
    /// An acknowledgement has arrived.
    fn on_ack(&mut self, ack: &Ack, window: &mut Window);

    /// The path is congested; by default, halve the window.
    fn on_congestion(&mut self, _sign: Congestion, _now: Time, window: &mut Window) {
        window.reduce(0.5);
    }

    /// The handshake is done, and has measured a round trip. `stream` is the flow's own.
    fn on_start(&mut self, _now: Time, _rtt: Time, _stream: Stream, _window: &mut Window) {}

    /// Every loss since the last [`on_congestion`](Self::on_congestion) has been repaired.
    fn on_recovered(&mut self, _window: &mut Window) {}

    /// The flow sends again after a time with nothing to send.
    fn on_resume(&mut self, _idle: Time, _window: &mut Window) {}

    /// RoCE only: the flow starts, with a window that fills the path. This comes before `on_start`.
    fn on_path(&mut self, _path: Path, _window: &mut Window) {}

    /// RoCE only: the acknowledgement that `on_ack` is about to get has a record from each switch.
    fn on_telemetry(&mut self, _hops: &[Hop]) {}

    /// RoCE only: when to call [`on_timer`](Self::on_timer). It is asked after each other call.
    fn next_timer(&self) -> Option<Time> {
        None
    }

    /// RoCE only: that time has come.
    fn on_timer(&mut self, _now: Time, _window: &mut Window) {}

    /// What it needs from the transport.
    fn needs(&self) -> Needs {
        Needs::default()
    }

    /// Checks the parameters, once they have been read from a scenario.
    fn check(&self) -> Result<(), Invalid> {
        Ok(())
    }
}

/// A congestion control in its starting state, of which each flow gets a copy.
#[derive(Clone)]
pub struct Algorithm(Arc<dyn Fn() -> Box<dyn CongestionControl> + Send + Sync>);

impl Algorithm {
    pub(crate) fn build(&self) -> Box<dyn CongestionControl> {
        self.0()
    }
}

impl<C: CongestionControl + Clone + Sync + 'static> From<C> for Algorithm {
    fn from(start: C) -> Self {
        Self(Arc::new(move || Box::new(start.clone())))
    }
}
