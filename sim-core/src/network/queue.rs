//! Queue disciplines: the trait that they implement, and the plain FIFO.

use crate::messages::Envelope;
use crate::network::packet_store::{PacketIndex, PacketStore};
use crate::random::Stream;
use crate::stats::counters::Counters;
use crate::units::{Amount, Bytes, Invalid, Rate, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;

/// A packet in a queue. It must leave through [`Queue::dequeue`] or [`QueueContext::drop`].
#[must_use = "a frame must be kept, or dropped through the queue's context"]
pub struct Frame {
    pub(crate) arrived: Time,
    pub(crate) envelope: Envelope,
    /// The message stays with the port, so that a frame is quick to move.
    pub(crate) stored: PacketIndex,
}

impl Frame {
    /// Its size, flow, class and ECN field.
    #[inline]
    pub fn envelope(&self) -> Envelope {
        self.envelope
    }

    /// Its size.
    #[inline]
    pub fn size(&self) -> Bytes {
        self.envelope.size()
    }

    /// When it reached the port.
    #[inline]
    pub fn arrived(&self) -> Time {
        self.arrived
    }
}

/// A queue discipline: decides which packets wait at a port, and which goes next.
#[expect(private_bounds, reason = "only a port may drive a queue")]
pub trait Queue: Send + ErasedQueue {
    /// A packet arrives. Keep it, or pass it to [`QueueContext::drop`].
    fn enqueue(&mut self, frame: Frame, cx: &mut QueueContext);

    /// The wire is free: return the packet to send.
    ///
    /// To hold packets back, call [`QueueContext::retry_at`] and return `None`.
    fn dequeue(&mut self, cx: &mut QueueContext) -> Option<Frame>;

    /// Whether such a packet would fit. A host holds its own RoCE and NDP packets back while it would not.
    fn has_room(&self, _envelope: Envelope, _cx: &QueueContext) -> bool {
        true
    }

    /// Whether TCP should use ECN for its sake. A queue that never marks, or was not told to, says no.
    fn offers_ecn(&self) -> bool {
        true
    }

    /// The length above which it marks, if it has one that a steered run may change.
    fn ecn_threshold(&mut self) -> Option<&mut Amount> {
        None
    }

    /// The same queue in the form that can share a buffer and be paused, if it has one.
    fn class_queues(&self) -> Option<ClassQueues> {
        None
    }

    /// How it shares its link among classes, if that is all that it does. It can then be at flow level.
    fn class_shares(&self) -> Option<ClassShares> {
        None
    }

    /// Checks the parameters, once they have been read from a scenario.
    fn check(&self) -> Result<(), Invalid> {
        Ok(())
    }
}

/// A packet that a queue has let go. Unlike a frame, it fits in registers.
pub(crate) struct Dequeued {
    pub envelope: Envelope,
    pub stored: PacketIndex,
}

/// What a port asks of its queue, compiled for each type of queue.
pub(crate) trait ErasedQueue {
    /// Hands it an arriving packet, and asks for the next to send if the wire is free.
    fn offer(
        &mut self,
        envelope: Envelope,
        stored: PacketIndex,
        cx: &mut QueueContext,
    ) -> Option<Dequeued>;
    fn take_next(&mut self, cx: &mut QueueContext) -> Option<Dequeued>;
}

impl<Q: Queue> ErasedQueue for Q {
    fn offer(
        &mut self,
        envelope: Envelope,
        stored: PacketIndex,
        cx: &mut QueueContext,
    ) -> Option<Dequeued> {
        let frame = Frame {
            arrived: cx.now,
            envelope,
            stored,
        };
        self.enqueue(frame, cx);
        cx.packets += 1;
        cx.bytes += envelope.size().0 as i64;
        cx.retry_at = Time::NEVER;
        (cx.wire_is_idle && cx.packets > 0).then(|| self.take_next(cx))?
    }

    #[inline(always)]
    fn take_next(&mut self, cx: &mut QueueContext) -> Option<Dequeued> {
        let Frame {
            envelope, stored, ..
        } = self.dequeue(cx)?;
        cx.packets -= 1;
        cx.bytes -= envelope.size().0 as i64;
        Some(Dequeued { envelope, stored })
    }
}

/// A FIFO for each class, which is the form that a queue takes where it shares a buffer or can be paused.
pub struct ClassQueues {
    /// The most that may wait. Without it, that is left to the shared buffer, or else is the default.
    pub limit: Option<Amount>,
    /// Mark an arriving packet above this length.
    pub ecn: Option<Amount>,
    /// Whether those hold for each class, or for all together.
    pub is_per_class: bool,
    /// What chooses among the classes. Without it the node's buffer does, by default the highest.
    pub scheduler: Option<Box<dyn ClassScheduler>>,
}

/// How classes that all have packets share a link.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ClassShares {
    /// A class gets only what those of a higher priority leave.
    pub priorities: [u8; Envelope::CLASSES as usize],
    /// Those of one priority share in proportion to these, which are above zero.
    pub weights: [u16; Envelope::CLASSES as usize],
}

