//! Topologies: the generators and the file readers.

pub(crate) mod files;
pub(crate) mod generators;

pub use crate::language::blueprint::{Blueprint, LinkKind, TopologyModel};

/// Light in fibre.
const LIGHT_SECONDS_PER_KM: f64 = 5e-6;
