//! A whole run: the engines' threads and the controller's.

pub(crate) mod controller_thread;
pub(crate) mod driver;
mod moves;
pub(crate) mod options;
mod ranks;
mod setup;
pub(crate) mod sink;
mod stops;
mod threads;
mod time_sheet;
pub(crate) mod worker;

pub use driver::{Finished, Run, run, run_among};
pub use options::{AroundEngine, Engines, Observer, Options, Progress};
