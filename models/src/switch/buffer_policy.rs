//! What a switch with a [`SharedBuffer`] decides for each packet.

use super::pool::Pool;
use super::{MarkingCurve, Pfc, Scheduling, SharedBuffer, ShortQueues};
use crate::ip::Packet;
use paceline_core::messages::Envelope;
use paceline_core::model::{
    Admission, AnyBufferPolicy, Arrival, BufferModel, BufferPolicy, Departure, Ingress,
};
use paceline_core::network::{Fifo, Link, Topology};
use paceline_core::random::Stream;
use paceline_core::units::{Amount, Bytes, NodeId, Port, Rate};

/// Trimmed packets go before all others.
const HEADER_CLASS: u8 = Envelope::CLASSES - 1;

pub(crate) struct Policy {
    pool: Pool,
    lossless_classes: u8,
    trim: Option<Amount>,
    short_queues: Option<ShortQueues>,
    /// No queue up to this length trims, or is at its limit.
    surely_fits: u64,
    /// The node at the far end of each port and whether the curve marks towards it, where either matters.
    peers: Vec<(NodeId, bool)>,
    marking: Option<MarkingCurve>,
    /// No port marks a packet with less behind it.
    least_marked: Bytes,
    stream: Stream,
    /// Under round robin, the class that each port sent last; otherwise it is empty.
    latest_classes: Vec<u8>,
    /// The least rate that any of its ports ever has.
    least_rate: Rate,
    pfc: Option<Box<Pfc>>,
}

impl BufferModel for SharedBuffer {
    fn policy(&self, topology: &Topology, node: NodeId, stream: Stream) -> AnyBufferPolicy {
        let takes_turns = self.scheduling == Scheduling::RoundRobin;
        let peer = |(link, side)| {
            let peer = topology.ends(link, side).1;
            (peer, self.unmarked_towards.binary_search(&peer).is_err())
        };
        let needs_peers =
            self.trim.is_some() || self.short_queues.is_some() || !self.unmarked_towards.is_empty();
        let exits = needs_peers.then(|| topology.exits(node));
        let mut policy = Policy {
            short_queues: self.short_queues,
            surely_fits: 0,
            peers: exits.into_iter().flatten().map(peer).collect(),
            pool: Pool::new(self, topology, node),
            lossless_classes: self.pfc.map_or(0, |pfc| pfc.classes),
            trim: self.trim,
            marking: self.marking,
            least_marked: Bytes(0),
            least_rate: least_rate(topology, node),
            pfc: self.pfc.map(Box::new),
            stream,
            latest_classes: vec![
                0;
                if takes_turns {
                    topology.degree(node) as usize
                } else {
                    0
                }
            ],
        };
        policy.find_bounds();
        AnyBufferPolicy::new(policy)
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
    /// Works out the lengths below which a packet needs no closer look.
    fn find_bounds(&mut self) {
        self.surely_fits = match self.short_queues {
            _ if self.trim.is_some() => 0,
            Some(queues) => queues.length_at(self.least_rate),
            None => u64::MAX,
        };
        let least_marked = |curve: MarkingCurve| curve.least_marked(self.least_rate);
        self.least_marked = self.marking.map_or(Bytes(u64::MAX), least_marked);
    }

    pub fn marking(&self) -> Option<MarkingCurve> {
        self.marking
    }

    pub fn set_marking(&mut self, curve: MarkingCurve) {
        self.marking = Some(curve);
        self.find_bounds();
    }

    /// A steered run has changed the link out of a port, or the one into it.
    pub fn adapt_to_links(&mut self, port: Port, inward: &Link, outward: &Link) {
        let rates = outward.wires().map(|wire| wire.capacity.mean_rate());
        self.least_rate = rates.fold(self.least_rate, Rate::min);
        self.find_bounds();
        if let Some(pfc) = &self.pfc {
            self.pool
                .extend_headroom(port, pfc.headroom(inward, outward));
        }
    }

    #[inline(always)]
    fn is_lossless(&self, ingress: Ingress) -> bool {
        self.lossless_classes >> ingress.class() & 1 != 0
    }

    #[inline(always)]
    fn may_be_full(&self, arrival: &Arrival) -> bool {
        arrival.bytes_ahead().0 + arrival.envelope().size().0 > self.surely_fits
    }

    /// Whether a packet would take a short queue, or that of the headers, past its limit. An empty one takes any packet.
    #[inline(always)]
    fn overfills(&self, arrival: &Arrival) -> bool {
        let Some(queues) = &self.short_queues else {
            return false;
        };
        let envelope = arrival.envelope();
        let lengths = match envelope.class() {
            class if queues.classes >> class & 1 != 0 => 1,
            HEADER_CLASS if queues.trims => 2,
            _ => return false,
        };
        let ahead = arrival.bytes_ahead().0;
        ahead > 0 && ahead + envelope.size().0 > lengths * queues.length_at(arrival.rate())
    }

    #[inline(always)]
    fn cut(&self, arrival: &mut Arrival) -> Option<Envelope> {
        let (peer, _) = self.peers[arrival.port.index()];
        let packet = arrival.message::<Packet>()?;
        let size = packet.trim(packet.destination() == peer)?;
        let envelope = Envelope::new(size).with_flow(arrival.envelope().flow());
        Some(envelope.with_class(HEADER_CLASS))
    }

    /// The coin keeps flows whose packets always come just too late from being locked out.
    #[inline(always)]
    fn cut_by_a_coin(&mut self, arrival: &mut Arrival) -> Option<Envelope> {
        let is_lossy = self.lossless_classes >> arrival.envelope().class() & 1 == 0;
        if is_lossy && self.stream.below(2) == 0 && arrival.displace_last() {
            if let Some(trimmed) = self.cut(arrival) {
                return Some(trimmed);
            }
            arrival.displace_last();
        }
        self.cut(arrival)
    }

    fn trims(&self) -> bool {
        self.trim.is_some() || self.short_queues.is_some_and(|queues| queues.trims)
    }

    #[inline(never)]
    fn next_in_turn(&mut self, port: Port, ready: u8) -> u8 {
        if self.trims() && ready >> HEADER_CLASS != 0 {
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
        if !self.may_be_full(arrival) {
            return None;
        }
        let Some(length) = self.trim else {
            let is_full = self.trims() && self.overfills(arrival);
            return is_full.then(|| self.cut_by_a_coin(arrival))?;
        };
        let bytes = arrival.bytes_ahead().0 + arrival.envelope().size().0;
        let is_full = length.is_exceeded_by(arrival.packets_ahead() + 1, bytes);
        is_full.then(|| self.cut(arrival))?
    }

    #[inline(always)]
    fn admit(&mut self, arrival: &Arrival) -> Result<Admission, &'static str> {
        let envelope = arrival.envelope();
        match arrival.ingress.filter(|&ingress| self.is_lossless(ingress)) {
            Some(ingress) => self.pool.admit_lossless(ingress, envelope.size()),
            None if self.may_be_full(arrival) && self.overfills(arrival) => Err(Fifo::FULL),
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
            bytes_behind,
            rate,
            port,
        } = departure;
        let is_marking = self.peers.get(port.index()).is_none_or(|peer| peer.1);
        self.marking
            .as_ref()
            .filter(|_| is_marking)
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
