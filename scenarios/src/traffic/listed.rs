//! Traffic whose flows are the rows of a table.

use super::{TcpKeys, Timing, TrafficModel, TrafficSetup};
use crate::input::table::{Cell, read_rows};
use crate::input::{Fault, InputError, Part, Source};
use crate::language::{File, find_node};
use paceline_core::units::{Bytes, Invalid, NodeId, UnitError};
use paceline_models::routing::Role;
use paceline_models::transport::Transport;
use paceline_models::workload::Flow;
use schemars::JsonSchema;
use serde::Deserialize;
use std::str::FromStr;
use std::sync::Arc;

pub(super) const FROM: &[&str] = &["from", "source", "src"];
pub(super) const TO: &[&str] = &["to", "target", "destination", "dst"];

/// The two ends of a flow.
pub(super) fn ends(
    from: &Cell,
    to: &Cell,
    setup: &TrafficSetup,
) -> Result<(NodeId, NodeId), InputError> {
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
