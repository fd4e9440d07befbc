//! The control law: a progress report goes in, and that engine's step delay comes out.
//!
//! It is a pure state machine, with no clock or thread of its own.

use paceline_core::units::Time;
use std::time::Duration;

/// The weight of the newest report in the smoothed figures.
const SMOOTHING: f64 = 0.3;
/// An engine whose cost is within this share of the slowest's gets no delay, as that would be noise.
const DEAD_BAND: f64 = 0.25;
/// The share of the difference that a delay makes up. The rest keeps a fast engine ahead.
const GAIN: f64 = 0.95;
/// An engine that has been silent for this many periods is idle, and sets no pace.
const SILENT_PERIODS: u32 = 4;
const LONGEST_DELAY: Duration = Duration::from_millis(50);

/// What an engine tells the controller once a period.
#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
pub struct Report {
    /// Which engine.
    pub engine: usize,
    /// How many steps it has run since it was started.
    pub steps: u64,
    /// How many events it has handled since then.
    pub events: u64,
    /// Its simulated clock.
    pub clock: Time,
    /// The wall time since its last report.
    pub period: Duration,
    /// How much of that it spent running steps.
    pub busy: Duration,
}

/// An engine's latest report, and its smoothed figures for one period.
#[derive(Clone, Copy)]
struct Pace {
    latest: Report,
    /// The sum of its periods.
    heard_at: Duration,
    busy: f64,
    advance: f64,
    steps: f64,
}

impl Pace {
    /// Wall seconds of work for each simulated second.
    fn cost(&self) -> f64 {
        self.busy / self.advance.max(f64::MIN_POSITIVE)
    }
}

/// Works out step delays that make every engine as slow as the slowest.
pub struct Controller {
    start: Time,
    paces: Vec<Option<Pace>>,
}

impl Controller {
    /// A controller for engines that all start at one simulated time.
    pub fn new(engines: usize, start: Time) -> Self {
        Self {
            start,
            paces: vec![None; engines],
        }
    }

    /// Takes one report, and returns how long that engine should pause between steps.
    pub fn on_report(&mut self, report: Report) -> Duration {
        let before = self.paces[report.engine];
        let clock = before.map_or(self.start, |pace| pace.latest.clock);
        let steps = before.map_or(0, |pace| pace.latest.steps);
        let smooth = |figure: fn(&Pace) -> f64, new: f64| {
            before.map_or(new, |old| figure(&old) + SMOOTHING * (new - figure(&old)))
        };
        let own = Pace {
            latest: report,
            heard_at: before.map_or(Duration::ZERO, |pace| pace.heard_at) + report.period,
            busy: smooth(|pace| pace.busy, report.busy.as_secs_f64()),
            advance: smooth(
                |pace| pace.advance,
                report.clock.saturating_sub(clock).as_secs_f64(),
            ),
            steps: smooth(|pace| pace.steps, report.steps.saturating_sub(steps) as f64),
        };
        self.paces[report.engine] = Some(own);

        let is_active = |pace: &&Pace| {
            own.heard_at <= pace.heard_at + report.period.max(pace.latest.busy) * SILENT_PERIODS
        };
        let slowest = self
            .paces
            .iter()
            .flatten()
            .filter(is_active)
            .map(Pace::cost)
            .fold(0.0, f64::max);
        if own.cost() >= (1.0 - DEAD_BAND) * slowest {
            return Duration::ZERO;
        }
        let delay = GAIN * (slowest - own.cost()) * own.advance / own.steps.max(1.0);
        Duration::try_from_secs_f64(delay).map_or(LONGEST_DELAY, |delay| delay.min(LONGEST_DELAY))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use paceline_core::random::Stream;

    const PERIOD: f64 = 5_000.0;

    /// Engines in lock-step, in virtual microseconds.
    struct Bench {
        controller: Controller,
        delays: Vec<f64>,
        steps: u64,
        noise: Stream,
    }

    impl Bench {
        fn new(engines: usize) -> Self {
            let controller = Controller::new(engines, Time::ZERO);
            let noise = Stream::named(1, &["noise"]);
            Self {
                controller,
                delays: vec![0.0; engines],
                steps: 0,
                noise,
            }
        }

        /// Runs for some periods with these costs of a step, each up to `noise` off in each period.
        fn run(
            &mut self,
            periods: usize,
            costs: &[f64],
            noise: f64,
            mut watch: impl FnMut(&[f64]),
        ) {
            for _ in 0..periods {
                let costs: Vec<f64> = costs
                    .iter()
                    .map(|cost| cost * (1.0 + noise * (2.0 * self.noise.uniform() - 1.0)))
                    .collect();
                let pace = costs
                    .iter()
                    .zip(&self.delays)
                    .map(|(cost, delay)| cost + delay)
                    .fold(0.0, f64::max);
                let steps = (PERIOD / pace).ceil();
                self.steps += steps as u64;
                let wall = |micros: f64| Duration::from_secs_f64(micros * steps / 1e6);
                for (engine, &cost) in costs.iter().enumerate() {
                    let clock = Time::from_micros(self.steps);
                    let period = wall(pace);
                    let busy = wall(cost);
                    let report = Report {
                        engine,
                        steps: self.steps,
                        events: 0,
                        clock,
                        period,
                        busy,
                    };
                    self.delays[engine] = self.controller.on_report(report).as_secs_f64() * 1e6;
                }
                watch(&self.delays);
            }
        }
    }

    #[test]
    fn delays_settle_just_below_the_difference_in_cost() {
        let mut bench = Bench::new(3);
        bench.run(3, &[20.0, 200.0, 100.0], 0.0, |_| {});
        bench.run(50, &[20.0, 200.0, 100.0], 0.0, |delays| {
            assert!(
                (170.0..180.0).contains(&delays[0]) && (94.0..100.0).contains(&delays[2]),
                "{delays:?}"
            );
        });
    }

    #[test]
    fn delays_follow_a_change_in_load() {
        let mut bench = Bench::new(2);
        bench.run(20, &[200.0, 20.0], 0.0, |_| {});
        bench.run(20, &[50.0, 300.0], 0.0, |_| {});
        assert!(
            (225.0..250.0).contains(&bench.delays[0]) && bench.delays[1] == 0.0,
            "{:?}",
            bench.delays
        );
    }

    #[test]
    fn the_slowest_engine_is_never_delayed() {
        for costs in [
            [100.0, 10.0, 60.0],
            [100.0, 99.0, 98.0],
            [9_000.0, 1.0, 1.0],
        ] {
            Bench::new(3).run(500, &costs, 0.15, |delays| assert_eq!(delays[0], 0.0));
        }
    }

    #[test]
    fn an_even_load_gets_no_delay_for_its_noise() {
        Bench::new(4).run(500, &[100.0; 4], 0.12, |delays| {
            assert_eq!(delays, [0.0; 4])
        });
    }

    #[test]
    fn an_engine_that_falls_silent_stops_setting_the_pace() {
        let mut bench = Bench::new(2);
        bench.run(10, &[20.0, 200.0], 0.0, |_| {});
        assert!(bench.delays[0] > 100.0);
        bench.delays.pop();
        bench.run(6, &[20.0], 0.0, |_| {});
        assert_eq!(bench.delays, [0.0]);
    }
}
