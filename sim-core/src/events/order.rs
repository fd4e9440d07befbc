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

/// Places the events of a bucket by their clusters, and within each coarsely by time.
#[derive(Clone, Copy)]
pub(crate) struct Positions {
    /// So many low bits of a time are left out.
    shift: u32,
    per_cluster: u32,
}

impl Positions {
    pub fn new(step: Time) -> Self {
        let last = step.as_picos() - 1;
        let shift = last.bit_width().saturating_sub(u16::BITS);
        Self {
            shift,
            per_cluster: (last >> shift) as u32 + 1,
        }
    }

    /// The position of an event so many picoseconds into the step.
    #[inline(always)]
    pub fn of(self, cluster: u16, offset: u64) -> u32 {
        u32::from(cluster) * self.per_cluster + (offset >> self.shift) as u32
    }
}

/// An event's position in its bucket, and its place in the calendar's arena.
#[derive(Clone, Copy, Default)]
#[repr(align(8))]
pub(crate) struct Key {
    pub position: u32,
    pub place: u32,
}

/// An event's whole place in the order. Events with equal turns keep the order in which they were sent.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Turn(u128);

impl Turn {
    #[inline(always)]
    pub fn new(position: u32, seed: u64, time: Time, origin: Origin) -> Self {
        let rank = if origin.0 >= Origin::new(Kind::Link, 0).0 {
            origin.0 & !Origin::SOURCE_MASK | tie(seed, time, origin.0)
        } else {
            origin.0
        };
        Self(u128::from(position) << 96 | u128::from(time.as_picos()) << 32 | u128::from(rank))
    }

    #[inline(always)]
    pub fn position(self) -> u32 {
        (self.0 >> 96) as u32
    }
}

/// A stable sort in close to linear time: keys are dealt into about as many bins, by their position.
#[derive(Default)]
pub(crate) struct Sorter {
    bins: Vec<u32>,
    /// Each key's bin, and how many keys came to that bin before it.
    places: Vec<(u32, u32)>,
    dealt: Vec<Key>,
    crowd: Vec<(Turn, Key)>,
}

impl Sorter {
    /// Up to this many keys, an insertion sort is the quickest.
    const FEW: usize = 16;

    /// Sorts keys whose positions are below `span`. A turn is asked for only where positions are equal.
    #[inline]
    pub fn sort(&mut self, keys: &mut Vec<Key>, span: u32, turn: impl Fn(Key) -> Turn + Copy) {
        if keys.len() > Self::FEW {
            self.deal(keys, span.into(), turn);
        }
        settle(keys, turn);
    }

    #[inline(never)]
    fn deal(&mut self, keys: &mut Vec<Key>, span: u64, turn: impl Fn(Key) -> Turn) {
        let count = (3 * keys.len() as u64 / 2).min(span);
        let scale = (count << 32) / span;
        let bin_of = |key: Key| ((u64::from(key.position) * scale) >> 32) as u32;
        self.bins.clear();
        self.bins.resize((count as usize).next_multiple_of(8), 0);
        self.places.resize(keys.len(), (0, 0));
        let bins = &mut self.bins[..];
        in_batches(
            &mut self.places,
            keys,
            |_, key| bin_of(key),
            |place, _, bin| {
                *place = (bin, bins[bin as usize]);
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
        in_batches(
            &mut self.places,
            &self.dealt,
            |&(bin, index), _| bins[bin as usize] + index,
            |_, key, index| keys[index as usize] = key,
        );
        if crowded {
            let ends = bins.iter().skip(1).copied().chain([total]);
            for (&start, end) in bins
                .iter()
                .zip(ends)
                .filter(|&(start, end)| (end - start) as usize > Self::FEW)
            {
                let keys = &mut keys[start as usize..end as usize];
                self.crowd.extend(keys.iter().map(|&key| (turn(key), key)));
                self.crowd.sort_by_key(|&(turn, _)| turn);
                for (key, (_, sorted)) in keys.iter_mut().zip(self.crowd.drain(..)) {
                    *key = sorted;
                }
            }
        }
    }
}

/// Finds an index for each of several items before it writes at any of them.
///
/// Virtual machines often keep a load from passing a store whose address is not known yet. One item
/// at a time, each would then wait for the one before.
#[inline(always)]
fn in_batches<T>(
    items: &mut [T],
    keys: &[Key],
    find: impl Fn(&T, Key) -> u32,
    mut write: impl FnMut(&mut T, Key, u32),
) {
    let (batches, rest) = items.as_chunks_mut::<8>();
    let (key_batches, other_keys) = keys.as_chunks::<8>();
    for (batch, keys) in batches.iter_mut().zip(key_batches) {
        let mut indices = [0; 8];
        for ((index, item), &key) in indices.iter_mut().zip(&*batch).zip(keys) {
            *index = find(item, key);
        }
        for ((item, &key), index) in batch.iter_mut().zip(keys).zip(indices) {
            write(item, key, index);
        }
    }
    for (item, &key) in rest.iter_mut().zip(other_keys) {
        let index = find(item, key);
        write(item, key, index);
    }
}

/// An insertion sort, for keys that are few or are each near their place.
#[inline(never)]
fn settle(keys: &mut [Key], turn: impl Fn(Key) -> Turn) {
    let Some(mut greatest) = keys.first().map(|key| key.position) else {
        return;
    };
    for next in 1..keys.len() {
        let key = keys[next];
        if key.position > greatest {
            greatest = key.position;
            continue;
        }
        let mut place = next;
        while place > 0 && key.position < keys[place - 1].position {
            keys[place] = keys[place - 1];
            place -= 1;
        }
        keys[place] = key;
        if place > 0 && key.position == keys[place - 1].position {
            settle_last(&mut keys[..=place], &turn);
        }
    }
}

/// Moves the last key down among those with the same position.
#[inline(never)]
fn settle_last(keys: &mut [Key], turn: &impl Fn(Key) -> Turn) {
    let mut place = keys.len() - 1;
    let key = keys[place];
    let own = turn(key);
    while place > 0 && key.position == keys[place - 1].position && own < turn(keys[place - 1]) {
        keys[place] = keys[place - 1];
        place -= 1;
    }
    keys[place] = key;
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
