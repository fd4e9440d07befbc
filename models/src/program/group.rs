//! The groups of ranks that collectives run in, and how their members lie in servers.

use super::Purpose;
use paceline_core::random::Stream;
use paceline_core::units::{Bytes, Invalid, NodeId};
use std::collections::BTreeMap;
use std::sync::Arc;

/// How an all-to-all divides each member's buffer.
#[derive(Clone, Debug, Default)]
pub enum Shares {
    /// Into equal parts.
    #[default]
    Even,
    /// Each member gets this fraction of every buffer.
    Fractions(Arc<[f64]>),
    /// The size from each member to each, row by row, whatever the buffer's.
    Matrix(Arc<[Bytes]>),
}

impl Shares {
    /// Says whether a skew can be used.
    pub fn check_skew(skew: f64) -> Result<(), Invalid> {
        Invalid::unless((0.0..=10.0).contains(&skew), "skew", "be from 0 to 10")
    }

    /// By Zipf's law: the k-th most popular member gets a part in proportion to k^-skew. Their order is drawn.
    pub fn skewed(members: u32, skew: f64, stream: &mut Stream) -> Self {
        let weight = |place| libm::pow(f64::from(place), -skew);
        let total: f64 = (1..=members).map(weight).sum();
        let mut fractions = Vec::from_iter((1..=members).map(|place| weight(place) / total));
        stream.shuffle(&mut fractions);
        Self::Fractions(fractions.into())
    }

    pub(super) fn between(&self, from: u32, to: u32, size: Bytes, members: u32) -> Bytes {
        match self {
            Self::Even => Bytes(size.0.div_ceil(members.into()).max(1)),
            Self::Fractions(fractions) => {
                Bytes(((size.0 as f64 * fractions[to as usize]).round() as u64).max(1))
            }
            Self::Matrix(sizes) => sizes[from as usize * members as usize + to as usize],
        }
    }

    pub(super) fn fit(&self, members: usize) -> bool {
        match self {
            Self::Even => true,
            Self::Fractions(fractions) => fractions.len() == members,
            Self::Matrix(sizes) => sizes.len() == members * members,
        }
    }
}

/// Ranks that run collectives together: a communicator.
#[derive(Clone, Debug)]
pub struct Group {
    /// Its members' ranks, in order.
    pub ranks: Vec<u32>,
    /// What their time in its collectives counts as.
    pub purpose: Purpose,
    /// How its all-to-alls divide their buffers.
    pub shares: Shares,
}

impl Group {
    /// A group of these ranks.
    pub fn new(ranks: impl IntoIterator<Item = u32>) -> Self {
        Self {
            ranks: ranks.into_iter().collect(),
            purpose: Purpose::Collectives,
            shares: Shares::Even,
        }
    }
}

/// A division of all ranks into groups that are alike.
#[derive(Clone, Copy, Debug)]
pub struct Grouping {
    /// How many members each group has.
    pub size: u32,
    /// How far apart their ranks are.
    pub stride: u32,
}

impl Grouping {
    /// The index of a rank's group.
    pub fn index_of(self, rank: u32) -> u32 {
        rank / (self.size * self.stride) * self.stride + rank % self.stride
    }

    /// The groups of so many ranks, which must be a multiple of the size times the stride.
    pub fn groups(self, ranks: u32) -> impl Iterator<Item = Group> {
        let Self { size, stride } = self;
        (0..ranks / size).map(move |index| {
            let first = index / stride * size * stride + index % stride;
            Group::new((0..size).map(|member| first + member * stride))
        })
    }
}

/// Where a rank's host is.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Place {
    /// The switch of its server's NVLink, if it has one, and its index among the hosts there.
    pub server: Option<NodeId>,
    pub rail: u32,
    /// The first switch on its way to other servers.
    pub leaf: Option<NodeId>,
}

/// A member's server, and its index there.
#[derive(Clone, Copy)]
pub(super) struct Seat {
    pub server: u32,
    pub index: u32,
}

/// A group, with its members sorted into servers.
pub(crate) struct Layout {
    pub group: Group,
    /// Each rank with its index in the group, in the order of ranks.
    members: Vec<(u32, u32)>,
    /// The members of each server. Where servers do not matter, each member is one.
    pub(super) servers: Vec<Vec<u32>>,
    pub(super) seats: Vec<Seat>,
    /// The fewest members in a server, and whether all have that many.
    pub(super) rails: u32,
    pub(super) is_even: bool,
}

