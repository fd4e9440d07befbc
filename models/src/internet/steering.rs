//! Changes to links, marks and flows while a run stands still, and how hosts, switches and routes hear of them.

use super::Installed;
use crate::host::Host;
use crate::host::plan::Plan;
use crate::switch::Switch;
use crate::switch::buffer_policy::Policy;
use crate::switch::forwarding::RoutingPlan;
use crate::transport::Fluid;
use paceline_core::engine::Simulation;
use paceline_core::network::{Capacity, Graph, Loss, Wire};
use paceline_core::units::{Bytes, Fraction, LinkId, NodeId, Rate, Side, Time};
use std::collections::BTreeSet;
use std::sync::Arc;

/// Why a run cannot be steered in some way. It is left as it was.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct SteeringError(pub String);

/// New settings for one direction of a link. Each holds until the scenario next changes it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct LinkChange {
    /// How fast it sends.
    pub rate: Option<Rate>,
    /// How long a bit takes to cross.
    pub latency: Option<Time>,
    /// The most that is added to each packet's latency.
    pub jitter: Option<Time>,
    /// How it loses packets.
    pub loss: Option<Loss>,
    /// Whether it works.
    pub up: Option<bool>,
}

/// New settings for a switch's marking curve. The lengths are for the same rate as the curve's.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct MarkingChange {
    /// Up to this length nothing is marked.
    pub kmin: Option<Bytes>,
    /// Above this length everything is.
    pub kmax: Option<Bytes>,
    /// The chance at that length.
    pub pmax: Option<Fraction>,
}

/// The links of a run that is steered. Changes to them are gathered, and carried out together as it goes on.
pub struct Steering {
    /// As the scenario has them.
    planned: Graph,
    /// With every change that they have had.
    record: Graph,
    /// The same without the past, which is what nodes get: to copy that takes no longer as the run goes on.
    present: Graph,
    changed: Vec<(LinkId, Side)>,
    may_reroute: bool,
    has_changed_any: bool,
}

impl Steering {
    /// For the links of a run that has not begun.
    pub fn new(installed: &Installed) -> Self {
        let graph = installed.map().graph();
        Self {
            planned: graph.clone(),
            record: graph.clone(),
            present: graph.clone(),
            changed: Vec::new(),
            may_reroute: false,
            has_changed_any: false,
        }
    }

    /// One direction of a link at a time.
    pub fn wire_at(&self, link: LinkId, side: Side, time: Time) -> &Wire {
        self.record.link(link, side).wire_at(time)
    }

    /// Changes one direction of a link at the time at which the run stands.
    pub fn change_link(&mut self, link: LinkId, side: Side, change: LinkChange, now: Time) {
        let own = self.record.link_mut(link, side);
        let before = own.wire_at(now).clone();
        let planned = self.planned.link(link, side);
        if let Some(rate) = change.rate {
            let end = planned.next_change_of(|wire| wire.capacity.clone(), now);
            own.change_during(now..end, |wire| wire.capacity = Capacity::Rate(rate));
        }
        if let Some(latency) = change.latency {
            let end = planned.next_change_of(|wire| wire.latency, now);
            own.change_during(now..end, |wire| wire.latency = latency);
        }
        if let Some(jitter) = change.jitter {
            let end = planned.next_change_of(|wire| wire.jitter, now);
            own.change_during(now..end, |wire| wire.jitter = jitter);
        }
        if let Some(loss) = change.loss {
            let end = planned.next_change_of(|wire| wire.loss, now);
            own.change_during(now..end, |wire| wire.loss = loss);
        }
        if let Some(up) = change.up {
            let end = planned.next_change_of(|wire| wire.up, now);
            own.change_during(now..end, |wire| wire.up = up);
        }
        let after = own.wire_at(now);
        self.may_reroute |= (after.up, after.latency) != (before.up, before.latency);
        self.changed.push((link, side));
    }

    /// Carries out the changes that have been gathered.
    pub fn carry_out(&mut self, installed: &mut Installed, simulation: &mut Simulation) {
        if self.changed.is_empty() {
            return;
        }
        let mut changed = std::mem::take(&mut self.changed);
        changed.sort_unstable();
        changed.dedup();
        for &(link, side) in &changed {
            let present = self.record.link(link, side).as_of(simulation.now());
            self.present.replace_link(link, side, Arc::new(present));
        }
        simulation.change_links(self.present.clone(), &changed);
        let mut plan = self.plan_for(installed, self.present.clone());
        for &(link, side) in &changed {
            let wire = self.wire_at(link, side, simulation.now());
            plan.keeps_order &= wire.jitter == Time::ZERO;
            plan.is_lossless &= wire.up && wire.loss == Loss::None;
            for side in Side::BOTH {
                self.adapt_buffer(link, side, simulation);
            }
        }
        if installed.plan.is_lossless && !plan.is_lossless {
            let senders = BTreeSet::from_iter(plan.flows.iter().map(|flow| flow.from));
            for host in senders {
                simulation.signal(host, Host::lossy_signal(host));
            }
        }
        installed.plan = Arc::new(plan);
        for host in simulation.models_mut::<Host>() {
            host.follow(&installed.plan);
        }
        for switch in simulation.models_mut::<Switch>() {
            switch.follow(&installed.plan.routing);
        }
        self.may_reroute = false;
        self.has_changed_any = true;
    }

