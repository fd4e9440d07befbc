//! The cloud: any node reaches any other, with nothing stored for each pair.

use crate::random::Stream;
use crate::units::{Bytes, Fraction, Rate, Time};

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
        Self {
            latency,
            loss: Fraction::default(),
            upload: None,
            download: None,
            buffer: None,
        }
    }
}
