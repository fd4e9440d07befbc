//! A node's timers. Re-arming one for a later time only changes a field; its event catches up.

use crate::events::event::{Kind, Origin};
use crate::events::kernel::Kernel;
use crate::messages::{Envelope, prefetch_all};
use crate::units::{Time, Timer};

/// When a timer is due, and its place among the node's own events for that instant.
#[derive(Clone, Copy, PartialEq)]
struct Expiry {
    time: Time,
    origin: Origin,
}

const UNSET: Expiry = Expiry {
    time: Time::NEVER,
    origin: Origin(0),
};

#[derive(Clone, Copy)]
struct State {
    wanted: Expiry,
    /// The one event in the calendar that stands for this timer; any other is stale.
    queued: Expiry,
}

#[derive(Default)]
pub(crate) struct Timers {
    states: Vec<State>,
    armed: u32,
}

impl Timers {
    const LIMIT: u32 = 1 << 26;
    const WARMED: usize = 8;
    /// The label of an `Own` event that is a timer's, with the timer's number as its size.
    pub const LABEL: u32 = u32::MAX;

    /// The origin for the node's next own event, which orders it after all that were armed before.
    #[inline]
    pub fn next_origin(&mut self) -> Origin {
        self.armed = self.armed.wrapping_add(1);
        Origin::new(Kind::Own, self.armed)
    }

    #[inline]
    pub fn set(&mut self, timer: Timer, at: Time, kernel: &mut Kernel) {
        let origin = self.next_origin();
        if timer.0 as usize >= self.states.len() {
            self.grow(timer);
        }
        let state = &mut self.states[timer.0 as usize];
        state.wanted = Expiry { time: at, origin };
        if at < state.queued.time {
            enqueue(state, timer, kernel);
        }
    }

    /// Asks for the first few.
    #[inline]
    pub fn warm(&self) {
        prefetch_all(&self.states[..self.states.len().min(Self::WARMED)]);
    }

    #[cold]
    fn grow(&mut self, timer: Timer) {
        assert!(
            timer.0 < Self::LIMIT,
            "timer {} is beyond the limit of {}",
            timer.0,
            Self::LIMIT - 1
        );
        if timer.0 < 16 {
            self.states
                .reserve_exact(timer.0 as usize + 1 - self.states.len());
        }
        self.states.resize(
            timer.0 as usize + 1,
            State {
                wanted: UNSET,
                queued: UNSET,
            },
        );
    }

    #[inline]
    pub fn cancel(&mut self, timer: Timer) {
        if let Some(state) = self.states.get_mut(timer.0 as usize) {
            state.wanted = UNSET;
        }
    }

    pub fn cancel_all(&mut self) {
        self.states.clear();
    }

    #[inline]
    pub fn due(&self, timer: Timer) -> Option<Time> {
        self.states
            .get(timer.0 as usize)
            .map(|state| state.wanted.time)
            .filter(|&due| due != Time::NEVER)
    }

    /// Handles an event of a timer, and says whether the timer fires.
    #[inline]
    pub fn expire(&mut self, timer: Timer, origin: Origin, kernel: &mut Kernel) -> bool {
        let event = Expiry {
            time: kernel.now,
            origin,
        };
        let Some(state) = self
            .states
            .get_mut(timer.0 as usize)
            .filter(|state| state.queued == event)
        else {
            return false;
        };
        let fires = state.wanted == event;
        if fires || state.wanted.time == Time::NEVER {
            *state = State {
                wanted: UNSET,
                queued: UNSET,
            };
        } else {
            enqueue(state, timer, kernel);
        }
        fires
    }
}

#[inline(never)]
fn enqueue(state: &mut State, timer: Timer, kernel: &mut Kernel) {
    state.queued = state.wanted;
    let envelope = Envelope::of_own(Timers::LABEL, timer.0);
    kernel.schedule_own(state.wanted.time, state.wanted.origin, envelope);
}
