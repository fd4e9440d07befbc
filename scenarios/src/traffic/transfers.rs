//! Transfers over any transport: one for each pair, or arriving at random to make up a load.

use super::{Pairs, Timing, TrafficModel, TrafficSetup, TransportModel};
use crate::input::{Fault, Part};
use crate::language::{Choice, SizesChoice};
use paceline_core::random::Stream;
use paceline_core::units::{Bytes, Fraction, Invalid, NodeId, Rate, Time};
use paceline_models::transport::Transport;
use paceline_models::workload::{Flow, Pattern, SizeDistribution};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use std::borrow::Cow;
use std::sync::Arc;

#[derive(Deserialize, JsonSchema)]
pub(super) struct SizeKeys {
    /// The payload of each flow; without it or `sizes` they never end.
    size: Option<Bytes>,
    /// Draws each flow's size: `web_search`, `hadoop`, `{type: pareto, mean: 100kB}`, or `{type: cdf, file: x.txt}`.
    sizes: Option<Part<Choice<SizesChoice>>>,
}

pub(super) enum Sizing {
    Fixed(Option<Bytes>),
    Drawn(SizeDistribution),
}

impl SizeKeys {
    pub fn settle(self, setup: &TrafficSetup) -> Result<Sizing, Fault> {
        Invalid::unless(self.size != Some(Bytes(0)), "size", "be above zero")?;
        Invalid::unless(
            self.size.is_none() || self.sizes.is_none(),
            "sizes",
            "stand in place of `size`, and not beside it",
        )?;
        self.sizes.map_or(Ok(Sizing::Fixed(self.size)), |sizes| {
            setup.setup().sizes(sizes).map(Sizing::Drawn)
        })
    }
}

impl Sizing {
    pub fn draw(&self, stream: &mut Stream) -> Option<Bytes> {
        match self {
            Self::Fixed(size) => *size,
            Self::Drawn(sizes) => Some(sizes.sample(stream)),
        }
    }

    pub fn mean(&self) -> Result<f64, Fault> {
        match self {
            Self::Fixed(size) => Ok(size.ok_or("these flows need a `size` or `sizes`")?.0 as f64),
            Self::Drawn(sizes) => Ok(sizes.mean()),
        }
    }
}

/// The bytes a second that a host can put into the fabric: over all its links but any faster ones, such as NVLink.
pub(super) fn capacity(host: NodeId, setup: &TrafficSetup) -> Result<f64, Fault> {
    let topology = setup.network().topology();
    let rates = Vec::from_iter(
        topology
            .exits(host)
            .into_iter()
            .map(|(link, side)| topology.link(link, side).wire.capacity.mean_rate()),
    );
    let least = rates.iter().min().ok_or_else(|| {
        format!(
            "`{}` has no link for a load to be a share of",
            topology.names().of(host)
        )
    })?;
    Ok(rates.iter().filter(|&rate| rate == least).count() as f64 * least.as_bps() as f64 / 8.0)
}

/// The times of a Poisson process with so many events a second, within a period from zero.
pub(super) fn poisson(rate: f64, period: Time, stream: &mut Stream) -> Vec<Time> {
    let mut seconds = 0.0;
    let times = std::iter::repeat_with(|| {
        seconds += stream.unit_exponential() / rate;
        Time::from_secs_f64(seconds)
    });
    times.take_while(|&time| time < period).collect()
}

#[derive(Deserialize, JsonSchema)]
struct Load {
    /// Makes flows arrive at random until `stop`, with this much payload from each sender: a rate, or a share of its link's.
    #[schemars(schema_with = "share_or_rate")]
    #[serde(default)]
    load: Option<Part<Fraction>>,
}

fn share_or_rate(generator: &mut SchemaGenerator) -> Schema {
    json_schema!({"title": "a fraction, or a rate", "anyOf": [Fraction::json_schema(generator), Rate::json_schema(generator)]})
}

#[derive(Clone, Copy)]
enum Offered {
    Share(Fraction),
    Rate(Rate),
}

impl Offered {
    fn read(part: Part<Fraction>, setup: &TrafficSetup) -> Result<Self, Fault> {
        let document = setup.setup().document();
        if document
            .to_yaml(part.place, &[])
            .trim_end_matches(['"', '\''])
            .ends_with(char::is_alphabetic)
        {
            return document.read(part.place).map(Self::Rate);
        }
        let share = document.read(part.place)?;
        Invalid::unless(share > Fraction::default(), "load", "be above zero")?;
        Ok(Self::Share(share))
    }

