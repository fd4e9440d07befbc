//! `sim sweep`.

use super::exit::{Failure, print, tell};
use super::interrupt::{self, Stage, is_interrupted};
use super::out_of_memory::watch_memory;
use super::{Cli, Input};
use crate::input::InputError;
use crate::input::document::Document;
use crate::input::wording::counted;
use crate::language::Registry;
use crate::output::Results;
use crate::output::report::Script;
use crate::output::results::folder::{self, Earlier, Folder};
use crate::output::results::stored::read_json;
use crate::study::journal::{Basis, Finished, Journal};
use crate::study::table::Table;
use crate::study::{self, RUN_FOLDERS};
use clap::Args;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use paceline_sync::run::{Engines, Observer};
use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

/// The most figures, and runs with trouble, that are printed; runs.csv and the report have all.
const MOST_SHOWN: usize = 10;
/// Named links have columns in runs.csv if there are no more than this.
const MOST_LINKS: usize = 8;

#[derive(Args)]
pub(super) struct Sweep {
    #[command(flatten)]
    input: Input,
    /// The folder for the results. A sweep that was cut short goes on from what it holds
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// How many runs go at once [default: the number of cores]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// How many engines each run uses
    #[arg(long, value_name = "N|auto", default_value = "1")]
    engines: Engines,
    /// Keep each run's own result files under runs/, as is done anyway if the scenario records something
    #[arg(long)]
    keep: bool,
    /// Forget the runs that the folder holds
    #[arg(long)]
    replace: bool,
    /// Print nothing but errors
    #[arg(long, short)]
    quiet: bool,
}

struct StopOn<'a>(&'a AtomicBool);

impl Observer for StopOn<'_> {
    fn wants_to_stop(&mut self) -> bool {
        is_interrupted() || self.0.load(Ordering::Relaxed)
    }
}

impl Sweep {
    fn cannot_write(&self, error: std::io::Error) -> String {
        format!("cannot write results to {}: {error}", self.out.display())
    }

    /// One run, with the name of its folder if its files are kept.
    fn run(
        &self,
        sweep: &study::Sweep,
        run: usize,
        registry: &Registry,
        stop: &mut StopOn,
    ) -> Result<(Results, Option<String>), Failure> {
        let sets = sweep.sets(run);
        let mut experiment = sweep.scenario(run)?.build(registry)?;
        experiment.options.engines = self.engines.clone();
        let is_kept = self.keep || !experiment.provenance.recordings.is_empty();
        if is_kept {
            experiment = experiment.with_history();
        }
        let recordings = &experiment.provenance.recordings;
        // By its settings and not its number, which changes when the sweep is extended.
        let values =
            Vec::from_iter(sets.iter().filter_map(|set| Some(set.split_once('=')?.1))).join("-");
        let name = format!(
            "{}-{:08x}",
            folder::plain_stem(&values),
            xxhash_rust::xxh3::xxh3_64(sets.join("\n").as_bytes()) as u32
        );
        let name = is_kept.then_some(name);
        let unwritable = |error| Failure::Run(self.cannot_write(error));
        let claim = |name: &String| {
            let mut folder =
                Folder::claim(&self.out.join(RUN_FOLDERS).join(name), Earlier::Resumed)?;
            folder.expect(&recordings.captures).map(|()| folder)
        };
        let folder = name.as_ref().map(claim).transpose().map_err(unwritable)?;
        let mut results = experiment
            .run_into(folder, stop, None)
            .map_err(|error| Failure::Run(error.to_string()))?;
        let folder = results
            .folder
            .take()
            .filter(|_| !results.summary.interrupted);
        folder
            .map_or(Ok(()), |folder| {
                results.write_into(folder, Script::Shared).map(drop)
            })
            .map_err(unwritable)?;
        Ok((results, name))
    }

    /// Writes the script that the reports of the kept runs draw their plots with.
    fn share_script(&self) -> std::io::Result<()> {
        if !self.out.join(RUN_FOLDERS).is_dir() {
            return Ok(());
        }
        folder::replace_file(&self.out, Script::SHARED_FILE, |file| {
            file.write_all(Script::SOURCE.as_bytes())
        })
    }

    fn command(&self, sets: &[String]) -> String {
        let program = std::env::args_os()
            .next()
            .unwrap_or("sim".into())
            .to_string_lossy()
            .into_owned();
        let sets = self
            .input
            .all_sets()
            .filter(|set| !set.starts_with("sweep"))
            .chain(sets.iter().cloned())
            .flat_map(|set| ["--set".to_owned(), set]);
        shell_words::join(
            [
                program,
                "run".into(),
                self.input.file.to_string_lossy().into_owned(),
            ]
            .into_iter()
            .chain(sets),
        )
    }

