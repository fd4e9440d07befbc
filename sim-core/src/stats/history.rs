//! What ports and models' series did in each interval of a run. All sums are whole numbers, so engines' parts merge exactly.

use super::intervals::Intervals;
use crate::units::Time;
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// The samples that a series got in one interval.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Samples {
    /// How many there were.
    pub count: u64,
    /// Their sum.
    pub sum: u128,
    /// The greatest.
    pub max: u64,
}

impl Samples {
    #[inline]
    fn add(&mut self, other: Self) {
        self.count += other.count;
        self.sum += other.sum;
        self.max = self.max.max(other.max);
    }
}

/// The changes of a level in one interval: their sum, and the sum of each times its time in picoseconds.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Changes {
    sum: i128,
    moment: i128,
}

/// What a port did in one interval.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PortInterval {
    /// For how long its wire was taken.
    pub busy: Time,
    /// For how long any class was paused.
    pub paused: Time,
    /// The packets that it dropped or lost.
    pub drops: u64,
    /// The packets that it marked.
    pub marks: u64,
    /// The most packets that waited at once.
    pub queue_max_packets: u32,
    /// The bytes that waited as the interval ended.
    pub queue_bytes: u64,
}

/// One value for each interval of each series, as far as there are any.
#[derive(Clone, Default, Serialize, Deserialize)]
struct BySeries<T>(Vec<Vec<T>>);

impl<T: Copy + Default> BySeries<T> {
    #[inline(always)]
    fn entry(&mut self, series: usize, interval: usize) -> &mut T {
        if self.of(series).len() <= interval {
            self.extend_to(series, interval);
        }
        &mut self.0[series][interval]
    }

    #[cold]
    fn extend_to(&mut self, series: usize, interval: usize) {
        self.0.resize(self.0.len().max(series + 1), Vec::new());
        self.0[series].resize(interval + 1, T::default());
    }

    #[inline]
    fn of(&self, series: usize) -> &[T] {
        self.0.get(series).map_or(&[], Vec::as_slice)
    }

    fn merge(&mut self, other: &Self, add: impl Fn(&mut T, T)) {
        for (series, values) in other.0.iter().enumerate() {
            for (interval, &value) in values.iter().enumerate().rev() {
                add(self.entry(series, interval), value);
            }
        }
    }
}

/// What models have added to the history.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Series {
    samples: BySeries<Samples>,
    levels: BySeries<Changes>,
    /// The interval of the latest sample, which spares most of the next ones a division.
    latest_interval: u32,
    #[serde(skip)]
    latest_period: Range<Time>,
}

impl Series {
    #[inline(always)]
    pub fn add_sample(&mut self, series: u32, intervals: &Intervals, time: Time, value: u64) {
        if !self.latest_period.contains(&time) {
            self.enter(intervals, time);
        }
        let sample = Samples {
            count: 1,
            sum: value.into(),
            max: value,
        };
        self.samples
            .entry(series as usize, self.latest_interval as usize)
            .add(sample);
    }

    #[cold]
    fn enter(&mut self, intervals: &Intervals, time: Time) {
        self.latest_interval = intervals.at(time);
        self.latest_period =
            intervals.start(self.latest_interval)..intervals.end(self.latest_interval);
    }

    pub fn change_level(&mut self, series: u32, interval: u32, time: Time, change: i64) {
        let changes = self.levels.entry(series as usize, interval as usize);
        changes.sum += i128::from(change);
        changes.moment = changes
            .moment
            .wrapping_add(i128::from(change) * i128::from(time.as_picos()));
    }

    fn has_raised_level(&self) -> bool {
        let level =
            |changes: &Vec<Changes>| changes.iter().map(|changes| changes.sum).sum::<i128>();
        self.levels.0.iter().any(|changes| level(changes) != 0)
    }

    pub fn merge(&mut self, other: &Self) {
        self.samples.merge(&other.samples, Samples::add);
        self.levels.merge(&other.levels, |own, more| {
            own.sum += more.sum;
            own.moment = own.moment.wrapping_add(more.moment);
        });
    }
}

