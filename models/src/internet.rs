//! Gives a network's hosts and switches their routes and their flows.

use crate::ideal::ideal_time;
use crate::routing::{Map, Role, Routes, Routing, ShortestPaths, Tiers, choose};
use crate::{End, Flow, Host, Switch, Traffic};
use paceline_core::{DistributionId, Envelope, Link, Network, NodeId, Time, hash_name, mix};
use std::ops::Range;
use std::sync::Arc;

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
    /// The traffic.
    pub traffic: Vec<Traffic>,
}

impl Default for Internet {
    fn default() -> Self {
        let routing = Box::new(ShortestPaths::default());
        Self { routing, hop_limit: None, weights: Vec::new(), tiers: None, traffic: Vec::new() }
    }
}

/// What the flows of one traffic share.
pub(crate) struct Group {
    pub name: String,
    pub flows: Range<usize>,
    hash: u64,
    pub latency: DistributionId,
    pub rtt: DistributionId,
}

/// Where a flow's state is: its traffic, and its socket on each of its hosts.
#[derive(Clone, Copy)]
pub(crate) struct Seat {
    pub group: u32,
    pub sockets: [u32; 2],
    pub receiver: NodeId,
}

/// What all hosts share.
pub(crate) struct Plan {
    pub routes: Arc<dyn Routes>,
    pub hop_limit: u16,
    pub map: Arc<Map>,
    /// Whether the network has a cloud or a partition, which hosts must look at for each packet.
    pub is_unusual: bool,
    pub flows: Vec<Flow>,
    pub seats: Vec<Seat>,
    pub groups: Vec<Group>,
}

impl Plan {
    /// Depends only on the seed, the traffic's name and the flow's index in it.
    pub fn hash(&self, flow: usize) -> u64 {
        let group = &self.groups[self.seats[flow].group as usize];
        mix(group.hash.wrapping_add((flow - group.flows.start) as u64))
    }

    pub fn entropy(&self, flow: usize) -> u16 {
        self.hash(flow) as u16
    }
}

/// Routes and flows that are in place. After the run it reads the flows' results.
pub struct Installed {
    pub(crate) plan: Arc<Plan>,
}

impl Internet {
    /// The most flows that a run can have. The numbers above are for applications.
    pub const MOST_FLOWS: u32 = Envelope::FLOWS - Network::MOST_NODES;

    /// Adds a traffic.
    pub fn add(&mut self, name: &str, flows: impl IntoIterator<Item = Flow>) {
        self.traffic.push(Traffic { name: name.to_owned(), flows: flows.into_iter().collect() });
    }

    /// Checks the traffic, and hands routes and flows to the nodes. The network's links must be final.
    pub fn install(self, network: &mut Network) -> Result<Installed, TrafficError> {
        let map = Arc::new(Map::new(network, &self.weights, self.tiers));
        let mut plan = Plan {
            routes: self.routing.routes(&map),
            hop_limit: self.hop_limit.unwrap_or((2 * map.nodes().len()).clamp(64, u16::MAX.into()) as u16),
            is_unusual: map.has_cloud || !network.topology().cuts().is_empty(),
            map: map.clone(),
            flows: Vec::new(),
            seats: Vec::new(),
            groups: Vec::new(),
        };
        for Traffic { name, mut flows } in self.traffic {
            let error = |message| TrafficError { traffic: name.clone(), message };
            let range = plan.flows.len()..plan.flows.len() + flows.len();
            if range.end > Self::MOST_FLOWS as usize {
                return Err(error(format!("a run can have at most {} flows", Self::MOST_FLOWS)));
            }
            for (index, flow) in range.clone().zip(&flows) {
                check(flow, network).map_err(error)?;
                let mut seat = |node, end| {
                    network.model_mut(node).map_or(0, |host: &mut Host| host.seat(index as u32, end))
                };
                let sockets = [seat(flow.from, End::Sender), seat(flow.to, End::Receiver)];
                plan.seats.push(Seat { group: plan.groups.len() as u32, sockets, receiver: flow.to });
            }
            plan.flows.append(&mut flows);
            let hash = hash_name(network.seed, &["flows", &name]);
            plan.groups.push(Group {
                name,
                flows: range,
                hash,
                latency: network.distribution(),
                rtt: network.distribution(),
            });
        }

        let plan = Arc::new(plan);
        for node in map.nodes() {
            network.model_mut(node).into_iter().for_each(|host: &mut Host| host.connect(plan.clone()));
            network
                .model_mut(node)
                .into_iter()
                .for_each(|switch: &mut Switch| switch.connect(node, plan.routes.clone()));
        }
        let installed = Installed { plan };
        installed.check_routes(network)?;
        Ok(installed)
    }
}

