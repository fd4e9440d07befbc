//! Paceline's built-in models: hosts, switches, routing, transports and workloads.
//!
//! They use only the public API of `paceline-core`, as any user's model does. This crate knows
//! nothing of threads or files. Most programs use it through the `paceline` crate.
//!
//! Each module imports only from those before it: `timers`, `cc`, `queues`, `program`, `ip`, `routing`, `switch`,
//! `link_state`, `host`, `transport`, `app`, `workload`, `internet`, `results`.

pub mod app;
pub mod cc;
pub mod fluid;
pub mod host;
pub mod internet;
pub mod ip;
pub mod link_state;
pub mod program;
pub mod queues;
pub mod results;
pub mod routing;
pub mod switch;
mod timers;
pub mod transport;
pub mod workload;
