//! Strict priority between traffic classes.

use super::DEFAULT_LIMIT;
use super::list::PacketList;
use paceline_core::messages::Envelope;
use paceline_core::network::{
    ClassQueues, ClassScheduler, ClassShares, Fifo, Frame, Queue, QueueContext,
};
use paceline_core::units::{Amount, Bytes};
use schemars::JsonSchema;
use serde::Deserialize;

/// Strict priority: each class has a FIFO, and the highest class with a packet always goes first.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Priority {
    /// The most that may wait in each class: by default 1000 packets, or what a shared buffer allows.
    pub limit: Option<Amount>,
    /// Mark an arriving packet that takes its class above this length.
    pub ecn: Option<Amount>,
    /// Up to the highest class that has been seen.
    #[serde(skip)]
    lists: Vec<PacketList>,
}

impl Queue for Priority {
    #[inline(always)]
    fn enqueue(&mut self, frame: Frame, cx: &mut QueueContext) {
        let class = usize::from(frame.envelope().class());
        self.lists
            .resize_with(self.lists.len().max(class + 1), PacketList::default);
        self.lists[class].admit(
            frame,
            Fifo {
                limit: self.limit.unwrap_or(DEFAULT_LIMIT),
                ecn: self.ecn,
            },
            cx,
        );
    }

    #[inline(always)]
    fn dequeue(&mut self, _: &mut QueueContext) -> Option<Frame> {
        self.lists.iter_mut().rev().find_map(PacketList::pop)
    }

    fn class_queues(&self) -> Option<ClassQueues> {
        Some(ClassQueues {
            limit: self.limit,
            ecn: self.ecn,
            is_per_class: true,
            scheduler: Some(Box::new(Highest)),
        })
    }

    fn class_shares(&self) -> Option<ClassShares> {
        Some(ClassShares::STRICT)
    }

    fn offers_ecn(&self) -> bool {
        self.ecn.is_some()
    }

    fn ecn_threshold(&mut self) -> Option<&mut Amount> {
        self.ecn.as_mut()
    }

    fn has_room(&self, envelope: Envelope, cx: &QueueContext) -> bool {
        let unused = PacketList::default();
        !self
            .lists
            .get(usize::from(envelope.class()))
            .unwrap_or(&unused)
            .would_exceed(self.limit.unwrap_or(DEFAULT_LIMIT), envelope.size(), cx)
    }
}

struct Highest;

impl ClassScheduler for Highest {
    fn next_class(&mut self, first_size: &dyn Fn(u8) -> Option<Bytes>) -> u8 {
        (0..Envelope::CLASSES)
            .rfind(|&class| first_size(class).is_some())
            .unwrap_or(0)
    }
}
