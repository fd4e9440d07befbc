//! Watches a run for the user: the progress bar, logs, and Ctrl-C.

use super::exit::INTERRUPTED;
use super::records::Records;
use crate::results::folder::Folder;
use crate::results::text::{counted, grouped};
use crate::{Observer, Progress, Record, Time, Topology};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// A run that is over sooner shows no bar at all.
const BAR_AFTER: Duration = Duration::from_millis(200);

static INTERRUPT: AtomicBool = AtomicBool::new(false);

pub(super) fn listen_for_interrupt() {
    // If the program has a handler of its own, Ctrl-C stays its business.
    let _ = ctrlc::set_handler(|| {
        // A second press is for a model that never returns.
        if INTERRUPT.swap(true, Ordering::Relaxed) {
            std::process::exit(INTERRUPTED.into());
        }
    });
}

pub(super) struct Watch {
    records: Records,
    /// It draws nothing unless standard error is a terminal.
    bar: ProgressBar,
    started: Instant,
}

impl Watch {
    pub fn new(duration: Option<Time>, quiet: bool, records: Records) -> Self {
        let (bar, template) = match duration {
            _ if quiet => (ProgressBar::hidden(), ""),
            Some(duration) => {
                (ProgressBar::new(duration.as_picos()), "{bar:30} {percent:>3}% {msg}, {eta} left")
            }
            None => (ProgressBar::new_spinner(), "{spinner} {msg}, {elapsed} so far"),
        };
        let style = ProgressStyle::with_template(template).expect("the templates are valid");
        Self {
            bar: bar.with_style(style).with_finish(ProgressFinish::AndClear),
            started: Instant::now(),
            records,
        }
    }

    /// Takes the bar away, and gives back the results' folder.
    pub fn finish(self) -> std::io::Result<Option<Folder>> {
        drop(self.bar);
        self.records.finish()
    }
}

impl Observer for Watch {
    fn on_progress(&mut self, Progress { clock, events, engines }: Progress) {
        if self.records.has_lines() {
            self.bar.suspend(|| self.records.show_lines());
        }
        if !self.bar.is_hidden() && self.started.elapsed() > BAR_AFTER {
            self.bar.set_message(format!(
                "at {clock:.4}, {} events on {}",
                grouped(events),
                counted(engines as u64, "engine")
            ));
            self.bar.set_position(clock.as_picos());
        }
    }

    fn on_record(&mut self, record: Record, topology: &Topology) {
        self.records.write(record, topology);
    }

    fn wants_to_stop(&mut self) -> bool {
        INTERRUPT.load(Ordering::Relaxed) || self.records.has_failed()
    }
}
