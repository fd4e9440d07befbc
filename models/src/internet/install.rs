//! Gives a network's hosts and switches their routes and their flows.

use crate::host::{Host, Ledger};
use crate::internet::plan::{Group, Plan, SocketIds};
use crate::ip::Packet;
use crate::routing::{Balance, Map, Metric, Role, Routes, Routing, ShortestPaths, Tiers};
use crate::switch::forwarding::ForwardingOptions;
use crate::switch::{SharedBuffer, Switch};
use crate::transport::Demands;
use crate::workload::{Flow, Gauge, Traffic, Waits};
use paceline_core::messages::Envelope;
use paceline_core::model::Network;
use paceline_core::network::{Link, Loss, Placement};
use paceline_core::random::hash_name;
use paceline_core::units::{Bytes, NodeId, Port, Time};
use std::sync::{Arc, OnceLock};

/// Why a traffic cannot run.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("traffic `{traffic}`: {message}")]
pub struct TrafficError {
    /// The traffic's name.
    pub traffic: String,
    /// What is wrong.
    pub message: String,
}

/// The routing and the traffic of a network of hosts, switches and routers.
pub struct Internet {
    /// How routes are found; shortest paths by default.
    pub routing: Box<dyn Routing>,
    /// The most links that a packet may cross. By default no path without a loop reaches it.
    pub hop_limit: Option<u16>,
    /// Each link's weight in each direction, for those that have one.
    pub weights: Vec<[u32; 2]>,
    /// The structure of a generated fabric, if that is the whole network.
    pub tiers: Option<Tiers>,
    /// The metric that the topology is meant to be routed by.
    pub metric: Metric,
    /// The traffic.
    pub traffic: Vec<Traffic>,
    /// How packets are spread over equal paths.
    pub balance: Balance,
    /// Which flows wait for which.
    pub waits: Waits,
    /// The gauges that [`watch`](Self::watch) has chosen.
    pub gauges: Vec<u8>,
    /// Whether hosts have timing noise, as they do by default.
    pub noise: bool,
    /// Whether TCP uses ECN where its settings leave that open, as it does by default.
    pub offers_ecn: bool,
}

impl Default for Internet {
    fn default() -> Self {
        let routing = Box::new(ShortestPaths::default());
        let (weights, traffic, balance, waits, gauges) = Default::default();
        Self {
            routing,
            hop_limit: None,
            weights,
            tiers: None,
            metric: Metric::default(),
            traffic,
            balance,
            waits,
            gauges,
            noise: true,
            offers_ecn: true,
        }
    }
}

/// Routes and flows that are in place. After the run it reads the flows' results.
#[derive(Clone)]
pub struct Installed {
    pub(crate) plan: Arc<Plan>,
    /// The accounts of each flow's two ends, if some hosts ran in other processes.
    pub(crate) foreign: Vec<[Ledger; 2]>,
    /// When the run ended and which flows had stalled, once that has been worked out.
    pub(crate) conclusion: OnceLock<(Time, Vec<bool>)>,
    /// The signal delay, if flows wait for others elsewhere and the network had none.
    pub assumed_signal_delay: Option<Time>,
}

impl Internet {
    /// The most flows that a run can have. The numbers above are for applications.
    pub const MOST_FLOWS: u32 = Envelope::FLOWS - Network::MOST_NODES;

    /// Adds a traffic.
    pub fn add(&mut self, name: &str, flows: impl IntoIterator<Item = Flow>) {
        self.traffic.push(Traffic {
            name: name.to_owned(),
            flows: flows.into_iter().collect(),
            rounds: None,
        });
    }

    /// How many flows the traffics have so far, which is the number of the next.
    pub fn flow_count(&self) -> usize {
        self.traffic.iter().map(|traffic| traffic.flows.len()).sum()
    }

    /// Has a gauge of a flow handed to the run's observer.
    pub fn watch(&mut self, flow: usize, gauge: Gauge) {
        self.gauges.resize(self.gauges.len().max(flow + 1), 0);
        self.gauges[flow] |= 1 << gauge as u8;
    }

    /// Each flow, with what its transport asks of the network.
    pub fn demands(&self) -> impl Iterator<Item = (&Flow, Demands)> {
        self.traffic
            .iter()
            .flat_map(|traffic| &traffic.flows)
            .map(|flow| (flow, flow.transport.demands()))
    }

    /// Whether all packets with one entropy arrive in order.
    pub fn keeps_order(&self, network: &Network) -> bool {
        self.balance == Balance::Flow
            && links_of(network)
                .flat_map(Link::wires)
                .all(|wire| wire.jitter == Time::ZERO)
    }

