//! The programs of a workload's ranks.
//!
//! All rows go forward from the top, and then backward from the bottom. In a pipeline, the rows that repeat for each
//! micro-batch take their turns as in 1F1B, between those that come before and after them.

use super::file::{Among, Phase, Workload};
use paceline_core::units::Time;
use paceline_models::program::{Operation, Program, Programs, Sequence, Step};
use paceline_models::workload::{Pipeline, RankGroups};
use std::ops::Range;
use std::sync::Arc;

/// The most rows that may stand before and after those of the micro-batches.
const MOST_OTHER_ROWS: usize = 256;

/// The handle of sends, and that of the collectives of weight gradients.
const SENDS: u8 = 0;
const GRADIENTS: u8 = 1;

pub(super) struct WorkloadPrograms {
    pub workload: Arc<Workload>,
    pub pipeline: Pipeline,
    /// The rows of the first micro-batch.
    pub first_batch: Range<usize>,
}

impl Workload {
    /// The longest run of rows whose names come once for each micro-batch, from the first row with a forward pass on.
    pub fn first_batch(&self) -> Option<Range<usize>> {
        let rows = &self.rows;
        let repeats = self.micro_batches as usize;
        let is_forward = |&row: &usize| {
            rows[row].forward.compute > Time::ZERO || rows[row].forward.call.is_some()
        };
        let first = (0..rows.len()).find(is_forward).unwrap_or(0);
        let shortest = rows
            .len()
            .saturating_sub(MOST_OTHER_ROWS)
            .div_ceil(repeats)
            .max(1);
        (shortest..=(rows.len() - first) / repeats)
            .rev()
            .find_map(|length| {
                let mut run = 0;
                let is_end = |&row: &usize| {
                    run = if row < first + length || rows[row].name != rows[row - length].name {
                        0
                    } else {
                        run + 1
                    };
                    run >= length * (repeats - 1) && row + 1 >= first + length
                };
                let start = (first..rows.len()).find(is_end)? + 1 - length * repeats;
                Some(start..start + length)
            })
    }
}

/// Makes one rank's steps.
#[derive(Clone)]
struct Rows {
    workload: Arc<Workload>,
    groups: RankGroups,
}

impl Rows {
    fn phase(
        &self,
        phase: Phase,
        update: Time,
        is_blocking: bool,
    ) -> impl Iterator<Item = Step> + use<> {
        let compute =
            |time: Time| (time > Time::ZERO).then_some(Step::Run(Operation::Compute(time)));
        let collective = phase.call.map(|call| {
            let group = match call.among {
                Among::Tensor => self.groups.tensor,
                Among::Data => self.groups.data,
                Among::Expert => self.groups.expert,
                Among::ExpertData => self.groups.expert_data,
            };
            let operation = Operation::collective(call.primitive, group, call.size);
            if is_blocking {
                Step::Run(operation)
            } else {
                Step::Start(operation, GRADIENTS)
            }
        });
        let update = collective.and(compute(update)).filter(|_| is_blocking);
        [compute(phase.compute), collective, update]
            .into_iter()
            .flatten()
    }

    fn forward(&self, rows: Range<usize>) -> impl Iterator<Item = Step> + use<> {
        let own = self.clone();
        rows.flat_map(move |index| {
            let row = own.workload.rows[index];
            own.phase(row.forward, row.update, true)
        })
    }

    fn backward(&self, rows: Range<usize>) -> impl Iterator<Item = Step> + use<> {
        let own = self.clone();
        rows.rev().flat_map(move |index| {
            let workload = &own.workload;
            let row = workload.rows[index];
            let checkpoint = || {
                workload
                    .checkpoints
                    .range(..=index)
                    .next_back()
                    .copied()
                    .unwrap_or(0)
            };
            let again = workload
                .recomputing
                .contains(&index)
                .then(|| Box::new(own.forward(checkpoint()..index)));
            let input = own.phase(row.input_gradient, row.update, true);
            let weights = own.phase(row.weight_gradient, row.update, false);
            again.into_iter().flatten().chain(input).chain(weights)
        })
    }

    /// The weights are updated once their gradients have been reduced.
    fn update(&self) -> [Step; 2] {
        let reduced = self
            .workload
            .rows
            .iter()
            .filter(|row| row.weight_gradient.call.is_some());
        let time = reduced
            .map(|row| row.update)
            .fold(Time::ZERO, Time::saturating_add);
        [Step::Wait(GRADIENTS), Step::Run(Operation::Compute(time))]
    }
}

type Steps = Box<dyn Iterator<Item = Step> + Send>;

impl WorkloadPrograms {
    fn sequence(&self, pipeline: Pipeline, rank: u32) -> Box<dyn Program> {
        let rows = Rows {
            workload: self.workload.clone(),
            groups: pipeline.grid.groups_of(rank),
        };
        let Range { start, end } = self.first_batch;
        let length = end - start;
        let before = 0..start;
        let after = start + length * self.pipeline.micro_batches as usize..self.workload.rows.len();
        let opening = rows.forward(before.clone());
        let closing: [Steps; 4] = [
            Box::new(rows.forward(after.clone())),
            Box::new(rows.backward(after)),
            Box::new(rows.backward(before)),
            Box::new(rows.update().into_iter()),
        ];
        let passes = pipeline.passes(rank).flat_map(move |pass| {
            let first = start + length * pass.micro_batch as usize;
            let steps: Steps = match pass.is_forward {
                true => Box::new(rows.forward(first..first + length)),
                false => Box::new(rows.backward(first..first + length)),
            };
            let input = pipeline.input(rank, pass).map(Step::Run);
            let output = pipeline.output(rank, pass, rows.workload.activations);
            input
                .into_iter()
                .chain(steps)
                .chain(output.map(|send| Step::Start(send, SENDS)))
        });
        Sequence::boxed(opening.chain(passes).chain(closing.into_iter().flatten()))
    }
}

impl Programs for WorkloadPrograms {
    fn program(&self, rank: u32, _: u32) -> Box<dyn Program> {
        self.sequence(self.pipeline, rank)
    }

    fn for_survey(&self, rank: u32) -> Box<dyn Program> {
        self.sequence(self.pipeline.shortest(), rank)
    }
}
