//! A whole run: the engines' threads and the controller's.

pub(crate) mod controller_thread;
pub(crate) mod driver;
pub(crate) mod options;
pub(crate) mod sink;
pub(crate) mod worker;

pub use driver::{Finished, run, run_among};
pub use options::{Engines, Observer, Options, Progress};
