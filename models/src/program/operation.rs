//! What a rank can do, and what a program implements.

use paceline_core::units::{Bytes, Time};
use std::fmt;

/// One thing that a rank does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    /// It computes for so long.
    Compute(Time),
    /// It lets so much time pass, which does not count as compute.
    Delay(Time),
    /// It sends a message. That is over when all of it has been acknowledged.
    Send {
        /// The rank that gets it.
        to: u32,
        /// Its size; 0 counts as 1.
        size: Bytes,
        /// What a receive knows it by.
        tag: u32,
        /// Messages between two hosts that have the same number here share a connection, and keep their order.
        connection: u16,
    },
    /// It takes the earliest message that fits and that no earlier receive has taken.
    Receive {
        /// The rank that has sent it, or any.
        from: Option<u32>,
        /// Its tag, or any.
        tag: Option<u32>,
    },
    /// It takes part in a collective. Those of one group run one after another.
    Collective(Collective),
}

impl Operation {
    /// A send with tag 0 on connection 0.
    pub fn send(to: u32, size: Bytes) -> Self {
        Self::Send {
            to,
            size,
            tag: 0,
            connection: 0,
        }
    }

    /// A receive from one rank, with any tag.
    pub fn receive(from: u32) -> Self {
        Self::Receive {
            from: Some(from),
            tag: None,
        }
    }

    /// A collective of a group, by its index among the job's groups. Its root is the group's first rank.
    pub fn collective(primitive: Primitive, group: u32, size: Bytes) -> Self {
        Self::Collective(Collective {
            primitive,
            group,
            size,
            root: 0,
        })
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Compute(time) => write!(f, "compute of {time}"),
            Self::Delay(time) => write!(f, "a delay of {time}"),
            Self::Send { to, size, tag, .. } => {
                write!(f, "a send of {size} to rank {to} with tag {tag}")
            }
            Self::Receive { from, tag } => {
                let from = from.map_or("any rank".into(), |from| format!("rank {from}"));
                let tag = tag.map_or("any tag".into(), |tag| format!("tag {tag}"));
                write!(f, "a receive from {from} with {tag}")
            }
            Self::Collective(Collective {
                primitive, size, ..
            }) => write!(f, "{primitive} of {size}"),
        }
    }
}

/// One call of a collective operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Collective {
    /// What it does.
    pub primitive: Primitive,
    /// Who takes part, as an index among the job's groups.
    pub group: u32,
    /// The size of the whole buffer, as nccl-tests counts it.
    pub size: Bytes,
    /// The root's index in the group, if the primitive has one.
    pub root: u32,
}

/// What a collective does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Primitive {
    /// Each rank has `size`, and gets the sum of all.
    AllReduce,
    /// Each rank has one part of `size`, and gets all parts.
    AllGather,
    /// Each rank has `size`, and gets one part of the sum.
    ReduceScatter,
    /// Each rank has `size`, with a part for each rank.
    AllToAll,
    /// Each rank sends back as much as an all-to-all has brought it from each other.
    AllToAllBack,
    /// The root has `size`, and each rank gets it.
    Broadcast,
    /// Each rank has `size`, and the root gets the sum.
    Reduce,
    /// Each rank has one part of `size`, and the root gets all parts.
    Gather,
    /// The root has `size`, and each rank gets one part.
    Scatter,
}

impl Primitive {
    pub(super) fn has_root(self) -> bool {
        matches!(
            self,
            Self::Broadcast | Self::Reduce | Self::Gather | Self::Scatter
        )
    }

    /// The share of the size that each rank's link must carry, by which nccl-tests defines bus bandwidth.
    pub fn bus_factor(self, ranks: u32) -> f64 {
        let others = f64::from(ranks - 1) / f64::from(ranks);
        match self {
            Self::AllReduce => 2.0 * others,
            Self::Broadcast | Self::Reduce => 1.0,
            _ => others,
        }
    }
}

impl fmt::Display for Primitive {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::AllReduce => "an all-reduce",
            Self::AllGather => "an all-gather",
            Self::ReduceScatter => "a reduce-scatter",
            Self::AllToAll | Self::AllToAllBack => "an all-to-all",
            Self::Broadcast => "a broadcast",
            Self::Reduce => "a reduce",
            Self::Gather => "a gather",
            Self::Scatter => "a scatter",
        })
    }
}

/// The kind of a communication. Time that is exposed to several kinds counts for the first of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Purpose {
    /// Tensor parallelism.
    Tensor,
    /// Expert parallelism.
    Expert,
    /// Pipeline parallelism.
    Pipeline,
    /// Data parallelism.
    Data,
    /// Any other collective.
    Collectives,
    /// Any other send or receive.
    #[default]
    Messages,
}

impl Purpose {
    /// Their names in results, in order.
    pub const NAMES: [&str; 6] = [
        "tensor",
        "expert",
        "pipeline",
        "data",
        "collectives",
        "messages",
    ];
}

/// One iteration of one rank. It is over when it has nothing to start and nothing under way.
///
/// A [`Sequence`](super::Sequence) and a [`Graph`](super::Graph) give one.
pub trait Program: Send {
    /// An operation that can start now, with a number of the program's choice.
    fn next_ready(&mut self) -> Option<(u32, Operation)>;

    /// The operation with that number is over.
    fn on_finished(&mut self, number: u32);

    /// Where it comes from, for messages about it.
    fn origin(&self, _number: u32) -> Option<String> {
        None
    }
}

/// The programs of a job's ranks. A closure of the rank and the iteration will do.
pub trait Programs: Send + Sync {
    /// What a rank does in an iteration.
    fn program(&self, rank: u32, iteration: u32) -> Box<dyn Program>;

    /// A program that uses every connection that the rank ever will. It is gone through before the run.
    fn for_survey(&self, rank: u32) -> Box<dyn Program> {
        self.program(rank, 0)
    }
}

impl<F: Fn(u32, u32) -> Box<dyn Program> + Send + Sync> Programs for F {
    fn program(&self, rank: u32, iteration: u32) -> Box<dyn Program> {
        self(rank, iteration)
    }
}
