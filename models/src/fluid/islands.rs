//! Before the run: which links and flows each solver gets.

use super::dag::{Dag, Search};
use super::intact::{Intact, IntactLatencies};
use super::{FlowLinks, Sampling, Solver, refusals};
use crate::host::flow::Flow;
use crate::host::plan::Plan;
use crate::host::{FlowLevel, Mode, Seat};
use crate::routing::{Balance, Routing};
use crate::switch::{Scheduling, SharedBuffer};
use paceline_core::model::Network;
use paceline_core::network::{ClassShares, Cut, Direction};
use paceline_core::units::{LinkId, NodeId, NodeRange, Side, Time};
use std::sync::Arc;

/// Why a run cannot be at flow level, with the flow that is the cause if one is.
pub(crate) struct Refusal {
    pub flow: Option<usize>,
    pub message: String,
}

/// Links at flow level that hang together.
#[derive(Default)]
pub(super) struct Island {
    nodes: Vec<NodeId>,
    pub directions: Vec<Direction>,
    /// The numbers of its flows, and their classes in order.
    pub flows: Vec<u32>,
    pub classes: Vec<u8>,
    /// How each port serves those, unless in the order of arrival; it is empty with one class.
    pub shares: Vec<Option<ClassShares>>,
}

/// What a solver looks up.
#[derive(Clone)]
pub(super) struct Domain {
    pub plan: Arc<Plan>,
    level: Arc<FlowLevel>,
    island: u32,
    cuts: Arc<[Cut]>,
    /// It is there if links change and there are streams.
    pub intact: Option<Intact>,
    pub sampling: Arc<Sampling>,
}

impl Domain {
    pub fn has(&self, direction: Direction) -> bool {
        self.level
            .of_port(direction)
            .is_some_and(|seat| seat.island == self.island)
    }

    /// The index of one of the island's ports.
    #[inline]
    pub fn port(&self, direction: Direction) -> u32 {
        self.level.ports[direction.index()].index
    }

    /// The index of one of the island's flows.
    #[inline]
    pub fn index(&self, flow: u32) -> u32 {
        self.level
            .of_flow(flow as usize)
            .map_or(0, |seat| seat.index)
    }

    #[inline]
    pub fn is_cut(&self, from: NodeId, to: NodeId, now: Time) -> bool {
        let mut cuts = self.cuts.iter();
        cuts.any(|cut| (cut.from..cut.until).contains(&now) && cut.separates(from, to))
    }

    /// When a partition next begins or ends.
    pub fn next_cut(&self, now: Time) -> Time {
        let times = self.cuts.iter().flat_map(|cut| [cut.from, cut.until]);
        times
            .filter(|&time| time > now)
            .fold(Time::NEVER, Time::min)
    }
}

/// The entropy of a flow, unless it is sprayed.
pub(super) fn entropy(plan: &Plan, flow: usize) -> Option<u16> {
    let is_sprayed =
        plan.routing.balance != Balance::Flow || plan.flows[flow].transport.demands().sprays;
    (!is_sprayed).then(|| plan.entropy(flow))
}

/// Whether a sprayed flow gives slow links less: by their queues, or by sending what they trim another way.
pub(super) fn adapts(plan: &Plan, flow: &Flow) -> bool {
    plan.routing.balance == Balance::Queue || flow.transport.demands().trimming
}

/// The links of a flow's packets and of its replies.
pub(super) fn dags(plan: &Plan, number: usize, now: Time) -> [Dag; 2] {
    let flow = &plan.flows[number];
    let search = |from, to| {
        let search = Search {
            map: &plan.map,
            routes: &*plan.routing.routes,
            to,
            entropy: entropy(plan, number),
            now,
        };
        search.from([from].into_iter())
    };
    [search(flow.from, flow.to), search(flow.to, flow.from)]
}

/// The islands of a network, until they have their solvers.
pub(crate) struct Islands {
    each: Vec<Island>,
    pub level: Arc<FlowLevel>,
}

