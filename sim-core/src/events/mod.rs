//! Events, the calendar in which they wait, and the order in which they run.

pub(crate) mod batch;
pub(crate) mod calendar;
pub(crate) mod event;
pub(crate) mod failure;
pub(crate) mod kernel;
pub(crate) mod order;
pub(crate) mod ready_queue;
pub(crate) mod timers;
pub(crate) mod wire_format;

pub use batch::Batch;
pub use failure::{Failure, LateMessage, catch_panic};
pub use order::tie;
pub use wire_format::{Unsendable, WireFormat};
