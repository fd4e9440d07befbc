//! Which of a node's ports is due first: a tournament tree, in which a change costs one path to the root.

use crate::units::Time;
use std::hint::select_unpredictable;

#[derive(Clone, Copy)]
pub(super) struct Due {
    pub time: Time,
    pub port: usize,
}

pub(super) struct DueTimes {
    /// Of equal times, the lower port wins. The root is at 1, and the ports are the second half.
    tree: Box<[Due]>,
}

impl DueTimes {
    pub fn new(ports: usize) -> Self {
        Self {
            tree: vec![
                Due {
                    time: Time::NEVER,
                    port: 0
                };
                2 * ports.next_power_of_two()
            ]
            .into(),
        }
    }

    #[inline(always)]
    pub fn first(&self) -> Due {
        self.tree[1]
    }

    #[inline(always)]
    pub fn of(&self, port: usize) -> Time {
        self.tree[self.tree.len() / 2 + port].time
    }

    #[inline(always)]
    pub fn set(&mut self, mut port: usize, mut time: Time) {
        let tree = &mut self.tree[..];
        let mut place = tree.len() / 2 + port;
        tree[place] = Due { time, port };
        while place > 1 {
            let rival = tree[place ^ 1];
            let loses = rival.time.as_picos() < time.as_picos().saturating_add((place & 1) as u64);
            time = select_unpredictable(loses, rival.time, time);
            port = select_unpredictable(loses, rival.port, port);
            place /= 2;
            tree[place] = Due { time, port };
        }
    }
}
