//! How the parts of one node share its timers, so that each can number its own from 0.

use paceline_core::units::Timer;

/// A part of a node. On a node that has several, it is the low bits of a timer's number.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum TimerOwner {
    Host,
    App,
    Forwarder,
    Protocol,
}

impl TimerOwner {
    pub const BITS: u32 = 2;

    /// The node's timer for one of this part's.
    #[inline]
    pub fn node_timer(self, own: Timer) -> Timer {
        Timer(own.0.saturating_mul(1 << Self::BITS) | self as u32)
    }

    /// Whose a timer of the node is, and its number there.
    pub fn of(timer: Timer) -> (Self, Timer) {
        let owners = [Self::Host, Self::App, Self::Forwarder, Self::Protocol];
        (
            owners[timer.0 as usize % owners.len()],
            Timer(timer.0 >> Self::BITS),
        )
    }
}

/// The methods for timers, on a context that has the node's `cx` and a `timer_owner`.
macro_rules! timer_methods {
    () => {
        /// Sets a timer to fire after `delay` on the node's own clock, in place of any earlier setting.
        pub fn set_timer(&mut self, timer: Timer, delay: Time) {
            self.cx.set_timer(self.timer_owner.node_timer(timer), delay);
        }

        /// Sets a timer to fire at a true time, in place of any earlier setting.
        pub fn set_timer_at(&mut self, timer: Timer, time: Time) {
            self.cx
                .set_timer_at(self.timer_owner.node_timer(timer), time);
        }

        /// Keeps a timer from firing.
        pub fn cancel_timer(&mut self, timer: Timer) {
            self.cx.cancel_timer(self.timer_owner.node_timer(timer));
        }

        /// When a timer will fire, if it is set.
        pub fn timer_due(&self, timer: Timer) -> Option<Time> {
            self.cx.timer_due(self.timer_owner.node_timer(timer))
        }
    };
}

pub(crate) use timer_methods;
