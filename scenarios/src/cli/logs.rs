//! Where log lines go, as they come.

use crate::output::results::folder::Writer;
use paceline_core::network::Topology;
use paceline_core::stats::{Entry, Record};
use std::io::{self, Write};

pub(super) struct Logs {
    file: Option<Writer>,
    wanted_text: Option<String>,
    /// Lines that are still to be shown; `None` if none are.
    lines: Option<String>,
    error: Option<io::Error>,
}

impl Logs {
    pub fn new(file: Option<Writer>, wanted_text: Option<String>, silent: bool) -> Self {
        Self {
            file,
            wanted_text,
            lines: (!silent).then(String::new),
            error: None,
        }
    }

    pub fn write(&mut self, Record { time, node, entry }: Record, topology: &Topology) {
        let Entry::Log(text) = entry else { return };
        if self.error.is_none()
            && self
                .wanted_text
                .as_ref()
                .is_none_or(|wanted| text.contains(wanted))
        {
            let seconds = time.as_picos() / 10u64.pow(12);
            let picos = time.as_picos() % 10u64.pow(12);
            let line = format!(
                "{seconds}.{picos:012}s {}: {text}\n",
                topology.names().of(node)
            );
            if let Some(lines) = &mut self.lines {
                lines.push_str(&line);
            }
            self.error = self
                .file
                .iter_mut()
                .try_for_each(|file| file.write_all(line.as_bytes()))
                .err();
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

    pub fn finish(mut self) -> io::Result<()> {
        self.show_lines();
        self.error.map_or(Ok(()), Err)?;
        self.file.iter_mut().try_for_each(Write::flush)
    }
}
