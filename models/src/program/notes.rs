//! What an executor says of its rank, from which the job's critical path is found.

use paceline_core::units::Time;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

/// The gauge of the first kind of note. Those of flows are below it.
const FIRST_GAUGE: u8 = 16;

/// Something that has set a rank going, or that it has begun because of the latest such thing.
#[derive(Clone, Copy)]
pub(crate) enum Note {
    /// The compute or the delay in a slot.
    Begins {
        slot: u32,
    },
    Wakes {
        slot: u32,
    },
    /// One of its messages goes, or is relayed, on the flow with this index in the job.
    Sends {
        message: u32,
        flow: u32,
    },
    Receives {
        message: u32,
        from: u32,
    },
    IsAcknowledged {
        message: u32,
    },
    Finishes,
}

impl Note {
    /// The flow of a message that needs none.
    pub const WITHIN_HOST: u32 = u32::MAX;

    /// Its gauge and its value, as a reading whose subject is the rank.
    pub fn reading(self) -> (u8, u64) {
        let (kind, low, high) = match self {
            Self::Begins { slot } => (1, slot, 0),
            Self::Wakes { slot } => (2, slot, 0),
            Self::Sends { message, flow } => (3, message, flow),
            Self::Receives { message, from } => (4, message, from),
            Self::IsAcknowledged { message } => (5, message, 0),
            Self::Finishes => (0, 0, 0),
        };
        (FIRST_GAUGE + kind, u64::from(high) << 32 | u64::from(low))
    }

    fn in_reading(gauge: u8, value: u64) -> Option<Self> {
        let low = value as u32;
        let high = (value >> 32) as u32;
        Some(match gauge.checked_sub(FIRST_GAUGE)? {
            0 => Self::Finishes,
            1 => Self::Begins { slot: low },
            2 => Self::Wakes { slot: low },
            3 => Self::Sends {
                message: low,
                flow: high,
            },
            4 => Self::Receives {
                message: low,
                from: high,
            },
            5 => Self::IsAcknowledged { message: low },
            _ => return None,
        })
    }
}

/// One stretch of a critical path.
#[derive(Clone, Debug, PartialEq)]
pub struct Stretch {
    /// The rank that computed, or that sent the message.
    pub rank: u32,
    /// The index in its traffic of the flow that carried the message; none for compute.
    pub flow: Option<u32>,
    /// When. A message lasts until it arrives, or until it is acknowledged if its sender waited for that.
    pub period: Range<Time>,
}

/// A stretch that has begun, and the one that set it going.
#[derive(Clone, Copy)]
struct Begun {
    after: Option<u32>,
    rank: u32,
    flow: Option<u32>,
    at: Time,
}

/// Finds the chain of compute and messages that a job's end waited for.
///
/// A rank does nothing but in answer to an end of compute or a message, so whichever of those came last was the cause.
#[derive(Default)]
pub struct CriticalPath {
    /// Each stretch that has ended, and when.
    ended: Vec<(Begun, Time)>,
    /// The index of the stretch that each rank last heard of.
    latest: BTreeMap<u32, u32>,
    /// By rank and slot, and by rank and message.
    computing: BTreeMap<(u32, u32), Begun>,
    messages: BTreeMap<(u32, u32), Begun>,
    unacknowledged: BTreeSet<(u32, u32)>,
    first_start: Option<Time>,
    last: Option<u32>,
    finished_ranks: usize,
}

impl CriticalPath {
    /// Takes the readings of a run in their order, and passes over those that are not of a job that is [followed](crate::internet::Installed::follow_job).
    pub fn take(&mut self, time: Time, gauge: u8, rank: u32, value: u64) {
        let Some(note) = Note::in_reading(gauge, value) else {
            return;
        };
        self.first_start.get_or_insert(time);
        let after = self.latest.get(&rank).copied();
        let begun = |flow| Begun {
            after,
            rank,
            flow,
            at: time,
        };
        let ended = match note {
            Note::Finishes => {
                self.last = after;
                self.finished_ranks += 1;
                None
            }
            Note::Begins { slot } => {
                self.computing.insert((rank, slot), begun(None));
                None
            }
            Note::Sends { message, flow } => {
                if !self.messages.contains_key(&(rank, message)) {
                    self.unacknowledged.insert((rank, message));
                }
                let flow = (flow != Note::WITHIN_HOST).then_some(flow);
                self.messages
                    .entry((rank, message))
                    .or_insert(begun(flow))
                    .flow = flow;
                None
            }
            Note::Wakes { slot } => self.computing.remove(&(rank, slot)),
            Note::Receives { message, from } => self.messages.get(&(from, message)).copied(),
            Note::IsAcknowledged { message } => {
                self.unacknowledged.remove(&(rank, message));
                self.messages.get(&(rank, message)).copied()
            }
        };
        if let Some(ended) = ended {
            self.latest.insert(rank, self.ended.len() as u32);
            self.ended.push((ended, time));
        }
    }

    /// When the first rank began. The path may begin later, as ranks hear at different times that they may start.
    pub fn first_start(&self) -> Option<Time> {
        self.first_start
    }

    /// How many ranks have finished.
    pub fn finished_ranks(&self) -> usize {
        self.finished_ranks
    }

    /// The stretches in order, up to the last rank's finish. For a job that was `cut_off` at a time, the last is
    /// whatever had then been under way for longest.
    pub fn stretches(&self, cut_off: Option<Time>) -> Vec<Stretch> {
        let ended = |index: Option<u32>| Some(self.ended[index? as usize]);
        let sending = self.unacknowledged.iter().map(|key| &self.messages[key]);
        let under_way = sending
            .chain(self.computing.values())
            .min_by_key(|begun| begun.at);
        let last = match cut_off {
            None => ended(self.last),
            Some(end) => under_way
                .map(|&begun| (begun, end))
                .or(self.ended.last().copied()),
        };
        let chain = std::iter::successors(last, |(begun, _)| ended(begun.after));
        let mut stretches =
            Vec::from_iter(chain.map(|(Begun { rank, flow, at, .. }, end)| Stretch {
                rank,
                flow,
                period: at..end,
            }));
        stretches.reverse();
        stretches
    }
}
