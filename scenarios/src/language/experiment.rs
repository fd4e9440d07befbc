//! A network with its routes and traffic, ready to run.

use crate::input::InputError;
use crate::language::find_node;
use crate::output::Results;
use crate::output::link_labels::LinkLabels;
use crate::output::provenance::Provenance;
use crate::output::record::{Recorder, Recording, Subjects};
use crate::output::results::folder::Folder;
use paceline_core::engine::Share;
use paceline_core::model::Network;
use paceline_core::units::{NodeId, NodeRange};
use paceline_models::internet::{Installed, Internet, TrafficError};
use paceline_models::results::Accounts;
use paceline_sync::RunError;
use paceline_sync::mpi::Ranks;
use paceline_sync::run::{Finished, Observer, Options, Run};

/// A network with its routes and traffic, from a [`Scenario`](crate::language::Scenario) or from code.
pub struct Experiment {
    /// How it will be run. Nothing here changes the results.
    pub options: Options,
    pub(crate) network: Network,
    pub(crate) installed: Installed,
    pub(crate) provenance: Provenance,
    keeps_series: bool,
}

impl Experiment {
    /// Puts routes and traffic on a network. For one without hosts, pass `Internet::default()`.
    pub fn new(mut network: Network, internet: Internet) -> Result<Self, TrafficError> {
        let installed = internet.install(&mut network)?;
        Ok(Self {
            options: Options::default(),
            network,
            installed,
            provenance: Provenance::default(),
            keeps_series: false,
        })
    }

    /// The network.
    pub fn network(&self) -> &Network {
        &self.network
    }

    /// The network with its routes and traffic in place, for a program that drives the engines itself.
    pub fn into_network(self) -> Network {
        self.network
    }

    /// The routes.
    pub fn routes(&self) -> &dyn paceline_models::routing::Routes {
        self.installed.routes()
    }

    /// What was assumed where the scenario or its files are silent.
    pub fn assumptions(&self) -> &[String] {
        &self.provenance.assumptions
    }

    /// What the scenario asks for that may not be what was meant.
    pub fn notes(&self) -> &[String] {
        &self.provenance.notes
    }

    /// Keeps the logs of a node or a group, or with `all` of every node. They go to the observer.
    pub fn enable_logs(&mut self, name: &str) -> Result<(), InputError> {
        let names = self.network.topology().names();
        let all = NodeRange {
            first: NodeId(0),
            count: names.count(),
        };
        let nodes = if name == "all" {
            all
        } else {
            find_node(names, name).map_err(InputError::new)?
        };
        self.network.enable_logs(nodes);
        Ok(())
    }

    /// The same experiment, whose results will have a history of its traffics, ranks and ports for the report.
    pub fn with_history(mut self) -> Self {
        self.installed.keep_history(&mut self.network);
        self
    }

    /// The same experiment, whose results will have its series in memory, with the points that models plot.
    pub fn with_series(mut self) -> Self {
        self.keeps_series = true;
        self
    }

    /// The same experiment on so many engines.
    pub fn on_engines(mut self, engines: usize) -> Self {
        self.options.engines = paceline_sync::run::Engines::Count(engines);
        self
    }

    /// Runs it.
    pub fn run(self) -> Result<Results, RunError> {
        self.run_observed(&mut ())
    }

    /// Runs it, and hands progress, logs and the points of time series to an observer.
    pub fn run_observed(self, observer: &mut dyn Observer) -> Result<Results, RunError> {
        self.run_into(None, observer, None)
    }

    /// Runs this rank's part of it. Every rank must have built the same, and rank 0 gets the results and the records.
    ///
    /// The results have the final state only of the models that ran on rank 0.
    pub fn run_among(
        self,
        ranks: &mut dyn Ranks,
        observer: &mut dyn Observer,
    ) -> Result<Option<Results>, RunError> {
        match ranks.rank() {
            0 => self.run_into(None, observer, Some(ranks)).map(Some),
            _ => self.assist(ranks, observer).map(|()| None),
        }
    }

    /// Runs the part of a rank other than 0.
    pub(crate) fn assist(
        self,
        ranks: &mut dyn Ranks,
        observer: &mut dyn Observer,
    ) -> Result<(), RunError> {
        let outcome =
            paceline_sync::run::run_among(ranks, self.network, &self.options, observer)?.outcome;
        ranks.give(&(self.installed.accounts(&outcome), outcome.into_share()));
        Ok(())
    }

    /// Runs it, alone or as rank 0, and writes what it records into a folder, or else into a temporary one.
    pub(crate) fn run_into(
        self,
        folder: Option<Folder>,
        observer: &mut dyn Observer,
        mut ranks: Option<&mut dyn Ranks>,
    ) -> Result<Results, RunError> {
        let (run, mut books) = self.begin(folder, ranks.as_deref_mut().map(|it| it as _))?;
        let finish = |observer: &mut dyn Observer| {
            run.complete(observer, ranks.as_deref_mut().map(|it| it as _))
        };
        let mut finished = books.recording(observer, finish)?;
        if let Some(ranks) = ranks {
            for (accounts, share) in
                (1..ranks.count()).map(|rank| ranks.take::<(Accounts, Share)>(rank))
            {
                books.installed.absorb(accounts);
                finished.outcome.absorb(share);
            }
        }
        books.into_results(finished)
    }

    /// Puts its nodes on engines.
    pub(crate) fn begin(
        self,
        folder: Option<Folder>,
        ranks: Option<&mut dyn Ranks>,
    ) -> Result<(Run, Bookkeeping), RunError> {
        let plan = &self.provenance.recordings;
        let link_labels = match plan.probes.is_empty() {
            true => LinkLabels::default(),
            false => LinkLabels::new(self.network.topology(), &self.provenance.links),
        };
        let records = folder.is_some() || !plan.is_empty() || self.keeps_series;
        let books = Bookkeeping {
            recorder: records.then(|| Recorder::new(plan, link_labels, folder, self.keeps_series)),
            installed: self.installed,
            provenance: self.provenance,
        };
        Ok((Run::new(self.network, &self.options, ranks)?, books))
    }
}

/// What goes with a run's engines from its start until it has results.
pub(crate) struct Bookkeeping {
    pub installed: Installed,
    pub provenance: Provenance,
    recorder: Option<Recorder>,
}

impl Bookkeeping {
    /// Runs a stretch, and writes what it records.
    pub fn recording<T>(
        &mut self,
        observer: &mut dyn Observer,
        run: impl FnOnce(&mut dyn Observer) -> Result<T, RunError>,
    ) -> Result<T, RunError> {
        let Some(recorder) = &mut self.recorder else {
            return run(observer);
        };
        let outcome = run(&mut Recording {
            recorder,
            plan: &self.provenance.recordings,
            installed: &self.installed,
            observer,
        });
        recorder.take_error().map_err(RunError::Recording)?;
        outcome
    }

    pub fn into_results(self, finished: Finished) -> Result<Results, RunError> {
        let outcome = &finished.outcome;
        let subjects = Subjects {
            plan: &self.provenance.recordings,
            installed: &self.installed,
            topology: &outcome.topology,
        };
        let finish = |recorder: Recorder| {
            let end = self.installed.end_time(outcome);
            recorder.finish(end, outcome.stopped_at.is_some(), subjects)
        };
        let recorded = self.recorder.map_or(Ok((None, None)), finish);
        let (folder, series) = recorded.map_err(RunError::Recording)?;
        Ok(Results::new(
            finished,
            self.installed,
            self.provenance,
            folder,
            series,
        ))
    }
}
