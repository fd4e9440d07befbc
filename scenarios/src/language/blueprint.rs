//! A network while a scenario is being turned into it.

use crate::input::document::{Document, Place};
use crate::input::suggest::unknown;
use crate::input::wording::counted;
use crate::input::{Fault, Part, limits};
use crate::language::registry::{Entry, Keys};
use crate::language::{LinkSettings, Named, NodeKind, Offer, Settled, Setup};
use crate::output::provenance::ForwardingDelay;
use paceline_core::model::{AnyNode, Network};
use paceline_core::network::{Cloud, Link};
use paceline_core::random::Stream;
use paceline_core::units::{Invalid, LinkId, NodeId, NodeRange};
use paceline_models::fluid::{Fidelity, FlowLinks};
use paceline_models::internet::Internet;
use paceline_models::routing::{Lattice, Layout, Metric, Role, Structure, Tier, Tiers};
use paceline_models::switch::Scheduling;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// The settings of a link in both directions, which many links can share.
#[derive(Clone)]
pub struct LinkKind {
    links: [Arc<Link>; 2],
    weights: [u32; 2],
    fidelity: Option<Fidelity>,
}

/// What a topology's `models` key says of one of its groups.
struct Casting {
    key: Place,
    kind: NodeKind,
    used: bool,
}

/// How a group was made: its first node, its model and the model's parameters.
type Recipe<'a> = (NodeId, &'a Entry<Box<dyn AnyNode>>, Keys);

/// The network that a [`TopologyModel`](super::TopologyModel) adds its nodes and links to.
pub struct Blueprint<'a> {
    setup: &'a Setup<'a>,
    pub(crate) network: Network,
    pub(crate) default_link: Settled,
    castings: BTreeMap<&'a str, Casting>,
    recipes: Vec<Recipe<'a>>,
    pub(crate) link_names: BTreeMap<String, Vec<LinkId>>,
    pub(crate) forwarding_delay: ForwardingDelay,
    /// The demand matrix of the topology's file: from, to, and how much.
    pub(crate) demands: Vec<(NodeId, NodeId, f64)>,
    /// What each traffic with a `load` offers.
    pub(crate) offers: Vec<Offer>,
    /// The hosts that jobs have been placed on.
    pub(crate) taken_hosts: BTreeSet<NodeId>,
    /// What shortest paths have least of, unless the scenario says.
    pub(crate) metric: Metric,
    /// Likewise the order in which switches serve classes.
    pub(crate) scheduling: Scheduling,
    /// Where nodes are, for the report's map.
    pub(crate) positions: Vec<(NodeId, (f64, f64))>,
    /// How many processes will share the run.
    ranks: usize,
    /// It ends with the last link whose weight is not 1.
    weights: Vec<[u32; 2]>,
    structure: Option<Structure>,
    pub(crate) flow_links: FlowLinks,
    /// The node that each number of the topology's file stands for, if it numbers them.
    pub(crate) numbered: Vec<NodeId>,
    /// Routes that the topology's format implies.
    pub(crate) static_routes: Vec<paceline_models::routing::StaticRoute>,
}

impl<'a> Blueprint<'a> {
    pub(crate) fn new(
        setup: &'a Setup<'a>,
        network: Network,
        default_link: Option<Part<LinkSettings>>,
        ranks: usize,
    ) -> Result<Self, Fault> {
        Ok(Self {
            setup,
            network,
            default_link: Settled::read(setup, default_link)?,
            castings: BTreeMap::new(),
            recipes: Vec::new(),
            link_names: BTreeMap::new(),
            forwarding_delay: ForwardingDelay::default(),
            demands: Vec::new(),
            offers: Vec::new(),
            taken_hosts: BTreeSet::new(),
            metric: Metric::default(),
            scheduling: Scheduling::default(),
            positions: Vec::new(),
            ranks,
            weights: Vec::new(),
            structure: None,
            flow_links: FlowLinks::None,
            numbered: Vec::new(),
            static_routes: Vec::new(),
        })
    }

    /// Runs the topology model at `place`.
    pub(crate) fn generate(&mut self, place: Place) -> Result<(), Fault> {
        let job = self
            .setup
            .choose(&self.setup.registry.topologies, place, &["type", "models"])?;
        let models = self
            .setup
            .document()
            .get(place, "models")
            .map(Part::<Named<NodeKind>>::new);
        for (name, key, kind) in self.setup.entries(models)? {
            self.castings.insert(
                name,
                Casting {
                    key,
                    kind: self.setup.read(kind)?,
                    used: false,
                },
            );
        }
        job(self).map_err(|fault| fault.within(place))?;
        match std::mem::take(&mut self.castings)
            .into_iter()
            .find(|(name, casting)| !casting.used && *name != "all")
        {
            Some((name, Casting { key, .. })) => {
                let groups = self
                    .network
                    .topology()
                    .names()
                    .groups()
                    .map(|(group, _)| group);
                Err(Fault::at(
                    key,
                    unknown("group", name, groups.chain(["all"])),
                ))
            }
            None => Ok(()),
        }
    }

