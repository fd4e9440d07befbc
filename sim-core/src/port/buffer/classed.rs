//! One port that has a queue for each class.

use super::class_queue::ClassQueue;
use crate::events::kernel::Kernel;
use crate::messages::Envelope;
use crate::network::{ClassScheduler, Fifo, Link};
use crate::port::{Channel, Handling, Outgoing, PortKind, PortState, Tap, Transmitter};
use crate::units::{Amount, Time};
use std::hint::select_unpredictable;
use std::sync::Arc;

pub(in crate::port) struct Classed {
    pub packets: u32,
    pub longest: u32,
    /// With fewer packets than this, one more meets neither the limit nor the threshold of its FIFO.
    sure_room: u16,
    /// The classes that have packets, and those that the peer has paused, as a bit for each.
    pub(super) waiting: u8,
    pub paused: u8,
    /// Whether its wire is steady and nobody watches it.
    pub is_plain: bool,
    /// Whether the node waits to hear of the end of a pause.
    pub(super) awaits_resume: bool,
    /// Whether its queue has an ECN threshold, which takes the place of the policy's marks, or a scheduler.
    pub has_threshold: bool,
    pub(super) has_scheduler: bool,
    pub bytes: u64,
    pub cold: Box<ColdState>,
}

/// What a packet seldom needs of its port.
pub(in crate::port) struct ColdState {
    pub channel: Channel,
    /// The limit and the ECN threshold, and whether each class has those or the port as a whole.
    fifo: Fifo,
    is_per_class: bool,
    pub(super) scheduler: Option<Box<dyn ClassScheduler>>,
    pub trims: u64,
    pub(super) paused_since: Time,
    pub paused_before: Time,
    /// The classes that it has told its peer to pause, and when its latest pause frame arrives.
    pub(super) pausing: u8,
    pub(super) frame_due: Time,
}

/// The two parts of a port that must be classed.
#[inline(always)]
pub(super) fn parts(port: &mut PortState) -> (&mut Transmitter, &mut Classed) {
    match &mut port.kind {
        PortKind::Classed(classed) => (&mut port.transmitter, classed),
        _ => unreachable!("both ends of a link with flow control have classes"),
    }
}

fn sure_room(fifo: Fifo) -> u16 {
    let in_packets = |amount| match amount {
        Amount::Packets(packets) => packets,
        Amount::Bytes(_) => 0,
    };
    let bounds = fifo.ecn.into_iter().chain([fifo.limit]);
    bounds.map(in_packets).fold(u16::MAX.into(), u64::min) as u16
}

impl Classed {
    pub fn new(
        link: &Arc<Link>,
        shares_buffer: bool,
        tap: Option<Box<Tap>>,
        transmitter: &mut Transmitter,
    ) -> Self {
        let queues = link
            .queue
            .class_queues()
            .expect("the network has checked the queues of a shared buffer");
        let open_limit = if shares_buffer {
            Amount::Packets(u64::MAX)
        } else {
            Fifo::DEFAULT_LIMIT
        };
        let fifo = Fifo {
            limit: queues.limit.unwrap_or(open_limit),
            ecn: queues.ecn,
        };
        let channel = Channel::new(link, tap, transmitter);
        Self {
            packets: 0,
            longest: 0,
            sure_room: sure_room(fifo),
            waiting: 0,
            paused: 0,
            is_plain: channel.is_plain(),
            awaits_resume: false,
            has_threshold: fifo.ecn.is_some(),
            has_scheduler: queues.scheduler.is_some(),
            bytes: 0,
            cold: Box::new(ColdState {
                channel,
                fifo,
                is_per_class: queues.is_per_class,
                scheduler: queues.scheduler,
                trims: 0,
                paused_since: Time::ZERO,
                paused_before: Time::ZERO,
                pausing: 0,
                frame_due: Time::ZERO,
            }),
        }
    }

    pub fn set_ecn_threshold(&mut self, threshold: Amount) {
        self.cold.fifo.ecn = Some(threshold);
        self.sure_room = sure_room(self.cold.fifo);
    }