impl Islands {
    pub fn find(
        links: &FlowLinks,
        plan: &Plan,
        network: &Network,
    ) -> Result<Option<Self>, Refusal> {
        let topology = network.topology();
        let mut each = match links {
            FlowLinks::None => return Ok(None),
            FlowLinks::Some(links) => connect(links, network),
            FlowLinks::All => vec![Island {
                nodes: topology.nodes().collect(),
                directions: topology
                    .directions()
                    .map(|(link, side)| Direction::new(link, side))
                    .collect(),
                ..Island::default()
            }],
        };
        refusals::check_routing(plan)?;
        let mut level = FlowLevel {
            is_everywhere: *links == FlowLinks::All,
            solvers: NodeRange {
                first: NodeId(topology.nodes().len() as u32),
                count: each.len() as u32,
            },
            ports: vec![Seat::NONE; 2 * topology.links().len()],
            flows: Vec::new(),
        };
        for (island, own) in (0..).zip(&each) {
            for &node in &own.nodes {
                refusals::check_node(node, plan, network)?;
            }
            for (index, &direction) in (0..).zip(&own.directions) {
                refusals::check_link(direction, network)?;
                level.ports[direction.index()] = Seat { island, index };
            }
        }
        match level.is_everywhere {
            true => each[0].flows = (0..plan.flows.len() as u32).collect(),
            false => seat_flows(&mut each, &mut level, plan, network)?,
        }
        for island in &mut each {
            island.find_classes(plan, network)?;
        }
        for (traffic, job) in plan.jobs() {
            let is_lasting = traffic
                .flows
                .clone()
                .all(|flow| plan.mode(flow) == Mode::Lasting);
            let island_of = |flow| {
                level
                    .of_flow(traffic.flows.start + flow)
                    .map(|seat| seat.island)
            };
            job.set_islands(level.is_everywhere, |flow| {
                island_of(flow).filter(|_| is_lasting)
            });
        }
        let level = Arc::new(level);
        Ok(Some(Self { each, level }))
    }

    /// Adds the solvers to the network, after all other nodes.
    pub fn install(
        self,
        plan: &Arc<Plan>,
        routing: &dyn Routing,
        sampling: Sampling,
        latencies: IntactLatencies,
        network: &mut Network,
    ) {
        let has_streams = || plan.flows.iter().any(|flow| !flow.transport.is_reliable());
        let intact = plan.map.intact().filter(|_| has_streams()).map(Arc::new);
        let domain = Domain {
            plan: plan.clone(),
            level: self.level.clone(),
            island: 0,
            cuts: network.topology().cuts().into(),
            intact: intact.map(|map| Intact {
                routes: routing.routes(&map),
                map,
                latencies: latencies.of(&plan.flows),
            }),
            sampling: Arc::new(sampling),
        };
        for (island, mut own) in (0..).zip(self.each) {
            let nodes = std::mem::take(&mut own.nodes);
            let domain = Domain {
                island,
                ..domain.clone()
            };
            network.add_companion(Solver::new(domain, own), &nodes);
        }
    }
}

/// The islands that some links make.
fn connect(links: &[LinkId], network: &Network) -> Vec<Island> {
    let topology = network.topology();
    let mut is_wanted = vec![false; topology.links().len()];
    for link in links {
        is_wanted[link.0 as usize] = true;
    }
    let mut is_seen = vec![false; topology.nodes().len()];
    let mut islands = Vec::new();
    for &link in links {
        let mut island = Island::default();
        let mut pending = vec![topology.ends(link, Side::Forward).0];
        while let Some(node) = pending.pop() {
            if std::mem::replace(&mut is_seen[node.index()], true) {
                continue;
            }
            island.nodes.push(node);
            let exits = topology.exits(node).into_iter();
            for (link, side) in exits.filter(|exit| is_wanted[exit.0.0 as usize]) {
                island.directions.push(Direction::new(link, side));
                pending.push(topology.ends(link, side).1);
            }
        }
        islands.extend((!island.nodes.is_empty()).then_some(island));
    }
    islands
}

