//! A set of segment numbers, as sorted runs. Work at either end, the usual case, takes constant time.

use std::collections::VecDeque;
use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Run {
    pub start: u64,
    pub end: u64,
    /// The stream's length in bytes at the end of the run, where the user of the set needs it.
    pub bytes: u64,
}

#[derive(Default)]
pub(super) struct Ranges(VecDeque<Run>);

impl Ranges {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The index of the first run that ends at `number` or later.
    fn reaching(&self, number: u64) -> usize {
        let from_back = self.0.iter().rev().take(3).position(|run| run.end < number);
        from_back.map_or_else(|| self.0.partition_point(|run| run.end < number), |back| self.0.len() - back)
    }

    /// Adds a run, and calls `gained` with each part of it that is new. Returns the run that holds it.
    pub fn insert(&mut self, new: Run, mut gained: impl FnMut(Range<u64>)) -> Run {
        let first = self.reaching(new.start);
        let (mut merged, mut covered, mut last) = (new, new.start, first);
        while let Some(&run) = self.0.get(last).filter(|run| run.start <= new.end) {
            if covered < run.start {
                gained(covered..run.start);
            }
            covered = covered.max(run.end);
            merged =
                Run { start: merged.start.min(run.start), ..if run.end > merged.end { run } else { merged } };
            last += 1;
        }
        if covered < new.end {
            gained(covered..new.end);
        }
        if first == last {
            self.0.insert(first, merged);
        } else {
            self.0[first] = merged;
            self.0.drain(first + 1..last);
        }
        merged
    }

    /// Takes the first run, if it starts no later than `number`.
    #[inline]
    pub fn take_reached(&mut self, number: u64) -> Option<Run> {
        self.0.front().filter(|run| run.start <= number)?;
        self.0.pop_front()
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
            let (mut ranges, mut gained, mut wanted) = (Ranges::default(), Vec::new(), BTreeSet::new());
            for (start, length) in inserts {
                let run = Run { start, end: start + length, bytes: 10 * (start + length) };
                let holder = ranges.insert(run, |part| gained.extend(part));
                wanted.extend(run.start..run.end);
                prop_assert!((holder.start..holder.end).all(|number| wanted.contains(&number)));
                prop_assert!(!wanted.contains(&holder.end) && !wanted.contains(&holder.start.wrapping_sub(1)));
                prop_assert_eq!(holder.bytes, 10 * holder.end);
            }
            gained.sort_unstable();
            prop_assert_eq!(gained, Vec::from_iter(wanted));
        }
    }
}
