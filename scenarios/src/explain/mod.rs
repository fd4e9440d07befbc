//! Why a flow or a job took as long as it did. Runs repeat exactly, so the scenario is run again with that one watched.

mod account;
mod flow;
mod flow_level;
mod job;
mod pauses;
mod ports;
mod text;
mod verdict;
mod watch;

use crate::input::InputError;
use crate::input::suggest::unknown;
use crate::input::wording::counted;
use crate::language::Experiment;
use crate::output::Results;
use crate::output::results::slowest::{badness, is_ranked};
use paceline_models::internet::Installed;
use paceline_sync::RunError;
use paceline_sync::run::Observer;
use serde::Serialize;

/// What is explained.
pub(crate) enum Subject {
    /// By its number among all.
    Flow(usize),
    Job(String),
}

#[derive(Serialize)]
#[serde(untagged)]
pub(crate) enum Explanation {
    Flow(Box<flow::FlowExplanation>),
    Job(job::JobExplanation),
}

impl Subject {
    /// Reads `TRAFFIC/FLOW` or a job's name. The name of any other traffic leaves the choice of its flow open.
    pub fn named(name: &str, installed: &Installed) -> Result<Option<Self>, InputError> {
        if let Some((_, is_job)) = installed.traffics().find(|traffic| traffic.0 == name) {
            return Ok(is_job.then(|| Self::Job(name.to_owned())));
        }
        let (traffic, index) = name.rsplit_once('/').unwrap_or((name, ""));
        let names = installed.traffics().map(|traffic| traffic.0);
        let flows = installed
            .flows_of(traffic)
            .ok_or_else(|| InputError::new(unknown("traffic", traffic, names)))?;
        let number = index
            .parse()
            .ok()
            .and_then(|index| flows.clone().nth(index));
        let number = number.ok_or_else(|| {
            InputError::new(format!(
                "`{traffic}` has no flow `{index}`; it has {}, and the first is 0",
                counted(flows.len() as u64, "flow")
            ))
        })?;
        Ok(Some(Self::Flow(number)))
    }

    /// The flow of a traffic, or of any, that fared worst. Where no flow has a slowdown, a job comes first.
    pub fn worst(results: &Results, traffic: Option<&str>) -> Option<Self> {
        let flows = results
            .flows()
            .enumerate()
            .filter(|(_, flow)| is_ranked(flow) && traffic.is_none_or(|name| name == flow.traffic));
        let worst = flows
            .map(|(number, flow)| (badness(&flow, results.end_time()), number))
            .reduce(|worst, next| if next.0 > worst.0 { next } else { worst });
        let jobs = results
            .installed()
            .traffics()
            .filter(|&(_, is_job)| is_job && traffic.is_none());
        let duration = |name: &str| {
            results.summary.traffic[name]
                .mean_time_s()
                .map(f64::to_bits)
        };
        let job = jobs
            .map(|job| job.0)
            .max_by_key(|name| duration(name))
            .map(|name| Self::Job(name.to_owned()));
        match worst {
            Some((badness, number)) if badness.0 > 0.0 || job.is_none() => Some(Self::Flow(number)),
            _ => job,
        }
    }

    /// Runs an experiment with this watched. The observer hears of progress and may stop it.
    pub fn explain(
        &self,
        experiment: Experiment,
        observer: &mut dyn Observer,
    ) -> Result<Explanation, RunError> {
        Ok(match self {
            Self::Flow(number) => {
                Explanation::Flow(Box::new(flow::explain(experiment, *number, observer)?))
            }
            Self::Job(name) => Explanation::Job(job::explain(experiment, name, observer)?),
        })
    }
}
