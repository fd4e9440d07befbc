//! Topologies: the generators, the file readers, and the blueprint that they draw on.

mod blueprint;
pub(crate) mod files;
pub(crate) mod generators;

pub use blueprint::{Blueprint, LinkKind};

use crate::Fault;

/// Light in fibre.
const LIGHT_SECONDS_PER_KM: f64 = 5e-6;

/// A generator or a reader of topologies. The type is also its parameters.
pub trait TopologyModel {
    /// Adds the nodes and the links.
    fn build(self, blueprint: &mut Blueprint) -> Result<(), Fault>;
}
