//! A network that is under way: its engines, which can be rearranged between steps.

use crate::cloud::Attachment;
use crate::event::{Event, Kind, Origin};
use crate::kernel::World;
use crate::layout::Layout;
use crate::network::Fault;
use crate::node::{NodeState, Resident};
use crate::outcome::Totals;
use crate::payload::Payload;
use crate::port::PortState;
use crate::timers::Timers;
use crate::{
    AnyNode, Engine, Network, NodeId, Outcome, Placement, Stream, Time, Topology, failure, hash_name,
};
use std::fmt::Write;
use std::sync::Arc;

/// The engines of one run.
pub struct Simulation {
    world: Arc<World>,
    engines: Vec<Engine>,
    placement: Placement,
    distributions: usize,
    /// What engines that have been replaced had counted.
    totals: Totals,
}

impl Simulation {
    /// Puts a network's nodes on engines, ready for the first step.
    pub fn new(network: Network, placement: Placement) -> Self {
        failure::install_panic_hook();
        let Network { seed, duration, warmup, topology, models, faults, clock_rates, logged, distributions } =
            network;
        let world = Arc::new(World {
            topology: Arc::new(topology),
            seed,
            warmup,
            end: duration.unwrap_or(Time::NEVER),
        });
        let distributions = distributions as usize;
        let mut simulation = Self {
            world: world.clone(),
            engines: Vec::new(),
            placement,
            distributions,
            totals: Totals::default(),
        };
        let mut name = String::new();
        let nodes = world.topology.nodes().zip(models);
        simulation.house(nodes.map(|(node, model)| resident(&world, node, model, &mut name)));

        for (node, rate) in clock_rates {
            simulation.state(node).oddities().clock_rate = rate;
        }
        for node in logged.into_iter().flat_map(|nodes| nodes.iter()) {
            simulation.state(node).logged = true;
        }
        for node in world.topology.nodes() {
            simulation.schedule(Event::bare(Time::ZERO, node, Origin::new(Kind::Start, 0)));
            if warmup > Time::ZERO && world.topology.degree(node) > 0 {
                simulation.schedule(Event::bare(warmup, node, Origin::new(Kind::Measure, 0)));
            }
        }
        for (order, Fault { node, at, successor }) in (0..).zip(faults) {
            let payload = Payload::new(successor);
            simulation.schedule(Event { payload, ..Event::bare(at, node, Origin::new(Kind::Fault, order)) });
        }
        simulation
    }

    /// Makes engines for the placement, and moves the nodes in; they come in order of number.
    fn house(&mut self, residents: impl Iterator<Item = Resident>) {
        let topology = &self.world.topology;
        let step = self.placement.safe_step(topology);
        self.placement.step = step;
        let Layout { homes, blocks } = Layout::new(topology, &self.placement, step);
        let (homes, count) = (homes.into(), blocks.len());
        let engine = |(index, blocks)| {
            Engine::new(index, count, &self.world, &homes, blocks, step, self.distributions)
        };
        self.engines = blocks.into_iter().enumerate().map(engine).collect();
        for (mut resident, &engine) in residents.zip(&self.placement.engine_of) {
            let engine = &mut self.engines[usize::from(engine)];
            engine.kernel.node = resident.state.id;
            resident.state.ports.iter_mut().for_each(|port| port.move_in(&mut engine.kernel));
            engine.residents.push(resident);
        }
    }

    fn state(&mut self, node: NodeId) -> &mut NodeState {
        let home = self.engines[0].kernel.homes[node.index()];
        &mut self.engines[usize::from(home.engine)].residents[home.slot as usize].state
    }

    fn schedule(&mut self, event: Event) {
        self.engines[usize::from(self.placement.engine_of[event.to.index()])].kernel.schedule(event);
    }

    /// The nodes' names and the links.
    pub fn topology(&self) -> &Arc<Topology> {
        &self.world.topology
    }

    /// Where the nodes are, and the width of a step.
    pub fn placement(&self) -> &Placement {
        &self.placement
    }

    /// The engines.
    pub fn engines(&mut self) -> &mut [Engine] {
        &mut self.engines
    }

    /// Takes the engines apart. Their events go to `take`, and their nodes are returned in order.
    fn dissolve(&mut self, take: &mut dyn FnMut(Event)) -> impl Iterator<Item = Resident> + use<> {
        let mut residents = Vec::new();
        for Engine { kernel, residents: own, .. } in std::mem::take(&mut self.engines) {
            self.totals.add(&kernel);
            kernel.calendar.drain(&mut *take);
            residents.push(own.into_iter());
        }
        let engine_of = std::mem::take(&mut self.placement.engine_of);
        engine_of.into_iter().filter_map(move |engine| residents[usize::from(engine)].next())
    }

    /// Moves nodes, with their pending events, to new engines.
    ///
    /// Every engine must have run all its steps up to one time, with no batch or record under way.
    pub fn rearrange(&mut self, placement: Placement) {
        let mut events = Vec::new();
        let residents = self.dissolve(&mut |event| events.push(event));
        self.placement = placement;
        self.house(residents);
        events.into_iter().for_each(|event| self.schedule(event));
    }

    /// Ends the run and gathers its results.
    ///
    /// Every engine must have run all its steps, or all before the time at which it was `interrupted`.
    pub fn finish(mut self, interrupted: Option<Time>) -> Outcome {
        let mut in_flight = 0;
        let residents = self.dissolve(&mut |event| in_flight += u64::from(event.origin.is_packet()));
        Outcome::gather(&self.world, self.totals, residents, in_flight, interrupted)
    }
}

fn resident(world: &World, node: NodeId, model: Box<dyn AnyNode>, name: &mut String) -> Resident {
    let topology = &world.topology;
    name.clear();
    let _ = write!(name, "{}", topology.names.of(node));
    let own = hash_name(world.seed, &["node", name]);
    let exits = topology.exits(node);
    let mut by_peer: Vec<_> = exits.iter().map(|&(link, side)| (topology.ends(link, side).1, link)).collect();
    by_peer.sort_unstable();
    let ports = exits.iter().zip(0..).map(|(&(link, side), index)| {
        let peer = topology.ends(link, side).1;
        let stream = |purpose: &str| {
            // Parallel links have the same ends, so they are told apart by their order.
            let twins = by_peer.partition_point(|&other| other < (peer, link))
                - by_peer.partition_point(|other| other.0 < peer);
            Stream::named(own.wrapping_add(twins as u64), &[purpose, &topology.names.of(peer).to_string()])
        };
        PortState::new(topology.link(link, side), index, peer, topology.port(link, side.other()).0, stream)
    });
    let state = NodeState {
        id: node,
        crashed: false,
        logged: false,
        life: 0,
        ports: ports.collect(),
        timers: Timers::default(),
        stream: Stream::from_hash(own),
        attachment: Attachment::new(topology.cloud(), Stream::named(own, &["cloud"])),
        oddities: None,
    };
    Resident { model, state }
}
