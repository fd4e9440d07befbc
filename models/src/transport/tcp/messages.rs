//! A stream of an application's messages. Each one's content travels with its last segment.

use super::{Fields, Receiver, Sender, Tcp};
use crate::host::Io;
use crate::ip::Parcel;
use crate::transport::Endpoint;
use crate::transport::TcpHeader;
use paceline_core::messages::Envelope;
use paceline_core::random::Stream;
use paceline_core::units::{Bytes, NodeId, Time, Timer};
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

/// What a connection has to tell its application.
pub(crate) enum Notice {
    Message(NodeId, Arc<Parcel>),
    Broken(NodeId),
}

/// A host's connections leave their notices here.
pub(crate) type Inbox = VecDeque<Notice>;

fn tell(notice: Notice, io: &mut Io) {
    io.shared::<Inbox>().push_back(notice);
}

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
    type Header = TcpHeader;

    fn on_packet(&mut self, header: TcpHeader, _: Envelope, io: &mut Io) {
        if let Fields::Reset = header.0 {
            io.give_up();
            tell(Notice::Broken(io.peer()), io);
        } else {
            self.0.on_packet(&header, io);
            self.0.forget_delivered_parcels();
        }
    }

    fn on_timer(&mut self, timer: Timer, io: &mut Io) {
        if !self.0.on_timer(timer, io) {
            tell(Notice::Broken(io.peer()), io);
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
    type Header = TcpHeader;

    fn on_packet(&mut self, header: TcpHeader, envelope: Envelope, io: &mut Io) {
        if let Fields::LastSegment(last) = &header.0 {
            let (segment, parcel) = &**last;
            if segment.end > self.receiver.received() {
                self.waiting.insert(segment.end, parcel.clone());
            }
        }
        self.receiver.on_packet(&header, envelope, io);
        while let Some(first) = self
            .waiting
            .first_entry()
            .filter(|first| *first.key() <= self.receiver.received())
        {
            tell(Notice::Message(io.peer(), first.remove()), io);
        }
    }

    fn on_timer(&mut self, _: Timer, io: &mut Io) {
        self.receiver.flush(io);
    }
}
