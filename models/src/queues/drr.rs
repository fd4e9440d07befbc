//! Deficit round robin (Shreedhar and Varghese).

use super::DEFAULT_LIMIT;
use super::list::{Buckets, PacketList, bucket_of};
use paceline_core::messages::Envelope;
use paceline_core::network::{
    ClassQueues, ClassScheduler, ClassShares, Fifo, Frame, Queue, QueueContext,
};
use paceline_core::units::{Amount, Bytes, Invalid};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::VecDeque;

const FLOW_BUCKETS: u16 = 1_024;

/// What a [`Drr`] shares its link between.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Sharing {
    /// Traffic classes.
    Class,
    /// Flows, hashed into 1,024 queues.
    Flow,
}

#[derive(Default)]
struct Share {
    list: PacketList,
    deficit: u64,
}

/// Deficit round robin: classes or flows each have a FIFO, and share the link's bytes by weight.
#[derive(Deserialize, JsonSchema)]
#[serde(default)]
pub struct Drr {
    /// What the link is shared between.
    pub by: Sharing,
    /// The weight of class 0, class 1 and so on; any other has 1.
    pub weights: Vec<u16>,
    /// The bytes that a weight of 1 may send in each round.
    pub quantum: Bytes,
    /// The most that may wait in each FIFO: by default 1000 packets, or what a shared buffer allows.
    pub limit: Option<Amount>,
    /// Mark an arriving packet that takes its FIFO above this length.
    pub ecn: Option<Amount>,
    #[serde(skip)]
    shares: Buckets<Share>,
    /// The shares that have packets, the one whose turn it is first.
    #[serde(skip)]
    round: VecDeque<usize>,
}

impl Default for Drr {
    fn default() -> Self {
        let (weights, shares, round) = Default::default();
        Self {
            by: Sharing::Class,
            weights,
            quantum: Bytes(1_500),
            limit: None,
            ecn: None,
            shares,
            round,
        }
    }
}

impl Drr {
    /// The bytes that a packet's class may send in each round.
    fn quantum_of(&self, class: u8) -> u64 {
        self.quantum.0 * u64::from(self.weights.get(usize::from(class)).copied().unwrap_or(1))
    }

    fn bucket(&self, envelope: Envelope) -> usize {
        match self.by {
            Sharing::Class => envelope.class().into(),
            Sharing::Flow => bucket_of(envelope.flow(), FLOW_BUCKETS),
        }
    }
}

impl Queue for Drr {
    #[inline(always)]
    fn enqueue(&mut self, frame: Frame, cx: &mut QueueContext) {
        let index = self.shares.index(self.bucket(frame.envelope()));
        let list = &mut self.shares.used[index].list;
        let was_empty = list.front().is_none();
        if list.admit(
            frame,
            Fifo {
                limit: self.limit.unwrap_or(DEFAULT_LIMIT),
                ecn: self.ecn,
            },
            cx,
        ) && was_empty
        {
            self.round.push_back(index);
        }
    }

    #[inline(always)]
    fn dequeue(&mut self, _: &mut QueueContext) -> Option<Frame> {
        loop {
            let share = &mut self.shares.used[*self.round.front()?];
            let next = share.list.front()?.envelope();
            if let Some(left) = share.deficit.checked_sub(next.size().0) {
                let frame = share.list.pop();
                share.deficit = left;
                if share.list.front().is_none() {
                    share.deficit = 0;
                    self.round.pop_front();
                }
                return frame;
            }
            // The quantum is given at the end of a turn, for the next.
            self.shares.used[self.round[0]].deficit += self.quantum_of(next.class());
            self.round.rotate_left(1);
        }
    }

    fn class_queues(&self) -> Option<ClassQueues> {
        let quanta = std::array::from_fn(|class| self.quantum_of(class as u8));
        let scheduler = Box::new(ClassRound {
            quanta,
            ..ClassRound::default()
        });
        let queues = ClassQueues {
            limit: self.limit,
            ecn: self.ecn,
            is_per_class: true,
            scheduler: Some(scheduler),
        };
        (self.by == Sharing::Class).then_some(queues)
    }

    fn class_shares(&self) -> Option<ClassShares> {
        (self.by == Sharing::Class).then(|| ClassShares {
            priorities: [0; _],
            weights: std::array::from_fn(|class| self.weights.get(class).copied().unwrap_or(1)),
        })
    }

    fn offers_ecn(&self) -> bool {
        self.ecn.is_some()
    }

    fn ecn_threshold(&mut self) -> Option<&mut Amount> {
        self.ecn.as_mut()
    }

    fn has_room(&self, envelope: Envelope, cx: &QueueContext) -> bool {
        let unused = Share::default();
        !self
            .shares
            .get(self.bucket(envelope))
            .unwrap_or(&unused)
            .list
            .would_exceed(self.limit.unwrap_or(DEFAULT_LIMIT), envelope.size(), cx)
    }

    fn check(&self) -> Result<(), Invalid> {
        let are_usable =
            self.weights.len() <= Envelope::CLASSES.into() && !self.weights.contains(&0);
        Invalid::unless(are_usable, "weights", "be at most eight numbers above zero")?;
        super::check_quantum(self.quantum)
    }
}

/// The round of the classes at a port that keeps their packets itself. A paused class is passed over as an empty one is.
#[derive(Default)]
struct ClassRound {
    quanta: [u64; Envelope::CLASSES as usize],
    deficits: [u64; Envelope::CLASSES as usize],
    class: u8,
}

impl ClassScheduler for ClassRound {
    fn next_class(&mut self, first_size: &dyn Fn(u8) -> Option<Bytes>) -> u8 {
        loop {
            let deficit = &mut self.deficits[usize::from(self.class)];
            match first_size(self.class) {
                Some(size) if size.0 <= *deficit => {
                    *deficit -= size.0;
                    return self.class;
                }
                Some(_) => *deficit += self.quanta[usize::from(self.class)],
                None => *deficit = 0,
            }
            self.class = (self.class + 1) % Envelope::CLASSES;
        }
    }
}
