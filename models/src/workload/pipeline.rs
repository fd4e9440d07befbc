//! How a training job's ranks are arranged, and the order of a pipeline stage's passes. Both follow Megatron-LM.

use crate::program::{Group, Grouping, Operation, Purpose};
use paceline_core::units::Bytes;

/// The degrees of parallelism. Tensor groups are runs of consecutive ranks; then comes data, and then pipeline.
#[derive(Clone, Copy, Debug)]
pub struct Grid {
    /// How many ranks share each layer.
    pub tensor: u32,
    /// How many replicas there are.
    pub data: u32,
    /// How many stages each has.
    pub pipeline: u32,
    /// How many consecutive replicas share the experts among them. It divides `data`.
    pub expert: u32,
}

/// The indices of a rank's groups among those of its [`Grid`].
#[derive(Clone, Copy, Debug)]
pub struct RankGroups {
    /// The ranks that share its layers.
    pub tensor: u32,
    /// Those that have the same dense weights.
    pub data: u32,
    /// Those that share the experts with it.
    pub expert: u32,
    /// Those that have the same experts.
    pub expert_data: u32,
}

impl Grid {
    /// How many ranks there are.
    pub fn ranks(self) -> u32 {
        self.tensor * self.data * self.pipeline
    }

    /// A rank's pipeline stage.
    pub fn stage_of(self, rank: u32) -> u32 {
        rank / (self.tensor * self.data)
    }

    fn groupings(self) -> [(Grouping, Purpose); 4] {
        let of = |size, stride| Grouping { size, stride };
        [
            (of(self.tensor, 1), Purpose::Tensor),
            (of(self.data, self.tensor), Purpose::Data),
            (of(self.expert, self.tensor), Purpose::Expert),
            (
                of(self.data / self.expert, self.tensor * self.expert),
                Purpose::Data,
            ),
        ]
    }

    /// All groups.
    pub fn groups(self) -> impl Iterator<Item = Group> {
        self.groupings()
            .into_iter()
            .flat_map(move |(grouping, purpose)| {
                let groups = grouping.groups(self.ranks());
                groups.map(move |group| Group { purpose, ..group })
            })
    }

    /// Those of a rank.
    pub fn groups_of(self, rank: u32) -> RankGroups {
        let mut first = 0;
        let [tensor, data, expert, expert_data] = self.groupings().map(|(grouping, _)| {
            let index = first + grouping.index_of(rank);
            first += self.ranks() / grouping.size;
            index
        });
        RankGroups {
            tensor,
            data,
            expert,
            expert_data,
        }
    }
}

/// One micro-batch's way through one chunk of layers, in one direction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pass {
    /// Which direction.
    pub is_forward: bool,
    /// The chunk, counted through all stages from the model's input.
    pub chunk: u32,
    /// The micro-batch.
    pub micro_batch: u32,
}

/// The schedule of one forward and one backward pass in turn (1F1B), after Narayanan et al., SC 2021.
#[derive(Clone, Copy, Debug)]
pub struct Pipeline {
    /// The ranks.
    pub grid: Grid,
    /// How many chunks each stage has. With more than one, the micro-batches must be a multiple of the stages.
    pub interleave: u32,
    /// How many micro-batches an iteration has.
    pub micro_batches: u32,
}

impl Pipeline {
    /// How many chunks the model has.
    pub fn chunks(self) -> u32 {
        self.grid.pipeline * self.interleave
    }

    /// The same with as few micro-batches as it can have.
    pub fn shortest(self) -> Self {
        let micro_batches = if self.interleave > 1 {
            self.grid.pipeline
        } else {
            1
        };
        Self {
            micro_batches,
            ..self
        }
    }

    /// A rank's passes, in order.
    pub fn passes(self, rank: u32) -> impl Iterator<Item = Pass> + Send + use<> {
        let stages = self.grid.pipeline;
        let stage = self.grid.stage_of(rank);
        let interleave = self.interleave;
        let total = self.micro_batches * interleave;
        let warm_up = match interleave {
            1 => stages - stage - 1,
            _ => 2 * (stages - stage - 1) + (interleave - 1) * stages,
        };
        let warm_up = warm_up.min(total);
        let pass = move |is_forward: bool, index: u32| {
            let turn = index / stages % interleave;
            let own_chunk = if is_forward {
                turn
            } else {
                interleave - 1 - turn
            };
            Pass {
                is_forward,
                chunk: own_chunk * stages + stage,
                micro_batch: index / (stages * interleave) * stages + index % stages,
            }
        };
        (0..total + warm_up).flat_map(move |index| {
            let forward = (index < total).then(|| pass(true, index));
            let backward = index.checked_sub(warm_up).map(|index| pass(false, index));
            forward.into_iter().chain(backward)
        })
    }

    /// The rank of the same replica that has the chunk after or before that of a pass, and that chunk.
    fn neighbour(self, rank: u32, pass: Pass, is_after: bool) -> Option<(u32, u32)> {
        let chunk = match is_after {
            true => Some(pass.chunk + 1).filter(|&next| next < self.chunks()),
            false => pass.chunk.checked_sub(1),
        }?;
        let in_stage = self.grid.tensor * self.grid.data;
        Some((
            chunk % self.grid.pipeline * in_stage + rank % in_stage,
            chunk,
        ))
    }

    /// The receive that a pass begins with, if it has one.
    pub fn input(self, rank: u32, pass: Pass) -> Option<Operation> {
        let (from, _) = self.neighbour(rank, pass, !pass.is_forward)?;
        Some(Operation::Receive {
            from: Some(from),
            tag: Some(tag(pass.chunk, pass.is_forward)),
        })
    }

    /// The send that it ends with, likewise.
    pub fn output(self, rank: u32, pass: Pass, size: Bytes) -> Option<Operation> {
        let (to, chunk) = self.neighbour(rank, pass, pass.is_forward)?;
        Some(Operation::Send {
            to,
            size,
            tag: tag(chunk, pass.is_forward),
            connection: 0,
        })
    }
}

fn tag(chunk: u32, is_forward: bool) -> u32 {
    2 * chunk + u32::from(is_forward)
}
