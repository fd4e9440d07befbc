//! The settings of a buffer that all ports of a node share, and the headroom that PFC needs in it.

use super::MarkingCurve;
use paceline_core::model::{Network, NetworkError};
use paceline_core::network::{Link, PAUSE_FRAME, Topology};
use paceline_core::units::{Amount, Bytes, NodeId, Rate, Side, Time};
use schemars::JsonSchema;
use serde::Deserialize;
use std::sync::Arc;

/// The order in which a port serves its classes, unless its queue has a scheduler of its own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Scheduling {
    /// The highest class goes first.
    #[default]
    Priority,
    /// Class 0 goes first, and the others take turns packet by packet, as in the HPCC repository.
    RoundRobin,
}

/// Why a node cannot have a [`SharedBuffer`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BufferError {
    /// One of its queues is of the wrong kind.
    #[error(transparent)]
    Queue(#[from] NetworkError),
    /// The headroom leaves nothing to share.
    #[error("PFC needs {1:.3} of headroom at `{0}`, which leaves nothing of its buffer of {2}")]
    TooSmall(String, Bytes, Bytes),
}

/// Priority flow control (IEEE 802.1Qbb): a node pauses a neighbour in place of dropping its packets.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pfc {
    /// The lossless classes, as a bit for each.
    pub classes: u8,
    /// A neighbour is paused when its packets of a class take more than this times the free buffer.
    pub alpha: f64,
    /// At a port that is faster than this, alpha doubles with each doubling of the rate, up to 1.
    pub alpha_doubles_above: Option<Rate>,
    /// It is also paused when they take more than this.
    pub pause_above: Option<Bytes>,
    /// It may go on when they take this much less than either threshold.
    pub resume_offset: Bytes,
    /// The largest packet, for the headroom.
    pub largest_packet: Bytes,
    /// The headroom of each port and class, in place of the one that its link needs.
    pub headroom: Option<Bytes>,
}

/// Queues that are far shorter than their buffer, as Ultra Ethernet's are.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ShortQueues {
    /// The classes that have them, as a bit for each.
    pub classes: u8,
    /// The most that each holds; zero until the routes have given the bandwidth-delay product.
    pub length: Bytes,
    /// The rate that this is for, if each port scales it to its own.
    pub at: Option<Rate>,
    /// Whether a full one trims the arriving packet or its own last, by a coin. The headers' queue then holds twice the length.
    pub trims: bool,
}

impl ShortQueues {
    pub(super) fn length_at(&self, rate: Rate) -> u64 {
        let scale = self
            .at
            .map_or(1.0, |at| rate.as_bps() as f64 / at.as_bps() as f64);
        (self.length.0 as f64 * scale) as u64
    }
}

/// A buffer that all ports of a node share. Each port has a queue for each class.
#[derive(Clone, Debug, PartialEq)]
pub struct SharedBuffer {
    /// Its size, headroom included.
    pub size: Bytes,
    /// A lossy queue may hold this times the free buffer: Choudhury and Hahne's dynamic threshold.
    pub alpha: f64,
    /// How packets are marked, at ports whose FIFO has no threshold of its own.
    pub marking: Option<MarkingCurve>,
    /// A packet that would take its queue above this is trimmed, if it can be.
    pub trim: Option<Amount>,
    /// In place of that, limits to the queues of some classes.
    pub short_queues: Option<ShortQueues>,
    /// The nodes towards which the curve marks nothing, in order.
    pub unmarked_towards: Arc<[NodeId]>,
    /// Flow control.
    pub pfc: Option<Pfc>,
    /// The order of the classes.
    pub scheduling: Scheduling,
}

/// The extremes of a link over the whole run: its least rate, its highest, and its longest delay.
fn extremes(link: &Link) -> (Rate, Rate, Time) {
    link.wires().fold(
        (Rate::from_bps(u64::MAX), Rate::from_bps(1), Time::ZERO),
        |(least, most, delay), wire| {
            let rate = wire.capacity.mean_rate();
            (
                least.min(rate),
                most.max(rate),
                delay.max(wire.latency.saturating_add(wire.jitter)),
            )
        },
    )
}

impl Pfc {
    /// The alpha of a port with a rate.
    pub(crate) fn alpha_at(&self, rate: Rate) -> f64 {
        let mut alpha = self.alpha;
        let mut bps = rate.as_bps();
        while alpha < 1.0
            && self
                .alpha_doubles_above
                .is_some_and(|base| bps > base.as_bps())
        {
            alpha *= 2.0;
            bps /= 2;
        }
        alpha
    }

    /// All that can still come in over a link after the decision to pause it.
    pub fn headroom(&self, inward: &Link, outward: &Link) -> Bytes {
        let (_, rate_in, delay_in) = extremes(inward);
        let (rate_out, _, delay_out) = extremes(outward);
        // The pause waits for a packet on the wire, and for a frame each way for each class.
        let frames = 2 * PAUSE_FRAME.0 * u64::from(self.classes.count_ones());
        let sending = rate_out.time_for(Bytes(self.largest_packet.0 + outward.overhead.0 + frames));
        let under_way =
            rate_in.bytes_in(sending.saturating_add(delay_out).saturating_add(delay_in));
        // One packet has crossed the threshold, and one has just been begun when the pause arrives.
        self.headroom
            .unwrap_or(Bytes(under_way.0.saturating_add(2 * self.largest_packet.0)))
    }
}

impl SharedBuffer {
    /// Gives each of some nodes such a buffer. Their links must be final.
    pub fn install(&self, network: &mut Network, nodes: &[NodeId]) -> Result<(), BufferError> {
        let model = Arc::new(self.clone());
        for &node in nodes {
            network.share_buffer(node, model.clone())?;
            let reserved = self.reserved_at(network.topology(), node);
            if reserved >= self.size {
                let name = network.topology().names().of(node).to_string();
                return Err(BufferError::TooSmall(name, reserved, self.size));
            }
        }
        Ok(())
    }

    /// The headroom of one class at each of a node's ports.
    pub(crate) fn headrooms(&self, topology: &Topology, node: NodeId) -> Vec<u64> {
        let headroom = |(link, side): (_, Side)| {
            self.pfc.map_or(0, |pfc| {
                pfc.headroom(topology.link(link, side.other()), topology.link(link, side))
                    .0
            })
        };
        topology.exits(node).into_iter().map(headroom).collect()
    }

    /// What PFC sets aside at a node.
    pub fn reserved_at(&self, topology: &Topology, node: NodeId) -> Bytes {
        self.reserved(&self.headrooms(topology, node))
    }

    /// What is set aside for such headrooms.
    pub(crate) fn reserved(&self, headrooms: &[u64]) -> Bytes {
        let classes = self.pfc.map_or(0, |pfc| pfc.classes.count_ones());
        Bytes(headrooms.iter().fold(0, |sum: u64, &room| {
            sum.saturating_add(room.saturating_mul(classes.into()))
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn headroom_is_a_round_trip_of_bytes_and_three_packets() {
        let link = Link::new(Rate::from_gbps(100), Time::from_micros(1));
        let pfc = Pfc {
            classes: 1,
            alpha: 1.0,
            alpha_doubles_above: None,
            pause_above: None,
            resume_offset: Bytes(0),
            largest_packet: Bytes(1_000),
            headroom: None,
        };
        assert_eq!(pfc.headroom(&link, &link), Bytes(25_000 + 3 * 1_000 + 128));
    }
}
