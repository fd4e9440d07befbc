//! A time for each of many things, which changes far more often than it comes.

use paceline_core::units::Time;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

#[derive(Clone, Copy)]
struct Deadline {
    due: Time,
    /// The time of its entry in the heap, which is no later. Any other entry is stale.
    filed: Time,
}

const UNSET: Deadline = Deadline {
    due: Time::NEVER,
    filed: Time::NEVER,
};

#[derive(Default)]
pub(super) struct Deadlines {
    each: Vec<Deadline>,
    heap: BinaryHeap<Reverse<(Time, u32)>>,
}

impl Deadlines {
    pub fn set(&mut self, id: u32, due: Time) {
        if self.each.len() <= id as usize {
            self.each.resize(id as usize + 1, UNSET);
        }
        let deadline = &mut self.each[id as usize];
        deadline.due = due;
        if due < deadline.filed {
            deadline.filed = due;
            self.heap.push(Reverse((due, id)));
        }
        if self.heap.len() > 4 * self.each.len() {
            let is_live =
                |entry: &Reverse<(Time, u32)>| self.each[entry.0.1 as usize].filed == entry.0.0;
            self.heap.retain(is_live);
        }
    }

    /// The earliest, or `NEVER`.
    pub fn next(&mut self) -> Time {
        while let Some(&Reverse((time, id))) = self.heap.peek() {
            let Deadline { due, filed } = self.each[id as usize];
            if filed == time && due == time {
                return time;
            }
            self.heap.pop();
            if filed == time {
                self.each[id as usize] = UNSET;
                self.set(id, due);
            }
        }
        Time::NEVER
    }

    /// Takes one that has come.
    pub fn take_due(&mut self, now: Time) -> Option<u32> {
        if self.next() > now {
            return None;
        }
        let Reverse((_, id)) = self.heap.pop()?;
        self.each[id as usize] = UNSET;
        Some(id)
    }
}
