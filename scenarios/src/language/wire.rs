//! The settings of a link that events can change too.

use super::Settled;
use crate::input::{Fault, InputError, Part, Source};
use crate::language::{File, Setup};
use paceline_core::network::{Capacity, Loss, Trace, Wire};
use paceline_core::units::{Fraction, Invalid, Rate, Time};
use schemars::{JsonSchema, json_schema};
use serde::Deserialize;
use std::num::NonZeroU64;
use std::sync::Arc;

#[derive(Clone, Copy, Deserialize, JsonSchema)]
pub(super) struct WireSettings {
    /// How fast it sends.
    rate: Option<Rate>,
    /// A Mahimahi trace, in place of a rate: each line is a millisecond at which 1500 bytes may go.
    trace: Option<Part<File>>,
    /// How long a bit takes to cross.
    latency: Option<Time>,
    /// The most that is added to each packet's latency, uniformly at random.
    jitter: Option<Time>,
    /// The chance that a packet is lost; or `{every: n}`; or `{enter, leave}` for bursts.
    #[schemars(schema_with = "chance_or_pattern")]
    #[serde(default)]
    loss: Option<Part<LossPattern>>,
    /// Whether it works.
    up: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
struct LossPattern {
    /// Lose exactly every n-th packet.
    every: Option<NonZeroU64>,
    /// The chance, at each packet, that a burst begins (the Gilbert-Elliott model).
    enter: Option<Fraction>,
    /// The chance, at each packet, that it ends.
    leave: Option<Fraction>,
    /// The loss between bursts; by default none.
    good: Option<Fraction>,
    /// The loss in a burst; by default 100%.
    bad: Option<Fraction>,
}

fn chance_or_pattern(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
    json_schema!({"title": "a fraction, or a pattern", "anyOf": [Fraction::json_schema(generator), LossPattern::json_schema(generator)]})
}

fn loss(part: Part<LossPattern>, setup: &Setup) -> Result<Loss, Fault> {
    if !setup.document().is_map(part.place) {
        return setup
            .document()
            .read::<Fraction>(part.place)
            .map(Loss::from);
    }
    match setup.read(part)? {
        LossPattern {
            every: Some(period),
            enter: None,
            leave: None,
            good: None,
            bad: None,
        } => Ok(Loss::Every(period)),
        LossPattern {
            every: None,
            enter: Some(enter),
            leave: Some(leave),
            good,
            bad,
        } => Ok(Loss::Burst {
            enter,
            leave,
            good: good.unwrap_or_default(),
            bad: bad.unwrap_or(Fraction::new(1.0)),
        }),
        _ => Err(part.fault("a pattern of loss has either `every`, or `enter` and `leave`")),
    }
}

fn read_trace(source: &Source) -> Result<Trace, InputError> {
    let mut instants: Vec<Time> = Vec::new();
    for line in source
        .text()
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty())
    {
        let millis: u32 = line.parse().map_err(|_| {
            source.error(
                line,
                "a line of a Mahimahi trace is a whole number of milliseconds, below 2^32",
            )
        })?;
        let instant = Time::from_millis(millis.into());
        if instants.last() > Some(&instant) {
            return Err(source.error(line, "this time is before the one above it"));
        }
        instants.push(instant);
    }
    Trace::new(instants).ok_or_else(|| {
        source.error_at(
            usize::MAX,
            "a trace must end at a time above zero, after which it repeats",
        )
    })
}

impl WireSettings {
    pub fn settle(self, setup: &Setup) -> Result<Settled, Fault> {
        let Self {
            rate,
            trace,
            latency,
            jitter,
            up,
            ..
        } = self;
        Invalid::unless(
            rate.is_none() || trace.is_none(),
            "trace",
            "stand in place of `rate`, and not beside it",
        )?;
        let trace = trace
            .map(|file| Ok::<_, Fault>(read_trace(&setup.file(file)?)?))
            .transpose()?;
        let capacity = rate
            .map(Capacity::Rate)
            .or(trace.map(|trace| Capacity::Trace(Arc::new(trace))));
        let loss = self.loss.map(|part| loss(part, setup)).transpose()?;
        Ok(Settled {
            capacity,
            latency,
            jitter,
            loss,
            up,
            ..Settled::default()
        })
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
