//! FQ-CoDel (RFC 8290).

use super::codel::{CoDelSettings, Controlled};
use super::list::{Buckets, bucket_of};
use paceline_core::messages::Envelope;
use paceline_core::network::{Fifo, Frame, Queue, QueueContext};
use paceline_core::units::{Amount, Bytes, Invalid};
use schemars::JsonSchema;
use serde::Deserialize;
use std::collections::VecDeque;

/// The most that one overflow drops, so that the search for the longest queue is rare (section 4.1).
const DROP_BATCH: usize = 64;
/// Section 5.2.3.
const DEFAULT_LIMIT: Amount = Amount::Packets(10_240);

#[derive(Default)]
struct FlowQueue {
    codel: Controlled,
    credit: i64,
    is_listed: bool,
}

/// How an [`FqCoDel`] shares its link between flows.
#[derive(Deserialize, JsonSchema)]
#[serde(default)]
pub struct Scheduler {
    /// How many queues the flows are hashed into.
    pub flows: u16,
    /// The bytes that each may send in a round.
    pub quantum: Bytes,
    #[serde(skip)]
    queues: Buckets<FlowQueue>,
    /// The queues that have just become active, and the others that are.
    #[serde(skip)]
    lists: [VecDeque<usize>; 2],
    /// A packet that is alone at the port. It needs no scheduling, and CoDel never drops it.
    #[serde(skip)]
    lone: Option<Frame>,
}

const NEW: usize = 0;
const OLD: usize = 1;

impl Default for Scheduler {
    fn default() -> Self {
        Self {
            flows: 1_024,
            quantum: Bytes(1_514),
            queues: Buckets::default(),
            lists: Default::default(),
            lone: None,
        }
    }
}

/// FQ-CoDel: each flow has a CoDel queue and a fair share, and flows that were idle go first.
#[derive(Default, Deserialize, JsonSchema)]
pub struct FqCoDel(pub CoDelSettings, pub Scheduler);

impl Scheduler {
    #[inline]
    fn file(&mut self, frame: Frame) {
        let index = self
            .queues
            .index(bucket_of(frame.envelope().flow(), self.flows));
        let queue = &mut self.queues.used[index];
        queue.codel.list.push(frame);
        if !std::mem::replace(&mut queue.is_listed, true) {
            queue.credit = self.quantum.0 as i64;
            self.lists[NEW].push_back(index);
        }
    }

    /// Drops from the head of the longest queue, up to half of it. Says whether there was anything to drop.
    #[cold]
    fn make_room(&mut self, cx: &mut QueueContext) -> bool {
        let lists = self
            .queues
            .used
            .iter_mut()
            .map(|queue| &mut queue.codel.list);
        let Some(longest) = lists
            .filter(|list| list.front().is_some())
            .max_by_key(|list| list.bytes())
        else {
            return false;
        };
        let half = longest.bytes() / 2;
        for _ in 0..DROP_BATCH {
            if let Some(frame) = longest.pop() {
                cx.drop(frame, Fifo::FULL);
            }
            if longest.bytes() <= half {
                break;
            }
        }
        true
    }
}

impl Queue for FqCoDel {
    #[inline(always)]
    fn enqueue(&mut self, frame: Frame, cx: &mut QueueContext) {
        let Self(settings, scheduler) = self;
        if let Some(earlier) = scheduler.lone.take() {
            scheduler.file(earlier);
        }
        while cx.would_exceed(settings.limit.unwrap_or(DEFAULT_LIMIT), frame.size()) {
            if !scheduler.make_room(cx) {
                return cx.drop(frame, Fifo::FULL);
            }
        }
        if cx.packets() == 0 {
            scheduler.lone = Some(frame)
        } else {
            scheduler.file(frame)
        }
    }

    /// Section 4.2.
    #[inline(always)]
    fn dequeue(&mut self, cx: &mut QueueContext) -> Option<Frame> {
        let Self(
            settings,
            Scheduler {
                quantum,
                queues,
                lists,
                lone,
                ..
            },
        ) = self;
        if let Some(frame) = lone.take() {
            return Some(settings.release(frame, cx));
        }
        loop {
            let list = if lists[NEW].is_empty() { OLD } else { NEW };
            let index = *lists[list].front()?;
            let queue = &mut queues.used[index];
            if queue.credit <= 0 {
                queue.credit += quantum.0 as i64;
            } else if let Some(frame) =
                queue
                    .codel
                    .dequeue(settings, settings.ecn != Some(false), cx)
            {
                queue.credit -= frame.size().0 as i64;
                if cx.packets() == 1 {
                    // The port will not ask again while it is empty, so the queues retire now.
                    for list in lists {
                        while let Some(index) = list.pop_front() {
                            queues.used[index].is_listed = false;
                            queues.used[index].codel.rest();
                        }
                    }
                }
                return Some(frame);
            } else {
                // A new queue goes round once more, or it could stay ahead of the old ones for ever.
                queue.is_listed = list == NEW;
            }
            lists[list].pop_front();
            if queue.is_listed {
                lists[OLD].push_back(index);
            }
        }
    }

    fn offers_ecn(&self) -> bool {
        self.0.offers_ecn()
    }

    fn has_room(&self, envelope: Envelope, cx: &QueueContext) -> bool {
        !cx.would_exceed(self.0.limit.unwrap_or(DEFAULT_LIMIT), envelope.size())
    }

    fn check(&self) -> Result<(), Invalid> {
        Invalid::unless(self.1.flows > 0, "flows", "be at least 1")?;
        super::check_quantum(self.1.quantum).and(self.0.check())
    }
}
