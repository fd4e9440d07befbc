//! A run that can be steered.

use crate::errors::{failure, mistake, refused};
use crate::models::Models;
use crate::quantities::{Quantity, given};
use crate::results::RunResults;
use crate::tables::Table;
use crate::watch::Watch;
use paceline::steering::{Direction, LinkChange, MarkingChange};
use paceline::{Amount, Bytes, Fraction, Rate, SteeredRun, Time};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::PyString;
use std::sync::{Mutex, PoisonError};

/// The fields of the package's `LinkReading` and `FlowReading`, in their order.
type LinkReading = (u64, u64, u64, u64, u64, u64, u64, f64, f64, u64, f64, bool);
type FlowReading = (&'static str, u64, u64, u64, u64, Option<f64>);

fn read_link(run: &mut SteeredRun, link: Direction) -> LinkReading {
    let port = run.port(link);
    let wire = run.wire(link);
    (
        port.queue_packets,
        port.queue_bytes,
        port.packets,
        port.bytes,
        port.drops,
        port.marks,
        port.trims,
        port.busy.as_secs_f64(),
        port.paused.as_secs_f64(),
        wire.capacity.mean_rate().as_bps(),
        wire.latency.as_secs_f64(),
        wire.up,
    )
}

fn read_flow(run: &mut SteeredRun, number: usize) -> FlowReading {
    let flow = run.flow(number);
    (
        flow.status.name(),
        flow.delivered_bytes,
        flow.retransmits,
        flow.timeouts,
        flow.delays,
        flow.mean_delay.map(Time::as_secs_f64),
    )
}

const ENDED: &str = "the run has ended or failed";

/// A name, two ends, or two ends and an index among the links between them.
fn find_links(run: &SteeredRun, name: &Bound<PyAny>) -> PyResult<Vec<Direction>> {
    if let Ok(name) = name.cast::<PyString>() {
        return run.links(name.to_str()?).map_err(refused);
    }
    if let Ok([from, to]) = name.extract::<[PyBackedStr; 2]>() {
        return run.links_between(&from, &to).map_err(refused);
    }
    let Ok((from, to, index)) = name.extract::<(PyBackedStr, PyBackedStr, usize)>() else {
        return Err(mistake(format!(
            "a link goes by its name, by (from, to) or by (from, to, index), and not by {name}"
        )));
    };
    let links = run.links_between(&from, &to).map_err(refused)?;
    let chosen = links.get(index).map(|&link| vec![link]);
    let count = links.len();
    chosen.ok_or_else(|| mistake(format!("there is no index {index} among {count} links")))
}

#[pyclass(module = "paceline._native")]
pub struct Run {
    /// It is never locked: each method has the run to itself. Models need only not be shared.
    run: Mutex<Option<SteeredRun>>,
    models: Models,
}

impl Run {
    pub fn new(run: SteeredRun, models: Models) -> Self {
        let run = Mutex::new(Some(run));
        Self { run, models }
    }

    fn slot(&mut self) -> &mut Option<SteeredRun> {
        self.run.get_mut().unwrap_or_else(PoisonError::into_inner)
    }

    fn get(&mut self) -> PyResult<&mut SteeredRun> {
        self.slot().as_mut().ok_or_else(|| failure(ENDED))
    }

    fn take(&mut self) -> PyResult<SteeredRun> {
        self.slot().take().ok_or_else(|| failure(ENDED))
    }

    fn advance(&mut self, py: Python, time: Time) -> PyResult<()> {
        let models = self.models.clone();
        let run = self.get()?;
        let mut watch = Watch::new(&models, None, None);
        if let Err(error) = py.detach(|| run.run_until_observed(time, &mut watch)) {
            self.take()?;
            return Err(self.models.with_cause(failure(error)));
        }
        watch.interruption.map_or(Ok(()), Err)
    }
}

#[pymethods]
impl Run {
    fn now(&mut self) -> PyResult<f64> {
        Ok(self.get()?.now().as_secs_f64())
    }

    fn duration(&mut self) -> PyResult<Option<f64>> {
        Ok(self.get()?.duration().map(Time::as_secs_f64))
    }

    fn is_over(&mut self) -> PyResult<bool> {
        Ok(self.get()?.is_over())
    }

    fn run_until(&mut self, py: Python, time: Quantity<Time>) -> PyResult<()> {
        self.advance(py, time.0)
    }

    fn run_for(&mut self, py: Python, length: Quantity<Time>) -> PyResult<()> {
        let time = self.get()?.now().saturating_add(length.0);
        self.advance(py, time)
    }

    fn link(&mut self, name: &Bound<PyAny>) -> PyResult<LinkReading> {
        let run = self.get()?;
        match find_links(run, name)?[..] {
            [link] => Ok(read_link(run, link)),
            ref several => Err(mistake(format!(
                "{name} stands for {} links; name one as (from, to) or (from, to, index), or read `links`",
                several.len()
            ))),
        }
    }

    fn flow(&mut self, name: &str) -> PyResult<FlowReading> {
        let run = self.get()?;
        match run.flows(name).map_err(refused)? {
            flows if flows.len() == 1 => Ok(read_flow(run, flows.start)),
            flows => Err(mistake(format!(
                "`{name}` has {} flows; name one as `{name}/0`, or read `flows`",
                flows.len()
            ))),
        }
    }

    fn links(&mut self) -> PyResult<Table> {
        Table::new(self.get()?.link_table())
    }

    fn flows(&mut self) -> PyResult<Table> {
        Table::new(self.get()?.flow_table())
    }

    #[expect(clippy::too_many_arguments, reason = "Python gives them by name")]
    fn set_link(
        &mut self,
        name: &Bound<PyAny>,
        rate: Option<Quantity<Rate>>,
        latency: Option<Quantity<Time>>,
        jitter: Option<Quantity<Time>>,
        loss: Option<Quantity<Fraction>>,
        up: Option<bool>,
        one_way: bool,
    ) -> PyResult<()> {
        let change = LinkChange {
            rate: given(rate),
            latency: given(latency),
            jitter: given(jitter),
            loss: given(loss).map(Into::into),
            up,
        };
        if change == LinkChange::default() {
            return Err(mistake("this sets nothing"));
        }
        let run = self.get()?;
        let links = find_links(run, name)?;
        match one_way {
            true => run.change_directions(&links, change),
            false => run.change_links(&links, change),
        }
        Ok(())
    }

    fn set_ecn(&mut self, name: &Bound<PyAny>, threshold: Quantity<Amount>) -> PyResult<()> {
        let run = self.get()?;
        let links = find_links(run, name)?;
        run.set_ecn_threshold(&links, threshold.0).map_err(refused)
    }

    fn set_marking(
        &mut self,
        switches: Option<&str>,
        kmin: Option<Quantity<Bytes>>,
        kmax: Option<Quantity<Bytes>>,
        pmax: Option<Quantity<Fraction>>,
    ) -> PyResult<()> {
        let change = MarkingChange {
            kmin: given(kmin),
            kmax: given(kmax),
            pmax: given(pmax),
        };
        if change == MarkingChange::default() {
            return Err(mistake("this sets nothing"));
        }
        let run = self.get()?;
        let switches = match switches {
            Some(name) => run.nodes(name).map_err(refused)?,
            None => run.marking_switches(),
        };
        run.change_marking(&switches, change).map_err(refused)
    }

    fn set_rate(&mut self, name: &str, rate: Option<Quantity<Rate>>) -> PyResult<()> {
        let run = self.get()?;
        let flows = run.flows(name).map_err(refused)?;
        run.set_rate(flows, given(rate)).map_err(refused)
    }

    /// Returns the results, and the exception that has cut them short if any has.
    fn finish(&mut self, py: Python) -> PyResult<(RunResults, Option<PyErr>)> {
        let run = self.take()?;
        let mut watch = Watch::new(&self.models, None, None);
        let results = py.detach(|| run.finish_observed(&mut watch));
        let results = results.map_err(|error| self.models.with_cause(failure(error)))?;
        Ok((results.into(), watch.interruption))
    }

    fn stop(&mut self, py: Python) -> PyResult<RunResults> {
        let run = self.take()?;
        let results = py.detach(|| run.stop());
        let results = results.map_err(|error| self.models.with_cause(failure(error)))?;
        Ok(results.into())
    }
}
