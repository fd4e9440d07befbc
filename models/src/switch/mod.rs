//! Switches.

pub(crate) mod forwarding;

pub use forwarding::Switch;
