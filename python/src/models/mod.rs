//! Models that are written in Python. Each call of one takes the interpreter's lock.

mod context;
mod control;
mod node;

pub use context::Context;
pub use control::{Ack, Window};
pub use node::PythonNode;

use control::PythonControl;
use paceline::Registry;
use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyType};
use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

/// A model's parameters, which its class takes as keyword arguments.
type Params = BTreeMap<String, serde_json::Value>;

static BUILT_IN: LazyLock<Registry> = LazyLock::new(Registry::new);

/// The exceptions that models have raised, each with the words that stand for it in the run's error.
#[derive(Default)]
struct Exceptions(Mutex<Vec<(String, PyErr)>>);

impl Exceptions {
    /// A step goes on after a failure, so each of its nodes may raise one.
    const MOST_KEPT: usize = 64;

    /// Returns those words.
    fn keep(&self, exception: PyErr) -> String {
        let words = exception.to_string();
        let mut kept = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if kept.len() < Self::MOST_KEPT {
            kept.push((words.clone(), exception));
        }
        words
    }

    fn take(&self) -> Vec<(String, PyErr)> {
        std::mem::take(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

/// A model's class.
struct Class {
    class: Py<PyType>,
    exceptions: Arc<Exceptions>,
}

impl Class {
    fn instantiate<'py>(&self, py: Python<'py>, params: &Params) -> PyResult<Bound<'py, PyAny>> {
        let json = serde_json::json!(params).to_string();
        let keywords = py.import("json")?.call_method1("loads", (json,))?;
        self.class
            .bind(py)
            .call((), Some(keywords.cast::<PyDict>()?))
    }

    /// Runs some of its code. An exception is kept, and its words are returned.
    fn attempt<T>(&self, call: impl FnOnce(Python) -> PyResult<T>) -> Result<T, String> {
        Python::attach(|py| call(py).map_err(|error| self.exceptions.keep(error)))
    }
}

/// Keeps the interpreter's state for a thread while that works. Each call would otherwise make one anew.
fn with_thread_state(work: &mut (dyn FnMut() + Send)) {
    Python::attach(|py| py.detach(work));
}

/// The models that a scenario can name.
#[derive(Clone)]
pub struct Models {
    /// There is none if all are built in.
    registry: Option<Arc<Registry>>,
    exceptions: Arc<Exceptions>,
}

impl Models {
    pub fn new(nodes: Vec<(String, Py<PyType>)>, controls: Vec<(String, Py<PyType>)>) -> Self {
        let exceptions = Arc::<Exceptions>::default();
        let class_of = |class| {
            let exceptions = exceptions.clone();
            Arc::new(Class { class, exceptions })
        };
        let registry = (nodes.len() + controls.len() > 0).then(|| {
            let mut registry = Registry::new().around_engine(with_thread_state);
            for (name, class) in nodes {
                let class = class_of(class);
                registry =
                    registry.node_from(&name, move |params| PythonNode::new(&class, &params));
            }
            for (name, class) in controls {
                let class = class_of(class);
                let make = move |params| PythonControl::new(&class, params);
                registry = registry.congestion_control_from(&name, make);
            }
            Arc::new(registry)
        });
        Self {
            registry,
            exceptions,
        }
    }

    pub fn registry(&self) -> &Registry {
        self.registry.as_deref().unwrap_or(&BUILT_IN)
    }

    /// Gives an error the model's exception as its cause, if there was one. Ctrl-C in a model stays Ctrl-C.
    pub fn with_cause(&self, error: PyErr) -> PyErr {
        Python::attach(|py| {
            let message = error.to_string();
            let mut exceptions = self.exceptions.take().into_iter();
            match exceptions.find(|(words, _)| message.contains(words.trim())) {
                Some((_, cause)) if !cause.is_instance_of::<PyException>(py) => return cause,
                Some((_, cause)) => error.set_cause(py, Some(cause)),
                None => {}
            }
            error
        })
    }
}
