//! Routes that one node owns, as when a protocol has found them.

use super::Routes;
use paceline_core::units::{NodeId, Port, Time};
use std::collections::BTreeMap;
use std::sync::Arc;

/// The routes of one node. A `BTreeMap<NodeId, Vec<Port>>` is one.
pub trait RouteTable: Send + Sync + 'static {
    /// The ports that lead to a node, which may be none. `None` leaves the answer to the scenario's routing.
    fn next_hops(&self, to: NodeId) -> Option<&[Port]>;
}

impl RouteTable for BTreeMap<NodeId, Vec<Port>> {
    fn next_hops(&self, to: NodeId) -> Option<&[Port]> {
        self.get(&to).map(Vec::as_slice)
    }
}

/// A node's table, laid over the routes that all share.
pub(crate) struct OwnRoutes {
    pub table: Arc<dyn RouteTable>,
    pub shared: Arc<dyn Routes>,
}

impl Routes for OwnRoutes {
    fn next_hops(&self, at: NodeId, to: NodeId, now: Time) -> &[Port] {
        self.table
            .next_hops(to)
            .filter(|_| !self.shared.is_static(at, to))
            .unwrap_or_else(|| self.shared.next_hops(at, to, now))
    }

    fn holds_between_changes(&self) -> bool {
        self.shared.holds_between_changes()
    }

    fn changes(&self) -> &[Time] {
        self.shared.changes()
    }
}
