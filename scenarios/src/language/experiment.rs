//! A network with its routes and traffic, ready to run.

use crate::input::InputError;
use crate::language::find_node;
use crate::output::Results;
use crate::output::link_labels::LinkLabels;
use crate::output::provenance::Provenance;
use crate::output::record::Recorder;
use crate::output::results::folder::Folder;
use paceline_core::engine::Share;
use paceline_core::model::Network;
use paceline_core::units::{NodeId, NodeRange};
use paceline_models::internet::{Installed, Internet, TrafficError};
use paceline_models::results::Accounts;
use paceline_sync::RunError;
use paceline_sync::mpi::Ranks;
use paceline_sync::run::{Finished, Observer, Options};

/// A network with its routes and traffic, from a [`Scenario`](crate::language::Scenario) or from code.
pub struct Experiment {
    /// How it will be run. Nothing here changes the results.
    pub options: Options,
    pub(crate) network: Network,
    pub(crate) installed: Installed,
    pub(crate) provenance: Provenance,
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
        let Self {
            options,
            network,
            mut installed,
            provenance,
        } = self;
        let temporary = || (!provenance.recordings.is_empty()).then(Folder::temporary);
        let mut folder = folder
            .map(Ok)
            .or_else(temporary)
            .transpose()
            .map_err(RunError::Recording)?;
        let link_labels = match provenance.recordings.probes.is_empty() {
            true => LinkLabels::default(),
            false => LinkLabels::new(network.topology(), &provenance.links),
        };
        let simulate = |observer: &mut dyn Observer| match ranks.as_deref_mut() {
            Some(ranks) => paceline_sync::run::run_among(ranks, network, &options, observer),
            None => paceline_sync::run::run(network, &options, observer),
        };
        let own_view = installed.clone();
        let (finished, recorder): (Result<Finished, _>, _) = match &mut folder {
            Some(folder) => {
                let mut recorder = Recorder::new(
                    &provenance.recordings,
                    &link_labels,
                    &own_view,
                    folder,
                    observer,
                );
                let finished = simulate(&mut recorder);
                recorder.take_error().map_err(RunError::Recording)?;
                (finished, Some(recorder))
            }
            None => (simulate(observer), None),
        };
        let mut finished = finished?;
        if let Some(ranks) = ranks {
            for (accounts, share) in
                (1..ranks.count()).map(|rank| ranks.take::<(Accounts, Share)>(rank))
            {
                installed.absorb(accounts);
                finished.outcome.absorb(share);
            }
        }
        let outcome = &finished.outcome;
        let finish = |recorder: Recorder| {
            recorder.finish(
                installed.end_time(outcome),
                outcome.stopped_at.is_some(),
                &outcome.topology,
            )
        };
        recorder
            .map_or(Ok(()), finish)
            .map_err(RunError::Recording)?;
        Ok(Results::new(finished, installed, provenance, folder))
    }
}
