//! The module `paceline._native`. It converts values and errors, and the package around it gives them their form.
#![cfg(feature = "module")]

mod errors;
mod models;
mod quantities;
mod results;
mod scenario;
mod steered;
mod tables;
mod watch;

use pyo3::prelude::*;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pymodule]
mod _native {
    use crate::quantities::Quantity;
    use pyo3::prelude::*;
    use std::ffi::OsString;
    use std::path::PathBuf;

    #[pymodule_export]
    use crate::{
        errors::{InputError, RunError},
        models::{Ack, Context, Window},
        results::{RunResults, SweepResults, load},
        scenario::Scenario,
        steered::Run,
        tables::Table,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// A time in seconds.
    #[pyfunction]
    fn seconds(time: Quantity<paceline::Time>) -> f64 {
        time.0.as_secs_f64()
    }

    /// Carries out a command line of `sim`. `code` is this module's file.
    #[pyfunction]
    fn command(py: Python, arguments: Vec<OsString>, code: PathBuf) -> u8 {
        py.detach(|| paceline::Cli::new().run_with(arguments, Some(code)))
    }
}
