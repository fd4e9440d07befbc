//! Gives a network's hosts and switches their routes and their flows.

use super::checks::{check_flow, check_job, check_routes};
use super::{Installed, TrafficError, sockets};
use crate::fluid::{FlowLinks, IntactLatencies, Islands, Refusal, Sampling};
use crate::host::plan::{Group, Plan};
use crate::host::{Host, Trimming};
use crate::ip::{self, Labelled, Packet};
use crate::routing::{Balance, Map, Metric, Role, Routing, ShortestPaths, Structure};
use crate::switch::forwarding::RoutingPlan;
use crate::switch::{AnyRoutingProtocol, RoutingProtocol, SharedBuffer, Switch};
use crate::transport::{Demands, End};
use crate::workload::{Flow, Gauge, Job, Traffic, Waits};
use paceline_core::events::catch_panic;
use paceline_core::model::Network;
use paceline_core::network::{Link, Loss};
use paceline_core::random::{Stream, hash_name};
use paceline_core::units::{Amount, Bytes, NodeId, Time};
use std::sync::{Arc, OnceLock};

/// The routing and the traffic of a network of hosts, switches and routers.
pub struct Internet {
    /// How routes are found; shortest paths by default.
    pub routing: Box<dyn Routing>,
    /// The protocol by which nodes find their own, if [`route_by`](Self::route_by) has set one.
    pub protocol: Option<AnyRoutingProtocol>,
    /// The most links that a packet may cross. By default no path without a loop reaches it.
    pub hop_limit: Option<u16>,
    /// Whether packets are captured, which takes [`Installed::hops_made`] for their time to live.
    pub captures_packets: bool,
    /// Each link's weight in each direction, for those that have one.
    pub weights: Vec<[u32; 2]>,
    /// The structure of the generated part of the network, if it has one that gives routes.
    pub structure: Option<Structure>,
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
    /// The links that are at flow level; by default none.
    pub flow_links: FlowLinks,
    /// What is read of those during the run.
    pub sampling: Sampling,
    /// What earlier runs have found out about the streams among those.
    pub intact_latencies: IntactLatencies,
}

impl Default for Internet {
    fn default() -> Self {
        Self {
            routing: Box::new(ShortestPaths::default()),
            protocol: None,
            hop_limit: None,
            captures_packets: false,
            weights: Vec::new(),
            structure: None,
            metric: Metric::default(),
            traffic: Vec::new(),
            balance: Balance::default(),
            waits: Waits::default(),
            gauges: Vec::new(),
            noise: true,
            offers_ecn: true,
            flow_links: FlowLinks::None,
            sampling: Sampling::default(),
            intact_latencies: IntactLatencies::default(),
        }
    }
}

impl Internet {
    /// The most flows that a run can have. The numbers above are for applications and forwarders.
    pub const MOST_FLOWS: u32 = crate::ip::MOST_FLOWS;

    /// Has the nodes find their routes by a protocol.
    pub fn route_by(&mut self, protocol: impl RoutingProtocol) {
        let protocol = Arc::new(protocol);
        self.routing = Box::new(protocol.clone());
        self.protocol = Some(AnyRoutingProtocol::new(protocol));
    }

    /// Adds a traffic.
    pub fn add(&mut self, name: &str, flows: impl IntoIterator<Item = Flow>) {
        self.traffic.push(Traffic {
            name: name.to_owned(),
            flows: flows.into_iter().collect(),
            job: None,
        });
    }

