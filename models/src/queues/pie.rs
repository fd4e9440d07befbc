//! PIE (RFC 8033), with delays measured by time stamps.

use super::list::PacketList;
use super::{DEFAULT_LIMIT, mark_or_drop};
use paceline_core::messages::Envelope;
use paceline_core::network::{Fifo, Frame, Queue, QueueContext};
use paceline_core::units::{Amount, Invalid, Time};
use schemars::JsonSchema;
use serde::Deserialize;

// The controller's gains, in hertz, with this as the target and as the time between updates (section 4.2).
const USUAL_TARGET: Time = Time::from_millis(15);
const ALPHA: f64 = 0.125;
const BETA: f64 = 1.25;
/// Below each of these probabilities, a change is divided by so much.
const AUTO_TUNING: [(f64, f64); 6] = [
    (1e-6, 2_048.0),
    (1e-5, 512.0),
    (1e-4, 128.0),
    (1e-3, 32.0),
    (1e-2, 8.0),
    (0.1, 2.0),
];
/// Above this probability even packets that could be marked are dropped (section 5.1).
const MOST_MARKED: f64 = 0.1;
const LEAST_UPDATE: Time = Time::from_micros(1);

/// PIE: drops arriving packets with a probability that steers their wait towards a target.
#[derive(Deserialize, JsonSchema)]
#[serde(default)]
pub struct Pie {
    /// The most that may wait.
    pub limit: Amount,
    /// The wait to aim for.
    pub target: Time,
    /// How often the probability is adjusted; by default once in each `target`.
    pub update: Option<Time>,
    /// How long a burst may last before anything is dropped; by default ten times the `target`.
    pub burst: Option<Time>,
    /// Mark packets in place of dropping them, where their senders would notice.
    pub ecn: bool,
    #[serde(skip)]
    list: PacketList,
    #[serde(skip)]
    probability: f64,
    /// The wait of the latest packet to leave, and that at the latest update.
    #[serde(skip)]
    waits: (Time, Time),
    #[serde(skip)]
    allowance: Time,
    #[serde(skip)]
    next_update: Time,
}

impl Default for Pie {
    fn default() -> Self {
        Self {
            limit: DEFAULT_LIMIT,
            target: USUAL_TARGET,
            update: None,
            burst: None,
            ecn: false,
            list: PacketList::default(),
            probability: 0.0,
            waits: Default::default(),
            allowance: Time::ZERO,
            next_update: Time::ZERO,
        }
    }
}

impl Pie {
    fn update(&self) -> Time {
        self.update.unwrap_or(self.target.max(LEAST_UPDATE))
    }

    /// Alpha and beta. Both rise as the target falls, and more frequent updates each take a part of alpha's step.
    fn gains(&self) -> (f64, f64) {
        let target = self.target.as_secs_f64();
        let scale = USUAL_TARGET.as_secs_f64() / target;
        let alpha = ALPHA * (self.update().as_secs_f64() / target).min(1.0);
        (scale * alpha, scale * (BETA + (ALPHA - alpha) / 2.0))
    }

    /// Makes the updates that have fallen due. The queue has not changed since, so they need no timer.
    #[inline]
    fn catch_up(&mut self, now: Time) {
        while self.next_update <= now {
            let wait = if self.list.front().is_some() {
                self.waits.0
            } else {
                Time::ZERO
            };
            let [new, old, target] = [wait, self.waits.1, self.target].map(Time::as_secs_f64);
            let divisor = AUTO_TUNING
                .iter()
                .find(|tuning| self.probability < tuning.0)
                .map_or(1.0, |tuning| tuning.1);
            let (alpha, beta) = self.gains();
            let decay = if new == 0.0 && old == 0.0 { 0.98 } else { 1.0 };
            self.probability = ((self.probability
                + (alpha * (new - target) + beta * (new - old)) / divisor)
                * decay)
                .clamp(0.0, 1.0);
            self.waits = (wait, wait);
            self.allowance = self.allowance.saturating_sub(self.update());
            let is_at_rest = self.probability == 0.0 && wait == Time::ZERO;
            self.next_update =
                if is_at_rest { now } else { self.next_update }.saturating_add(self.update());
        }
    }

    /// Sections 4.1 and 4.4.
    fn picks(&mut self, frame: &Frame, cx: &mut QueueContext) -> bool {
        let is_short = |wait: Time| wait < self.target / 2;
        if self.probability == 0.0 && is_short(self.waits.0) && is_short(self.waits.1) {
            self.allowance = self.burst.unwrap_or(self.target.scale(10.0));
        }
        let is_light = (is_short(self.waits.1) && self.probability < 0.2)
            || cx.bytes().0 <= 2 * frame.size().0;
        self.allowance == Time::ZERO && !is_light && cx.rng().uniform() < self.probability
    }
}

impl Queue for Pie {
    #[inline(always)]
    fn enqueue(&mut self, frame: Frame, cx: &mut QueueContext) {
        self.catch_up(cx.now());
        if cx.would_exceed(self.limit, frame.size()) {
            return cx.drop(frame, Fifo::FULL);
        }
        let may_mark = self.ecn && self.probability < MOST_MARKED;
        let kept = if self.picks(&frame, cx) {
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
        self.catch_up(cx.now());
        self.list
            .pop()
            .inspect(|frame| self.waits.0 = cx.now() - frame.arrived())
    }

    fn offers_ecn(&self) -> bool {
        self.ecn
    }

    fn has_room(&self, envelope: Envelope, cx: &QueueContext) -> bool {
        !cx.would_exceed(self.limit, envelope.size())
    }

    fn check(&self) -> Result<(), Invalid> {
        Invalid::unless(self.target > Time::ZERO, "target", "be above zero")?;
        Invalid::unless(self.update() >= LEAST_UPDATE, "update", "be at least 1us")
    }
}
