//! The settings of a link that events can change too.

use super::Settled;
use crate::{Capacity, Fault, Fraction, Loss, Rate, Setup, Time, Wire};
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Clone, Copy, Deserialize, JsonSchema)]
pub(super) struct WireSettings {
    /// How fast it sends.
    rate: Option<Rate>,
    /// How long a bit takes to cross.
    latency: Option<Time>,
    /// The most that is added to each packet's latency, uniformly at random.
    jitter: Option<Time>,
    /// The chance that a packet is lost.
    loss: Option<Fraction>,
    /// Whether it works.
    up: Option<bool>,
}

impl WireSettings {
    pub fn settle(self, _: &Setup) -> Result<Settled, Fault> {
        let Self { rate, latency, jitter, loss, up } = self;
        let loss = loss.map(|loss| if loss == Fraction::default() { Loss::None } else { Loss::Random(loss) });
        Ok(Settled { capacity: rate.map(Capacity::Rate), latency, jitter, loss, up, ..Settled::default() })
    }
}

impl Settled {
    pub(super) fn changes_a_wire(&self) -> bool {
        self.capacity.is_some()
            || self.latency.or(self.jitter).is_some()
            || self.loss.is_some()
            || self.up.is_some()
    }

    /// Changes a wire, apart from whether it is up.
    pub(super) fn adjust(&self, wire: &mut Wire) {
        wire.capacity = self.capacity.as_ref().unwrap_or(&wire.capacity).clone();
        wire.latency = self.latency.unwrap_or(wire.latency);
        wire.jitter = self.jitter.unwrap_or(wire.jitter);
        wire.loss = self.loss.unwrap_or(wire.loss);
    }
}
