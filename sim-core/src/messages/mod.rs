//! What a packet is to the kernel: an envelope that queues read, and a payload of any type.

pub(crate) mod envelope;
mod storage;

pub use envelope::{Ecn, Envelope};
pub use storage::{Compact, TypeNumber, prefetch, prefetch_all};
pub(crate) use storage::{KnownKind, Payload};
