//! `sim explain`.

use super::Input;
use super::exit::{Failure, print};
use super::interrupt::{self, Stage, is_interrupted};
use super::logs::Logs;
use super::out_of_memory::watch_memory;
use super::watch::{Watch, setting_up};
use crate::explain::Subject;
use crate::input::InputError;
use crate::language::{Experiment, Registry};
use crate::output::results::files::write_json;
use clap::Args;
use paceline_sync::RunError;
use paceline_sync::run::Engines;

#[derive(Args)]
pub(super) struct Explain {
    #[command(flatten)]
    input: Input,
    /// A flow as flows.csv names it, a traffic for its worst flow, or a job [default: the flow with the worst slowdown]
    #[arg(value_name = "TRAFFIC/FLOW")]
    subject: Option<String>,
    /// How many engines to use; the answer is the same for any
    #[arg(long, value_name = "N|auto", default_value = "auto")]
    engines: Engines,
    /// Print the answer as JSON
    #[arg(long)]
    json: bool,
}

/// Makes one run with a progress bar.
fn watched<T>(
    experiment: Experiment,
    run: impl FnOnce(Experiment, &mut Watch) -> Result<T, RunError>,
) -> Result<T, Failure> {
    let mut watch = Watch::new(
        experiment.network().duration,
        false,
        Logs::new(None, None, true),
        setting_up(true),
    );
    interrupt::enter(Stage::Simulating);
    let value = run(experiment, &mut watch).map_err(|error| Failure::Run(error.to_string()))?;
    match is_interrupted() {
        true => Err(Failure::Interrupted("nothing was explained")),
        false => Ok(value),
    }
}

impl Explain {
    fn experiment(&self, registry: &Registry) -> Result<Experiment, InputError> {
        interrupt::enter(Stage::SettingUp);
        let mut experiment = self.input.scenario()?.set("record=null")?.build(registry)?;
        experiment.options.engines = self.engines.clone();
        Ok(experiment)
    }

    pub fn execute(self, registry: &Registry) -> Result<(), Failure> {
        watch_memory();
        let mut experiment = self.experiment(registry)?;
        let name = self.subject.as_deref();
        let named = name
            .map(|name| Subject::named(name, &experiment.installed))
            .transpose()?;
        let subject = match named.flatten() {
            Some(subject) => subject,
            None => {
                let results = watched(experiment, |experiment, watch| {
                    experiment.run_observed(watch)
                })?;
                let worst = Subject::worst(&results, name);
                drop(results);
                experiment = self.experiment(registry)?;
                worst.ok_or_else(|| {
                    InputError::new(
                        "there is nothing to explain, as no flow of a `traffic` started",
                    )
                })?
            }
        };
        let explanation = watched(experiment, |experiment, watch| {
            subject.explain(experiment, watch)
        })?;
        match self.json {
            true => print(|output| write_json(output, &explanation)),
            false => print(|output| write!(output, "{explanation}")),
        }
    }
}