    pub(crate) fn finish(self, internet: &mut Internet) -> Network {
        internet.weights = self.weights;
        internet.structure = self.structure;
        internet.metric = self.metric;
        internet.flow_links = self.flow_links;
        self.network
    }

    /// The scenario, for its files and other parts.
    pub fn setup(&self) -> &'a Setup<'a> {
        self.setup
    }

    /// The network so far.
    pub fn network(&self) -> &Network {
        &self.network
    }

    /// A random stream for drawing the topology, which depends only on the seed.
    pub fn stream(&self) -> Stream {
        Stream::named(self.network.seed, &["topology"])
    }

    /// Adds a node. `model` is the one that it has unless the scenario's `models` gives another.
    pub fn node(&mut self, name: &str, model: &str) -> Result<NodeId, Fault> {
        self.cast(name, None, model).map(|nodes| nodes.first)
    }

    /// Adds the nodes `name0`, `name1` and so on, likewise.
    pub fn group(&mut self, name: &str, count: u64, model: &str) -> Result<NodeRange, Fault> {
        limits::check(count, limits::NODES, "nodes")?;
        self.cast(name, Some(count as u32), model)
    }

    fn cast(&mut self, name: &str, count: Option<u32>, model: &str) -> Result<NodeRange, Fault> {
        let chosen = if self.castings.contains_key(name) || model == "switch" {
            name
        } else {
            "all"
        };
        let (kind, key) =
            self.castings
                .get_mut(chosen)
                .map_or((NodeKind::PLAIN, Document::ROOT), |casting| {
                    casting.used = true;
                    (casting.kind, casting.key)
                });
        self.add_nodes(name, count, kind, model, key)
    }

    pub(crate) fn add_nodes(
        &mut self,
        name: &str,
        count: Option<u32>,
        kind: NodeKind,
        model: &str,
        named_at: Place,
    ) -> Result<NodeRange, Fault> {
        Self::check_node_name(name)?;
        let total = self.network.topology().nodes().len() as u64 + u64::from(count.unwrap_or(1));
        limits::check(total, limits::NODES, "nodes")?;
        self.expect_memory([count.unwrap_or(1).into(), 0, 0])?;
        let shelf = &self.setup.registry.nodes;
        let entry = kind.model.map_or_else(
            || Ok(shelf.find(model)?),
            |model| self.setup.find(shelf, model.place),
        )?;
        if let Some(params) = kind.params {
            self.setup.note_params(params.place, entry.schema);
        }
        let keys = kind.keys(named_at);
        let models = (0..count.unwrap_or(1))
            .map(|_| entry.build(keys, self.setup))
            .collect::<Result<_, _>>()?;
        let nodes = self
            .network
            .add_boxed(name, count.is_some(), models)
            .map_err(|error| error.to_string())?;
        if let Some(engine) = kind.engine {
            for node in nodes.iter() {
                self.network.pin(node, engine);
            }
        }
        if let Some([least, most]) = kind
            .drift_ppm
            .map(|drift| drift.clock_rates(self.setup.document()))
            .transpose()?
        {
            Invalid::unless(
                Role::of(&self.network, nodes.first) == Role::Other
                    || self
                        .network
                        .model(nodes.first)
                        .is_some_and(paceline_models::host::Host::has_app),
                "drift_ppm",
                "go with a model of your own, as the built-in ones keep true time",
            )?;
            let mut stream = Stream::named(self.network.seed, &["drift", name]);
            for node in nodes.iter() {
                self.network
                    .set_clock_rate(node, least + (most - least) * stream.uniform())
            }
        }
        self.recipes.push((nodes.first, entry, keys));
        Ok(nodes)
    }

    /// A new copy of a node's model, as it was at the start.
    pub(crate) fn remake(&self, node: NodeId) -> Result<Box<dyn AnyNode>, Fault> {
        let (_, entry, keys) =
            self.recipes[self.recipes.partition_point(|recipe| recipe.0 <= node) - 1];
        entry.build(keys, self.setup)
    }

    /// Lets every node of the scenario reach every other through a cloud.
    pub fn set_cloud(&mut self, cloud: Cloud) {
        self.network.set_cloud(cloud);
    }

