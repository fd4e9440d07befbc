//! What one member sends and awaits in a collective. The algorithms follow NCCL's, and reducing takes no time.

use super::group::{Layout, Seat};
use super::message::{Pace, Ring};
use super::{Collective, Library, Primitive};
use paceline_core::units::Bytes;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

/// The order in which ranks exchange their data.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Algorithm {
    /// Each rank passes parts on to the next, in a ring for each rail. Not for all-to-all.
    Ring,
    /// Chunks go up and down two binary trees of servers on each rail, and along a chain in each server. Only for all-reduce.
    Tree,
    /// Partners at halving, and then doubling, distances; the ranks must be a power of two. Not for all-to-all or broadcast.
    HalvingDoubling,
    /// A ring in each server, or without NVLink in each rack, and then rings between them. Not for all-to-all or broadcast.
    Hierarchical,
    /// All parts are sent at once. Only for all-to-all.
    Direct,
    /// In step k, each rank sends to the one k places on. Only for all-to-all.
    Pairwise,
}

impl Algorithm {
    /// Those that can carry out a primitive, from the default.
    pub fn all_for(primitive: Primitive) -> &'static [Self] {
        use Algorithm::*;
        match primitive {
            Primitive::AllReduce => &[Ring, Tree, Hierarchical, HalvingDoubling],
            Primitive::AllGather | Primitive::ReduceScatter => {
                &[Ring, Hierarchical, HalvingDoubling]
            }
            Primitive::AllToAll | Primitive::AllToAllBack => &[Direct, Pairwise],
            Primitive::Broadcast | Primitive::Reduce => &[Ring],
            Primitive::Gather | Primitive::Scatter => &[Direct],
        }
    }
}

/// A message to a member.
#[derive(Clone, Copy)]
pub(super) struct Transfer {
    pub to: u32,
    pub size: Bytes,
}

/// Rounds that are alike. A message of one round of a lane counts for the round of that number at its receiver.
#[derive(Clone)]
pub(super) struct Stage {
    pub rounds: u32,
    pub sends: SmallVec<Transfer, 1>,
    /// How many messages each round awaits.
    pub receives: u32,
    /// Whether a round passes on what it has received. Otherwise it sends first.
    pub is_relay: bool,
    /// The lane of the receivers.
    pub to_lane: u32,
    /// The ring that its members make, if they do.
    pub ring: Option<Ring>,
    pub pace: Pace,
}

impl Stage {
    /// A relay's source sends far ahead, and would hold other lanes up if they shared its connection.
    pub fn connection(&self) -> u32 {
        if self.is_relay { self.to_lane } else { 0 }
    }
}

/// Stages that follow each other. A member's lanes run side by side.
pub(super) type Lane = SmallVec<Stage, 1>;

/// One member's part in one collective.
struct Call<'a> {
    collective: Collective,
    layout: &'a Layout,
    library: &'a Library,
    member: u32,
    members: u32,
}

pub(super) fn lanes(
    collective: Collective,
    layout: &Layout,
    library: &Library,
    member: u32,
) -> Vec<Lane> {
    let call = Call {
        collective,
        layout,
        library,
        member,
        members: layout.size(),
    };
    let channels = 0..call.channels();
    match library.algorithm_for(collective.primitive) {
        _ if call.members == 1 => Vec::new(),
        Algorithm::Ring if collective.primitive.has_root() => channels
            .map(|ring| SmallVec::from([call.chain(ring)]))
            .collect(),
        Algorithm::Ring => channels
            .map(|ring| SmallVec::from([call.ring(ring)]))
            .collect(),
        Algorithm::Tree => (0..2 * channels.end)
            .flat_map(|tree| call.tree(tree))
            .collect(),
        Algorithm::HalvingDoubling => vec![call.halving_doubling()],
        Algorithm::Hierarchical => vec![call.hierarchical()],
        Algorithm::Direct => vec![SmallVec::from([call.direct()])],
        Algorithm::Pairwise => vec![call.pairwise()],
    }
}

/// Rounds in each of which a member sends once and receives once.
fn exchange(to: u32, size: Bytes, rounds: u32) -> Stage {
    Stage {
        rounds,
        sends: SmallVec::from([Transfer { to, size }]),
        receives: 1,
        is_relay: false,
        to_lane: 0,
        ring: None,
        pace: Pace::Whole,
    }
}

/// The same round a ring, which has a number and so many members.
fn ring(number: u32, members: u32, to: u32, size: Bytes, rounds: u32) -> Stage {
    Stage {
        ring: Some(Ring {
            number,
            members,
            rounds,
        }),
        ..exchange(to, size, rounds)
    }
}

