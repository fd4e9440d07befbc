//! A stream of an application's messages. Each one's content travels with its last segment.

use super::{Receiver, Sender, Tcp};
use crate::host::Io;
use crate::ip::Body;
use crate::ip::Parcel;
use crate::transport::Endpoint;
use paceline_core::messages::Envelope;
use paceline_core::random::Stream;
use paceline_core::units::{Bytes, Time};
use std::collections::BTreeMap;
use std::sync::Arc;

pub(crate) struct MessageSender(Sender);

impl MessageSender {
    pub fn new(tcp: &Tcp, stream: Stream) -> Self {
        Self(Sender::new(tcp, stream, Time::NEVER))
    }

    pub fn write(&mut self, parcel: Arc<Parcel>, size: Bytes, is_first: bool, io: &mut Io) {
        self.0.write_parcel(parcel, size.0);
        if is_first {
            self.0.resume(io)
        } else {
            self.0.send(io)
        }
    }
}

impl Endpoint for MessageSender {
    fn on_packet(&mut self, body: &Body, _: Envelope, io: &mut Io) {
        if let Body::Reset = body {
            io.give_up();
            io.tell_broken();
        } else {
            self.0.on_packet(body, io);
            self.0.forget_delivered_parcels();
        }
    }

    fn on_timer(&mut self, timer: u8, io: &mut Io) {
        if !self.0.on_timer(timer, io) {
            io.tell_broken();
        }
    }

    fn on_room(&mut self, io: &mut Io) {
        self.0.send(io);
    }
}

pub(crate) struct MessageReceiver {
    receiver: Receiver,
    /// Messages whose last segment has come, by where they end, while earlier bytes are missing.
    waiting: BTreeMap<u64, Arc<Parcel>>,
}

impl MessageReceiver {
    pub fn new(tcp: &Tcp) -> Self {
        Self {
            receiver: Receiver::new(tcp),
            waiting: BTreeMap::new(),
        }
    }
}

impl Endpoint for MessageReceiver {
    fn on_packet(&mut self, body: &Body, envelope: Envelope, io: &mut Io) {
        if let Body::LastSegment(last) = body {
            let (segment, parcel) = &**last;
            if segment.end > self.receiver.received() {
                self.waiting.insert(segment.end, parcel.clone());
            }
            self.receiver
                .on_packet(&Body::Segment(*segment), envelope, io);
        } else {
            self.receiver.on_packet(body, envelope, io);
        }
        while let Some(first) = self
            .waiting
            .first_entry()
            .filter(|first| *first.key() <= self.receiver.received())
        {
            io.tell_message(first.remove());
        }
    }

    fn on_timer(&mut self, _: u8, io: &mut Io) {
        self.receiver.flush(io);
    }
}
