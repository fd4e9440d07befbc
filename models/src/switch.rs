//! The switch, and the forwarding step that routers share with it.

use crate::Packet;
use crate::routing::{Routes, choose};
use paceline_core::{Context, Node};
use std::sync::Arc;

pub(crate) const NO_ROUTE: &str = "no_route";

/// Forwards packets along its routes, and ends no traffic.
#[derive(Default)]
pub struct Switch {
    pub(crate) routes: Option<Arc<dyn Routes>>,
}

impl Node for Switch {
    type Message = Packet;

    #[inline(always)]
    fn on_message(&mut self, packet: Packet, cx: &mut Context<Self>) {
        match &self.routes {
            Some(routes) => forward(&**routes, packet, cx),
            None => cx.discard(NO_ROUTE),
        }
    }

    fn ends(&self) -> bool {
        true
    }
}

#[inline(always)]
pub(crate) fn forward<N: Node<Message = Packet>>(
    routes: &dyn Routes,
    mut packet: Packet,
    cx: &mut Context<N>,
) {
    let Some(port) = choose(routes, cx.id(), packet.to, packet.entropy, cx.now()) else {
        return cx.discard(NO_ROUTE);
    };
    if packet.hops_left <= 1 {
        return cx.discard("hop_limit");
    }
    packet.hops_left -= 1;
    cx.forward(port, packet);
}
