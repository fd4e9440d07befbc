//! The decisions of the controller, as state machines: step delays, the number of engines, and when to rebalance.

pub(crate) mod controller;
pub(crate) mod history;
pub(crate) mod load_balancer;
pub(crate) mod messages;
pub(crate) mod pacer;
pub(crate) mod wall_clock;

pub use controller::{Controller, Report};
pub use history::{History, Moment, Move};
pub use messages::EngineStats;
