//! What each link counts for in a shortest path, and when the routes learn of a change to that.

use super::Exit;
use super::search::UNREACHABLE;
use paceline_core::network::Wire;
use paceline_core::units::Time;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What a shortest path has least of.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Metric {
    /// Links.
    #[default]
    Hops,
    /// Latency; of paths that are equal in that, the one with the fewest links.
    Latency,
    /// The sum of the links' weights.
    Weight,
}

impl Metric {
    /// What a link counts for, if it works.
    pub fn cost(self, exit: Exit, wire: &Wire) -> Option<u64> {
        wire.up.then_some(match self {
            Self::Hops => 1,
            // Without the extra picosecond, two nodes with no latency between them would be each other's next hop.
            Self::Latency => wire.latency.as_picos() + 1,
            Self::Weight => exit.weight.max(1).into(),
        })
    }
}

/// The links' costs as the routes see them. A link that is down costs `UNREACHABLE`.
#[derive(Clone, Copy)]
pub(super) struct Costs {
    pub metric: Metric,
    pub converge: Time,
}

impl Costs {
    fn of(self, exit: Exit, wire: &Wire) -> u64 {
        self.metric.cost(exit, wire).unwrap_or(UNREACHABLE)
    }

    pub fn at_start(self, exit: Exit) -> u64 {
        self.of(exit, &exit.link.wire)
    }

    /// The cost once the routes have changed at a time.
    pub fn after(self, exit: Exit, change: Time) -> u64 {
        let wire = exit.link.wire_at(change.saturating_sub(self.converge));
        self.of(exit, wire)
    }

    /// The times at which the routes take up a new cost of an exit.
    pub fn changes(self, exit: Exit) -> impl Iterator<Item = Time> {
        let link = exit.link;
        link.changes
            .iter()
            .zip(link.wires())
            .filter(move |(change, before)| self.of(exit, &change.wire) != self.of(exit, before))
            .map(move |(change, _)| change.at.saturating_add(self.converge))
    }
}
