//! Traffic whose pairs come from a file: a trace of flows, and a matrix of demands.

use super::{TcpKeys, Timing, TrafficModel, TrafficSetup};
use crate::input::table::{Cell, read_rows};
use crate::input::{Fault, InputError, Part, Source};
use crate::language::{File, find_node};
use paceline_core::units::{Bytes, Invalid, NodeId, Rate, UnitError};
use paceline_models::routing::Role;
use paceline_models::transport::{Arrivals, Transport, Udp};
use paceline_models::workload::Flow;
use schemars::JsonSchema;
use serde::Deserialize;
use std::str::FromStr;
use std::sync::Arc;

const FROM: &[&str] = &["from", "source", "src"];
const TO: &[&str] = &["to", "target", "destination", "dst"];

/// The two ends of a flow.
fn ends(from: &Cell, to: &Cell, setup: &TrafficSetup) -> Result<(NodeId, NodeId), InputError> {
    let network = setup.network();
    let names = setup.network().topology().names();
    let host = |cell: &Cell| {
        // The result files put an apostrophe before a name that a spreadsheet would run.
        let unquoted = cell
            .text
            .strip_prefix('\'')
            .and_then(|name| names.find(name));
        match unquoted
            .map_or_else(|| find_node(names, cell.text), Ok)
            .map_err(|message| cell.error(message))?
        {
            nodes if nodes.count == 1 && Role::of(network, nodes.first).ends_traffic() => {
                Ok(nodes.first)
            }
            _ => Err(cell.error(format!("`{}` is not one host or router", cell.text))),
        }
    };
    Ok((host(from)?, host(to)?))
}

/// A quantity, whose unit is in the header if its column goes by its second name.
fn quantity<T: FromStr<Err = UnitError>>(cell: &Cell, unit: &str) -> Result<T, InputError> {
    if cell.text.is_empty() {
        return Err(cell.error("this cell is empty, and each flow needs a start and a size"));
    }
    format!(
        "{}{}",
        cell.number()?,
        if cell.variant == 1 { unit } else { "" }
    )
    .parse()
    .map_err(|error| cell.error(error))
}

pub(super) fn csv_flows(
    source: &Source,
    transport: &Arc<dyn Transport>,
    setup: &TrafficSetup,
) -> Result<Vec<Flow>, InputError> {
    let mut flows = Vec::new();
    read_rows(
        source,
        [FROM, TO, &["start", "start_s"], &["size", "size_bytes"]],
        |[from, to, start, size]| {
            let ends = ends(&from, &to, setup)?;
            let bytes = quantity::<Bytes>(&size, "B")?;
            if ends.0 == ends.1 || bytes.0 == 0 {
                return Err(from.error("a flow needs two different ends, and a size above zero"));
            }
            flows.push(Flow {
                start: quantity(&start, "s")?,
                ..Flow::new(ends.0, ends.1, transport.clone()).with_size(bytes)
            });
            Ok(())
        },
    )?;
    Ok(flows)
}

#[derive(Deserialize, JsonSchema)]
struct TraceFile {
    /// A CSV file with the columns `from`, `to`, `start` and `size`; or `start_s` and `size_bytes`, without units.
    file: Part<File>,
}

/// One TCP flow for each row of a file. A run's `flows.csv` can be replayed.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct TraceTraffic(TraceFile, Timing, TcpKeys);

