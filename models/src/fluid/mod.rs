//! The flow level: links that are shared among flows by max-min fairness, without packets.
//!
//! Links at this level form islands, and each island has a solver, which is a node that no link leads to. Hosts
//! still start flows and run ranks. They tell the solver what to send, and it tells them when that has arrived.

mod accounts;
mod dag;
mod deadlines;
mod goodputs;
mod intact;
mod islands;
mod max_min;
mod path;
mod ports;
mod refusals;
mod sampling;
mod solver;
mod streams;
mod transfers;

pub use accounts::LinkLoad;
pub(crate) use accounts::{Accounts, Carried};
pub use intact::IntactLatencies;
pub(crate) use islands::{Islands, Refusal};
pub use sampling::{LINK_BUSY, Sampling};
pub(crate) use solver::Solver;

use paceline_core::units::LinkId;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How traffic is simulated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Fidelity {
    /// Packet by packet.
    #[default]
    Packet,
    /// As flows that share links by max-min fairness, without queues or congestion control.
    Flow,
}

/// The links that are at flow level.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum FlowLinks {
    /// None is.
    #[default]
    None,
    /// These are, for the flows whose whole paths they make up.
    Some(Vec<LinkId>),
    /// The whole run is.
    All,
}
