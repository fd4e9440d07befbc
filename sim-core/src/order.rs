//! The one order in which a node sees its events, and the sort that puts a bucket into it.
//!
//! The order is time, then kind, then tie, then the order of sending. None of these depends on the
//! engines, the partition or the width of a step.

use crate::Time;
use crate::event::{Kind, Origin};

/// Ranks the senders of messages that reach a node at one instant; the lowest goes first.
///
/// `source` is the port of arrival, or the sender's number for a message that crossed no link. The
/// ranking changes with the seed and the time, so senders that always tie take equal turns at a full
/// queue. Two sources never get the same rank.
#[inline(always)]
pub fn tie(seed: u64, time: Time, source: u32) -> u32 {
    let product =
        u128::from(time.as_picos() ^ seed.rotate_left(40) ^ 0x2d35_8dcc_aa6c_78a5) * 0x9e37_79b9_7f4a_7c15;
    let hash = product as u64 ^ (product >> 64) as u64;
    // Each of these operations is one-to-one on numbers of this width.
    let rank = (source ^ hash as u32).wrapping_mul((hash >> 32) as u32 | 1) & Origin::SOURCE_MASK;
    (rank ^ rank >> 14).wrapping_mul(0x2c1b_3c6d) & Origin::SOURCE_MASK
}

/// An event's place in a step, and where to find the event.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Key(u128);

impl Key {
    /// A step is at most this many bits of picoseconds wide.
    pub const OFFSET_BITS: u32 = 40;

    /// `cluster` counts from the start of the block, and `offset` from the start of the step.
    #[inline(always)]
    pub fn new(cluster: u16, offset: u64, seed: u64, time: Time, origin: Origin, ordinal: u32) -> Self {
        let message = origin.0 & !Origin::SOURCE_MASK | tie(seed, time, origin.source());
        let rank = if origin.0 >= Origin::new(Kind::Link, 0).0 { message } else { origin.0 };
        let high = u64::from(cluster) << Self::OFFSET_BITS | offset;
        Self(u128::from(high) << 64 | u128::from(u64::from(rank) << 32 | u64::from(ordinal)))
    }

    #[inline(always)]
    pub fn ordinal(self) -> usize {
        self.0 as u32 as usize
    }

    #[inline(always)]
    fn cluster(self) -> usize {
        (self.0 >> (64 + Self::OFFSET_BITS)) as usize
    }

    #[inline(always)]
    fn offset(self) -> u64 {
        (self.0 >> 64) as u64 & ((1 << Self::OFFSET_BITS) - 1)
    }
}

/// Sorts keys in close to linear time, by dealing them into about two bins for each key.
#[derive(Default)]
pub(crate) struct Sorter {
    /// For each cluster, its first bin and its number of bins.
    spans: Vec<(u32, u32)>,
    bin_of: Vec<u32>,
    bin_starts: Vec<u32>,
    dealt: Vec<Key>,
}

impl Sorter {
    const BINS_PER_KEY: u32 = 2;
    /// Up to this many keys, comparing them is quicker than dealing them.
    const FEW: usize = 24;

    #[inline]
    pub fn sort(&mut self, keys: &mut Vec<Key>, clusters: usize, step: Time) {
        if keys.len() <= Self::FEW || keys.len() * 16 < clusters {
            keys.sort_unstable();
        } else {
            self.deal(keys, clusters, step);
        }
    }

    fn deal(&mut self, keys: &mut Vec<Key>, clusters: usize, step: Time) {
        self.spans.clear();
        self.spans.resize(clusters, (0, 0));
        for key in keys.iter() {
            self.spans[key.cluster()].1 += Self::BINS_PER_KEY;
        }
        let mut bins = 0;
        for span in &mut self.spans {
            span.0 = bins;
            bins += span.1;
        }

        self.bin_starts.clear();
        self.bin_starts.resize(bins as usize, 0);
        self.bin_of.clear();
        let (spans, starts) = (&self.spans[..], &mut self.bin_starts[..]);
        let reciprocal = u64::MAX / step.as_picos();
        self.bin_of.extend(keys.iter().map(|key| {
            let (first, count) = spans[key.cluster()];
            let share_of_step = (key.offset() * reciprocal) >> 32;
            let bin = first + ((share_of_step * u64::from(count)) >> 32) as u32;
            starts[bin as usize] += 1;
            bin
        }));
        let (mut total, mut crowded) = (0, false);
        for start in starts.iter_mut() {
            crowded |= *start > Self::FEW as u32;
            total += std::mem::replace(start, total);
        }

        self.dealt.resize(keys.len(), Key::default());
        let dealt = &mut self.dealt[..];
        for (&key, &bin) in keys.iter().zip(&self.bin_of) {
            dealt[starts[bin as usize] as usize] = key;
            starts[bin as usize] += 1;
        }
        if crowded {
            let mut start = 0;
            for &end in starts.iter() {
                if (end - start) as usize > Self::FEW {
                    dealt[start as usize..end as usize].sort_unstable();
                }
                start = end;
            }
        }
        settle(dealt);
        std::mem::swap(keys, &mut self.dealt);
    }
}

/// An insertion sort, for keys that are each near their place.
fn settle(keys: &mut [Key]) {
    for next in 1..keys.len() {
        let key = keys[next];
        let mut place = next;
        while place > 0 && key < keys[place - 1] {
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
        assert!(firsts.iter().all(|count| count.abs_diff(10_000) < 400), "{firsts:?}");
    }
}
