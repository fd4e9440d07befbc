//! What all ranks of a job share.

use super::coarse::Coarseness;
use super::connections::{Bundle, Channel, Relays};
use super::group::Layout;
use super::message::Pace;
use super::times::{Tally, Terms};
use super::{Algorithm, Collective, Operation, Primitive, Programs, Purpose, Shares, Usage};
use paceline_core::units::{Bytes, NodeId, Time};
use smallvec::SmallVec;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

/// The settings of a job's communication library.
#[derive(Clone, Copy, Debug)]
pub struct Library {
    /// The algorithm of the collectives that it can carry out. The others have their default.
    pub algorithm: Option<Algorithm>,
    /// The most that a tree, a broadcast or a relay passes on at once.
    pub chunk: Bytes,
    /// The most rings, or pairs of trees, that run side by side. With 1, ranks follow each other in their order.
    pub channels: u32,
    /// Over how many connections each message is split.
    pub connections: u32,
    /// Whether messages share a connection's state. Otherwise each starts afresh, once the one before is acknowledged.
    pub lasting: bool,
    /// Whether a message for another rail first crosses NVLink to that rail.
    pub pxn: bool,
}

impl Default for Library {
    fn default() -> Self {
        Self {
            algorithm: None,
            chunk: Bytes(256 << 10),
            channels: u32::MAX,
            connections: 1,
            lasting: true,
            pxn: true,
        }
    }
}

impl Library {
    pub(super) fn algorithm_for(&self, primitive: Primitive) -> Algorithm {
        let fitting = Algorithm::all_for(primitive);
        let chosen = self.algorithm.filter(|chosen| fitting.contains(chosen));
        chosen.unwrap_or(fitting[0])
    }
}

/// What a job's iterations are reported as.
#[derive(Clone, Copy, Debug, Default)]
pub enum Report {
    /// As its `iteration`.
    #[default]
    Iterations,
    /// As the repeats of a `collective`.
    Repeats {
        /// What each is.
        primitive: Primitive,
        /// How many ranks each of its groups has.
        ranks: u32,
        /// The size of its buffer.
        size: Bytes,
        /// The compute that all but the first begin with.
        gap: Time,
    },
    /// Not at all.
    Nothing,
}

pub(crate) struct JobPlan {
    pub hosts: Vec<NodeId>,
    pub programs: Arc<dyn Programs>,
    pub layouts: Vec<Layout>,
    pub library: Library,
    pub iterations: u32,
    pub start: Time,
    pub message_purpose: Purpose,
    pub report: Report,
    pub relays: Relays,
    /// In order. Each has `library.connections` consecutive flows.
    pub bundles: Vec<Bundle>,
    pub usage: Usage,
    /// The groups that have a ring with a message that is relayed, or that stays on its host.
    pub uneven_rings: Vec<u32>,
    /// It is set before the run, if any links are at flow level.
    pub coarse: OnceLock<Coarse>,
    /// Whether its executors write notes, which is settled before the run.
    pub is_followed: AtomicBool,
    /// What is put in does not depend on the order, so the engines can share it.
    pub tally: Mutex<Tally>,
}

/// How far a job is at flow level: altogether, or group by group.
pub(crate) struct Coarse {
    is_everywhere: bool,
    groups: Vec<Coarseness>,
}

/// A stretch of a message, which goes in equal parts.
#[derive(Clone, Copy)]
pub(super) struct Piece {
    pub size: Bytes,
    pub pace: Pace,
    pub parts: u32,
}

impl JobPlan {
    /// Takes note of the island of each of its flows, by their indices in the job.
    pub fn set_islands(&self, is_everywhere: bool, island_of: impl Fn(usize) -> Option<u32>) {
        let mut groups = vec![Coarseness::RelaysAndRings; self.layouts.len()];
        for &group in &self.uneven_rings {
            groups[group as usize] = Coarseness::Relays;
        }
        let mut islands = vec![None; groups.len()];
        let width = self.library.connections as usize;
        for flow in 0..self.bundles.len() * width {
            if let Channel::Group(group, _) = self.bundles[flow / width].channel {
                let own = island_of(flow);
                if own.is_none() || *islands[group as usize].get_or_insert(own) != own {
                    groups[group as usize] = Coarseness::None;
                }
            }
        }
        let is_everywhere =
            is_everywhere && (0..self.bundles.len()).all(|flow| island_of(flow).is_some());
        let _ = self.coarse.set(Coarse {
            is_everywhere,
            groups,
        });
    }

    pub(super) fn coarseness(&self, group: u32) -> Coarseness {
        let coarse = self.coarse.get();
        coarse.map_or(Coarseness::None, |coarse| coarse.groups[group as usize])
    }