impl Layout {
    pub fn new(group: Group, server_of: impl Fn(u32) -> Option<NodeId>) -> Self {
        let first_server = group.ranks.first().and_then(|&rank| server_of(rank));
        let spans_servers = group
            .ranks
            .iter()
            .any(|&rank| server_of(rank) != first_server);
        let mut indices = BTreeMap::new();
        let mut servers = Vec::<Vec<u32>>::new();
        let mut seats = Vec::new();
        for (member, &rank) in (0..).zip(&group.ranks) {
            let server = match server_of(rank).filter(|_| spans_servers) {
                Some(switch) => *indices.entry(switch).or_insert(servers.len()),
                None => servers.len(),
            };
            servers.resize_with(servers.len().max(server + 1), Vec::new);
            seats.push(Seat {
                server: server as u32,
                index: servers[server].len() as u32,
            });
            servers[server].push(member);
        }
        let mut members = Vec::from_iter(group.ranks.iter().copied().zip(0..));
        members.sort_unstable();
        let rails = servers.iter().map(Vec::len).min().unwrap_or(1);
        Self {
            group,
            members,
            is_even: servers.iter().all(|server| server.len() == rails),
            rails: rails as u32,
            servers,
            seats,
        }
    }

    pub(super) fn size(&self) -> u32 {
        self.members.len() as u32
    }

    /// A rank's index in the group.
    pub(super) fn member(&self, rank: u32) -> Option<u32> {
        let found = self.members.binary_search_by_key(&rank, |entry| entry.0);
        found.ok().map(|index| self.members[index].1)
    }

    pub(super) fn repeated_rank(&self) -> Option<u32> {
        let repeated = self
            .members
            .array_windows()
            .find(|[one, next]| one.0 == next.0);
        repeated.map(|[member, _]| member.0)
    }

    pub(super) fn server_count(&self) -> u32 {
        self.servers.len() as u32
    }

    pub(super) fn server_size(&self, server: u32) -> u32 {
        self.servers[server as usize].len() as u32
    }

    /// The member at a seat. Both numbers wrap around.
    pub(super) fn at(&self, server: u32, index: u32) -> u32 {
        let members = &self.servers[(server % self.server_count()) as usize];
        members[index as usize % members.len()]
    }

    /// Where a ring enters a server. It leaves the one before from the same index, and so stays on one rail.
    fn entry(&self, server: u32, ring: u32) -> u32 {
        let size = self.server_size(server);
        let is_last = server + 1 == self.server_count();
        // The last server could not be left where it is entered.
        let shift = u32::from(is_last && size > 2 && server.is_multiple_of(size));
        (ring + 2 * size - server % size - shift) % size
    }

    /// The member that follows another in one of the rings.
    pub(super) fn next_in_ring(&self, member: u32, ring: u32) -> u32 {
        let Seat { server, index } = self.seats[member as usize];
        let size = self.server_size(server);
        let following = (server + 1) % self.server_count();
        let entry = self.entry(server, ring);
        let next_entry = self.entry(following, ring);
        let exit = match self.is_even && next_entry != entry {
            true => next_entry,
            false => (entry + size - 1) % size,
        };
        if index == exit {
            return self.at(following, next_entry);
        }
        let next = (index + 1 + u32::from((index + 1) % size == exit)) % size;
        self.at(server, if next == entry { exit } else { next })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::BTreeSet;

    #[test]
    fn each_ring_visits_all_and_leaves_each_server_on_a_rail_of_its_own() {
        for (servers, size) in (2..12).flat_map(|servers| (1..9).map(move |size| (servers, size))) {
            let count = servers * size;
            let layout = Layout::new(Group::new(0..count), |rank| Some(NodeId(rank / size)));
            let mut exits = BTreeSet::new();
            for ring in 0..size {
                let next = |&member: &u32| Some(layout.next_in_ring(member, ring));
                let walk = std::iter::successors(Some(0), next).take(count as usize + 1);
                let walk = Vec::from_iter(walk);
                assert_eq!(BTreeSet::from_iter(&walk[1..]).len(), count as usize);
                for hop in walk.windows(2).filter(|hop| hop[0] / size != hop[1] / size) {
                    assert!(exits.insert(hop[0]));
                    assert!(hop[0] % size == hop[1] % size || (size == 2 && servers % 2 == 1));
                }
            }
            assert_eq!(exits.len(), count as usize);
        }
    }
}
