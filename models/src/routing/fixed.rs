//! Static routes, laid over any others.

use super::{Map, Routes, Routing, Rule};
use paceline_core::units::{NodeId, Port, Time};
use std::sync::Arc;

/// Packets at one node for another leave by these ports, whatever has failed.
#[derive(Clone, Debug)]
pub struct StaticRoute {
    /// The node that forwards.
    pub at: NodeId,
    /// The destination.
    pub to: NodeId,
    /// The ports, among which flows choose.
    pub ports: Arc<[Port]>,
}

/// Another routing, with exceptions. Of two for the same nodes, the later holds.
pub struct WithStaticRoutes {
    /// The routing for all else.
    pub base: Box<dyn Routing>,
    /// The exceptions.
    pub routes: Vec<StaticRoute>,
}

struct Overlay {
    base: Arc<dyn Routes>,
    /// Each node's exceptions, by destination.
    exceptions: Vec<Vec<(NodeId, Arc<[Port]>)>>,
}

impl Routing for WithStaticRoutes {
    fn routes(&self, map: &Arc<Map>) -> Arc<dyn Routes> {
        let mut exceptions = vec![Vec::new(); map.nodes().len()];
        for route in self.routes.iter().rev() {
            exceptions[route.at.index()].push((route.to, route.ports.clone()));
        }
        for own in &mut exceptions {
            own.sort_by_key(|exception| exception.0);
            own.dedup_by_key(|exception| exception.0);
        }
        Arc::new(Overlay {
            base: self.base.routes(map),
            exceptions,
        })
    }
}

impl Routes for Overlay {
    fn next_hops(&self, at: NodeId, to: NodeId, now: Time) -> &[Port] {
        let own = &self.exceptions[at.index()];
        own.binary_search_by_key(&to, |exception| exception.0)
            .map_or_else(|_| self.base.next_hops(at, to, now), |index| &own[index].1)
    }

    fn is_static(&self, at: NodeId, to: NodeId) -> bool {
        self.exceptions[at.index()]
            .binary_search_by_key(&to, |exception| exception.0)
            .is_ok()
    }

    fn rule(&self, at: NodeId) -> Option<Rule> {
        self.base
            .rule(at)
            .filter(|_| self.exceptions[at.index()].is_empty())
    }

    fn next_change(&self, at: NodeId, to: NodeId, now: Time) -> Time {
        self.base.next_change(at, to, now)
    }

    fn holds_between_changes(&self) -> bool {
        self.base.holds_between_changes()
    }

    fn changes(&self) -> &[Time] {
        self.base.changes()
    }
}
