//! Gives each end of each flow a socket. All processes number them alike, and each makes only those of its own hosts.

use crate::host::Host;
use crate::host::plan::{Plan, SocketIds};
use paceline_core::model::OwnModels;
use paceline_core::units::NodeId;
use std::sync::Arc;

/// Each flow's traffic.
pub(super) fn without_numbers(plan: &Plan) -> Vec<SocketIds> {
    let mut socket_ids = Vec::with_capacity(plan.flows.len());
    for (group, traffic) in (0..).zip(plan.groups.iter()) {
        let sockets = SocketIds::NONE;
        socket_ids.resize(traffic.flows.end, SocketIds { group, sockets });
    }
    socket_ids
}

/// Each host's sockets are in the order of their flows.
pub(super) fn number(plan: &mut Plan) {
    let mut counts = vec![0; plan.map.nodes().len()];
    let mut next_socket = |host: NodeId| {
        counts[host.index()] += 1;
        counts[host.index()] - 1
    };
    for (index, flow) in plan.flows.iter().enumerate() {
        if plan.has_sockets(index) {
            Arc::make_mut(&mut plan.socket_ids)[index].sockets =
                [flow.from, flow.to].map(&mut next_socket);
        }
    }
}

/// `waits_of` has the number of waits of each flow and then of each rank, if any has one.
pub(super) fn make(plan: &Plan, waits_of: &[u32], models: &mut OwnModels) {
    let mut counts = vec![0u32; plan.map.nodes().len()];
    let has_sockets =
        |(index, _): &(u32, _)| plan.socket_ids[*index as usize].sockets != SocketIds::NONE;
    let flows = (0..).zip(plan.flows.iter()).filter(has_sockets);
    for node in flows.clone().flat_map(|(_, flow)| [flow.from, flow.to]) {
        counts[node.index()] += 1;
    }
    for (node, count) in plan.map.nodes().zip(counts) {
        if let Some(host) = models.get_mut::<Host>(node) {
            host.expect_sockets(count as usize);
        }
    }
    let waits = |actor: usize| waits_of.get(actor).copied().unwrap_or(0);
    for (index, flow) in flows {
        match models.get_mut::<Host>(flow.from) {
            Some(host) if flow.is_lasting => _ = host.add_socket(index, flow.to),
            Some(host) => host.add_sender(index, flow.to, flow.start, waits(index as usize)),
            None => {}
        }
        if let Some(host) = models.get_mut::<Host>(flow.to) {
            host.add_socket(index, flow.from);
        }
    }
    for (group, traffic) in (0..).zip(plan.groups.iter()) {
        let first = plan.flows.len() + traffic.first_rank as usize;
        for (rank, &node) in traffic.job.iter().flat_map(|job| &job.hosts).enumerate() {
            if let Some(host) = models.get_mut::<Host>(node) {
                host.add_rank(group, rank as u32, waits(first + rank));
            }
        }
    }
}