    /// The same before the run goes to its end. Its results get the links' whole past.
    pub fn conclude(mut self, installed: &mut Installed, simulation: &mut Simulation) {
        self.carry_out(installed, simulation);
        if self.has_changed_any {
            installed.plan = Arc::new(self.plan_for(installed, self.record.clone()));
            simulation.record_links(self.record);
        }
    }

    fn plan_for(&self, installed: &Installed, graph: Graph) -> Plan {
        let plan = &*installed.plan;
        let map = Arc::new(plan.map.with_graph(graph));
        let mut routing = RoutingPlan {
            map: map.clone(),
            ..(*plan.routing).clone()
        };
        if self.may_reroute {
            let whole = Arc::new(map.with_graph(self.record.clone()));
            routing.routes = installed.routing.routes(&whole);
        }
        Plan {
            routing: Arc::new(routing),
            map,
            is_steady: false,
            ..plan.clone()
        }
    }

    /// Tells the buffer of the sender in one direction of a link, if it has one.
    fn adapt_buffer(&self, link: LinkId, side: Side, simulation: &mut Simulation) {
        let graph = &self.present;
        if let Some(policy) = simulation.buffer_policy::<Policy>(graph.ends(link, side).0) {
            let [inward, outward] = [side.other(), side].map(|side| graph.link(link, side));
            policy.adapt_to_links(graph.port(link, side), inward, outward);
        }
    }
}

impl MarkingChange {
    /// Changes the curves of some switches, or of none if any would be wrong.
    pub fn apply(self, nodes: &[NodeId], simulation: &mut Simulation) -> Result<(), SteeringError> {
        let mut curves = Vec::new();
        for &node in nodes {
            let policy = simulation.buffer_policy::<Policy>(node);
            let Some(mut curve) = policy.and_then(|policy| policy.marking()) else {
                let name = simulation.topology().names().of(node);
                return Err(SteeringError(format!(
                    "`{name}` has no marking curve; give the scenario `defaults.switch.ecn`"
                )));
            };
            curve.kmin = self.kmin.unwrap_or(curve.kmin);
            curve.kmax = self.kmax.unwrap_or(curve.kmax);
            curve.pmax = self.pmax.unwrap_or(curve.pmax);
            if curve.kmin > curve.kmax {
                return Err(SteeringError(format!(
                    "`kmin` would be {}, which is above the `kmax` of {}",
                    curve.kmin, curve.kmax
                )));
            }
            curves.push(curve);
        }
        for (&node, curve) in nodes.iter().zip(curves) {
            if let Some(policy) = simulation.buffer_policy::<Policy>(node) {
                policy.set_marking(curve);
            }
        }
        Ok(())
    }

    /// The nodes that have a curve.
    pub fn switches(simulation: &mut Simulation) -> Vec<NodeId> {
        let nodes = simulation.topology().nodes();
        let has_curve = |&node: &NodeId| {
            let policy = simulation.buffer_policy::<Policy>(node);
            policy.is_some_and(|policy| policy.marking().is_some())
        };
        nodes.filter(has_curve).collect()
    }
}

impl Installed {
    /// Gives some flows a rate with their headers, or with `None` takes it away. A UDP stream sends at it, and a
    /// reliable flow at no more. If any can have none, none gets it.
    pub fn set_rate(
        &self,
        flows: std::ops::Range<usize>,
        rate: Option<Rate>,
        simulation: &mut Simulation,
    ) -> Result<(), SteeringError> {
        for number in flows.clone() {
            let (traffic, index, flow) = self.flow(number);
            let why = match flow.transport.fluid(flow) {
                _ if flow.transport.is_reliable() => continue,
                Some(Fluid::Steady(stream)) => match rate.map(|it| it.time_for(stream.packet)) {
                    Some(Time::ZERO) => "that rate leaves no picosecond for each packet",
                    _ => continue,
                },
                _ => "it is neither a steady stream nor a reliable flow",
            };
            return Err(SteeringError(format!(
                "the rate of `{traffic}/{index}` cannot be set: {why}"
            )));
        }
        for number in flows {
            let host = self.plan.flows[number].from;
            let socket = self.plan.socket_ids[number].sockets[0];
            simulation.signal(host, Host::rate_signal(host, socket, rate));
        }
        Ok(())
    }
}
