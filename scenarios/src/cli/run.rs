//! `sim run`.

use super::exit::{Failure, print, tell};
use super::interrupt::{self, Stage};
use super::logs::Logs;
use super::out_of_memory::watch_memory;
use super::watch::{Watch, setting_up};
use super::{Cli, Input, ranks};
use crate::input::InputError;
use crate::language::Experiment;
use crate::output::report::Script;
use crate::output::results::files::write_json;
use crate::output::results::folder::{self, Earlier, Folder};
use crate::output::{Results, cannot_write};
use clap::Args;
use paceline_core::units::Time;
use paceline_sync::mpi::Ranks;
use paceline_sync::run::Engines;
use std::path::{Path, PathBuf};

#[derive(Args)]
pub(super) struct Run {
    #[command(flatten)]
    input: Input,
    /// How many engines to use, on each rank under MPI; the results are the same for any
    #[arg(long, value_name = "N|auto", default_value = "auto")]
    engines: Engines,
    /// Write the result files into this folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Replace the files of an earlier run in that folder, and no others
    #[arg(long, requires = "out")]
    replace: bool,
    /// Show what these nodes or groups log; without a value, what all do
    #[arg(long, value_name = "NAMES", num_args = 0..=1, require_equals = true, default_missing_value = "all", value_delimiter = ',')]
    log: Vec<String>,
    /// Show only the log lines that contain this text
    #[arg(long, value_name = "TEXT", requires = "log")]
    log_match: Option<String>,
    /// Keep to the wall clock, at so many simulated seconds a second [default: 1]
    #[arg(long, value_name = "FACTOR", num_args = 0..=1, default_missing_value = "1", value_parser = factor)]
    realtime: Option<f64>,
    /// Print summary.json in place of the readable summary
    #[arg(long)]
    json: bool,
    /// Print no progress, notes or readable summary
    #[arg(long, short)]
    quiet: bool,
}

fn factor(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|factor| (1e-12..=1e12).contains(factor))
        .ok_or("expected a number above zero, after the scenario's file")
}

/// An experiment that is ready, with the folder for its results and the logs that go there.
type Ready = (Experiment, Option<Folder>, Logs);

impl Run {
    fn claim(&self, path: &Path) -> Result<Folder, InputError> {
        let earlier = Earlier::replaced_if(self.replace);
        Folder::claim(path, earlier).map_err(|error| InputError::new(cannot_write(path, error)))
    }

    /// A new folder beside the user, for a scenario that records something.
    fn claim_default_folder(&self) -> Result<Folder, InputError> {
        let stem = folder::plain_stem(
            &self
                .input
                .file
                .file_stem()
                .unwrap_or_default()
                .to_string_lossy(),
        );
        self.claim(&folder::unused_path(
            Path::new(""),
            &format!("{stem}-results"),
        ))
    }

    fn prepare(&self, cli: &Cli, (rank, ranks): (usize, usize)) -> Result<Ready, InputError> {
        let mut folder = self
            .out
            .as_deref()
            .filter(|_| rank == 0)
            .map(|path| self.claim(path))
            .transpose()?;
        let mut experiment = self
            .input
            .scenario()?
            .build_for_ranks(&cli.registry, ranks)?;
        experiment.options.engines = self.engines.clone();
        experiment.options.realtime = self.realtime;
        self.log
            .iter()
            .try_for_each(|name| experiment.enable_logs(name))?;
        if self.out.is_some() || !experiment.provenance.recordings.is_empty() {
            experiment = experiment.with_history();
        }
        let recordings = &experiment.provenance.recordings;
        if folder.is_none() && rank == 0 && !recordings.is_empty() {
            folder = Some(self.claim_default_folder()?);
        }
        let begin_log = |folder: &mut Folder| {
            let log = folder.expect(&recordings.captures).and_then(|()| {
                (!self.log.is_empty())
                    .then(|| folder.create(folder::LOG))
                    .transpose()
            });
            log.map_err(|error| InputError::new(cannot_write(folder.path(), error)))
        };
        let log = folder.as_mut().map(begin_log).transpose()?.flatten();
        Ok((
            experiment,
            folder,
            Logs::new(
                log,
                self.log_match.clone(),
                self.quiet && self.out.is_some(),
            ),
        ))
    }

