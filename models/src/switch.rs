//! The switch, and the forwarding step that routers share with it.

use crate::plan::Plan;
use crate::rdma::NDP_HEADERS;
use crate::routing::{Balance, Balancer, Ecmp, Rule, choose};
use crate::{Body, Packet};
use paceline_core::{Bytes, Context, Hop, Node, NodeId, Port};
use std::sync::Arc;

pub(crate) const NO_ROUTE: &str = "no_route";

/// Forwards packets along its routes, and ends no traffic.
#[derive(Default)]
pub struct Switch {
    plan: Option<Arc<Plan>>,
    rule: Option<Rule>,
    ecmp: Ecmp,
    /// Whether it has to write telemetry or to balance by more than a hash.
    is_elaborate: bool,
    balancer: Balancer,
}

impl Switch {
    pub(crate) fn connect(&mut self, node: NodeId, plan: Arc<Plan>) {
        let is_elaborate = plan.has_telemetry || plan.balance != Balance::Flow;
        *self = Self {
            rule: plan.routes.rule(node),
            plan: Some(plan),
            ecmp: Ecmp::at(node),
            is_elaborate,
            ..Self::default()
        };
    }

    #[inline(always)]
    fn by_flow(&self, packet: &Packet, cx: &Context<Self>) -> Option<Port> {
        let Some(rule) = &self.rule else {
            return choose(&*self.plan.as_ref()?.routes, cx.id(), packet.to, packet.entropy, cx.now());
        };
        let (first, count) = rule.ports_to(packet.to);
        (count > 0).then(|| Port(first + self.ecmp.pick(packet.to, packet.entropy, count)))
    }

    #[inline(never)]
    fn forward_elaborately(&mut self, packet: Packet, cx: &mut Context<Self>) {
        let port = match &self.plan {
            Some(plan) if plan.balance != Balance::Flow => {
                let ports = plan.routes.next_hops(cx.id(), packet.to, cx.now());
                self.balancer.pick(plan.balance, ports, (packet.to, packet.entropy), cx)
            }
            _ => self.by_flow(&packet, cx),
        };
        forward_with_telemetry(port, packet, cx);
    }
}

impl Node for Switch {
    type Message = Packet;

    #[inline(always)]
    fn on_message(&mut self, mut packet: Packet, cx: &mut Context<Self>) {
        if self.is_elaborate {
            self.forward_elaborately(packet, cx);
        } else if let Some(port) = count_hop(self.by_flow(&packet, cx), &mut packet, cx) {
            cx.forward(port, packet);
        }
    }

    fn recover(&mut self, crashed: Self) {
        *self = crashed;
    }

    fn ends(&self) -> bool {
        true
    }

    fn trim(packet: &mut Packet) -> Option<Bytes> {
        let Body::Data { trimmed, may_trim, .. } = &mut packet.body else { return None };
        *trimmed |= *may_trim;
        std::mem::take(may_trim).then_some(NDP_HEADERS)
    }

    fn stamp(packet: &mut Packet, hop: Hop) {
        if let Body::Data { telemetry: Some(hops), .. } = &mut packet.body {
            hops.push(hop);
        }
    }
}

/// Returns the port if the packet may go on, and otherwise drops it.
#[inline(always)]
fn count_hop<N: Node>(port: Option<Port>, packet: &mut Packet, cx: &mut Context<N>) -> Option<Port> {
    if port.is_none() || packet.hops_left <= 1 {
        cx.discard(if port.is_none() { NO_ROUTE } else { "hop_limit" });
        return None;
    }
    packet.hops_left -= 1;
    port
}

#[inline(always)]
pub(crate) fn forward_with_telemetry<N: Node<Message = Packet>>(
    port: Option<Port>,
    mut packet: Packet,
    cx: &mut Context<N>,
) {
    match (count_hop(port, &mut packet, cx), &packet.body) {
        (Some(port), Body::Data { telemetry: Some(_), .. }) => cx.forward_stamped(port, packet),
        (Some(port), _) => cx.forward(port, packet),
        (None, _) => {}
    }
}