    /// Adds a job as a traffic. The network's links must be final.
    pub fn add_job(&mut self, name: &str, job: Job, network: &Network) -> Result<(), TrafficError> {
        let planned = job.plan(network, Self::MOST_FLOWS.into());
        let (job, flows) = planned.map_err(|invalid| TrafficError {
            traffic: name.to_owned(),
            message: invalid.message,
        })?;
        self.traffic.push(Traffic {
            name: name.to_owned(),
            flows,
            job: Some(job),
        });
        Ok(())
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

    /// Whether packets with one entropy may take several paths.
    fn spreads_flows(&self, network: &Network) -> bool {
        let reorders = |node| switch_of(network, node).is_some_and(Switch::reorders);
        self.balance != Balance::Flow || network.topology().nodes().any(reorders)
    }

    /// Whether all packets with one entropy arrive in order.
    pub fn keeps_order(&self, network: &Network) -> bool {
        !self.spreads_flows(network)
            && links_of(network)
                .flat_map(Link::wires)
                .all(|wire| wire.jitter == Time::ZERO)
    }

    /// Checks the traffic, and hands routes and flows to the nodes. The network's links must be final.
    pub fn install(self, network: &mut Network) -> Result<Installed, TrafficError> {
        let keeps_order = self.keeps_order(network);
        let spreads_flows = self.spreads_flows(network);
        let roles = network
            .topology()
            .nodes()
            .map(|node| Role::of(network, node))
            .collect();
        let map = Arc::new(Map::new(
            network,
            roles,
            self.weights,
            self.structure,
            self.metric,
        ));
        let (flows, groups) = gather(self.traffic, &map, network)?;
        network.count_drops_by_flow::<Packet>();
        let routes = self.routing.routes(&map);
        let may_loop =
            !routes.are_free_of_loops() || map.nodes().any(|node| map.role(node) == Role::Other);
        // Nothing is known of what a routing protocol sends.
        let smallest_packet = match self.protocol {
            Some(_) => Bytes(0),
            None => smallest_packet(network, &flows),
        };
        network.promise_smallest_message(smallest_packet);
        let has_programs = |node| switch_of(network, node).is_some_and(Switch::has_programs);
        let ends_tell_hops = routes.have_fewest_hops()
            && routes.changes().is_empty()
            && self.protocol.is_none()
            && !map.nodes().any(has_programs);
        let routing = RoutingPlan {
            map: map.clone(),
            routes,
            protocol: self.protocol,
            balance: self.balance,
            seed: hash_name(network.seed, &["spraying"]),
            hop_limit: self
                .hop_limit
                .unwrap_or((2 * map.nodes().len()).clamp(64, u16::MAX.into()) as u16),
            counts_hops: may_loop
                || self.hop_limit.is_some()
                || (self.captures_packets && !ends_tell_hops),
            has_telemetry: one_of_each_transport(&flows)
                .any(|flow| flow.transport.demands().telemetry),
        };
        let mut plan = Plan {
            routing: Arc::new(routing),
            spreads_flows,
            is_unusual: map.has_cloud || !network.topology().cuts().is_empty(),
            keeps_order,
            is_lossless: is_lossless(network, &flows),
            smallest_packet,
            trimming: trimming(network),
            oversubscription: OnceLock::new(),
            is_steady: links_of(network).all(|link| link.changes.is_empty()),
            offers_ecn: self.offers_ecn,
            noise_seed: self.noise.then(|| hash_name(network.seed, &["noise"])),
            warmup: network.warmup,
            end: network.duration.unwrap_or(Time::NEVER),
            farthest_hosts: OnceLock::new(),
            map: map.clone(),
            flows: Arc::new(flows),
            socket_ids: Arc::default(),
            groups: groups.into(),
            waits: None,
            flow_level: None,
            gauges: self.gauges.into(),
        };
        let mut waits = self.waits;
        let mut waits_of = Vec::new();
        let mut assumed_signal_delay = None;
        if !waits.is_empty() {
            let signals;
            let ranks = Vec::from_iter(plan.jobs().flat_map(|(_, job)| job.hosts.iter().copied()));
            (waits_of, signals) = waits.settle(&plan.flows, &ranks, map.nodes().len());
            plan.waits = Some(Arc::new(waits));
            if signals && network.topology().signal_delay().is_none() {
                network.allow_signals(
                    *assumed_signal_delay.insert(network.topology().usual_latency()),
                );
            }
        }
        plan.socket_ids = Arc::new(sockets::without_numbers(&plan));
        let islands = Islands::find(&self.flow_links, &plan, network).map_err(
            |Refusal { flow, message }| {
                let traffic =
                    flow.map_or_else(String::new, |flow| plan.group_of(flow).name.clone());
                TrafficError { traffic, message }
            },
        )?;
        plan.flow_level = islands.as_ref().map(|islands| islands.level.clone());
        sockets::number(&mut plan);
        let plan = Arc::new(plan);
        network.complete_models({
            let plan = plan.clone();
            move |models| sockets::make(&plan, &waits_of, models)
        });
        for node in map.nodes() {
            if let Some(host) = network.model_mut::<Host>(node) {
                host.connect(node, plan.clone());
            }
            if let Some(switch) = network.model_mut::<Switch>(node) {
                switch.connect(node, plan.routing.clone());
            }
        }
        check_routes(&plan, network)?;
        if let Some(islands) = islands {
            islands.install(
                &plan,
                &*self.routing,
                self.sampling,
                self.intact_latencies,
                network,
            );
        }
        Ok(Installed {
            plan,
            routing: self.routing.into(),
            foreign: Vec::new(),
            foreign_ranks: Vec::new(),
            foreign_solvers: Default::default(),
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

/// A node's switch: the node itself, or that part of a host.
pub fn switch_of(network: &Network, node: NodeId) -> Option<&Switch> {
    network
        .model(node)
        .or_else(|| network.model::<Host>(node)?.switch())
}

/// The first flow of each run of flows that share a transport.
fn one_of_each_transport(flows: &[Flow]) -> impl Iterator<Item = &Flow> {
    flows
        .chunk_by(|a, b| Arc::ptr_eq(&a.transport, &b.transport))
        .map(|run| &run[0])
}

/// Nothing is known of what a user's node or forwarder sends.
fn smallest_packet(network: &Network, flows: &[Flow]) -> Bytes {
    let of_node = |node| match network.model::<Host>(node) {
        _ if Role::of(network, node) == Role::Other => Some(Bytes(0)),
        _ if switch_of(network, node).is_some_and(Switch::has_programs) => Some(Bytes(0)),
        Some(host) if host.has_app() => Some(crate::transport::udp::HEADERS),
        _ => None,
    };
    let of_flows =
        one_of_each_transport(flows).map(|flow| flow.transport.demands().smallest_packet);
    network
        .topology()
        .nodes()
        .filter_map(of_node)
        .chain(of_flows)
        .min()
        .unwrap_or_default()
}

/// A rank may have to pass on headers of a type that none of its own hosts has sent.
fn register_headers(flows: &[Flow]) -> Result<(), String> {
    catch_panic(|| {
        for mut flow in one_of_each_transport(flows).cloned() {
            if flow.is_lasting {
                ip::register::<Labelled>();
                flow = flow.with_size(Bytes(1));
            }
            for end in [End::Sender, End::Receiver] {
                let endpoint = flow.transport.open(&flow, end, Stream::from_hash(0));
                endpoint.register_header();
            }
        }
    })
    .map_err(|panic| format!("its transport could not open an endpoint: {panic}"))
}

/// That of the first node that has a shared buffer.
fn trimming(network: &Network) -> Trimming {
    let mut nodes = network.topology().nodes();
    let Some(buffer) = nodes.find_map(|node| network.buffer::<SharedBuffer>(node)) else {
        return Trimming::Never;
    };
    match (
        buffer.trim,
        buffer.short_queues.filter(|queues| queues.trims),
    ) {
        (Some(length), _) => Trimming::Above(length),
        (None, Some(queues)) if queues.length.0 == 0 => Trimming::AboveBandwidthDelay,
        (None, Some(queues)) => Trimming::Above(Amount::Bytes(queues.length)),
        (None, None) => Trimming::Never,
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
    map: &Map,
    network: &mut Network,
) -> Result<(Vec<Flow>, Vec<Group>), TrafficError> {
    let mut all = Vec::new();
    let mut groups = Vec::new();
    let mut ranks = 0;
    for Traffic {
        name,
        mut flows,
        job,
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
            .try_for_each(|flow| check_flow(flow, map, network))
            .and_then(|()| check_job(job.as_ref(), &flows, map, network))
            .and_then(|()| register_headers(&flows))
            .map_err(error)?;
        if all.is_empty() {
            all = flows
        } else {
            all.append(&mut flows)
        }
        let hash = hash_name(network.seed, &["flows", &name]);
        let first_rank = ranks;
        ranks += job.as_ref().map_or(0, |job| job.ranks() as u32);
        groups.push(Group {
            name,
            flows: range,
            job: job.map(|job| job.0),
            first_rank,
            hash,
            latency: network.distribution(),
            rtt: network.distribution(),
        });
    }
    Ok((all, groups))
}
