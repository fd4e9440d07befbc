//! A host grants to the few messages that have least left, and asks again for what does not come.

use crate::{HomaHeader, Message, SILENCE_TIMER, send_control};
use paceline::host::SocketId;
use paceline::prelude::*;
use std::collections::BTreeSet;

/// The host's messages that need more grants, each with how many packets it lacks.
#[derive(Default)]
struct Waiting(BTreeSet<(u32, SocketId)>);

pub(crate) struct Receiver {
    message: Message,
    window: u32,
    /// The first packet that is missing, and those after it that have come.
    next: u32,
    ahead: BTreeSet<u32>,
    granted: u32,
    class: u8,
    /// Its entry in [`Waiting`].
    listed: Option<(u32, SocketId)>,
    timeouts: u32,
}

impl Receiver {
    pub fn new(message: Message) -> Self {
        Self {
            message,
            window: 0,
            next: 0,
            ahead: BTreeSet::new(),
            granted: 0,
            class: 0,
            listed: None,
            timeouts: 0,
        }
    }

    fn received(&self) -> u32 {
        self.next + self.ahead.len() as u32
    }

    fn is_sender_gone(&self) -> bool {
        self.timeouts > self.message.homa.retries
    }

    /// Brings its entry up to date. If it needs no more grants, another message takes its place.
    fn relist(&mut self, io: &mut Io) {
        let needs_grants = self.granted < self.message.packets && !self.is_sender_gone();
        let entry = needs_grants.then(|| (self.message.packets - self.received(), io.socket()));
        let old = std::mem::replace(&mut self.listed, entry);
        let Waiting(waiting) = io.shared();
        let was_listed = old.is_some_and(|old| waiting.remove(&old));
        waiting.extend(entry);
        if was_listed
            && !needs_grants
            && let Some(&(_, last_active)) =
                waiting.iter().nth(self.message.scheduled_classes() - 1)
        {
            io.wake(last_active);
        }
    }

    fn grant(&mut self, io: &mut Io) {
        self.relist(io);
        let Waiting(waiting) = io.shared();
        let active = waiting.iter().take(self.message.scheduled_classes());
        let count = active.len();
        let Some(rank) = active.copied().position(|entry| Some(entry) == self.listed) else {
            return;
        };
        let until = self
            .received()
            .saturating_add(self.window)
            .min(self.message.packets);
        if until > self.granted {
            self.granted = until;
            // The lowest classes are used, so that a new and shorter message can go before them at once.
            self.class = (count - 1 - rank) as u8;
            self.repeat_grant(io);
            self.relist(io);
        }
    }

    fn repeat_grant(&self, io: &mut Io) {
        send_control(
            HomaHeader::Grant {
                until: self.granted,
                class: self.class,
            },
            io,
        );
    }

    fn keep(&mut self, number: u32, io: &mut Io) {
        if number >= self.next && self.ahead.insert(number) {
            io.deliver(self.message.payload(number));
        }
        while self.ahead.remove(&self.next) {
            self.next += 1;
        }
    }

    fn ask_again(&self, io: &mut Io) {
        let mut first = self.next;
        for until in self.ahead.iter().copied().chain([self.granted]) {
            if first < until {
                send_control(HomaHeader::Resend { first, until }, io);
            }
            first = until.saturating_add(1);
        }
    }
}

impl Endpoint for Receiver {
    type Header = HomaHeader;

    fn on_start(&mut self, io: &mut Io) {
        io.set_timer(SILENCE_TIMER, self.message.homa.timeout);
    }

    fn on_packet(&mut self, header: HomaHeader, _: Envelope, io: &mut Io) {
        if self.window == 0 {
            self.window = self.message.window(io);
            self.granted = self.window;
        }
        self.timeouts = 0;
        match header {
            HomaHeader::Data { number } => self.keep(number, io),
            _ => self.repeat_grant(io),
        }
        if matches!(header, HomaHeader::Data { .. }) || io.timer_due(SILENCE_TIMER).is_none() {
            io.set_timer(SILENCE_TIMER, self.message.homa.timeout);
        }
        self.grant(io);
        if self.next == self.message.packets {
            send_control(HomaHeader::Done, io);
            io.complete();
            io.close();
        }
    }

    fn on_timer(&mut self, timer: Timer, io: &mut Io) {
        self.timeouts += 1;
        if self.is_sender_gone() {
            return self.relist(io);
        }
        if self.next < self.granted {
            io.count_timeout();
            self.ask_again(io);
        }
        io.set_timer(timer, self.message.homa.timeout);
    }

    fn on_wake(&mut self, io: &mut Io) {
        self.grant(io);
    }
}
