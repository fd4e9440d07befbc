//! Shadow's network graph: GML whose edges have a latency and a loss, and whose nodes have their hosts' rates.

use super::attributes::Attributes;
use super::{GraphFile, gml};
use crate::input::{Fault, InputError};
use crate::language::Settled;
use crate::language::blueprint::{Blueprint, TopologyModel};
use paceline_core::network::Capacity;
use paceline_core::units::Time;
use paceline_models::routing::Metric;
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
struct Hosts {
    /// How many hosts to attach to each router, with the file's rates: `NAME_host0` and so on.
    #[serde(default)]
    hosts: u32,
}

/// Routers from the network graph of the Shadow simulator.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Shadow(GraphFile, Hosts);

/// Shadow takes a bare number for seconds.
fn latency(edge: &Attributes) -> Result<Time, InputError> {
    let text = edge.required("latency")?;
    let unit = if text.ends_with(|c: char| c.is_ascii_digit()) {
        "s"
    } else {
        ""
    };
    format!("{text}{unit}")
        .parse()
        .map_err(|error| edge.error(&["latency"], error))
}

/// The settings from a host to its router, and back.
fn access(node: &Attributes) -> Result<[Settled; 2], InputError> {
    let direction = |keys: &[&str]| {
        let capacity = node.parsed(keys)?.map(Capacity::Rate);
        Ok::<_, InputError>(Settled {
            capacity,
            latency: Some(Time::ZERO),
            ..Settled::default()
        })
    };
    Ok([
        direction(&["host_bandwidth_up", "bandwidth_up"])?,
        direction(&["host_bandwidth_down", "bandwidth_down"])?,
    ])
}

impl TopologyModel for Shadow {
    fn build(self, blueprint: &mut Blueprint) -> Result<(), Fault> {
        let Self(GraphFile { file, keep }, Hosts { hosts }) = self;
        let source = blueprint.setup().file(file)?;
        let list = gml::parse(&source)?;
        let mut graph = gml::graph(&list)?;
        graph.is_truly_directed = true;
        blueprint.metric = Metric::Latency;
        for (line, edge) in graph.lines.iter_mut().zip(list.named("edge")) {
            line.settings.latency = Some(latency(&edge.values)?);
            line.bare = None;
        }
        graph.assumptions.extend(match hosts {
            0 => Some(
                "the hosts' bandwidths are not used: `hosts: 1` attaches a host with them to each router"
                    .into(),
            ),
            1 => None,
            _ => Some("hosts of one router have no latency between them, whatever its self-loop says".into()),
        });

        let routers = graph.build(&source, keep, blueprint)?;
        for (router, node) in routers
            .into_iter()
            .zip(list.named("node"))
            .filter(|_| hosts > 0)
        {
            let Some(router) = router else { continue };
            let name = format!("{}_host", blueprint.network().topology().names().of(router));
            let kind = blueprint.kind_of(access(&node.values)?)?;
            for host in blueprint.group(&name, hosts.into(), "host")?.iter() {
                blueprint.link(host, router, &kind)?;
            }
        }
        Ok(())
    }
}