    /// Checks the traffic, and hands routes and flows to the nodes. The network's links must be final.
    pub fn install(self, network: &mut Network) -> Result<Installed, TrafficError> {
        let keeps_order = self.keeps_order(network);
        let roles = network
            .topology()
            .nodes()
            .map(|node| Role::of(network, node))
            .collect();
        let map = Arc::new(Map::new(
            network,
            roles,
            &self.weights,
            self.tiers,
            self.metric,
        ));
        drop(self.weights);
        let (flows, groups) = gather(self.traffic, network)?;
        network.count_drops_by_flow::<Packet>();
        let routes = self.routing.routes(&map);
        let may_loop =
            !routes.are_free_of_loops() || map.nodes().any(|node| map.role(node) == Role::Other);
        let telemetry = flows.iter().any(|flow| flow.transport.demands().telemetry);
        let mut plan = Plan {
            routes,
            balance: self.balance,
            hop_limit: self
                .hop_limit
                .unwrap_or((2 * map.nodes().len()).clamp(64, u16::MAX.into()) as u16),
            is_unusual: map.has_cloud || !network.topology().cuts().is_empty(),
            keeps_order,
            is_lossless: is_lossless(network, &flows),
            is_steady: links_of(network).all(|link| link.changes.is_empty()),
            offers_ecn: self.offers_ecn,
            noise_seed: self.noise.then(|| hash_name(network.seed, &["noise"])),
            warmup: network.warmup,
            end: network.duration.unwrap_or(Time::NEVER),
            farthest_hosts: OnceLock::new(),
            forwarding: ForwardingOptions {
                counting_hops: may_loop || self.hop_limit.is_some() || network.has_probes(),
                telemetry,
            },
            map: map.clone(),
            flows,
            socket_ids: Vec::new(),
            groups,
            waits: None,
            gauges: self.gauges,
        };
        let mut waits = self.waits;
        let mut waits_of = Vec::new();
        let mut assumed_signal_delay = None;
        if !waits.is_empty() {
            let signals;
            (waits_of, signals) = waits.settle(&plan.flows, map.nodes().len());
            plan.waits = Some(Arc::new(waits));
            if signals && network.topology().signal_delay().is_none() {
                network.allow_signals(
                    *assumed_signal_delay.insert(Placement::single(network.topology()).step),
                );
            }
        }
        plan.socket_ids = add_sockets(&plan, &waits_of, network);
        let plan = Arc::new(plan);
        for node in map.nodes() {
            if let Some(host) = network.model_mut::<Host>(node) {
                host.connect(plan.clone());
            }
            if let Some(switch) = network.model_mut::<Switch>(node) {
                switch.connect(node, plan.clone());
            }
        }
        check_routes(&plan, network)?;
        Ok(Installed {
            plan,
            foreign: Vec::new(),
            conclusion: OnceLock::new(),
            assumed_signal_delay,
        })
    }
}

impl Role {
    /// The role of a node of a network.
    pub fn of(network: &Network, node: NodeId) -> Self {
        match network.model::<Host>(node) {
            Some(host) if host.forwards() => Self::Router,
            Some(_) => Self::Host,
            None if network.model::<Switch>(node).is_some() => Self::Switch,
            None => Self::Other,
        }
    }
}

/// Each direction of each link.
fn links_of(network: &Network) -> impl Iterator<Item = &Link> {
    network
        .topology()
        .directions()
        .map(|(link, side)| &**network.topology().link(link, side))
}

/// Whether no wire loses packets, and every node that forwards pauses its neighbours in each class of data.
fn is_lossless(network: &Network, flows: &[Flow]) -> bool {
    let topology = network.topology();
    let classes = flows
        .iter()
        .fold(0u8, |classes, flow| classes | 1 << flow.class);
    let holds_all = |node| {
        let pfc = network
            .buffer::<SharedBuffer>(node)
            .and_then(|buffer| buffer.pfc);
        let has_limit = |&(link, side): &_| {
            topology
                .link(link, side)
                .queue
                .class_queues()
                .is_none_or(|queues| queues.limit.is_some())
        };
        pfc.is_some_and(|pfc| pfc.classes & classes == classes && pfc.headroom.is_none())
            && !topology.exits(node).iter().any(has_limit)
    };
    topology
        .nodes()
        .filter(|&node| Role::of(network, node).forwards())
        .all(holds_all)
        && links_of(network)
            .flat_map(Link::wires)
            .all(|wire| wire.up && wire.loss == Loss::None)
}

/// Checks the traffics, and makes one list of their flows.
fn gather(
    traffics: Vec<Traffic>,
    network: &mut Network,
) -> Result<(Vec<Flow>, Vec<Group>), TrafficError> {
    let mut all = Vec::new();
    let mut groups = Vec::new();
    for Traffic {
        name,
        mut flows,
        rounds,
    } in traffics
    {
        let error = |message| TrafficError {
            traffic: name.clone(),
            message,
        };
        let range = all.len()..all.len() + flows.len();
        if range.end > Internet::MOST_FLOWS as usize {
            return Err(error(format!(
                "a run can have at most {} flows",
                Internet::MOST_FLOWS
            )));
        }
        flows
            .iter()
            .try_for_each(|flow| check(flow, network))
            .map_err(error)?;
        if all.is_empty() {
            all = flows
        } else {
            all.append(&mut flows)
        }
        let hash = hash_name(network.seed, &["flows", &name]);
        groups.push(Group {
            name,
            flows: range,
            rounds,
            hash,
            latency: network.distribution(),
            rtt: network.distribution(),
        });
    }
    Ok((all, groups))
}