impl Call<'_> {
    fn channels(&self) -> u32 {
        self.layout.rails.min(self.library.channels)
    }

    fn passes(&self) -> u32 {
        1 + u32::from(self.collective.primitive == Primitive::AllReduce)
    }

    /// One of so many equal parts of the buffer.
    fn part(&self, parts: u64) -> Bytes {
        Bytes(self.collective.size.0.div_ceil(parts).max(1))
    }

    /// Rounds that pass one of so many parts of the buffer on, chunk by chunk.
    fn relay(&self, parts: u32, receives: usize, to: &[u32], to_lane: u32) -> Stage {
        let chunks = self.part(parts.into()).0.div_ceil(self.library.chunk.0);
        let rounds = u32::try_from(chunks).unwrap_or(u32::MAX);
        let size = self.part(u64::from(parts) * u64::from(rounds));
        Stage {
            rounds,
            sends: to.iter().map(|&to| Transfer { to, size }).collect(),
            receives: receives as u32,
            is_relay: true,
            to_lane,
            ring: None,
            pace: Pace::Whole,
        }
    }

    fn ring(&self, channel: u32) -> Stage {
        let next = self.layout.next_in_ring(self.member, channel);
        let part = self.part(u64::from(self.members) * u64::from(self.channels()));
        Stage {
            to_lane: channel,
            ..ring(
                0,
                self.members,
                next,
                part,
                self.passes() * (self.members - 1),
            )
        }
    }

    /// A ring that is open before the root of a broadcast, or after that of a reduce.
    fn chain(&self, ring: u32) -> Stage {
        let root = self.collective.root;
        let first = match self.collective.primitive {
            Primitive::Broadcast => root,
            _ => self.layout.next_in_ring(root, ring),
        };
        let next = Some(self.layout.next_in_ring(self.member, ring)).filter(|&next| next != first);
        let receives = usize::from(self.member != first);
        self.relay(self.channels(), receives, next.as_slice(), ring)
    }

    /// The lanes up and down one tree. Place `p` has the children `2p + 1` and `2p + 2`, and in every other
    /// tree the places are mirrored, so that the inner servers of one are the leaves of the next.
    fn tree(&self, tree: u32) -> [Lane; 2] {
        let layout = self.layout;
        let Seat { server, index } = layout.seats[self.member as usize];
        let servers = layout.server_count();
        let size = layout.server_size(server);
        let rail = tree / 2;
        let mirror = |place| [place, servers - 1 - place][tree as usize % 2];
        let head_at = |place| layout.at(mirror(place), rail);
        let place = mirror(server);
        let mut children = SmallVec::<u32, 3>::new();
        if (index + 1) % size != rail {
            children.push(layout.at(server, index + 1));
        }
        let parent = if index == rail {
            children.extend((2 * place + 1..servers.min(2 * place + 3)).map(head_at));
            place.checked_sub(1).map(|before| head_at(before / 2))
        } else {
            Some(layout.at(server, index + size - 1))
        };
        let trees = 2 * self.channels();
        let up = 2 * tree;
        let down = up + 1;
        match parent {
            Some(parent) => [
                SmallVec::from([self.relay(trees, children.len(), &[parent], up)]),
                SmallVec::from([self.relay(trees, 1, &children, down)]),
            ],
            None => [
                SmallVec::from([self.relay(trees, children.len(), &children, down)]),
                Lane::new(),
            ],
        }
    }

    /// The stages of a reduce-scatter, which an all-gather has in reverse, as the primitive needs them.
    fn scatter_and_gather(&self, count: u32, stage: impl Fn(u32) -> Stage) -> Lane {
        let primitive = self.collective.primitive;
        let scatter = (0..count).filter(|_| primitive != Primitive::AllGather);
        let gather = (0..count).filter(|_| primitive != Primitive::ReduceScatter);
        let stages = scatter.chain(gather.rev()).map(stage);
        stages.filter(|stage| stage.rounds > 0).collect()
    }

    fn halving_doubling(&self) -> Lane {
        self.scatter_and_gather(self.members.ilog2(), |step| {
            let distance = self.members >> (step + 1);
            exchange(self.member ^ distance, self.part(2 << step), 1)
        })
    }

    fn hierarchical(&self) -> Lane {
        let layout = self.layout;
        let Seat { server, index } = layout.seats[self.member as usize];
        self.scatter_and_gather(2, |level| match level {
            0 => ring(
                2 * server,
                layout.rails,
                layout.at(server, index + 1),
                self.part(layout.rails.into()),
                layout.rails - 1,
            ),
            _ => ring(
                2 * index + 1,
                layout.server_count(),
                layout.at(server + 1, index),
                self.part(self.members.into()),
                layout.server_count() - 1,
            ),
        })
    }

    /// The size that one member sends straight to another, which may be 0.
    fn share(&self, from: u32, to: u32) -> Bytes {
        let Collective { size, root, .. } = self.collective;
        let shares = &self.layout.group.shares;
        match self.collective.primitive {
            Primitive::AllToAll => shares.between(from, to, size, self.members),
            Primitive::AllToAllBack => shares.between(to, from, size, self.members),
            Primitive::Gather if to == root => self.part(self.members.into()),
            Primitive::Scatter if from == root => self.part(self.members.into()),
            _ => Bytes(0),
        }
    }

    /// One round with the members at some distances ahead and behind.
    fn at_distances(&self, distances: std::ops::Range<u32>) -> Stage {
        let send = |distance| {
            let to = (self.member + distance) % self.members;
            let size = self.share(self.member, to);
            (size.0 > 0).then_some(Transfer { to, size })
        };
        let is_sender = |distance: &u32| {
            let from = (self.member + self.members - distance) % self.members;
            self.share(from, self.member).0 > 0
        };
        Stage {
            rounds: 1,
            sends: distances.clone().filter_map(send).collect(),
            receives: distances.filter(is_sender).count() as u32,
            is_relay: false,
            to_lane: 0,
            ring: None,
            pace: Pace::Whole,
        }
    }

    fn direct(&self) -> Stage {
        self.at_distances(1..self.members)
    }

    fn pairwise(&self) -> Lane {
        let stage = |distance| self.at_distances(distance..distance + 1);
        (1..self.members).map(stage).collect()
    }
}
