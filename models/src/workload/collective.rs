//! Collective operations, as flows that wait for each other.
//!
//! A rank's sends wait only for what it has received itself, so no word has to pass between hosts.
//! Sizes and bus bandwidth follow nccl-tests. Reducing takes no time.

use crate::transport::Transport;
use crate::workload::{Flow, Milestone, Waiter, Waits};
use paceline_core::units::{Bytes, Invalid, NodeId, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// What a collective does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    /// Each rank has `size`, and gets the sum of all.
    AllReduce,
    /// Each rank has one part of `size`, and gets all parts.
    AllGather,
    /// Each rank has `size`, and gets one part of the sum.
    ReduceScatter,
    /// Each rank has `size`, with a part for each rank.
    AllToAll,
}

/// The order in which ranks exchange their data.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Schedule {
    /// Each rank passes parts on to the next. Not for all-to-all.
    Ring,
    /// Half of the data goes up and down each of two binary trees, in chunks. Only for all-reduce.
    Tree,
    /// Partners at halving, and then doubling, distances; the ranks must be a power of two. Not for all-to-all.
    HalvingDoubling,
    /// All parts are sent at once. Only for all-to-all.
    Direct,
    /// In step k, each rank sends to the one k places on. Only for all-to-all.
    Pairwise,
}

/// What the flows of a collective amount to.
#[derive(Clone, Copy, Debug)]
pub struct Rounds {
    /// How many ranks take part.
    pub ranks: u32,
    /// The size of the operation.
    pub size: Bytes,
    /// The share of that which each rank's link must carry.
    pub bus_factor: f64,
    /// How many consecutive flows make one repeat.
    pub flows_each: usize,
}

/// A collective operation, perhaps repeated.
#[derive(Clone, Debug)]
pub struct Collective {
    /// What it does.
    pub operation: Operation,
    /// How.
    pub schedule: Schedule,
    /// The hosts, in the order of their ranks.
    pub ranks: Vec<NodeId>,
    /// The size of the whole buffer.
    pub size: Bytes,
    /// The most that a tree passes on at once.
    pub chunk: Bytes,
    /// How often it is done.
    pub repeats: u32,
    /// The time that a rank computes between the end of one repeat and its start of the next.
    pub compute: Time,
}

/// A transfer between two ranks, and the milestones of earlier ones that it needs.
struct Transfer {
    from: usize,
    to: usize,
    size: u64,
    needs: smallvec::SmallVec<[(usize, Milestone); 3]>,
}

impl Collective {
    fn phases(&self) -> u64 {
        if self.operation == Operation::AllReduce {
            2
        } else {
            1
        }
    }

    fn chunks(&self) -> u64 {
        self.size.0.div_ceil(2).div_ceil(self.chunk.0)
    }

    /// Checks the settings, and returns how many flows there will be.
    pub fn check(&self) -> Result<u64, Invalid> {
        let ranks = self.ranks.len() as u64;
        let (fitting, names): (&[_], _) = match self.operation {
            Operation::AllReduce => (
                &[Schedule::Ring, Schedule::Tree, Schedule::HalvingDoubling],
                "be `ring`, `tree` or `halving_doubling`",
            ),
            Operation::AllToAll => (
                &[Schedule::Direct, Schedule::Pairwise],
                "be `direct` or `pairwise`",
            ),
            _ => (
                &[Schedule::Ring, Schedule::HalvingDoubling],
                "be `ring` or `halving_doubling`",
            ),
        };
        Invalid::unless(fitting.contains(&self.schedule), "algorithm", names)?;
        Invalid::unless(ranks >= 2, "ranks", "name at least two hosts")?;
        let halves = self.schedule != Schedule::HalvingDoubling || ranks.is_power_of_two();
        Invalid::unless(
            halves,
            "ranks",
            "be a power of two in number, for `halving_doubling`",
        )?;
        Invalid::unless(
            self.size.0 >= ranks,
            "size",
            "be at least a byte for each rank",
        )?;
        Invalid::unless(self.chunk.0 > 0, "chunk", "be above zero")?;
        Invalid::unless(self.repeats > 0, "repeats", "be at least 1")?;
        let each = match self.schedule {
            Schedule::Tree => (4 * (ranks - 1)).saturating_mul(self.chunks()),
            Schedule::HalvingDoubling => self.phases() * ranks * u64::from(ranks.ilog2()),
            _ => self.phases() * ranks * (ranks - 1),
        };
        Ok(each.saturating_mul(self.repeats.into()))
    }

    /// Steps in which each rank sends once and receives once. `step` gives the receiver and the size.
    fn in_steps(
        &self,
        steps: usize,
        waits: bool,
        step: impl Fn(usize, usize) -> (usize, u64),
    ) -> Vec<Transfer> {
        let ranks = self.ranks.len();
        let mut transfers = Vec::<Transfer>::with_capacity(steps * ranks);
        let mut received = vec![0; ranks];
        for first in (0..steps).map(|number| number * ranks) {
            for (from, &latest) in received.iter().enumerate() {
                let (to, size) = step(first / ranks, from);
                // Through its own send before, it needs all that it was to receive earlier too.
                let before = (first + from).checked_sub(ranks).filter(|_| waits);
                let needs = before
                    .into_iter()
                    .flat_map(|own| [(own, Milestone::Started), (latest, Milestone::Received)]);
                transfers.push(Transfer {
                    from,
                    to,
                    size,
                    needs: needs.collect(),
                });
            }
            for index in first..first + ranks {
                received[transfers[index].to] = index;
            }
        }
        transfers
    }

