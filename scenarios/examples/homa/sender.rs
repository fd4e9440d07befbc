//! A host sends the packets of the message that has least left, among those that may send.

use crate::{HEADERS, HomaHeader, Message, SILENCE_TIMER, send_control};
use paceline::host::SocketId;
use paceline::prelude::*;
use std::collections::BTreeSet;

/// The host's messages that have a packet to send, each with how many it has left.
#[derive(Default)]
struct Ready(BTreeSet<(u32, SocketId)>);

pub(crate) struct Sender {
    message: Message,
    stop: Time,
    next: u32,
    unscheduled: u32,
    granted: u32,
    granted_class: u8,
    missing: BTreeSet<u32>,
    /// Its entry in [`Ready`].
    listed: Option<(u32, SocketId)>,
    timeouts: u32,
}

impl Sender {
    pub fn new(message: Message, stop: Time) -> Self {
        Self {
            message,
            stop,
            next: 0,
            unscheduled: 0,
            granted: 0,
            granted_class: 0,
            missing: BTreeSet::new(),
            listed: None,
            timeouts: 0,
        }
    }

    fn next_packet(&self) -> Option<u32> {
        let new = Some(self.next).filter(|&next| next < self.granted);
        self.missing.first().copied().or(new)
    }

    /// Brings its entry up to date, and returns the message that is first in line.
    fn relist(&mut self, io: &mut Io) -> Option<SocketId> {
        let entry = self
            .next_packet()
            .map(|_| (self.message.packets - self.next, io.socket()));
        let Ready(ready) = io.shared();
        if let Some(old) = self.listed {
            ready.remove(&old);
        }
        ready.extend(entry);
        self.listed = entry;
        ready.first().map(|first| first.1)
    }

    fn send(&mut self, io: &mut Io) {
        if io.now() >= self.stop {
            self.leave(io);
            return io.finish_sending(true);
        }
        while let Some(first) = self.relist(io) {
            let Some(number) = self.next_packet().filter(|_| first == io.socket()) else {
                return io.wake(first);
            };
            io.set_class(if number < self.unscheduled {
                self.message.unscheduled_class()
            } else {
                self.granted_class
            });
            let size = Bytes(self.message.payload(number).0 + HEADERS.0);
            if !io.try_send_in_turn(size, Ecn::NotCapable, || HomaHeader::Data { number }) {
                return;
            }
            if self.missing.remove(&number) {
                io.count_retransmit();
            }
            self.next = self.next.max(number + 1);
        }
    }

    fn leave(&mut self, io: &mut Io) {
        self.granted = 0;
        self.missing.clear();
        if let Some(first) = self.relist(io) {
            io.wake(first);
        }
    }
}

impl Endpoint for Sender {
    type Header = HomaHeader;

    fn on_start(&mut self, io: &mut Io) {
        self.unscheduled = self.message.window(io);
        self.granted = self.granted.max(self.unscheduled);
        io.set_timer(SILENCE_TIMER, self.message.homa.timeout);
        self.send(io);
    }

    fn on_packet(&mut self, header: HomaHeader, _: Envelope, io: &mut Io) {
        self.timeouts = 0;
        io.set_timer(SILENCE_TIMER, self.message.homa.timeout);
        match header {
            HomaHeader::Grant { until, class } => {
                self.granted = self.granted.max(until);
                self.granted_class = class;
            }
            HomaHeader::Resend { first, until } => {
                self.granted = self.granted.max(until);
                self.missing.extend(first..until.min(self.next));
            }
            HomaHeader::Done => {
                self.leave(io);
                return io.finish_sending(false);
            }
            HomaHeader::Data { .. } | HomaHeader::Busy => {}
        }
        self.send(io);
    }

    /// The receiver may never have heard of the message, or its last word may be lost.
    fn on_timer(&mut self, timer: Timer, io: &mut Io) {
        self.timeouts += 1;
        if self.timeouts > self.message.homa.retries {
            self.leave(io);
            return io.give_up();
        }
        send_control(HomaHeader::Busy, io);
        io.set_timer(timer, self.message.homa.timeout);
        self.send(io);
    }

    fn on_room(&mut self, io: &mut Io) {
        self.send(io);
    }

    fn on_wake(&mut self, io: &mut Io) {
        self.send(io);
    }
}
