//! The results of runs and sweeps, fresh or stored.

use crate::errors::{failure, input, mistake};
use crate::models::PythonNode;
use crate::tables::Table;
use paceline::Results;
use paceline::output::{Destination, cannot_write};
use paceline::study::{self, Stored, StoredRun};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

enum Source {
    Fresh(Box<Results>),
    Stored(Box<StoredRun>),
}

/// Models need not be shareable between threads, so one thread at a time reads the results.
#[pyclass(frozen, module = "paceline._native")]
pub struct RunResults(Mutex<Source>);

impl From<Results> for RunResults {
    fn from(results: Results) -> Self {
        Self(Mutex::new(Source::Fresh(Box::new(results))))
    }
}

impl RunResults {
    fn read<T: Send>(&self, py: Python, read: impl FnOnce(&Source) -> T + Send) -> T {
        py.detach(|| read(&self.0.lock().unwrap_or_else(PoisonError::into_inner)))
    }
}

#[pymethods]
impl RunResults {
    fn summary_json(&self, py: Python) -> PyResult<String> {
        self.read(py, |source| match source {
            Source::Fresh(results) => serde_json::to_string(&results.summary).map_err(failure),
            Source::Stored(run) => Ok(run.summary_json.to_string()),
        })
    }

    fn text(&self, py: Python) -> String {
        self.read(py, |source| match source {
            Source::Fresh(results) => results.to_string(),
            Source::Stored(run) => format!("Stored results of {} s", run.summary.end_time_s),
        })
    }

    fn table(&self, py: Python, name: &str) -> PyResult<Table> {
        self.read(py, |source| {
            let table = match source {
                Source::Fresh(results) => results.table(name),
                Source::Stored(run) => run.table(name),
            };
            Table::new(table.map_err(input)?)
        })
    }

    fn report(&self, py: Python) -> PyResult<String> {
        self.read(py, |source| match source {
            Source::Fresh(results) => results.report_html().map_err(failure),
            Source::Stored(run) => run.report_html().map_err(input),
        })
    }

    fn remarks(&self, py: Python) -> Vec<String> {
        self.read(py, |source| match source {
            Source::Fresh(results) => results.remarks(),
            Source::Stored(run) => run.remarks(),
        })
    }

    fn troubles(&self, py: Python) -> PyResult<Vec<String>> {
        self.read(py, |source| match source {
            Source::Fresh(results) => results.troubles().map_err(input),
            Source::Stored(run) => Ok(run.troubles()),
        })
    }

    fn models(&self, py: Python) -> Vec<(String, Py<PyAny>)> {
        let models = self.read(py, |source| match source {
            Source::Fresh(results) => {
                let names = results.outcome.topology.names();
                let nodes = results.nodes::<PythonNode>();
                Vec::from_iter(nodes.map(|(id, node)| (names.of(id).to_string(), node.object())))
            }
            Source::Stored(_) => Vec::new(),
        });
        let models = models.into_iter();
        models
            .map(|(name, object)| (name, object.clone_ref(py)))
            .collect()
    }

    fn save(&self, py: Python, folder: PathBuf, replace: bool) -> PyResult<PathBuf> {
        let destination = Destination::claim(&folder, replace)
            .map_err(|error| mistake(cannot_write(&folder, error)))?;
        self.read(py, |source| match source {
            Source::Fresh(results) => {
                let written = results.write_to(destination);
                written.map_err(|error| failure(cannot_write(&folder, error)))
            }
            Source::Stored(run) => run.write_to(destination).map_err(input),
        })
    }
}

#[pyclass(frozen, module = "paceline._native")]
pub struct SweepResults(study::SweepResults);

impl From<study::SweepResults> for SweepResults {
    fn from(results: study::SweepResults) -> Self {
        Self(results)
    }
}

#[pymethods]
impl SweepResults {
    fn runs(&self) -> PyResult<Table> {
        Table::new(self.0.runs())
    }

    fn means(&self) -> PyResult<Table> {
        Table::new(self.0.means())
    }

    fn extremes(&self) -> Vec<String> {
        self.0.extremes().collect()
    }

    fn troubles(&self) -> Vec<String> {
        let troubled = self.0.troubled();
        let in_words = |(number, trouble, _)| format!("run {number}: {trouble}");
        troubled.map(in_words).collect()
    }

    fn report(&self) -> String {
        self.0.report_html()
    }

    fn save(&self, folder: PathBuf) -> PyResult<PathBuf> {
        match self.0.save(&folder) {
            Ok(()) => Ok(folder),
            Err(error) => Err(mistake(cannot_write(&folder, error))),
        }
    }
}

/// Opens the folder of a run or of a sweep.
#[pyfunction]
pub fn load(py: Python, folder: PathBuf) -> PyResult<Py<PyAny>> {
    match py.detach(|| Stored::open(folder)).map_err(input)? {
        Stored::Run(run) => RunResults(Mutex::new(Source::Stored(run))).into_py_any(py),
        Stored::Sweep(sweep) => SweepResults(sweep).into_py_any(py),
    }
}
