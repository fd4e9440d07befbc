//! The event kernel of Paceline: time, events, the [`Node`] trait, links and one [`Engine`].
//!
//! This crate knows nothing of threads, files or protocols. Most programs use it through the
//! `paceline` crate.

mod agenda;
mod calendar;
mod cloud;
mod context;
mod cut;
mod distribution;
mod engine;
mod event;
mod failure;
mod furnish;
mod ids;
mod invalid;
mod kernel;
mod layout;
mod link;
mod metrics;
mod names;
mod network;
mod node;
mod order;
mod outcome;
mod payload;
mod port;
mod probe;
mod queue;
mod random;
mod record;
mod resident;
mod shared_buffer;
mod simulation;
mod test_bench;
mod timers;
mod topology;
mod transit;
mod units;
mod wire_format;

pub use cloud::{Cloud, Delay};
pub use context::Context;
pub use cut::Cut;
pub use distribution::{Distribution, Summary};
pub use engine::{Batch, Engine};
pub use event::{Ecn, Envelope};
pub use failure::{Failure, LateMessage};
pub use ids::{LinkId, NodeId, NodeRange, Port, Side, Timer};
pub use invalid::Invalid;
pub use layout::{Placement, clusters};
pub use link::{Capacity, Change, Hop, Link, Loss, Trace, Wire};
pub use metrics::{DistributionId, Metrics, Sample};
pub use names::Names;
pub use network::{Network, NetworkError};
pub use node::{AnyNode, Node};
pub use order::tie;
pub use outcome::{LinkStats, Outcome, Packets, Share};
pub use probe::{Describe, Probe};
pub use queue::{Discipline, Fifo, Frame, Queue, QueueContext};
pub use random::{Stream, hash_name, mix};
pub use record::{Entry, Record};
pub use shared_buffer::{MarkingCurve, Pfc, SharedBuffer};
pub use simulation::Simulation;
pub use test_bench::{Sent, TestBench};
pub use topology::{Edge, Topology};
pub use units::{Amount, Bytes, Fraction, Rate, Time, UnitError};
pub use wire_format::{Unsendable, WireFormat};
