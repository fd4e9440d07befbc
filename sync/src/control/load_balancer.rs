//! Decides from the engines' reports how many engines to use, and when to move nodes between them.
//!
//! Like the controller it is a pure state machine. Each change that does not last makes it wait twice
//! as long before the next, so a load that it cannot follow costs little.

use crate::control::Report;
use paceline_core::units::Time;
use std::time::Duration;

/// The work that each engine needs between two hand-offs, for a split to pay.
const WORK_PER_HANDOFF: Duration = Duration::from_micros(10);
/// For how long reports are gathered for one decision.
const SHORTEST_WINDOW: Duration = Duration::from_millis(15);
/// In a large network, one step may keep to one tier.
const FEWEST_STEPS: u64 = 4;
/// An engine that is this much busier than the mean holds the others back.
const IMBALANCE: f64 = 1.15;
/// Engines that are busy for less than this share of the time are mostly waiting for each other.
const WAITING_SHARE: f64 = 0.7;
const MOST_DOUBLINGS: u32 = 8;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Decision {
    /// Use so many engines.
    Resize(usize),
    /// Divide the nodes again, by the events that have been counted.
    Rebalance,
}

#[derive(Clone, Copy, Default)]
struct Share {
    latest: Option<Report>,
    period: Duration,
    busy: Duration,
    events: u64,
    steps: u64,
}

/// How often a split, and a move, have come to nothing in a row.
#[derive(Default)]
struct Setbacks {
    resize: u32,
    rebalance: u32,
}

#[derive(Clone, Copy)]
struct Speed {
    engines: usize,
    events_a_second: f64,
}

pub(crate) struct LoadBalancer {
    /// The most engines, if their number is free.
    cores: Option<usize>,
    rebalances: bool,
    /// What the latest change took, or before any what one is thought to take.
    cost: Duration,
    window: Vec<Share>,
    window_began: Time,
    /// For how long the present placement has been watched.
    age: Duration,
    /// For how long there have been too many engines.
    lull: Duration,
    setbacks: Setbacks,
    /// The fewer engines that the run was last split from, and how fast those were.
    before_split: Option<Speed>,
    /// The time in this window that the controller's thread has spent on records.
    pub writing: Duration,
    /// Whether engines should count each node's events, as the last window was uneven.
    pub is_counting: bool,
}

impl LoadBalancer {
    pub fn new(cores: Option<usize>, rebalances: bool, cost: Duration) -> Self {
        Self {
            cores,
            rebalances,
            cost,
            window: Vec::new(),
            window_began: Time::ZERO,
            age: Duration::ZERO,
            lull: Duration::ZERO,
            setbacks: Setbacks::default(),
            before_split: None,
            writing: Duration::ZERO,
            is_counting: false,
        }
    }

    /// So many engines start, all at one time.
    pub fn begin(&mut self, engines: usize, clock: Time) {
        self.window = vec![Share::default(); engines];
        self.window_began = clock;
        self.age = Duration::ZERO;
        self.lull = Duration::ZERO;
        self.is_counting = false;
    }

    /// A decision has been carried out at a cost, or has been found to gain nothing.
    pub fn carried_out(&mut self, decision: Decision, cost: Duration, has_gained: bool) {
        let has_lasted = self.age > 20 * cost;
        let setbacks = match decision {
            Decision::Resize(_) => &mut self.setbacks.resize,
            Decision::Rebalance => &mut self.setbacks.rebalance,
        };
        *setbacks = match decision {
            Decision::Resize(engines) if engines > self.window.len() && has_gained => *setbacks,
            _ if has_gained && has_lasted => 0,
            _ => (*setbacks + 1).min(MOST_DOUBLINGS),
        };
        self.cost = cost;
    }

    /// Takes a report. `lookahead` gives that of a split among all cores, and is called only if one is in question.
    pub fn on_report(
        &mut self,
        report: Report,
        lookahead: impl FnOnce() -> Time,
    ) -> Option<Decision> {
        let is_alone = self.window.len() == 1;
        let share = &mut self.window[report.engine];
        let events = share.latest.map_or(0, |before| before.events);
        let steps = share.latest.map_or(0, |before| before.steps);
        share.latest = Some(report);
        share.period += report.period;
        share.busy += report.busy;
        share.events = share.events + report.events - events;
        share.steps = share.steps + report.steps - steps;
        // A first split need not wait long, as the engines are seen to pay or not soon after.
        let period = share.period;
        let length = if is_alone {
            SHORTEST_WINDOW / 5
        } else {
            SHORTEST_WINDOW
        };
        if period < length || share.steps < FEWEST_STEPS {
            return None;
        }
        self.age += period;
        // Engines report at different moments, so each one's figures are scaled to the window.
        for share in self
            .window
            .iter_mut()
            .filter(|share| !share.period.is_zero())
        {
            let scale = period.div_duration_f64(share.period);
            share.busy = share.busy.mul_f64(scale);
            share.events = (share.events as f64 * scale) as u64;
        }
        let advance = report.clock.saturating_sub(self.window_began);
        self.window_began = report.clock;
        let decision = self
            .resize(period, advance, lookahead)
            .or_else(|| self.rebalance(period));
        for share in &mut self.window {
            *share = Share {
                latest: share.latest,
                ..Share::default()
            };
        }
        self.writing = Duration::ZERO;
        decision
    }

    fn busy(&self) -> Duration {
        self.window.iter().map(|share| share.busy).sum()
    }

    fn has_waited(&self, setbacks: u32) -> bool {
        self.age
            >= if setbacks == 0 {
                self.cost
            } else {
                (self.cost + SHORTEST_WINDOW) * (4 << setbacks)
            }
    }

