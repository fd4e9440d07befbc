//! What a switch with a [`SharedBuffer`] decides for each packet.

use super::pool::Pool;
use super::{MarkingCurve, Scheduling, SharedBuffer};
use crate::ip::Packet;
use paceline_core::messages::Envelope;
use paceline_core::model::{
    Admission, AnyBufferPolicy, Arrival, BufferModel, BufferPolicy, Departure, Ingress,
};
use paceline_core::network::Topology;
use paceline_core::random::Stream;
use paceline_core::units::{Amount, Bytes, NodeId, Port, Rate};

/// Trimmed packets go before all others.
const HEADER_CLASS: u8 = Envelope::CLASSES - 1;

struct Policy {
    pool: Pool,
    lossless_classes: u8,
    trim: Option<Amount>,
    marking: Option<MarkingCurve>,
    /// No port marks a packet with less behind it.
    least_marked: Bytes,
    stream: Stream,
    /// Under round robin, the class that each port sent last; otherwise it is empty.
    latest_classes: Vec<u8>,
}

impl BufferModel for SharedBuffer {
    fn policy(&self, topology: &Topology, node: NodeId, stream: Stream) -> AnyBufferPolicy {
        let takes_turns = self.scheduling == Scheduling::RoundRobin;
        AnyBufferPolicy::new(Policy {
            pool: Pool::new(self, topology, node),
            lossless_classes: self.pfc.map_or(0, |pfc| pfc.classes),
            trim: self.trim,
            marking: self.marking,
            least_marked: self.marking.map_or(Bytes(u64::MAX), |curve| {
                curve.least_marked(least_rate(topology, node))
            }),
            stream,
            latest_classes: vec![
                0;
                if takes_turns {
                    topology.degree(node) as usize
                } else {
                    0
                }
            ],
        })
    }

    fn may_pause(&self) -> bool {
        self.pfc.is_some()
    }
}

/// The least rate that any of a node's ports ever has.
fn least_rate(topology: &Topology, node: NodeId) -> Rate {
    let exits = topology.exits(node);
    let wires = exits
        .iter()
        .flat_map(|&(link, side)| topology.link(link, side).wires());
    let rates = wires.map(|wire| wire.capacity.mean_rate());
    rates.min().unwrap_or(Rate::from_bps(1))
}

impl Policy {
    #[inline(always)]
    fn is_lossless(&self, ingress: Ingress) -> bool {
        self.lossless_classes >> ingress.class() & 1 != 0
    }

    #[inline(never)]
    fn next_in_turn(&mut self, port: Port, ready: u8) -> u8 {
        if self.trim.is_some() && ready >> HEADER_CLASS != 0 {
            return HEADER_CLASS;
        }
        if ready & 1 != 0 {
            return 0;
        }
        let latest = &mut self.latest_classes[port.index()];
        let after_latest = ready.rotate_right(u32::from(*latest) + 1).trailing_zeros() as u8;
        *latest = (*latest + 1 + after_latest) % Envelope::CLASSES;
        *latest
    }
}

impl BufferPolicy for Policy {
    #[inline(always)]
    fn trim(&mut self, arrival: &mut Arrival) -> Option<Envelope> {
        let envelope = arrival.envelope();
        if !self.trim?.is_exceeded_by(
            arrival.packets_ahead() + 1,
            arrival.bytes_ahead().0 + envelope.size().0,
        ) {
            return None;
        }
        let size = arrival.message::<Packet>()?.trim()?;
        Some(
            Envelope::new(size)
                .with_flow(envelope.flow())
                .with_class(HEADER_CLASS),
        )
    }

    #[inline(always)]
    fn admit(&mut self, arrival: &Arrival) -> Result<Admission, &'static str> {
        let envelope = arrival.envelope();
        match arrival.ingress.filter(|&ingress| self.is_lossless(ingress)) {
            Some(ingress) => self.pool.admit_lossless(ingress, envelope.size()),
            None => self
                .pool
                .admit_lossy(arrival.bytes_ahead(), envelope.size()),
        }
    }

    fn hold(&mut self, size: Bytes, ingress: Ingress) -> Admission {
        if !self.is_lossless(ingress) {
            return Admission::Uncharged;
        }
        // Without headroom for it, the packet is dropped only when it comes to a queue.
        self.pool
            .admit_lossless(ingress, size)
            .unwrap_or(Admission::Uncharged)
    }

    #[inline(always)]
    fn next_class(&mut self, port: Port, ready: u8) -> u8 {
        if self.latest_classes.is_empty() {
            ready.ilog2() as u8
        } else {
            self.next_in_turn(port, ready)
        }
    }

    #[inline(always)]
    fn may_mark(&self, bytes_behind: Bytes) -> bool {
        bytes_behind >= self.least_marked
    }

    #[inline(never)]
    fn marks(&mut self, departure: Departure) -> bool {
        let Departure {
            bytes_behind, rate, ..
        } = departure;
        self.marking
            .as_ref()
            .is_some_and(|curve| curve.draws_mark(bytes_behind, rate, &mut self.stream))
    }

    #[inline(always)]
    fn release(&mut self, size: Bytes, charged_to: Option<Ingress>) -> bool {
        match charged_to {
            Some(ingress) => self.pool.release_lossless(ingress, size),
            None => {
                self.pool.release_lossy(size);
                false
            }
        }
    }
}
