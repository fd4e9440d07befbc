//! Hands routes and flows to the hosts and switches of a network.

mod checks;
mod install;
mod installed;
pub(crate) mod paths;
pub(crate) mod plan;

pub use checks::TrafficError;
pub use install::Internet;
pub use installed::Installed;