fn check(flow: &Flow, network: &Network) -> Result<(), String> {
    let name = |node| network.topology().names().of(node);
    if let Some(node) = [flow.from, flow.to].into_iter().find(|&node| !Role::of(network, node).ends_traffic())
    {
        Err(format!("`{}` cannot end traffic: only a host or a router can", name(node)))
    } else if flow.from == flow.to {
        Err(format!("`{}` cannot send to itself", name(flow.from)))
    } else if flow.class >= Envelope::CLASSES {
        Err("a class must be from 0 to 7".into())
    } else if flow.size.is_some_and(|size| size.0 == 0) {
        Err("a flow's size must be above zero".into())
    } else if network.duration.is_none() && flow.stop == Time::NEVER && !flow.transport.ends(flow) {
        Err("it is endless: give it a size, a count or a `stop`, or give the scenario a `duration`".into())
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
        let groups = self.plan.groups.iter().filter(|group| group.name == traffic);
        groups.flat_map(|group| &self.plan.flows[group.flows.clone()]).any(|flow| flow.size.is_some())
    }

    /// The routes.
    pub fn routes(&self) -> &dyn Routes {
        &*self.plan.routes
    }

    /// The network as routing sees it.
    pub fn map(&self) -> &Map {
        &self.plan.map
    }

    /// Follows a flow's packets. Returns whether they arrive, with the links that they cross in `path`.
    fn trace<'a>(
        &'a self,
        from: NodeId,
        to: NodeId,
        entropy: u16,
        time: Time,
        path: &mut Vec<&'a Link>,
    ) -> bool {
        path.clear();
        let mut at = from;
        while at != to
            && (at == from || self.plan.map.role(at).forwards())
            && path.len() < self.plan.map.nodes().len()
        {
            let port = choose(self.routes(), at, to, entropy, time);
            let Some(exit) = port.and_then(|port| self.plan.map.exits(at).get(port.index())) else { break };
            path.push(&exit.link);
            at = exit.peer;
        }
        at == to
    }

    /// The same for one direction of a flow, at its start or else at any time at which it has a route.
    fn trace_flow<'a>(&'a self, index: usize, from: NodeId, to: NodeId, path: &mut Vec<&'a Link>) -> bool {
        let changes = self.routes().changes().iter().copied();
        let mut times = [self.plan.flows[index].start, Time::ZERO].into_iter().chain(changes);
        times.any(|time| self.trace(from, to, self.plan.entropy(index), time, path))
    }

    /// The time that a flow would have needed alone on its path, where that makes sense.
    pub(crate) fn ideal_time(&self, index: usize, finished: Time) -> Option<Time> {
        let (flow, mut path) = (&self.plan.flows[index], Vec::new());
        let (size, framing) = flow.size.zip(flow.transport.framing())?;
        let has_path = !self.plan.map.has_cloud && self.trace_flow(index, flow.from, flow.to, &mut path);
        has_path.then(|| ideal_time(size, framing, &path, flow.start..finished))?
    }

    /// Makes sure that each flow has a route at some time.
    fn check_routes(&self, network: &Network) -> Result<(), TrafficError> {
        let (plan, names, mut path) = (&self.plan, network.topology().names(), Vec::new());
        for (index, flow) in plan.flows.iter().enumerate().filter(|_| !plan.map.has_cloud) {
            let back = flow.transport.is_two_way().then_some((flow.to, flow.from));
            let mut directions = [(flow.from, flow.to)].into_iter().chain(back);
            if !directions.all(|(from, to)| self.trace_flow(index, from, to, &mut path)) {
                let is_loop = path.len() >= plan.map.nodes().len();
                let why = if is_loop { ": the routes form a loop, which `sim route` shows" } else { "" };
                let [from, to] = [flow.from, flow.to].map(|node| names.of(node));
                return Err(TrafficError {
                    traffic: plan.groups[plan.seats[index].group as usize].name.clone(),
                    message: format!("there is no route between `{from}` and `{to}`{why}"),
                });
            }
        }
        Ok(())
    }
}
