//! Bursts in which many hosts send to one at the same instant.

use super::transfers::{SizeKeys, capacity, poisson};
use super::{Timing, TrafficModel, TrafficSetup};
use crate::input::{Fault, Part};
use crate::language::{Choice, Nodes, TransportChoice};
use paceline_core::units::{Fraction, Invalid, Time};
use paceline_models::workload::Flow;
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
struct Bursts {
    /// The hosts from which each burst's senders are drawn.
    from: Part<Nodes>,
    /// The hosts from which each burst's receiver is drawn.
    to: Part<Nodes>,
    /// How many senders a burst has; by default all.
    fan_in: Option<u32>,
    /// Repeats the burst at this interval until `stop`.
    every: Option<Time>,
    /// Repeats it at random until `stop`, with this much payload as a share of all the senders' link rates.
    load: Option<Fraction>,
    /// The transport: `roce` (the default), `uet`, `ndp` or `tcp`, or `{type: name, ...}` with its keys.
    transport: Option<Part<Choice<TransportChoice>>>,
}

/// Bursts in which many hosts send to one at the same instant.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Incast(Bursts, SizeKeys, Timing);

impl TrafficModel for Incast {
    fn flows(self, setup: &mut TrafficSetup) -> Result<Vec<Flow>, Fault> {
        let Self(bursts, sizes, timing) = self;
        let mut from = setup.hosts(bursts.from)?;
        let to = setup.hosts(bursts.to)?;
        let transport = setup.setup().transport(bursts.transport)?;
        let sizing = sizes.settle(setup)?;
        let senders = std::collections::BTreeSet::from_iter(&from);
        let most = from.len() - usize::from(to.iter().any(|receiver| senders.contains(receiver)));
        let fan_in = bursts.fan_in.map_or(most, |count| count as usize);
        let mean = sizing.mean()?;
        Invalid::unless(
            (1..=most).contains(&fan_in),
            "fan_in",
            &format!("be from 1 to {most}, the senders besides the receiver"),
        )?;
        let expect =
            |bursts: f64, setup: &TrafficSetup| setup.expect_flows((bursts * fan_in as f64) as u64);
        let times = match (bursts.every, bursts.load) {
            (Some(_), Some(_)) => return Err("give either `every` or `load`, and not both".into()),
            (Some(every), None) => {
                Invalid::unless(every > Time::ZERO, "every", "be above zero")?;
                let count = timing.period(setup)?.as_picos().div_ceil(every.as_picos());
                expect(count as f64, setup)?;
                (0..count).map(|index| every * index).collect()
            }
            (None, Some(load)) => {
                Invalid::unless(load > Fraction::default(), "load", "be above zero")?;
                let with_rate = |&host| Ok((host, load.get() * capacity(host, setup)? * 8.0, 0));
                let senders = from
                    .iter()
                    .map(with_rate)
                    .collect::<Result<Vec<_>, Fault>>()?;
                let bps: f64 = senders.iter().map(|sender| sender.1).sum();
                let rate = bps / 8.0 / (mean * fan_in as f64);
                let period = timing.period(setup)?;
                expect(rate * period.as_secs_f64(), setup)?;
                setup.offer(timing.start, senders, vec![to.clone()]);
                poisson(rate, period, setup.rng())
            }
            (None, None) => vec![Time::ZERO],
        };
        let mut flows = Vec::new();
        let stream = setup.rng();
        for start in times {
            let receiver = to[stream.below(to.len() as u64) as usize];
            // One more than is needed is shuffled to the front, in case the receiver is among them.
            for index in 0..(fan_in + 1).min(from.len()) {
                let drawn = index + stream.below((from.len() - index) as u64) as usize;
                from.swap(index, drawn);
            }
            let senders = from
                .iter()
                .filter(|&&sender| sender != receiver)
                .take(fan_in);
            flows.extend(senders.map(|&sender| Flow {
                start,
                size: sizing.draw(stream),
                ..Flow::new(sender, receiver, transport.clone())
            }));
        }
        if bursts.every.is_some() || bursts.load.is_some() {
            timing.apply_to_arrivals(flows)
        } else {
            timing.apply(flows)
        }
    }
}
