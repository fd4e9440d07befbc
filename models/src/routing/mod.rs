//! Routing: which ports lead towards a destination, and which of them a flow takes.

mod backbone;
mod balance;
mod corridors;
mod costs;
mod detours;
mod deviations;
mod fixed;
mod islands;
mod lattice;
mod map;
mod own;
mod repair;
mod repaired;
mod rule;
mod search;
mod shortest;
mod structure;
mod tables;
mod tiers;

pub use balance::Balance;
pub(crate) use balance::{Balancer, FlowKey};
pub use costs::Metric;
pub use fixed::{StaticRoute, WithStaticRoutes};
pub use lattice::Lattice;
pub use map::{Exit, Exits, Map, Role};
pub(crate) use own::OwnRoutes;
pub use own::RouteTable;
pub use rule::Rule;
pub use shortest::ShortestPaths;
pub use structure::{Layout, Structure};
pub use tiers::{Tier, Tiers};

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

    /// All of a node's routes to hosts as one rule, for the whole run, if they are that simple. It saves time.
    fn rule(&self, _at: NodeId) -> Option<Rule> {
        None
    }

    /// Whether `changes` has every time at which an answer changes, so that nodes may remember answers.
    fn holds_between_changes(&self) -> bool {
        false
    }

    /// Whether it is certain that they have no loop at any one time, and change only finitely often.
    /// No packet can then go round for ever, which saves counting its hops.
    fn are_free_of_loops(&self) -> bool {
        false
    }

    /// Whether it is certain that every path has the fewest links, so that its ends tell how many it has.
    fn have_fewest_hops(&self) -> bool {
        false
    }

    /// Whether it is certain that they lead from one node to another at the start, which saves following them.
    fn surely_connect(&self, _from: NodeId, _to: NodeId) -> bool {
        false
    }

    /// The times at which the routes change, in order.
    fn changes(&self) -> &[Time] {
        &[]
    }

    /// The first of those times after `now` at which one answer may change, or [`Time::NEVER`].
    fn next_change(&self, _at: NodeId, _to: NodeId, now: Time) -> Time {
        first_after(self.changes(), now)
    }
}

/// The first of some ordered times that is later than `now`, or [`Time::NEVER`].
fn first_after(times: &[Time], now: Time) -> Time {
    let next = times.get(times.partition_point(|&time| time <= now));
    next.copied().unwrap_or(Time::NEVER)
}

/// A way to work out routes.
pub trait Routing: Send + Sync {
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

    /// Which of some ports a flow takes.
    #[inline(always)]
    pub fn among(self, ports: &[Port], to: NodeId, entropy: u16) -> Option<Port> {
        let index = self.pick(to, entropy, ports.len() as u32);
        ports.get(index as usize).copied()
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
    Ecmp::at(at).among(routes.next_hops(at, to, now), to, entropy)
}
