//! Changes to links while a simulation stands still, and to the events that those links have scheduled.

use crate::engine::Simulation;
use crate::engine::build::PortStreams;
use crate::engine::simulation::link_events;
use crate::events::event::{Event, Kind};
use crate::events::kernel::World;
use crate::network::{Graph, Link, Topology};
use crate::random::Stream;
use crate::units::{LinkId, NodeId, Port, Side};
use std::collections::BTreeMap;
use std::sync::Arc;

type Direction = (LinkId, Side);

/// Gathers the events that the ports in some directions have scheduled.
struct PortEvents {
    /// By the node and the port at which packets arrive, and by those that send them.
    by_receiver: BTreeMap<(NodeId, Port), Direction>,
    by_sender: BTreeMap<(NodeId, Port), Direction>,
    events: BTreeMap<Direction, Vec<Event>>,
}

impl PortEvents {
    fn new(topology: &Topology, directions: &[Direction]) -> Self {
        let sender = |link, side| (topology.ends(link, side).0, topology.port(link, side));
        let by = |end: fn(Side) -> Side| {
            let keyed = |&(link, side): &Direction| (sender(link, end(side)), (link, side));
            directions.iter().map(keyed).collect()
        };
        Self {
            by_receiver: by(Side::other),
            by_sender: by(|side| side),
            events: BTreeMap::new(),
        }
    }

    /// Keeps an event of one of its ports, and gives any other back.
    fn take(&mut self, event: Event) -> Option<Event> {
        let (ports, port) = match event.origin.kind() {
            Kind::Link => (&self.by_receiver, event.origin.source()),
            Kind::Ready => (&self.by_sender, event.origin.source()),
            Kind::Completion => (&self.by_sender, event.envelope.label()),
            _ => return Some(event),
        };
        let Some(&direction) = ports.get(&(event.to, Port(port))) else {
            return Some(event);
        };
        self.events.entry(direction).or_default().push(event);
        None
    }
}

/// The random streams of the port in a direction, by their purposes.
fn streams(world: &World, (link, side): Direction) -> impl Fn(&str) -> Stream {
    let node = world.topology.ends(link, side).0;
    move |purpose| PortStreams::new(world, node, &mut String::new()).of((link, side), purpose)
}

impl Simulation {
    /// Gives the outcome these links, which have all their past changes.
    pub fn record_links(&mut self, graph: Graph) {
        self.recorded_links = Some(graph);
    }

    /// Puts other links into the topology, and tells no port.
    pub(super) fn replace_graph(&mut self, graph: Graph) {
        let mut topology = (*self.world.topology).clone();
        topology.graph = graph;
        self.world = Arc::new(World {
            topology: Arc::new(topology),
            ..(*self.world).clone()
        });
        for engine in &mut self.engines {
            engine.kernel.world = self.world.clone();
        }
    }

    /// Has some directions of links be from now on as they are in a graph, which has no other change.
    ///
    /// The network must [allow changes](crate::model::Network::allow_changes).
    pub fn change_links(&mut self, graph: Graph, changed: &[(LinkId, Side)]) {
        assert!(self.world.may_change, "the network must allow changes");
        self.stop_planning(changed);
        let before = self.world.topology.clone();
        self.replace_graph(graph);
        let world = self.world.clone();
        let mut needs_new_engines = false;
        for &(link, side) in changed {
            let new = world.topology.link(link, side);
            needs_new_engines |= self.concerns_engines(before.link(link, side), new);
            let (state, index, kernel) = self.sender(link, side);
            let streams = streams(&world, (link, side));
            state.ports.replace_link(index, new, streams, kernel);
        }
        if needs_new_engines {
            self.rebuild_for(changed);
        }
    }

    /// Makes the ports in some directions decide at dequeue, as they must on a wire that changes.
    fn stop_planning(&mut self, directions: &[Direction]) {
        let world = self.world.clone();
        let mut ahead = directions.to_vec();
        ahead.retain(|&(link, side)| {
            let (state, index, kernel) = self.sender(link, side);
            state.ports.each[index].has_planned_ahead(kernel.now)
        });
        let mut scheduled = PortEvents::new(&world.topology, &ahead);
        if !ahead.is_empty() {
            self.rebuild_all(|event| scheduled.take(event));
        }
        for &(link, side) in directions {
            let events = scheduled.events.remove(&(link, side)).unwrap_or_default();
            let settings = world.topology.link(link, side);
            let streams = streams(&world, (link, side));
            let (state, index, kernel) = self.sender(link, side);
            for event in state.ports.each[index].stop_planning(settings, streams, events, kernel) {
                self.schedule(event);
            }
        }
    }

    /// Whether a change to a link bears on events that wait, or on which nodes can affect each other within a step.
    fn concerns_engines(&self, old: &Link, new: &Link) -> bool {
        let smallest = self.world.topology.smallest_message;
        let is_short = |link: &Link| link.least_delay(smallest) < self.placement.step;
        is_short(old) != is_short(new) || old.wire_at(self.now).up != new.wire_at(self.now).up
    }

    /// Makes all engines anew, without the packets on those links that have just failed.
    fn rebuild_for(&mut self, changed: &[Direction]) {
        let now = self.now;
        let topology = &self.world.topology;
        let mut failed = changed.to_vec();
        failed.retain(|&(link, side)| !topology.link(link, side).wire_at(now).up);
        let mut lost = PortEvents::new(topology, &failed);
        self.rebuild_all(|event| {
            if event.origin.is(Kind::Link) && event.time > now {
                lost.take(event)
            } else {
                Some(event)
            }
        });
        for ((link, side), mut packets) in lost.events {
            packets.sort_by_key(|packet| packet.time);
            let (state, index, kernel) = self.sender(link, side);
            for packet in packets {
                state.ports.each[index].lose_in_outage(packet, kernel);
            }
        }
    }

    /// Makes all engines anew for the present links. Their events wait again as `keep` returns them, if it does.
    fn rebuild_all(&mut self, mut keep: impl FnMut(Event) -> Option<Event>) {
        self.catch_up_all();
        let topology = self.world.topology.clone();
        let engines = self.engines.iter_mut();
        let records = Vec::from_iter(engines.flat_map(|engine| engine.records().drain(..)));
        let mut placement = self.placement.clone();
        placement.step = placement.safe_step(&topology);
        self.rebuild(placement, vec![true; self.engines.len()], |event| {
            let is_scheduled_anew = event.origin.is(Kind::LinkState) || event.ends_interval();
            if is_scheduled_anew { None } else { keep(event) }
        });
        self.engines[0].records().extend(records);
        let notices = link_events(&topology, |node| {
            let (engine, slot) = self.place(node);
            self.engines[engine].node_slots[slot].model.hears_of_links()
        });
        for notice in notices {
            if notice.time >= self.now {
                self.schedule(notice);
            }
        }
    }
}
