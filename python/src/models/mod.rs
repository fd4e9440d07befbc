//! Models that are written in Python. Each call of one takes the interpreter's lock.

mod calls;
mod context;
mod control;
mod node;

pub use context::Context;
pub use control::{Ack, Window};
pub use node::PythonNode;

use calls::{Calls, Class};
use control::PythonControl;
use paceline::Registry;
use pyo3::prelude::*;
use pyo3::types::PyType;
use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

/// A model's parameters, which its class takes as keyword arguments.
type Params = BTreeMap<String, serde_json::Value>;

static BUILT_IN: LazyLock<Registry> = LazyLock::new(Registry::new);

/// Keeps the interpreter's state for a thread while that works. Each call would otherwise make one anew.
fn with_thread_state(work: &mut (dyn FnMut() + Send)) {
    Python::attach(|py| py.detach(work));
}

/// The models that a scenario can name.
#[derive(Clone)]
pub struct Models {
    /// There is none if all are built in.
    registry: Option<Arc<Registry>>,
    classes: Vec<Arc<Class>>,
    calls: Arc<Calls>,
}

impl Models {
    pub fn new(nodes: Vec<(String, Py<PyType>)>, controls: Vec<(String, Py<PyType>)>) -> Self {
        let calls = Arc::<Calls>::default();
        let [nodes, controls] = [nodes, controls].map(|named| {
            let class_of = |(name, class)| Arc::new(Class::new(name, class, calls.clone()));
            Vec::from_iter(named.into_iter().map(class_of))
        });
        let classes = [&nodes[..], &controls].concat();
        let registry = (!classes.is_empty()).then(|| {
            let mut registry = Registry::new().around_engine(with_thread_state);
            for class in nodes {
                let name = class.name.clone();
                registry =
                    registry.node_from(&name, move |params| PythonNode::new(&class, &params));
            }
            for class in controls {
                let name = class.name.clone();
                let make = move |params| PythonControl::new(&class, params);
                registry = registry.congestion_control_from(&name, make);
            }
            Arc::new(registry)
        });
        Self {
            registry,
            classes,
            calls,
        }
    }

    pub fn registry(&self) -> &Registry {
        self.registry.as_deref().unwrap_or(&BUILT_IN)
    }

    /// The names of those that have never been made.
    pub fn unused(&self) -> Vec<String> {
        let unused = self.classes.iter().filter(|class| !class.is_used());
        unused.map(|class| class.name.clone()).collect()
    }

    /// Ends the call that is under way with Ctrl-C, and makes no more.
    pub fn abandon(&self) {
        self.calls.abandon();
    }

    /// Gives an error the model's exception as its cause, if there was one. Ctrl-C in a model stays Ctrl-C.
    pub fn with_cause(&self, error: PyErr) -> PyErr {
        Python::attach(|py| self.calls.explain(py, error))
    }
}
