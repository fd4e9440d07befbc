//! The stages of collectives at flow level, where many rounds go as one message.

use super::message::{Pace, Ring};
use super::schedule::{Lane, Stage};
use paceline_core::units::Bytes;

/// A relay passes its chunks on in so many blocks, and then the few that are left over.
const BLOCKS: u32 = 8;

/// How much of a group's collectives can be made coarse.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Coarseness {
    /// Some of its messages go as packets.
    #[default]
    None,
    /// A ring of it has a message that is relayed, or that stays on its host.
    Relays,
    RelaysAndRings,
}

pub(super) fn coarsen(lane: &mut Lane, coarseness: Coarseness) {
    if coarseness == Coarseness::None {
        return;
    }
    if let [relay] = &mut lane[..]
        && relay.is_relay
        && relay.rounds > 2 * BLOCKS
    {
        let chunks = (relay.rounds - 1) / BLOCKS;
        relay.rounds -= chunks * BLOCKS;
        let mut blocks = Stage {
            rounds: BLOCKS,
            ..relay.clone()
        };
        for send in &mut blocks.sends {
            blocks.pace = Pace::Leading(send.size);
            send.size = Bytes(send.size.0 * u64::from(chunks));
        }
        lane.insert(0, blocks);
    }
    for stage in lane
        .iter_mut()
        .filter(|_| coarseness == Coarseness::RelaysAndRings)
    {
        if let Some(ring) = stage.ring.filter(|_| stage.rounds > 1) {
            let rounds = std::mem::replace(&mut stage.rounds, 1);
            stage.pace = Pace::Ring(Ring { rounds, ..ring });
        }
    }
}
