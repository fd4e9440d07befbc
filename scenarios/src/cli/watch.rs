//! Watches a run for the user: the progress bar, logs, and Ctrl-C.

use super::interrupt::is_interrupted;
use super::logs::Logs;
use crate::input::wording::{counted, grouped};
use indicatif::{ProgressBar, ProgressFinish, ProgressState, ProgressStyle};
use paceline_core::network::Topology;
use paceline_core::stats::Record;
use paceline_core::units::Time;
use paceline_sync::run::{Observer, Progress};
use std::time::{Duration, Instant};

/// A run that is over sooner shows no bar at all.
const BAR_AFTER: Duration = Duration::from_millis(200);

/// Says what a set-up that takes long is doing. It draws nothing unless standard error is a terminal.
pub(super) fn setting_up(quiet: bool) -> ProgressBar {
    let late = |state: &ProgressState, line: &mut dyn std::fmt::Write| {
        if state.elapsed() > BAR_AFTER {
            let stage =
                ["building the network", "putting nodes on engines"][state.pos().min(1) as usize];
            let _ = write!(
                line,
                "setting up, step {} of 2: {stage}, {} s so far",
                state.pos() + 1,
                state.elapsed().as_secs()
            );
        }
    };
    let style = ProgressStyle::with_template("{late}")
        .expect("the template is valid")
        .with_key("late", late);
    let bar = if quiet {
        ProgressBar::hidden()
    } else {
        ProgressBar::new(2)
    }
    .with_style(style)
    .with_finish(ProgressFinish::AndClear);
    if !bar.is_hidden() {
        bar.enable_steady_tick(BAR_AFTER);
    }
    bar
}

pub(super) struct Watch {
    /// It goes when the first step has been run.
    setup: Option<ProgressBar>,
    logs: Logs,
    /// It draws nothing unless standard error is a terminal.
    bar: ProgressBar,
    started: Instant,
}

impl Watch {
    pub fn new(duration: Option<Time>, quiet: bool, logs: Logs, setup: ProgressBar) -> Self {
        setup.inc(1);
        let (bar, template) = match duration {
            _ if quiet => (ProgressBar::hidden(), ""),
            Some(duration) => (
                ProgressBar::new(duration.as_picos()),
                "{bar:30} {percent:>3}% {msg}, {eta} left",
            ),
            None => (
                ProgressBar::new_spinner(),
                "{spinner} {msg}, {elapsed} so far",
            ),
        };
        let style = ProgressStyle::with_template(template).expect("the templates are valid");
        Self {
            bar: bar.with_style(style).with_finish(ProgressFinish::AndClear),
            setup: Some(setup),
            started: Instant::now(),
            logs,
        }
    }

    /// Takes the bar away, and ends the logs.
    pub fn finish(self) -> std::io::Result<()> {
        drop((self.setup, self.bar));
        self.logs.finish()
    }
}

impl Observer for Watch {
    /// On huge pages, each thread's part-filled heaps take some 6MB. Threads that wait for a core gain nothing by that.
    #[cfg(target_os = "linux")]
    fn on_start(&mut self, engines: usize) {
        if engines > 4 * std::thread::available_parallelism().map_or(1, usize::from) {
            let _ = rustix::thread::disable_transparent_huge_pages(true);
        }
    }

    fn on_progress(
        &mut self,
        Progress {
            clock,
            events,
            engines,
        }: Progress,
    ) {
        if self.setup.take().is_some() {
            self.bar.reset_eta();
        }
        if self.logs.has_lines() {
            self.bar.suspend(|| self.logs.show_lines());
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
        self.logs.write(record, topology);
    }

    fn wants_to_stop(&mut self) -> bool {
        is_interrupted() || self.logs.has_failed()
    }
}
