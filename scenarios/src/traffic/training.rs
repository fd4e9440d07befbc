//! The keys of a training job.

use super::jobs::{CollectiveKeys, JobKeys};
use super::placement::Placed;
use super::{TrafficModel, TrafficSetup};
use crate::input::{Fault, Part};
use paceline_core::units::Invalid;
use paceline_models::program::Purpose;
use paceline_models::workload::{Flow, Model, Strategy, Timing, Training};
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
struct Stragglers {
    /// Their ranks.
    ranks: Option<Vec<u32>>,
    /// In place of those: so many ranks, drawn at random.
    count: Option<u32>,
    /// They compute so many times as long.
    slowdown: f64,
}

#[derive(Deserialize, JsonSchema)]
struct Keys {
    /// Ranks that compute more slowly.
    stragglers: Option<Part<Stragglers>>,
}

/// The training of a transformer, with tensor, pipeline, data and expert parallelism.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct TrainingJob(
    Placed,
    Model,
    Strategy,
    Timing,
    Keys,
    CollectiveKeys,
    JobKeys,
);

impl Stragglers {
    fn slow_down(self, training: &mut Training, setup: &mut TrafficSetup) -> Result<(), Fault> {
        let all = training.grid().ranks();
        Invalid::unless(
            (1.0..=1e6).contains(&self.slowdown),
            "slowdown",
            "be from 1 to 1000000",
        )?;
        let ranks = match (self.ranks, self.count) {
            (Some(ranks), None) => {
                let must = format!("be from 0 to {}", all - 1);
                Invalid::unless(ranks.iter().all(|&rank| rank < all), "ranks", &must)?;
                ranks
            }
            (None, Some(count)) => {
                Invalid::unless(
                    count <= all,
                    "count",
                    &format!("be at most the job's {all} ranks"),
                )?;
                let mut ranks = Vec::from_iter(0..all);
                setup.rng().shuffle(&mut ranks);
                ranks.truncate(count as usize);
                ranks
            }
            _ => return Err("stragglers have `ranks`, or else a `count`".into()),
        };
        training.slow_down(ranks, self.slowdown);
        Ok(())
    }
}

impl TrafficModel for TrainingJob {
    fn flows(self, setup: &mut TrafficSetup) -> Result<Vec<Flow>, Fault> {
        let Self(placed, model, strategy, timing, keys, collectives, messages) = self;
        let mut training = Training::new(model, strategy, timing, setup.rng().below(u64::MAX))?;
        let grid = training.grid();
        let hosts = placed.hosts(grid.ranks(), grid.tensor, setup)?;
        if let Some(part) = keys.stragglers {
            let slowed = setup.setup().read(part)?.slow_down(&mut training, setup);
            slowed.map_err(|fault| fault.within(part.place))?;
        }
        let groups = training.groups();
        let mut job = messages.job(hosts, training, setup)?;
        job.groups = groups;
        job.iterations = placed.iterations();
        job.message_purpose = Purpose::Pipeline;
        collectives.flows(messages, job, setup)
    }
}
