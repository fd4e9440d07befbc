//! The switch, and the forwarding step that routers share with it.

use crate::internet::plan::Plan;
use crate::ip::{Body, Packet};
use crate::routing::{Balance, Balancer, Ecmp, Rule};
use paceline_core::model::{Context, Node};
use paceline_core::units::{NodeId, Port, Time};
use std::sync::Arc;

pub(crate) const NO_ROUTE: &str = "no_route";

/// What forwarding involves in a network, besides the choice of a port.
#[derive(Clone, Copy, Default)]
pub(crate) struct ForwardingOptions {
    /// A change to a packet stalls the processor as it is copied on, so hops are counted only where that can matter.
    pub counting_hops: bool,
    pub telemetry: bool,
}

/// Forwards packets along its routes, and ends no traffic.
#[derive(Default)]
pub struct Switch {
    plan: Option<Arc<Plan>>,
    rule: Option<Rule>,
    ecmp: Ecmp,
    forwarding: ForwardingOptions,
    balancer: Balancer,
}

impl Switch {
    pub(crate) fn connect(&mut self, node: NodeId, plan: Arc<Plan>) {
        let rule = plan
            .routes
            .rule(node)
            .filter(|_| plan.balance == Balance::Flow);
        let forwarding = plan.forwarding;
        *self = Self {
            rule,
            plan: Some(plan),
            ecmp: Ecmp::at(node),
            forwarding,
            balancer: Balancer::default(),
        };
    }

    /// A packet's port, if a rule or the memory of its flow gives it.
    #[inline(always)]
    fn known_port(&self, packet: &Packet, now: Time) -> Option<Port> {
        let Some(rule) = &self.rule else {
            return self.balancer.recall((packet.to, packet.entropy), now);
        };
        let (first, count) = rule.ports_to(packet.to);
        (count > 0).then(|| Port(first + self.ecmp.pick(packet.to, packet.entropy, count)))
    }
}

impl Node for Switch {
    type Message = Packet;

    #[inline(always)]
    fn on_message(&mut self, packet: Packet, cx: &mut Context<Self>) {
        let port = self.known_port(&packet, cx.now()).or_else(|| {
            let plan = self.plan.as_ref()?;
            self.balancer
                .pick(plan.balance, &*plan.routes, (packet.to, packet.entropy), cx)
        });
        forward(port, packet, self.forwarding, cx);
    }

    #[inline(always)]
    fn transit(&self, packet: &Packet, now: Time) -> Option<Port> {
        self.known_port(packet, now)
            .filter(|_| !(self.forwarding.counting_hops | self.forwarding.telemetry))
    }

    fn recover(&mut self, crashed: Self) {
        *self = crashed;
    }

    fn ends(&self) -> bool {
        true
    }
}

#[inline(always)]
pub(crate) fn forward<N: Node<Message = Packet>>(
    port: Option<Port>,
    mut packet: Packet,
    forwarding: ForwardingOptions,
    cx: &mut Context<N>,
) {
    let Some(port) = port else {
        return cx.discard(NO_ROUTE);
    };
    if forwarding.counting_hops {
        if packet.hops_left <= 1 {
            return cx.discard("hop_limit");
        }
        packet.hops_left -= 1;
    }
    if forwarding.telemetry
        && let Body::Data {
            telemetry: Some(_), ..
        } = packet.body
    {
        cx.forward_stamped(port, packet);
    } else {
        cx.forward(port, packet);
    }
}