    fn resize(
        &mut self,
        period: Duration,
        advance: Time,
        lookahead: impl FnOnce() -> Time,
    ) -> Option<Decision> {
        let cores = self.cores.filter(|&cores| cores > 1)?;
        let engines = self.window.len();
        let busy = self.busy();
        // Much writing needs a core of its own, or it would hold up every engine in turn.
        let cores = cores - usize::from(self.writing > period / 10);
        let events_a_second =
            self.window.iter().map(|share| share.events).sum::<u64>() as f64 / period.as_secs_f64();
        if engines == 1 {
            self.has_waited(self.setbacks.resize).then_some(())?;
        }
        let steps = self
            .window
            .iter()
            .map(|share| share.steps)
            .max()
            .unwrap_or(0);
        let handoffs = (advance.as_picos() / lookahead().as_picos()).clamp(1, steps.max(1));
        let worth = (busy.div_duration_f64(WORK_PER_HANDOFF) / handoffs as f64) as usize;
        // Events may have become dearer since, so the engines must also be mostly waiting; a move gets its chance first.
        let faster = self.before_split.filter(|before| {
            before.engines < engines
                && events_a_second < before.events_a_second
                && busy < period.mul_f64(WAITING_SHARE * engines as f64)
                && self.age > 4 * SHORTEST_WINDOW
        });
        if engines > 1 && (faster.is_some() || 2 * worth <= engines || engines > cores) {
            // A short lull is not worth a move.
            self.lull += period;
            let fewer = faster.map_or(worth.clamp(1, cores), |before| before.engines);
            return (self.lull >= self.cost).then_some(Decision::Resize(fewer));
        }
        self.lull = Duration::ZERO;
        (engines < cores && worth >= 2 * engines && self.has_waited(self.setbacks.resize)).then(
            || {
                self.before_split = Some(Speed {
                    engines,
                    events_a_second,
                });
                Decision::Resize(worth.min(cores))
            },
        )
    }

    fn rebalance(&mut self, period: Duration) -> Option<Decision> {
        let busiest = self.window.iter().map(|share| share.busy).max()?;
        let is_uneven = busiest > self.busy().mul_f64(IMBALANCE / self.window.len() as f64)
            && busiest > period / 2;
        let was_counting = self.is_counting;
        self.is_counting = self.rebalances && is_uneven && self.has_waited(self.setbacks.rebalance);
        (was_counting && self.is_counting).then_some(Decision::Rebalance)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PERIOD: Duration = Duration::from_millis(5);

    /// Feeds reports of engines that are so busy, at so many steps a period. Returns the first decision, and when it came.
    fn first_decision(
        load_balancer: &mut LoadBalancer,
        busy: &[f64],
        steps: u64,
    ) -> Option<(Decision, u64)> {
        load_balancer.begin(busy.len(), Time::ZERO);
        let mut reports =
            (1..2_000).flat_map(|round| (0..busy.len()).map(move |engine| (round, engine)));
        reports.find_map(|(round, engine)| {
            let steps = round * steps;
            let busy = PERIOD.mul_f64(busy[engine]);
            let report = Report {
                engine,
                steps,
                events: round * busy.as_micros() as u64,
                clock: Time::from_micros(steps),
                period: PERIOD,
                busy,
            };
            Some((
                load_balancer.on_report(report, || Time::from_micros(1))?,
                round,
            ))
        })
    }

    #[test]
    fn only_a_lasting_imbalance_moves_nodes_and_moves_without_gain_grow_rare() {
        let load_balancer = &mut LoadBalancer::new(None, true, Duration::from_millis(1));
        assert_eq!(first_decision(load_balancer, &[1.0, 0.85], 10), None);
        let waits = [(); 4].map(|()| {
            let (decision, round) = first_decision(load_balancer, &[1.0, 0.2], 10).unwrap();
            load_balancer.carried_out(decision, Duration::from_millis(1), false);
            (decision == Decision::Rebalance).then_some(round).unwrap()
        });
        assert!(
            waits[0] <= 6 && waits.windows(2).all(|pair| 2 * pair[1] > 3 * pair[0]),
            "{waits:?}"
        );
        assert_eq!(
            first_decision(
                &mut LoadBalancer::new(None, false, Duration::ZERO),
                &[1.0, 0.2],
                10
            ),
            None
        );
    }

    #[test]
    fn a_split_that_is_slower_is_taken_back_to_the_engines_before_it() {
        let load_balancer = &mut LoadBalancer::new(Some(64), false, Duration::from_millis(1));
        let mut decide =
            |busy: &[f64]| first_decision(load_balancer, busy, 10).map(|first| first.0);
        assert_eq!(decide(&[1.0; 16]), Some(Decision::Resize(64)));
        assert_eq!(decide(&[0.2; 64]), Some(Decision::Resize(16)));
    }

    #[test]
    fn the_number_of_engines_follows_the_work_in_a_step() {
        let load_balancer = &mut LoadBalancer::new(Some(8), true, Duration::from_millis(1));
        let mut decide =
            |busy: &[f64], steps| first_decision(load_balancer, busy, steps).map(|first| first.0);
        assert_eq!(decide(&[1.0], 1_000), None);
        assert_eq!(decide(&[1.0], 120), Some(Decision::Resize(4)));
        assert_eq!(decide(&[1.0; 4], 100), Some(Decision::Resize(8)));
        assert_eq!(decide(&[0.5; 8], 900), Some(Decision::Resize(2)));
        assert_eq!(decide(&[0.5; 2], 2_000), Some(Decision::Resize(1)));
    }
}
