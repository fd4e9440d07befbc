//! What can be read and changed at a node's ports while the run stands still. They must have caught up.

use super::impairments::{Impairments, LINK_DOWN, Lost};
use super::{PortKind, PortState, Ports};
use crate::events::event::Event;
use crate::events::kernel::Kernel;
use crate::network::Link;
use crate::random::Stream;
use crate::stats::{LinkStats, Passage, PortReading};
use crate::units::{Amount, Time};
use std::sync::Arc;

impl PortState {
    /// Its queue, and its counts since it had the totals `baseline`. Without those they are zero.
    pub fn reading_since(&mut self, baseline: Option<LinkStats>, now: Time) -> PortReading {
        let backlog = match &mut self.kind {
            PortKind::Planned(planned) => planned.backlog_before(&self.transmitter, now),
            _ => self.backlog(),
        };
        let counts = baseline.map(|baseline| self.totals(now).since(baseline));
        let counts = counts.unwrap_or_default();
        PortReading {
            queue_packets: backlog.packets,
            queue_bytes: backlog.bytes,
            packets: counts.packets,
            bytes: counts.bytes,
            drops: counts.drops,
            marks: counts.marks,
            trims: counts.trims,
            busy: counts.busy,
            paused: counts.paused,
        }
    }

    pub fn has_ecn_threshold(&mut self, link: &Link) -> bool {
        match &mut self.kind {
            PortKind::Planned(_) => link.queue.fifo().is_some_and(|fifo| fifo.ecn.is_some()),
            PortKind::Managed(managed) => managed.has_ecn_threshold(),
            PortKind::Classed(classed) => classed.has_threshold,
        }
    }

    /// It must have one.
    pub fn set_ecn_threshold(&mut self, threshold: Amount, now: Time) {
        match &mut self.kind {
            PortKind::Planned(planned) => {
                planned.set_ecn_threshold(threshold, &self.transmitter, now)
            }
            PortKind::Managed(managed) => managed.set_ecn_threshold(threshold),
            PortKind::Classed(classed) => classed.set_ecn_threshold(threshold),
        }
    }

    /// Loses a packet that was on its wire, which fails at the kernel's time.
    pub fn lose_in_outage(&mut self, arrival: Event, kernel: &mut Kernel) {
        let time = kernel.now;
        if let Some(tap) = self.kind.channel().and_then(|channel| channel.tap.as_ref()) {
            let packet = (arrival.envelope, &arrival.payload);
            tap.see(time, packet, Passage::IsLost, Some(LINK_DOWN), kernel);
        }
        let cause = LINK_DOWN;
        self.transmitter
            .lose(Lost { time, cause }, arrival.envelope, time, kernel);
    }
}

impl Ports {
    /// Has a port follow another link from the kernel's time on. `stream` gives its random stream for a purpose.
    pub fn replace_link(
        &mut self,
        index: usize,
        link: &Arc<Link>,
        stream: impl Fn(&str) -> Stream,
        kernel: &mut Kernel,
    ) {
        let port = &mut self.each[index];
        let PortState { transmitter, kind } = port;
        if transmitter.impairments().is_none() {
            transmitter.add_impairments(Impairments::new(&link.wire, stream(Impairments::STREAM)));
        }
        match (kind, &mut self.buffer) {
            (PortKind::Managed(managed), _) => {
                let timeline = &mut managed.channel.timeline;
                timeline.replace(link, kernel.now, transmitter);
                managed.adapt_to_link(transmitter, kernel);
            }
            (PortKind::Classed(classed), Some(buffer)) => {
                let timeline = &mut classed.cold.channel.timeline;
                timeline.replace(link, kernel.now, transmitter);
                buffer.adapt_to_link(port, kernel);
            }
            _ => unreachable!("a port stops planning before its link is replaced"),
        }
    }

    /// Whether any will send a packet or call the node, if nothing more happens.
    pub fn have_work(&self) -> bool {
        let has_work =
            |port: &PortState| matches!(&port.kind, PortKind::Managed(port) if port.has_work());
        self.each.iter().any(has_work) || self.buffer.as_ref().is_some_and(|it| it.has_work())
    }
}
