//! What a link is like, in one direction, and how that changes during a run.

use crate::network::Discipline;
use crate::units::{Bytes, Fraction, Rate, Time};
use std::num::NonZeroU64;
use std::sync::Arc;

/// The size of a pause frame.
pub const PAUSE_FRAME: Bytes = Bytes(64);

/// How a link loses packets.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Loss {
    /// It loses none.
    #[default]
    None,
    /// Each packet is lost with this probability.
    Random(Fraction),
    /// Every n-th packet is lost.
    Every(NonZeroU64),
    /// The Gilbert-Elliott model: a good and a bad state, each with its own loss.
    Burst {
        /// The chance, for each packet, that the good state turns bad.
        enter: Fraction,
        /// The chance, for each packet, that the bad state turns good.
        leave: Fraction,
        /// The loss in the good state.
        good: Fraction,
        /// The loss in the bad state.
        bad: Fraction,
    },
}

impl From<Fraction> for Loss {
    /// A chance of zero is no loss, which keeps the wire on the fast path.
    fn from(chance: Fraction) -> Self {
        if chance == Fraction::default() {
            Self::None
        } else {
            Self::Random(chance)
        }
    }
}

/// Instants at each of which a link may deliver [`Trace::GRANT`] bytes. It repeats after its last.
#[derive(Debug, PartialEq)]
pub struct Trace(Vec<Time>);

impl Trace {
    /// The bytes that each instant lets through.
    pub const GRANT: Bytes = Bytes(1500);

    /// A trace, if the instants are in order and the last is above zero.
    pub fn new(instants: Vec<Time>) -> Option<Self> {
        (instants.is_sorted() && instants.last() > Some(&Time::ZERO)).then_some(Self(instants))
    }

    fn period(&self) -> Time {
        self.0[self.0.len() - 1]
    }

    /// When the grant with this number comes.
    pub(crate) fn instant(&self, grant: u64) -> Time {
        let length = self.0.len() as u64;
        self.period() * (grant / length) + self.0[(grant % length) as usize]
    }

    /// How many grants come before `time`.
    pub(crate) fn grants_before(&self, time: Time) -> u64 {
        let rounds = time.as_picos().saturating_sub(1) / self.period().as_picos();
        let rest = time - self.period() * rounds;
        rounds * self.0.len() as u64 + self.0.partition_point(|&instant| instant < rest) as u64
    }
}

/// How fast a link sends.
#[derive(Clone, Debug, PartialEq)]
pub enum Capacity {
    /// At a steady rate.
    Rate(Rate),
    /// At the instants of a trace.
    Trace(Arc<Trace>),
}

impl Capacity {
    /// The rate, or a trace's mean rate.
    pub fn mean_rate(&self) -> Rate {
        match self {
            Self::Rate(rate) => *rate,
            Self::Trace(trace) => {
                let bits = trace.0.len() as f64 * Trace::GRANT.0 as f64 * 8.0;
                Rate::from_bps((bits / trace.period().as_secs_f64()) as u64)
            }
        }
    }
}

/// The state of a link in one direction at one time.
#[derive(Clone, Debug, PartialEq)]
pub struct Wire {
    /// How fast it sends.
    pub capacity: Capacity,
    /// How long a bit takes to cross.
    pub latency: Time,
    /// The most that is added to the latency, uniformly at random. Packets may overtake each other.
    pub jitter: Time,
    /// How it loses packets.
    pub loss: Loss,
    /// Whether it works.
    pub up: bool,
}

/// A wire's new state, from a time on.
#[derive(Clone, Debug)]
pub struct Change {
    /// When it takes effect.
    pub at: Time,
    /// The whole state from then.
    pub wire: Wire,
}

/// One direction of a link: a queue in front of a wire.
#[derive(Clone, Debug)]
pub struct Link {
    /// The wire at the start of the run.
    pub wire: Wire,
    /// Bytes that each packet takes on the wire beyond its own size.
    pub overhead: Bytes,
    /// The queue.
    pub queue: Discipline,
    /// Later states of the wire, in order of time.
    pub changes: Vec<Change>,
}

impl Link {
    /// A link that loses nothing, with a FIFO queue of 1,000 packets.
    pub fn new(rate: Rate, latency: Time) -> Self {
        let wire = Wire {
            capacity: Capacity::Rate(rate),
            latency,
            jitter: Time::ZERO,
            loss: Loss::None,
            up: true,
        };
        Self {
            wire,
            overhead: Bytes(0),
            queue: Discipline::default(),
            changes: Vec::new(),
        }
    }

