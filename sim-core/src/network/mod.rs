//! What a network is made of: nodes' names, links, queues and clouds, and how it is placed on engines.

pub(crate) mod cloud;
pub(crate) mod cut;
pub(crate) mod graph;
pub(crate) mod link;
mod link_table;
pub(crate) mod names;
pub(crate) mod packet_store;
pub(crate) mod placement;
pub(crate) mod probe;
pub(crate) mod queue;
pub(crate) mod topology;

pub use cloud::{Cloud, Delay};
pub use cut::Cut;
pub use graph::{Direction, Graph};
pub use link::{Capacity, Change, Hop, Link, Loss, PAUSE_FRAME, Trace, Wire};
pub use names::Names;
pub use placement::{Placement, clusters};
pub use probe::{Choose, Describe, Probe};
pub use queue::{
    ClassQueues, ClassScheduler, ClassShares, Discipline, Fifo, Frame, Queue, QueueContext,
};
pub use topology::Topology;