    fn bits_a_second(self, sender: NodeId, setup: &TrafficSetup) -> Result<f64, Fault> {
        Ok(match self {
            Self::Share(share) => share.get() * capacity(sender, setup)? * 8.0,
            Self::Rate(rate) => rate.as_bps() as f64,
        })
    }
}

#[derive(Deserialize, JsonSchema)]
struct Keys<T>(Pairs, Timing, SizeKeys, Load, T);

#[derive(Deserialize)]
pub(crate) struct Transfers<T>(Keys<T>);

/// It has the help of its transport.
impl<T: JsonSchema> JsonSchema for Transfers<T> {
    fn schema_name() -> Cow<'static, str> {
        Keys::<T>::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let mut schema = Keys::<T>::json_schema(generator);
        let own = T::json_schema(generator);
        schema.insert(
            "description".into(),
            own.get("description").cloned().unwrap_or_else(|| "".into()),
        );
        schema
    }
}

impl<T: TransportModel> TrafficModel for Transfers<T> {
    fn flows(self, setup: &mut TrafficSetup) -> Result<Vec<Flow>, Fault> {
        let Keys(pairs, timing, sizes, Load { load }, keys) = self.0;
        let transport = keys.transport(setup.setup())?;
        let sizing = sizes.settle(setup)?;
        let mut flows = match load {
            Some(load) => timing.apply_to_arrivals(arrivals(
                pairs,
                (Offered::read(load, setup)?, sizing.mean()?),
                timing,
                transport,
                setup,
            )?)?,
            None => timing.apply(pairs.flows_over(transport, setup)?)?,
        };
        for flow in flows.iter_mut() {
            flow.size = sizing.draw(setup.rng());
        }
        Ok(flows)
    }
}

fn arrivals(
    pairs: Pairs,
    (load, mean): (Offered, f64),
    timing: Timing,
    transport: Arc<dyn Transport>,
    setup: &mut TrafficSetup,
) -> Result<Vec<Flow>, Fault> {
    Invalid::unless(
        pairs.start_within == Time::ZERO,
        "start_within",
        "not go with `load`",
    )?;
    Invalid::unless(pairs.parallel == 1, "parallel", "not go with `load`")?;
    let from = setup.hosts(pairs.from)?;
    let to = setup.hosts(pairs.to)?;
    let period = timing.period(setup)?;
    // Each sender with the index of the receivers among which each of its flows draws.
    let (senders, receivers): (Vec<_>, Vec<_>) =
        if matches!(pairs.pattern, Pattern::Random | Pattern::AllToAll) {
            (
                from.iter()
                    .filter(|&&sender| to != [sender])
                    .map(|&sender| (sender, 0))
                    .collect(),
                vec![to],
            )
        } else {
            let pairs = pairs.pattern.pairs(&from, &to, setup.rng())?;
            let by_sender = pairs.chunk_by(|a, b| a.0 == b.0).enumerate();
            by_sender
                .map(|(index, own)| ((own[0].0, index), own.iter().map(|pair| pair.1).collect()))
                .unzip()
        };
    if senders.is_empty() {
        return Err(Pairs::NO_FLOW.into());
    }
    let with_rate = |(sender, set)| Ok((sender, load.bits_a_second(sender, setup)?, set));
    let senders = senders
        .into_iter()
        .map(with_rate)
        .collect::<Result<Vec<_>, Fault>>()?;
    let flows_a_second = |bps: f64| bps / 8.0 / mean;
    setup.expect_flows(
        (flows_a_second(senders.iter().map(|sender| sender.1).sum()) * period.as_secs_f64()) as u64,
    )?;
    let mut flows = Vec::new();
    for &(sender, bps, set) in &senders {
        for start in poisson(flows_a_second(bps), period, setup.rng()) {
            let receiver = Pattern::any_other(sender, &receivers[set], setup.rng());
            flows.extend(receiver.map(|receiver| Flow {
                start,
                ..Flow::new(sender, receiver, transport.clone())
            }));
        }
    }
    setup.offer(timing.start, senders, receivers);
    flows.sort_unstable_by_key(|flow| (flow.start, flow.from, flow.to));
    Ok(flows)
}
