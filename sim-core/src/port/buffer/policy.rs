//! What a model decides for a node whose ports share a buffer. The kernel keeps the queues and the time.

use super::Queues;
use super::class_queue::{ClassQueue, Store};
use crate::events::event::Kind;
use crate::events::kernel::Kernel;
use crate::events::ready_queue::Transit;
use crate::messages::Envelope;
use crate::network::Topology;
use crate::port::{PortState, Transmitter};
use crate::random::Stream;
use crate::units::{Bytes, NodeId, Port, Rate, Time};
use std::any::Any;
use std::num::NonZeroU32;

/// The settings of a shared buffer, from which each node that has it gets a policy of its own.
pub trait BufferModel: Any + Send + Sync {
    /// The policy of a node. `stream` is that node's for any random choice.
    fn policy(&self, topology: &Topology, node: NodeId, stream: Stream) -> AnyBufferPolicy;

    /// Whether it ever pauses a neighbour.
    fn may_pause(&self) -> bool;
}

/// The port that a packet came in by, and the class that it had there, which is what a pause can stop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ingress(NonZeroU32);

impl Ingress {
    #[inline(always)]
    pub(crate) fn new(port: u32, class: u8) -> Self {
        Self(NonZeroU32::MIN | port << 4 | u32::from(class) << 1)
    }

    /// The port.
    #[inline(always)]
    pub fn port(self) -> Port {
        Port(self.0.get() >> 4)
    }

    /// The class.
    #[inline(always)]
    pub fn class(self) -> u8 {
        (self.0.get() >> 1 & 7) as u8
    }

    /// That of the packet in hand, if it came over a link.
    #[inline(always)]
    pub(crate) fn of_packet_in_hand(kernel: &Kernel) -> Option<Self> {
        (kernel.holding & kernel.origin.is(Kind::Link))
            .then(|| Self::new(kernel.origin.source(), kernel.arrived_as.class()))
    }
}

/// A packet that cannot go on the wire at once.
pub struct Arrival<'a> {
    /// The port that it is to leave by.
    pub port: Port,
    /// How it came in, unless the node has made it.
    pub ingress: Option<Ingress>,
    pub(super) envelope: Envelope,
    pub(super) transmitter: &'a Transmitter,
    pub(super) queue: &'a mut ClassQueue,
    pub(super) store: &'a mut Store,
}

impl Arrival<'_> {
    /// Its envelope.
    #[inline(always)]
    pub fn envelope(&self) -> Envelope {
        self.envelope
    }

    /// The packets of its class that wait at the port.
    #[inline(always)]
    pub fn packets_ahead(&self) -> u64 {
        self.queue.packets.into()
    }

    /// Their bytes.
    #[inline(always)]
    pub fn bytes_ahead(&self) -> Bytes {
        Bytes(self.queue.bytes)
    }

    /// Its port's present rate.
    #[inline]
    pub fn rate(&self) -> Rate {
        self.transmitter.rate()
    }

    /// Makes it change places with the last packet of its queue, if they are alike to the buffer. Says whether it did.
    ///
    /// That packet is then the one that arrives. Neither must be charged to a neighbour.
    pub fn displace_last(&mut self) -> bool {
        self.store.swap_with_last(self.queue, &mut self.envelope)
    }

    /// Its message, if that is an `M`.
    #[inline]
    pub fn message<M: 'static>(&mut self) -> Option<&mut M> {
        self.store.arriving().payload.get_mut()
    }
}

/// How a packet is taken into the buffer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Admission {
    /// No neighbour answers for it.
    Uncharged,
    /// It is charged to the port that it came in by.
    Charged,
    /// Likewise, and the neighbour there must now pause its class.
    ChargedAndPaused,
}

/// A packet that leaves its queue.
#[derive(Clone, Copy)]
pub struct Departure {
    /// Its port.
    pub port: Port,
    /// That port's present rate.
    pub rate: Rate,
    /// The bytes of its class that still wait there.
    pub bytes_behind: Bytes,
}

