//! The results of a run, as values and as files.

pub(crate) mod claim;
pub(crate) mod conditions;
pub(crate) mod files;
pub(crate) mod folder;
pub(crate) mod history;
pub(crate) mod links;
pub(crate) mod rows;
pub(crate) mod slowest;
pub(crate) mod stored;
pub(crate) mod summary;
pub(crate) mod text;
mod troubles;

pub use files::Destination;
pub use links::{LinkFigures, LinksSummary};
pub use summary::{MetricValue, RunSummary};

use crate::input::InputError;
use crate::output::expect;
use crate::output::figures::Figures;
use crate::output::provenance::{Provenance, remarks};
use crate::output::tables::DataTable;
use folder::Folder;
use paceline_core::engine::Outcome;
use paceline_core::model::Node;
use paceline_core::stats::{Distribution, Summary};
use paceline_core::units::{NodeId, Side, Time};
use paceline_models::app::App;
use paceline_models::host::Host;
use paceline_models::internet::Installed;
use paceline_models::results::FlowResult;
use paceline_models::switch::{Forwarder, Switch};
use paceline_sync::control::{EngineStats, History};
use paceline_sync::run::Finished;
use std::time::Duration;

/// The version of the result files' format.
pub(crate) const FORMAT: u32 = 1;

/// All that a run has shown.
pub struct Results {
    /// The figures of `summary.json`.
    pub summary: RunSummary,
    /// Each link's statistics, the models' metrics, and every node's final state.
    pub outcome: Outcome,
    /// How each engine spent its time. This alone depends on the machine.
    pub engines: Vec<EngineStats>,
    /// The same over time, and the moves of nodes between engines.
    pub history: History,
    /// The traffics' samples: the traffic, the figure and its distribution.
    samples: Vec<(String, &'static str, Distribution)>,
    /// The files that were written during the run.
    pub(crate) folder: Option<Folder>,
    /// The series, if they were kept in memory too.
    series: Option<DataTable>,
    end: Time,
    installed: Installed,
    pub(crate) provenance: Provenance,
    step: Time,
    wall: Duration,
}

impl Results {
    pub(crate) fn new(
        finished: Finished,
        installed: Installed,
        mut provenance: Provenance,
        folder: Option<Folder>,
        series: Option<DataTable>,
    ) -> Self {
        let Finished {
            outcome,
            engines,
            history,
            step,
            setup,
            wall,
        } = finished;
        provenance.setup += setup;
        let end = installed.end_time(&outcome);
        let mut samples = Vec::new();
        let traffic = installed.traffic_samples(&outcome).map(|traffic| {
            samples.extend(
                traffic
                    .distributions
                    .map(|(figure, distribution)| (traffic.name.to_owned(), figure, distribution)),
            );
            (traffic.name.to_owned(), traffic.result)
        });
        Self {
            summary: RunSummary::new(&outcome, &installed, traffic.collect(), end),
            history,
            samples,
            folder,
            series,
            outcome,
            engines,
            end,
            installed,
            provenance,
            step,
            wall,
        }
    }

    /// The duration, or without one the time at which the last traffic finished.
    pub fn end_time(&self) -> Time {
        self.end
    }

    pub(crate) fn installed(&self) -> &Installed {
        &self.installed
    }

    /// Every flow that was offered.
    pub fn flows(&self) -> impl Iterator<Item = FlowResult<'_>> {
        self.installed.flows(&self.outcome)
    }

    /// The final state of every node whose model is an `N`.
    pub fn nodes<N: Node>(&self) -> impl Iterator<Item = (NodeId, &N)> {
        self.outcome.models()
    }

    /// The final state of every application that is an `A`.
    pub fn apps<A: App>(&self) -> impl Iterator<Item = (NodeId, &A)> {
        self.nodes::<Host>()
            .filter_map(|(node, host)| Some((node, host.app()?)))
    }

    /// The final state of every switch, and of that part of each router.
    pub fn switches(&self) -> impl Iterator<Item = (NodeId, &Switch)> {
        let switch_of = |node| {
            self.outcome
                .model(node)
                .or_else(|| self.outcome.model::<Host>(node)?.switch())
        };
        self.outcome
            .topology
            .nodes()
            .filter_map(move |node| Some((node, switch_of(node)?)))
    }

    /// The final state of every forwarder that is an `F`.
    pub fn forwarders<F: Forwarder>(&self) -> impl Iterator<Item = (NodeId, &F)> {
        self.switches()
            .filter_map(|(node, switch)| Some((node, switch.forwarder()?)))
    }

    /// The total of a counter that models recorded; zero if none did.
    pub fn counter(&self, name: &str) -> u64 {
        self.outcome
            .metrics
            .counters
            .get(name)
            .copied()
            .unwrap_or(0)
    }

    /// The figures of a distribution or a series that models recorded, by its name with its unit's ending.
    pub fn distribution(&self, name: &str) -> Option<Summary> {
        let metrics = &self.outcome.metrics;
        metrics
            .distributions
            .get(name)
            .or(metrics.series.get(name))?
            .summary()
    }

    /// The figures of one direction of a link, as links.csv has them.
    pub fn link_figures(&self, link: paceline_core::units::LinkId, side: Side) -> LinkFigures {
        LinkFigures::new(&self.outcome, &self.installed, link, side, self.end)
    }

    /// Every figure of the summary, and those of the named links that are wanted.
    pub(crate) fn figures(&self, wants_link: impl Fn(&str) -> bool) -> Figures {
        let links = self
            .provenance
            .links
            .iter()
            .filter(|(name, _)| wants_link(name));
        let links = links.flat_map(|(name, link)| {
            LinkFigures::flatten(
                name,
                Side::BOTH.map(|side| serde_json::json!(self.link_figures(*link, side))),
            )
        });
        self.summary.figures().into_iter().chain(links).collect()
    }

    /// What was assumed where the scenario is silent, and what may not be as it was meant, a line for each.
    pub fn remarks(&self) -> Vec<String> {
        remarks(&self.provenance.assumptions, &self.notes()).collect()
    }

    /// The scenario's notes, and those that only its run could give.
    fn notes(&self) -> Vec<String> {
        let early = self.provenance.notes.iter().cloned();
        early.chain(self.late_notes()).collect()
    }

    /// What is wrong with it: flows that have stalled, and expectations that do not hold.
    pub fn troubles(&self) -> Result<Vec<String>, InputError> {
        Ok(expect::troubles(self.stalls(), self.expectations()?))
    }
}
