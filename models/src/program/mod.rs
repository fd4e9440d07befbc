//! Rank programs: sends, receives, compute and collectives, and the one executor that runs them.
//!
//! Nothing here knows of packets. An executor asks for messages to be carried, and is told when they have been.

mod coarse;
mod communicator;
mod connections;
mod executor;
mod graph;
mod group;
mod matching;
mod message;
mod notes;
mod operation;
mod plan;
mod schedule;
mod sequence;
mod survey;
mod times;
mod unacknowledged;

pub(crate) use connections::Relays;
pub(crate) use executor::{Executor, Request};
pub use graph::{Cycle, Graph, GraphBuilder, Graphs};
pub use group::{Group, Grouping, Shares};
pub(crate) use group::{Layout, Place};
pub(crate) use message::{Pace, Part, Ring, Round};
pub(crate) use notes::Note;
pub use notes::{CriticalPath, Stretch};
pub use operation::{Collective, Operation, Primitive, Program, Programs, Purpose};
pub(crate) use plan::JobPlan;
pub use plan::{Library, Report};
pub use schedule::Algorithm;
pub use sequence::{Sequence, Step};
pub use survey::Usage;
pub(crate) use survey::survey;
pub(crate) use times::Tally;
