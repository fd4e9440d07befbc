//! Drives one node by hand, for unit tests.

use crate::engine::{Engine, Simulation};
use crate::events::event::{Event, Kind, Origin};
use crate::messages::Envelope;
use crate::messages::Payload;
use crate::model::{AnyNode, Context, Network, Node};
use crate::network::{Link, Placement};
use crate::stats::{Entry, Metrics};
use crate::units::{Bytes, NodeId, Port, Rate, Time};
use std::marker::PhantomData;

/// A message that the node on a [`TestBench`] has sent.
#[derive(Clone, Debug, PartialEq)]
pub struct Sent<M> {
    /// When.
    pub time: Time,
    /// Through which port.
    pub port: Port,
    /// What.
    pub message: M,
    /// Its size.
    pub size: Bytes,
}

/// Stands at the far end of a port. Its engine never runs, so what is sent to it stays in a batch.
struct Neighbour<N>(PhantomData<fn(N)>);

impl<N: Node> Node for Neighbour<N> {
    type Message = N::Message;

    fn on_message(&mut self, _: N::Message, _: &mut Context<Self>) {}
}

/// One node, to which a test hands messages and time. If the node fails, the test panics.
///
/// The node is `node0`. Its port `n` leads, with no delay, to member `n + 1` of its group.
pub struct TestBench<N: Node> {
    simulation: Simulation,
    now: Time,
    marker: PhantomData<N>,
}

impl<N: Node> TestBench<N> {
    /// Starts a node with so many ports, at time zero.
    #[track_caller]
    pub fn new(node: N, ports: u32) -> Self {
        let neighbours =
            (0..ports).map(|_| Box::new(Neighbour::<N>(PhantomData)) as Box<dyn AnyNode>);
        let mut network = Network::new();
        let models = [Box::new(node) as _]
            .into_iter()
            .chain(neighbours)
            .collect();
        let nodes = network
            .add_boxed("node", true, models)
            .expect("the network was empty");
        network.enable_logs(nodes);
        for neighbour in nodes.iter().skip(1) {
            let link = Link::new(Rate::from_bps(u64::MAX), Time::ZERO);
            network
                .link(nodes.first, neighbour, link)
                .expect("the neighbours take the node's messages");
        }
        let engine_of = nodes
            .iter()
            .map(|node| u16::from(node != nodes.first))
            .collect();
        let simulation = Simulation::new(
            network,
            Placement {
                engines: 2,
                engine_of,
                step: Time::TICK,
            },
        );
        let mut bench = Self {
            simulation,
            now: Time::ZERO,
            marker: PhantomData,
        };
        bench.advance(Time::ZERO);
        bench
    }

    fn engine(&mut self) -> &mut Engine {
        &mut self.simulation.engines()[0]
    }

    #[track_caller]
    fn check(&mut self) {
        if let Some(failure) = self.engine().failure() {
            panic!("{failure}");
        }
    }

    /// Lets time pass, and fires the timers that fall due up to and at its end.
    #[track_caller]
    pub fn advance(&mut self, time: Time) {
        self.now += time;
        let limit = self.now.as_picos().saturating_add(1);
        self.engine().run(limit, u64::MAX);
        self.check();
    }

    #[track_caller]
    fn inject(&mut self, origin: Origin, payload: Payload) {
        let event = Event {
            time: self.now,
            to: NodeId(0),
            origin,
            envelope: Envelope::NONE,
            payload,
        };
        self.engine().run_at_once(event);
        self.check();
    }

    /// Hands the node a message, as if it had come through a port.
    #[track_caller]
    pub fn deliver(&mut self, port: Port, message: N::Message) {
        assert!(
            port.0 < self.simulation.topology().degree(NodeId(0)),
            "the node has no port {}",
            port.0
        );
        self.inject(Origin::new(Kind::Link, port.0), Payload::new(message));
    }

    /// Crashes the node, and a picosecond later restarts it as `successor`.
    #[track_caller]
    pub fn restart(&mut self, successor: N) {
        self.inject(
            Origin::new(Kind::CrashOrRestart, 0),
            Payload::new(None::<Box<dyn AnyNode>>),
        );
        self.advance(Time::TICK);
        self.inject(
            Origin::new(Kind::CrashOrRestart, 1),
            Payload::new(Some(Box::new(successor) as Box<dyn AnyNode>)),
        );
    }

    /// The simulated time.
    pub fn now(&self) -> Time {
        self.now
    }

    /// The node's state.
    pub fn node(&mut self) -> &N {
        self.engine().node_slots[0]
            .model
            .downcast_ref()
            .expect("the node's type does not change")
    }

    /// Takes what the node has sent since the last call.
    pub fn sent(&mut self) -> Vec<Sent<N::Message>> {
        let mut events = Vec::new();
        self.engine()
            .take_batches(|_, batch| events.extend(batch.into_parts().flatten()));
        let sent = events.into_iter().map(|mut event| Sent {
            // Every message takes a picosecond.
            time: event.time - Time::TICK,
            port: Port(event.to.0 - 1),
            message: event.payload.take(),
            size: event.envelope.size(),
        });
        sent.collect()
    }

    /// Takes what the node has logged since the last call.
    pub fn logs(&mut self) -> Vec<String> {
        let line = |entry| {
            if let Entry::Log(line) = entry {
                Some(line)
            } else {
                None
            }
        };
        self.engine()
            .records()
            .drain(..)
            .filter_map(|record| line(record.entry))
            .collect()
    }

    /// What the node has recorded so far.
    pub fn metrics(&mut self) -> Metrics {
        self.engine().kernel.recorded.metrics()
    }
}
