//! The floor of all ranks, which rank 0 works out from what each has last said of itself.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Standing {
    /// It will never again run an earlier step.
    pub clock: u64,
    /// The first step in which it has something to do, unless more batches come.
    pub next_step: u64,
    /// How many sets of batches it has sent to each neighbour, and received from each.
    pub sent: BTreeMap<usize, u64>,
    pub received: BTreeMap<usize, u64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Floor {
    /// No rank has anything to do before this step.
    pub settled: u64,
    /// Every batch that was sent before this step has been received, too.
    pub delivered: u64,
}

impl Floor {
    pub fn max(self, other: Self) -> Self {
        Self {
            settled: self.settled.max(other.settled),
            delivered: self.delivered.max(other.delivered),
        }
    }
}

/// The standings need not be of one moment.
pub(super) fn floor(standings: &[Standing]) -> Floor {
    // If each has received exactly what the others have sent it, nothing is in transit between those moments.
    let agrees = |(rank, own): (usize, &Standing)| {
        own.sent
            .iter()
            .all(|(&to, count)| standings[to].received.get(&rank) == Some(count))
            && own
                .received
                .iter()
                .all(|(&from, count)| standings[from].sent.get(&rank) == Some(count))
    };
    let is_consistent = standings.iter().enumerate().all(agrees);
    let bound = |standing: &Standing| {
        if is_consistent {
            standing.next_step
        } else {
            standing.clock
        }
    };
    let settled = standings.iter().map(bound).min().unwrap_or(0);
    Floor {
        settled,
        delivered: if is_consistent { settled } else { 0 },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_batch_holds_the_floor_until_both_ends_have_counted_it() {
        let idle = |next_step| Standing {
            clock: 5,
            next_step,
            ..Standing::default()
        };
        let has_sent = Standing {
            sent: [(1, 1)].into(),
            ..idle(900)
        };
        let has_received = Standing {
            received: [(0, 1)].into(),
            ..idle(70)
        };
        let at = |settled, delivered| Floor { settled, delivered };
        assert_eq!(floor(&[idle(900), idle(800)]), at(800, 800));
        assert_eq!(floor(&[has_sent.clone(), idle(800)]), at(5, 0));
        assert_eq!(floor(&[idle(900), has_received.clone()]), at(5, 0));
        assert_eq!(floor(&[has_sent, has_received]), at(70, 70));
    }
}
