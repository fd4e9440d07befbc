//! Paceline is a fast, exactly repeatable, parallel discrete-event network simulator.
//!
//! This is the one crate to depend on. It has the scenario language, the results and the `sim`
//! command, and it re-exports the kernel, the engines and the built-in models. The [`prelude`] has
//! what a model needs, and [`Cli`] gives a program the whole command.
//!
//! The names that most programs need are here at the root, and all others are in their modules. Each of this
//! crate's own modules imports only from those before it: `input`, `output`, `language`, `topology`,
//! `traffic`, `builtin`, `steering`, `study`, `explain`, `cli`.

mod builtin;
mod cli;
mod explain;
pub mod input;
pub mod language;
pub mod output;
pub mod prelude;
pub mod steering;
pub mod study;
pub mod topology;
pub mod traffic;

pub use paceline_core::{messages, model, network, random, stats, units};
pub use paceline_models::{
    app, cc, fluid, host, internet, ip, link_state, program, queues, results, routing, switch,
    transport, workload,
};

/// How a run is divided among engines and ranks, and what they report.
pub mod engines {
    pub use paceline_core::engine::{Outcome, Sent};
    pub use paceline_core::events::{Failure, LateMessage, Unsendable};
    pub use paceline_sync::control::{EngineStats, History, Moment, Move};
    #[cfg(feature = "mpi")]
    pub use paceline_sync::mpi::Mpi;
    pub use paceline_sync::mpi::Ranks;
    pub use paceline_sync::run::{Engines, Progress};
    pub use paceline_sync::{RunError, partition};
}

pub use cli::Cli;
pub use input::{Fault, InputError, Part};
pub use language::{Experiment, Nodes, Registry, Scenario, Setup};
pub use output::{Results, RunSummary};
pub use paceline_core::engine::TestBench;
pub use paceline_core::messages::{Ecn, Envelope};
pub use paceline_core::model::{Context, Network, Node};
pub use paceline_core::network::{
    Cloud, Delay, Fifo, Frame, Hop, Link, Probe, Queue, QueueContext, Topology,
};
pub use paceline_core::random::Stream;
pub use paceline_core::stats::{Distribution, Entry, Record, Summary};
pub use paceline_core::units::{
    Amount, Bytes, Fraction, Invalid, LinkId, NodeId, NodeRange, Port, Rate, Side, Time, Timer,
};
pub use paceline_macros::{message, params};
pub use paceline_models::app::{App, AppContext};
pub use paceline_models::host::{Host, Io};
pub use paceline_models::internet::Internet;
pub use paceline_models::ip::{Header, Packet};
pub use paceline_models::results::{Status, TrafficResult};
pub use paceline_models::switch::{Forwarder, Switch, SwitchContext};
pub use paceline_models::transport::{
    AnyEndpoint, Demands, End, Endpoint, Framing, Tcp, Transport,
};
pub use paceline_models::workload::{Flow, Job, SizeDistribution, Traffic};
pub use paceline_sync::RunError;
pub use paceline_sync::run::{Engines, Observer, Options, Progress};
pub use steering::SteeredRun;
pub use {libm, rand, schemars, serde};

#[cfg(doctest)]
#[doc = include_str!("../../docs/tutorial.md")]
struct Tutorial;

#[cfg(doctest)]
#[doc = include_str!("../../docs/data-plane.md")]
struct DataPlane;

#[cfg(doctest)]
#[doc = include_str!("../../docs/training.md")]
struct Training;

#[cfg(doctest)]
#[doc = include_str!("../../docs/steering.md")]
struct Steering;
