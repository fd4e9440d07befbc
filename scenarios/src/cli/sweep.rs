//! `sim sweep`.

use super::exit::{Failure, print, tell};
use super::interrupt::{self, Stage, is_interrupted};
use super::out_of_memory::watch_memory;
use super::{Cli, Input, Program};
use crate::input::wording::counted;
use crate::output::Results;
use crate::output::results::folder;
use crate::study::table::Table;
use crate::study::{self, SweepError, SweepObserver, SweepOptions};
use clap::Args;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use paceline_sync::run::Engines;
use std::num::NonZeroUsize;
use std::path::PathBuf;

/// The most figures, and runs with trouble, that are printed; runs.csv and the report have all.
const MOST_SHOWN: usize = 10;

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

/// Watches a sweep for the user: the progress bar, the program's checks, and Ctrl-C.
struct Watch<'a> {
    cli: &'a Cli,
    quiet: bool,
    /// It is there once it is known how many runs are left.
    bar: Option<ProgressBar>,
}

impl Watch<'_> {
    fn begin(&self, ended: usize, all: usize) -> ProgressBar {
        if self.quiet {
            return ProgressBar::hidden();
        }
        if ended > 0 {
            let runs = counted(all as u64, "run");
            tell(format_args!("{ended} of {runs} had finished already."));
        }
        let style = ProgressStyle::with_template("{bar:30} {pos} of {len} runs, {eta} left{msg}");
        ProgressBar::new(all as u64)
            .with_style(style.expect("the template is valid"))
            .with_finish(ProgressFinish::AndClear)
            .with_position(ended as u64)
    }
}

impl SweepObserver for Watch<'_> {
    fn on_progress(&mut self, ended: usize, all: usize, failed: usize) {
        let bar = self.bar.take().unwrap_or_else(|| self.begin(ended, all));
        if failed > 0 {
            bar.set_message(format!(", {failed} failed"));
        }
        bar.set_position(ended as u64);
        self.bar = Some(bar);
    }

    fn on_results(&mut self, run: usize, results: &Results) -> Option<String> {
        if let Some(bar) = self.bar.as_ref().filter(|_| run == 0 && !self.quiet) {
            bar.suspend(|| results.provenance.remarks().for_each(tell));
        }
        self.cli.failed_check(results)
    }

    fn wants_to_stop(&mut self) -> bool {
        is_interrupted()
    }
}

impl Sweep {
    pub fn execute(self, cli: &Cli, program: Program) -> Result<(), Failure> {
        let scenario = self.input.scenario()?;
        let file = self.input.file.to_string_lossy().into_owned();
        let options = SweepOptions {
            out: self.out.clone(),
            jobs: self.jobs,
            engines: self.engines.clone(),
            keep: self.keep,
            replace: self.replace,
            command: Some(vec![program.name, "run".into(), file]),
            program: program.code,
        };
        interrupt::enter(Stage::Simulating);
        watch_memory();
        let mut watch = Watch {
            cli,
            quiet: self.quiet,
            bar: None,
        };
        let swept = scenario.sweep(&cli.registry, &options, &mut watch);
        drop(watch);
        self.conclude(&swept.map_err(|error| match error {
            SweepError::Input(error) => Failure::Input(error),
            SweepError::Run(message) => Failure::Run(message),
            SweepError::Interrupted => Failure::Interrupted(
                "the tables are still the earlier sweep's; the command goes on from here without --replace",
            ),
        })?)
    }

    fn conclude(&self, table: &Table) -> Result<(), Failure> {
        let troubled = Vec::from_iter(table.troubled());
        for (number, trouble, command) in troubled.iter().take(MOST_SHOWN) {
            let repeat = command.map(|command| format!("To repeat it: {command}\n"));
            let repeat = repeat.unwrap_or_default();
            tell(format_args!("run {number}: {trouble}\n{repeat}"));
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
