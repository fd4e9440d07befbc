//! An endpoint's timers. It borrows a block of its host's when it sets the first.

use super::Io;
use super::stack::{Alarm, Owner, SOCKET_TIMERS};
use super::timer_blocks::Lent;
use paceline_core::units::{Time, Timer};

#[inline(always)]
#[track_caller]
fn check_number(timer: Timer) {
    assert!(
        timer.0 < SOCKET_TIMERS,
        "an endpoint has four timers, numbered from 0"
    );
}

impl Io<'_, '_> {
    #[inline(always)]
    #[track_caller]
    fn borrow_timer(&mut self, timer: Timer) -> Timer {
        check_number(timer);
        let owner = Owner::Socket(self.binding.socket);
        let lend = || Lent::new(self.stack.lend_timers(owner));
        let block = self.binding.timers.get_or_insert_with(lend).block();
        self.stack.timer(Alarm::Block { block, timer })
    }

    #[inline(always)]
    #[track_caller]
    fn borrowed_timer(&self, timer: Timer) -> Option<Timer> {
        check_number(timer);
        let block = self.binding.timers?.block();
        Some(self.stack.timer(Alarm::Block { block, timer }))
    }

    /// Sets one of the endpoint's four timers to fire after `delay` on the host's own clock, in place of any earlier setting.
    #[inline]
    #[track_caller]
    pub fn set_timer(&mut self, timer: Timer, delay: Time) {
        let timer = self.borrow_timer(timer);
        self.cx.set_timer(timer, delay);
    }

    /// Sets it to fire at a true time, in place of any earlier setting.
    #[inline(always)]
    #[track_caller]
    pub fn set_timer_at(&mut self, timer: Timer, time: Time) {
        let timer = self.borrow_timer(timer);
        self.cx.set_timer_at(timer, time);
    }

    /// Keeps a timer from firing.
    #[inline]
    #[track_caller]
    pub fn cancel_timer(&mut self, timer: Timer) {
        if let Some(timer) = self.borrowed_timer(timer) {
            self.cx.cancel_timer(timer);
        }
    }

    /// When a timer will fire, if it is set.
    #[inline]
    #[track_caller]
    pub fn timer_due(&self, timer: Timer) -> Option<Time> {
        self.cx.timer_due(self.borrowed_timer(timer)?)
    }

    /// Cancels all timers, and lets another endpoint use them.
    pub fn release_timers(&mut self) {
        if let Some(block) = self.binding.timers.take().map(Lent::block) {
            self.stack.return_timers(block, self.cx);
        }
    }
}
