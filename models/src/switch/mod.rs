//! Switches: forwarding, and a shared buffer with PFC, marking and trimming.

mod buffer_policy;
pub(crate) mod forwarding;
mod pool;
mod shared_buffer;

pub use crate::cc::MarkingCurve;
pub use forwarding::Switch;
pub use shared_buffer::{BufferError, Pfc, Scheduling, SharedBuffer};
