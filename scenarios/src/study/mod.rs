//! Sweeps: a run for each combination of some settings.

mod axis;
pub(crate) mod journal;
mod report;
mod rows;
mod runner;
mod stored;
pub(crate) mod table;

pub(crate) use report::of_sweep;
pub use runner::{SweepError, SweepObserver, SweepOptions};
pub use stored::{Stored, StoredRun};
pub use table::Table as SweepResults;

use crate::input::InputError;
use crate::language::axes::{self, Axis};
use crate::language::{Registry, Scenario};
use crate::output::figures::is_count;
use crate::output::results::FORMAT;
use journal::Finished;
use std::collections::BTreeMap;
use table::{Row, State, Table};

pub(crate) const RUNS: &str = "runs.csv";
pub(crate) const MEANS: &str = "means.csv";
pub(crate) const RUN_FOLDERS: &str = "runs";

pub(crate) struct Sweep {
    /// The scenario without its `sweep`.
    pub base: Scenario,
    axes: Vec<Axis>,
}

impl Sweep {
    pub fn new(scenario: Scenario, registry: &Registry) -> Result<Self, InputError> {
        let axes = axes::axes(&scenario, registry)?;
        let mut base = scenario.set("sweep=null")?;
        let mut paths = axes.iter().flat_map(|axis| axis.paths.split(','));
        if paths.all(|path| path.trim().split('.').next() == Some("events")) {
            base.intact_latencies = Some(Default::default());
        }
        Ok(Self { axes, base })
    }

    /// Each `--set` that holds for all runs.
    fn common_sets(&self) -> impl Iterator<Item = &str> {
        let sets = self.base.document.sets();
        sets.filter(|set| !set.starts_with("sweep"))
    }

    /// Makes sure that none of those would be lost.
    fn check_sets(&self) -> Result<(), InputError> {
        let is_swept = |set: &&str| self.varies(set.split('=').next().unwrap_or(set).trim());
        match self.common_sets().find(is_swept) {
            Some(set) => Err(InputError::new(format!(
                "the sweep would replace `{set}`; change its values under `sweep`"
            ))),
            None => Ok(()),
        }
    }

    /// The command line that repeats a run, from the words of one that runs the scenario.
    fn command(&self, run: usize, words: &[String]) -> String {
        let own = self.sets(run);
        let sets = self.common_sets().chain(own.iter().map(String::as_str));
        let words = words.iter().map(String::as_str);
        shell_words::join(words.chain(sets.flat_map(|set| ["--set", set])))
    }

    pub fn len(&self) -> usize {
        self.axes.iter().map(|axis| axis.settings.len()).product()
    }

    pub fn varies(&self, path: &str) -> bool {
        let covers = |swept: &str| {
            path.strip_prefix(swept.trim())
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        self.axes
            .iter()
            .any(|axis| axis.paths.split(',').any(covers))
    }

    /// The first run, and those that differ from it in one of the first few values of one axis.
    pub fn samples(&self) -> impl Iterator<Item = usize> {
        let mut stride = self.len();
        let others = self.axes.iter().flat_map(move |axis| {
            stride /= axis.settings.len();
            let values = if axis.paths == "seed" {
                1
            } else {
                axis.settings.len().min(8)
            };
            (1..values).map(move |value| value * stride)
        });
        [0].into_iter().chain(others)
    }

    /// The scenario of a run.
    pub fn scenario(&self, run: usize) -> Result<Scenario, InputError> {
        self.sets(run)
            .iter()
            .try_fold(self.base.clone(), |scenario, set| scenario.set(set))
    }

    /// A run's value on each axis. The last changes fastest.
    fn choices(&self, mut run: usize) -> Vec<usize> {
        let mut choices = vec![0; self.axes.len()];
        for (choice, axis) in choices.iter_mut().zip(&self.axes).rev() {
            *choice = run % axis.settings.len();
            run /= axis.settings.len();
        }
        choices
    }

    /// What a run adds to the scenario, as `--set` takes it.
    pub fn sets(&self, run: usize) -> Vec<String> {
        let chosen = self.choices(run).into_iter().zip(&self.axes);
        chosen
            .flat_map(|(choice, axis)| {
                axis.paths
                    .split(',')
                    .map(move |path| format!("{}={}", path.trim(), axis.settings[choice].yaml))
            })
            .collect()
    }

    /// `command` has the words of one that runs the scenario.
    pub fn table(
        &self,
        finished: &BTreeMap<Vec<String>, Finished>,
        failed: &BTreeMap<usize, String>,
        command: Option<&[String]>,
    ) -> Table {
        let runs = Vec::from_iter((0..self.len()).map(|run| finished.get(&self.sets(run))));
        let mut figures = Vec::new();
        let mut columns = BTreeMap::new();
        for (name, _) in runs.iter().flatten().flat_map(|run| &run.figures) {
            columns.entry(name).or_insert_with(|| {
                figures.push(name.clone());
                figures.len() - 1
            });
        }
        let row = |(number, run): (usize, Option<&Finished>)| {
            let mut values = Vec::from_iter(figures.iter().map(|name| {
                run.is_some_and(|run| is_count(name, &run.figures))
                    .then_some(0.0)
            }));
            for (name, value) in run.into_iter().flat_map(|run| &run.figures) {
                values[columns[name]] = Some(*value);
            }
            let trouble = run
                .map_or(failed.get(&number), |run| run.trouble.as_ref())
                .cloned();
            let status = [[State::NotRun, State::Failed], [State::Done, State::Unmet]]
                [usize::from(run.is_some())][usize::from(trouble.is_some())];
            let command = command.map(|words| self.command(number, words));
            let folder = run.and_then(|run| run.folder.clone());
            Row {
                choices: self.choices(number),
                status,
                trouble,
                command,
                folder,
                figures: values,
                most_loaded: run.and_then(|run| run.most_loaded.clone()),
            }
        };
        let runs = runs.into_iter().enumerate().map(row).collect();
        let axes = self.axes.iter().map(|axis| {
            (
                axis.paths.clone(),
                axis.settings
                    .iter()
                    .map(|setting| setting.label.clone())
                    .collect(),
            )
        });
        Table {
            format: FORMAT,
            name: self.base.document.name().to_owned(),
            sets: self.common_sets().map(String::from).collect(),
            axes: axes.collect(),
            figures,
            runs,
        }
    }
}
