//! `sim run`.

use super::exit::{Failure, print, tell};
use super::logs::Logs;
use super::watch::{Watch, listen_for_interrupt, setting_up};
use super::{Cli, Input, ranks};
use crate::results::files::write_json;
use crate::results::folder::{self, Folder};
use crate::{Engines, Experiment, InputError, Ranks, Results, Time};
use clap::Args;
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

fn cannot_write(path: &Path, error: std::io::Error) -> String {
    format!("cannot write results to {}: {error}", path.display())
}

/// An experiment that is ready, with the folder for its results and the logs that go there.
type Ready = (Experiment, Option<(PathBuf, Folder)>, Logs);

impl Run {
    /// A new folder beside the user, for a scenario that records something.
    fn default_folder(&self) -> PathBuf {
        let stem = folder::plain_stem(&self.input.file.file_stem().unwrap_or_default().to_string_lossy());
        let names = (1..)
            .map(|copy| if copy == 1 { format!("{stem}-results") } else { format!("{stem}-results-{copy}") });
        names.map(PathBuf::from).find(|path| path.symlink_metadata().is_err()).unwrap_or_default()
    }

    fn prepare(&self, cli: &Cli, (rank, ranks): (usize, usize)) -> Result<Ready, InputError> {
        let mut experiment = self.input.scenario()?.build_for_ranks(&cli.registry, ranks)?;
        (experiment.options.engines, experiment.options.realtime) = (self.engines.clone(), self.realtime);
        self.log.iter().try_for_each(|name| experiment.enable_logs(name))?;
        listen_for_interrupt();
        let recordings = &experiment.provenance.recordings;
        let path = self
            .out
            .clone()
            .or_else(|| (!recordings.is_empty()).then(|| self.default_folder()))
            .filter(|_| rank == 0);
        let claim = |path: &PathBuf| {
            let mut folder = Folder::claim(path, self.replace, &recordings.captures)?;
            let log = (!self.log.is_empty()).then(|| folder.create(folder::LOG)).transpose()?;
            Ok(((path.clone(), folder), log))
        };
        let claimed =
            path.as_ref().map(|path| claim(path).map_err(|error| InputError::new(cannot_write(path, error))));
        let (folder, log) = claimed.transpose()?.unzip();
        Ok((
            experiment,
            folder,
            Logs::new(log.flatten(), self.log_match.clone(), self.quiet && self.out.is_some()),
        ))
    }

    /// The ranks are the caller's, as they must outlast the report of a failure.
    pub fn execute(self, cli: &Cli, mut ranks: Option<&mut dyn Ranks>) -> Result<(), Failure> {
        let (rank, count) = ranks.as_ref().map_or((0, 1), |ranks| (ranks.rank(), ranks.count()));
        let setup = setting_up(self.quiet || rank > 0);
        let ready = self.prepare(cli, (rank, count));
        if let Some(ranks) = ranks.as_deref_mut() {
            let agreed = ranks::agree(
                ranks,
                ready.as_ref().map(|ready| &ready.0),
                format!("{:?}", (&self.log, self.realtime)),
            );
            if rank > 0 {
                // Rank 0 hears of whatever goes wrong, and reports it.
                agreed.and(ready).into_iter().for_each(|ready| _ = ready.0.assist(ranks));
                return Ok(());
            }
            agreed?;
        }
        let (experiment, folder, logs) = ready?;
        if !self.quiet {
            setup.suspend(|| notes(&experiment));
        }
        let ((path, folder), mut watch) =
            (folder.unzip(), Watch::new(experiment.network().duration, self.quiet, logs, setup));
        let results = experiment.run_into(folder, &mut watch, ranks);
        let logged = watch.finish();
        let mut results = results.map_err(|error| Failure::Run(error.to_string()))?;

        // The summary is printed even if the files fail, so that the run is not wholly lost.
        let written =
            logged.and_then(|()| results.folder.take().map_or(Ok(()), |folder| results.write_into(folder)));
        self.show(&results, path.as_deref().filter(|_| written.is_ok()))?;
        written.map_err(|error| Failure::Run(cannot_write(&path.unwrap_or_default(), error)))?;
        if results.summary.interrupted {
            return Err(Failure::Interrupted("the results go up to the time that the run had reached"));
        }
        if count > 1 && !cli.checks.is_empty() {
            tell(
                "note: the program's checks were not made, as they need the final state of nodes on other ranks",
            );
        }
        cli.trouble(&results, count == 1)?.map_or(Ok(()), |trouble| Err(Failure::Run(trouble)))
    }

    fn show(&self, results: &Results, path: Option<&Path>) -> Result<(), Failure> {
        if self.json {
            print(|output| write_json(output, &results.summary))?;
        } else if !self.quiet {
            print(|output| write!(output, "{results}"))?;
        }
        let lag = results.engines.iter().map(|engine| engine.lag).max().unwrap_or_default();
        if self.realtime.is_some() && !self.quiet {
            tell(format_args!(
                "It was at most {:.3} behind the wall clock.",
                Time::from_secs_f64(lag.as_secs_f64())
            ));
        }
        if let Some(path) = path.filter(|_| self.out.is_none() || !(self.quiet || self.json)) {
            tell(format_args!("The results are in {}; open {} there.", path.display(), folder::REPORT));
        }
        Ok(())
    }
}

fn notes(experiment: &Experiment) {
    experiment.assumptions().iter().for_each(|assumption| tell(format_args!("assumed: {assumption}")));
    if experiment.provenance.resolved["sweep"].is_object() {
        tell("note: this is one run of the scenario as it stands; `sim sweep` makes those of its `sweep`");
    }
}
