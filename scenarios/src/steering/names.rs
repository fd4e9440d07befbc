//! Finds a steered run's links, nodes and flows by the scenario's names for them.

use super::{Direction, SteeredRun, SteeringError};
use crate::input::suggest::unknown;
use crate::language::find_node;
use paceline_core::network::Topology;
use paceline_core::units::{NodeId, Side};
use std::ops::Range;

impl SteeredRun {
    /// The nodes' names and the links' ends.
    pub fn topology(&self) -> &Topology {
        self.run.topology()
    }

    /// A node, or those of a group.
    pub fn nodes(&self, name: &str) -> Result<Vec<NodeId>, SteeringError> {
        let nodes = find_node(self.topology().names(), name).map_err(SteeringError)?;
        Ok(nodes.iter().collect())
    }

    /// The links that have a name, or `all`, each from its first end to its second.
    pub fn links(&self, name: &str) -> Result<Vec<Direction>, SteeringError> {
        let groups = &self.books.provenance.link_groups;
        let forward = |link| (link, Side::Forward);
        match groups.get(name) {
            Some(links) => Ok(links.iter().copied().map(forward).collect()),
            None if name == "all" => Ok(self.topology().links().map(forward).collect()),
            None => Err(SteeringError(
                unknown("link", name, groups.keys()) + "\na link without a name goes by its ends",
            )),
        }
    }

    /// The links from a node or a group to another.
    pub fn links_between(&self, from: &str, to: &str) -> Result<Vec<Direction>, SteeringError> {
        let links = self
            .topology()
            .directions_between(&self.nodes(from)?, &self.nodes(to)?);
        match links.is_empty() {
            true => Err(SteeringError(format!(
                "there is no link between `{from}` and `{to}`"
            ))),
            false => Ok(links),
        }
    }

    /// The numbers of a traffic's flows, or that of one flow as `TRAFFIC/INDEX`.
    pub fn flows(&self, name: &str) -> Result<Range<usize>, SteeringError> {
        let installed = &self.books.installed;
        if let Some(flows) = installed.flows_of(name) {
            return Ok(flows);
        }
        let (traffic, index) = name.rsplit_once('/').unwrap_or((name, ""));
        let flows = installed.flows_of(traffic).ok_or_else(|| {
            let names = installed.traffics().map(|(name, _)| name);
            SteeringError(unknown("traffic", traffic, names))
        })?;
        let number = index.parse().ok().and_then(|at| flows.clone().nth(at));
        number.map(|number| number..number + 1).ok_or_else(|| {
            SteeringError(format!(
                "there is no flow {index} among the {} of `{traffic}`; the first is 0",
                flows.len()
            ))
        })
    }
}
