//! What the solvers have to say of the flows and the links that were at flow level.

use crate::fluid::{Accounts, Carried, LinkLoad, Solver};
use crate::host::transport::Fluid;
use crate::host::{Account, Ending, Seat};
use crate::internet::Installed;
use paceline_core::engine::Outcome;
use paceline_core::network::Direction;
use paceline_core::stats::Packets;
use paceline_core::units::{LinkId, NodeId, Side, Time};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// The level at which a run was simulated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    /// All went as packets.
    #[default]
    Packet,
    /// Some links were at flow level.
    Mixed,
    /// All was at flow level.
    Flow,
}

impl Installed {
    /// The level at which the run is simulated.
    pub fn level(&self) -> Level {
        match &self.plan.flow_level {
            None => Level::Packet,
            Some(level) if level.is_everywhere => Level::Flow,
            Some(_) => Level::Mixed,
        }
    }

    /// How many flows are at flow level.
    pub fn fluid_flow_count(&self) -> usize {
        (0..self.flow_count())
            .filter(|&flow| self.plan.solver_of(flow).is_some())
            .count()
    }

    #[inline]
    fn solver_accounts<'a>(&'a self, outcome: &'a Outcome, solver: NodeId) -> &'a Accounts {
        match outcome.model::<Solver>(solver) {
            Some(solver) => &solver.accounts,
            None => &self.foreign_solvers[&solver],
        }
    }

    #[inline]
    pub(super) fn carried<'a>(&'a self, outcome: &'a Outcome, flow: usize) -> Option<&'a Carried> {
        let level = self.plan.flow_level.as_ref()?;
        let Seat { island, index } = level.of_flow(flow)?;
        Some(
            &self
                .solver_accounts(outcome, level.solvers.at(island))
                .flows[index as usize],
        )
    }

    /// What one direction of a link has carried at flow level, if it is at that level.
    pub fn link_load(&self, outcome: &Outcome, link: LinkId, side: Side) -> Option<LinkLoad> {
        let level = self.plan.flow_level.as_ref()?;
        let Seat { island, index } = level.of_port(Direction::new(link, side))?;
        Some(
            self.solver_accounts(outcome, level.solvers.at(island))
                .links[index as usize],
        )
    }

    /// The fate of all packets, and the drops by cause. Flows at flow level count with the packets that their bytes make.
    pub fn packets(&self, outcome: &Outcome) -> (Packets, BTreeMap<String, u64>) {
        let mut packets = outcome.packets;
        let mut drops = outcome.drops.clone();
        for solver in self
            .plan
            .flow_level
            .iter()
            .flat_map(|level| level.solvers.iter())
        {
            self.solver_accounts(outcome, solver)
                .count_packets(&mut packets, &mut drops);
        }
        (packets, drops)
    }

    /// Adds what its solver knows of a flow to what its hosts do.
    #[inline]
    pub(super) fn add_carried(
        &self,
        number: usize,
        carried: &Carried,
        [sender, receiver]: &mut [Account; 2],
    ) {
        receiver.ledger.delivered = carried.delivered.round() as u64;
        let flow = &self.plan.flows[number];
        if carried.ended == Time::ZERO {
            return;
        }
        let Some(Fluid::Steady(steady)) = flow.transport.fluid(flow) else {
            return;
        };
        let start = flow.start.max(sender.postponement.until);
        let is_cut_short =
            steady.count.is_some() && start.saturating_add(steady.length()) > flow.stop;
        sender.ledger.ending = Some(if is_cut_short {
            Ending::Stopped
        } else {
            Ending::AllSent
        });
        sender.ledger.owed = carried.lost.round() as i64;
        sender.ledger.latest = carried.ended.min(self.plan.end);
    }
}
