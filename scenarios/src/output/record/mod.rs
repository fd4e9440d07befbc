//! Writes what a run records as it comes, so that memory stays flat.

mod capture;
mod plan;
mod seen;
mod series;
mod trace;

pub(crate) use plan::{
    Measure, Only, PacketFilter, PlannedProbe, RecordPlan, Sampling, Series, Use,
};

pub(crate) use seen::SeenPacket;

use crate::output::link_labels::LinkLabels;
use crate::output::results::folder::{self, Folder, Writer};
use crate::output::tables::{DataTable, schemas};
use capture::Capture;
use paceline_core::network::Topology;
use paceline_core::stats::{Entry, Record};
use paceline_core::units::Time;
use paceline_models::internet::Installed;
use paceline_sync::run::{Observer, Progress};
use series::SeriesWriter;
use std::io;
use trace::{Row, TraceWriter};

/// What records refer to.
#[derive(Clone, Copy)]
pub(crate) struct Subjects<'a> {
    pub plan: &'a RecordPlan,
    pub installed: &'a Installed,
    pub topology: &'a Topology,
}

/// The files that a run writes as it goes.
pub(crate) struct Recorder {
    /// Without one, a temporary one is made when it is first needed.
    folder: Option<Folder>,
    /// Models can plot at any time, so this file is begun when it is first needed.
    series: Option<SeriesWriter>,
    /// What that begins with: the links' labels, and a table if its rows are kept in memory too.
    link_labels: LinkLabels,
    kept_series: Option<DataTable>,
    trace: Option<TraceWriter>,
    captures: Vec<Capture>,
    error: Option<io::Error>,
}

impl Recorder {
    /// A file that cannot be begun stops the run as any later error does, which other ranks then hear of.
    pub fn new(
        plan: &RecordPlan,
        link_labels: LinkLabels,
        folder: Option<Folder>,
        keeps_series: bool,
    ) -> Self {
        let mut recorder = Self {
            folder,
            series: None,
            link_labels,
            kept_series: keeps_series.then(|| DataTable::new(schemas::SERIES.columns)),
            trace: None,
            captures: Vec::new(),
            error: None,
        };
        recorder.error = recorder.begin_files(plan).err();
        recorder
    }

    fn create(&mut self, name: &str) -> io::Result<Writer> {
        let folder = self.folder.take().map_or_else(Folder::temporary, Ok)?;
        self.folder.insert(folder).create(name)
    }

    fn begin_files(&mut self, plan: &RecordPlan) -> io::Result<()> {
        if plan.has_trace() {
            self.trace = Some(TraceWriter::new(self.create(folder::TRACE)?)?);
        }
        for name in &plan.captures {
            let capture = Capture::new(self.create(name)?)?;
            self.captures.push(capture);
        }
        Ok(())
    }

    fn series(&mut self, plan: &RecordPlan) -> io::Result<&mut SeriesWriter> {
        let writer = match self.series.take() {
            Some(writer) => writer,
            None => SeriesWriter::new(
                self.create(folder::SERIES)?,
                self.kept_series.take(),
                std::mem::take(&mut self.link_labels),
                plan,
            )?,
        };
        Ok(self.series.insert(writer))
    }

    fn write(&mut self, record: &Record, subjects: Subjects) -> io::Result<()> {
        let Subjects {
            plan,
            installed,
            topology,
        } = subjects;
        let Entry::Packet {
            probe,
            envelope,
            dropped,
            description,
        } = &record.entry
        else {
            return if let Entry::Log(_) = record.entry {
                Ok(())
            } else {
                self.series(plan)?.take(record, subjects)
            };
        };
        let time = record.time;
        let packet = || postcard::from_bytes::<SeenPacket>(description).ok();
        let PlannedProbe { ends, purpose, .. } = &plan.probes[*probe as usize];
        match (purpose, &mut self.trace) {
            (Use::Trace(filter), Some(trace))
                if filter.passes(time, *envelope, dropped.is_some()) =>
            {
                let row = Row {
                    time,
                    from: ends.0,
                    to: ends.1,
                    dropped: dropped.as_deref(),
                    envelope: *envelope,
                    packet: packet(),
                };
                trace.write(row, installed, topology)
            }
            (Use::Capture(file, filter), _)
                if dropped.is_none() && filter.passes(time, *envelope, false) =>
            {
                packet().map_or(Ok(()), |packet| {
                    self.captures[*file].write(time, ends.0, *envelope, &packet, installed)
                })
            }
            _ => Ok(()),
        }
    }

    pub fn take_error(&mut self) -> io::Result<()> {
        self.error.take().map_or(Ok(()), Err)
    }

    /// `end` is that of the run, which `was_stopped` there or else came to it by itself. Returns the folder, and the
    /// series if they were kept.
    pub fn finish(
        mut self,
        end: Time,
        was_stopped: bool,
        subjects: Subjects,
    ) -> io::Result<(Option<Folder>, Option<DataTable>)> {
        if subjects.plan.has_series() {
            self.series(subjects.plan)?;
        }
        if let Some(series) = self.series {
            self.kept_series = series.finish(end, was_stopped, subjects)?;
        }
        self.trace.iter_mut().try_for_each(TraceWriter::finish)?;
        self.captures.iter_mut().try_for_each(Capture::finish)?;
        Ok((self.folder, self.kept_series))
    }
}

/// Stands between a run and its observer, and takes the records that go into files.
pub(crate) struct Recording<'a> {
    pub recorder: &'a mut Recorder,
    pub plan: &'a RecordPlan,
    pub installed: &'a Installed,
    pub observer: &'a mut dyn Observer,
}

impl Observer for Recording<'_> {
    fn on_start(&mut self, engines: usize) {
        self.observer.on_start(engines);
    }

    fn on_progress(&mut self, progress: Progress) {
        self.observer.on_progress(progress);
    }

    fn on_record(&mut self, record: Record, topology: &Topology) {
        // Probes and gauges that a program has set itself are its observer's alone.
        let is_models = matches!(record.entry, Entry::Log(_) | Entry::Point { .. });
        if self.recorder.error.is_none() && (is_models || !self.plan.is_empty()) {
            let subjects = Subjects {
                plan: self.plan,
                installed: self.installed,
                topology,
            };
            self.recorder.error = self.recorder.write(&record, subjects).err();
        }
        if is_models || self.plan.is_empty() {
            self.observer.on_record(record, topology);
        }
    }

    fn wants_to_stop(&mut self) -> bool {
        self.recorder.error.is_some() || self.observer.wants_to_stop()
    }
}
