//! The rows of a run's tables, but for those of its history and its recordings.

use super::Results;
use super::conditions::Conditions;
use super::folder;
use super::history::WorstPorts;
use crate::input::InputError;
use crate::input::suggest::unknown;
use crate::output::link_labels::LinkLabels;
use crate::output::tables::schemas::{self, Schema};
use crate::output::tables::{Cell, DataTable, Rows, read_csv};
use paceline_core::network::Names;
use paceline_models::results::FlowResult;
use std::io;
use std::path::PathBuf;

const FLOWS_AT_ONCE: usize = 1_024;

/// The shares of the samples at which cdf.csv has a value, in parts of 10,000.
fn shares() -> Vec<u16> {
    (0..9_900)
        .step_by(200)
        .chain([9_900, 9_950, 9_990, 9_999, 10_000])
        .collect()
}

pub(crate) fn find_schema(name: &str) -> Result<&'static Schema, InputError> {
    let found = schemas::ALL.into_iter().find(|it| it.name() == name);
    found.ok_or_else(|| InputError::new(unknown("table", name, schemas::ALL.map(Schema::name))))
}

/// Reads a table from its file. Without one it has no rows.
pub(crate) fn read_table(schema: &Schema, file: Option<PathBuf>) -> Result<DataTable, InputError> {
    let Some(path) = file else {
        return Ok(DataTable::new(schema.columns));
    };
    read_csv(&path, schema.columns)
        .map_err(|error| InputError::new(format!("cannot read {}: {error}", path.display())))
}

impl Results {
    /// The table that a result file would hold, by that file's name without `.csv`.
    pub fn table(&self, name: &str) -> Result<DataTable, InputError> {
        let schema = find_schema(name)?;
        if name.ends_with("_history") && self.outcome.history.is_none() {
            return Err(InputError::new(
                "the run has kept no `history`, which must be asked for before it",
            ));
        }
        let labels = || LinkLabels::new(&self.outcome.topology, &self.provenance.links);
        let columns = schema.columns;
        Ok(match (schema.file, &self.series) {
            (folder::FLOWS, _) => DataTable::filled(columns, |rows| {
                rows.reserve(self.installed.flow_count());
                self.add_flows(rows, |_| {})
            }),
            (folder::LINKS, _) => {
                DataTable::filled(columns, |rows| self.add_links(&labels(), rows))
            }
            (folder::CDF, _) => DataTable::filled(columns, |rows| self.add_cdfs(rows)),
            (folder::NODES, _) => DataTable::filled(columns, |rows| self.add_nodes(rows)),
            (folder::TRAFFIC_HISTORY, _) => {
                DataTable::filled(columns, |rows| self.add_traffic_history(rows))
            }
            (folder::PORT_HISTORY, _) => DataTable::filled(columns, |rows| {
                self.add_port_history(&self.worst_ports(), &labels(), rows)
            }),
            (folder::RANK_HISTORY, _) => {
                DataTable::filled(columns, |rows| self.add_rank_history(rows))
            }
            (folder::SERIES, Some(kept)) => kept.clone(),
            (file, _) => read_table(schema, self.recorded(file))?,
        })
    }

