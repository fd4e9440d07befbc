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
use crate::output::results::folder::{self, Folder};
use capture::Capture;
use paceline_core::network::Topology;
use paceline_core::stats::{Entry, Record};
use paceline_core::units::Time;
use paceline_models::internet::Installed;
use paceline_sync::run::{Observer, Progress};
use series::SeriesWriter;
use std::io;
use trace::{Row, TraceWriter};

/// Stands between a run and its observer, and takes the records that go into files.
pub(crate) struct Recorder<'a> {
    plan: &'a RecordPlan,
    link_labels: &'a LinkLabels,
    installed: &'a Installed,
    folder: &'a mut Folder,
    observer: &'a mut dyn Observer,
    /// Models can plot at any time, so this file is begun when it is first needed.
    series: Option<SeriesWriter<'a>>,
    trace: Option<TraceWriter>,
    captures: Vec<Capture>,
    error: Option<io::Error>,
}

impl<'a> Recorder<'a> {
    /// A file that cannot be begun stops the run as any later error does, which other ranks then hear of.
    pub fn new(
        plan: &'a RecordPlan,
        link_labels: &'a LinkLabels,
        installed: &'a Installed,
        folder: &'a mut Folder,
        observer: &'a mut dyn Observer,
    ) -> Self {
        let mut recorder = Self {
            plan,
            link_labels,
            installed,
            folder,
            observer,
            series: None,
            trace: None,
            captures: Vec::new(),
            error: None,
        };
        recorder.error = recorder.begin_files().err();
        recorder
    }

    fn begin_files(&mut self) -> io::Result<()> {
        self.trace = self
            .plan
            .has_trace()
            .then(|| TraceWriter::new(self.folder.create(folder::TRACE)?))
            .transpose()?;
        self.captures = self
            .plan
            .captures
            .iter()
            .map(|name| Capture::new(self.folder.create(name)?))
            .collect::<io::Result<_>>()?;
        Ok(())
    }

    fn series(&mut self) -> io::Result<&mut SeriesWriter<'a>> {
        let writer = self.series.take().map_or_else(
            || {
                SeriesWriter::new(
                    self.folder.create(folder::SERIES)?,
                    self.plan,
                    self.link_labels,
                    self.installed,
                )
            },
            Ok,
        )?;
        Ok(self.series.insert(writer))
    }

    fn write(&mut self, record: &Record, topology: &Topology) -> io::Result<()> {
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
                self.series()?.take(record, topology)
            };
        };
        let time = record.time;
        let packet = || postcard::from_bytes::<SeenPacket>(description).ok();
        let PlannedProbe { ends, purpose, .. } = &self.plan.probes[*probe as usize];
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
                trace.write(row, self.installed, topology)
            }
            (Use::Capture(file, filter), _)
                if dropped.is_none() && filter.passes(time, *envelope, false) =>
            {
                packet().map_or(Ok(()), |packet| {
                    self.captures[*file].write(time, ends.0, *envelope, &packet, self.installed)
                })
            }
            _ => Ok(()),
        }
    }

    pub fn take_error(&mut self) -> io::Result<()> {
        self.error.take().map_or(Ok(()), Err)
    }

    /// `end` is that of the run, which `was_stopped` there or else came to it by itself.
    pub fn finish(mut self, end: Time, was_stopped: bool, topology: &Topology) -> io::Result<()> {
        if self.series.is_some() || self.plan.has_series() {
            self.series()?.finish(end, was_stopped, topology)?;
        }
        self.trace.iter_mut().try_for_each(TraceWriter::finish)?;
        self.captures.iter_mut().try_for_each(Capture::finish)
    }
}

impl Observer for Recorder<'_> {
    fn on_start(&mut self, engines: usize) {
        self.observer.on_start(engines);
    }

    fn on_progress(&mut self, progress: Progress) {
        self.observer.on_progress(progress);
    }

    fn on_record(&mut self, record: Record, topology: &Topology) {
        // Probes and gauges that a program has set itself are its observer's alone.
        let is_models = matches!(record.entry, Entry::Log(_) | Entry::Point { .. });
        if self.error.is_none() && (is_models || !self.plan.is_empty()) {
            self.error = self.write(&record, topology).err();
        }
        if is_models || self.plan.is_empty() {
            self.observer.on_record(record, topology);
        }
    }

    fn wants_to_stop(&mut self) -> bool {
        self.error.is_some() || self.observer.wants_to_stop()
    }
}
