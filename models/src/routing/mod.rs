//! Routing: which ports lead towards a destination, and which of them a flow takes.

mod balance;
mod fixed;
mod map;
mod own;
mod search;
mod shortest;
mod tiers;

pub use balance::Balance;
pub(crate) use balance::{Balancer, FlowKey};
pub use fixed::{StaticRoute, WithStaticRoutes};
pub use map::{Exit, Map, Role};
pub(crate) use own::OwnRoutes;
pub use own::RouteTable;
pub use shortest::{Metric, ShortestPaths};
pub use tiers::{Rule, Tier, Tiers};

use paceline_core::random::mix;
use paceline_core::units::{NodeId, Port, Time};
use std::sync::Arc;

/// The routes of a whole network. All engines share them, so an answer may depend only on the question.
pub trait Routes: Send + Sync {
    /// The ports of `at` that lead to `to` at this time. Each flow takes one of them by its hash.
    fn next_hops(&self, at: NodeId, to: NodeId, now: Time) -> &[Port];

    /// Whether that answer is a static route, which holds even where a node has routes of its own.
    fn is_static(&self, _at: NodeId, _to: NodeId) -> bool {
        false
    }

    /// All of a node's routes to hosts as one rule, if they are that simple and never change. It saves time.
    fn rule(&self, _at: NodeId) -> Option<Rule> {
        None
    }

    /// Whether `changes` has every time at which an answer changes, so that nodes may remember answers.
    fn holds_between_changes(&self) -> bool {
        false
    }

    /// Whether it is certain that no packet comes to a node twice, which saves counting its hops.
    fn are_free_of_loops(&self) -> bool {
        false
    }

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

impl<R: Routing> Routing for Arc<R> {
    fn routes(&self, map: &Arc<Map>) -> Arc<dyn Routes> {
        R::routes(self, map)
    }
}

/// Per-flow ECMP. Each node hashes in its own way, so that one tier's choice says nothing of the next's.
#[derive(Clone, Copy, Default)]
pub(crate) struct Ecmp(u64);

impl Ecmp {
    #[inline(always)]
    pub fn at(node: NodeId) -> Self {
        Self(mix(u64::from(node.0) + 1) | 1)
    }

    /// Which of `count` ways a flow takes.
    #[inline(always)]
    pub fn pick(self, to: NodeId, entropy: u16, count: u32) -> u32 {
        let hash = (u64::from(entropy) << 32 | u64::from(to.0)).wrapping_mul(self.0);
        ((u128::from(hash) * u128::from(count)) >> 64) as u32
    }
}

/// The port that a flow takes out of a node.
#[inline(always)]
pub(crate) fn choose(
    routes: &dyn Routes,
    at: NodeId,
    to: NodeId,
    entropy: u16,
    now: Time,
) -> Option<Port> {
    let ports = routes.next_hops(at, to, now);
    ports
        .get(Ecmp::at(at).pick(to, entropy, ports.len() as u32) as usize)
        .copied()
}