    /// Makes the runs that are left. Returns those that failed.
    fn work_off(
        &self,
        sweep: &study::Sweep,
        left: &[usize],
        journal: &mut Journal,
        cli: &Cli,
    ) -> Result<BTreeMap<usize, Failure>, Failure> {
        let style = ProgressStyle::with_template("{bar:30} {pos} of {len} runs, {eta} left{msg}")
            .expect("the template is valid");
        let bar = if self.quiet {
            ProgressBar::hidden()
        } else {
            ProgressBar::new(sweep.len() as u64)
        };
        let bar = bar
            .with_style(style)
            .with_finish(ProgressFinish::AndClear)
            .with_position((sweep.len() - left.len()) as u64);
        let jobs = self
            .jobs
            .or_else(|| std::thread::available_parallelism().ok())
            .map_or(1, usize::from)
            .min(left.len());
        let next = &AtomicUsize::new(0);
        let gave_up = &AtomicBool::new(false);
        let registry = &cli.registry;
        let mut failed = BTreeMap::new();
        std::thread::scope(|scope| {
            let (sender, ended) = std::sync::mpsc::sync_channel(jobs);
            for sender in std::iter::repeat_n(sender, jobs) {
                scope.spawn(move || {
                    let stop = &mut StopOn(gave_up);
                    while let Some(&run) = left
                        .get(next.fetch_add(1, Ordering::Relaxed))
                        .filter(|_| !stop.wants_to_stop())
                    {
                        // A model may panic while it is set up, before any engine could catch that.
                        let attempt =
                            std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
                                self.run(sweep, run, registry, stop)
                            }));
                        let _ = sender.send((
                            run,
                            attempt.unwrap_or_else(|_| {
                                Err(Failure::Run("it panicked while it was set up".into()))
                            }),
                        ));
                    }
                });
            }
            for (run, attempt) in ended
                .into_iter()
                .filter(|(_, attempt)| !attempt.as_ref().is_ok_and(|run| run.0.summary.interrupted))
            {
                match attempt {
                    Ok((results, folder)) => {
                        for remark in results
                            .provenance
                            .remarks()
                            .filter(|_| run == 0 && !self.quiet)
                        {
                            bar.suspend(|| tell(remark));
                        }
                        let trouble = cli
                            .trouble(&results, true)
                            .unwrap_or_else(|error| Some(Failure::Input(error).cause()));
                        let inputs = results
                            .provenance
                            .inputs
                            .iter()
                            .map(|(path, digest)| (path.to_string_lossy().into_owned(), *digest))
                            .collect();
                        let figures =
                            results.figures(|_| results.provenance.links.len() <= MOST_LINKS);
                        let added = journal.add(Finished {
                            sets: sweep.sets(run),
                            inputs,
                            trouble,
                            folder,
                            figures,
                            most_loaded: results.summary.links.most_loaded.clone(),
                        });
                        added
                            .map_err(|error| Failure::Run(self.cannot_write(error)))
                            .inspect_err(|_| gave_up.store(true, Ordering::Relaxed))?;
                    }
                    Err(failure) => {
                        failed.insert(run, failure);
                        bar.set_message(format!(", {} failed", failed.len()));
                    }
                }
                bar.inc(1);
            }
            Ok(failed)
        })
    }

    pub fn execute(self, cli: &Cli) -> Result<(), Failure> {
        let sweep = study::Sweep::new(self.input.scenario()?, &cli.registry)?;
        if let Some(set) = self.input.all_sets().find(|set| {
            set.split('=')
                .next()
                .is_some_and(|path| sweep.varies(path.trim()))
        }) {
            return Err(InputError::new(format!(
                "the sweep would replace `{set}`; change its values under `sweep`"
            ))
            .into());
        }
        interrupt::enter(Stage::Simulating);
        watch_memory();
        let basis = Basis::new(&sweep.base.document.to_yaml(Document::ROOT, &["sweep"]));
        let mut journal = Journal::open(&self.out, &basis, self.replace)
            .map_err(|error| InputError::new(self.cannot_write(error)))?;
        let is_done = |run: &usize| {
            journal
                .finished
                .get(&sweep.sets(*run))
                .is_some_and(|run| run.folder.is_some() || !self.keep)
        };
        let left = Vec::from_iter((0..sweep.len()).filter(|run| !is_done(run)));
        if left.len() < sweep.len() && !self.quiet {
            tell(format_args!(
                "{} of {} had finished already.",
                sweep.len() - left.len(),
                counted(sweep.len() as u64, "run")
            ));
        }
        let failed = self.work_off(&sweep, &left, &mut journal, cli)?;
        // Then it is the scenario that is wrong, and not some of its values.
        if let Some(Failure::Input(error)) = failed.get(&0).filter(|_| failed.len() == sweep.len())
        {
            return Err(error.clone().into());
        }
        self.share_script()
            .map_err(|error| Failure::Run(self.cannot_write(error)))?;
        let causes = failed
            .iter()
            .map(|(&run, failure)| (run, failure.cause()))
            .collect();
        let table = sweep.table(&journal.finished, &causes, |sets| self.command(sets));
        let earlier = || read_json::<Table>(&self.out.join(folder::SWEEP));
        if !table.is_complete() && earlier().is_ok_and(|earlier| earlier.is_complete()) {
            return Err(Failure::Interrupted(
                "the tables are still the earlier sweep's; the command goes on from here without --replace",
            ));
        }
        table
            .write(&self.out)
            .and_then(|()| journal.tidy(&self.out, &basis))
            .map_err(|error| Failure::Run(self.cannot_write(error)))?;
        self.conclude(&table)
    }

    fn conclude(&self, table: &Table) -> Result<(), Failure> {
        let troubled = Vec::from_iter(table.troubled());
        for (number, trouble, command) in troubled.iter().take(MOST_SHOWN) {
            tell(format_args!(
                "run {number}: {trouble}\nTo repeat it: {command}\n"
            ));
        }
        if !table.is_complete() {
            return Err(Failure::Interrupted("the same command goes on from here"));
        }
        if !self.quiet {
            let runs = counted(table.runs.len() as u64, "run");
            let folder = self.out.display();
            print(|output| {
                table
                    .extremes()
                    .take(MOST_SHOWN)
                    .try_for_each(|lines| writeln!(output, "{lines}"))?;
                writeln!(
                    output,
                    "{runs}: {folder} has {}, {} and {}.",
                    study::RUNS,
                    study::MEANS,
                    folder::REPORT
                )
            })?;
        }
        match troubled.len() {
            0 => Ok(()),
            count => Err(Failure::Run(format!(
                "{count} of {} had trouble",
                counted(table.runs.len() as u64, "run")
            ))),
        }
    }
}
