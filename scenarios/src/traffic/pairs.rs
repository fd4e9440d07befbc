//! The keys that most traffic has: who sends to whom, and when.

use super::TrafficSetup;
use crate::{Envelope, Fault, Flow, Invalid, Nodes, Part, Pattern, Time, Transport};
use schemars::JsonSchema;
use serde::Deserialize;
use std::sync::Arc;

/// Who sends to whom.
#[derive(Deserialize, JsonSchema)]
pub struct Pairs {
    /// The senders.
    from: Part<Nodes>,
    /// The receivers.
    to: Part<Nodes>,
    /// How senders are matched with receivers.
    #[serde(default)]
    pattern: Pattern,
    /// How many flows each pair has.
    #[serde(default = "one")]
    parallel: u32,
}

fn one() -> u32 {
    1
}

/// When flows start and stop, and their class.
#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Timing {
    /// When the first flow starts.
    start: Time,
    /// When the flows stop offering new data.
    stop: Option<Time>,
    /// The gap between one flow's start and the next.
    stagger: Time,
    /// The traffic class, from 0 to 7, for queues that tell classes apart.
    class: u8,
}

impl Pairs {
    /// The flows of every pair, all at time zero.
    pub fn flows(
        self,
        transport: impl Transport + 'static,
        setup: &mut TrafficSetup,
    ) -> Result<Vec<Flow>, Fault> {
        Invalid::unless(self.parallel > 0, "parallel", "be at least 1")?;
        let (from, to) = (setup.hosts(self.from)?, setup.hosts(self.to)?);
        setup.expect_flows(
            self.pattern.most_pairs(from.len(), to.len()).saturating_mul(self.parallel.into()),
        )?;
        let pairs = self.pattern.pairs(&from, &to, setup.rng())?;
        if pairs.is_empty() {
            return Err("there is no flow, as each sender is paired with itself; try `pattern: permutation` or `all_to_all`".into());
        }
        let transport: Arc<dyn Transport> = Arc::new(transport);
        let copies =
            |(from, to)| std::iter::repeat_n(Flow::new(from, to, transport.clone()), self.parallel as usize);
        Ok(pairs.into_iter().flat_map(copies).collect())
    }
}

impl Timing {
    /// Delays each flow by the start and its share of the stagger, and sets its stop and class.
    pub fn apply(self, mut flows: Vec<Flow>) -> Result<Vec<Flow>, Fault> {
        Invalid::unless(self.stop.is_none_or(|stop| stop > self.start), "stop", "be later than the start")?;
        Invalid::unless(self.class < Envelope::CLASSES, "class", "be from 0 to 7")?;
        let mut delay = self.start;
        for flow in &mut flows {
            (flow.start, flow.stop, flow.class) =
                (flow.start.saturating_add(delay), self.stop.unwrap_or(Time::NEVER), self.class);
            Invalid::unless(flow.start != Time::NEVER, "stagger", "let the last flow start within 213 days")?;
            delay = delay.saturating_add(self.stagger);
        }
        Ok(flows)
    }
}
