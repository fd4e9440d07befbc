//! Pairs messages with receives by source and tag, the earliest first, as MPI does.

use std::collections::BTreeMap;

/// A source and a tag, each of which may be any.
type Pattern = (Option<u32>, Option<u32>);

fn patterns_that_fit(from: u32, tag: u32) -> [Pattern; 4] {
    [
        (Some(from), Some(tag)),
        (Some(from), None),
        (None, Some(tag)),
        (None, None),
    ]
}

/// Values by their pattern and then their order.
type Queues<T> = BTreeMap<(Pattern, u64), T>;

fn earliest<T: Copy>(queues: &Queues<T>, pattern: Pattern) -> Option<(u64, T)> {
    let mut fitting = queues.range((pattern, 0)..=(pattern, u64::MAX));
    fitting.next().map(|(&(_, order), &value)| (order, value))
}

#[derive(Default)]
pub(super) struct Matcher {
    /// The slots of the receives that wait.
    posted: Queues<u32>,
    /// The source and the tag of each message that has come before its receive, under every pattern that fits it.
    unexpected: Queues<(u32, u32)>,
    count: u64,
}

impl Matcher {
    /// Says whether a receive's message is there already. If not, the receive waits.
    pub fn post(&mut self, pattern: Pattern, slot: u32) -> bool {
        self.count += 1;
        let Some((order, (from, tag))) = earliest(&self.unexpected, pattern) else {
            self.posted.insert((pattern, self.count), slot);
            return false;
        };
        for pattern in patterns_that_fit(from, tag) {
            self.unexpected.remove(&(pattern, order));
        }
        true
    }

    /// The receive that takes a message, if one waits. If not, the message does.
    pub fn arrive(&mut self, from: u32, tag: u32) -> Option<u32> {
        self.count += 1;
        let patterns = patterns_that_fit(from, tag);
        let waiting = |pattern| Some((earliest(&self.posted, pattern)?.0, pattern));
        if let Some((order, pattern)) = patterns.into_iter().filter_map(waiting).min() {
            return self.posted.remove(&(pattern, order));
        }
        for pattern in patterns {
            self.unexpected.insert((pattern, self.count), (from, tag));
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn it_agrees_with_two_plain_lists(
            calls in prop::collection::vec((any::<bool>(), 0..3u32, 0..3u32, 0..4usize), 0..80),
        ) {
            let mut matcher = Matcher::default();
            let mut posted = Vec::new();
            let mut unexpected = Vec::new();
            for (slot, (is_receive, from, tag, wildcards)) in (0..).zip(calls) {
                let fitting = patterns_that_fit(from, tag);
                if is_receive {
                    let pattern = fitting[wildcards];
                    let found = unexpected.iter().position(|all: &[Pattern; 4]| all.contains(&pattern));
                    match found {
                        Some(index) => _ = unexpected.remove(index),
                        None => posted.push((pattern, slot)),
                    }
                    prop_assert_eq!(matcher.post(pattern, slot), found.is_some());
                } else {
                    let found = posted.iter().position(|(pattern, _)| fitting.contains(pattern));
                    unexpected.extend(found.is_none().then_some(fitting));
                    prop_assert_eq!(matcher.arrive(from, tag), found.map(|index| posted.remove(index).1));
                }
            }
        }
    }
}
