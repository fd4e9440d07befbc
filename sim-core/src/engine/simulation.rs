//! A network that is under way: its engines, which can be rearranged between steps.

use crate::engine::node_slot::NodeSlot;
use crate::engine::outcome::Totals;
use crate::engine::{Engine, Outcome, build};
use crate::events::WireFormat;
use crate::events::event::{Event, Kind, Origin};
use crate::events::kernel::World;
use crate::messages::Envelope;
use crate::messages::Payload;
use crate::model::network::CrashOrRestart;
use crate::model::state::NodeState;
use crate::model::{Network, OwnModels};
use crate::network::placement::{Layout, OwnNodes};
use crate::network::{Graph, Placement, Topology};
use crate::stats::intervals::Intervals;
use crate::units::{NodeId, Time};
use std::ops::Range;
use std::sync::Arc;

/// The engines of one run.
pub struct Simulation {
    pub(super) world: Arc<World>,
    pub(super) engines: Vec<Engine>,
    pub(super) placement: Placement,
    /// The time at which it last [stood still](Self::stand_still).
    pub(super) now: Time,
    pub(super) recorded_links: Option<Graph>,
    distributions: usize,
    format: WireFormat,
    /// What engines that have been replaced had counted.
    totals: Totals,
    /// The arrivals after the run's end that those had kept.
    beyond_end: Vec<Event>,
}

impl Simulation {
    /// Puts a network's nodes on engines, ready for the first step.
    pub fn new(network: Network, placement: Placement) -> Self {
        Self::partial(network, placement, 0..usize::MAX)
    }

    /// The same for a process that runs only some of the engines. The others stay empty here.
    pub fn partial(network: Network, mut placement: Placement, own: Range<usize>) -> Self {
        placement.step = placement.safe_step(network.topology());
        let Network {
            seed,
            duration,
            warmup,
            topology,
            models,
            completions,
            faults,
            clock_rates,
            logged,
            distributions,
            port_extras,
            counted_message,
            history_series,
            may_change,
            ..
        } = network;
        let intervals = history_series.map(|series| {
            let ports = 2 * topology.links().len() as u64;
            Intervals::new(
                ports + u64::from(series),
                topology.usual_latency(),
                duration,
            )
        });
        let world = Arc::new(World {
            topology: Arc::new(topology),
            intervals,
            may_change,
            seed,
            warmup,
            end: duration.unwrap_or(Time::NEVER),
            counts_flow_drops: counted_message.map_or(Vec::new(), |counted| {
                models
                    .iter()
                    .map(|model| model.codec().message_type == counted)
                    .collect()
            }),
        });
        let mut format = WireFormat::default();
        for model in models.iter() {
            format.add(model.codec());
        }
        let is_own: Vec<bool> = placement
            .engine_of
            .iter()
            .map(|&engine| own.contains(&engine.into()))
            .collect();
        let link_events = link_events(&world.topology, |node| {
            is_own[node.index()] && models[node.index()].hears_of_links()
        });
        let engines = Vec::new();
        let distributions = distributions as usize;
        let mut simulation = Self {
            world: world.clone(),
            engines,
            placement,
            now: Time::ZERO,
            recorded_links: None,
            distributions,
            format,
            totals: Totals::default(),
            beyond_end: Vec::new(),
        };
        let mut name = String::new();
        // The other processes' models go first, so that the memory that they held is used again.
        let mut models = OwnModels::new(models, &is_own);
        for complete in completions {
            complete(&mut models);
        }
        simulation.house(
            Vec::new(),
            models.into_nodes().map(|(node, model)| {
                build::node_slot(&world, &port_extras, node, model, &mut name)
            }),
        );
        for (node, rate) in clock_rates
            .into_iter()
            .filter(|(node, _)| is_own[node.index()])
        {
            simulation.state(node).cold().clock_rate = rate;
        }
        for node in logged
            .into_iter()
            .flat_map(|nodes| nodes.iter())
            .filter(|node| is_own[node.index()])
        {
            simulation.state(node).logged = true;
        }
        for node in world.topology.nodes().filter(|node| is_own[node.index()]) {
            simulation.schedule(Event::bare(Time::ZERO, node, Origin::new(Kind::Start, 0)));
            if warmup > Time::ZERO && world.topology.degree(node) > 0 {
                simulation.schedule(Event::bare(warmup, node, Origin::new(Kind::Measure, 0)));
            }
        }
        for (
            order,
            CrashOrRestart {
                node,
                at,
                successor,
            },
        ) in (0..)
            .zip(faults)
            .filter(|(_, fault)| is_own[fault.node.index()])
        {
            let payload = Payload::new(successor);
            simulation.schedule(Event {
                payload,
                ..Event::bare(at, node, Origin::new(Kind::CrashOrRestart, order))
            });
        }
        for event in link_events {
            simulation.schedule(event);
        }
        simulation
    }

    /// Makes the engines for the placement that are not `kept`, and moves their nodes in; those come in order of number.
    fn house(&mut self, mut kept: Vec<Option<Engine>>, node_slots: impl Iterator<Item = NodeSlot>) {
        let step = self.placement.step;
        let Layout { locations, engines } =
            Layout::new(&self.world.topology, &self.placement, step);
        let locations: Arc<[_]> = locations.into();
        let count = engines.len();
        kept.resize_with(count, || None);
        let engine = |(index, (nodes, kept)): (usize, (OwnNodes, Option<Engine>))| match kept {
            // Its own nodes are where they were.
            Some(mut engine) => {
                engine.kernel.locations = locations.clone();
                engine
            }
            None => Engine::new(
                index,
                count,
                &self.world,
                &locations,
                nodes,
                step,
                self.distributions,
            ),
        };
        self.engines = engines
            .into_iter()
            .zip(kept)
            .enumerate()
            .map(engine)
            .collect();
        for mut node_slot in node_slots {
            let engine = &mut self.engines
                [usize::from(self.placement.engine_of[node_slot.state.id.index()])];
            engine.kernel.node = node_slot.state.id;
            node_slot.state.ports.move_in(&mut engine.kernel);
            engine.node_slots.push(node_slot);
        }
    }

