//! UDP in bursts.

use crate::host::flow::Flow;
use crate::transport::AnyEndpoint;
use crate::transport::udp::{Sink, Source};
use crate::transport::{End, Transport, Udp};
use paceline_core::random::Stream;
use paceline_core::units::{Invalid, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The usual shape for traffic that is to be self-similar: the mean is finite and the variance is not.
const PARETO_SHAPE: f64 = 1.5;

/// How the lengths of periods are spread.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Spread {
    /// All are equal.
    Constant,
    /// They are exponential.
    #[default]
    Exponential,
    /// They are heavy-tailed: Pareto with shape 1.5.
    Pareto,
}

/// When an [`OnOff`] flow sends.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
pub struct Periods {
    /// The mean length of a burst. A flow begins with one.
    pub on: Time,
    /// The mean length of a pause.
    pub off: Time,
    /// How the lengths are spread.
    #[serde(default)]
    pub periods: Spread,
}

/// A UDP stream that runs only during bursts.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
pub struct OnOff(pub Udp, pub Periods);

impl Spread {
    fn draw(self, mean: Time, stream: &mut Stream) -> Time {
        match self {
            Self::Constant => mean,
            Self::Exponential => stream.exponential(mean),
            Self::Pareto => mean.scale(
                (1.0 - 1.0 / PARETO_SHAPE) * libm::exp(stream.unit_exponential() / PARETO_SHAPE),
            ),
        }
    }
}

impl OnOff {
    /// Checks the settings.
    pub fn check(&self) -> Result<(), Invalid> {
        let Self(udp, periods) = self;
        udp.check()?;
        Invalid::unless(
            periods.on > udp.rate.time_for(udp.packet_size) / 100,
            "on",
            "be at least a hundredth of the gap between packets",
        )
    }
}

impl Transport for OnOff {
    fn open(&self, flow: &Flow, end: End, mut stream: Stream) -> Box<dyn AnyEndpoint> {
        if end == End::Receiver {
            return Box::new(Sink);
        }
        let Self(udp, Periods { on, off, periods }) = *self;
        let packets = udp.schedule(flow.start, Stream::from_hash(stream.below(u64::MAX)));
        // The stream's own clock stands still during pauses.
        let mut burst_ends = flow.start.saturating_add(periods.draw(on, &mut stream));
        let mut paused = Time::ZERO;
        let delayed = packets.map(move |(time, size)| {
            while time >= burst_ends && burst_ends != Time::NEVER {
                paused = paused.saturating_add(periods.draw(off, &mut stream));
                burst_ends = burst_ends.saturating_add(periods.draw(on, &mut stream));
            }
            (time.saturating_add(paused), size)
        });
        Source::boxed(delayed, false, flow)
    }

    fn ends(&self, flow: &Flow) -> bool {
        self.0.ends(flow)
    }

    fn is_reliable(&self) -> bool {
        false
    }

    fn demands(&self) -> crate::transport::Demands {
        self.0.demands()
    }

    fn is_two_way(&self) -> bool {
        false
    }
}
