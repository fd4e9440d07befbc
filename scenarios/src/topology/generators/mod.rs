//! Topologies that are made from a few numbers.

mod fabrics;
mod lattices;
mod small;

pub(crate) use fabrics::{FatTree, LeafSpine};
pub(crate) use lattices::{Grid, Ring, Torus};
pub(crate) use small::{Dumbbell, Star};
