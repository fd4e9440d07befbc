//! Makes the runs of a sweep, several at once, and writes its folder.

use super::journal::{Basis, Finished, Journal};
use super::table::Table;
use super::{RUN_FOLDERS, Sweep};
use crate::input::InputError;
use crate::language::{Registry, Scenario};
use crate::output::report::Script;
use crate::output::results::folder::{self, Earlier, Folder};
use crate::output::results::stored::read_json;
use crate::output::{Results, cannot_write};
use paceline_sync::run::{Engines, Observer};
use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

/// Named links have columns in runs.csv if there are no more than this.
const MOST_LINKS: usize = 8;
/// How often the observer is asked whether to stop.
const POLL: Duration = Duration::from_millis(20);

/// Why a sweep, or one of its runs, has no results.
#[derive(Clone, Debug, thiserror::Error)]
pub enum SweepError {
    /// The scenario or the folder is at fault.
    #[error("{}", .0.cause())]
    Input(#[from] InputError),
    /// A model failed, or the results could not be written.
    #[error("{0}")]
    Run(String),
    /// It was stopped, and the folder still has the tables of an earlier sweep that was complete.
    #[error("it was interrupted")]
    Interrupted,
}

/// Watches a sweep from the thread that called it. `()` watches nothing.
pub trait SweepObserver {
    /// So many of so many runs have ended, and so many of those have failed. It is first called before any is made.
    fn on_progress(&mut self, _ended: usize, _all: usize, _failed: usize) {}

    /// A run has come to its end. What is returned counts as its trouble, beside the run's own.
    fn on_results(&mut self, _run: usize, _results: &Results) -> Option<String> {
        None
    }

    /// Whether to stop. The runs that have ended are kept.
    fn wants_to_stop(&mut self) -> bool {
        false
    }
}

impl SweepObserver for () {}

/// How to carry out a sweep.
pub struct SweepOptions {
    /// The folder for the results. A sweep that was cut short goes on from what it holds.
    pub out: PathBuf,
    /// How many runs go at once; by default as many as there are cores.
    pub jobs: Option<NonZeroUsize>,
    /// How many engines each run uses.
    pub engines: Engines,
    /// Whether each run's own result files are kept, as they are anyway if it records something.
    pub keep: bool,
    /// Whether to forget the runs that the folder holds.
    pub replace: bool,
    /// The words of a command that runs the scenario, if there is one, to which each run's `--set` is added.
    pub command: Option<Vec<String>>,
    /// The file that has the models' code. A sweep does not go on once that has changed, or if there is none.
    pub program: Option<PathBuf>,
}

impl SweepOptions {
    /// The defaults, for this program.
    pub fn new(out: impl Into<PathBuf>) -> Self {
        Self {
            out: out.into(),
            jobs: None,
            engines: Engines::Count(1),
            keep: false,
            replace: false,
            command: None,
            program: std::env::current_exe().ok(),
        }
    }
}

struct StopOn<'a>(&'a AtomicBool);

impl Observer for StopOn<'_> {
    fn wants_to_stop(&mut self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

/// A run's results with the name of its folder if its files are kept, or why it has none.
type Attempt = Result<(Results, Option<String>), SweepError>;

struct Runner<'a> {
    sweep: Sweep,
    registry: &'a Registry,
    options: &'a SweepOptions,
    is_stopping: AtomicBool,
}

impl Scenario {
    /// Makes a run for each combination of the values under its `sweep`, and writes the tables and the report.
    ///
    /// A run that fails has that as its status. If the observer stops the sweep, so do those that were not made.
    pub fn sweep(
        &self,
        registry: &Registry,
        options: &SweepOptions,
        observer: &mut dyn SweepObserver,
    ) -> Result<Table, SweepError> {
        let runner = Runner {
            sweep: Sweep::new(self.clone(), registry)?,
            registry,
            options,
            is_stopping: AtomicBool::new(false),
        };
        runner.run_all(observer)
    }
}

