//! Routers in rows and columns, with or without links around the back.

use crate::input::Fault;
use crate::language::blueprint::{Blueprint, TopologyModel};
use paceline_core::units::Invalid;
use paceline_models::routing::Lattice;
use schemars::JsonSchema;
use serde::Deserialize;

/// The group `node` of routers, each linked to the next and the last to the first.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Ring {
    /// How many routers there are.
    count: u32,
}

/// The group `node` of routers, numbered row by row, each linked to its neighbours.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Grid {
    /// How many rows there are.
    rows: u32,
    /// How many columns there are.
    columns: u32,
}

/// A grid whose rows and columns are closed into rings.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Torus(Grid);

impl Grid {
    fn lay_out(self, wraps: bool, blueprint: &mut Blueprint) -> Result<(), Fault> {
        let Self { rows, columns } = self;
        Invalid::unless(rows > 0, "rows", "be at least 1")?;
        Invalid::unless(columns > 0, "columns", "be at least 1")?;
        let kind = blueprint.link_kind(None)?;
        let nodes = blueprint.group("node", u64::from(rows) * u64::from(columns), "router")?;
        let lattice = Lattice {
            rows,
            columns,
            wraps,
        };
        for node in nodes.iter() {
            for neighbour in lattice.right_and_below(node) {
                blueprint.link(node, neighbour, &kind)?;
            }
        }
        blueprint.set_lattice(lattice);
        Ok(())
    }
}

impl TopologyModel for Ring {
    fn build(self, blueprint: &mut Blueprint) -> Result<(), Fault> {
        Invalid::unless(self.count >= 2, "count", "be at least 2")?;
        Grid {
            rows: 1,
            columns: self.count,
        }
        .lay_out(true, blueprint)
    }
}

impl TopologyModel for Grid {
    fn build(self, blueprint: &mut Blueprint) -> Result<(), Fault> {
        self.lay_out(false, blueprint)
    }
}

impl TopologyModel for Torus {
    fn build(self, blueprint: &mut Blueprint) -> Result<(), Fault> {
        self.0.lay_out(true, blueprint)
    }
}
