//! The `routing` of a scenario.

use super::setup::{Choice, RoutingChoice};
use crate::topology::Blueprint;
use crate::{Fault, Internet, Part};

pub(super) fn configure(
    blueprint: &Blueprint,
    part: Option<Part<Choice<RoutingChoice>>>,
    internet: &mut Internet,
) -> Result<(), Fault> {
    let setup = blueprint.setup();
    internet.routing = match part {
        Some(part) => setup.choose(&setup.registry.routings, part.place, &["type"])?,
        None => setup.default_of(&setup.registry.routings)?,
    };
    Ok(())
}
