//! What can befall a packet on the wire: loss, jitter, and an outage before it arrives.

use crate::network::{Loss, Wire};
use crate::random::Stream;
use crate::units::Time;

pub(super) const LINK_DOWN: &str = "link_down";

/// When a packet is lost, and why.
#[derive(Clone, Copy)]
pub(super) struct Lost {
    pub time: Time,
    pub cause: &'static str,
}

pub(super) struct Impairments {
    pub loss: Loss,
    pub jitter: Time,
    /// When the link next goes down.
    pub outage: Time,
    stream: Stream,
    since_loss: u64,
    in_burst: bool,
}

impl Impairments {
    /// The purpose by which its random stream is named.
    pub const STREAM: &str = "wire";

    pub fn new(wire: &Wire, stream: Stream) -> Self {
        Self {
            loss: wire.loss,
            jitter: wire.jitter,
            outage: Time::NEVER,
            stream,
            since_loss: 0,
            in_burst: false,
        }
    }

    /// When a packet that is `due` then really arrives, or when and why it is lost.
    #[inline(never)]
    pub fn cross(&mut self, start: Time, due: Time) -> Result<Time, Lost> {
        if self.loses() {
            return Err(Lost {
                time: start,
                cause: "link_loss",
            });
        }
        let arrival = if self.jitter == Time::ZERO {
            due
        } else {
            self.stream.between(due, due + self.jitter)
        };
        if arrival > self.outage {
            Err(Lost {
                time: self.outage,
                cause: LINK_DOWN,
            })
        } else {
            Ok(arrival)
        }
    }

    fn loses(&mut self) -> bool {
        match self.loss {
            Loss::None => false,
            Loss::Random(probability) => self.stream.chance(probability),
            Loss::Every(period) => {
                self.since_loss = if self.since_loss + 1 >= period.get() {
                    0
                } else {
                    self.since_loss + 1
                };
                self.since_loss == 0
            }
            Loss::Burst {
                enter,
                leave,
                good,
                bad,
            } => {
                self.in_burst ^= self
                    .stream
                    .chance(if self.in_burst { leave } else { enter });
                self.stream.chance(if self.in_burst { bad } else { good })
            }
        }
    }
}
