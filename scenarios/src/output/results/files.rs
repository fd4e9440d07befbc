//! The content of each result file.

use super::conditions::Conditions;
use super::folder::{self, Folder};
use super::history::WorstPorts;
use super::slowest::{SlowFlow, Slowest};
use super::{FORMAT, Results};
use crate::output::link_labels::LinkLabels;
use crate::output::report::{Page, Script};
use paceline_core::units::{NodeId, Time};
use paceline_models::results::Status;
use serde::Serialize;
use serde_json::json;
use std::io::{self, Write};
use std::path::PathBuf;

/// The largest series.csv that an interrupted run reads back for its report, as the user is waiting.
const QUICK_SERIES_BYTES: u64 = 16 << 20;

/// The most events of a scenario that run.json lists in words.
const MOST_EVENTS: usize = 200;

/// A name for a CSV cell. An apostrophe keeps a spreadsheet from running it as a formula.
pub(crate) fn cell(name: impl std::fmt::Display) -> String {
    let name = name.to_string();
    if name.trim_start().starts_with(['=', '+', '-', '@']) {
        format!("'{name}")
    } else {
        name
    }
}

/// The name that [`cell`] was given.
pub(crate) fn uncell(text: &str) -> &str {
    text.strip_prefix('\'')
        .filter(|name| cell(name) == text)
        .unwrap_or(text)
}

pub(crate) fn write_json(mut to: impl Write, value: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut to, value)?;
    writeln!(to)?;
    to.flush()
}

/// Writes a header and rows. The header is given, so that a table without rows has one too.
pub(crate) fn write_csv(
    to: impl Write,
    header: &str,
    mut rows: impl Iterator<Item = impl Serialize>,
) -> io::Result<()> {
    let mut table = csv::WriterBuilder::new().has_headers(false).from_writer(to);
    table.write_record(header.split(','))?;
    rows.try_for_each(|row| table.serialize(row))?;
    table.flush()
}

/// The shares of the samples at which cdf.csv has a value, in parts of 10,000.
fn shares() -> Vec<u16> {
    (0..9_900)
        .step_by(200)
        .chain([9_900, 9_950, 9_990, 9_999, 10_000])
        .collect()
}

impl Results {
    /// Returns where the files are.
    pub(crate) fn write_into(&self, mut folder: Folder, script: Script) -> io::Result<PathBuf> {
        let link_labels = LinkLabels::new(&self.outcome.topology, &self.provenance.links);
        let slowest = self.write_flows(folder.create(folder::FLOWS)?)?;
        let worst_ports = self.write_links(folder.create(folder::LINKS)?, &link_labels)?;
        self.write_history(&mut folder, worst_ports, &link_labels)?;
        self.write_cdfs(folder.create(folder::CDF)?)?;
        if !self.provenance.positions.is_empty() {
            let rows = self
                .provenance
                .positions
                .iter()
                .map(|&(node, position)| (self.name(node), position));
            write_csv(folder.create(folder::NODES)?, "node,x,y", rows)?;
        }
        write_json(folder.create(folder::SUMMARY)?, &self.summary)?;
        let mut page = folder.create(folder::REPORT)?;
        let facts = self.facts(&folder.names(), slowest);
        self.report(&facts, &folder)?.write(&mut page, script)?;
        page.flush()?;
        write_json(folder.create(folder::RUN)?, &facts)?;
        folder.publish(self.summary.interrupted)
    }

    fn report(&self, facts: &serde_json::Value, folder: &Folder) -> io::Result<Page> {
        let series_bytes = folder
            .staged_path(folder::SERIES)
            .map_or(Ok(0), |path| path.metadata().map(|file| file.len()))?;
        if !self.summary.interrupted || series_bytes <= QUICK_SERIES_BYTES {
            return crate::output::report::of_run(&self.summary, facts, &|name| {
                folder.staged_path(name)
            });
        }
        let mut facts = facts.clone();
        if let Some(notes) = facts["notes"].as_array_mut() {
            notes.push(
                "the series are left out, so that the run could end at once; `sim report` adds them".into(),
            );
        }
        crate::output::report::of_run(&self.summary, &facts, &|name| {
            folder.staged_path(name).filter(|_| name != folder::SERIES)
        })
    }

