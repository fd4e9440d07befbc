//! The three tables of a run's history.

use super::folder::Folder;
use super::{LinkFigures, Results};
use crate::output::highest::Highest;
use crate::output::link_labels::LinkLabels;
use crate::output::tables::schemas::{PORT_HISTORY, RANK_HISTORY, TRAFFIC_HISTORY};
use crate::output::tables::{Cell, Rows};
use paceline_core::units::{LinkId, Side};
use std::collections::BTreeSet;
use std::io;

/// So many ports are kept for each kind of trouble, for their longest queues, and for their loads.
const PORTS_OF_A_KIND: usize = 6;

pub(super) struct WorstPorts([Highest<f64, (LinkId, Side)>; 7]);

impl Default for WorstPorts {
    fn default() -> Self {
        Self(std::array::from_fn(|_| Highest::new(PORTS_OF_A_KIND)))
    }
}

impl WorstPorts {
    pub fn add(&mut self, direction: (LinkId, Side), figures: &LinkFigures) {
        let Some(longest) = figures.queue_max_packets else {
            return;
        };
        let keys = figures
            .troubles()
            .into_iter()
            .chain([longest as f64, figures.utilization]);
        for (highest, key) in self.0.iter_mut().zip(keys).filter(|(_, key)| *key > 0.0) {
            highest.add(key, || direction);
        }
    }
}

impl Results {
    pub(super) fn write_history(
        &self,
        folder: &mut Folder,
        worst: &WorstPorts,
        labels: &LinkLabels,
    ) -> io::Result<()> {
        let Some(history) = &self.outcome.history else {
            return Ok(());
        };
        folder.write_table(&TRAFFIC_HISTORY, |rows| self.add_traffic_history(rows))?;
        folder.write_table(&PORT_HISTORY, |rows| {
            self.add_port_history(worst, labels, rows)
        })?;
        if self.installed.rank_history(history).next().is_some() {
            folder.write_table(&RANK_HISTORY, |rows| self.add_rank_history(rows))?;
        }
        Ok(())
    }

    pub(super) fn add_traffic_history(&self, rows: &mut impl Rows) -> io::Result<()> {
        let Some(history) = &self.outcome.history else {
            return Ok(());
        };
        for (name, intervals) in self.installed.traffic_history(history) {
            for (period, interval) in history.periods().zip(intervals) {
                rows.add(&[
                    period.start.into(),
                    period.end.into(),
                    Cell::Text(&name),
                    interval.goodput_bps.into(),
                    interval.latency.map(|delays| delays.mean).into(),
                    interval.latency.map(|delays| delays.max).into(),
                    interval.rtt.map(|delays| delays.mean).into(),
                    interval.rtt.map(|delays| delays.max).into(),
                ])?;
            }
        }
        Ok(())
    }

    pub(super) fn add_port_history(
        &self,
        worst: &WorstPorts,
        labels: &LinkLabels,
        rows: &mut impl Rows,
    ) -> io::Result<()> {
        let Some(history) = &self.outcome.history else {
            return Ok(());
        };
        let topology = &self.outcome.topology;
        for &(link, side) in BTreeSet::from_iter(worst.0.iter().flat_map(Highest::iter)) {
            let (from, to) = topology.ends(link, side);
            for (period, interval) in history.periods().zip(self.outcome.link_history(link, side)) {
                let length = period.end - period.start;
                rows.add(&[
                    period.start.into(),
                    period.end.into(),
                    Cell::Text(&topology.names().of(from)),
                    Cell::Text(&topology.names().of(to)),
                    Cell::Text(&labels.of(link)),
                    Cell::Number(interval.busy.as_picos() as f64 / length.as_picos() as f64),
                    Cell::Count(interval.queue_max_packets.into()),
                    interval.queue_bytes.into(),
                    interval.drops.into(),
                    interval.marks.into(),
                    interval.paused.into(),
                ])?;
            }
        }
        Ok(())
    }

    pub(super) fn add_rank_history(&self, rows: &mut impl Rows) -> io::Result<()> {
        let Some(history) = &self.outcome.history else {
            return Ok(());
        };
        let rounded = |share: f64| Cell::Number((share * 1e4).round() / 1e4);
        for (name, rank, intervals) in self.installed.rank_history(history) {
            for (period, interval) in history.periods().zip(intervals) {
                rows.add(&[
                    period.start.into(),
                    period.end.into(),
                    Cell::Text(&name),
                    Cell::Count(rank as u64),
                    rounded(interval.compute),
                    rounded(interval.exposed),
                ])?;
            }
        }
        Ok(())
    }
}
