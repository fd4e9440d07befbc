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

/// `waits_of` has the number of waits of each flow, if any flow has one.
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
    for (index, flow) in (0..).zip(&plan.flows) {
        if let Some(host) = models.get_mut::<Host>(flow.from) {
            let waits = waits_of.get(index as usize).copied().unwrap_or(0);
            host.add_sender(index, flow.to, flow.start, waits);
        }
        if let Some(host) = models.get_mut::<Host>(flow.to) {
            host.add_receiver(index, flow.from);
        }
    }
}
