//! The keys that most traffic has: who sends to whom, and when.

use super::TrafficSetup;
use crate::input::{Fault, Part};
use crate::language::Nodes;
use paceline_core::messages::Envelope;
use paceline_core::units::{Invalid, Time};
use paceline_models::transport::Transport;
use paceline_models::workload::{Flow, Pattern};
use schemars::JsonSchema;
use serde::Deserialize;
use std::sync::Arc;

/// Who sends to whom.
#[derive(Deserialize, JsonSchema)]
pub struct Pairs {
    /// The senders.
    pub(super) from: Part<Nodes>,
    /// The receivers.
    pub(super) to: Part<Nodes>,
    /// How senders are matched with receivers.
    #[serde(default)]
    pub(super) pattern: Pattern,
    /// How many flows each pair has.
    #[serde(default = "one")]
    pub(super) parallel: u32,
    /// Each flow starts later by a random time, drawn evenly from zero up to this.
    #[serde(default)]
    pub(super) start_within: Time,
}

fn one() -> u32 {
    1
}

/// When flows start and stop, and their class.
#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Timing {
    /// When the first flow starts.
    pub(super) start: Time,
    /// When the flows stop offering new data; with a `load`, when they stop arriving.
    stop: Option<Time>,
    /// The gap between one flow's start and the next.
    stagger: Time,
    /// The traffic class, from 0 to 7, for queues that tell classes apart.
    class: u8,
}

impl Pairs {
    pub(super) const NO_FLOW: &str = "there is no flow, as each sender is paired with itself; try `pattern: permutation` or `all_to_all`";

    /// The flows of every pair, at time zero or within `start_within` of it.
    pub fn flows(
        self,
        transport: impl Transport + 'static,
        setup: &mut TrafficSetup,
    ) -> Result<Vec<Flow>, Fault> {
        self.flows_over(Arc::new(transport), setup)
    }

    pub(super) fn flows_over(
        self,
        transport: Arc<dyn Transport>,
        setup: &mut TrafficSetup,
    ) -> Result<Vec<Flow>, Fault> {
        Invalid::unless(self.parallel > 0, "parallel", "be at least 1")?;
        let from = setup.hosts(self.from)?;
        let to = setup.hosts(self.to)?;
        setup.expect_flows(
            self.pattern
                .most_pairs(from.len(), to.len())
                .saturating_mul(self.parallel.into()),
        )?;
        let pairs = self.pattern.pairs(&from, &to, setup.rng())?;
        if pairs.is_empty() {
            return Err(Self::NO_FLOW.into());
        }
        let copies = |(from, to)| {
            std::iter::repeat_n(
                Flow::new(from, to, transport.clone()),
                self.parallel as usize,
            )
        };
        let mut flows = Vec::from_iter(pairs.into_iter().flat_map(copies));
        if self.start_within > Time::ZERO {
            for flow in &mut flows {
                flow.start = Time::from_picos(setup.rng().below(self.start_within.as_picos()));
            }
        }
        Ok(flows)
    }
}

impl Timing {
    /// For how long flows arrive.
    pub(super) fn period(self, setup: &TrafficSetup) -> Result<Time, Fault> {
        Invalid::unless(
            self.stop.is_none_or(|stop| stop > self.start),
            "stop",
            "be later than the start",
        )?;
        let stop = self.stop.or(setup.network().duration);
        Ok(stop
            .ok_or("flows would arrive for ever: give this a `stop`, or the scenario a `duration`")?
            .saturating_sub(self.start))
    }

    /// The same as `apply` for flows that arrive until the stop, and then finish.
    pub(super) fn apply_to_arrivals(self, flows: Vec<Flow>) -> Result<Vec<Flow>, Fault> {
        Invalid::unless(
            self.stagger == Time::ZERO,
            "stagger",
            "not go with flows that keep arriving",
        )?;
        Self { stop: None, ..self }.apply(flows)
    }

    /// Delays each flow by the start and its share of the stagger, and sets its stop and class.
    pub fn apply(self, mut flows: Vec<Flow>) -> Result<Vec<Flow>, Fault> {
        Invalid::unless(
            self.stop.is_none_or(|stop| stop > self.start),
            "stop",
            "be later than the start",
        )?;
        Invalid::unless(self.class < Envelope::CLASSES, "class", "be from 0 to 7")?;
        let mut delay = self.start;
        for flow in &mut flows {
            flow.start = flow.start.saturating_add(delay);
            flow.stop = flow
                .stop
                .saturating_add(delay)
                .min(self.stop.unwrap_or(Time::NEVER));
            flow.class = if self.class > 0 {
                self.class
            } else {
                flow.class
            };
            Invalid::unless(
                flow.start != Time::NEVER,
                "stagger",
                "let the last flow start within 213 days",
            )?;
            delay = delay.saturating_add(self.stagger);
        }
        Ok(flows)
    }
}
