//! A shaper: a token bucket in front of any other queue.

use paceline_core::messages::Envelope;
use paceline_core::network::{Frame, Queue, QueueContext};
use paceline_core::units::{Amount, Bytes, Rate, Time};

/// Lets another queue's packets go at a mean rate, and in bursts of a set size.
pub struct TokenBucket {
    inner: Box<dyn Queue>,
    rate: Rate,
    /// How long the bucket takes to fill.
    depth: Time,
    /// When the bucket will be full again, if nothing more is sent.
    full_at: Time,
    /// The packet that waits for its tokens.
    head: Option<Frame>,
}

impl TokenBucket {
    /// A full bucket of `burst` bytes. A larger packet goes when the bucket is full, and leaves a debt.
    pub fn new(rate: Rate, burst: Bytes, inner: Box<dyn Queue>) -> Self {
        Self {
            inner,
            rate,
            depth: rate.time_for(burst),
            full_at: Time::ZERO,
            head: None,
        }
    }
}

impl Queue for TokenBucket {
    #[inline(always)]
    fn enqueue(&mut self, frame: Frame, cx: &mut QueueContext) {
        self.inner.enqueue(frame, cx);
    }

    #[inline(always)]
    fn dequeue(&mut self, cx: &mut QueueContext) -> Option<Frame> {
        let frame = self.head.take().or_else(|| self.inner.dequeue(cx))?;
        let cost = self.rate.time_for(frame.size());
        let ready_at = self.full_at.saturating_sub(self.depth.saturating_sub(cost));
        if ready_at > cx.now() {
            cx.retry_at(ready_at);
            self.head = Some(frame);
            return None;
        }
        self.full_at = self.full_at.max(cx.now()) + cost;
        Some(frame)
    }

    fn offers_ecn(&self) -> bool {
        self.inner.offers_ecn()
    }

    fn ecn_threshold(&mut self) -> Option<&mut Amount> {
        self.inner.ecn_threshold()
    }

    fn has_room(&self, envelope: Envelope, cx: &QueueContext) -> bool {
        self.inner.has_room(envelope, cx)
    }
}
