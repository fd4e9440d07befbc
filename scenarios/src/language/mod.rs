//! The scenario language: its keys, and how a checked scenario becomes a network.

pub(crate) mod axes;
pub(crate) mod bandwidth_delay;
pub(crate) mod blueprint;
pub(crate) mod events;
pub(crate) mod experiment;
mod link_names;
mod links;
mod nodes;
mod overload;
mod record;
pub(crate) mod registry;
mod routing;
pub(crate) mod scenario;
pub(crate) mod schema;
mod setup;
mod switches;
mod traffic;
pub(crate) mod traffic_setup;
mod wire;

pub use experiment::Experiment;
pub use links::LinkSettings;
pub(crate) use links::Settled;
pub use nodes::Nodes;
pub(crate) use nodes::{NodeKind, find as find_node};
pub(crate) use overload::Offer;
pub use registry::{Params, Registry};
pub use scenario::Scenario;
pub(crate) use setup::Named;
pub use setup::{Choice, Control, File, QueueChoice, Setup, SizesChoice, TransportChoice};

use crate::input::document::Document;
use crate::input::{Fault, Part};
use crate::language::blueprint::Blueprint;
use crate::output::expect::{Bounds, ExpectSpec};
use crate::output::provenance::{Provenance, note_late_events};
use paceline_core::model::Network;
use paceline_core::units::{Invalid, Time};
use paceline_models::fluid::{Fidelity, FlowLinks};
use paceline_models::internet::Internet;
use paceline_models::results::Level;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use setup::{RoutingChoice, TopologyChoice, TrafficChoice};
use std::sync::Arc;
use std::time::Instant;

/// A network, its traffic, and what happens to them.
#[derive(Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Top {
    /// Fixes every random draw.
    seed: u64,
    /// When the run ends. It may be left out if all traffic ends by itself.
    duration: Option<Time>,
    /// When counters and statistics start. It never changes what is simulated.
    warmup: Time,
    /// Whether the run simulates packets, or only how flows share links, which is far quicker.
    fidelity: Fidelity,
    /// What applies where nothing else is said.
    defaults: Defaults,
    /// Makes nodes and links from a generator or a file.
    topology: Option<Part<Choice<TopologyChoice>>>,
    /// Nodes and groups of nodes, by name.
    nodes: Option<Part<Named<nodes::NodeSpec>>>,
    /// Links between nodes.
    links: Vec<Part<links::LinkSpec>>,
    /// How packets find their way.
    routing: Option<Part<Choice<RoutingChoice>>>,
    /// Traffic, by name.
    traffic: Option<Part<Named<Choice<TrafficChoice>>>>,
    /// What happens to links and nodes during the run.
    events: Vec<Part<events::EventSpec>>,
    /// Time series, packet traces and captures.
    record: Vec<Part<record::RecordSpec>>,
    /// Bounds that the run's figures must keep.
    expect: Vec<Part<ExpectSpec>>,
    /// For `sim sweep`: paths as `--set` takes them, each with its values.
    sweep: Option<Part<Named<crate::language::axes::Values>>>,
    /// How long a signal between nodes takes: a model's own, or word for a flow that waits for another.
    signal_delay: Option<Time>,
    /// How engines keep in step. It never changes the results.
    sync: Synchronisation,
}

impl Default for Top {
    fn default() -> Self {
        Self {
            seed: 1,
            duration: None,
            warmup: Time::ZERO,
            fidelity: Fidelity::Packet,
            defaults: Defaults::default(),
            topology: None,
            nodes: None,
            links: Vec::new(),
            routing: None,
            traffic: None,
            events: Vec::new(),
            record: Vec::new(),
            expect: Vec::new(),
            sweep: None,
            signal_delay: None,
            sync: Synchronisation::default(),
        }
    }
}

#[derive(Default, Deserialize, JsonSchema)]
struct Defaults {
    /// The settings of every link.
    link: Option<Part<LinkSettings>>,
    /// The settings of every switch: a shared buffer, and what goes with it.
    switch: Option<Part<switches::SwitchSettings>>,
    /// The settings of every host and router.
    host: Option<HostSettings>,
}

#[derive(Deserialize, JsonSchema)]
struct HostSettings {
    /// Whether TCP has a little seeded timing noise, as it does by default. Without it, exact phases can lock flows out.
    noise: Option<bool>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default)]
struct Synchronisation {
    /// Whether the controller slows fast engines with step delays.
    pacing: bool,
    /// Whether nodes move from an engine that keeps holding the others back.
    rebalance: bool,
}

impl Default for Synchronisation {
    fn default() -> Self {
        Self {
            pacing: true,
            rebalance: true,
        }
    }
}

pub(crate) fn build(
    scenario: &Scenario,
    registry: &Registry,
    ranks: usize,
) -> Result<Experiment, Fault> {
    bandwidth_delay::build(&scenario.document, |document| {
        build_plain(document, scenario, registry, ranks)
    })
}

