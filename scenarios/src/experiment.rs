//! A network with its routes and traffic, ready to run.

use crate::language::find_node;
use crate::{
    InputError, Installed, Internet, Network, NodeId, NodeRange, Observer, Options, Results, RunError,
    TrafficError,
};
use std::time::Duration;

/// What a scenario adds to the results of its run.
#[derive(Default)]
pub(crate) struct Provenance {
    pub resolved: serde_json::Value,
    pub assumptions: Vec<String>,
    pub setup: Duration,
}

/// A network with its routes and traffic, from a [`Scenario`](crate::Scenario) or from code.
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
        Ok(Self { options: Options::default(), network, installed, provenance: Provenance::default() })
    }

    /// The network.
    pub fn network(&self) -> &Network {
        &self.network
    }

    /// The routes.
    pub fn routes(&self) -> &dyn crate::routing::Routes {
        self.installed.routes()
    }

    /// What was assumed for values that a topology file lacks.
    pub fn assumptions(&self) -> &[String] {
        &self.provenance.assumptions
    }

    /// Keeps the logs of a node or a group, or with `all` of every node. They go to the observer.
    pub fn enable_logs(&mut self, name: &str) -> Result<(), InputError> {
        let names = self.network.topology().names();
        let all = NodeRange { first: NodeId(0), count: names.count() };
        let nodes = if name == "all" { all } else { find_node(names, name).map_err(InputError::new)? };
        self.network.enable_logs(nodes);
        Ok(())
    }

    /// The same experiment on so many engines.
    pub fn on_engines(mut self, engines: usize) -> Self {
        self.options.engines = crate::Engines::Count(engines);
        self
    }

    /// Runs it.
    pub fn run(self) -> Result<Results, RunError> {
        self.run_observed(&mut ())
    }

    /// Runs it, and hands progress, logs and the points of time series to an observer.
    pub fn run_observed(self, observer: &mut dyn Observer) -> Result<Results, RunError> {
        let finished = paceline_sync::run(self.network, &self.options, observer)?;
        Ok(Results::new(finished, self.installed, self.provenance))
    }
}
