//! Metrics and logs.

use crate::model::{Context, Node};
use crate::stats::metrics::Label;
use crate::stats::{DistributionId, Entry, Record, Sample};
use std::fmt::Display;

impl<N: Node> Context<'_, N> {
    /// Whether the warm-up is over. Metrics ignore what is recorded before then.
    #[inline]
    pub fn is_measuring(&self) -> bool {
        self.kernel.now >= self.kernel.warmup
    }

    /// Adds to a counter that all nodes share.
    #[inline]
    pub fn count(&mut self, name: &'static str, amount: u64) {
        let amount = if self.is_measuring() { amount } else { 0 };
        let counter = self.kernel.recorded.counters.entry(Label(name, ""));
        *counter = counter.saturating_add(amount);
    }

    /// Adds a sample to a distribution that all nodes share. A unit adds its ending, such as `_s`, to the name.
    #[inline]
    #[track_caller]
    pub fn record<S: Sample>(&mut self, name: &'static str, sample: S) {
        if self.is_measuring() {
            self.kernel
                .recorded
                .distributions
                .entry(Label(name, S::SUFFIX))
                .record(sample.value());
        }
    }

    /// Adds a sample to a distribution that was set aside before the run.
    #[inline]
    #[track_caller]
    pub fn record_in(&mut self, distribution: DistributionId, sample: impl Sample) {
        if self.is_measuring() {
            self.kernel.recorded.reserved[distribution.0 as usize].record(sample.value());
        }
    }

    /// Adds a point, at the present time, to this node's line of a time series.
    #[track_caller]
    pub fn plot<S: Sample>(&mut self, name: &'static str, sample: S) {
        if self.is_measuring() {
            let label = Label(name, S::SUFFIX);
            let value = sample.value();
            self.kernel.recorded.series.entry(label).record(value);
            self.write(Entry::Point {
                series: label.full(),
                value,
            });
        }
    }

    /// Hands a number to the run's observer as an [`Entry::Reading`]. It is in no metric.
    pub fn report(&mut self, gauge: u8, subject: u32, value: u64) {
        self.write(Entry::Reading {
            gauge,
            subject,
            value,
        });
    }

    /// Whether the run keeps a [`History`](crate::stats::History).
    #[inline]
    pub fn keeps_history(&self) -> bool {
        self.kernel.intervals.is_some()
    }

    /// Adds a sample to one of its series, which models number from 0.
    #[inline]
    pub fn sample_in_history(&mut self, series: u32, value: u64) {
        if let Some(intervals) = &self.kernel.intervals {
            self.kernel
                .history
                .add_sample(series, intervals, self.kernel.now, value);
        }
    }

    /// Raises or lowers one of its levels, which are numbered likewise and begin at 0.
    pub fn change_level_in_history(&mut self, series: u32, change: i64) {
        if let Some(intervals) = self.kernel.intervals {
            let now = self.kernel.now;
            self.kernel
                .history
                .change_level(series, intervals.at(now), now, change);
        }
    }

    /// Logs a line, if this node's logs are wanted. With `format_args!` it costs nothing if they are not.
    #[inline]
    pub fn log(&mut self, line: impl Display) {
        if self.state.logged {
            self.write(Entry::Log(line.to_string()));
        }
    }

    fn write(&mut self, entry: Entry) {
        self.kernel.records.push(Record {
            time: self.now(),
            node: self.id(),
            entry,
        });
    }
}
