//! Simulated time that is tied to the wall clock.

use paceline_core::units::Time;
use std::time::{Duration, Instant};

#[derive(Clone, Copy)]
pub(crate) struct WallClock {
    pub origin: Instant,
    /// Simulated seconds for each second.
    pub factor: f64,
}

impl WallClock {
    /// The longest that anything sleeps before it looks for an interrupt.
    pub const NAP: Duration = Duration::from_millis(20);

    pub fn now(&self) -> Time {
        Time::from_secs_f64(self.origin.elapsed().as_secs_f64() * self.factor)
    }

    /// How long it is until a simulated time, or else how long ago that was.
    pub fn until(&self, time: Time) -> Result<Duration, Duration> {
        let due =
            Duration::try_from_secs_f64(time.as_secs_f64() / self.factor).unwrap_or(Duration::MAX);
        let elapsed = self.origin.elapsed();
        due.checked_sub(elapsed).ok_or_else(|| elapsed - due)
    }
}