impl ClassShares {
    /// The highest class goes first.
    pub const STRICT: Self = Self {
        priorities: [0, 1, 2, 3, 4, 5, 6, 7],
        weights: [1; _],
    };
}

/// Chooses the class that a port sends next.
pub trait ClassScheduler: Send {
    /// `first_size` gives the size of a class's first packet, if it has one and is not paused. Some class has.
    fn next_class(&mut self, first_size: &dyn Fn(u8) -> Option<Bytes>) -> u8;
}

/// What a [`Queue`] can see and do at its port.
pub struct QueueContext<'a> {
    pub(crate) now: Time,
    pub(crate) rate: Rate,
    pub(crate) wire_is_idle: bool,
    pub(crate) retry_at: Time,
    pub(crate) stream: &'a mut Stream,
    pub(crate) counters: &'a mut Counters,
    pub(crate) store: &'a mut PacketStore,
    /// The arriving packet is not counted here until `enqueue` returns.
    pub(crate) packets: i32,
    pub(crate) bytes: i64,
}

impl QueueContext<'_> {
    /// The simulated time.
    #[inline]
    pub fn now(&self) -> Time {
        self.now
    }

    /// The link's rate.
    #[inline]
    pub fn rate(&self) -> Rate {
        self.rate
    }

    /// How many packets wait at the port, without the one that is arriving.
    #[inline]
    pub fn packets(&self) -> u64 {
        self.packets.max(0) as u64
    }

    /// How many bytes wait at the port, without the packet that is arriving.
    #[inline]
    pub fn bytes(&self) -> Bytes {
        Bytes(self.bytes.max(0) as u64)
    }

    /// Whether nothing waits and nothing is being sent, so that an arrival need not wait at all.
    #[inline]
    pub fn is_idle(&self) -> bool {
        self.wire_is_idle && self.packets == 0
    }

    /// Whether one more packet of `size` would take what waits at the port above `limit`.
    #[inline]
    pub fn would_exceed(&self, limit: Amount, size: Bytes) -> bool {
        !self.is_idle() && limit.is_exceeded_by(self.packets() + 1, self.bytes().0 + size.0)
    }

    /// Does with a packet what a FIFO would in which so much waits. Returns it, unless it is dropped.
    #[inline(always)]
    pub fn admit(
        &mut self,
        mut frame: Frame,
        fifo: Fifo,
        packets: u64,
        bytes: Bytes,
    ) -> Option<Frame> {
        match if self.is_idle() {
            Ok(false)
        } else {
            fifo.admit(packets + 1, bytes.0 + frame.size().0)
        } {
            Ok(false) => {}
            Ok(true) => _ = self.mark(&mut frame),
            Err(cause) => {
                self.drop(frame, cause);
                return None;
            }
        }
        Some(frame)
    }

    /// The port's own random stream.
    pub fn rng(&mut self) -> &mut Stream {
        self.stream
    }

    /// Drops a packet, which the results count under `cause`.
    #[inline]
    pub fn drop(&mut self, frame: Frame, cause: &'static str) {
        self.packets -= 1;
        self.bytes -= frame.size().0 as i64;
        self.store.dropped.push((frame.stored, cause));
        self.store.waited_in_vain.add(1, self.now - frame.arrived);
    }

    /// Sets a packet's ECN mark, or returns `false` if its sender would not notice one.
    #[inline]
    pub fn mark(&mut self, frame: &mut Frame) -> bool {
        let marked = frame.envelope.mark_if(true);
        self.counters.marks += u64::from(marked);
        marked
    }

    /// Asks for another call of [`Queue::dequeue`] at a later time.
    pub fn retry_at(&mut self, time: Time) {
        assert!(
            time > self.now,
            "a queue asked to be tried again at {time}, which is not in the future"
        );
        self.retry_at = self.retry_at.min(time);
    }
}

/// First in, first out; what does not fit is dropped.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Fifo {
    /// The most that may wait, not counting the packet on the wire.
    pub limit: Amount,
    /// Mark an arriving packet that takes the queue above this length.
    pub ecn: Option<Amount>,
}

