//! Shortest paths. After a link changes, all nodes take up the new routes at one time.

use super::backbone::Backbone;
use super::costs::Costs;
use super::deviations::Deviations;
use super::lattice::LatticeRoutes;
use super::repaired::RepairedRoutes;
use super::structure::Layout;
use super::tables::Tables;
use super::tiers::TierRoutes;
use super::{Map, Metric, Routes, Routing};
use paceline_core::units::Time;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// Shortest paths, with per-flow ECMP among those that are equally short.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ShortestPaths {
    /// What a shortest path has least of; by default `hops`, and in a graph of Shadow's `latency`.
    pub metric: Option<Metric>,
    /// How long after a link changes the routes follow.
    pub converge: Time,
}

impl Default for ShortestPaths {
    fn default() -> Self {
        Self {
            metric: None,
            converge: Time::from_millis(50),
        }
    }
}

impl Routing for ShortestPaths {
    fn routes(&self, map: &Arc<Map>) -> Arc<dyn Routes> {
        let costs = Costs {
            metric: self.metric.unwrap_or(map.metric),
            converge: self.converge,
        };
        let mut changes = Vec::from_iter(map.all_exits().flat_map(|exit| costs.changes(exit)));
        changes.sort_unstable();
        changes.dedup();
        let backbone = Backbone::new(map.clone());
        let Some(structure) = &map.structure else {
            return Arc::new(Tables::new(backbone, costs, changes));
        };
        let Some(deviations) = Deviations::find(structure, &backbone, costs) else {
            return Arc::new(Tables::new(backbone, costs, changes));
        };
        match &structure.layout {
            Layout::Tiers(tiers) => {
                let base = TierRoutes::new(tiers, structure);
                Arc::new(RepairedRoutes::new(base, backbone, deviations, changes))
            }
            Layout::Lattice(lattice) => {
                let base = LatticeRoutes::new(*lattice, map);
                Arc::new(RepairedRoutes::new(base, backbone, deviations, changes))
            }
        }
    }
}
