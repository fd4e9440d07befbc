//! A node's way into and out of a cloud.

use super::LineRate;
use crate::events::event::{Event, Kind, Origin};
use crate::events::kernel::Kernel;
use crate::network::{Cloud, Cut, Fifo};
use crate::random::Stream;
use crate::units::{Bytes, Fraction, Rate, Time};

/// One direction of an access link.
pub(crate) struct Line {
    pub free_at: Time,
    line_rate: LineRate,
}

impl Line {
    fn new(rate: Rate) -> Self {
        Self {
            free_at: Time::ZERO,
            line_rate: LineRate::new(rate),
        }
    }

    pub fn rate(&self) -> Rate {
        self.line_rate.rate
    }
}

impl Cloud {
    /// Passes a message through an access link, and returns when it is through.
    fn pass(&self, line: &mut Option<Line>, size: Bytes, now: Time) -> Option<Time> {
        let Some(line) = line else { return Some(now) };
        if self
            .buffer
            .is_some_and(|buffer| line.free_at.saturating_sub(now) > line.rate().time_for(buffer))
        {
            return None;
        }
        line.free_at = line.free_at.max(now) + line.line_rate.send(size.0);
        Some(line.free_at)
    }
}

/// A node's access link. A direction without a rate has no line.
struct Access {
    upload: Option<Line>,
    download: Option<Line>,
}

/// A node's place in the cloud.
pub(crate) struct Attachment {
    stream: Stream,
    /// It is there if either direction has a rate.
    access: Option<Box<Access>>,
}

impl Attachment {
    pub fn new(cloud: Option<&Cloud>, stream: Stream) -> Self {
        let access = cloud
            .filter(|cloud| cloud.upload.is_some() || cloud.download.is_some())
            .map(|cloud| {
                Box::new(Access {
                    upload: cloud.upload.map(Line::new),
                    download: cloud.download.map(Line::new),
                })
            });
        Self { stream, access }
    }

    pub fn upload(&self) -> Option<&Line> {
        self.access.as_ref()?.upload.as_ref()
    }

    /// Sends `event`, of which only the receiver, the envelope and the payload are set. `delay` adds to its latency.
    #[inline]
    pub fn send(&mut self, mut event: Event, delay: Time, kernel: &mut Kernel) {
        let now = kernel.now;
        let sender = kernel.node;
        let Some(cloud) = &kernel.world.topology.cloud else {
            return;
        };
        let left = self.access.as_mut().map_or(Some(now), |access| {
            cloud.pass(&mut access.upload, event.envelope.size(), now)
        });
        let Some(left) = left else {
            return kernel.count_drop(Fifo::FULL, event.envelope, now);
        };
        kernel.tally.hops += 1;
        if cloud.loss != Fraction::default() && self.stream.chance(cloud.loss) {
            return kernel.count_drop("link_loss", event.envelope, now);
        }
        event.time = left + delay + cloud.latency.sample(&mut self.stream).max(Time::TICK);
        if kernel
            .world
            .topology
            .cuts
            .iter()
            .any(|cut| cut.stops(sender, event.to, left, event.time))
        {
            return kernel.count_drop(Cut::CAUSE, event.envelope, now);
        }
        event.origin = Origin::new(
            if cloud.download.is_some() {
                Kind::Access
            } else {
                Kind::Cloud
            },
            sender.0,
        );
        kernel.schedule_soon(event);
    }

    /// Takes a message that has crossed the cloud down the node's access link.
    pub fn receive(&mut self, mut event: Event, kernel: &mut Kernel) {
        let (Some(cloud), Some(access)) = (&kernel.world.topology.cloud, &mut self.access) else {
            return;
        };
        let Some(time) = cloud.pass(&mut access.download, event.envelope.size(), kernel.now) else {
            return kernel.count_drop(Fifo::FULL, event.envelope, kernel.now);
        };
        event.time = time;
        event.origin = Origin::new(Kind::Cloud, event.origin.source());
        kernel.schedule(event);
    }
}
