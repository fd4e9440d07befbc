//! The `Depart` event that makes ports catch up on their departures if nothing else touches them.
//!
//! The calendar cannot take an event back, so one that has been replaced is ignored when it comes.

use super::Handlings;
use crate::events::event::Kind;
use crate::events::kernel::{Deferred, Kernel};
use crate::units::Time;

pub(super) struct Wake {
    /// The time of the one event that counts.
    at: Time,
    /// The earliest departure that this event is known to be in time for.
    covered_from: Time,
    /// The source of the events.
    source: u32,
    /// Whether packets arrive after the step in which they leave, so that leaving can be put off.
    may_defer: bool,
    /// Whether the event is a [`Deferred`] one, which comes after all others of its instant.
    comes_last: bool,
}

impl Wake {
    pub fn new(source: u32) -> Self {
        Self {
            at: Time::NEVER,
            covered_from: Time::NEVER,
            source,
            may_defer: false,
            comes_last: false,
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
        self.comes_last = false;
    }

    /// Makes sure of an event that is in time for a departure. While those fall in one step, it costs one comparison.
    #[inline(always)]
    pub fn cover(&mut self, due: Time, handlings: &Handlings, kernel: &mut Kernel) {
        if due < self.covered_from {
            self.bring_forward(due, handlings, kernel);
        }
    }

    /// Makes the next `cover` look again, as an event at the end of its step may now be too late.
    #[inline(always)]
    pub fn uncover(&mut self) {
        self.covered_from = Time::NEVER;
    }

    /// Makes sure of an event at a time or before.
    #[inline]
    pub fn require(&mut self, time: Time, kernel: &mut Kernel) {
        if time < self.at || (time == self.at && self.comes_last) {
            self.at = time;
            self.comes_last = false;
            kernel.schedule_bare(time, Kind::Depart, self.source);
        }
    }

    #[inline(never)]
    fn bring_forward(&mut self, due: Time, handlings: &Handlings, kernel: &mut Kernel) {
        // No event comes for a departure after the run's end, so that one covers no earlier one of its step.
        if !self.may_defer || handlings.are_awaited() || due >= kernel.end {
            self.covered_from = due;
            return self.require(due, kernel);
        }
        let at = kernel.last_instant_of_step(due);
        if due >= kernel.step_end {
            self.covered_from = kernel.start_of_step(due);
            return self.require(at, kernel);
        }
        self.covered_from = kernel.step_start;
        if at < self.at {
            self.at = at;
            self.comes_last = true;
            kernel.deferred.push(Deferred {
                node: kernel.node,
                source: self.source,
            });
        }
    }
}
