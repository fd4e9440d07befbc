//! CoDel (RFC 8289).

use super::list::PacketList;
use super::{DEFAULT_LIMIT, mark_or_drop};
use paceline_core::messages::Envelope;
use paceline_core::network::{Fifo, Frame, Queue, QueueContext};
use paceline_core::units::{Amount, Invalid, Time};
use schemars::JsonSchema;
use serde::Deserialize;

/// The settings of CoDel, alone or for each flow.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(default)]
pub struct CoDelSettings {
    /// The most that may wait in all; by default 1000 packets, and in `fq_codel` 10240.
    pub limit: Option<Amount>,
    /// The wait that a standing queue is held to.
    pub target: Time,
    /// How long waits must stay above the target before a packet is dropped.
    pub interval: Time,
    /// Mark packets in place of dropping them, where their senders would notice; by default only in `fq_codel`.
    pub ecn: Option<bool>,
    /// Also mark every packet that has waited longer than this, for DCTCP.
    pub ce_threshold: Option<Time>,
}

impl Default for CoDelSettings {
    fn default() -> Self {
        let target = Time::from_millis(5);
        let interval = Time::from_millis(100);
        Self {
            limit: None,
            target,
            interval,
            ecn: None,
            ce_threshold: None,
        }
    }
}

impl CoDelSettings {
    /// A packet on its way out, marked if it has waited past `ce_threshold`.
    #[inline]
    pub(super) fn release(&self, mut frame: Frame, cx: &mut QueueContext) -> Frame {
        if self
            .ce_threshold
            .is_some_and(|threshold| cx.now() - frame.arrived() > threshold)
        {
            cx.mark(&mut frame);
        }
        frame
    }

    pub(super) fn offers_ecn(&self) -> bool {
        self.ecn == Some(true) || self.ce_threshold.is_some()
    }

    pub(super) fn check(&self) -> Result<(), Invalid> {
        Invalid::unless(
            self.interval > Time::ZERO && self.interval <= Time::from_secs(3_600),
            "interval",
            "be above zero and at most 1h",
        )
    }
}

/// A list under CoDel's control law.
#[derive(Default)]
pub(super) struct Controlled {
    pub list: PacketList,
    /// When waits will have been above the target for a whole interval.
    overdue_at: Option<Time>,
    dropping: bool,
    drop_next: Time,
    count: u32,
    last_count: u32,
    largest_packet: u64,
}

impl Controlled {
    /// The list has been found empty.
    #[inline]
    pub fn rest(&mut self) {
        self.overdue_at = None;
        self.dropping = false;
    }

    /// The first packet, and whether waits have been too long for long enough to drop it.
    #[inline(always)]
    fn take(&mut self, settings: &CoDelSettings, cx: &QueueContext) -> Option<(Frame, bool)> {
        let Some(frame) = self.list.pop() else {
            self.rest();
            return None;
        };
        self.largest_packet = self.largest_packet.max(frame.size().0);
        // The port still counts the packet in hand. A backlog of one packet is no standing queue.
        let is_fine = cx.now() - frame.arrived() < settings.target
            || cx.bytes().0 <= frame.size().0 + self.largest_packet;
        self.overdue_at =
            (!is_fine).then(|| self.overdue_at.unwrap_or(cx.now() + settings.interval));
        Some((
            frame,
            self.overdue_at.is_some_and(|overdue| cx.now() >= overdue),
        ))
    }

    fn gap(&self, settings: &CoDelSettings) -> Time {
        settings.interval.scale(1.0 / f64::from(self.count).sqrt())
    }

    /// Whether the control law picks the packet in hand (section 5.5).
    #[inline]
    fn picks(&mut self, is_overdue: bool, settings: &CoDelSettings, now: Time) -> bool {
        let was_dropping = std::mem::replace(&mut self.dropping, is_overdue);
        if !is_overdue || (was_dropping && now < self.drop_next) {
            return false;
        }
        self.plan_next_drop(was_dropping, settings, now);
        true
    }

    #[cold]
    fn plan_next_drop(&mut self, was_dropping: bool, settings: &CoDelSettings, now: Time) {
        if was_dropping {
            self.count = self.count.saturating_add(1);
            self.drop_next += self.gap(settings);
        } else {
            // Soon after an episode, the rate that ended it is a good guess.
            let is_soon = now.saturating_sub(self.drop_next) < settings.interval * 16;
            self.count = if is_soon {
                (self.count - self.last_count).max(1)
            } else {
                1
            };
            self.drop_next = now + self.gap(settings);
            self.last_count = self.count;
        }
    }

    #[inline(always)]
    pub fn dequeue(
        &mut self,
        settings: &CoDelSettings,
        ecn: bool,
        cx: &mut QueueContext,
    ) -> Option<Frame> {
        loop {
            let (frame, is_overdue) = self.take(settings, cx)?;
            if self.picks(is_overdue, settings, cx.now()) {
                match mark_or_drop(frame, ecn, cx) {
                    None => continue,
                    marked => return marked,
                }
            }
            return Some(settings.release(frame, cx));
        }
    }
}

/// CoDel: drops packets as they leave, ever more often, while they wait longer than a target.
#[derive(Default, Deserialize, JsonSchema)]
pub struct CoDel(pub CoDelSettings, #[serde(skip)] Controlled);

impl Queue for CoDel {
    #[inline(always)]
    fn enqueue(&mut self, frame: Frame, cx: &mut QueueContext) {
        self.1.list.admit(
            frame,
            Fifo {
                limit: self.0.limit.unwrap_or(DEFAULT_LIMIT),
                ecn: None,
            },
            cx,
        );
    }

    #[inline(always)]
    fn dequeue(&mut self, cx: &mut QueueContext) -> Option<Frame> {
        self.1.dequeue(&self.0, self.0.ecn == Some(true), cx)
    }

    fn offers_ecn(&self) -> bool {
        self.0.offers_ecn()
    }

    fn has_room(&self, envelope: Envelope, cx: &QueueContext) -> bool {
        !cx.would_exceed(self.0.limit.unwrap_or(DEFAULT_LIMIT), envelope.size())
    }

    fn check(&self) -> Result<(), Invalid> {
        self.0.check()
    }
}
