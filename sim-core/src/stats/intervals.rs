//! The intervals into which a run's history divides its time.

use crate::units::Time;

/// About the most intervals that all ports and series have together in a finished history.
const MOST_CELLS: u64 = 1 << 19;

/// The end of a run is not known in advance, so intervals double in width whenever the time has doubled.
///
/// They nest: any wider one is made of whole earlier ones.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Intervals {
    /// The width of the first `count`, which is a power of two. Each later width has half as many.
    first_picos: u64,
    count: u64,
}

/// The greatest of 1, 2, 3, 5, 10, 20 and so on that is no more than a number.
fn round_down(number: u64) -> u64 {
    let power = 10u64.pow(number.max(1).ilog10());
    let multiple = [5, 3, 2]
        .into_iter()
        .find(|&multiple| number / power >= multiple);
    multiple.unwrap_or(1) * power
}

impl Intervals {
    /// Those for so many ports and series. The more there are, the fewer and wider, as each interval reads all.
    pub fn new(subjects: u64, latency: Time, duration: Option<Time>) -> Self {
        let count = 1 << (MOST_CELLS / subjects.max(1)).clamp(16, 512).ilog2();
        let width = latency
            .max(Time::from_nanos(100))
            .scale(subjects.clamp(16, 8_192) as f64 / 200.0);
        let width =
            width.min(duration.map_or(Time::NEVER, |duration| duration / (count / 8).max(16)));
        Self {
            first_picos: round_down(width.as_picos()),
            count,
        }
    }

    /// How often the width has doubled by a time.
    #[inline]
    fn doublings(self, widths: u64) -> u32 {
        (widths >> self.count.trailing_zeros())
            .checked_ilog2()
            .map_or(0, |log| log + 1)
    }

    /// The number of the interval that holds a time.
    #[inline]
    pub fn at(self, time: Time) -> u32 {
        let widths = time.as_picos() / self.first_picos;
        let doublings = self.doublings(widths);
        (self.count / 2 * u64::from(doublings) + (widths >> doublings)) as u32
    }

    pub fn start(self, interval: u32) -> Time {
        let half = self.count / 2;
        let doublings = (u64::from(interval) / half).saturating_sub(1);
        let widths = u128::from(u64::from(interval) - half * doublings) << doublings.min(64);
        let picos = widths.saturating_mul(self.first_picos.into());
        picos.try_into().map_or(Time::NEVER, Time::from_picos)
    }

    pub fn end(self, interval: u32) -> Time {
        self.start(interval + 1)
    }

    /// The width of the interval that holds a time.
    pub fn width_at(self, time: Time) -> Time {
        let interval = self.at(time);
        self.end(interval) - self.start(interval)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn intervals_hold_their_own_times_and_nest() {
        for subjects in [1, 6_000, 1 << 22] {
            let intervals = Intervals::new(subjects, Time::from_micros(1), None);
            let last = intervals.at(Time::from_secs(1_000_000));
            let widest = intervals.width_at(intervals.start(last)).as_picos();
            for interval in 0..last {
                let start = intervals.start(interval);
                let latest = intervals.end(interval) - Time::TICK;
                assert_eq!([intervals.at(start), intervals.at(latest)], [interval; 2]);
                assert_eq!(start.as_picos() / widest, latest.as_picos() / widest);
            }
            assert_eq!(
                intervals.end(intervals.at(Time::NEVER - Time::TICK)),
                Time::NEVER
            );
        }
    }
}
