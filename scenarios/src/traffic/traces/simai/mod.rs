//! The workloads of SimAI and AICB.

mod file;
mod programs;

use crate::input::{Fault, Part};
use crate::language::File;
use crate::traffic::jobs::{CollectiveKeys, JobKeys};
use crate::traffic::placement::Placed;
use crate::traffic::{TrafficModel, TrafficSetup};
use file::Workload;
use paceline_models::program::Purpose;
use paceline_models::workload::{Flow, Grid, Pipeline};
use programs::WorkloadPrograms;
use schemars::JsonSchema;
use serde::Deserialize;
use std::sync::Arc;

#[derive(Deserialize, JsonSchema)]
struct Keys {
    /// The workload.
    file: Part<File>,
    /// How many GPUs run it; by default its `all_gpus`, or without that all hosts of `ranks`.
    gpus: Option<u32>,
}

/// A job from a workload of SimAI's or AICB's.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct SimAi(Keys, Placed, CollectiveKeys, JobKeys);

fn grid(workload: &Workload, gpus: u32) -> Result<Grid, String> {
    let Workload {
        tensor,
        expert,
        pipeline,
        ..
    } = *workload;
    let least = u128::from(tensor) * u128::from(expert) * u128::from(pipeline);
    if gpus == 0 || !u128::from(gpus).is_multiple_of(least) {
        return Err(format!(
            "the workload needs a multiple of {least} GPUs, for tensor groups of {tensor}, expert groups of {expert} \
             and a pipeline of {pipeline}, and it has {gpus}"
        ));
    }
    Ok(Grid {
        tensor,
        data: gpus / (tensor * pipeline),
        pipeline,
        expert,
    })
}

impl TrafficModel for SimAi {
    fn flows(self, setup: &mut TrafficSetup) -> Result<Vec<Flow>, Fault> {
        let Self(keys, placed, collectives, messages) = self;
        let workload = file::read(&setup.setup().file(keys.file)?)?;
        let gpus = keys
            .gpus
            .or(workload.gpus)
            .map_or_else(|| placed.named(setup), Ok)?;
        let grid = grid(&workload, gpus).map_err(|message| keys.file.fault(message))?;
        let hosts = placed.hosts(gpus, grid.tensor, setup)?;
        let (micro_batches, first_batch) = match grid.pipeline {
            1 => (1, Some(0..workload.rows.len())),
            _ => (workload.micro_batches, workload.first_batch()),
        };
        let first_batch = first_batch.ok_or_else(|| {
            keys.file.fault(format!("its rows do not repeat for each of its {micro_batches} micro-batches, as a pipeline needs"))
        })?;
        if grid.pipeline > 1 && workload.activations.0 == 0 {
            let name = setup.name();
            setup.setup().note(format!(
                "the stages of `{name}` send each other only a byte, as its file has no `pp_comm`"
            ));
        }
        let programs = WorkloadPrograms {
            workload: Arc::new(workload),
            pipeline: Pipeline {
                grid,
                interleave: 1,
                micro_batches,
            },
            first_batch,
        };
        let mut job = messages.job(hosts, programs, setup)?;
        job.groups = grid.groups().collect();
        job.iterations = placed.iterations();
        job.message_purpose = Purpose::Pipeline;
        collectives.flows(messages, job, setup)
    }
}
