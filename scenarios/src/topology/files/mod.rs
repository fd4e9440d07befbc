//! Topologies that are read from files. Each reader gives a [`Graph`], and one path builds them all.

mod attributes;
mod gml;
mod graph;
mod graphml;
mod hpcc;
mod htsim;
mod node_link;
mod shadow;
mod sndlib;
mod tokens;

pub(crate) use hpcc::Hpcc;
pub(crate) use htsim::Htsim;
pub(crate) use node_link::NodeLink;
pub(crate) use shadow::Shadow;

use crate::input::{Fault, InputError, Part, Source};
use crate::language::File;
use crate::language::blueprint::{Blueprint, TopologyModel};
use graph::Graph;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Which nodes of a file to keep.
#[derive(Clone, Copy, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Keep {
    /// Every node.
    #[default]
    All,
    /// Only the largest set of nodes that are connected.
    LargestComponent,
}

#[derive(Deserialize, JsonSchema)]
struct GraphFile {
    /// The file.
    file: Part<File>,
    /// Which of its nodes to keep.
    #[serde(default)]
    keep: Keep,
}

impl GraphFile {
    fn build(
        self,
        read: impl FnOnce(&Source) -> Result<Graph, InputError>,
        blueprint: &mut Blueprint,
    ) -> Result<(), Fault> {
        let source = blueprint.setup().file(self.file)?;
        read(&source)?
            .build(&source, self.keep, blueprint)
            .map(drop)
    }
}

macro_rules! readers {
    ($($(#[$help:meta])* $model:ident: $read:path;)*) => {$(
        $(#[$help])*
        #[derive(Deserialize, JsonSchema)]
        pub(crate) struct $model(GraphFile);

        impl TopologyModel for $model {
            fn build(self, blueprint: &mut Blueprint) -> Result<(), Fault> {
                self.0.build($read, blueprint)
            }
        }
    )*};
}

readers! {
    /// Routers from a GraphML file, such as those of the Internet Topology Zoo.
    GraphMl: graphml::read;
    /// Routers from a GML file.
    Gml: gml::read;
    /// Routers and demands from a file in SNDlib's native format.
    SndLib: sndlib::read;
}
