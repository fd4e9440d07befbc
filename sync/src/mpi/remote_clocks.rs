//! What one rank knows of the others' clocks.
//!
//! Each rank tells all others its clock, the batches that it has just sent, and how many it has
//! received. A batch holds its receiver's clock back until the receiver has counted it, so a message
//! in transit is never overlooked, in whatever order the news of different ranks comes.

use crate::guard::IDLE;
use serde::{Deserialize, Serialize};
use std::collections::VecDeque;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct News {
    /// The earliest step in which any of its engines has something to do.
    pub clock: u64,
    /// How many sets of batches it has received from each rank.
    pub received: Vec<u64>,
    /// The sets that go with this news.
    pub sent: Vec<SentSet>,
}

/// The batches that one rank sends another at once.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct SentSet {
    pub to: usize,
    pub earliest_step: u64,
}

/// A set that its receiver has not counted yet.
struct SetInTransit {
    from: usize,
    /// Its place among the sets between those two ranks, from 1.
    number: u64,
    earliest_step: u64,
}

struct View {
    clock: u64,
    /// How many sets each rank has sent it, and how many it has received from each.
    sent: Vec<u64>,
    received: Vec<u64>,
    in_transit: VecDeque<SetInTransit>,
}

pub(super) struct RemoteClocks(Vec<View>);

impl RemoteClocks {
    /// Until a rank is heard of, it may do anything from the first step on.
    pub fn new(ranks: usize) -> Self {
        Self(
            (0..ranks)
                .map(|_| View {
                    clock: 0,
                    sent: vec![0; ranks],
                    received: vec![0; ranks],
                    in_transit: VecDeque::new(),
                })
                .collect(),
        )
    }

    /// How many sets a rank is known to have been sent by each.
    pub fn sent_to(&self, rank: usize) -> &[u64] {
        &self.0[rank].sent
    }

    pub fn note_sent(&mut self, from: usize, sent: &[SentSet], own: usize) {
        for &SentSet { to, earliest_step } in sent {
            let view = &mut self.0[to];
            view.sent[from] += 1;
            if to != own && view.sent[from] > view.received[from] {
                view.in_transit.push_back(SetInTransit {
                    from,
                    number: view.sent[from],
                    earliest_step,
                });
            }
        }
    }

    pub fn hear(&mut self, from: usize, news: News, own: usize) {
        self.note_sent(from, &news.sent, own);
        let view = &mut self.0[from];
        view.in_transit
            .retain(|set| set.number > news.received[set.from]);
        view.clock = news.clock;
        view.received = news.received;
    }

    pub fn clock(&self, rank: usize) -> u64 {
        self.0[rank]
            .in_transit
            .iter()
            .map(|set| set.earliest_step)
            .fold(IDLE, u64::min)
            .min(self.0[rank].clock)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_third_rank_counts_a_batch_until_it_is_received_in_either_order_of_the_news() {
        let sent = News {
            clock: IDLE,
            received: vec![0; 3],
            sent: vec![SentSet {
                to: 1,
                earliest_step: 7,
            }],
        };
        let received = News {
            clock: 20,
            received: vec![1, 0, 0],
            sent: Vec::new(),
        };
        let mut remote_clocks = RemoteClocks::new(3);
        remote_clocks.hear(
            1,
            News {
                clock: IDLE,
                received: vec![0; 3],
                sent: Vec::new(),
            },
            2,
        );
        remote_clocks.hear(0, sent.clone(), 2);
        assert_eq!(remote_clocks.clock(1), 7);
        remote_clocks.hear(1, received.clone(), 2);
        assert_eq!(remote_clocks.clock(1), 20);

        let mut remote_clocks = RemoteClocks::new(3);
        remote_clocks.hear(1, received, 2);
        assert_eq!(remote_clocks.clock(0), 0);
        remote_clocks.hear(0, sent, 2);
        assert_eq!([remote_clocks.clock(0), remote_clocks.clock(1)], [IDLE, 20]);
    }
}
