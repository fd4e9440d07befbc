//! Which of a node's ports is due first: a tournament tree, in which a change costs one path to the root.

use crate::units::Time;
use std::hint::select_unpredictable;

#[derive(Clone, Copy)]
pub(super) struct Due {
    pub time: Time,
    pub port: usize,
}

impl Due {
    const NEVER: Self = Self {
        time: Time::NEVER,
        port: 0,
    };

    /// The earlier one. Of equal times the one on the left wins, which is the lower port's.
    #[inline(always)]
    fn against(self, other: Self, is_on_the_right: bool) -> Self {
        // No port is due at `NEVER`, so there a tie may go either way.
        let bar = self.time.as_picos().saturating_add(is_on_the_right.into());
        let loses = other.time.as_picos() < bar;
        Self {
            time: select_unpredictable(loses, other.time, self.time),
            port: select_unpredictable(loses, other.port, self.port),
        }
    }
}

pub(super) struct DueTimes {
    first: Due,
    /// The final is at 1, and the ports are in the second half.
    matches: Box<[[Due; 2]]>,
}

impl DueTimes {
    pub fn new(ports: usize) -> Self {
        Self {
            first: Due::NEVER,
            matches: vec![[Due::NEVER; 2]; ports.next_power_of_two()].into(),
        }
    }

    #[inline(always)]
    pub fn first(&self) -> Due {
        self.first
    }

    pub fn of(&self, port: usize) -> Time {
        match self.matches.len() + port {
            1 => self.first.time,
            place => self.matches[place / 2][place % 2].time,
        }
    }

    #[inline(always)]
    pub fn set(&mut self, port: usize, time: Time) {
        let matches = &mut self.matches[..];
        let mut due = Due { time, port };
        let mut place = matches.len() + port;
        while place > 1 {
            let pair = &mut matches[place / 2];
            pair[place % 2] = due;
            due = due.against(pair[1 - place % 2], place % 2 == 1);
            place /= 2;
        }
        self.first = due;
    }
}
