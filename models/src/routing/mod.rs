//! Routing: which ports lead towards a destination, and which of them a flow takes.

mod map;
mod shortest;
mod tiers;

pub use map::{Exit, Map, Role};
pub use shortest::{Metric, ShortestPaths};
pub use tiers::{Tier, Tiers};

use paceline_core::{NodeId, Port, Time, mix};
use std::sync::Arc;

/// The routes of a whole network. All engines share them, so an answer may depend only on the question.
pub trait Routes: Send + Sync {
    /// The ports of `at` that lead to `to` at this time. Each flow takes one of them by its hash.
    fn next_hops(&self, at: NodeId, to: NodeId, now: Time) -> &[Port];

    /// The times at which the routes change, in order.
    fn changes(&self) -> &[Time] {
        &[]
    }
}

/// A way to work out routes.
pub trait Routing {
    /// The routes for a network.
    fn routes(&self, map: &Arc<Map>) -> Arc<dyn Routes>;
}

/// Per-flow ECMP. The node is part of the hash, so that one tier's choice says nothing of the next's.
#[inline(always)]
pub(crate) fn choose(routes: &dyn Routes, at: NodeId, to: NodeId, entropy: u16, now: Time) -> Option<Port> {
    let ports = routes.next_hops(at, to, now);
    let hash = mix((u64::from(at.0) << 16 | u64::from(entropy)) << 22 ^ u64::from(to.0)) >> 32;
    ports.get(((hash * ports.len() as u64) >> 32) as usize).copied()
}
