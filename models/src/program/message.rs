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

/// The rounds of one member of a ring.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Ring {
    /// Tells it from other rings of the same round.
    pub number: u32,
    pub members: u32,
    pub rounds: u32,
}

/// What a message stands for. Only the flow level has any but the first.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum Pace {
    Whole,
    /// Chunks that are passed on as they come, so it counts as arrived once the first has, which has this size.
    Leading(Bytes),
    /// One like it in each round of a ring.
    Ring(Ring),
}

impl Pace {
    /// That of each part, on so many connections.
    pub(super) fn among(self, connections: u32) -> Self {
        match self {
            Self::Leading(chunk) => Self::Leading(Bytes(chunk.0.div_ceil(connections.into()))),
            other => other,
        }
    }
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
    pub pace: Pace,
}

impl Part {
    /// All the payload that it stands for.
    pub fn bytes(&self) -> u64 {
        match self.pace {
            Pace::Ring(ring) => self.size.0.saturating_mul(ring.rounds.into()),
            _ => self.size.0,
        }
    }

    /// Its group and its round, if it is of a collective.
    pub fn round(&self) -> Option<(u32, Round)> {
        match self.address {
            Address::Round { group, round, .. } => Some((group, round)),
            Address::Tag { .. } => None,
        }
    }
}
