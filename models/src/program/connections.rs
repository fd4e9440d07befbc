//! Which connections a job has, and which of them a message takes.

use super::group::Place;
use paceline_core::units::NodeId;
use std::collections::BTreeMap;

/// What the messages on a connection are for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Channel {
    Messages(u16),
    /// A group, and one of its connections between two ranks.
    Group(u32, u32),
}

/// The connections from one host to another that carry the same messages.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Bundle {
    pub from: NodeId,
    pub to: NodeId,
    pub channel: Channel,
    /// Whether its messages go on from there.
    pub leads_to_relay: bool,
}

/// The ranks through which messages reach their receivers' rails, as with NCCL's PXN.
#[derive(Default)]
pub(crate) struct Relays {
    places: Vec<Place>,
    /// The rank on each rail of each server.
    ranks: BTreeMap<(NodeId, u32), u32>,
}

impl Relays {
    pub fn new(places: Vec<Place>) -> Self {
        let seat = |(place, rank): (&Place, u32)| Some(((place.server?, place.rail), rank));
        Self {
            ranks: places.iter().zip(0..).filter_map(seat).collect(),
            places,
        }
    }

    /// The most ranks that can share a relay's connection.
    pub(super) fn widest_server(&self) -> u32 {
        let widths = self.ranks.keys().map(|&(_, rail)| rail + 1);
        widths.max().unwrap_or(1)
    }

    /// The rank in the sender's server that passes a message on, if one does.
    pub(super) fn between(&self, from: u32, to: u32) -> Option<u32> {
        let sender = self.places.get(from as usize)?;
        let receiver = &self.places[to as usize];
        let server = sender.server?;
        if receiver.server? == server || receiver.rail == sender.rail {
            return None;
        }
        let relay = *self.ranks.get(&(server, receiver.rail))?;
        (self.places[relay as usize].leaf != sender.leaf).then_some(relay)
    }
}
