//! Topologies that are made from a few numbers.

mod cloud;
mod clusters;
mod fabrics;
mod lattices;
mod random;
mod small;

pub(crate) use cloud::CloudTopology;
pub(crate) use clusters::{Dragonfly, Rails};
pub(crate) use fabrics::{Clos, FatTree, LeafSpine, Tree, Uplinks};
pub(crate) use lattices::{Grid, Ring, Torus};
pub(crate) use random::{BarabasiAlbert, Waxman};
pub(crate) use small::{Dumbbell, Star};
