//! Writes the result files.

use super::folder::{self, Earlier, Folder};
use super::slowest::{SlowFlow, Slowest};
use super::{FORMAT, Results};
use crate::output::link_labels::LinkLabels;
use crate::output::report::{Page, Script};
use crate::output::tables::schemas;
use serde::Serialize;
use serde_json::json;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// The largest series.csv that an interrupted run reads back for its report, as the user is waiting.
const QUICK_SERIES_BYTES: u64 = 16 << 20;

/// The most events of a scenario that run.json lists in words.
const MOST_EVENTS: usize = 200;

pub(crate) fn write_json(mut to: impl Write, value: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut to, value)?;
    writeln!(to)?;
    to.flush()
}

/// A folder that has been claimed for the results of a run, so that it is known beforehand that they can go there.
pub struct Destination(pub(crate) Folder);

impl Destination {
    /// Makes the folder if need be. One that holds earlier results is refused, unless they are to be replaced.
    pub fn claim(path: impl AsRef<Path>, replace: bool) -> io::Result<Self> {
        Folder::claim(path.as_ref(), Earlier::replaced_if(replace)).map(Self)
    }
}

impl Results {
    /// Writes the result files into a folder that holds no earlier results.
    pub fn write(&self, folder: impl AsRef<Path>) -> io::Result<()> {
        self.write_to(Destination::claim(folder, false)?).map(drop)
    }

    /// The same into a folder that has been claimed. Returns where they are: those of an interrupted run never replace
    /// complete ones.
    pub fn write_to(&self, Destination(mut folder): Destination) -> io::Result<PathBuf> {
        folder.expect(&self.provenance.recordings.captures)?;
        self.folder
            .iter()
            .try_for_each(|recorded| folder.copy_from(recorded))?;
        self.write_into(folder, Script::Embedded)
    }

    /// The text of report.html.
    pub fn report_html(&self) -> io::Result<String> {
        let temporary = tempfile::tempdir()?;
        let mut folder = Folder::claim(temporary.path(), Earlier::Refused)?;
        if let Some(series) = self.recorded(folder::SERIES) {
            folder.copy_file(folder::SERIES, &series)?;
        }
        let written = self.write_into(folder, Script::Embedded)?;
        std::fs::read_to_string(written.join(folder::REPORT))
    }

    /// Where a file is that was written during the run.
    pub(super) fn recorded(&self, name: &str) -> Option<PathBuf> {
        self.folder.as_ref()?.staged_path(name)
    }

    /// Returns where the files are.
    pub(crate) fn write_into(&self, mut folder: Folder, script: Script) -> io::Result<PathBuf> {
        let link_labels = LinkLabels::new(&self.outcome.topology, &self.provenance.links);
        let slowest = folder.write_table(&schemas::FLOWS, |rows| {
            let mut slowest = Slowest::default();
            self.add_flows(rows, |flow| slowest.add(*flow, self.end))?;
            Ok(slowest.into_flows(&self.outcome.topology))
        })?;
        let worst_ports =
            folder.write_table(&schemas::LINKS, |rows| self.add_links(&link_labels, rows))?;
        self.write_history(&mut folder, &worst_ports, &link_labels)?;
        folder.write_table(&schemas::CDF, |rows| self.add_cdfs(rows))?;
        if !self.provenance.positions.is_empty() {
            folder.write_table(&schemas::NODES, |rows| self.add_nodes(rows))?;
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
            "notes": self.notes(),
            "scenario": self.provenance.resolved,
            "history": self.history,
        })
    }
}
