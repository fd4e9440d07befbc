//! What executors send each other.

use paceline_core::units::Bytes;
use serde::{Deserialize, Serialize};

/// One round of one lane of one of a group's collectives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Round {
    /// How many collectives of the group came before.
    pub call: u32,
    pub lane: u32,
    pub number: u32,
}

/// What a message is for at its receiver.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum Address {
    Tag {
        tag: u32,
        connection: u16,
    },
    Round {
        group: u32,
        connection: u32,
        round: Round,
    },
}

/// A message, or a part of one, as it crosses one connection.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Part {
    /// The ranks that send and receive the message, and the one at the end of this connection.
    pub from: u32,
    pub to: u32,
    pub via: u32,
    pub address: Address,
    /// The message's number at its sender, and this part's index among so many.
    pub message: u32,
    pub index: u32,
    pub parts: u32,
    pub size: Bytes,
}
