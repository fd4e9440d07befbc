//! Jobs from the traces and workloads of other simulators.

mod chakra;
mod goal;
mod simai;

pub(crate) use chakra::Chakra;
pub(crate) use goal::Goal;
pub(crate) use simai::SimAi;