    fn halving_doubling(&self) -> Vec<Transfer> {
        let halving = (0..self.ranks.len().ilog2()).rev().map(|bit| 1usize << bit);
        let distances: Vec<_> = match self.operation {
            Operation::ReduceScatter => halving.collect(),
            Operation::AllGather => halving.rev().collect(),
            _ => halving.clone().chain(halving.rev()).collect(),
        };
        let part = self.size.0.div_ceil(self.ranks.len() as u64);
        self.in_steps(distances.len(), true, |step, from| {
            (
                from ^ distances[step],
                part.saturating_mul(distances[step] as u64),
            )
        })
    }

    /// Place `p` of a tree has the children `2p + 1` and `2p + 2`. The inner ranks of one tree are leaves of the other.
    fn trees(&self) -> Vec<Transfer> {
        let ranks = self.ranks.len();
        let size = self.size.0.div_ceil(2).div_ceil(self.chunks());
        let mut transfers = Vec::new();
        let per_chunk = 4 * (ranks - 1);
        for (chunk, is_mirrored) in
            (0..self.chunks()).flat_map(|chunk| [(chunk, false), (chunk, true)])
        {
            let first = transfers.len();
            let rank = |place: usize| {
                if is_mirrored {
                    ranks - 1 - place
                } else {
                    place
                }
            };
            let up = |place: usize| first + place - 1;
            let down = |place: usize| first + ranks + place - 2;
            let reduced = |place: usize| {
                (2 * place + 1..ranks.min(2 * place + 3))
                    .map(up)
                    .collect::<Vec<_>>()
            };
            let ups = (1..ranks).map(|place| (place, (place - 1) / 2, reduced(place)));
            let downs = (1..ranks).map(|place| match (place - 1) / 2 {
                0 => (0, place, reduced(0)),
                parent => (parent, place, vec![down(parent)]),
            });
            for (from, to, inputs) in ups.chain(downs) {
                let chunk_before =
                    (chunk > 0).then(|| (transfers.len() - per_chunk, Milestone::Sent));
                let needs = inputs
                    .into_iter()
                    .map(|input| (input, Milestone::Received))
                    .chain(chunk_before)
                    .collect();
                transfers.push(Transfer {
                    from: rank(from),
                    to: rank(to),
                    size,
                    needs,
                });
            }
        }
        transfers
    }

    fn transfers(&self) -> Vec<Transfer> {
        let ranks = self.ranks.len();
        let part = self.size.0.div_ceil(self.ranks.len() as u64);
        match self.schedule {
            Schedule::Ring => {
                self.in_steps(self.phases() as usize * (ranks - 1), true, |_, from| {
                    ((from + 1) % ranks, part)
                })
            }
            Schedule::Tree => self.trees(),
            Schedule::HalvingDoubling => self.halving_doubling(),
            schedule => self.in_steps(ranks - 1, schedule == Schedule::Pairwise, |step, from| {
                ((from + step + 1) % ranks, part)
            }),
        }
    }

    /// The flows of settings that have passed [`check`](Self::check). The first will have the number `first_flow`.
    pub fn flows(
        &self,
        transport: &Arc<dyn Transport>,
        first_flow: usize,
        waits: &mut Waits,
    ) -> (Vec<Flow>, Rounds) {
        let transfers = self.transfers();
        let ranks = self.ranks.len();
        let mut inputs = vec![Vec::new(); ranks];
        let mut openers = vec![Vec::new(); ranks];
        for (index, transfer) in transfers.iter().enumerate().filter(|_| self.repeats > 1) {
            inputs[transfer.to].push(index);
            // A rank's own share goes into every transfer that does not follow another of its own.
            if transfer
                .needs
                .iter()
                .all(|need| need.1 == Milestone::Received)
            {
                openers[transfer.from].push(index);
            }
        }
        let mut flows = Vec::with_capacity(transfers.len() * self.repeats as usize);
        for first in (0..self.repeats as usize).map(|repeat| first_flow + repeat * transfers.len())
        {
            for (
                index,
                Transfer {
                    from,
                    to,
                    size,
                    needs,
                },
            ) in transfers.iter().enumerate()
            {
                flows.push(
                    Flow::new(self.ranks[*from], self.ranks[*to], transport.clone())
                        .with_size(Bytes(*size)),
                );
                waits.add(
                    needs
                        .iter()
                        .map(|&(other, milestone)| (first + other, milestone)),
                    [Waiter::new(first + index)],
                );
            }
            for (inputs, openers) in inputs.iter().zip(&openers).filter(|_| first > first_flow) {
                let results = inputs
                    .iter()
                    .map(|input| (first - transfers.len() + input, Milestone::Received));
                waits.add(
                    results,
                    openers.iter().map(|opener| Waiter {
                        delay: self.compute,
                        ..Waiter::new(first + opener)
                    }),
                );
            }
        }
        let bus_factor = self.phases() as f64 * (ranks - 1) as f64 / ranks as f64;
        (
            flows,
            Rounds {
                ranks: ranks as u32,
                size: self.size,
                bus_factor,
                flows_each: transfers.len(),
            },
        )
    }
}
