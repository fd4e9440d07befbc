//! The models that a scenario can name. Built-in ones and users' own are added in the same way.

use crate::input::Fault;
use crate::input::document::{Document, Place};
use crate::input::suggest::unknown;
use crate::language::Setup;
use crate::language::blueprint::{Blueprint, TopologyModel};
use crate::language::traffic_setup::{SizesModel, TrafficModel, TrafficSetup, TransportModel};
use paceline_core::model::{AnyNode, Node};
use paceline_core::network::{Discipline, Queue};
use paceline_models::app::App;
use paceline_models::cc::{Algorithm, CongestionControl};
use paceline_models::host::Host;
use paceline_models::internet::Internet;
use paceline_models::routing::Routing;
use paceline_models::switch::{Forwarder, RoutingProtocol, Switch};
use paceline_models::transport::Transport;
use paceline_models::workload::{Flow, SizeDistribution};
use paceline_sync::run::AroundEngine;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::DeserializeOwned;
use std::sync::Arc;

/// A model's parameters: any struct that derives `Deserialize` and `JsonSchema`.
pub trait Params: DeserializeOwned + JsonSchema + 'static {}

impl<P: DeserializeOwned + JsonSchema + 'static> Params for P {}

/// Where a model's parameters are in the scenario.
#[derive(Clone, Copy)]
pub(crate) enum Keys {
    /// They are the keys of this map, apart from those listed.
    In(Place, &'static [&'static str]),
    /// There are none; the model is named here.
    None(Place),
}

impl Keys {
    pub fn place(self) -> Place {
        let (Self::In(place, _) | Self::None(place)) = self;
        place
    }

    pub fn read<P: DeserializeOwned>(self, document: &Document) -> Result<P, Fault> {
        match self {
            Self::In(place, taken) => document.read_beside(place, taken),
            Self::None(place) => document.read_defaults(place),
        }
    }
}

pub(crate) type SchemaOf = fn(&mut SchemaGenerator) -> Schema;
type Build<T> = dyn Fn(Keys, &Setup) -> Result<T, Fault> + Send + Sync;

pub(crate) struct Entry<T> {
    pub name: String,
    pub schema: SchemaOf,
    build: Box<Build<T>>,
}

impl<T> Entry<T> {
    pub fn build(&self, keys: Keys, setup: &Setup) -> Result<T, Fault> {
        (self.build)(keys, setup).map_err(|fault| fault.within(keys.place()))
    }
}

/// The models of one kind.
pub(crate) struct Shelf<T> {
    pub kind: &'static str,
    /// The model that is meant if none is named.
    pub default: Option<&'static str>,
    pub entries: Vec<Entry<T>>,
}

impl<T> Shelf<T> {
    fn new(kind: &'static str, default: Option<&'static str>) -> Self {
        Self {
            kind,
            default,
            entries: Vec::new(),
        }
    }

    fn add<P: Params>(
        &mut self,
        name: &str,
        build: impl Fn(Keys, &Setup) -> Result<T, Fault> + Send + Sync + 'static,
    ) {
        self.entries.retain(|entry| entry.name != name);
        self.entries.push(Entry {
            name: name.to_owned(),
            schema: P::json_schema,
            build: Box::new(build),
        });
    }

    pub fn find(&self, name: &str) -> Result<&Entry<T>, String> {
        let found = self.entries.iter().find(|entry| entry.name == name);
        found.ok_or_else(|| {
            unknown(
                self.kind,
                name,
                self.entries.iter().map(|entry| &entry.name),
            )
        })
    }
}

pub(crate) type RoutingJob = Box<dyn FnOnce(&mut Internet)>;
pub(crate) type TopologyJob = Box<dyn FnOnce(&mut Blueprint) -> Result<(), Fault>>;
pub(crate) type TrafficJob = Box<dyn FnOnce(&mut TrafficSetup) -> Result<Vec<Flow>, Fault>>;

/// The models that a scenario can name. A model added under a name that is taken replaces the other.
pub struct Registry {
    pub(crate) nodes: Shelf<Box<dyn AnyNode>>,
    pub(crate) queues: Shelf<Discipline>,
    pub(crate) controls: Shelf<Algorithm>,
    pub(crate) routings: Shelf<RoutingJob>,
    pub(crate) traffics: Shelf<TrafficJob>,
    pub(crate) transports: Shelf<Arc<dyn Transport>>,
    pub(crate) sizes: Shelf<SizeDistribution>,
    pub(crate) topologies: Shelf<TopologyJob>,
    pub(crate) around_engine: Option<AroundEngine>,
}

impl Registry {
    /// Every model: the kind, the name, and the schema of its parameters.
    pub(crate) fn models(&self) -> Vec<(&'static str, &str, SchemaOf)> {
        fn of<T>(shelf: &Shelf<T>) -> impl Iterator<Item = (&'static str, &str, SchemaOf)> {
            shelf
                .entries
                .iter()
                .map(|entry| (shelf.kind, entry.name.as_str(), entry.schema))
        }
        let models = of(&self.nodes)
            .chain(of(&self.topologies))
            .chain(of(&self.traffics));
        let models = models.chain(of(&self.transports)).chain(of(&self.sizes));
        models
            .chain(of(&self.controls))
            .chain(of(&self.queues))
            .chain(of(&self.routings))
            .collect()
    }

