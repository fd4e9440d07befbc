//! How an engine has its nodes' ports read as each interval of the history ends.

use crate::engine::Engine;
use crate::events::event::{Event, Kind, Origin};
use crate::events::kernel::Kernel;
use crate::model::state::NodeState;
use crate::port::PortLog;
use crate::stats::intervals::Intervals;
use crate::units::Time;

/// The source of the `Sample` events that end an interval, which is no port's number.
pub(super) const INTERVAL_END: u32 = Origin::SOURCE_MASK;

impl NodeState {
    pub(crate) fn port_log(&mut self) -> &mut PortLog {
        let ports = self.ports.each.len();
        self.port_log
            .get_or_insert_with(|| Box::new(PortLog::new(ports)))
    }

    /// Closes the intervals that ended before a time, in steps without events.
    pub(super) fn close_intervals_before(&mut self, time: Time, kernel: &mut Kernel) {
        let has_ports = !self.ports.each.is_empty();
        while let Some(intervals) = kernel.intervals.filter(|_| has_ports)
            && intervals.end(self.port_log().open) < time
        {
            kernel.now = intervals.end(self.port_log().open);
            self.close_interval(kernel);
        }
    }

    /// Ends the open interval at the kernel's time.
    pub(super) fn close_interval(&mut self, kernel: &mut Kernel) {
        self.ports.catch_up_all(kernel.now - Time::TICK, kernel);
        if let Some(log) = &mut self.port_log {
            log.close_interval(&mut self.ports.each, kernel.now);
        }
    }
}

impl Event {
    pub(super) fn ends_interval(&self) -> bool {
        self.origin == Origin::new(Kind::Sample, INTERVAL_END)
    }
}

impl Engine {
    /// Must be called before a step is opened that holds the end of an interval, or comes after one.
    ///
    /// Those that ended in steps without events are read here, so the history never keeps a run going.
    #[cold]
    pub(super) fn read_ports(&mut self, step: u64, intervals: Intervals) {
        let kernel = &mut self.kernel;
        let step_start = kernel.step * step;
        let last_instant = step_start.saturating_add(kernel.step - Time::TICK);
        let now = kernel.now;
        for state in self.node_slots.iter_mut().map(|slot| &mut slot.state) {
            if state.ports.each.is_empty() {
                continue;
            }
            kernel.node = state.id;
            state.close_intervals_before(step_start, kernel);
            for interval in state.port_log().open..intervals.at(last_instant) {
                kernel.schedule_bare(intervals.end(interval), Kind::Sample, INTERVAL_END);
            }
        }
        kernel.now = now;
        self.reading_step = intervals.end(intervals.at(last_instant)).as_picos() / kernel.per_step;
    }
}
