//! A set of segment numbers, which finds the run that holds any of them in about constant time.
//!
//! Repairs land all over a large window, where a sorted list of runs would need a search and a move for each.

use std::collections::VecDeque;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Run {
    pub start: u64,
    pub end: u64,
    /// The stream's length in bytes at the end of the run, where the user of the set needs it.
    pub bytes: u64,
}

const DOWN: usize = 0;
const UP: usize = 1;

#[derive(Clone, Copy, Default)]
struct Cell {
    /// How many numbers from this one down, and up, are known to be in the set. Zero if this one is not.
    reach: [u32; 2],
    bytes: u64,
}

/// A cell for each number from `base` to the highest in the set.
#[derive(Default)]
pub(super) struct Ranges {
    base: u64,
    cells: VecDeque<Cell>,
}

impl Ranges {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.cells.is_empty()
    }

    /// How many numbers are in the set without a gap, from a cell on in one direction.
    #[inline]
    fn span<const WAY: usize>(&mut self, index: usize) -> usize {
        let beyond = |span: usize| {
            if WAY == UP {
                index + span
            } else {
                index.wrapping_sub(span)
            }
        };
        let mut span = 0;
        while let Some(cell) = self
            .cells
            .get(beyond(span))
            .filter(|cell| cell.reach[WAY] > 0)
        {
            span += cell.reach[WAY] as usize;
        }
        // The cells on the way learn the answer, so that the way is not walked again.
        let mut done = 0;
        while done < span {
            done += std::mem::replace(
                &mut self.cells[beyond(done)].reach[WAY],
                (span - done) as u32,
            ) as usize;
        }
        span
    }

    fn run_at(&mut self, index: usize) -> Run {
        let start = index + 1 - self.span::<DOWN>(index);
        let end = index + self.span::<UP>(index);
        Run {
            start: self.base + start as u64,
            end: self.base + end as u64,
            bytes: self.cells[end - 1].bytes,
        }
    }

    /// Adds a run, and calls `gained` with each number that is new. Returns the run that holds it.
    pub fn insert(&mut self, new: Run, mut gained: impl FnMut(u64)) -> Run {
        if self.is_empty() {
            self.base = new.start;
        }
        while self.base > new.start {
            self.base -= 1;
            self.cells.push_front(Cell::default());
        }
        let start = (new.start - self.base) as usize;
        let end = (new.end - self.base) as usize;
        while self.cells.len() < end {
            self.cells.push_back(Cell::default());
        }
        let mut index = start + self.span::<UP>(start);
        while index < end {
            self.cells[index].reach = [(index + 1 - start) as u32, 1];
            gained(self.base + index as u64);
            index += self.span::<UP>(index);
        }
        self.cells[end - 1].bytes = new.bytes;
        self.run_at(end - 1)
    }

    /// Takes the first run, if it starts no later than `number`.
    #[inline]
    pub fn take_reached(&mut self, number: u64) -> Option<Run> {
        if self.is_empty() {
            None
        } else {
            self.take_first(number)
        }
    }

    fn take_first(&mut self, number: u64) -> Option<Run> {
        while self.base <= number && self.cells.front()?.reach[UP] == 0 {
            self.base += 1;
            self.cells.pop_front();
        }
        let run = (self.base <= number).then(|| self.run_at(0))?;
        self.cells.drain(..(run.end - run.start) as usize);
        self.base = run.end;
        Some(run)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use std::collections::BTreeSet;

    proptest! {
            #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

            #[test]
            fn each_number_is_gained_exactly_once(inserts in prop::collection::vec((0..120u64, 1..9u64), 1..40)) {
    let mut ranges = Ranges::default();
    let mut gained = Vec::new();
    let mut wanted = BTreeSet::new();
                for (start, length) in inserts {
                    let run = Run { start, end: start + length, bytes: 10 * (start + length) };
                    let holder = ranges.insert(run, |number| gained.push(number));
                    wanted.extend(run.start..run.end);
                    prop_assert!((holder.start..holder.end).all(|number| wanted.contains(&number)));
                    prop_assert!(!wanted.contains(&holder.end) && !wanted.contains(&holder.start.wrapping_sub(1)));
                    prop_assert_eq!(holder.bytes, 10 * holder.end);
                }
                let mut taken = Vec::new();
                for number in 0..130 {
                    let run = ranges.take_reached(number);
                    prop_assert!(run.is_none_or(|run| run.start == number && run.bytes == 10 * run.end));
                    taken.extend(run.into_iter().flat_map(|run| run.start..run.end));
                }
                gained.sort_unstable();
                prop_assert!(ranges.is_empty() && taken == gained);
                prop_assert_eq!(gained, Vec::from_iter(wanted));
            }
        }
}