    /// The ranks are the caller's, as they must outlast the report of a failure.
    pub fn execute(self, cli: &Cli, mut ranks: Option<&mut dyn Ranks>) -> Result<(), Failure> {
        let (rank, count) = ranks
            .as_ref()
            .map_or((0, 1), |ranks| (ranks.rank(), ranks.count()));
        let setup = setting_up(self.quiet || rank > 0);
        interrupt::enter(Stage::SettingUp);
        if count > 1 {
            interrupt::include_termination();
        }
        watch_memory();
        let ready = self.prepare(cli, (rank, count));
        interrupt::enter(Stage::Simulating);
        if let Some(ranks) = ranks.as_deref_mut() {
            let agreed = ranks::agree(
                ranks,
                ready.as_ref().map(|ready| &ready.0),
                format!("{:?}", (&self.log, self.realtime, self.out.is_some())),
            );
            if rank > 0 {
                // Rank 0 hears of whatever goes wrong, and reports it.
                if let Ok(ready) = agreed.and(ready) {
                    _ = ready.0.assist(ranks, &mut interrupt::StopOnInterrupt);
                }
                return Ok(());
            }
            agreed?;
        }
        let (experiment, folder, logs) = ready?;
        if !self.quiet {
            setup.suspend(|| notes(&experiment));
        }
        let path = folder
            .as_ref()
            .map(|folder| folder.path().to_owned())
            .unwrap_or_default();
        let mut watch = Watch::new(experiment.network().duration, self.quiet, logs, setup);
        let results = experiment.run_into(folder, &mut watch, ranks);
        let logged = watch.finish();
        let mut results = results.map_err(|error| Failure::Run(error.to_string()))?;
        if !results.summary.interrupted {
            interrupt::enter(Stage::Writing);
        }

        // The summary is printed even if the files fail or are given up, so that the run is not wholly lost.
        let shown = self.show(&results);
        let written = logged.and_then(|()| {
            results
                .folder
                .take()
                .map(|folder| results.write_into(folder, Script::Embedded))
                .transpose()
        });
        interrupt::enter(Stage::Done);
        let written = written.map_err(|error| Failure::Run(cannot_write(&path, error)))?;
        let is_expected =
            |written: &PathBuf| self.out.as_ref() == Some(written) && (self.quiet || self.json);
        if let Some(written) = written.filter(|written| !is_expected(written)) {
            tell(format_args!(
                "The results are in {}; open {} there.",
                written.display(),
                folder::REPORT
            ));
        }
        shown?;
        if results.summary.interrupted {
            return Err(Failure::Interrupted(
                "the results go up to the time that the run had reached",
            ));
        }
        if count > 1 && !cli.checks.is_empty() {
            tell(
                "note: the program's checks were not made, as they need the final state of nodes on other ranks",
            );
        }
        let mut troubles = results.troubles()?;
        troubles.extend((count == 1).then(|| cli.failed_check(&results)).flatten());
        match troubles.is_empty() {
            true => Ok(()),
            false => Err(Failure::Run(troubles.join("\n"))),
        }
    }

    fn show(&self, results: &Results) -> Result<(), Failure> {
        if self.json {
            print(|output| write_json(output, &results.summary))?;
        } else if !self.quiet {
            print(|output| write!(output, "{results}"))?;
        }
        if !self.quiet {
            for note in results.late_notes() {
                tell(format_args!("note: {note}"));
            }
        }
        let lag = results
            .engines
            .iter()
            .map(|engine| engine.lag)
            .max()
            .unwrap_or_default();
        if self.realtime.is_some() && !self.quiet {
            tell(format_args!(
                "It was at most {:.3} behind the wall clock.",
                Time::from_secs_f64(lag.as_secs_f64())
            ));
        }
        Ok(())
    }
}

fn notes(experiment: &Experiment) {
    experiment.provenance.remarks().for_each(tell);
    if experiment.provenance.resolved["sweep"].is_object() {
        tell(
            "note: this is one run of the scenario as it stands; `sim sweep` makes those of its `sweep`",
        );
    }
}
