//! The cloud: any node reaches any other, with nothing stored for each pair.

use crate::event::{Event, Kind, Origin};
use crate::kernel::Kernel;
use crate::port::Line;
use crate::{Bytes, Cut, Fifo, Fraction, Rate, Stream, Time};

/// A random delay with a floor.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Delay {
    /// Always the same.
    Constant(Time),
    /// Uniform between two times.
    Uniform {
        /// The least.
        min: Time,
        /// The most.
        max: Time,
    },
    /// A floor plus an exponential time.
    Exponential {
        /// The floor.
        min: Time,
        /// The mean of the whole delay.
        mean: Time,
    },
    /// A floor plus a log-normal time.
    LogNormal {
        /// The floor.
        min: Time,
        /// The median of the whole delay.
        median: Time,
        /// The standard deviation of the logarithm of the part above the floor.
        sigma: f64,
    },
}

impl Delay {
    /// The floor.
    pub fn least(self) -> Time {
        match self {
            Self::Constant(min)
            | Self::Uniform { min, .. }
            | Self::Exponential { min, .. }
            | Self::LogNormal { min, .. } => min,
        }
    }

    /// Draws one delay.
    #[inline]
    pub fn sample(self, stream: &mut Stream) -> Time {
        match self {
            Self::Constant(delay) => delay,
            Self::Uniform { min, max } => stream.between(min, max),
            Self::Exponential { min, mean } => min + stream.exponential(mean - min),
            Self::LogNormal { min, median, sigma } => {
                min + (median - min).scale(libm::exp(sigma * stream.normal()))
            }
        }
    }
}

/// A network in which every node can send to every other.
#[derive(Clone, Debug)]
pub struct Cloud {
    /// How long a message takes, drawn anew for each; messages may overtake each other.
    pub latency: Delay,
    /// The chance that a message is lost.
    pub loss: Fraction,
    /// The rate at which each node can send.
    pub upload: Option<Rate>,
    /// The rate at which each node can receive.
    pub download: Option<Rate>,
    /// A message that finds more than this waiting for either of those is dropped.
    pub buffer: Option<Bytes>,
}

impl Cloud {
    /// A cloud with no loss and no limit on rates.
    pub fn new(latency: Delay) -> Self {
        Self { latency, loss: Fraction::default(), upload: None, download: None, buffer: None }
    }

    /// Passes a message through an access link, and returns when it is through.
    fn pass(&self, line: &mut Option<Line>, size: Bytes, now: Time) -> Option<Time> {
        let Some(line) = line else { return Some(now) };
        if self.buffer.is_some_and(|buffer| line.free_at.saturating_sub(now) > line.rate.time_for(buffer)) {
            return None;
        }
        line.occupy(line.free_at.max(now), size.0);
        Some(line.free_at)
    }
}

/// A node's place in the cloud.
pub(crate) struct Attachment {
    stream: Stream,
    /// Up and down, where either has a rate.
    access: Option<Box<[Option<Line>; 2]>>,
}

impl Attachment {
    pub fn new(cloud: Option<&Cloud>, stream: Stream) -> Self {
        let rates = cloud.map(|cloud| [cloud.upload, cloud.download]).filter(|rates| *rates != [None, None]);
        Self { stream, access: rates.map(|rates| Box::new(rates.map(|rate| rate.map(Line::new)))) }
    }

    pub fn upload(&self) -> Option<&Line> {
        self.access.as_ref()?[0].as_ref()
    }

    /// Sends `event`, of which only the receiver, the envelope and the payload are set. `delay` adds to its latency.
    #[inline]
    pub fn send(&mut self, mut event: Event, delay: Time, kernel: &mut Kernel) {
        let (now, sender) = (kernel.now, kernel.node);
        let Some(cloud) = &kernel.world.topology.cloud else { return };
        let left = self
            .access
            .as_mut()
            .map_or(Some(now), |access| cloud.pass(&mut access[0], event.envelope.size(), now));
        let Some(left) = left else { return kernel.count_drop(Fifo::FULL, event.envelope, now) };
        kernel.tally.hops += 1;
        if cloud.loss != Fraction::default() && self.stream.chance(cloud.loss) {
            return kernel.count_drop("link_loss", event.envelope, now);
        }
        event.time = left + delay + cloud.latency.sample(&mut self.stream).max(Time::TICK);
        if kernel.world.topology.cuts.iter().any(|cut| cut.stops(sender, event.to, left, event.time)) {
            return kernel.count_drop(Cut::CAUSE, event.envelope, now);
        }
        event.origin =
            Origin::new(if cloud.download.is_some() { Kind::Access } else { Kind::Cloud }, sender.0);
        kernel.schedule_soon(event);
    }

    /// Takes a message that has crossed the cloud down the node's access link.
    pub fn receive(&mut self, mut event: Event, kernel: &mut Kernel) {
        let (Some(cloud), Some(access)) = (&kernel.world.topology.cloud, &mut self.access) else { return };
        let Some(time) = cloud.pass(&mut access[1], event.envelope.size(), kernel.now) else {
            return kernel.count_drop(Fifo::FULL, event.envelope, kernel.now);
        };
        (event.time, event.origin) = (time, Origin::new(Kind::Cloud, event.origin.source()));
        kernel.schedule(event);
    }
}