    /// How a message is cut up. A relay passes each part on when it has arrived.
    pub(super) fn pieces(&self, size: Bytes, pace: Pace, is_relayed: bool) -> SmallVec<Piece, 2> {
        /// A relayed message has larger chunks if it would have more than these.
        const MOST_CHUNKS: u64 = 4_096;
        let Library {
            chunk, connections, ..
        } = self.library;
        let piece = |size, pace, chunks: u64| Piece {
            size,
            pace,
            parts: (chunks as u32).next_multiple_of(connections),
        };
        let chunks = size.0.div_ceil(chunk.0).clamp(1, MOST_CHUNKS);
        if !is_relayed || !matches!(pace, Pace::Whole) {
            SmallVec::from([piece(size, pace, 1)])
        } else if chunks > 2 && self.coarse.get().is_some_and(|coarse| coarse.is_everywhere) {
            let last = Bytes(size.0 / chunks);
            SmallVec::from([
                piece(Bytes(size.0 - last.0), Pace::Leading(last), 1),
                piece(last, pace, 1),
            ])
        } else {
            SmallVec::from([piece(size, pace, chunks)])
        }
    }

    pub fn tally(&self) -> MutexGuard<'_, Tally> {
        self.tally.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn terms(&self, warmup: Time) -> Terms {
        Terms {
            ranks: self.ranks(),
            report: self.report,
            warmup,
        }
    }

    pub fn ranks(&self) -> u32 {
        self.hosts.len() as u32
    }

    /// Whether the flow with this index in the job only takes messages to a relay.
    pub fn leads_to_relay(&self, flow: usize) -> bool {
        self.bundles[flow / self.library.connections as usize].leads_to_relay
    }

    /// The bundle from one rank to `via`, for messages whose receiver is `to`. Ranks on one host need none.
    pub(super) fn bundle(&self, from: u32, via: u32, to: u32, channel: Channel) -> Option<Bundle> {
        let bundle = Bundle {
            from: self.hosts[from as usize],
            to: self.hosts[via as usize],
            channel,
            leads_to_relay: via != to,
        };
        (bundle.from != bundle.to).then_some(bundle)
    }

    /// Whether each rank's end of a collective depends on all others.
    pub(super) fn hears_from_all(&self, collective: Collective) -> bool {
        let shares = &self.layouts[collective.group as usize].group.shares;
        !collective.primitive.has_root() && !matches!(shares, Shares::Matrix(_))
    }

    pub(super) fn purpose_of(&self, operation: &Operation) -> Option<Purpose> {
        match operation {
            Operation::Compute(_) | Operation::Delay(_) => None,
            Operation::Send { .. } | Operation::Receive { .. } => Some(self.message_purpose),
            Operation::Collective(call) => Some(self.layouts[call.group as usize].group.purpose),
        }
    }

    /// Says why a rank cannot do an operation, if it cannot.
    pub(super) fn check(&self, rank: u32, operation: &Operation) -> Result<(), String> {
        match *operation {
            Operation::Send { to: peer, .. }
            | Operation::Receive {
                from: Some(peer), ..
            } if peer >= self.ranks() => Err(format!("the last rank is {}", self.ranks() - 1)),
            Operation::Collective(collective) => self.check_collective(rank, collective),
            _ => Ok(()),
        }
    }

    fn check_collective(&self, rank: u32, collective: Collective) -> Result<(), String> {
        let layout = self.layouts.get(collective.group as usize);
        let layout = layout.ok_or_else(|| format!("the job has no group {}", collective.group))?;
        let size = layout.size();
        match self.library.algorithm_for(collective.primitive) {
            _ if layout.member(rank).is_none() => Err("it is not in that group".into()),
            _ if collective.root >= size => Err("the root is not in the group".into()),
            Algorithm::HalvingDoubling if !size.is_power_of_two() => Err(format!(
                "`halving_doubling` needs ranks that are a power of two in number, and there are {size}"
            )),
            Algorithm::Hierarchical if !layout.is_even => {
                Err("`hierarchical` needs as many ranks in each server or rack".into())
            }
            _ => Ok(()),
        }
    }
}

/// An operation, with where it comes from.
pub(super) fn describe(operation: &Operation, origin: Option<String>) -> String {
    match origin {
        Some(origin) => format!("{operation} ({origin})"),
        None => operation.to_string(),
    }
}

/// The message for an operation that cannot be done.
pub(super) fn refusal(rank: u32, described: &str, cause: &str) -> String {
    format!("rank {rank} cannot do {described}: {cause}")
}
