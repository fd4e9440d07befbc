//! What a packet is to the kernel: an envelope that queues read, and a payload of any type.

pub(crate) mod envelope;
pub(crate) mod payload;

pub use envelope::{Ecn, Envelope};
pub use payload::prefetch;