impl TrafficModel for TraceTraffic {
    fn flows(self, setup: &mut TrafficSetup) -> Result<Vec<Flow>, Fault> {
        let Self(TraceFile { file }, timing, keys) = self;
        let tcp: Arc<dyn Transport> = Arc::new(keys.transport(setup)?);
        let flows = csv_flows(&setup.setup().file(file)?, &tcp, setup)?;
        Invalid::unless(!flows.is_empty(), "file", "have at least one flow")?;
        setup.expect_flows(flows.len() as u64)?;
        timing.apply(flows)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(default)]
struct Matrix {
    /// A CSV file with the columns `from`, `to` and `demand`. Without it, the demands are the topology file's.
    file: Option<Part<File>>,
    /// The rate of a demand of 1.
    unit: Option<Rate>,
    /// The sum of all rates, in place of `unit`.
    total: Option<Rate>,
    /// Multiplies every rate.
    scale: f64,
    /// Send each demand in both directions.
    both_ways: bool,
    /// How many flows each demand is split into, for ECMP to spread.
    parallel: u32,
    /// Each packet's size, with its 28 bytes of headers.
    packet_size: Bytes,
    /// How the gaps between packets are spread.
    arrivals: Arrivals,
}

impl Default for Matrix {
    fn default() -> Self {
        let packet_size = Bytes(1_500);
        let arrivals = Arrivals::Poisson;
        Self {
            file: None,
            unit: None,
            total: None,
            scale: 1.0,
            both_ways: false,
            parallel: 1,
            packet_size,
            arrivals,
        }
    }
}

impl Matrix {
    fn demands(&self, setup: &TrafficSetup) -> Result<Vec<(NodeId, NodeId, f64)>, Fault> {
        let Some(file) = self.file else {
            return Ok(setup.blueprint.demands.clone());
        };
        let mut demands = Vec::new();
        read_rows(
            &setup.setup().file(file)?,
            [FROM, TO, &["demand"]],
            |[from, to, demand]| {
                let value = demand
                    .number()?
                    .parse()
                    .ok()
                    .filter(|value: &f64| value.is_finite() && *value >= 0.0);
                let wrong =
                    || demand.error(format!("`{}` is not a number, 0 or more", demand.text));
                let (from, to) = ends(&from, &to, setup)?;
                demands.push((from, to, value.ok_or_else(wrong)?));
                Ok(())
            },
        )?;
        Ok(demands)
    }
}

/// A UDP stream for each entry of a demand matrix.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct DemandTraffic(Matrix, Timing);

impl TrafficModel for DemandTraffic {
    fn flows(self, setup: &mut TrafficSetup) -> Result<Vec<Flow>, Fault> {
        let Self(matrix, timing) = self;
        Invalid::unless(matrix.scale > 0.0, "scale", "be above zero")?;
        Invalid::unless(matrix.parallel > 0, "parallel", "be at least 1")?;
        let mut demands = matrix.demands(setup)?;
        demands.retain(|&(from, to, demand)| from != to && demand > 0.0);
        if demands.is_empty() {
            return Err(
                "there are no demands: give a `file`, or use an SNDlib or node-link topology that has them"
                    .into(),
            );
        }
        if matrix.both_ways {
            demands = demands
                .into_iter()
                .flat_map(|(from, to, demand)| [(from, to, demand), (to, from, demand)])
                .collect();
        }
        setup.expect_flows(demands.len() as u64 * u64::from(matrix.parallel))?;
        let unit = match (matrix.unit, matrix.total) {
            (Some(unit), None) => unit.as_bps() as f64,
            (None, Some(total)) => {
                total.as_bps() as f64 / demands.iter().map(|demand| demand.2).sum::<f64>()
            }
            (Some(_), Some(_)) => return Err("give either `unit` or `total`, and not both".into()),
            (None, None) => {
                return Err(
                    "demands have no unit of their own: give either `unit`, such as 1Mbps, or `total`".into(),
                );
            }
        };
        let mut flows = Vec::new();
        for (from, to, demand) in demands {
            let rate = Rate::from_bps(
                (demand * unit * matrix.scale / f64::from(matrix.parallel)).round() as u64,
            );
            let udp = Udp {
                packet_size: matrix.packet_size,
                arrivals: matrix.arrivals,
                ..Udp::new(rate)
            };
            udp.check().map_err(|invalid| match invalid.key {
                "rate" => "a demand is too fast to send: lower `unit`, `total` or `scale`".into(),
                _ => Fault::from(invalid),
            })?;
            flows.extend(std::iter::repeat_n(
                Flow::new(from, to, Arc::new(udp)),
                matrix.parallel as usize,
            ));
        }
        timing.apply(flows)
    }
}