    /// The scenario's default link, with `settings` laid over it.
    pub fn link_kind(&self, settings: Option<Part<LinkSettings>>) -> Result<LinkKind, Fault> {
        let settled = Settled::read(self.setup, settings)?;
        self.kind_of([settled.clone(), settled])
    }

    pub(crate) fn kind_of(&self, directions: [Settled; 2]) -> Result<LinkKind, Fault> {
        let directions = directions.map(|settings| settings.over(&self.default_link));
        let [fidelity, other] = directions.each_ref().map(|settings| settings.fidelity);
        Invalid::unless(
            fidelity == other,
            "fidelity",
            "be the same in both directions",
        )?;
        Invalid::unless(
            fidelity != Some(Fidelity::Packet) || self.flow_links != FlowLinks::All,
            "fidelity",
            "not be `packet` on a link while the whole run is at flow level",
        )?;
        let [forward, reverse] = directions.map(Settled::complete);
        let forward = forward?;
        let reverse = reverse?;
        Ok(LinkKind {
            weights: [forward.1, reverse.1],
            fidelity,
            links: [forward.0, reverse.0].map(Arc::new),
        })
    }

    /// Refuses at once to go on, if so many more links would be too many.
    pub fn expect_links(&self, count: u64) -> Result<(), Fault> {
        limits::check(
            count.saturating_add(self.network.topology().links().len() as u64),
            limits::LINKS,
            "links",
        )?;
        self.expect_memory([0, count, 0])
    }

    /// The same if so many more nodes and links, and so many flows, could not fit in memory.
    #[inline]
    pub(crate) fn expect_memory(&self, [nodes, links, flows]: [u64; 3]) -> Result<(), Fault> {
        let topology = self.network.topology();
        Ok(crate::input::memory::check(
            [
                nodes + topology.nodes().len() as u64,
                links + topology.links().len() as u64,
                flows,
            ],
            self.ranks,
        )?)
    }

    /// Joins two nodes.
    pub fn link(&mut self, a: NodeId, b: NodeId, kind: &LinkKind) -> Result<LinkId, Fault> {
        self.expect_links(1)?;
        let link = self
            .network
            .link_unequally(a, b, kind.links.clone())
            .map_err(|error| error.to_string())?;
        match &mut self.flow_links {
            _ if kind.fidelity != Some(Fidelity::Flow) => {}
            FlowLinks::None => self.flow_links = FlowLinks::Some(vec![link]),
            FlowLinks::Some(links) => links.push(link),
            FlowLinks::All => {}
        }
        if kind.weights != [1, 1] {
            self.weights.resize(link.0 as usize, [1, 1]);
            self.weights.push(kind.weights);
        }
        Ok(link)
    }

    pub(crate) fn is_at_flow_level(&self, link: LinkId) -> bool {
        match &self.flow_links {
            FlowLinks::None => false,
            FlowLinks::Some(links) => links.binary_search(&link).is_ok(),
            FlowLinks::All => true,
        }
    }

    /// Gives links a name by which the scenario can refer to them.
    pub fn name_links(&mut self, name: &str, links: Vec<LinkId>) -> Result<(), Fault> {
        match self.link_names.insert(name.to_owned(), links) {
            Some(_) => {
                Err(format!("duplicate name: there is already a link called `{name}`").into())
            }
            None => Ok(()),
        }
    }

    /// Says that the network so far is a tiered fabric, whose routes need no tables.
    pub fn set_tiers(&mut self, tiers: Tiers) {
        let is_switch = |tier: &Tier| Role::of(&self.network, tier.switches.first) == Role::Switch;
        if tiers.tiers.iter().all(is_switch) {
            self.set_layout(Layout::Tiers(tiers));
        }
    }

    /// Says that it is one group of nodes in a lattice, likewise.
    pub fn set_lattice(&mut self, lattice: Lattice) {
        if Role::of(&self.network, NodeId(0)).forwards() {
            self.set_layout(Layout::Lattice(lattice));
        }
    }

    fn set_layout(&mut self, layout: Layout) {
        self.structure = Some(Structure::new(layout, self.network.topology()));
    }

    /// Tells the user what was assumed for so many things, if for any.
    pub(crate) fn note(&mut self, count: usize, noun: &str, rest: &str) {
        if count > 0 {
            self.assume(format!("{} {rest}", counted(count as u64, noun)));
        }
    }

    /// Tells the user of something that had to be assumed.
    pub fn assume(&mut self, assumption: impl Into<String>) {
        self.setup.assume(assumption);
    }
}

/// A generator or a reader of topologies. The type is also its parameters.
pub trait TopologyModel {
    /// Adds the nodes and the links.
    fn build(self, blueprint: &mut Blueprint) -> Result<(), Fault>;
}
