//! Hands routes and flows to the hosts and switches of a network.

mod checks;
mod install;
mod installed;
mod sockets;
mod steering;

pub use checks::TrafficError;
pub use install::{Internet, switch_of};
pub(crate) use installed::Conclusion;
pub use installed::Installed;
pub use steering::{LinkChange, MarkingChange, Steering, SteeringError};
