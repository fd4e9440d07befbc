//! The three files of a run's history.

use super::files::{cell, write_csv};
use super::folder::{self, Folder};
use super::{LinkFigures, Results};
use crate::output::highest::Highest;
use crate::output::link_labels::LinkLabels;
use paceline_core::stats::History;
use paceline_core::units::{LinkId, Side, Time};
use paceline_models::results::Delays;
use std::collections::BTreeSet;
use std::io;
use std::ops::Range;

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

fn seconds(period: &Range<Time>) -> (f64, f64) {
    (period.start.as_secs_f64(), period.end.as_secs_f64())
}

impl Results {
    pub(super) fn write_history(
        &self,
        folder: &mut Folder,
        worst: WorstPorts,
        labels: &LinkLabels,
    ) -> io::Result<()> {
        let Some(history) = &self.outcome.history else {
            return Ok(());
        };
        self.write_traffic_history(folder, history)?;
        self.write_port_history(folder, history, worst, labels)?;
        self.write_rank_history(folder, history)
    }

    fn write_traffic_history(&self, folder: &mut Folder, history: &History) -> io::Result<()> {
        let delays = |delays: Option<Delays>| {
            delays
                .map(|delays| (delays.mean.as_secs_f64(), delays.max.as_secs_f64()))
                .unzip()
        };
        let rows = self
            .installed
            .traffic_history(history)
            .flat_map(|(name, intervals)| {
                history
                    .periods()
                    .zip(intervals)
                    .map(move |(period, interval)| {
                        (
                            seconds(&period),
                            cell(name),
                            interval.goodput_bps,
                            delays(interval.latency),
                            delays(interval.rtt),
                        )
                    })
            });
        let header =
            "start_s,end_s,traffic,goodput_bps,latency_mean_s,latency_max_s,rtt_mean_s,rtt_max_s";
        write_csv(folder.create(folder::TRAFFIC_HISTORY)?, header, rows)
    }

    fn write_port_history(
        &self,
        folder: &mut Folder,
        history: &History,
        worst: WorstPorts,
        labels: &LinkLabels,
    ) -> io::Result<()> {
        let directions = BTreeSet::from_iter(worst.0.iter().flat_map(Highest::iter).copied());
        let rows = directions.into_iter().flat_map(|(link, side)| {
            let (from, to) = self.outcome.topology.ends(link, side);
            history
                .periods()
                .zip(self.outcome.link_history(link, side))
                .map(move |(period, interval)| {
                    (
                        seconds(&period),
                        (self.name(from), self.name(to), cell(labels.of(link))),
                        interval.busy.as_picos() as f64
                            / (period.end - period.start).as_picos() as f64,
                        (interval.queue_max_packets, interval.queue_bytes),
                        (
                            interval.drops,
                            interval.marks,
                            interval.paused.as_secs_f64(),
                        ),
                    )
                })
        });
        let header = "start_s,end_s,from,to,link,utilization,queue_max_packets,queue_bytes,drops,marks,paused_s";
        write_csv(folder.create(folder::PORT_HISTORY)?, header, rows)
    }

    fn write_rank_history(&self, folder: &mut Folder, history: &History) -> io::Result<()> {
        let mut ranks = self.installed.rank_history(history).peekable();
        if ranks.peek().is_none() {
            return Ok(());
        }
        let rounded = |share: f64| (share * 1e4).round() / 1e4;
        let rows = ranks.flat_map(|(name, rank, intervals)| {
            history
                .periods()
                .zip(intervals)
                .map(move |(period, interval)| {
                    (
                        seconds(&period),
                        cell(name),
                        rank,
                        rounded(interval.compute),
                        rounded(interval.exposed),
                    )
                })
        });
        write_csv(
            folder.create(folder::RANK_HISTORY)?,
            "start_s,end_s,traffic,rank,compute,exposed",
            rows,
        )
    }
}
