//! A node whose model is a Python object.

use super::context::{Context, lend};
use super::{Class, Params};
use paceline::{Fault, Node, Port, Timer};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyBytes;
use std::sync::Arc;

/// A message travels pickled, so that no two nodes share an object.
pub type Message = Vec<u8>;

pub fn pickle(message: &Bound<PyAny>) -> PyResult<Message> {
    static DUMPS: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let pickled = DUMPS
        .import(message.py(), "pickle", "dumps")?
        .call1((message,))?;
    Ok(pickled.cast::<PyBytes>()?.as_bytes().to_vec())
}

fn unpickle<'py>(py: Python<'py>, message: &Message) -> PyResult<Bound<'py, PyAny>> {
    static LOADS: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let loads = LOADS.import(py, "pickle", "loads")?;
    loads.call1((PyBytes::new(py, message),))
}

pub struct PythonNode {
    class: Arc<Class>,
    object: Arc<Py<PyAny>>,
    ends: bool,
}

impl PythonNode {
    pub(super) fn new(class: &Arc<Class>, params: &Params) -> Result<Self, Fault> {
        Ok(class.attempt(|py| {
            let object = class.instantiate(py, params)?;
            Ok(Self {
                class: class.clone(),
                ends: object.getattr("ends")?.is_truthy()?,
                object: Arc::new(object.unbind()),
            })
        })?)
    }

    pub fn object(&self) -> Arc<Py<PyAny>> {
        self.object.clone()
    }

    fn call(
        &self,
        cx: &mut paceline::Context<Self>,
        call: impl for<'py> FnOnce(&Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>>,
    ) {
        let attempt = || {
            self.class
                .attempt(|py| call(self.object.bind(py)).map(drop))
        };
        if let Err(words) = lend(cx, attempt) {
            cx.fail(words);
        }
    }
}

impl Node for PythonNode {
    type Message = Message;

    fn on_start(&mut self, cx: &mut paceline::Context<Self>) {
        self.call(cx, |node| node.call_method1("on_start", (Context,)));
    }

    fn on_message(&mut self, message: Message, cx: &mut paceline::Context<Self>) {
        self.call(cx, |node| {
            let message = unpickle(node.py(), &message)?;
            node.call_method1(intern!(node.py(), "on_message"), (message, Context))
        });
    }

    fn on_timer(&mut self, timer: Timer, cx: &mut paceline::Context<Self>) {
        self.call(cx, |node| {
            node.call_method1(intern!(node.py(), "on_timer"), (timer.0, Context))
        });
    }

    fn on_link(&mut self, port: Port, is_up: bool, cx: &mut paceline::Context<Self>) {
        self.call(cx, |node| {
            node.call_method1("on_link", (port.0, is_up, Context))
        });
    }

    fn ends(&self) -> bool {
        self.ends
    }
}
