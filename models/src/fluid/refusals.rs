//! What needs packets, and so cannot be at flow level.

use super::Refusal;
use crate::host::Host;
use crate::host::plan::Plan;
use crate::host::transport::Fluid;
use crate::routing::{Balance, Role};
use crate::switch::Switch;
use paceline_core::model::Network;
use paceline_core::network::{Capacity, Direction, Loss};
use paceline_core::units::NodeId;

fn refuse(what: impl std::fmt::Display) -> Result<(), Refusal> {
    Err(Refusal {
        flow: None,
        message: format!("`fidelity: flow` has no packets, which {what}"),
    })
}

pub(super) fn check_routing(plan: &Plan) -> Result<(), Refusal> {
    if plan.map.has_cloud {
        refuse("a cloud needs, as it has no links to share")
    } else if plan.routing.protocol.is_some() {
        refuse("a routing protocol needs for its messages; `shortest_path` has none")
    } else if let Balance::Flowlet(_) = plan.routing.balance {
        refuse("`balance: flowlet` needs, as it goes by the gaps between them")
    } else {
        Ok(())
    }
}

pub(super) fn check_node(node: NodeId, plan: &Plan, network: &Network) -> Result<(), Refusal> {
    let host = network.model::<Host>(node);
    let switch = network.model::<Switch>(node).or_else(|| host?.switch());
    let what = match plan.map.role(node) {
        Role::Other => "model",
        _ if host.is_some_and(Host::has_app) => "application",
        _ if switch.is_some_and(Switch::has_forwarder) => "forwarder",
        _ => return Ok(()),
    };
    refuse(format_args!(
        "the {what} of `{}` needs",
        network.topology().names().of(node)
    ))
}

pub(super) fn check_link(direction: Direction, network: &Network) -> Result<(), Refusal> {
    let topology = network.topology();
    let link = topology.link(direction.link(), direction.side());
    let what = if link.wires().any(|wire| wire.loss != Loss::None) {
        "`loss`"
    } else if link
        .wires()
        .any(|wire| matches!(wire.capacity, Capacity::Trace(_)))
    {
        "trace"
    } else if link.queue.fifo().is_none() && link.queue.class_shares().is_none() {
        "queue"
    } else {
        return Ok(());
    };
    let ends = <[_; 2]>::from(topology.ends(direction.link(), direction.side()));
    let [from, to] = ends.map(|node| topology.names().of(node));
    let advice = if what == "queue" {
        "; a `fifo`, a `priority` or a `drr` by class needs none"
    } else {
        ""
    };
    refuse(format_args!(
        "the {what} from `{from}` to `{to}` needs{advice}"
    ))
}

pub(super) fn check_flow(number: usize, plan: &Plan) -> Result<(), Refusal> {
    let flow = &plan.flows[number];
    let transport = &flow.transport;
    let is_usable = match transport.fluid(flow) {
        Some(Fluid::Elastic(elastic)) => {
            let is_in_range =
                elastic.ack.0 > 0 && elastic.acks_per_packet > 0.0 && elastic.utilization > 0.0;
            transport.is_reliable() && transport.framing().is_some() && is_in_range
        }
        Some(Fluid::Steady(steady)) => {
            !transport.is_reliable() && steady.packet >= steady.headers && steady.packet.0 > 0
        }
        None => false,
    };
    if is_usable {
        return Ok(());
    }
    let what = "this traffic needs; transfers, jobs, `udp` and `demands` can do without";
    refuse(what).map_err(|refusal| Refusal {
        flow: Some(number),
        ..refusal
    })
}
