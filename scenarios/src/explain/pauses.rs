//! The pauses of a run, and where they came from.

use super::ports::{Described, Direction, Ports};
use paceline_core::units::{Port, Time};
use serde::Serialize;
use std::collections::BTreeMap;
use std::ops::Range;

/// A port passes a pause on, and is not its cause, if it was itself paused for this share of the other's time.
const PASSES_ON: f64 = 0.25;

/// One port of a chain, each of which was paused because packets piled up at the next.
#[derive(Serialize)]
pub(super) struct Link {
    #[serde(flatten)]
    pub port: Described,
    pub paused_s: f64,
}

#[derive(Default, Serialize)]
pub(super) struct Chain {
    pub ports: Vec<Link>,
    /// Whether the last leads back to an earlier one, as in a deadlock.
    pub is_circular: bool,
}

#[derive(Default)]
pub(super) struct Pauses {
    /// The periods for which each class of each port was paused.
    periods: BTreeMap<(Direction, u8), Vec<Range<Time>>>,
    /// For each port, when its peer paused it, and the peer's port at which its packets waited then.
    causes: BTreeMap<Direction, Vec<(Time, Port)>>,
}

impl Pauses {
    pub fn add_change(&mut self, direction: Direction, class: u8, is_paused: bool, time: Time) {
        let periods = self.periods.entry((direction, class)).or_default();
        match periods.last_mut().filter(|last| last.end == Time::NEVER) {
            Some(open) if !is_paused => open.end = time,
            None if is_paused => periods.push(time..Time::NEVER),
            _ => {}
        }
    }

    /// `direction` is the one on which the pause frame goes.
    pub fn add_cause(&mut self, (link, side): Direction, at: Port, time: Time) {
        self.causes
            .entry((link, side.other()))
            .or_default()
            .push((time, at));
    }

    pub fn time_within(&self, direction: Direction, class: u8, period: &Range<Time>) -> Time {
        let pauses = self.periods.get(&(direction, class)).into_iter().flatten();
        let overlaps = pauses.map(|pause| {
            pause
                .end
                .min(period.end)
                .saturating_sub(pause.start.max(period.start))
        });
        overlaps.fold(Time::ZERO, Time::saturating_add)
    }

    /// The port that was most often the cause of another's pauses in a period, counting the last one before it.
    fn cause(
        &self,
        (link, side): Direction,
        period: &Range<Time>,
        ports: &Ports,
    ) -> Option<Direction> {
        let causes = self.causes.get(&(link, side))?;
        let first = causes
            .partition_point(|cause| cause.0 < period.start)
            .saturating_sub(1);
        let mut counts = BTreeMap::<Port, u64>::new();
        for &(_, port) in causes[first..]
            .iter()
            .take_while(|cause| cause.0 < period.end)
        {
            *counts.entry(port).or_default() += 1;
        }
        let (port, _) = counts.into_iter().max_by_key(|count| count.1)?;
        ports.direction(ports.results.outcome.topology.ends(link, side).1, port)
    }

    /// Follows a port's pauses back to the port that began them.
    pub fn follow(
        &self,
        first: Direction,
        class: u8,
        period: &Range<Time>,
        ports: &Ports,
    ) -> Chain {
        let paused_s = |direction| self.time_within(direction, class, period).as_secs_f64();
        let mut chain = vec![first];
        let mut is_circular = false;
        let mut last = first;
        while let Some(next) = self.cause(last, period, ports) {
            is_circular = chain.contains(&next);
            if is_circular {
                break;
            }
            chain.push(next);
            if paused_s(next) < PASSES_ON * paused_s(last) {
                break;
            }
            last = next;
        }
        let link = |direction| Link {
            port: ports.describe(direction),
            paused_s: paused_s(direction),
        };
        Chain {
            ports: chain.into_iter().map(link).collect(),
            is_circular,
        }
    }
}