    fn state(&mut self, node: NodeId) -> &mut NodeState {
        let location = self.engines[0].kernel.locations[node.index()];
        &mut self.engines[usize::from(location.engine)].node_slots[location.slot as usize].state
    }

    pub(super) fn schedule(&mut self, event: Event) {
        self.engines[usize::from(self.placement.engine_of[event.to.index()])]
            .kernel
            .schedule(event);
    }

    /// The nodes' names and the links.
    pub fn topology(&self) -> &Arc<Topology> {
        &self.world.topology
    }

    /// Where the nodes are, and the width of a step.
    pub fn placement(&self) -> &Placement {
        &self.placement
    }

    /// How its batches are written as bytes.
    pub fn wire_format(&self) -> &WireFormat {
        &self.format
    }

    /// The engines.
    pub fn engines(&mut self) -> &mut [Engine] {
        &mut self.engines
    }

    /// Takes some engines apart, each in its place among all. Their events go to `take`, and their nodes are returned in order.
    fn dissolve(
        &mut self,
        engines: Vec<Option<Engine>>,
        take: &mut dyn FnMut(Event),
    ) -> impl Iterator<Item = NodeSlot> + use<> {
        let mut take_apart = |Engine {
                                  kernel, node_slots, ..
                              }| {
            self.totals.add(&kernel);
            self.beyond_end.extend(kernel.beyond_end);
            kernel.calendar.drain(&mut *take);
            node_slots.into_iter()
        };
        let mut node_slots = Vec::from_iter(
            engines
                .into_iter()
                .map(|engine| engine.map(&mut take_apart)),
        );
        let engine_of = std::mem::take(&mut self.placement.engine_of);
        engine_of
            .into_iter()
            .filter_map(move |engine| node_slots[usize::from(engine)].as_mut()?.next())
    }

    /// Moves nodes, with their pending events, to other engines. One that neither gains nor loses any stays as it is.
    ///
    /// Every engine must have run all its steps up to one time, with no batch or record under way.
    pub fn rearrange(&mut self, mut placement: Placement) {
        placement.step = placement.safe_step(&self.world.topology);
        let is_alike =
            placement.step == self.placement.step && placement.engines == self.placement.engines;
        let mut is_concerned = vec![!is_alike; self.placement.engines.max(placement.engines)];
        for (&old, &new) in self.placement.engine_of.iter().zip(&placement.engine_of) {
            is_concerned[usize::from(old)] |= old != new;
            is_concerned[usize::from(new)] |= old != new;
        }
        self.rebuild(placement, is_concerned, Some);
    }

    /// Makes the engines that are concerned anew. Their events wait again as `keep` returns them, if it does.
    pub(super) fn rebuild(
        &mut self,
        placement: Placement,
        is_concerned: Vec<bool>,
        mut keep: impl FnMut(Event) -> Option<Event>,
    ) {
        let sort = |(engine, is_concerned)| {
            if is_concerned {
                (Some(engine), None)
            } else {
                (None, Some(engine))
            }
        };
        let (concerned, kept) = self.engines.drain(..).zip(is_concerned).map(sort).unzip();
        let mut events = Vec::new();
        let node_slots = self.dissolve(concerned, &mut |event| events.extend(keep(event)));
        let beyond_end = std::mem::take(&mut self.beyond_end);
        self.beyond_end = beyond_end.into_iter().filter_map(keep).collect();
        self.placement = placement;
        self.house(kept, node_slots);
        for event in events {
            self.schedule(event);
        }
    }

    /// When a model in this process was last called.
    pub fn last_activity(&self) -> Time {
        self.engines
            .iter()
            .map(|engine| engine.kernel.last_activity)
            .fold(self.totals.last_activity, Time::max)
    }

    /// Takes note of when a model in another process was last called.
    pub fn note_activity(&mut self, time: Time) {
        self.totals.last_activity = self.totals.last_activity.max(time);
    }

    /// Ends the run and gathers its results.
    ///
    /// Every engine must have run all its steps, or all before the time at which it was `interrupted`.
    pub fn finish(mut self, interrupted: Option<Time>) -> Outcome {
        if let Some(graph) = self.recorded_links.take() {
            self.replace_graph(graph);
        }
        let mut in_flight = 0;
        let engines = self.engines.drain(..).map(Some).collect();
        let node_slots = self.dissolve(engines, &mut |event| {
            in_flight += u64::from(event.origin.is_packet())
        });
        in_flight += self.beyond_end.len() as u64;
        Outcome::gather(&self.world, self.totals, node_slots, in_flight, interrupted)
    }
}

/// An event for each time that a link out of a node that `hears` goes up or down.
pub(super) fn link_events(topology: &Topology, hears: impl Fn(NodeId) -> bool) -> Vec<Event> {
    let mut events = Vec::new();
    for (link, side) in topology.directions() {
        let settings = topology.link(link, side);
        if settings.changes.is_empty() {
            continue;
        }
        let node = topology.ends(link, side).0;
        let origin = Origin::new(Kind::LinkState, topology.port(link, side).0);
        for (before, change) in settings.wires().zip(&settings.changes) {
            if before.up != change.wire.up && hears(node) {
                events.push(Event {
                    envelope: Envelope::of_own(change.wire.up.into(), 0),
                    ..Event::bare(change.at, node, origin)
                });
            }
        }
    }
    events
}
