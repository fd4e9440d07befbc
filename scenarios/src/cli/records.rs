//! Where logs and the points of time series go, as they come.

use crate::results::files::cell;
use crate::results::folder::{self, Folder};
use crate::{Entry, Record, Topology};
use std::fs::File;
use std::io::{self, BufWriter, Write};

pub(super) struct Records {
    folder: Option<Folder>,
    wanted_text: Option<String>,
    /// Log lines that are still to be shown; `None` if none are.
    lines: Option<String>,
    log: Option<BufWriter<File>>,
    series: Option<csv::Writer<BufWriter<File>>>,
    error: Option<io::Error>,
}

impl Records {
    pub fn new(folder: Option<Folder>, wanted_text: Option<String>, silent: bool) -> Self {
        Self { folder, wanted_text, lines: (!silent).then(String::new), log: None, series: None, error: None }
    }

    pub fn write(&mut self, record: Record, topology: &Topology) {
        if self.error.is_none() {
            self.error = self.try_write(record, topology).err();
        }
    }

    fn try_write(&mut self, Record { time, node, entry }: Record, topology: &Topology) -> io::Result<()> {
        let node = topology.names().of(node);
        match (entry, &mut self.folder) {
            (Entry::Log(text), _)
                if self.wanted_text.as_ref().is_some_and(|wanted| !text.contains(wanted)) =>
            {
                Ok(())
            }
            (Entry::Log(text), folder) => {
                let (seconds, picos) = (time.as_picos() / 10u64.pow(12), time.as_picos() % 10u64.pow(12));
                let line = format!("{seconds}.{picos:012}s {node}: {text}\n");
                self.lines.iter_mut().for_each(|lines| lines.push_str(&line));
                if let (None, Some(folder)) = (&self.log, folder) {
                    self.log = Some(folder.create(folder::LOG)?);
                }
                self.log.iter_mut().try_for_each(|log| log.write_all(line.as_bytes()))
            }

            (Entry::Point { series, value }, Some(folder)) => {
                if self.series.is_none() {
                    let table = self.series.insert(csv::Writer::from_writer(folder.create(folder::SERIES)?));
                    table.write_record(["time_s", "node", "series", "value"])?;
                }
                let row = (time.as_secs_f64(), cell(node), cell(series), value);
                Ok(self.series.iter_mut().try_for_each(|table| table.serialize(&row))?)
            }
            _ => Ok(()),
        }
    }

    pub fn has_failed(&self) -> bool {
        self.error.is_some()
    }

    pub fn has_lines(&self) -> bool {
        self.lines.as_ref().is_some_and(|lines| !lines.is_empty())
    }

    pub fn show_lines(&mut self) {
        if let Some(lines) = &mut self.lines {
            // If standard error is gone, there is nowhere to say so.
            let _ = io::stderr().write_all(std::mem::take(lines).as_bytes());
        }
    }

    pub fn finish(mut self) -> io::Result<Option<Folder>> {
        self.show_lines();
        self.error.map_or(Ok(()), Err)?;
        self.log.iter_mut().try_for_each(Write::flush)?;
        self.series.iter_mut().try_for_each(csv::Writer::flush)?;
        Ok(self.folder)
    }
}