/// Gives each island the flows whose whole paths are in it. No link may carry those and packets too.
fn seat_flows(
    islands: &mut [Island],
    level: &mut FlowLevel,
    plan: &Plan,
    network: &Network,
) -> Result<(), Refusal> {
    let mut island_of = vec![None; plan.map.nodes().len()];
    for (number, island) in (0u32..).zip(&*islands) {
        for node in &island.nodes {
            island_of[node.index()] = Some(number);
        }
    }
    let names = network.topology().names();
    let refusal = |number: usize, cause: String| {
        let [from, to] =
            [plan.flows[number].from, plan.flows[number].to].map(|node| names.of(node));
        Refusal {
            flow: Some(number),
            message: format!(
                "its flow from `{from}` to `{to}` {cause}; give its links one `fidelity`"
            ),
        }
    };
    let mut is_used = vec![false; level.ports.len()];
    level.flows = vec![Seat::NONE; plan.flows.len()];
    for (number, flow) in plan.flows.iter().enumerate() {
        let shared =
            island_of[flow.from.index()].filter(|&own| island_of[flow.to.index()] == Some(own));
        let Some(island) = shared else { continue };
        let directions = inner_directions(number, level, plan).map_err(|time| {
            refusal(
                number,
                format!("would change between flows and packets at {time}"),
            )
        })?;
        for direction in &directions {
            is_used[direction.index()] = true;
        }
        if !directions.is_empty() {
            let own = &mut islands[island as usize].flows;
            let index = own.len() as u32;
            level.flows[number] = Seat { island, index };
            own.push(number as u32);
        }
    }
    for number in (0..plan.flows.len()).filter(|&number| level.of_flow(number).is_none()) {
        let route = plan
            .route(number, false, plan.flows[number].start)
            .unwrap_or_default();
        let mut exits = route
            .iter()
            .map(|&(node, port)| (node, plan.map.exit(node, port)));
        if let Some((node, exit)) = exits.find(|(_, exit)| is_used[exit.direction.index()]) {
            let [from, to] = [node, exit.peer].map(|node| names.of(node));
            let cause = format!(
                "goes as packets, which cannot share {from} > {to} with the flows that stay at flow level"
            );
            return Err(refusal(number, cause));
        }
    }
    Ok(())
}

/// The links that a flow takes at any time, if all are at flow level, and else none. It is an error if that changes, with the time.
fn inner_directions(number: usize, level: &FlowLevel, plan: &Plan) -> Result<Vec<Direction>, Time> {
    let mut inner = Vec::new();
    let mut has_left = false;
    let mut now = plan.flows[number].start;
    while now < plan.end {
        let dags = dags(plan, number, now);
        let directions = dags
            .iter()
            .flat_map(|dag| &dag.edges)
            .map(|edge| edge.direction);
        match directions
            .clone()
            .all(|direction| level.of_port(direction).is_some())
        {
            true => inner.extend(directions),
            false => has_left = true,
        }
        if has_left && !inner.is_empty() {
            return Err(now);
        }
        now = dags[0].until.min(dags[1].until);
    }
    Ok(inner)
}

impl Island {
    fn find_classes(&mut self, plan: &Plan, network: &Network) -> Result<(), Refusal> {
        let mut bits = 0u8;
        let mut has_nics = false;
        let flow_of = |number: &u32| &plan.flows[*number as usize];
        let are_alike = |a: &u32, b: &u32| {
            Arc::ptr_eq(&flow_of(a).transport, &flow_of(b).transport)
                && flow_of(a).class == flow_of(b).class
        };
        for run in self.flows.chunk_by(are_alike) {
            refusals::check_flow(run[0] as usize, plan)?;
            bits |= 1 << flow_of(&run[0]).class;
            has_nics |= flow_of(&run[0]).transport.demands().line_rate;
        }
        self.classes = (0..8)
            .filter(|class| bits.max(1) >> class & 1 != 0)
            .collect();
        let topology = network.topology();
        let shares = |direction: &Direction| {
            let node = topology.ends(direction.link(), direction.side()).0;
            let by_node = match network
                .buffer::<SharedBuffer>(node)
                .map(|buffer| buffer.scheduling)
            {
                Some(Scheduling::Priority) => Some(ClassShares::STRICT),
                Some(Scheduling::RoundRobin) => Some(ClassShares {
                    priorities: [1, 0, 0, 0, 0, 0, 0, 0],
                    ..ClassShares::STRICT
                }),
                None => {
                    (has_nics && !plan.map.role(node).forwards()).then_some(ClassShares::STRICT)
                }
            };
            topology
                .link(direction.link(), direction.side())
                .queue
                .class_shares()
                .or(by_node)
        };
        if self.classes.len() > 1 {
            self.shares = self.directions.iter().map(shares).collect();
        }
        Ok(())
    }
}
