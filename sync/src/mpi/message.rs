//! What ranks send each other while the engines run.

use super::common_floor::{Floor, Standing};
use crate::control::messages::{Answer, Status};
use paceline_core::stats::Record;
use serde::{Deserialize, Serialize};

/// The slot of the receiving rank that a batch is for, and how many messages it has.
#[derive(Serialize, Deserialize)]
pub(super) struct BatchHeader {
    pub slot: usize,
    pub count: usize,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct AddressedAnswer {
    pub engine: usize,
    pub answer: Answer,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Message {
    /// To a neighbour. The bytes of the batches follow.
    Batches(Vec<BatchHeader>),
    /// To a neighbour: the sender will never again run an earlier step.
    Clock(u64),
    /// To rank 0, with all the records from before it.
    Standing(Standing, Vec<Record>),
    /// From rank 0: no rank has anything to do before this step.
    Floor(Floor),
    Status(Status),
    Answer(AddressedAnswer),
    /// To rank 0 and from there to all: a model has failed in this step.
    Failed(u64),
    /// Likewise: the engines are to stop wherever they are.
    Halt,
    /// Nothing more follows.
    End,
}