impl Runner<'_> {
    fn unwritable(&self, error: std::io::Error) -> SweepError {
        SweepError::Run(cannot_write(&self.options.out, error))
    }

    fn run_all(&self, observer: &mut dyn SweepObserver) -> Result<Table, SweepError> {
        let Self { sweep, options, .. } = self;
        let out = &options.out;
        sweep.check_sets()?;
        let basis = Basis::new(&sweep.base, options.program.as_deref());
        let mut journal = Journal::open(out, &basis, options.replace)
            .map_err(|error| InputError::new(cannot_write(out, error)))?;
        let is_done = |run: &usize| {
            let finished = journal.finished.get(&sweep.sets(*run));
            finished.is_some_and(|run| run.folder.is_some() || !options.keep)
        };
        let left = Vec::from_iter((0..sweep.len()).filter(|run| !is_done(run)));
        let failed = self.work_off(&left, &mut journal, observer)?;
        // Then it is the scenario that is wrong, and not some of its values.
        if let Some(error @ SweepError::Input(_)) = failed.get(&0)
            && failed.len() == sweep.len()
        {
            return Err(error.clone());
        }
        self.share_script()
            .map_err(|error| self.unwritable(error))?;
        let causes = failed.iter().map(|(&run, error)| (run, error.to_string()));
        let table = sweep.table(
            &journal.finished,
            &causes.collect(),
            options.command.as_deref(),
        );
        let earlier = || read_json::<Table>(&out.join(folder::SWEEP));
        if !table.is_complete() && earlier().is_ok_and(|earlier| earlier.is_complete()) {
            return Err(SweepError::Interrupted);
        }
        let written = table.write(out).and_then(|()| journal.tidy(out, &basis));
        written.map_err(|error| self.unwritable(error))?;
        Ok(table)
    }

    /// Makes the runs that are left. Returns those that failed.
    fn work_off(
        &self,
        left: &[usize],
        journal: &mut Journal,
        observer: &mut dyn SweepObserver,
    ) -> Result<BTreeMap<usize, SweepError>, SweepError> {
        let cores = || std::thread::available_parallelism().ok();
        let jobs = self.options.jobs.or_else(cores).map_or(1, usize::from);
        let jobs = jobs.min(left.len());
        let next = &AtomicUsize::new(0);
        std::thread::scope(|scope| {
            let (sender, attempts) = std::sync::mpsc::sync_channel(jobs);
            for sender in std::iter::repeat_n(sender, jobs) {
                scope.spawn(move || {
                    while !self.is_stopping.load(Ordering::Relaxed)
                        && let Some(&run) = left.get(next.fetch_add(1, Ordering::Relaxed))
                    {
                        // A model may panic while it is set up, before any engine could catch that.
                        let attempt = catch_unwind(AssertUnwindSafe(|| self.attempt(run)));
                        let panicked =
                            |_| SweepError::Run("it panicked while it was set up".into());
                        let _ = sender.send((run, attempt.map_err(panicked).flatten()));
                    }
                });
            }
            let failed = self.gather(attempts, self.sweep.len() - left.len(), journal, observer);
            self.is_stopping.store(true, Ordering::Relaxed);
            failed
        })
    }

    /// Takes the runs as they end, after so many that had ended before.
    fn gather(
        &self,
        attempts: Receiver<(usize, Attempt)>,
        mut ended: usize,
        journal: &mut Journal,
        observer: &mut dyn SweepObserver,
    ) -> Result<BTreeMap<usize, SweepError>, SweepError> {
        let mut failed = BTreeMap::new();
        observer.on_progress(ended, self.sweep.len(), 0);
        loop {
            if observer.wants_to_stop() {
                self.is_stopping.store(true, Ordering::Relaxed);
            }
            match attempts.recv_timeout(POLL) {
                Ok((_, Ok((results, _)))) if results.summary.interrupted => continue,
                Ok((run, Ok((results, folder)))) => {
                    let trouble = observer.on_results(run, &results);
                    let added = journal.add(self.finished(run, &results, trouble, folder));
                    added.map_err(|error| self.unwritable(error))?;
                }
                Ok((run, Err(error))) => _ = failed.insert(run, error),
                Err(RecvTimeoutError::Timeout) => continue,
                Err(RecvTimeoutError::Disconnected) => return Ok(failed),
            }
            ended += 1;
            observer.on_progress(ended, self.sweep.len(), failed.len());
        }
    }

    fn finished(
        &self,
        run: usize,
        results: &Results,
        trouble: Option<String>,
        folder: Option<String>,
    ) -> Finished {
        let own = results.troubles();
        let own = own.unwrap_or_else(|error| vec![error.cause().to_owned()]);
        let troubles = own.into_iter().chain(trouble);
        let inputs = results.provenance.inputs.iter();
        let inputs = inputs.map(|(path, digest)| (path.to_string_lossy().into_owned(), *digest));
        Finished {
            sets: self.sweep.sets(run),
            inputs: inputs.collect(),
            trouble: troubles.reduce(|all, trouble| all + "\n" + &trouble),
            folder,
            figures: results.figures(|_| results.provenance.links.len() <= MOST_LINKS),
            most_loaded: results.summary.links.most_loaded.clone(),
        }
    }

    fn attempt(&self, run: usize) -> Attempt {
        let mut experiment = self.sweep.scenario(run)?.build(self.registry)?;
        experiment.options.engines = self.options.engines.clone();
        let is_kept = self.options.keep || !experiment.provenance.recordings.is_empty();
        if is_kept {
            experiment = experiment.with_history();
        }
        let name = is_kept.then(|| folder_name(&self.sweep.sets(run)));
        let unwritable = |error| self.unwritable(error);
        let claim = |name: &String| {
            let path = self.options.out.join(RUN_FOLDERS).join(name);
            let mut folder = Folder::claim(&path, Earlier::Resumed)?;
            let captures = &experiment.provenance.recordings.captures;
            folder.expect(captures).map(|()| folder)
        };
        let folder = name.as_ref().map(claim).transpose().map_err(unwritable)?;
        let mut results = experiment
            .run_into(folder, &mut StopOn(&self.is_stopping), None)
            .map_err(|error| SweepError::Run(error.to_string()))?;
        if let Some(folder) = results.folder.take()
            && !results.summary.interrupted
        {
            results
                .write_into(folder, Script::Shared)
                .map_err(unwritable)?;
        }
        Ok((results, name))
    }

    /// Writes the script that the reports of the kept runs draw their plots with.
    fn share_script(&self) -> std::io::Result<()> {
        if !self.options.out.join(RUN_FOLDERS).is_dir() {
            return Ok(());
        }
        folder::replace_file(&self.options.out, Script::SHARED_FILE, |file| {
            file.write_all(Script::SOURCE.as_bytes())
        })
    }
}

/// A run's folder goes by its settings and not its number, which changes when the sweep is extended.
fn folder_name(sets: &[String]) -> String {
    let values = Vec::from_iter(sets.iter().filter_map(|set| Some(set.split_once('=')?.1)));
    format!(
        "{}-{:08x}",
        folder::plain_stem(&values.join("-")),
        xxhash_rust::xxh3::xxh3_64(sets.join("\n").as_bytes()) as u32
    )
}
