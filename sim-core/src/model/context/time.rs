//! Clocks and timers.

use crate::events::event::Header;
use crate::messages::Envelope;
use crate::model::{Context, Node};
use crate::units::{Time, Timer};

/// More events than this from one node for the instant that it is in are taken for an endless loop.
const MOST_IMMEDIATE: u32 = 5_000_000;

impl<N: Node> Context<'_, N> {
    /// The true simulated time.
    #[inline]
    pub fn now(&self) -> Time {
        self.kernel.now
    }

    /// The time on this node's own clock, which differs from [`now`](Self::now) if the node drifts.
    pub fn clock(&self) -> Time {
        self.state
            .drift()
            .map_or(self.now(), |rate| self.now().scale(rate))
    }

    /// Sets a timer to fire after `delay` on the node's own clock, in place of any earlier setting.
    #[inline]
    #[track_caller]
    pub fn set_timer(&mut self, timer: Timer, delay: Time) {
        self.set_timer_at(timer, self.after(delay));
    }

    /// Sets a timer to fire at a true time, in place of any earlier setting.
    #[inline]
    pub fn set_timer_at(&mut self, timer: Timer, time: Time) {
        if time > self.now() || self.allows_immediate(time) {
            self.state.timers.set(timer, time, self.kernel);
        }
    }

    /// Keeps a timer from firing.
    #[inline]
    pub fn cancel_timer(&mut self, timer: Timer) {
        self.state.timers.cancel(timer);
    }

    /// When a timer will fire, if it is set.
    #[inline]
    pub fn timer_due(&self, timer: Timer) -> Option<Time> {
        self.state.timers.due(timer)
    }

    /// Hands a message back to this node after `delay` on its own clock. It is not a packet.
    #[inline]
    #[track_caller]
    pub fn remind(&mut self, delay: Time, message: N::Message) {
        let time = self.after(delay);
        if time > self.now() || self.allows_immediate(time) {
            let origin = self.state.timers.next_origin();
            let envelope = Envelope::of_own(self.state.life, 0);
            self.kernel.post(
                Header {
                    time,
                    to: self.id(),
                    origin,
                    envelope,
                },
                self.kernel.block_of(self.id()),
                message,
            );
        }
    }

    #[inline]
    #[track_caller]
    fn after(&self, delay: Time) -> Time {
        self.now()
            + self
                .state
                .drift()
                .map_or(delay, |rate| delay.scale(1.0 / rate))
    }

    #[inline(never)]
    fn allows_immediate(&mut self, time: Time) -> bool {
        if time < self.now() {
            self.fail(format!("it set a timer for {time}, which is in the past"));
        } else {
            self.note_immediate();
        }
        !self.state.crashed
    }

    pub(super) fn note_immediate(&mut self) {
        let (instant, count) = self.state.cold().immediate;
        let count = if instant == self.now() { count + 1 } else { 1 };
        self.state.cold().immediate = (self.kernel.now, count);
        if count > MOST_IMMEDIATE {
            self.fail(format!(
                "it is in a loop of zero-delay events: {MOST_IMMEDIATE} without time passing"
            ));
        }
    }
}
