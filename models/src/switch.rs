//! The switch, and the forwarding step that routers share with it.

use crate::Packet;
use crate::routing::{Ecmp, Routes, Rule, choose};
use paceline_core::{Context, Node, NodeId, Port};
use std::sync::Arc;

pub(crate) const NO_ROUTE: &str = "no_route";

/// Forwards packets along its routes, and ends no traffic.
#[derive(Default)]
pub struct Switch {
    routes: Option<Arc<dyn Routes>>,
    rule: Option<Rule>,
    ecmp: Ecmp,
}

impl Switch {
    pub(crate) fn connect(&mut self, node: NodeId, routes: Arc<dyn Routes>) {
        *self = Self { rule: routes.rule(node), routes: Some(routes), ecmp: Ecmp::at(node) };
    }
}

impl Node for Switch {
    type Message = Packet;

    #[inline(always)]
    fn on_message(&mut self, packet: Packet, cx: &mut Context<Self>) {
        let port = match (&self.rule, &self.routes) {
            (Some(rule), _) => {
                let (first, count) = rule.ports_to(packet.to);
                (count > 0).then(|| Port(first + self.ecmp.pick(packet.to, packet.entropy, count)))
            }
            (None, routes) => routes
                .as_ref()
                .and_then(|routes| choose(&**routes, cx.id(), packet.to, packet.entropy, cx.now())),
        };
        forward(port, packet, cx);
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
    cx: &mut Context<N>,
) {
    let Some(port) = port else { return cx.discard(NO_ROUTE) };
    if packet.hops_left <= 1 {
        return cx.discard("hop_limit");
    }
    packet.hops_left -= 1;
    cx.forward(port, packet);
}
