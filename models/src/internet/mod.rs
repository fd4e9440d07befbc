//! Hands routes and flows to the hosts and switches of a network.

pub(crate) mod install;
pub(crate) mod paths;
pub(crate) mod plan;

pub use install::{Installed, Internet, TrafficError};
