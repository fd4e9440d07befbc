//! Which of a node's ports is due first: a tournament tree, in which a change costs one path to the root.

use crate::units::Time;
use std::hint::select_unpredictable;

pub(super) struct DueTimes {
    /// A time and a port; of equal times, the lower port wins. The root is at 1, and the ports are the second half.
    tree: Box<[(Time, usize)]>,
}

impl DueTimes {
    pub fn new(ports: usize) -> Self {
        Self {
            tree: vec![(Time::NEVER, 0); 2 * ports.next_power_of_two()].into(),
        }
    }

    #[inline(always)]
    pub fn first(&self) -> (Time, usize) {
        self.tree[1]
    }

    #[inline(always)]
    pub fn of(&self, port: usize) -> Time {
        self.tree[self.tree.len() / 2 + port].0
    }

    #[inline(always)]
    pub fn set(&mut self, mut port: usize, mut time: Time) {
        let tree = &mut self.tree[..];
        let mut place = tree.len() / 2 + port;
        tree[place] = (time, port);
        while place > 1 {
            let rival = tree[place ^ 1];
            let loses = rival.0.as_picos() < time.as_picos().saturating_add((place & 1) as u64);
            time = select_unpredictable(loses, rival.0, time);
            port = select_unpredictable(loses, rival.1, port);
            place /= 2;
            tree[place] = (time, port);
        }
    }
}
