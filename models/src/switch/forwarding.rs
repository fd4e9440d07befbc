//! Plain forwarding: a node's routes, its choice among equal ports, and the hop limit.

use super::{AnyRoutingProtocol, Switch};
use crate::ip::Packet;
use crate::routing::{
    Balance, Balancer, Ecmp, FlowKey, Map, OwnRoutes, RouteTable, Routes, Rule, choose,
};
use paceline_core::model::{Context, Node};
use paceline_core::units::{NodeId, Port, Time};
use std::sync::Arc;

pub(crate) const NO_ROUTE: &str = "no_route";

/// How the nodes of a network forward.
#[derive(Clone)]
pub(crate) struct RoutingPlan {
    pub map: Arc<Map>,
    pub routes: Arc<dyn Routes>,
    pub protocol: Option<AnyRoutingProtocol>,
    pub balance: Balance,
    pub seed: u64,
    pub hop_limit: u16,
    /// A change to a packet stalls the processor as it is copied on, so hops are counted only where that can matter.
    pub counts_hops: bool,
    pub has_telemetry: bool,
}

/// One node's part in that.
pub(crate) struct Forwarding {
    rule: Option<Rule>,
    ecmp: Ecmp,
    spray_seed: Option<u64>,
    balancer: Balancer,
    pub counts_hops: bool,
    pub has_telemetry: bool,
    pub routes: Arc<dyn Routes>,
    pub plan: Arc<RoutingPlan>,
    own_table: Option<Arc<dyn RouteTable>>,
}

impl FlowKey {
    #[inline(always)]
    pub(super) fn of(packet: &Packet) -> Self {
        Self {
            to: packet.destination(),
            entropy: packet.addresses().source_port,
        }
    }
}

impl RoutingPlan {
    fn rule(&self, node: NodeId) -> Option<Rule> {
        let rule = self.routes.rule(node);
        rule.filter(|_| matches!(self.balance, Balance::Flow | Balance::Packet))
    }
}

impl Forwarding {
    pub fn new(node: NodeId, plan: Arc<RoutingPlan>) -> Self {
        Self {
            rule: plan.rule(node),
            spray_seed: (plan.balance == Balance::Packet).then_some(plan.seed),
            ecmp: Ecmp::at(node),
            balancer: Balancer::default(),
            counts_hops: plan.counts_hops || plan.protocol.is_some(),
            has_telemetry: plan.has_telemetry,
            routes: plan.routes.clone(),
            plan,
            own_table: None,
        }
    }

    /// Takes up the plan that a steered run has made for changed links.
    pub fn follow(&mut self, node: NodeId, plan: &Arc<RoutingPlan>) {
        let earlier = std::mem::replace(&mut self.plan, plan.clone());
        if Arc::ptr_eq(&earlier.routes, &plan.routes) {
            return;
        }
        self.rule = plan.rule(node);
        self.routes = plan.routes.clone();
        self.balancer.forget_ports();
        if let Some(table) = self.own_table.take() {
            self.set_routes(table);
        }
    }

    /// `known_port` may be asked of the nodes below this number.
    #[inline(always)]
    pub fn known_end(&self) -> u32 {
        self.rule
            .as_ref()
            .map_or(self.plan.map.nodes().len() as u32, |rule| rule.hosts_end)
    }

    /// A flow's port, if a rule or the memory of the flow gives it.
    #[inline(always)]
    pub fn known_port(&self, flow: FlowKey, now: Time) -> Option<Port> {
        let Some(rule) = &self.rule else {
            return self.balancer.recall(flow, now);
        };
        let flow = self.spray_seed.map_or(flow, |seed| flow.sprayed(seed, now));
        if let Some(ports) = rule.detour(flow.to, now) {
            return self.ecmp.among(ports, flow.to, flow.entropy);
        }
        let (first, count) = rule.ports_to(flow.to);
        (count > 0).then(|| Port(first + self.ecmp.pick(flow.to, flow.entropy, count)))
    }

    /// The port for a flow's next packet.
    #[inline(always)]
    pub fn port<N: Node>(
        &mut self,
        flow: FlowKey,
        balance: Balance,
        cx: &mut Context<N>,
    ) -> Option<Port> {
        if flow.to.0 < self.known_end()
            && let Some(port) = self.known_port(flow, cx.now())
        {
            return Some(port);
        }
        // A forwarder may have written any number into the packet.
        if flow.to.0 >= cx.node_count() {
            return None;
        }
        if balance == Balance::Packet {
            let flow = flow.sprayed(self.plan.seed, cx.now());
            return choose(&*self.routes, cx.id(), flow.to, flow.entropy, cx.now());
        }
        self.balancer.pick(balance, &*self.routes, flow, cx)
    }

    pub fn set_routes(&mut self, table: Arc<dyn RouteTable>) {
        self.own_table = Some(table.clone());
        self.routes = Arc::new(OwnRoutes {
            table,
            shared: self.plan.routes.clone(),
        });
        self.rule = None;
        self.counts_hops = true;
        self.balancer.forget_ports();
    }

    /// Sends the packet in hand on by the routes.
    #[inline(always)]
    pub fn forward(&mut self, packet: Packet, cx: &mut Context<Switch>) {
        match self.port(FlowKey::of(&packet), self.plan.balance, cx) {
            Some(port) if self.counts_hops => self.divert(port, packet, cx),
            Some(port) => self.send(port, packet, cx),
            None => cx.discard(NO_ROUTE),
        }
    }

    /// Sends it on in a way that may make a loop, and so counts the hop.
    #[inline(always)]
    pub fn divert(&self, port: Port, mut packet: Packet, cx: &mut Context<Switch>) {
        if packet.hops_left <= 1 {
            return cx.discard("hop_limit");
        }
        packet.hops_left -= 1;
        self.send(port, packet, cx);
    }

    #[inline(always)]
    fn send(&self, port: Port, packet: Packet, cx: &mut Context<Switch>) {
        if self.has_telemetry && packet.asks_for_telemetry() {
            cx.forward_stamped(port, packet);
        } else {
            cx.forward(port, packet);
        }
    }
}
