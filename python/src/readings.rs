//! What is read of a steered run, in base units.

use paceline::network::Wire;
use paceline::{Time, steering};
use pyo3::prelude::*;

/// One direction of a link at one time. Its counts begin at the warm-up.
#[pyclass(frozen, get_all, module = "paceline")]
#[derive(Debug)]
pub struct LinkReading {
    queue_packets: u64,
    queue_bytes: u64,
    packets: u64,
    bytes: u64,
    drops: u64,
    marks: u64,
    trims: u64,
    busy_s: f64,
    paused_s: f64,
    rate_bps: u64,
    latency_s: f64,
    up: bool,
}

impl LinkReading {
    pub fn new(port: steering::PortReading, wire: &Wire) -> Self {
        Self {
            queue_packets: port.queue_packets,
            queue_bytes: port.queue_bytes,
            packets: port.packets,
            bytes: port.bytes,
            drops: port.drops,
            marks: port.marks,
            trims: port.trims,
            busy_s: port.busy.as_secs_f64(),
            paused_s: port.paused.as_secs_f64(),
            rate_bps: wire.capacity.mean_rate().as_bps(),
            latency_s: wire.latency.as_secs_f64(),
            up: wire.up,
        }
    }
}

#[pymethods]
impl LinkReading {
    fn __repr__(&self) -> String {
        format!("{self:?}")
    }
}

/// A flow at one time. Its counts begin at the warm-up.
#[pyclass(frozen, get_all, module = "paceline")]
#[derive(Debug)]
pub struct FlowReading {
    status: &'static str,
    delivered_bytes: u64,
    retransmits: u64,
    timeouts: u64,
    delays: u64,
    mean_delay_s: Option<f64>,
}

impl From<steering::FlowReading> for FlowReading {
    fn from(flow: steering::FlowReading) -> Self {
        Self {
            status: flow.status.name(),
            delivered_bytes: flow.delivered_bytes,
            retransmits: flow.retransmits,
            timeouts: flow.timeouts,
            delays: flow.delays,
            mean_delay_s: flow.mean_delay.map(Time::as_secs_f64),
        }
    }
}

#[pymethods]
impl FlowReading {
    fn __repr__(&self) -> String {
        format!("{self:?}")
    }
}
