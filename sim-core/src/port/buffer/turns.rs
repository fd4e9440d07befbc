//! Which of a node's ports is due first: a tournament tree, in which a change costs one path to the root.

use crate::Time;

pub(super) struct Turns {
    /// A time over a port's number. The root is at 1, and the ports are the second half.
    tree: Box<[u128]>,
}

impl Turns {
    pub fn new(ports: usize) -> Self {
        Self { tree: vec![u128::MAX; 2 * ports.next_power_of_two()].into() }
    }

    #[inline(always)]
    pub fn first(&self) -> (Time, usize) {
        (Time::from_picos((self.tree[1] >> 64) as u64), self.tree[1] as usize)
    }

    #[inline(always)]
    pub fn of(&self, port: usize) -> Time {
        Time::from_picos((self.tree[self.tree.len() / 2 + port] >> 64) as u64)
    }

    #[inline(always)]
    pub fn set(&mut self, port: usize, time: Time) {
        let (mut place, mut least) =
            (self.tree.len() / 2 + port, u128::from(time.as_picos()) << 64 | port as u128);
        self.tree[place] = least;
        while place > 1 {
            let rival = self.tree[place ^ 1];
            least = std::hint::select_unpredictable(rival < least, rival, least);
            place /= 2;
            self.tree[place] = least;
        }
    }
}
