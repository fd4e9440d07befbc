//! Whether flows can run.

use crate::host::plan::{Plan, SocketIds};
use crate::routing::Map;
use crate::workload::{Flow, PlannedJob};
use paceline_core::messages::Envelope;
use paceline_core::model::Network;
use paceline_core::units::{NodeId, Time};

/// Why a traffic cannot run.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}{message}", if traffic.is_empty() { String::new() } else { format!("traffic `{traffic}`: ") })]
pub struct TrafficError {
    /// The traffic's name. It is empty if the cause is the network.
    pub traffic: String,
    /// What is wrong.
    pub message: String,
}

/// Makes sure that each flow has a route at some time.
pub(super) fn check_routes(plan: &Plan, network: &Network) -> Result<(), TrafficError> {
    for (index, flow) in plan
        .flows
        .iter()
        .enumerate()
        .filter(|_| !plan.map.has_cloud)
    {
        // A stream at flow level that has no route shows that as its loss.
        if plan.socket_ids[index].sockets == SocketIds::NONE {
            continue;
        }
        let routes = &plan.routing.routes;
        if routes.surely_connect(flow.from, flow.to) && routes.surely_connect(flow.to, flow.from) {
            continue;
        }
        let mut directions = [false]
            .into_iter()
            .chain(flow.transport.is_two_way().then_some(true));
        if let Some(cut_short) =
            directions.find_map(|is_reply| plan.route(index, is_reply, flow.start).err())
        {
            let is_loop = cut_short.len() >= plan.map.nodes().len();
            let why = if is_loop {
                ": the routes form a loop, which `sim route` shows"
            } else {
                ""
            };
            let [from, to] = [flow.from, flow.to].map(|node| network.topology().names().of(node));
            let message = format!("there is no route between `{from}` and `{to}`{why}");
            return Err(TrafficError {
                traffic: plan.group_of(index).name.clone(),
                message,
            });
        }
    }
    Ok(())
}

fn check_hosts(hosts: &[NodeId], map: &Map, network: &Network) -> Result<(), String> {
    match hosts.iter().find(|&&node| !map.role(node).ends_traffic()) {
        Some(&node) => Err(format!(
            "`{}` cannot end traffic: only a host or a router can",
            network.topology().names().of(node)
        )),
        None => Ok(()),
    }
}

pub(super) fn check_job(
    job: Option<&PlannedJob>,
    flows: &[Flow],
    map: &Map,
    network: &Network,
) -> Result<(), String> {
    let connections = job.map_or(0, |job| {
        job.0.bundles.len() * job.0.library.connections as usize
    });
    let lasting = flows.iter().filter(|flow| flow.is_lasting).count();
    if lasting != connections || (job.is_some() && flows.len() != lasting) {
        return Err(
            "a job's flows must be its connections, and no other flow can be lasting".into(),
        );
    }
    job.map_or(Ok(()), |job| check_hosts(&job.0.hosts, map, network))
}

pub(super) fn check_flow(flow: &Flow, map: &Map, network: &Network) -> Result<(), String> {
    let name = |node| network.topology().names().of(node);
    check_hosts(&[flow.from, flow.to], map, network)?;
    if flow.from == flow.to {
        Err(format!("`{}` cannot send to itself", name(flow.from)))
    } else if flow.class >= Envelope::CLASSES {
        Err("a class must be from 0 to 7".into())
    } else if network.topology().cloud().is_some() && flow.transport.demands().line_rate {
        Err("its transport sends at the rate of a link, so it cannot run in a cloud".into())
    } else if flow
        .transport
        .framing()
        .is_some_and(|framing| framing.payload.0 == 0)
    {
        Err("its transport's `framing` has packets without any payload".into())
    } else if flow.size.is_some_and(|size| size.0 == 0) {
        Err("a flow's size must be above zero".into())
    } else if network.duration.is_none() && flow.stop == Time::NEVER && !flow.ends() {
        Err(
            "it is endless: give it a size, a count or a `stop`, or give the scenario a `duration`"
                .into(),
        )
    } else {
        Ok(())
    }
}
