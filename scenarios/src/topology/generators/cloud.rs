//! The cloud, for distributed protocols that need delays and no links.

use crate::input::{Fault, Part};
use crate::language::blueprint::{Blueprint, TopologyModel};
use paceline_core::network::{Cloud, Delay};
use paceline_core::units::{Bytes, Fraction, Invalid, Rate, Time};
use schemars::{JsonSchema, json_schema};
use serde::Deserialize;

/// Lets every node under `nodes` send straight to every other, with nothing stored for each pair.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct CloudTopology {
    /// One time; `{min, max}` for uniform; `{min, mean}` for exponential; `{min, median, sigma}` for log-normal.
    #[schemars(schema_with = "time_or_spread")]
    latency: Part<Spread>,
    /// The chance that a message is lost.
    #[serde(default)]
    loss: Fraction,
    /// The rate at which each node can send; without it there is no limit.
    upload: Option<Rate>,
    /// The rate at which each node can receive; without it there is no limit.
    download: Option<Rate>,
    /// A message that finds more than this waiting for either of those is dropped.
    buffer: Option<Bytes>,
}

#[derive(Deserialize, JsonSchema)]
struct Spread {
    /// The floor. The higher it is, the better engines work in parallel.
    min: Time,
    /// The most, of a uniform latency.
    max: Option<Time>,
    /// The mean, of a latency that is exponential above the floor.
    mean: Option<Time>,
    /// The median, of a latency that is log-normal above the floor.
    median: Option<Time>,
    /// The standard deviation of that part's logarithm.
    sigma: Option<f64>,
}

fn time_or_spread(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
    json_schema!({"title": "a time, or a spread", "anyOf": [Time::json_schema(generator), Spread::json_schema(generator)]})
}

impl Spread {
    fn delay(self) -> Result<Delay, Fault> {
        let Self {
            min,
            max,
            mean,
            median,
            sigma,
        } = self;
        for (key, time) in [("max", max), ("mean", mean), ("median", median)] {
            Invalid::unless(
                time.is_none_or(|time| time >= min),
                key,
                "be at least `min`",
            )?;
        }
        Invalid::unless(
            sigma.is_none_or(|sigma| (0.0..=3.0).contains(&sigma)),
            "sigma",
            "be from 0 to 3",
        )?;
        match (max, mean, median, sigma) {
            (Some(max), None, None, None) => Ok(Delay::Uniform { min, max }),
            (None, Some(mean), None, None) => Ok(Delay::Exponential { min, mean }),
            (None, None, Some(median), Some(sigma)) => Ok(Delay::LogNormal { min, median, sigma }),
            _ => {
                Err("beside `min`, a latency has `max`, or `mean`, or `median` and `sigma`".into())
            }
        }
    }
}

impl TopologyModel for CloudTopology {
    fn build(self, blueprint: &mut Blueprint) -> Result<(), Fault> {
        let Self {
            latency,
            loss,
            upload,
            download,
            buffer,
        } = self;
        Invalid::unless(
            buffer.is_none() || upload.or(download).is_some(),
            "buffer",
            "go with `upload` or `download`",
        )?;
        let setup = blueprint.setup();
        let place = latency.place;
        let latency = match setup.document().is_map(place) {
            true => setup
                .read(latency)?
                .delay()
                .map_err(|fault| fault.within(place))?,
            false => Delay::Constant(setup.document().read(place)?),
        };
        blueprint.set_cloud(Cloud {
            latency,
            loss,
            upload,
            download,
            buffer,
        });
        Ok(())
    }
}
