//! The results of a run, as values and as files.

pub(crate) mod files;
pub(crate) mod folder;
mod stalls;
mod summary;
pub(crate) mod text;

pub use summary::{Metric, RunSummary};

use crate::experiment::Provenance;
use crate::{App, EngineStats, FlowResult, Host, Installed, Node, NodeId, Outcome, Summary, Time};
use paceline_sync::Finished;
use std::io;
use std::path::Path;
use std::time::Duration;

/// The version of the result files' format.
const FORMAT: u32 = 1;

/// All that a run has shown.
pub struct Results {
    /// The figures of `summary.json`.
    pub summary: RunSummary,
    /// Each link's statistics, the models' metrics, and every node's final state.
    pub outcome: Outcome,
    /// How each engine spent its time. This alone depends on the machine.
    pub engines: Vec<EngineStats>,
    end: Time,
    installed: Installed,
    provenance: Provenance,
    step: Time,
    wall: Duration,
}

impl Results {
    pub(crate) fn new(finished: Finished, installed: Installed, mut provenance: Provenance) -> Self {
        let Finished { outcome, engines, step, setup, wall } = finished;
        provenance.setup += setup;
        let end = installed.end_time(&outcome);
        Self {
            summary: RunSummary::new(&outcome, &installed, end),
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
        self.nodes::<Host>().filter_map(|(node, host)| Some((node, host.app()?)))
    }

    /// The total of a counter that models recorded; zero if none did.
    pub fn counter(&self, name: &str) -> u64 {
        self.outcome.metrics.counters.get(name).copied().unwrap_or(0)
    }

    /// The figures of a distribution or a series that models recorded, by its name with its unit's ending.
    pub fn distribution(&self, name: &str) -> Option<Summary> {
        let metrics = &self.outcome.metrics;
        metrics.distributions.get(name).or(metrics.series.get(name))?.summary()
    }

    /// Writes the result files into a folder that holds no earlier results.
    pub fn write(&self, folder: impl AsRef<Path>) -> io::Result<()> {
        self.write_into(folder::Folder::claim(folder.as_ref(), false)?)
    }
}