    pub(crate) fn empty() -> Self {
        Self {
            nodes: Shelf::new("node model", None),
            queues: Shelf::new("queue", Some("fifo")),
            controls: Shelf::new("congestion control", Some("cubic")),
            routings: Shelf::new("routing", Some("shortest_path")),
            traffics: Shelf::new("traffic type", None),
            transports: Shelf::new("transport", Some("roce")),
            sizes: Shelf::new("flow sizes", Some("cdf")),
            topologies: Shelf::new("topology", None),
            around_engine: None,
        }
    }

    /// Has each engine's thread set up for these models, in all runs that are built from them.
    pub fn around_engine(mut self, around: AroundEngine) -> Self {
        self.around_engine = Some(around);
        self
    }

    /// Adds a node model. Each node is read anew from its `params`.
    pub fn node<N: Node + Params>(self, name: &str) -> Self {
        self.node_from(name, |node: N| Ok(node))
    }

    /// Adds a node model that is made from separate parameters.
    pub fn node_from<P: Params, N: Node>(
        mut self,
        name: &str,
        make: impl Fn(P) -> Result<N, Fault> + Send + Sync + 'static,
    ) -> Self {
        self.nodes.add::<P>(name, move |keys, setup| {
            let node = make(keys.read(setup.document())?)?;
            node.check()?;
            Ok(Box::new(node))
        });
        self
    }

    /// Adds a node model that is a host running this application.
    pub fn app<A: App + Params>(self, name: &str) -> Self {
        self.node_from(name, |app: A| {
            Ok(app.check().map(|()| Host::new().with_app(app))?)
        })
    }

    /// Adds a node model that is a switch running this forwarder.
    pub fn forwarder<F: Forwarder + Params>(self, name: &str) -> Self {
        self.node_from(name, |forwarder: F| {
            forwarder.check()?;
            Ok(Switch::default().with_forwarder(forwarder))
        })
    }

    /// Adds a queue discipline. Each port's queue is read anew from the scenario.
    pub fn queue<Q: Queue + Params>(mut self, name: &str) -> Self {
        self.queues.add::<Q>(name, |keys, setup| {
            keys.read::<Q>(setup.document())?.check()?;
            let document = Arc::clone(setup.document());
            Ok(Discipline::new(move || {
                keys.read::<Q>(&document)
                    .expect("these keys were read before")
            }))
        });
        self
    }

    /// Adds a queue discipline that is made from separate parameters.
    pub fn queue_from<P: Params>(
        mut self,
        name: &str,
        make: fn(P, &Setup) -> Result<Discipline, Fault>,
    ) -> Self {
        self.queues.add::<P>(name, move |keys, setup| {
            make(keys.read(setup.document())?, setup)
        });
        self
    }

    /// Adds a congestion control. Each flow gets a copy.
    pub fn congestion_control<C: CongestionControl + Clone + Sync + Params>(
        self,
        name: &str,
    ) -> Self {
        self.congestion_control_from(name, |control: C| Ok(control))
    }

    /// Adds a congestion control that is made from separate parameters.
    pub fn congestion_control_from<P: Params, C: CongestionControl + Clone + Sync + 'static>(
        mut self,
        name: &str,
        make: impl Fn(P) -> Result<C, Fault> + Send + Sync + 'static,
    ) -> Self {
        self.controls.add::<P>(name, move |keys, setup| {
            let control = make(keys.read(setup.document())?)?;
            control.check()?;
            Ok(control.into())
        });
        self
    }

    /// Adds a way to route.
    pub fn routing<R: Routing + Params>(mut self, name: &str) -> Self {
        self.routings.add::<R>(name, |keys, setup| {
            let routing: R = keys.read(setup.document())?;
            Ok(Box::new(|internet| internet.routing = Box::new(routing)))
        });
        self
    }

    /// Adds a way to route by messages between the nodes.
    pub fn routing_protocol<P: RoutingProtocol + Params>(mut self, name: &str) -> Self {
        self.routings.add::<P>(name, |keys, setup| {
            let protocol: P = keys.read(setup.document())?;
            protocol.check()?;
            Ok(Box::new(|internet| internet.route_by(protocol)))
        });
        self
    }

    /// Adds a type of traffic.
    pub fn traffic<T: TrafficModel + Params>(mut self, name: &str) -> Self {
        self.traffics.add::<T>(name, |keys, setup| {
            let model: T = keys.read(setup.document())?;
            Ok(Box::new(|setup| model.flows(setup)))
        });
        self
    }

    /// Adds a transport that collectives and flow files can name.
    pub(crate) fn add_transport<T: TransportModel + Params>(&mut self, name: &str) {
        self.transports.add::<T>(name, |keys, setup| {
            keys.read::<T>(setup.document())?.transport(setup)
        });
    }

    /// Adds a distribution of flow sizes.
    pub fn sizes<S: SizesModel + Params>(mut self, name: &str) -> Self {
        self.sizes.add::<S>(name, |keys, setup| {
            keys.read::<S>(setup.document())?.distribution(setup)
        });
        self
    }

    /// Adds a topology generator or reader.
    pub fn topology<T: TopologyModel + Params>(mut self, name: &str) -> Self {
        self.topologies.add::<T>(name, |keys, setup| {
            let model: T = keys.read(setup.document())?;
            Ok(Box::new(|blueprint| model.build(blueprint)))
        });
        self
    }
}
