//! Which of a node's ports is due first: a tournament tree, in which a change costs one path to the root.

use crate::units::Time;

/// A time above a port, so that of equal times the lower port comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Due(u128);

impl Due {
    #[inline(always)]
    fn new(time: Time, port: usize) -> Self {
        Self(u128::from(time.as_picos()) << 64 | port as u128)
    }

    #[inline(always)]
    pub fn time(self) -> Time {
        Time::from_picos((self.0 >> 64) as u64)
    }

    #[inline(always)]
    pub fn port(self) -> usize {
        self.0 as usize
    }
}

pub(super) struct DueTimes {
    first: Due,
    /// The ports are the second half. The rest has the winners of pairs, down to the two below the root.
    tree: Box<[Due]>,
}

impl DueTimes {
    pub fn new(ports: usize) -> Self {
        let never = Due::new(Time::NEVER, 0);
        Self {
            first: never,
            tree: vec![never; 2 * ports.next_power_of_two()].into(),
        }
    }

    #[inline(always)]
    pub fn first(&self) -> Due {
        self.first
    }

    #[inline(always)]
    pub fn of(&self, port: usize) -> Time {
        match self.tree.len() / 2 {
            1 => self.first.time(),
            leaves => self.tree[leaves + port].time(),
        }
    }

    #[inline(always)]
    pub fn set(&mut self, port: usize, time: Time) {
        let tree = &mut self.tree[..];
        let mut due = Due::new(time, port);
        let mut place = tree.len() / 2 + port;
        while place > 1 {
            tree[place] = due;
            due = Due(due.0.min(tree[place ^ 1].0));
            place /= 2;
        }
        self.first = due;
    }
}
