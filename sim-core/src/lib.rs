//! The event kernel of Paceline: time, events, the [`Node`](model::Node) trait, links and one [`Engine`](engine::Engine).
//!
//! This crate knows nothing of threads, files or protocols. Most programs use it through the
//! `paceline` crate.
//!
//! Each module imports only from those before it: `units`, `random`, `messages`, `stats`, `network`,
//! `events`, `port`, `model`, `engine`.

pub mod engine;
pub mod events;
pub mod messages;
pub mod model;
pub mod network;
mod port;
pub mod random;
pub mod stats;
pub mod units;