fn build_plain(
    document: &Arc<Document>,
    scenario: &Scenario,
    registry: &Registry,
    ranks: usize,
) -> Result<Experiment, Fault> {
    let started = Instant::now();
    let setup = Setup::new(document, &scenario.files, registry);
    let top: Top = document.read(Document::ROOT)?;
    Invalid::unless(
        top.duration != Some(Time::ZERO),
        "duration",
        "be above zero",
    )?;
    Invalid::unless(
        top.duration.is_none_or(|duration| top.warmup < duration),
        "warmup",
        "be less than the duration",
    )?;
    let mut network = Network::new();
    network.seed = top.seed;
    network.duration = top.duration;
    network.warmup = top.warmup;

    if let Some(delay) = top.signal_delay {
        network.allow_signals(delay);
    }

    let mut blueprint = Blueprint::new(&setup, network, top.defaults.link, ranks)?;
    if top.fidelity == Fidelity::Flow {
        blueprint.flow_links = FlowLinks::All;
    }
    crate::language::axes::check_shape(document, top.sweep.map(|sweep| sweep.place))?;
    top.topology
        .map(|topology| blueprint.generate(topology.place))
        .transpose()?;
    for (name, key, spec) in setup.entries(top.nodes)? {
        nodes::add(&mut blueprint, name, key, spec)?;
    }
    if blueprint.network.topology().nodes().len() == 0 {
        return Err("the scenario has no nodes: give it `nodes` or a `topology`".into());
    }
    top.links
        .iter()
        .try_for_each(|&link| links::add(&mut blueprint, link))?;
    let events = events::apply(&mut blueprint, &top.events)?;
    if let Some(node) = blueprint.network.endless_node() {
        let name = blueprint.network.topology().names().of(node);
        return Err(format!(
            "the scenario needs a `duration`, as the model of `{name}` may go on for ever"
        )
        .into());
    }

    let mut internet = Internet {
        intact_latencies: scenario.intact_latencies.clone().unwrap_or_default(),
        ..Internet::default()
    };
    routing::configure(&blueprint, top.routing, &mut internet)?;
    let traffics = setup.entries(top.traffic)?;
    traffic::add_all(&mut blueprint, &traffics, &mut internet)?;
    internet.noise = top
        .defaults
        .host
        .and_then(|host| host.noise)
        .unwrap_or(true);
    let switch = top.defaults.switch;
    let switches = switches::apply(&mut blueprint, switch, &mut internet)
        .map_err(|fault| fault.within(switch.map_or(Document::ROOT, |part| part.place)))?;
    let recordings = record::plan(&mut blueprint, &top.record, &mut internet)?;
    let single = |(name, links): (&String, &Vec<_>)| {
        if let [link] = links[..] {
            Some((name.clone(), link))
        } else {
            None
        }
    };
    let links = Vec::from_iter(blueprint.link_names.iter().filter_map(single));
    let link_groups = std::mem::take(&mut blueprint.link_names);
    let forwarding_delay = std::mem::take(&mut blueprint.forwarding_delay);
    let positions = std::mem::take(&mut blueprint.positions);
    let names = Vec::from_iter(traffics.iter().map(|traffic| traffic.0));
    let bounds = Bounds::read(
        document,
        &top.expect,
        &names,
        &Vec::from_iter(links.iter().map(|link| &link.0)),
    )?;
    let offers = std::mem::take(&mut blueprint.offers);
    let network = blueprint.finish(&mut internet);
    let mut experiment = Experiment::new(network, internet).map_err(|error| {
        let named = traffics.iter().find(|(name, ..)| *name == error.traffic);
        let place = named
            .map(|&(_, key, _)| key)
            .or(document.get(Document::ROOT, "fidelity"));
        Fault::at(place.unwrap_or(Document::ROOT), error)
    })?;
    switches.finish(&mut experiment, &setup)?;
    match experiment.installed.level() {
        Level::Packet => {}
        Level::Mixed if experiment.installed.fluid_flow_count() > 0 => {}
        Level::Mixed => setup.note("all flows go as packets, as none has `fidelity: flow` on its whole path"),
        Level::Flow => setup.assume(
            "flows share links by max-min fairness, as `fidelity: flow` has no queues, buffers, marks, PFC or congestion control",
        ),
    }
    if let Some(delay) = experiment.installed.assumed_signal_delay {
        setup.assume(format!(
            "word between flows that wait for each other takes {delay}, as there is no `signal_delay`"
        ));
    }
    overload::note(&offers, &experiment, &setup);
    if let Some(note) = top
        .duration
        .and_then(|duration| note_late_events(&events, duration))
    {
        setup.note(note);
    }
    experiment.options.pacing = top.sync.pacing;
    experiment.options.rebalance = top.sync.rebalance;
    if let Some(around) = registry.around_engine {
        experiment.options.around_engine = around;
    }
    let resolved = setup.resolved();
    let name = document.name().to_owned();
    let inputs = setup.inputs.take();
    experiment.provenance = Provenance {
        resolved,
        assumptions: setup.assumptions.take(),
        notes: setup.notes.take(),
        events,
        sets: document
            .sets()
            .filter(|set| *set != "sweep=null")
            .map(String::from)
            .collect(),
        setup: started.elapsed(),
        name,
        inputs,
        links,
        link_groups,
        forwarding_delay,
        positions,
        recordings,
        bounds,
    };
    Ok(experiment)
}