    /// When it next sends, or meets a change while packets wait.
    #[inline(always)]
    pub fn next_action(&self, transmitter: &Transmitter, now: Time) -> Time {
        let may_send = self.waiting & !self.paused != 0;
        let turn = select_unpredictable(may_send, transmitter.free_at.max(now), Time::NEVER);
        if self.is_plain || self.packets == 0 {
            turn
        } else {
            turn.min(self.cold.channel.timeline.next_change)
        }
    }

    /// Applies the changes of its wire up to and at `until`.
    #[inline(always)]
    pub(super) fn apply_changes(&mut self, until: Time, transmitter: &mut Transmitter) {
        while !self.is_plain && self.cold.channel.timeline.next_change <= until {
            self.cold.channel.timeline.apply_change(transmitter);
        }
    }

    /// Whether a packet goes on the wire at once. The port must have caught up.
    #[inline(always)]
    pub(super) fn lets_pass(
        &self,
        transmitter: &Transmitter,
        envelope: Envelope,
        now: Time,
    ) -> bool {
        (transmitter.free_at <= now) & (self.paused >> envelope.class() & 1 == 0)
    }

    /// Whether one more packet would meet neither the limit nor the threshold of its FIFO.
    #[inline(always)]
    pub fn surely_has_room(&self) -> bool {
        self.packets < self.sure_room.into()
    }

    /// What its own FIFO makes of a packet that joins a queue: whether to mark it, or the cause of its drop.
    #[inline(always)]
    pub(super) fn admit<'a>(
        &self,
        queue: impl FnOnce() -> Option<&'a ClassQueue>,
        envelope: Envelope,
    ) -> Result<bool, &'static str> {
        if self.surely_has_room() {
            return Ok(false);
        }
        let (packets, bytes) = if self.cold.is_per_class {
            queue().map_or((0, 0), |queue| (queue.packets, queue.bytes))
        } else {
            (self.packets, self.bytes)
        };
        self.cold
            .fifo
            .admit(u64::from(packets) + 1, bytes + envelope.size().0)
    }

    /// Counts a packet that has joined a queue, and says whether it is the only one of its class.
    #[inline(always)]
    pub(super) fn count_arrival(
        &mut self,
        envelope: Envelope,
        now: Time,
        transmitter: &mut Transmitter,
    ) -> bool {
        self.packets += 1;
        self.bytes += envelope.size().0;
        self.longest = self.longest.max(self.packets);
        transmitter.counters.waiting.take_off(1, now);
        let before = self.waiting;
        self.waiting |= 1 << envelope.class();
        self.waiting != before
    }

    /// Counts a packet that has left a queue.
    #[inline(always)]
    pub(super) fn count_departure(
        &mut self,
        envelope: Envelope,
        queue: &ClassQueue,
        now: Time,
        transmitter: &mut Transmitter,
    ) {
        self.waiting ^= u8::from(queue.packets == 0) << envelope.class();
        self.packets -= 1;
        self.bytes -= envelope.size().0;
        transmitter.counters.waiting.add(1, now);
    }

    /// Puts a stored packet on the wire.
    #[inline(always)]
    pub(super) fn emit(
        &mut self,
        packet: Outgoing,
        handling: Option<Handling>,
        start: Time,
        transmitter: &mut Transmitter,
        kernel: &mut Kernel,
    ) {
        let channel = &mut self.cold.channel;
        let present = kernel.now;
        match handling {
            None => channel.send(packet, self.is_plain, start, present, transmitter, kernel),
            Some(handling) => {
                channel.send_with(handling, packet, start, present, transmitter, kernel)
            }
        }
    }

    /// The time up to `now` for which any class has been paused.
    pub fn paused_time(&self, now: Time) -> Time {
        let present_pause = if self.paused == 0 {
            Time::ZERO
        } else {
            now.saturating_sub(self.cold.paused_since)
        };
        self.cold.paused_before + present_pause
    }
}
