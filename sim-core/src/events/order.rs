//! The one order in which a node sees its events, and the sort that puts a bucket into it.
//!
//! The order is time, then kind, then tie, then the order of sending. None of these depends on the
//! engines, the partition or the width of a step.

use crate::events::event::{Kind, Origin};
use crate::units::Time;

/// Ranks the senders of messages that reach a node at one instant; the lowest goes first.
///
/// `source` is the port of arrival, or the sender's number for a message that crossed no link. The
/// ranking changes with the seed and the time, so senders that always tie take equal turns at a full
/// queue. Two sources never get the same rank.
#[inline(always)]
pub fn tie(seed: u64, time: Time, source: u32) -> u32 {
    let hash = (time.as_picos() ^ seed).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    // Each of these operations is one-to-one on the low bits, which alone are kept.
    let rank = (source ^ (hash >> 36) as u32).wrapping_mul(0x2c1b_3c6d) & Origin::SOURCE_MASK;
    (rank ^ rank >> 14).wrapping_mul(0x297a_2d39) & Origin::SOURCE_MASK
}

/// An event's turn in its bucket, and its place in the calendar's arena.
#[derive(Clone, Copy, Default)]
pub(crate) struct Key {
    /// The cluster's index times the width of a step, plus the time since the start of the step.
    position: u64,
    /// The kind and the tie.
    rank: u32,
    pub place: u32,
}

/// A key without its place. Events with equal turns keep the order in which they were sent.
pub(crate) type Turn = u128;

impl Key {
    #[inline(always)]
    pub fn new(position: u64, seed: u64, time: Time, origin: Origin, place: u32) -> Self {
        let message = origin.0 & !Origin::SOURCE_MASK | tie(seed, time, origin.0);
        Self {
            position,
            rank: if origin.0 >= Origin::new(Kind::Link, 0).0 {
                message
            } else {
                origin.0
            },
            place,
        }
    }

    #[inline(always)]
    pub fn turn(self) -> Turn {
        u128::from(self.position) << 64 | u128::from(self.rank)
    }
}

/// A stable sort in close to linear time: keys are dealt into about as many bins, by their position.
#[derive(Default)]
pub(crate) struct Sorter {
    bins: Vec<u32>,
    /// Each key's bin, and how many keys came to that bin before it.
    places: Vec<(u32, u32)>,
    dealt: Vec<Key>,
}

impl Sorter {
    /// Up to this many keys, an insertion sort is the quickest.
    const FEW: usize = 16;

    /// Sorts keys whose positions are below `span`.
    #[inline]
    pub fn sort(&mut self, keys: &mut Vec<Key>, span: u64) {
        if keys.len() <= Self::FEW {
            settle(keys)
        } else {
            self.deal(keys, span)
        }
    }

    #[inline(never)]
    fn deal(&mut self, keys: &mut Vec<Key>, span: u64) {
        let count = (3 * keys.len() as u64 / 2).min(span);
        let scale = (u64::MAX / span).saturating_mul(count);
        let bin_of = |key: &Key| ((u128::from(key.position) * u128::from(scale)) >> 64) as u32;
        self.bins.clear();
        self.bins.resize((count as usize).next_multiple_of(8), 0);
        self.places.clear();
        self.places.extend(keys.iter().map(|key| (bin_of(key), 0)));
        let bins = &mut self.bins[..];
        in_batches(
            &mut self.places,
            |place| place.0,
            |place, bin| {
                place.1 = bins[bin as usize];
                bins[bin as usize] += 1;
            },
        );
        let crowded = bins.iter().fold(0, |all, &count| all | count) > Self::FEW as u32;
        let mut total = 0;
        for row in bins.as_chunks_mut::<8>().0 {
            for bin in row.iter_mut() {
                total += std::mem::replace(bin, total);
            }
        }

        self.dealt.resize(keys.len(), Key::default());
        std::mem::swap(keys, &mut self.dealt);
        let keys = &mut keys[..];
        let mut undealt = self.dealt.iter();
        in_batches(
            &mut self.places,
            |&(bin, index)| bins[bin as usize] + index,
            |_, index| {
                keys[index as usize] = undealt.next().copied().unwrap_or_default();
            },
        );
        if crowded {
            let ends = bins.iter().skip(1).copied().chain([total]);
            for (&start, end) in bins
                .iter()
                .zip(ends)
                .filter(|&(start, end)| (end - start) as usize > Self::FEW)
            {
                keys[start as usize..end as usize].sort_by_key(|key| key.turn());
            }
        }
        settle(keys);
    }
}

/// Finds an index for each of several items before it writes at any of them.
///
/// Virtual machines often keep a load from passing a store whose address is not known yet. One item
/// at a time, each would then wait for the one before.
#[inline(always)]
fn in_batches<T>(items: &mut [T], find: impl Fn(&T) -> u32, mut write: impl FnMut(&mut T, u32)) {
    let (batches, rest) = items.as_chunks_mut::<8>();
    for batch in batches {
        let mut indices = [0; 8];
        for (index, item) in indices.iter_mut().zip(&*batch) {
            *index = find(item);
        }
        for (item, index) in batch.iter_mut().zip(indices) {
            write(item, index);
        }
    }
    for item in rest {
        let index = find(item);
        write(item, index);
    }
}

/// An insertion sort, for keys that are few or are each near their place.
#[inline]
fn settle(keys: &mut [Key]) {
    let Some(mut greatest) = keys.first().map(|key| key.turn()) else {
        return;
    };
    for next in 1..keys.len() {
        let key = keys[next];
        if key.turn() >= greatest {
            greatest = key.turn();
            continue;
        }
        let mut place = next;
        while place > 0 && key.turn() < keys[place - 1].turn() {
            keys[place] = keys[place - 1];
            place -= 1;
        }
        keys[place] = key;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn senders_that_always_tie_each_go_first_as_often() {
        let mut firsts = [0u32; 5];
        for packet in 0..50_000 {
            let time = Time::from_nanos(120 * packet);
            firsts[(0..5).min_by_key(|&source| tie(1, time, source)).unwrap() as usize] += 1;
        }
        assert!(
            firsts.iter().all(|count| count.abs_diff(10_000) < 400),
            "{firsts:?}"
        );
    }
}