    /// `see` is shown each flow too. Many are read on this thread while another makes their rows.
    pub(super) fn add_flows<'a>(
        &'a self,
        rows: &mut (impl Rows + Send),
        mut see: impl FnMut(&FlowResult<'a>),
    ) -> io::Result<()> {
        let names = self.outcome.topology.names();
        let mut flows = self.flows().inspect(|flow| see(flow));
        if self.installed.flow_count() < 10 * FLOWS_AT_ONCE {
            return flows.try_for_each(|flow| Self::add_flow(&flow, names, rows));
        }
        let (sender, batches) = std::sync::mpsc::sync_channel::<Vec<_>>(4);
        std::thread::scope(|scope| {
            let writer = std::thread::Builder::new().spawn_scoped(scope, || {
                let mut flows = batches.into_iter().flatten();
                flows.try_for_each(|flow| Self::add_flow(&flow, names, rows))
            })?;
            loop {
                let mut batch = Vec::with_capacity(FLOWS_AT_ONCE);
                batch.extend(flows.by_ref().take(FLOWS_AT_ONCE));
                if batch.is_empty() || sender.send(batch).is_err() {
                    break;
                }
            }
            drop(sender);
            writer
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    fn add_flow(result: &FlowResult, names: &Names, rows: &mut impl Rows) -> io::Result<()> {
        rows.add(&[
            Cell::Text(&result.traffic),
            Cell::Count(result.index as u64),
            Cell::Text(&names.of(result.flow.from)),
            Cell::Text(&names.of(result.flow.to)),
            Cell::Written(result.status.name()),
            result.size.map(|size| size.0).into(),
            result.start.into(),
            result.fct().into(),
            result.delivered_bytes.into(),
            result.goodput_bps.into(),
            result.retransmits.into(),
            result.acked().into(),
            result.timeouts.into(),
            result.drops.into(),
            result.slowdown.into(),
            result.latency.into(),
            result.rtt.into(),
            result.stretch.into(),
        ])
    }

    pub(super) fn add_links(
        &self,
        labels: &LinkLabels,
        rows: &mut impl Rows,
    ) -> io::Result<WorstPorts> {
        let topology = &self.outcome.topology;
        let conditions = Conditions::new(topology, &self.provenance.events, self.end);
        let mut worst = WorstPorts::default();
        for (link, side) in topology.directions() {
            let (from, to) = topology.ends(link, side);
            let figures = self.link_figures(link, side);
            let rate = topology.link(link, side).wire.capacity.mean_rate();
            worst.add((link, side), &figures);
            rows.add(&[
                Cell::Text(&topology.names().of(from)),
                Cell::Text(&topology.names().of(to)),
                figures.packets.into(),
                figures.bytes.into(),
                figures.drops.into(),
                figures.marks.into(),
                figures.utilization.into(),
                figures.queue_mean_packets.into(),
                figures.queue_max_packets.into(),
                figures.paused_s.into(),
                figures.trims.into(),
                figures.offered_load.into(),
                figures.wait_mean_s.into(),
                rate.as_bps().into(),
                Cell::Text(&labels.of(link)),
                conditions.failure(link, side).as_ref().into(),
                conditions.degradation(link, side).as_ref().into(),
            ])?;
        }
        Ok(worst)
    }

    fn worst_ports(&self) -> WorstPorts {
        let mut worst = WorstPorts::default();
        for (link, side) in self.outcome.topology.directions() {
            worst.add((link, side), &self.link_figures(link, side));
        }
        worst
    }

    pub(super) fn add_cdfs(&self, rows: &mut impl Rows) -> io::Result<()> {
        let shares = shares();
        let traffics = self.samples.iter();
        let traffics = traffics.map(|(traffic, figure, samples)| (&**traffic, *figure, samples));
        let metrics = self.outcome.metrics.distributions.iter();
        let metrics = metrics.map(|(name, samples)| ("", name.as_str(), samples));
        for (traffic, figure, samples) in traffics.chain(metrics) {
            for (&share, value) in shares.iter().zip(samples.quantiles(&shares)) {
                rows.add(&[
                    Cell::Text(&traffic),
                    Cell::Text(&figure),
                    Cell::Number(f64::from(share) / 1e4),
                    value.into(),
                ])?;
            }
        }
        Ok(())
    }

    pub(super) fn add_nodes(&self, rows: &mut impl Rows) -> io::Result<()> {
        let names = self.outcome.topology.names();
        let mut positions = self.provenance.positions.iter();
        positions.try_for_each(|&(node, (x, y))| {
            rows.add(&[Cell::Text(&names.of(node)), x.into(), y.into()])
        })
    }
}
