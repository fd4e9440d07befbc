//! What a node that is written in Python can see and do.

use super::node::{PythonNode, pickle};
use crate::errors::{failure, mistake};
use crate::quantities::Quantity;
use paceline::{Bytes, Envelope, NodeRange, Port, Time, Timer};
use pyo3::prelude::*;
use scoped_tls_hkt::{ReborrowMut, scoped_thread_local};
use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

type Kernel<'a> = paceline::Context<'a, PythonNode>;

struct Lent<'a>(Kernel<'a>);

impl<'a, 'b: 'a> ReborrowMut<'a> for Lent<'b> {
    type Result = Lent<'a>;

    fn reborrow_mut(&'a mut self) -> Lent<'a> {
        Lent(self.0.for_part())
    }
}

// Python may keep an object for ever, so the object holds nothing and the borrow stays with the thread.
scoped_thread_local!(static mut RUNNING: for<'a> Lent<'a>);

/// Lets every [`Context`] on this thread stand for a node's, during a call.
pub fn lend<T>(cx: &mut Kernel, call: impl FnOnce() -> T) -> T {
    RUNNING.set(Lent(cx.for_part()), call)
}

fn with<T>(call: impl FnOnce(&mut Kernel) -> PyResult<T>) -> PyResult<T> {
    if !RUNNING.is_set() {
        return Err(failure(
            "a context can be used only during the call that was given it",
        ));
    }
    RUNNING.with(|mut lent| call(&mut lent.0))
}

/// The kernel knows metrics by names that last. Each is kept once.
fn lasting(name: &str) -> &'static str {
    static NAMES: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
    let mut names = NAMES.lock().unwrap_or_else(PoisonError::into_inner);
    names.get(name).copied().unwrap_or_else(|| {
        let name = &*String::leak(name.to_owned());
        names.insert(name);
        name
    })
}

fn finite(value: f64) -> PyResult<f64> {
    let misfit = || mistake(format!("a sample must be finite, and not {value}"));
    Some(value).filter(|it| it.is_finite()).ok_or_else(misfit)
}

fn envelope(Quantity(size): Quantity<Bytes>) -> PyResult<Envelope> {
    match size <= Envelope::LARGEST {
        true => Ok(size.into()),
        false => Err(mistake(format!(
            "a message can have at most {}",
            Envelope::LARGEST
        ))),
    }
}

fn find(cx: &Kernel, name: &str) -> PyResult<NodeRange> {
    let missing = || mistake(format!("there is no node or group called `{name}`"));
    cx.find(name).ok_or_else(missing)
}

fn port_of(cx: &Kernel, port: u32) -> PyResult<Port> {
    match cx.port_count() {
        count if port < count => Ok(Port(port)),
        count => Err(mistake(format!("there is no port {port} among {count}"))),
    }
}

/// A node's view of the simulation while it handles one event.
#[pyclass(frozen, module = "paceline")]
pub struct Context;

#[pymethods]
impl Context {
    #[getter]
    fn now(&self) -> PyResult<f64> {
        with(|cx| Ok(cx.now().as_secs_f64()))
    }

    #[getter]
    fn clock(&self) -> PyResult<f64> {
        with(|cx| Ok(cx.clock().as_secs_f64()))
    }

    #[getter]
    fn name(&self) -> PyResult<String> {
        with(|cx| Ok(cx.name().to_string()))
    }

    #[getter]
    fn index(&self) -> PyResult<u32> {
        with(|cx| Ok(cx.index()))
    }

    #[getter]
    fn port_count(&self) -> PyResult<u32> {
        with(|cx| Ok(cx.port_count()))
    }

    #[getter]
    fn sender(&self) -> PyResult<String> {
        with(|cx| Ok(cx.name_of(cx.sender()).to_string()))
    }

    #[getter]
    fn arrival_port(&self) -> PyResult<Option<u32>> {
        with(|cx| Ok(cx.arrival_port().map(|port| port.0)))
    }

    fn peer(&self, port: u32) -> PyResult<String> {
        with(|cx| Ok(cx.name_of(cx.peer(port_of(cx, port)?)).to_string()))
    }

    fn group(&self, name: &str) -> PyResult<Vec<String>> {
        with(|cx| {
            let nodes = find(cx, name)?.iter();
            Ok(nodes.map(|node| cx.name_of(node).to_string()).collect())
        })
    }

    fn queue_length(&self, port: u32) -> PyResult<u64> {
        with(|cx| Ok(cx.queue_length(port_of(cx, port)?)))
    }

    fn random(&self) -> PyResult<f64> {
        with(|cx| Ok(cx.rng().uniform()))
    }

    fn send(&self, port: u32, message: &Bound<PyAny>, size: Quantity<Bytes>) -> PyResult<()> {
        let message = pickle(message)?;
        with(|cx| {
            cx.send(port_of(cx, port)?, message, envelope(size)?);
            Ok(())
        })
    }

    fn send_to(&self, node: &str, message: &Bound<PyAny>, size: Quantity<Bytes>) -> PyResult<()> {
        let message = pickle(message)?;
        with(|cx| {
            let NodeRange { first, count: 1 } = find(cx, node)? else {
                return Err(mistake(format!("`{node}` is a group, and not one node")));
            };
            cx.send_to(first, message, envelope(size)?);
            Ok(())
        })
    }

    fn broadcast(&self, message: &Bound<PyAny>, size: Quantity<Bytes>) -> PyResult<()> {
        let message = pickle(message)?;
        with(|cx| envelope(size).map(|size| cx.broadcast(message, size)))
    }

    fn set_timer(&self, timer: u16, delay: Quantity<Time>) -> PyResult<()> {
        with(|cx| {
            cx.set_timer(Timer(timer.into()), delay.0);
            Ok(())
        })
    }

    fn cancel_timer(&self, timer: u16) -> PyResult<()> {
        with(|cx| {
            cx.cancel_timer(Timer(timer.into()));
            Ok(())
        })
    }

    #[pyo3(signature = (name, amount = 1))]
    fn count(&self, name: &str, amount: u64) -> PyResult<()> {
        with(|cx| {
            cx.count(lasting(name), amount);
            Ok(())
        })
    }

    fn record(&self, name: &str, value: f64) -> PyResult<()> {
        with(|cx| finite(value).map(|value| cx.record(lasting(name), value)))
    }

    fn plot(&self, name: &str, value: f64) -> PyResult<()> {
        with(|cx| finite(value).map(|value| cx.plot(lasting(name), value)))
    }
}
