//! Books an engine's wall time as work, step delay or waiting.

use crate::control::EngineStats;
use std::time::{Duration, Instant};

pub(super) struct TimeSheet {
    /// Up to when the wall time has been booked.
    pub mark: Instant,
    /// For a thread that shares its core: its processor time and its busy time when they were last compared.
    compared: Option<(Duration, Duration)>,
}

#[cfg(unix)]
fn processor_time() -> Option<Duration> {
    rustix::time::clock_gettime(rustix::time::ClockId::ThreadCPUTime)
        .try_into()
        .ok()
}

#[cfg(not(unix))]
fn processor_time() -> Option<Duration> {
    None
}

impl TimeSheet {
    /// It must be made on the engine's own thread.
    pub fn new(stats: &EngineStats, has_core: bool) -> Self {
        Self {
            mark: Instant::now(),
            compared: processor_time()
                .filter(|_| !has_core)
                .map(|time| (time, stats.busy)),
        }
    }

    /// The time since the mark, which moves to the present.
    pub fn lap(&mut self) -> Duration {
        let earlier = std::mem::replace(&mut self.mark, Instant::now());
        self.mark - earlier
    }

    /// Books as waiting what was booked as work while the thread had no core.
    pub fn correct(&mut self, stats: &mut EngineStats) {
        if let Some(((used_before, busy_before), used)) = self
            .compared
            .and_then(|before| Some((before, processor_time()?)))
        {
            let without_core =
                (stats.busy - busy_before).saturating_sub(used.saturating_sub(used_before));
            stats.busy -= without_core;
            stats.guard_wait += without_core;
            self.compared = Some((used, stats.busy));
        }
    }
}
