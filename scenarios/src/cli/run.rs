//! `sim run`.

use super::exit::{Failure, print, tell};
use super::records::Records;
use super::watch::{Watch, listen_for_interrupt};
use super::{Cli, Input};
use crate::results::{files::write_json, folder::Folder};
use crate::{Engines, InputError};
use clap::Args;
use std::path::PathBuf;

#[derive(Args)]
pub(super) struct Run {
    #[command(flatten)]
    input: Input,
    /// How many engines to use; the results are the same for any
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
    /// Print summary.json in place of the readable summary
    #[arg(long)]
    json: bool,
    /// Print no progress, notes or readable summary
    #[arg(long, short)]
    quiet: bool,
}

impl Run {
    fn cannot_write(&self, error: std::io::Error) -> String {
        format!("cannot write results to {}: {error}", self.out.clone().unwrap_or_default().display())
    }

    pub fn execute(self, cli: &Cli) -> Result<(), Failure> {
        let mut experiment = self.input.build(&cli.registry)?;
        experiment.options.engines = self.engines.clone();
        self.log.iter().try_for_each(|name| experiment.enable_logs(name))?;
        listen_for_interrupt();
        let folder = self.out.as_ref().map(|path| Folder::claim(path, self.replace)).transpose();
        let folder = folder.map_err(|error| InputError::new(self.cannot_write(error)))?;
        if !self.quiet {
            experiment
                .assumptions()
                .iter()
                .for_each(|assumption| tell(format_args!("assumed: {assumption}")));
        }

        let records = Records::new(folder, self.log_match.clone(), self.quiet && self.out.is_some());
        let mut watch = Watch::new(experiment.network().duration, self.quiet, records);
        let results = experiment.run_observed(&mut watch);
        let folder = watch.finish();
        let results = results.map_err(|error| Failure::Run(error.to_string()))?;

        // The summary is printed even if the files fail, so that the run is not wholly lost.
        let written = folder.and_then(|folder| folder.map_or(Ok(()), |folder| results.write_into(folder)));
        if self.json {
            print(|output| write_json(output, &results.summary))?;
        } else if !self.quiet {
            print(|output| write!(output, "{results}"))?;
        }
        written.map_err(|error| Failure::Run(self.cannot_write(error)))?;
        if results.summary.interrupted {
            return Err(Failure::Interrupted);
        }
        results.stalls().map_or(Ok(()), |stalls| Err(Failure::Run(stalls)))?;
        cli.checks
            .iter()
            .try_for_each(|check| check(&results))
            .map_err(|why| Failure::Run(format!("a check failed: {why}")))
    }
}
