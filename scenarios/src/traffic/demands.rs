//! Traffic from a matrix of demands: a file's, a topology's, or the gravity model's.

use super::listed::{FROM, TO, ends};
use super::{Timing, TrafficModel, TrafficSetup};
use crate::input::table::read_rows;
use crate::input::{Fault, Part};
use crate::language::{File, Nodes};
use paceline_core::units::{Bytes, Invalid, NodeId, Rate};
use paceline_models::routing::Role;
use paceline_models::transport::{Arrivals, Demand, Transport, Udp};
use paceline_models::workload::Flow;
use schemars::JsonSchema;
use serde::Deserialize;
use std::sync::Arc;

/// The mass of a node in the gravity model.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Mass {
    /// All are alike.
    Equal,
    /// The number of its links.
    Degree,
    /// The sum of their rates.
    Capacity,
    /// It is drawn from an exponential distribution, which fits real backbones (Roughan, 2005).
    Random,
}

impl Mass {
    fn of(self, node: NodeId, setup: &mut TrafficSetup) -> f64 {
        let topology = setup.network().topology();
        let rate =
            |(link, side)| topology.link(link, side).wire.capacity.mean_rate().as_bps() as f64;
        match self {
            Self::Equal => 1.0,
            Self::Degree => topology.degree(node).into(),
            Self::Capacity => topology.exits(node).into_iter().map(rate).sum(),
            Self::Random => setup.rng().unit_exponential(),
        }
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(default)]
struct Matrix {
    /// A CSV file with the columns `from`, `to` and `demand`. Without it, the demands are the topology file's.
    file: Option<Part<File>>,
    /// In place of either: each pair's demand is the product of its two masses, whose mean is 1.
    gravity: Option<Mass>,
    /// The nodes that have a mass; by default all hosts and routers.
    among: Option<Part<Nodes>>,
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
            gravity: None,
            among: None,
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
    fn by_gravity(
        &self,
        mass: Mass,
        setup: &mut TrafficSetup,
    ) -> Result<Vec<(NodeId, NodeId, f64)>, Fault> {
        Invalid::unless(
            self.file.is_none(),
            "gravity",
            "stand in place of `file`, and not beside it",
        )?;
        Invalid::unless(
            !self.both_ways,
            "both_ways",
            "not go with `gravity`, which has both directions",
        )?;
        let network = setup.network();
        let ends_traffic = |&node: &NodeId| Role::of(network, node).ends_traffic();
        let nodes = match self.among {
            Some(among) => setup.hosts(among)?,
            None => network.topology().nodes().filter(ends_traffic).collect(),
        };
        setup.expect_flows((nodes.len() as u64).pow(2))?;
        let masses = Vec::from_iter(nodes.into_iter().map(|node| (node, mass.of(node, setup))));
        let mean = masses.iter().map(|mass| mass.1).sum::<f64>() / masses.len() as f64;
        let mut demands = Vec::with_capacity(masses.len().pow(2));
        // The flow level follows those to one destination together.
        for &(to, pull) in &masses {
            let pull = pull / (mean * mean);
            demands.extend(masses.iter().map(|&(from, own)| (from, to, own * pull)));
        }
        Ok(demands)
    }

    fn demands(&self, setup: &mut TrafficSetup) -> Result<Vec<(NodeId, NodeId, f64)>, Fault> {
        if let Some(mass) = self.gravity {
            return self.by_gravity(mass, setup);
        }
        Invalid::unless(self.among.is_none(), "among", "go with `gravity`")?;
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
                "there are no demands: give a `file` or `gravity`, or use an SNDlib or node-link topology that has them"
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
        let bps = unit * matrix.scale / f64::from(matrix.parallel);
        let rate = |demand: f64| Rate::from_bps((demand * bps).round() as u64);
        let fastest = Udp {
            packet_size: matrix.packet_size,
            arrivals: matrix.arrivals,
            ..Udp::new(rate(
                demands.iter().map(|demand| demand.2).fold(0.0, f64::max),
            ))
        };
        fastest.check().map_err(|invalid| match invalid.key {
            "rate" => "a demand is too fast to send: lower `unit`, `total` or `scale`".into(),
            _ => Fault::from(invalid),
        })?;
        let transport: Arc<dyn Transport> = Arc::new(Demand(fastest));
        let mut flows = Vec::with_capacity(demands.len() * matrix.parallel as usize);
        for (from, to, demand) in demands {
            let flow = Flow {
                rate: Some(rate(demand)),
                ..Flow::new(from, to, transport.clone())
            };
            flows.extend(std::iter::repeat_n(flow, matrix.parallel as usize));
        }
        timing.apply(flows)
    }
}