impl Fifo {
    /// The cause under which a packet that finds a queue full is counted.
    pub const FULL: &str = "queue_full";
    /// The limit of a queue for which none is given.
    pub const DEFAULT_LIMIT: Amount = Amount::Packets(1_000);

    /// Whether to mark a packet with which so much would wait, or else the cause of its drop.
    #[inline]
    pub fn admit(self, packets: u64, bytes: u64) -> Result<bool, &'static str> {
        if self.limit.is_exceeded_by(packets, bytes) {
            return Err(Self::FULL);
        }
        Ok(self
            .ecn
            .is_some_and(|threshold| threshold.is_exceeded_by(packets, bytes)))
    }
}

impl Default for Fifo {
    fn default() -> Self {
        Self {
            limit: Self::DEFAULT_LIMIT,
            ecn: None,
        }
    }
}

struct FifoQueue(Fifo, VecDeque<Frame>);

impl Queue for FifoQueue {
    fn enqueue(&mut self, frame: Frame, cx: &mut QueueContext) {
        if let Some(frame) = cx.admit(frame, self.0, cx.packets(), cx.bytes()) {
            self.1.push_back(frame);
        }
    }

    fn dequeue(&mut self, _: &mut QueueContext) -> Option<Frame> {
        self.1.pop_front()
    }

    fn has_room(&self, envelope: Envelope, cx: &QueueContext) -> bool {
        !cx.would_exceed(self.0.limit, envelope.size())
    }

    fn offers_ecn(&self) -> bool {
        self.0.ecn.is_some()
    }

    fn ecn_threshold(&mut self) -> Option<&mut Amount> {
        self.0.ecn.as_mut()
    }
}

/// The kind of queue that a link has. Each port gets a queue of its own from it.
#[derive(Clone)]
pub enum Discipline {
    /// A plain FIFO. Its port knows when a packet will leave as it arrives, which saves an event.
    Fifo(Fifo),
    /// A FIFO with this ECN threshold whose limit is left open: that of a shared buffer, or else the default.
    OpenFifo(Option<Amount>),
    /// Any other queue.
    Other(Arc<dyn Fn() -> Box<dyn Queue> + Send + Sync>),
}

impl Discipline {
    /// The discipline whose queues `make` builds.
    pub fn new<Q: Queue + 'static>(make: impl Fn() -> Q + Send + Sync + 'static) -> Self {
        Self::Other(Arc::new(move || Box::new(make())))
    }

    /// A new, empty queue.
    pub fn build(&self) -> Box<dyn Queue> {
        match self {
            Self::Fifo(fifo) => Box::new(FifoQueue(*fifo, VecDeque::new())),
            Self::OpenFifo(ecn) => Self::Fifo(Fifo {
                ecn: *ecn,
                ..Fifo::default()
            })
            .build(),
            Self::Other(make) => make(),
        }
    }

    /// Its settings, if it is a FIFO.
    pub fn fifo(&self) -> Option<Fifo> {
        match *self {
            Self::Fifo(fifo) => Some(fifo),
            Self::OpenFifo(ecn) => Some(Fifo {
                ecn,
                ..Fifo::default()
            }),
            Self::Other(_) => None,
        }
    }

    /// How it shares its link among classes, if it is no FIFO and does nothing else.
    pub fn class_shares(&self) -> Option<ClassShares> {
        match self {
            Self::Other(make) => make().class_shares(),
            _ => None,
        }
    }

    /// The form that it takes where it shares a buffer or can be paused, if it has one.
    pub fn class_queues(&self) -> Option<ClassQueues> {
        let of_fifo = |limit, ecn| ClassQueues {
            limit,
            ecn,
            is_per_class: false,
            scheduler: None,
        };
        match self {
            Self::Fifo(fifo) => Some(of_fifo(Some(fifo.limit), fifo.ecn)),
            Self::OpenFifo(ecn) => Some(of_fifo(None, *ecn)),
            Self::Other(make) => make().class_queues(),
        }
    }
}

impl Default for Discipline {
    fn default() -> Self {
        Self::OpenFifo(None)
    }
}

impl From<Fifo> for Discipline {
    fn from(fifo: Fifo) -> Self {
        Self::Fifo(fifo)
    }
}

impl fmt::Debug for Discipline {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.fifo() {
            Some(fifo) => fifo.fmt(f),
            None => f.write_str("Other"),
        }
    }
}
