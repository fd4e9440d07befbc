//! Watches a run or a sweep while the interpreter's lock is released: for Ctrl-C, and to show progress.

use crate::models::Models;
use paceline::input::memory_left;
use paceline::study::SweepObserver;
use paceline::{Observer, Progress, Time};
use pyo3::exceptions::PyMemoryError;
use pyo3::prelude::*;
use std::time::{Duration, Instant};

/// To take the lock may mean a wait for other threads, so it is taken seldom.
const LOOK_EVERY: Duration = Duration::from_millis(50);
/// How long after an interruption a model may still keep the run from stopping.
const GRACE: Duration = Duration::from_secs(1);

pub struct Watch<'a> {
    models: &'a Models,
    /// It is called with how much is done, and of how much if that is known.
    show: Option<&'a Py<PyAny>>,
    done: f64,
    total: Option<f64>,
    next_look: Instant,
    /// The exception that has stopped it.
    pub interruption: Option<PyErr>,
}

impl<'a> Watch<'a> {
    pub fn new(models: &'a Models, show: Option<&'a Py<PyAny>>, end: Option<Time>) -> Self {
        Self {
            models,
            show,
            done: 0.0,
            total: end.map(Time::as_secs_f64),
            next_look: Instant::now() + LOOK_EVERY,
            interruption: None,
        }
    }

    fn look(&self, py: Python) -> PyResult<()> {
        py.check_signals()?;
        memory_left().map_err(PyMemoryError::new_err)?;
        if let Some(show) = self.show {
            show.call1(py, (self.done, self.total))?;
        }
        Ok(())
    }

    fn is_interrupted(&mut self) -> bool {
        if Instant::now() >= self.next_look {
            let mut pause = LOOK_EVERY;
            if self.interruption.is_some() {
                self.models.abandon();
            } else if let Err(interruption) = Python::attach(|py| self.look(py)) {
                self.interruption = Some(interruption);
                pause = GRACE;
            }
            self.next_look = Instant::now() + pause;
        }
        self.interruption.is_some()
    }
}

impl Observer for Watch<'_> {
    fn on_progress(&mut self, progress: Progress) {
        self.done = progress.clock.as_secs_f64();
        // Once a run is stopping, nothing else is called.
        self.is_interrupted();
    }

    fn wants_to_stop(&mut self) -> bool {
        self.is_interrupted()
    }
}

impl SweepObserver for Watch<'_> {
    fn on_progress(&mut self, ended: usize, all: usize, _failed: usize) {
        self.done = ended as f64;
        self.total = Some(all as f64);
    }

    fn wants_to_stop(&mut self) -> bool {
        self.is_interrupted()
    }
}
