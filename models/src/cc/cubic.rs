//! CUBIC (RFC 9438).

use super::hystart::HyStart;
use super::{Ack, Congestion, CongestionControl, Window};
use paceline_core::units::Time;
use schemars::JsonSchema;
use serde::Deserialize;

const C: f64 = 0.4;
const BETA: f64 = 0.7;
/// The increase that gives Reno's mean window with a decrease of `BETA` (section 4.3). As in Linux, it also
/// holds above the former window, where the RFC would have Reno's own.
const RENO_ALPHA: f64 = 3.0 * (1.0 - BETA) / (1.0 + BETA);

/// One stretch of congestion avoidance. Windows are in segments.
#[derive(Clone, Copy, Debug)]
struct Epoch {
    /// The time for which the window has been in use since the epoch began.
    elapsed: Time,
    /// The seconds until the curve reaches the plateau.
    k: f64,
    plateau: f64,
    window: f64,
    reno_window: f64,
    latest_ack: Time,
}

impl Epoch {
    fn curve(&self, seconds: f64) -> f64 {
        let from_plateau = seconds - self.k;
        C * from_plateau * from_plateau * from_plateau + self.plateau
    }
}

/// CUBIC: the window follows a cubic curve in time, which flattens where the last loss was.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Cubic {
    /// Leave the first slow start by HyStart++ when round trips grow.
    pub hystart: bool,
    /// Give way sooner to new flows, by lowering the plateau when losses come earlier.
    pub fast_convergence: bool,
    #[serde(skip)]
    slow_start: HyStart,
    #[serde(skip)]
    epoch: Option<Epoch>,
    /// `W_max`, if the next epoch has one to aim for.
    #[serde(skip)]
    plateau: Option<f64>,
}

impl Default for Cubic {
    fn default() -> Self {
        Self {
            hystart: true,
            fast_convergence: true,
            slow_start: HyStart::default(),
            epoch: None,
            plateau: None,
        }
    }
}

impl Cubic {
    fn avoid_congestion(&mut self, ack: &Ack, window: &mut Window) {
        let segments = |bytes: u64| bytes as f64 / window.segment as f64;
        let epoch = self.epoch.get_or_insert_with(|| {
            let size = segments(window.size);
            let plateau = *self.plateau.get_or_insert(size);
            let k = libm::cbrt((plateau - size) / C);
            Epoch {
                elapsed: Time::ZERO,
                k,
                plateau,
                window: size,
                reno_window: size,
                latest_ack: ack.now,
            }
        });
        let since_latest = ack
            .now
            .saturating_sub(std::mem::replace(&mut epoch.latest_ack, ack.now));
        if !ack.window_limited {
            // The curve stands still while the window is not used (section 4.2).
            return;
        }
        epoch.elapsed += since_latest;
        let elapsed = epoch.elapsed.as_secs_f64();
        let share = segments(ack.acked) / epoch.window;
        epoch.reno_window += share * RENO_ALPHA;
        if epoch.curve(elapsed) < epoch.reno_window {
            epoch.window = epoch.window.max(epoch.reno_window);
        } else {
            let target = epoch
                .curve(elapsed + ack.smoothed_rtt.as_secs_f64())
                .clamp(epoch.window, 1.5 * epoch.window);
            epoch.window += (target - epoch.window) * share.min(1.0);
        }
        window.size = window
            .size
            .max((epoch.window * window.segment as f64) as u64);
    }
}

impl CongestionControl for Cubic {
    fn on_ack(&mut self, ack: &Ack, window: &mut Window) {
        if self.hystart && window.threshold == u64::MAX {
            self.slow_start.on_ack(ack, window);
        } else if window.in_slow_start() {
            window.size += if ack.may_grow() {
                ack.acked.min(window.threshold - window.size)
            } else {
                0
            };
        } else if !ack.recovering {
            self.avoid_congestion(ack, window);
        }
    }

    fn on_congestion(&mut self, sign: Congestion, _: Time, window: &mut Window) {
        let prior = window.size as f64 / window.segment as f64;
        self.plateau = match self.plateau {
            // Sections 4.8 and 4.7.
            _ if sign == Congestion::Timeout => None,
            Some(plateau) if self.fast_convergence && prior < plateau => {
                Some(prior * (1.0 + BETA) / 2.0)
            }
            _ => Some(prior),
        };
        self.epoch = None;
        // Section 4.6 reduces from what was in flight, which is whole segments.
        window.size -= window.size % window.segment;
        window.reduce(BETA);
    }

    fn on_resume(&mut self, idle: Time, _: &mut Window) {
        if let Some(epoch) = &mut self.epoch {
            epoch.latest_ack += idle;
        }
    }
}