/// Decides which packets a node's buffer takes, marks and sends next, and when neighbours must pause.
///
/// Each port has a FIFO for each class. The calls are dispatched statically.
pub trait BufferPolicy: Send + 'static {
    /// May cut a packet down before it is admitted, and then returns its new envelope. If not, it must undo any displacing.
    fn trim(&mut self, _arrival: &mut Arrival) -> Option<Envelope> {
        None
    }

    /// Takes a packet, or gives the cause of its drop.
    fn admit(&mut self, arrival: &Arrival) -> Result<Admission, &'static str>;

    /// May charge a packet that the node holds outside its queues. If so, `release` is called for it.
    fn hold(&mut self, _size: Bytes, _ingress: Ingress) -> Admission {
        Admission::Uncharged
    }

    /// Chooses among the classes of a port that may send, which are a bit each, unless its queue schedules them.
    fn next_class(&mut self, _port: Port, ready: u8) -> u8 {
        ready.ilog2() as u8
    }

    /// Whether `marks` is worth asking, with so many bytes of its class behind a packet.
    fn may_mark(&self, _bytes_behind: Bytes) -> bool {
        true
    }

    /// Whether a departing packet that can be marked is.
    fn marks(&mut self, _departure: Departure) -> bool {
        false
    }

    /// Gives a packet's room back. Returns whether the neighbour that it was charged to may go on now.
    fn release(&mut self, size: Bytes, charged_to: Option<Ingress>) -> bool;
}

/// The policy of a node that only obeys pauses.
pub(super) struct NoSharedBuffer;

impl BufferPolicy for NoSharedBuffer {
    #[inline(always)]
    fn may_mark(&self, _: Bytes) -> bool {
        false
    }

    #[inline(always)]
    fn admit(&mut self, _: &Arrival) -> Result<Admission, &'static str> {
        Ok(Admission::Uncharged)
    }

    #[inline(always)]
    fn release(&mut self, _: Bytes, _: Option<Ingress>) -> bool {
        false
    }
}

/// A [`BufferPolicy`] of any type.
pub struct AnyBufferPolicy(pub(super) Box<dyn ErasedPolicy>);

impl AnyBufferPolicy {
    /// Wraps a policy.
    pub fn new(policy: impl BufferPolicy) -> Self {
        Self(Box::new(policy))
    }
}

/// The loops of the queues, each compiled for one policy.
pub(super) trait ErasedPolicy: BufferPolicy + Any {
    fn pass_on(
        &mut self,
        queues: &mut Queues,
        transit: Transit,
        ports: &mut [PortState],
        kernel: &mut Kernel,
    );
    fn enqueue(
        &mut self,
        queues: &mut Queues,
        port: usize,
        envelope: Envelope,
        ports: &mut [PortState],
        kernel: &mut Kernel,
    );
    fn depart_until(
        &mut self,
        queues: &mut Queues,
        until: Time,
        ports: &mut [PortState],
        kernel: &mut Kernel,
    );
}

impl<P: BufferPolicy> ErasedPolicy for P {
    fn pass_on(
        &mut self,
        queues: &mut Queues,
        transit: Transit,
        ports: &mut [PortState],
        kernel: &mut Kernel,
    ) {
        queues.pass_on(self, transit, ports, kernel);
    }

    fn enqueue(
        &mut self,
        queues: &mut Queues,
        port: usize,
        envelope: Envelope,
        ports: &mut [PortState],
        kernel: &mut Kernel,
    ) {
        let ingress = Ingress::of_packet_in_hand(kernel);
        queues.enqueue(self, port, envelope, ingress, ports, kernel);
    }

    #[inline(never)]
    fn depart_until(
        &mut self,
        queues: &mut Queues,
        until: Time,
        ports: &mut [PortState],
        kernel: &mut Kernel,
    ) {
        queues.depart_until(self, until, ports, kernel);
    }
}
