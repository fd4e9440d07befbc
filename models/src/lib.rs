//! Paceline's built-in models: hosts, switches, routing, transports and workloads.
//!
//! They use only the public API of `paceline-core`, as any user's model does. This crate knows
//! nothing of threads or files. Most programs use it through the `paceline` crate.

pub mod cc;
pub mod host;
pub mod internet;
pub mod ip;
pub mod queues;
pub mod results;
pub mod routing;
pub mod switch;
pub mod transport;
pub mod workload;
