//! One end of one flow.

use super::Io;
use crate::ip::{self, Header, Packet};
use paceline_core::messages::Envelope;
use paceline_core::units::{Bytes, Timer};
use std::any::Any;

/// One end of one flow, on a host.
pub trait Endpoint: Send + 'static {
    /// The header of the packets that it receives.
    type Header: Header;

    /// The flow starts at its sender, or the host has restarted and all timers are gone.
    fn on_start(&mut self, _io: &mut Io) {}

    /// A packet of the flow arrives.
    fn on_packet(&mut self, header: Self::Header, envelope: Envelope, io: &mut Io);

    /// One of the endpoint's timers fires.
    fn on_timer(&mut self, _timer: Timer, _io: &mut Io) {}

    /// It is this endpoint's turn at a port that [`Io::try_send`] or the like found busy.
    fn on_room(&mut self, _io: &mut Io) {}

    /// An endpoint on the same host has called [`Io::wake`] for this one.
    fn on_wake(&mut self, _io: &mut Io) {}

    /// A steered run has failed a link or given it a loss, so that [`Io::is_lossless`] no longer holds.
    fn on_lossy(&mut self, _io: &mut Io) {}

    /// Its host's turn is near. It may [prefetch](paceline_core::messages::prefetch_all) what its fields point to.
    fn prefetch(&self) {}

    /// The sender of a lasting connection gets a message. `on_start`, or after the first `on_room`, is called next.
    ///
    /// It returns the position at which the message ends, in any unit that grows along the connection. It names
    /// that to [`Io::mark_end`] and [`Io::confirm`], as the receiver does to the latter.
    fn write(&mut self, _size: Bytes, io: &mut Io) -> u64 {
        io.cx
            .fail("its transport `has_lasting_connections`, and its sender has no `write`");
        0
    }
}

/// An [`Endpoint`] of any type. Every endpoint is one.
#[expect(private_bounds, reason = "only a host may drive an endpoint")]
pub trait AnyEndpoint: ErasedEndpoint {}

impl<E: Endpoint> AnyEndpoint for E {}

pub(crate) trait ErasedEndpoint: Any + Send {
    fn start(&mut self, io: &mut Io);
    /// Hands over the packet in hand.
    fn receive(&mut self, packet: Packet, io: &mut Io);
    fn fire(&mut self, timer: Timer, io: &mut Io);
    fn give_room(&mut self, io: &mut Io);
    fn wake(&mut self, io: &mut Io);
    fn expect_losses(&mut self, io: &mut Io);
    fn add_message(&mut self, size: Bytes, io: &mut Io) -> u64;
    fn register_header(&self);
    fn warm(&self);
}

impl<E: Endpoint> ErasedEndpoint for E {
    fn start(&mut self, io: &mut Io) {
        self.on_start(io);
    }

    fn receive(&mut self, packet: Packet, io: &mut Io) {
        let envelope = io.cx.envelope();
        io.count_arrival(envelope);
        match packet.into_header() {
            Ok(header) => self.on_packet(header, envelope, io),
            Err(packet) => refuse(&packet, E::Header::PROTOCOL, io),
        }
    }

    fn fire(&mut self, timer: Timer, io: &mut Io) {
        self.on_timer(timer, io);
    }

    fn give_room(&mut self, io: &mut Io) {
        self.on_room(io);
    }

    fn wake(&mut self, io: &mut Io) {
        self.on_wake(io);
    }

    fn expect_losses(&mut self, io: &mut Io) {
        self.on_lossy(io);
    }

    fn add_message(&mut self, size: Bytes, io: &mut Io) -> u64 {
        self.write(size, io)
    }

    fn warm(&self) {
        self.prefetch();
    }

    fn register_header(&self) {
        ip::register::<E::Header>();
    }
}

#[cold]
fn refuse(packet: &Packet, expected: &str, io: &mut Io) {
    let message = format!(
        "a packet from {} has a header of `{}`, and its endpoint's `Header` is another type, of `{expected}`",
        io.cx.name_of(packet.source()),
        packet.protocol(),
    );
    io.cx.fail(message);
}