/// Gives each end of each flow a socket.
fn add_sockets(plan: &Plan, waits_of: &[u32], network: &mut Network) -> Vec<SocketIds> {
    let mut ends = vec![0; plan.map.nodes().len()];
    for node in plan.flows.iter().flat_map(|flow| [flow.from, flow.to]) {
        ends[node.index()] += 1u32;
    }
    for (node, ends) in plan.map.nodes().zip(ends) {
        if let Some(host) = network.model_mut::<Host>(node) {
            host.expect_sockets(ends as usize);
        }
    }
    let mut socket_ids = Vec::with_capacity(plan.flows.len());
    for (group, index) in (0..)
        .zip(&plan.groups)
        .flat_map(|(number, group)| group.flows.clone().map(move |index| (number, index)))
    {
        let flow = &plan.flows[index];
        let waits = waits_of.get(index).copied().unwrap_or(0);
        let sender = network.model_mut(flow.from).map_or(0, |host: &mut Host| {
            host.add_sender(index as u32, flow.start, waits)
        });
        let receiver = network
            .model_mut(flow.to)
            .map_or(0, |host: &mut Host| host.add_receiver(index as u32));
        socket_ids.push(SocketIds {
            group,
            sockets: [sender, receiver],
            receiver: flow.to,
        });
    }
    socket_ids
}

/// Makes sure that each flow has a route at some time.
fn check_routes(plan: &Plan, network: &Network) -> Result<(), TrafficError> {
    for (index, flow) in plan
        .flows
        .iter()
        .enumerate()
        .filter(|_| !plan.map.has_cloud)
    {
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

fn check(flow: &Flow, network: &Network) -> Result<(), String> {
    let name = |node| network.topology().names().of(node);
    if let Some(node) = [flow.from, flow.to]
        .into_iter()
        .find(|&node| !Role::of(network, node).ends_traffic())
    {
        Err(format!(
            "`{}` cannot end traffic: only a host or a router can",
            name(node)
        ))
    } else if flow.from == flow.to {
        Err(format!("`{}` cannot send to itself", name(flow.from)))
    } else if flow.class >= Envelope::CLASSES {
        Err("a class must be from 0 to 7".into())
    } else if network.topology().cloud().is_some() && flow.transport.demands().line_rate {
        Err("its transport sends at the rate of a link, so it cannot run in a cloud".into())
    } else if flow.size.is_some_and(|size| size.0 == 0) {
        Err("a flow's size must be above zero".into())
    } else if network.duration.is_none() && flow.stop == Time::NEVER && !flow.transport.ends(flow) {
        Err(
            "it is endless: give it a size, a count or a `stop`, or give the scenario a `duration`"
                .into(),
        )
    } else {
        Ok(())
    }
}

impl Installed {
    /// How many flows there are.
    pub fn flow_count(&self) -> usize {
        self.plan.flows.len()
    }

    /// Whether any flow of a traffic is a transfer of a set size.
    pub fn has_sizes(&self, traffic: &str) -> bool {
        let groups = self
            .plan
            .groups
            .iter()
            .filter(|group| group.name == traffic);
        groups
            .flat_map(|group| &self.plan.flows[group.flows.clone()])
            .any(|flow| flow.size.is_some())
    }

    /// A flow's traffic, its index in that, and the flow, by its number among all.
    pub fn flow(&self, number: usize) -> (&str, usize, &Flow) {
        let group = self.plan.group_of(number);
        (
            &group.name,
            number - group.flows.start,
            &self.plan.flows[number],
        )
    }

    /// The longest round trip between two hosts at the start, for a packet of a size and an answer without payload.
    pub fn longest_rtt(&self, packet: Bytes) -> Time {
        self.plan
            .longest_rtt(packet, crate::transport::tcp::HEADERS)
    }

    /// The ports by which packets with an entropy go from one node to another at a time, as far as they get.
    pub fn ports_between(
        &self,
        from: NodeId,
        to: NodeId,
        entropy: u16,
        time: Time,
    ) -> impl Iterator<Item = (NodeId, Port)> {
        self.plan
            .trace((from, to), entropy, time)
            .unwrap_or_else(|cut_short| cut_short)
            .into_iter()
    }

    /// The most links that a packet may cross.
    pub fn hop_limit(&self) -> u16 {
        self.plan.hop_limit
    }

    /// The routes.
    pub fn routes(&self) -> &dyn Routes {
        &*self.plan.routes
    }

    /// The network as routing sees it.
    pub fn map(&self) -> &Map {
        &self.plan.map
    }
}
