//! Switches: forwarding, the forwarders that users put on it, and a shared buffer with PFC, marking and trimming.

pub(crate) mod buffer_policy;
mod context;
mod forwarder;
pub(crate) mod forwarding;
mod node;
mod pool;
mod shared_buffer;

pub use crate::cc::MarkingCurve;
pub use context::{HeldPacket, SwitchContext};
pub use forwarder::{AnyRoutingProtocol, Forwarder, RoutingProtocol};
pub use node::Switch;
pub use shared_buffer::{BufferError, Pfc, Scheduling, SharedBuffer, ShortQueues};
