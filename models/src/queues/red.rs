//! Random early detection (Floyd and Jacobson), with the gentle ramp above its upper threshold.

use super::list::PacketList;
use super::{DEFAULT_LIMIT, mark_or_drop};
use paceline_core::messages::Envelope;
use paceline_core::network::{Fifo, Frame, Queue, QueueContext};
use paceline_core::units::{Amount, Bytes, Fraction, Invalid, Time};
use schemars::JsonSchema;
use serde::Deserialize;

/// The average decays over idle time as if packets of this size had found the queue empty.
const TYPICAL_BITS: f64 = 8.0 * 1_500.0;
/// An average below this many packets, or bytes, is not worth the time that its decay takes.
const NEGLIGIBLE: f64 = 0.1;

/// RED: drops arriving packets at random, more often as the average queue grows.
#[derive(Deserialize, JsonSchema)]
#[serde(default)]
pub struct Red {
    /// The most that may wait.
    pub limit: Amount,
    /// The average length at which dropping begins.
    pub min: Amount,
    /// The average length at which it reaches `probability`, in the same unit.
    pub max: Amount,
    /// The chance of a drop at `max`.
    pub probability: Fraction,
    /// The weight of each arrival in the average.
    pub weight: Fraction,
    /// Rise to certainty between `max` and twice that, and not at once.
    pub gentle: bool,
    /// Mark packets in place of dropping them, where their senders would notice.
    pub ecn: bool,
    /// With `ecn`, drop and do not mark where the chance has reached certainty, as ns-3 does and Linux can.
    pub hard_drop: bool,
    #[serde(skip)]
    list: PacketList,
    #[serde(skip)]
    average: f64,
    /// Packets since the last drop.
    #[serde(skip)]
    count: u32,
    #[serde(skip)]
    idle_from: Time,
}

impl Default for Red {
    fn default() -> Self {
        Self {
            limit: DEFAULT_LIMIT,
            min: Amount::Packets(5),
            max: Amount::Packets(15),
            probability: Fraction::new(0.1),
            weight: Fraction::new(0.002),
            gentle: true,
            ecn: false,
            hard_drop: false,
            list: PacketList::default(),
            average: 0.0,
            count: 0,
            idle_from: Time::ZERO,
        }
    }
}

fn number(amount: Amount) -> f64 {
    amount.in_bytes(Bytes(1)).0 as f64
}

impl Red {
    fn update_average(&mut self, cx: &QueueContext) {
        let weight = self.weight.get();
        let idle_bits = cx.now().saturating_sub(self.idle_from).as_picos() as f64
            * 1e-12
            * cx.rate().as_bps() as f64;
        if cx.is_idle() && idle_bits >= TYPICAL_BITS {
            let missed = (idle_bits / TYPICAL_BITS).floor();
            self.average = if self.average < NEGLIGIBLE {
                0.0
            } else {
                self.average * libm::pow(1.0 - weight, missed)
            };
            self.idle_from = cx.now();
        }
        let length = if let Amount::Packets(_) = self.min {
            cx.packets()
        } else {
            cx.bytes().0
        };
        self.average += weight * (length as f64 - self.average);
    }

    fn picks(&mut self, cx: &mut QueueContext) -> bool {
        let min = number(self.min);
        let max = number(self.max);
        let most = self.probability.get();
        let chance = match self.average {
            average if average < min || cx.packets() == 0 => {
                self.count = 0;
                return false;
            }
            average if average < max => most * (average - min) / (max - min),
            average if self.gentle && average < 2.0 * max => {
                most + (1.0 - most) * (average - max) / max
            }
            _ => 1.0,
        };
        // The chance grows with each packet since the last drop, which spreads drops evenly.
        let picked = cx.rng().uniform() * (1.0 - f64::from(self.count) * chance) < chance;
        self.count = if picked {
            0
        } else {
            self.count.saturating_add(1)
        };
        picked
    }
}

impl Queue for Red {
    #[inline(always)]
    fn enqueue(&mut self, frame: Frame, cx: &mut QueueContext) {
        self.update_average(cx);
        if cx.would_exceed(self.limit, frame.size()) {
            return cx.drop(frame, Fifo::FULL);
        }
        let certain_from = number(self.max) * if self.gentle { 2.0 } else { 1.0 };
        let may_mark = self.ecn && !(self.hard_drop && self.average >= certain_from);
        let kept = if self.picks(cx) {
            mark_or_drop(frame, may_mark, cx)
        } else {
            Some(frame)
        };
        if let Some(frame) = kept {
            self.list.push(frame);
        }
    }

    #[inline(always)]
    fn dequeue(&mut self, cx: &mut QueueContext) -> Option<Frame> {
        self.idle_from = cx.now();
        self.list.pop()
    }

    fn offers_ecn(&self) -> bool {
        self.ecn
    }

    fn has_room(&self, envelope: Envelope, cx: &QueueContext) -> bool {
        !cx.would_exceed(self.limit, envelope.size())
    }

    fn check(&self) -> Result<(), Invalid> {
        let same_unit = std::mem::discriminant(&self.min) == std::mem::discriminant(&self.max);
        Invalid::unless(
            same_unit && number(self.min) <= number(self.max),
            "max",
            "be at least `min`, and in the same unit",
        )?;
        Invalid::unless(
            self.ecn || !self.hard_drop,
            "hard_drop",
            "go with `ecn: true`",
        )?;
        Invalid::unless(self.weight > Fraction::default(), "weight", "be above zero")
    }
}