    fn write_cdfs(&self, to: impl Write) -> io::Result<()> {
        let shares = shares();
        let traffics = self
            .samples
            .iter()
            .map(|(traffic, figure, samples)| (traffic.as_str(), *figure, samples));
        let metrics = self
            .outcome
            .metrics
            .distributions
            .iter()
            .map(|(name, samples)| ("", name.as_str(), samples));
        let rows = traffics
            .chain(metrics)
            .flat_map(|(traffic, figure, samples)| {
                shares
                    .iter()
                    .zip(samples.quantiles(&shares))
                    .map(move |(&share, value)| {
                        (cell(traffic), cell(figure), f64::from(share) / 1e4, value)
                    })
            });
        write_csv(to, "traffic,metric,share,value", rows)
    }

    pub(super) fn name(&self, node: NodeId) -> String {
        cell(self.outcome.topology.names().of(node))
    }

    fn write_flows(&self, to: impl Write) -> io::Result<Vec<SlowFlow>> {
        let mut slowest = Slowest::default();
        let header = "traffic,flow,from,to,status,size_bytes,start_s,fct_s,delivered_bytes,goodput_bps,retransmits,\
            acked_s,timeouts,drops,slowdown,latency_s,rtt_s,stretch";
        let seconds = |time: Option<Time>| time.map(Time::as_secs_f64);
        let rows = self.flows().map(|result| {
            slowest.add(result, self.end);
            let (flow, status): (_, Status) = (result.flow, result.status);
            (
                (
                    cell(result.traffic),
                    result.index,
                    self.name(flow.from),
                    self.name(flow.to),
                    status,
                ),
                (
                    result.size.map(|size| size.0),
                    seconds(result.start),
                    seconds(result.fct()),
                ),
                (
                    result.delivered_bytes,
                    result.goodput_bps,
                    result.retransmits,
                ),
                (
                    seconds(result.acked()),
                    result.timeouts,
                    result.drops,
                    result.slowdown,
                ),
                (seconds(result.latency), seconds(result.rtt), result.stretch),
            )
        });
        write_csv(to, header, rows)?;
        Ok(slowest.into_flows(&self.outcome.topology))
    }

    fn write_links(&self, to: impl Write, link_labels: &LinkLabels) -> io::Result<WorstPorts> {
        let header = &format!(
            "from,to,{},rate_bps,link,failure,degradation",
            super::LinkFigures::COLUMNS
        );
        let topology = &self.outcome.topology;
        let conditions = Conditions::new(topology, &self.provenance.events, self.end);
        let mut worst = WorstPorts::default();
        let rows = topology.directions().map(|(link, side)| {
            let (from, to) = topology.ends(link, side);
            let figures = self.link_figures(link, side);
            worst.add((link, side), &figures);
            (
                (self.name(from), self.name(to), figures),
                topology.link(link, side).wire.capacity.mean_rate().as_bps(),
                cell(link_labels.of(link)),
                conditions.failure(link, side).map(cell),
                conditions.degradation(link, side).map(cell),
            )
        });
        write_csv(to, header, rows)?;
        Ok(worst)
    }

    fn facts(&self, files: &[String], slowest: Vec<SlowFlow>) -> serde_json::Value {
        let events = self
            .provenance
            .events
            .iter()
            .filter(|event| event.at <= self.end);
        let events = events
            .take(MOST_EVENTS)
            .map(|event| (event.at.as_secs_f64(), &event.words));
        let engines = self.engines.iter().map(|engine| {
            json!({
                "nodes": engine.nodes,
                "events": engine.events,
                "steps": engine.steps,
                "reports": engine.reports,
                "busy_s": engine.busy.as_secs_f64(),
                "step_delay_s": engine.step_delay.as_secs_f64(),
                "guard_wait_s": engine.guard_wait.as_secs_f64(),
                "lag_s": engine.lag.as_secs_f64(),
            })
        });
        json!({
            "format": FORMAT,
            "version": env!("CARGO_PKG_VERSION"),
            "fidelity": self.summary.fidelity,
            "interrupted": self.summary.interrupted,
            "files": files,
            "setup_s": self.provenance.setup.as_secs_f64(),
            "wall_s": self.wall.as_secs_f64(),
            "events": self.engines.iter().map(|engine| engine.events).sum::<u64>(),
            "step_s": self.step.as_secs_f64(),
            "engines": engines.collect::<Vec<_>>(),
            "name": self.provenance.name,
            "sets": self.provenance.sets,
            "scenario_events": Vec::from_iter(events),
            "slowest_flows": slowest,
            "expectations": self.expectations().unwrap_or_default(),
            "stalls": self.stalls(),
            "assumptions": self.provenance.assumptions,
            "notes": Vec::from_iter(self.provenance.notes.iter().cloned().chain(self.late_notes())),
            "scenario": self.provenance.resolved,
            "history": self.history,
        })
    }
}
