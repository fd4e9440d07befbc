//! A congestion control that is a Python object.

use super::{Class, Params};
use crate::errors::mistake;
use crate::quantities::{Quantity, given};
use paceline::cc::{self, Congestion, CongestionControl, Echo, Needs};
use paceline::{Fault, Rate, Stream, Time};
use pyo3::intern;
use pyo3::prelude::*;
use std::sync::Arc;

/// What a congestion control steers. All sizes are bytes of payload.
#[pyclass(module = "paceline")]
#[derive(Clone, Copy)]
pub struct Window {
    inner: cc::Window,
    /// The part of a byte that the size has beyond that. A large window grows by less for each acknowledgement.
    fraction: f64,
}

#[pymethods]
impl Window {
    #[getter]
    fn size(&self) -> f64 {
        self.inner.size as f64 + self.fraction
    }

    #[setter]
    fn set_size(&mut self, size: f64) -> PyResult<()> {
        if !(0.0..=1e18).contains(&size) {
            return Err(mistake(format!(
                "expected bytes, from 0 to 1e18, but found {size}"
            )));
        }
        self.inner.size = size as u64;
        self.fraction = size.fract();
        Ok(())
    }

    #[getter]
    fn threshold(&self) -> u64 {
        self.inner.threshold
    }

    #[setter]
    fn set_threshold(&mut self, threshold: f64) {
        // It begins beyond any size, and may be set so again.
        self.inner.threshold = threshold as u64;
    }

    #[getter]
    fn segment(&self) -> u64 {
        self.inner.segment
    }

    #[getter]
    fn pacing_bps(&self) -> Option<u64> {
        self.inner.pacing.map(Rate::as_bps)
    }

    #[setter]
    fn set_pacing_bps(&mut self, rate: Option<Quantity<Rate>>) {
        self.inner.pacing = given(rate);
    }

    #[getter]
    fn in_slow_start(&self) -> bool {
        self.inner.in_slow_start()
    }

    fn reduce(&mut self, share: f64) {
        self.inner.reduce(share);
    }
}

/// What one acknowledgement has shown. All sizes are bytes of payload.
#[pyclass(frozen, get_all, module = "paceline")]
pub struct Ack {
    now: f64,
    acked: u64,
    marked: bool,
    lost: u64,
    in_flight: u64,
    rtt: Option<f64>,
    smoothed_rtt: f64,
    new_round: bool,
    recovering: bool,
    may_grow: bool,
    delivery_bps: Option<f64>,
}

impl From<&cc::Ack> for Ack {
    fn from(ack: &cc::Ack) -> Self {
        Self {
            now: ack.now.as_secs_f64(),
            acked: ack.acked,
            marked: ack.marked,
            lost: ack.lost,
            in_flight: ack.in_flight,
            rtt: ack.rtt.map(Time::as_secs_f64),
            smoothed_rtt: ack.smoothed_rtt.as_secs_f64(),
            new_round: ack.new_round,
            recovering: ack.recovering,
            may_grow: ack.may_grow(),
            delivery_bps: ack.delivery.map(|sample| 8.0 * sample.bytes_per_second),
        }
    }
}

fn needs_of(control: &Bound<PyAny>) -> PyResult<Needs> {
    let echo = match &*control.getattr("echo")?.extract::<String>()? {
        "never" => Echo::Never,
        "until_heard" => Echo::UntilHeard,
        "each_packet" => Echo::EachPacket,
        other => {
            return Err(mistake(format!(
                "`echo` is `{other}`, and not `never`, `until_heard` or `each_packet`"
            )));
        }
    };
    Ok(Needs {
        echo,
        delivery_rate: control.getattr("needs_delivery_rate")?.is_truthy()?,
        ..Needs::default()
    })
}

pub struct PythonControl {
    class: Arc<Class>,
    params: Arc<Params>,
    needs: Needs,
    /// It is made at the first call, so that each flow has its own.
    object: Option<Py<PyAny>>,
    fraction_of_size: f64,
}

impl Clone for PythonControl {
    fn clone(&self) -> Self {
        Self {
            class: self.class.clone(),
            params: self.params.clone(),
            needs: self.needs,
            object: None,
            fraction_of_size: 0.0,
        }
    }
}

impl PythonControl {
    pub(super) fn new(class: &Arc<Class>, params: Params) -> Result<Self, Fault> {
        Ok(Self {
            needs: class.attempt(|py| needs_of(&class.instantiate(py, &params)?))?,
            class: class.clone(),
            params: Arc::new(params),
            object: None,
            fraction_of_size: 0.0,
        })
    }

    fn call(
        &mut self,
        window: &mut cc::Window,
        call: impl for<'py> FnOnce(
            &Bound<'py, PyAny>,
            &Bound<'py, Window>,
        ) -> PyResult<Bound<'py, PyAny>>,
    ) {
        let steered = self.class.attempt(|py| {
            let object = match self.object.take() {
                Some(object) => object,
                None => self.class.instantiate(py, &self.params)?.unbind(),
            };
            let lent = Bound::new(
                py,
                Window {
                    inner: *window,
                    fraction: self.fraction_of_size,
                },
            )?;
            call(self.object.insert(object).bind(py), &lent)?;
            Ok(*lent.try_borrow()?)
        });
        // A panic is how a congestion control fails. The engine names the node and the time.
        let steered = steered.unwrap_or_else(|words| std::panic::resume_unwind(Box::new(words)));
        *window = steered.inner;
        self.fraction_of_size = steered.fraction;
    }
}

impl CongestionControl for PythonControl {
    fn on_start(&mut self, now: Time, rtt: Time, _: Stream, window: &mut cc::Window) {
        self.call(window, |control, window| {
            control.call_method1("on_start", (now.as_secs_f64(), rtt.as_secs_f64(), window))
        });
    }

    fn on_ack(&mut self, ack: &cc::Ack, window: &mut cc::Window) {
        self.call(window, |control, window| {
            control.call_method1(intern!(control.py(), "on_ack"), (Ack::from(ack), window))
        });
    }

    fn on_congestion(&mut self, sign: Congestion, now: Time, window: &mut cc::Window) {
        let sign = match sign {
            Congestion::Loss => "loss",
            Congestion::Mark => "mark",
            Congestion::Timeout => "timeout",
        };
        self.call(window, |control, window| {
            control.call_method1("on_congestion", (sign, now.as_secs_f64(), window))
        });
    }

    fn on_recovered(&mut self, window: &mut cc::Window) {
        self.call(window, |control, window| {
            control.call_method1("on_recovered", (window,))
        });
    }

    fn needs(&self) -> Needs {
        self.needs
    }
}
