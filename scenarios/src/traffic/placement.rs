//! Which hosts a job's ranks run on.

use super::TrafficSetup;
use crate::input::wording::{counted, grouped};
use crate::input::{Fault, Part};
use crate::language::Nodes;
use paceline_core::units::NodeId;
use paceline_models::workload::servers;
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Placement {
    /// The first hosts that no job above has taken.
    #[default]
    InOrder,
    /// Such hosts at random: whole servers, or without NVLink runs of a tensor group's size.
    Random,
}

/// The keys of a job that knows how many ranks it has.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
pub(super) struct Placed {
    /// The hosts of its ranks. Of more hosts than it has ranks, it takes those that no job above has.
    ranks: Part<Nodes>,
    /// How it chooses and orders them; by default `in_order`.
    placement: Option<Placement>,
    /// How many iterations it makes; by default one.
    iterations: Option<u32>,
}

impl Placed {
    pub fn iterations(self) -> u32 {
        self.iterations.unwrap_or(1)
    }

    /// How many hosts it names.
    pub fn named(self, setup: &TrafficSetup) -> Result<u32, Fault> {
        Ok(setup.hosts(self.ranks)?.len() as u32)
    }

    /// Takes the hosts for so many ranks, of which runs of `together` stay side by side.
    pub fn hosts(
        self,
        ranks: u32,
        together: u32,
        setup: &mut TrafficSetup,
    ) -> Result<Vec<NodeId>, Fault> {
        let mut hosts = setup.hosts(self.ranks)?;
        let named = hosts.len();
        let needed = ranks as usize;
        let has = format!("the job has {}", counted(ranks.into(), "rank"));
        if named < needed {
            return Err(self.ranks.fault(format!(
                "{has}, and this names {}",
                counted(named as u64, "host")
            )));
        }
        if named > needed {
            hosts.retain(|host| !setup.blueprint.taken_hosts.contains(host));
        }
        if hosts.len() < needed {
            let left = grouped(hosts.len() as u64);
            return Err(self.ranks.fault(format!(
                "{has}, and the jobs above leave {left} of these hosts; to share hosts, name exactly as many as it has ranks"
            )));
        }
        if self.placement == Some(Placement::Random) {
            hosts = shuffled(&hosts, together as usize, setup);
        } else if named > needed && self.placement.is_none() {
            let name = setup.name();
            let [ranks, named] = [needed, named].map(|count| grouped(count as u64));
            setup.setup().assume(format!(
                "`{name}` runs on the first {ranks} free hosts of the {named} that it names"
            ));
        }
        hosts.truncate(needed);
        setup.blueprint.taken_hosts.extend(&hosts);
        Ok(hosts)
    }
}

fn shuffled(hosts: &[NodeId], together: usize, setup: &mut TrafficSetup) -> Vec<NodeId> {
    let servers = servers(hosts, setup.network());
    let seats = Vec::from_iter(hosts.iter().zip(servers));
    let mut runs = Vec::new();
    for run in seats.chunk_by(|a, b| a.1 == b.1) {
        runs.extend(run.chunks(run[0].1.map_or(together, |_| run.len())));
    }
    setup.rng().shuffle(&mut runs);
    // A run that is cut short would push all later groups across two.
    runs.sort_by_key(|run| !run.len().is_multiple_of(together));
    runs.into_iter().flatten().map(|seat| *seat.0).collect()
}