/// A run in equal intervals, from time zero whatever the warm-up.
#[derive(Clone)]
pub struct History {
    pub(crate) intervals: Intervals,
    width: Time,
    end: Time,
    pub(crate) series: Series,
}

impl History {
    /// A run that has been idle for most of its time ends here with its activity.
    pub(crate) fn new(
        intervals: Intervals,
        series: Series,
        last_activity: Time,
        stopped_at: Option<Time>,
    ) -> Self {
        let end = stopped_at.filter(|&end| end / 4 <= last_activity || series.has_raised_level());
        let end = end
            .unwrap_or(last_activity.saturating_add(Time::TICK))
            .max(Time::TICK);
        Self {
            intervals,
            width: intervals.width_at(end - Time::TICK),
            end,
            series,
        }
    }

    /// Its intervals. The last may be shorter than the others.
    pub fn periods(&self) -> impl ExactSizeIterator<Item = Range<Time>> + use<> {
        let Self { width, end, .. } = *self;
        let count = end.as_picos().div_ceil(width.as_picos()) as usize;
        (0..count).map(move |index| {
            let start = width * index as u64;
            start..start.saturating_add(width).min(end)
        })
    }

    /// Joins values of the intervals that were recorded into one for each period.
    fn join<T: Copy + Default>(
        &self,
        values: impl Iterator<Item = (u32, T)>,
        add: impl Fn(&mut T, T, u32),
    ) -> Vec<T> {
        let mut joined = vec![T::default(); self.periods().len()];
        for (interval, value) in values {
            let start = self.intervals.start(interval);
            if start < self.end {
                add(
                    &mut joined[(start.as_picos() / self.width.as_picos()) as usize],
                    value,
                    interval,
                );
            }
        }
        joined
    }

    /// What [`Context::sample_in_history`](crate::model::Context::sample_in_history) gave a series in each period.
    pub fn samples(&self, series: u32) -> Vec<Samples> {
        let recorded = self.series.samples.of(series as usize);
        self.join((0..).zip(recorded.iter().copied()), |all, more, _| {
            all.add(more)
        })
    }

    /// The mean in each period of a level that [`Context::change_level_in_history`](crate::model::Context::change_level_in_history) has set.
    pub fn levels(&self, series: u32) -> Vec<f64> {
        let recorded = self.series.levels.of(series as usize);
        let joined = self.join((0..).zip(recorded.iter().copied()), |all, more, _| {
            all.sum += more.sum;
            all.moment = all.moment.wrapping_add(more.moment);
        });
        let mut level = 0;
        let mean = |(period, changes): (Range<Time>, Changes)| {
            let gained = changes
                .sum
                .wrapping_mul(period.end.as_picos().into())
                .wrapping_sub(changes.moment);
            let mean = level as f64 + gained as f64 / (period.end - period.start).as_picos() as f64;
            level += changes.sum;
            mean
        };
        self.periods().zip(joined).map(mean).collect()
    }

    pub(crate) fn of_port(
        &self,
        recorded: impl Iterator<Item = (u32, PortInterval)>,
    ) -> Vec<PortInterval> {
        let mut joined = self.join(recorded, |all, more, interval| {
            all.busy += more.busy;
            all.paused += more.paused;
            all.drops += more.drops;
            all.marks += more.marks;
            all.queue_max_packets = all.queue_max_packets.max(more.queue_max_packets);
            all.queue_bytes = more.queue_bytes;
            // An interval that is left out of the record is idle, and one that is not last may be followed by such.
            let end = self.intervals.end(interval);
            if end < self.end && !end.as_picos().is_multiple_of(self.width.as_picos()) {
                all.queue_bytes = 0;
            }
        });
        // The last interval was read to its own end, which may be after the run's.
        if let Some((last, period)) = joined.last_mut().zip(self.periods().last()) {
            last.paused = last.paused.min(period.end - period.start);
            last.busy = last.busy.min(period.end - period.start);
        }
        joined
    }
}
