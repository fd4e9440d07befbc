//! DCTCP (RFC 8257).

use super::{Ack, Congestion, CongestionControl, Echo, Needs, Reno, Window};
use paceline_core::units::{Fraction, Time};
use schemars::JsonSchema;
use serde::Deserialize;

/// DCTCP: Reno that cuts its window in proportion to the share of its bytes that are marked.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Dctcp {
    /// The weight of each round in the estimate of that share.
    pub gain: Fraction,
    #[serde(skip)]
    alpha: f64,
    #[serde(skip)]
    acked: u64,
    #[serde(skip)]
    marked: u64,
    #[serde(skip)]
    reno: Reno,
}

impl Default for Dctcp {
    fn default() -> Self {
        Self {
            gain: Fraction::new(1.0 / 16.0),
            alpha: 1.0,
            acked: 0,
            marked: 0,
            reno: Reno::default(),
        }
    }
}

impl CongestionControl for Dctcp {
    fn on_ack(&mut self, ack: &Ack, window: &mut Window) {
        // Section 3.3.
        self.acked += ack.acked;
        self.marked += ack.acked * u64::from(ack.marked);
        if ack.new_round && self.acked > 0 {
            self.alpha += self.gain.get() * (self.marked as f64 / self.acked as f64 - self.alpha);
            self.acked = 0;
            self.marked = 0;
        }
        self.reno.on_ack(ack, window);
    }

    fn on_congestion(&mut self, sign: Congestion, now: Time, window: &mut Window) {
        match sign {
            Congestion::Mark => window.reduce(1.0 - self.alpha / 2.0),
            Congestion::Loss | Congestion::Timeout => self.reno.on_congestion(sign, now, window),
        }
    }

    fn needs(&self) -> Needs {
        Needs {
            echo: Echo::EachPacket,
            ..Needs::default()
        }
    }
}
