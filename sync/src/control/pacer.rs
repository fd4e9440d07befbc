//! Turns a step delay into pauses that the operating system can deliver.

use std::time::Duration;

/// A shorter sleep is mostly the cost of waking up.
const SHORTEST_SLEEP: f64 = 100e-6;
/// How much of an overlong sleep is taken off later pauses.
const MOST_CREDIT: f64 = 500e-6;

#[derive(Debug, PartialEq)]
pub(crate) enum Pause {
    Sleep(Duration),
    Spin(Duration),
}

/// Keeps the account of pause that an engine owes, in seconds.
pub(crate) struct Pacer {
    pub delay: Duration,
    owed: f64,
    /// How many steps the engine can fall behind before it holds another up.
    slack: u64,
    /// Whether every engine has a core, so that spinning takes nothing from another.
    may_spin: bool,
}

impl Pacer {
    pub fn new(slack: u64, may_spin: bool) -> Self {
        Self {
            delay: Duration::ZERO,
            owed: 0.0,
            slack,
            may_spin,
        }
    }

    /// The pause to take after running `steps`. Short delays are saved up for one sleep where there is slack.
    pub fn pause_after(&mut self, steps: u64) -> Option<Pause> {
        let delay = self.delay.as_secs_f64();
        self.owed = if delay == 0.0 {
            0.0
        } else {
            self.owed + delay * steps as f64
        };
        if self.owed >= SHORTEST_SLEEP {
            Some(Pause::Sleep(Duration::from_secs_f64(self.owed)))
        } else if self.owed <= 0.0 || delay * self.slack as f64 >= 2.0 * SHORTEST_SLEEP {
            None
        } else {
            let owed = Duration::from_secs_f64(self.owed);
            self.owed = 0.0;
            self.may_spin.then_some(Pause::Spin(owed))
        }
    }

    /// Books a pause. One that was cut short is forgiven, as another engine was waiting.
    pub fn paused(&mut self, length: Duration) {
        self.owed = (self.owed - length.as_secs_f64()).clamp(-MOST_CREDIT, 0.0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_delays_become_sleeps_that_add_up_despite_oversleeping() {
        let mut pacer = Pacer {
            delay: Duration::from_micros(30),
            ..Pacer::new(100, true)
        };
        let mut slept = Duration::ZERO;
        for _ in 0..1_000 {
            if let Some(Pause::Sleep(length)) = pacer.pause_after(1) {
                let length = length + Duration::from_micros(60);
                pacer.paused(length);
                slept += length;
            }
        }
        assert!(slept.as_micros().abs_diff(30_000) <= 100, "{slept:?}");
    }

    #[test]
    fn without_slack_a_short_delay_is_spun_if_there_is_a_core_for_it() {
        let delay = Duration::from_micros(30);
        assert_eq!(
            Pacer {
                delay,
                ..Pacer::new(1, true)
            }
            .pause_after(1),
            Some(Pause::Spin(delay))
        );
        assert_eq!(
            Pacer {
                delay,
                ..Pacer::new(1, false)
            }
            .pause_after(1),
            None
        );
    }
}
