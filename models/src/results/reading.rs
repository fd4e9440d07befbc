//! How far a flow has got while a run stands still.

use super::{Status, status};
use crate::host::{Account, Host};
use crate::internet::Installed;
use paceline_core::engine::Simulation;
use paceline_core::units::{NodeId, Time};

/// A flow while a run stands still. Its counts begin at the warm-up.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FlowReading {
    /// How far it has got. A stream whose last packets are lost or under way is still running.
    pub status: Status,
    /// The payload that has been delivered.
    pub delivered_bytes: u64,
    /// Packets that were sent again.
    pub retransmits: u64,
    /// Retransmission timeouts.
    pub timeouts: u64,
    /// How many delays it has measured: one way for UDP, of responses for requests, and otherwise round trips.
    pub delays: u64,
    /// Their mean.
    pub mean_delay: Option<Time>,
}

impl Installed {
    /// A flow, by its number among all. It must not be at flow level.
    pub fn read_flow(&self, number: usize, simulation: &Simulation) -> FlowReading {
        let flow = &self.plan.flows[number];
        let account = |node: NodeId, socket: u32| {
            let host = simulation.model::<Host>(node);
            host.map_or_else(Account::default, |host| host.account(socket))
        };
        let sockets = self.plan.socket_ids[number].sockets;
        let accounts = [account(flow.from, sockets[0]), account(flow.to, sockets[1])];
        let [sender, receiver] = accounts.each_ref().map(|account| &account.ledger);
        let postponement = accounts[0].postponement;
        let has_begun =
            postponement.waits == 0 && flow.start.max(postponement.until) < simulation.now();
        let ends = [sender, receiver].into_iter();
        let timed = ends.max_by_key(|end| (end.has_latencies, end.delays.count));
        let delays = timed.unwrap_or(sender).delays;
        FlowReading {
            status: match status(flow, [sender, receiver]) {
                None if !has_begun => Status::NotStarted,
                None | Some(Status::Incomplete) => Status::Running,
                Some(status) => status,
            },
            delivered_bytes: sender.delivered + receiver.delivered,
            retransmits: sender.retransmits + receiver.retransmits,
            timeouts: u64::from(sender.timeouts) + u64::from(receiver.timeouts),
            delays: delays.count,
            mean_delay: delays.mean(),
        }
    }
}