    /// The same link behind another queue.
    pub fn with_queue(self, queue: impl Into<Discipline>) -> Self {
        Self {
            queue: queue.into(),
            ..self
        }
    }

    /// The state of the wire at a time.
    pub fn wire_at(&self, time: Time) -> &Wire {
        let changes = &self.changes[..self.changes.partition_point(|change| change.at <= time)];
        changes.last().map_or(&self.wire, |change| &change.wire)
    }

    /// Every state that the wire has, in order of time.
    pub fn wires(&self) -> impl Iterator<Item = &Wire> {
        [&self.wire]
            .into_iter()
            .chain(self.changes.iter().map(|change| &change.wire))
    }

    /// The time of the first change after a time, or [`Time::NEVER`].
    pub fn next_change(&self, after: Time) -> Time {
        self.changes
            .get(self.changes.partition_point(|change| change.at <= after))
            .map_or(Time::NEVER, |change| change.at)
    }

    /// The bytes that it could send in a period, if it were always up.
    pub fn bytes_in(&self, period: std::ops::Range<Time>) -> f64 {
        let next = |&time: &Time| Some(self.next_change(time)).filter(|&next| next < period.end);
        let bytes = |time: Time| {
            let length = self.next_change(time).min(period.end).saturating_sub(time);
            self.wire_at(time).capacity.mean_rate().as_bps() as f64 / 8.0 * length.as_secs_f64()
        };
        std::iter::successors(Some(period.start), next)
            .map(bytes)
            .sum()
    }

    /// Changes the wire from a time on: `edit` is applied to its state then, and to each later state.
    pub fn change(&mut self, at: Time, edit: impl Fn(&mut Wire)) {
        self.change_during(at..Time::NEVER, edit);
    }

    /// The same for a period only, which is endless or ends with one of its changes.
    pub fn change_during(&mut self, period: std::ops::Range<Time>, edit: impl Fn(&mut Wire)) {
        let index = self.changes.partition_point(|it| it.at < period.start);
        if self
            .changes
            .get(index)
            .is_none_or(|it| it.at != period.start)
        {
            let at = period.start;
            let wire = self.wire_at(at).clone();
            self.changes.insert(index, Change { at, wire });
        }
        let later = self.changes[index..].iter_mut();
        for change in later.take_while(|change| change.at < period.end) {
            edit(&mut change.wire);
        }
    }

    /// When one setting of the wire next changes after a time, or [`Time::NEVER`].
    pub fn next_change_of<T: PartialEq>(&self, setting: impl Fn(&Wire) -> T, after: Time) -> Time {
        let present = setting(self.wire_at(after));
        let later = &self.changes[self.changes.partition_point(|change| change.at <= after)..];
        let next = later.iter().find(|change| setting(&change.wire) != present);
        next.map_or(Time::NEVER, |change| change.at)
    }

    /// The same link without the changes that others have replaced before a time.
    pub fn as_of(&self, time: Time) -> Self {
        let past = self.changes.partition_point(|change| change.at < time);
        Self {
            wire: self.wire.clone(),
            overhead: self.overhead,
            queue: self.queue.clone(),
            changes: self.changes[past.saturating_sub(1)..].to_vec(),
        }
    }

    /// Whether it works at one rate for the whole run.
    pub(crate) fn is_steady(&self) -> bool {
        self.changes.is_empty() && self.wire.up && matches!(self.wire.capacity, Capacity::Rate(_))
    }

    /// The least time that a message of a size or more, or a pause frame, takes to cross at any time in the run.
    pub fn least_delay(&self, smallest: Bytes) -> Time {
        let on_wire = match smallest {
            Bytes(0) => smallest,
            _ => Bytes(smallest.0.saturating_add(self.overhead.0)).min(PAUSE_FRAME),
        };
        let delay = |wire: &Wire| match wire.capacity {
            Capacity::Rate(rate) => wire.latency.saturating_add(rate.time_for(on_wire)),
            Capacity::Trace(_) => wire.latency,
        };
        self.wires()
            .map(delay)
            .fold(Time::NEVER, Time::min)
            .max(Time::TICK)
    }
}

/// What a port writes into a packet that asks for in-band telemetry.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Hop {
    /// The node and its port.
    pub at: (crate::units::NodeId, crate::units::Port),
    /// When the figures were taken.
    pub time: Time,
    /// All that the port had sent by then, the link's overhead included.
    pub sent: Bytes,
    /// What was waiting.
    pub queued: Bytes,
    /// The link's rate.
    pub rate: Rate,
}
