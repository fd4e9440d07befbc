//! The `Depart` event that makes ports catch up on their departures if nothing else touches them.
//!
//! The calendar cannot take an event back, so one that has been replaced is ignored when it comes.

use super::Handlings;
use crate::events::event::Kind;
use crate::events::kernel::Kernel;
use crate::units::Time;

pub(super) struct Wake {
    /// The time of the one event that counts.
    at: Time,
    /// The earliest departure that [`cover`](Self::cover) knows that event to be in time for.
    covered_from: Time,
    /// The source of the events.
    source: u32,
    /// Whether packets arrive after the step in which they leave, so that leaving can be put off.
    may_defer: bool,
}

impl Wake {
    pub fn new(source: u32) -> Self {
        Self {
            at: Time::NEVER,
            covered_from: Time::NEVER,
            source,
            may_defer: false,
        }
    }

    /// Forgets the event, which was timed for another step. No packet arrives sooner than `least_delay` after it leaves.
    pub fn adapt_to_step(&mut self, least_delay: Time, kernel: &Kernel) {
        self.may_defer = least_delay >= kernel.step;
        self.forget();
    }

    /// Handles an event, and says whether it is the one that counts. If so, the caller must arrange the next.
    #[inline]
    pub fn expire(&mut self, now: Time) -> bool {
        let counts = now == self.at;
        if counts {
            self.forget();
        }
        counts
    }

    #[inline]
    fn forget(&mut self) {
        self.at = Time::NEVER;
        self.covered_from = Time::NEVER;
    }

    /// Makes sure of an event that is in time for a departure at `due`, and no later than `deadline`.
    #[inline]
    pub fn bring_forward(
        &mut self,
        due: Time,
        deadline: Time,
        handlings: &Handlings,
        kernel: &mut Kernel,
    ) {
        let latest = if self.defers(handlings) && due < self.at {
            kernel.last_instant_of_step(due)
        } else {
            due
        };
        let at = latest.min(deadline);
        if at < self.at {
            self.schedule(at, kernel);
        }
    }

    /// The same without a deadline. It costs one comparison while departures fall in one step, as those of many ports do.
    #[inline(always)]
    pub fn cover(&mut self, due: Time, handlings: &Handlings, kernel: &mut Kernel) {
        if due < self.covered_from {
            self.move_to(due, handlings, kernel);
        }
    }

    /// Makes the next `cover` look again, as an event at the end of its step may now be too late.
    #[inline(always)]
    pub fn uncover(&mut self) {
        self.covered_from = Time::NEVER;
    }

    #[inline(never)]
    fn move_to(&mut self, due: Time, handlings: &Handlings, kernel: &mut Kernel) {
        let mut at = due;
        self.covered_from = due;
        // No event comes for a departure after the run's end, so that one covers no earlier one of its step.
        if self.defers(handlings) && due < kernel.end {
            at = kernel.last_instant_of_step(due);
            self.covered_from = kernel.start_of_step(due);
        }
        if at != self.at {
            self.schedule(at, kernel);
        }
    }

    /// Whether departures can wait for the end of their step.
    #[inline(always)]
    fn defers(&self, handlings: &Handlings) -> bool {
        self.may_defer && !handlings.are_awaited()
    }

    #[inline(always)]
    fn schedule(&mut self, at: Time, kernel: &mut Kernel) {
        self.at = at;
        kernel.schedule_bare(at, Kind::Depart, self.source);
    }
}
