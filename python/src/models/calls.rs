//! Calls of Python's code from engines, which may fail or never return.

use super::Params;
use crate::errors::InputError;
use pyo3::exceptions::{PyException, PyKeyboardInterrupt};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyType};
use std::cell::OnceCell;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// A step goes on after a failure, so each of its nodes may raise an exception.
const MOST_KEPT: usize = 64;

#[derive(Default)]
struct State {
    /// The exceptions that models have raised, each with the words that stand for it in the run's error.
    exceptions: Vec<(String, PyErr)>,
    /// The interpreter's numbers of the threads that are in a call.
    threads: Vec<u64>,
    is_abandoned: bool,
}

/// What the calls of a scenario's models have in common. It is locked only with the interpreter's lock held.
#[derive(Default)]
pub struct Calls(Mutex<State>);

fn own_thread(py: Python) -> u64 {
    thread_local!(static NUMBER: OnceCell<u64> = const { OnceCell::new() });
    let ask = || py.import("threading")?.call_method0("get_ident")?.extract();
    NUMBER.with(|number| *number.get_or_init(|| ask().unwrap_or(0)))
}

/// Makes another thread raise `KeyboardInterrupt`, which the interpreter itself does only to its main one.
fn interrupt(py: Python, thread: u64) -> PyResult<()> {
    let ctypes = py.import("ctypes")?;
    let thread = ctypes.call_method1("c_ulong", (thread,))?;
    let exception = ctypes.call_method1("py_object", (py.get_type::<PyKeyboardInterrupt>(),))?;
    let api = ctypes.getattr("pythonapi")?;
    api.call_method1("PyThreadState_SetAsyncExc", (thread, exception))?;
    Ok(())
}

impl Calls {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn call<T>(&self, py: Python, call: impl FnOnce(Python) -> PyResult<T>) -> PyResult<T> {
        let thread = own_thread(py);
        if self.state().is_abandoned {
            return Err(PyKeyboardInterrupt::new_err(()));
        }
        self.state().threads.push(thread);
        let returned = call(py);
        self.state().threads.retain(|&other| other != thread);
        returned
    }

    /// Returns the words that stand for it.
    fn keep(&self, py: Python, exception: PyErr) -> String {
        let words = match exception.is_instance_of::<InputError>(py) {
            true => exception.value(py).to_string(),
            false => exception.to_string(),
        };
        let is_interrupt = !exception.is_instance_of::<PyException>(py);
        let mut state = self.state();
        state.is_abandoned |= is_interrupt;
        if state.exceptions.len() < MOST_KEPT {
            state.exceptions.push((words.clone(), exception));
        }
        words
    }

    pub fn abandon(&self) {
        Python::attach(|py| {
            let threads = std::mem::take(&mut self.state().threads);
            self.state().is_abandoned = true;
            for thread in threads {
                // Without ctypes, nothing more can be done.
                let _ = interrupt(py, thread);
            }
        });
    }

    pub fn explain(&self, py: Python, error: PyErr) -> PyErr {
        let message = error.to_string();
        let exceptions = std::mem::take(&mut self.state().exceptions);
        let mut exceptions = exceptions.into_iter();
        match exceptions.find(|(words, _)| message.contains(words.trim())) {
            Some((_, cause)) if !cause.is_instance_of::<PyException>(py) => return cause,
            Some((_, cause)) => error.set_cause(py, Some(cause)),
            None => {}
        }
        error
    }
}

/// A model's class.
pub struct Class {
    /// What the scenario calls it.
    pub name: String,
    class: Py<PyType>,
    is_used: AtomicBool,
    calls: Arc<Calls>,
}

impl Class {
    pub fn new(name: String, class: Py<PyType>, calls: Arc<Calls>) -> Self {
        Self {
            name,
            class,
            is_used: AtomicBool::new(false),
            calls,
        }
    }

    pub fn is_used(&self) -> bool {
        self.is_used.load(Ordering::Relaxed)
    }

    pub fn instantiate<'py>(
        &self,
        py: Python<'py>,
        params: &Params,
    ) -> PyResult<Bound<'py, PyAny>> {
        self.is_used.store(true, Ordering::Relaxed);
        let json = serde_json::json!(params).to_string();
        let keywords = py.import("json")?.call_method1("loads", (json,))?;
        self.class
            .bind(py)
            .call((), Some(keywords.cast::<PyDict>()?))
    }

    /// Runs some of its code. An exception is kept, and its words are returned.
    pub fn attempt<T>(&self, call: impl FnOnce(Python) -> PyResult<T>) -> Result<T, String> {
        Python::attach(|py| {
            let returned = self.calls.call(py, call);
            returned.map_err(|exception| self.calls.keep(py, exception))
        })
    }
}
