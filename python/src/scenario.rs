//! A scenario with its models, and the three ways to simulate it.

use crate::errors::{failure, input, mistake, refused};
use crate::models::Models;
use crate::results::{RunResults, SweepResults};
use crate::steered::Run;
use crate::watch::Watch;
use paceline::output::{Destination, cannot_write};
use paceline::study::{SweepError, SweepOptions};
use paceline::{Engines, Experiment};
use pyo3::prelude::*;
use pyo3::types::PyType;
use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::PathBuf;

fn engines_of(text: &str) -> PyResult<Engines> {
    let engines = text.parse();
    engines.map_err(|why| mistake(format!("`engines` is {text}: {why}")))
}

#[pyclass(frozen, module = "paceline._native")]
pub struct Scenario {
    scenario: paceline::Scenario,
    models: Models,
}

impl Scenario {
    fn build(&self, engines: &str, history: bool) -> PyResult<Experiment> {
        let engines = engines_of(engines)?;
        let built = self.scenario.build(self.models.registry());
        let built = built.map_err(|error| self.models.with_cause(input(error)));
        let mut experiment = built?.with_series();
        experiment.options.engines = engines;
        Ok(match history {
            true => experiment.with_history(),
            false => experiment,
        })
    }
}

#[pymethods]
impl Scenario {
    /// It is read from the file, or without one from the text.
    #[new]
    fn new(
        file: Option<PathBuf>,
        text: &str,
        sets: Vec<String>,
        files: BTreeMap<String, String>,
        nodes: Vec<(String, Py<PyType>)>,
        controls: Vec<(String, Py<PyType>)>,
    ) -> PyResult<Self> {
        let mut scenario = match file {
            Some(file) => paceline::Scenario::load(file),
            None => paceline::Scenario::parse(text),
        }
        .map_err(input)?;
        for set in &sets {
            scenario = scenario.set(set).map_err(input)?;
        }
        for (name, text) in &files {
            scenario = scenario.with_file(name, text);
        }
        let models = Models::new(nodes, controls);
        Ok(Self { scenario, models })
    }

    /// Returns the results, and the exception that has cut them short if any has.
    fn run(
        &self,
        py: Python,
        engines: &str,
        history: bool,
        out: Option<PathBuf>,
        replace: bool,
        show: Option<Py<PyAny>>,
    ) -> PyResult<(RunResults, Option<PyErr>)> {
        let claim = |path: PathBuf| match Destination::claim(&path, replace) {
            Ok(destination) => Ok((destination, path)),
            Err(error) => Err(mistake(cannot_write(&path, error))),
        };
        let out = out.map(claim).transpose()?;
        py.detach(|| {
            let experiment = self.build(engines, history)?;
            let mut watch = Watch::new(&self.models, show.as_ref(), experiment.network().duration);
            let results = experiment.run_observed(&mut watch);
            let results = results.map_err(|error| self.models.with_cause(failure(error)))?;
            if let Some((destination, path)) = out {
                let written = results.write_to(destination);
                written.map_err(|error| failure(cannot_write(&path, error)))?;
            }
            Ok((results.into(), watch.interruption))
        })
    }

    /// The names of the models that nothing which was built has used.
    fn unused_models(&self) -> Vec<String> {
        self.models.unused()
    }

    fn start(&self, py: Python, engines: &str, history: bool) -> PyResult<Run> {
        let run = py.detach(|| self.build(engines, history)?.start().map_err(refused))?;
        Ok(Run::new(run, self.models.clone()))
    }

    /// Returns the results, and the exception that has cut them short if any has.
    #[expect(clippy::too_many_arguments, reason = "Python gives them by name")]
    fn sweep(
        &self,
        py: Python,
        out: PathBuf,
        jobs: Option<isize>,
        engines: &str,
        keep: bool,
        replace: bool,
        command: Option<Vec<String>>,
        code: Option<PathBuf>,
        show: Option<Py<PyAny>>,
    ) -> PyResult<(SweepResults, Option<PyErr>)> {
        let jobs = jobs.map(|jobs| usize::try_from(jobs).and_then(NonZeroUsize::try_from));
        let jobs = jobs.transpose();
        let options = SweepOptions {
            out,
            jobs: jobs.map_err(|_| mistake("`jobs` must be at least 1"))?,
            engines: engines_of(engines)?,
            keep,
            replace,
            command,
            program: code,
        };
        let mut watch = Watch::new(&self.models, show.as_ref(), None);
        let registry = self.models.registry();
        let swept = py.detach(|| self.scenario.sweep(registry, &options, &mut watch));
        match (swept, watch.interruption) {
            (Ok(results), interruption) => Ok((results.into(), interruption)),
            (Err(_), Some(interruption)) => Err(interruption),
            (Err(SweepError::Input(error)), None) => Err(self.models.with_cause(input(error))),
            (Err(error), None) => Err(failure(error)),
        }
    }
}
