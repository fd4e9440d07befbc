//! Gives each end of each flow a socket. All processes number them alike, and each makes only those of its own hosts.

use crate::host::Host;
use crate::host::plan::{Plan, SocketIds};
use paceline_core::model::OwnModels;
use paceline_core::units::NodeId;

/// Each host's sockets are in the order of their flows.
pub(super) fn number(plan: &Plan) -> Vec<SocketIds> {
    let mut counts = vec![0; plan.map.nodes().len()];
    let mut next_socket = |host: NodeId| {
        counts[host.index()] += 1;
        counts[host.index()] - 1
    };
    let mut socket_ids = Vec::with_capacity(plan.flows.len());
    for (group, traffic) in (0..).zip(&plan.groups) {
        for flow in &plan.flows[traffic.flows.clone()] {
            let sockets = [flow.from, flow.to].map(&mut next_socket);
            socket_ids.push(SocketIds { group, sockets });
        }
    }
    socket_ids
}

/// `waits_of` has the number of waits of each flow and then of each rank, if any has one.
pub(super) fn make(plan: &Plan, waits_of: &[u32], models: &mut OwnModels) {
    let mut counts = vec![0u32; plan.map.nodes().len()];
    for node in plan.flows.iter().flat_map(|flow| [flow.from, flow.to]) {
        counts[node.index()] += 1;
    }
    for (node, count) in plan.map.nodes().zip(counts) {
        if let Some(host) = models.get_mut::<Host>(node) {
            host.expect_sockets(count as usize);
        }
    }
    let waits = |actor: usize| waits_of.get(actor).copied().unwrap_or(0);
    for (index, flow) in (0..).zip(&plan.flows) {
        match models.get_mut::<Host>(flow.from) {
            Some(host) if flow.is_lasting => _ = host.add_socket(index, flow.to),
            Some(host) => host.add_sender(index, flow.to, flow.start, waits(index as usize)),
            None => {}
        }
        if let Some(host) = models.get_mut::<Host>(flow.to) {
            host.add_socket(index, flow.from);
        }
    }
    for (group, traffic) in (0..).zip(&plan.groups) {
        let first = plan.flows.len() + traffic.first_rank as usize;
        for (rank, &node) in traffic.job.iter().flat_map(|job| &job.hosts).enumerate() {
            if let Some(host) = models.get_mut::<Host>(node) {
                host.add_rank(group, rank as u32, waits(first + rank));
            }
        }
    }
}
