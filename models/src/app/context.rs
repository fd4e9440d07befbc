//! All that a running application can see and do.

use super::App;
use super::connections::{AppDatagram, Connections, send_datagram};
use crate::host::Host;
use crate::ip::{APP_PORT, Packet, Parcel};
use crate::timers::{TimerOwner, timer_methods};
use paceline_core::model::Context;
use paceline_core::units::{Bytes, NodeId, Time, Timer};
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

/// The most payload that fits in one UDP packet.
const LARGEST_DATAGRAM: Bytes = Bytes(65_507);

/// An application's view of its host. The time, names, randomness, metrics and logs are those of [`Context`].
pub struct AppContext<'a, 'b, A: App> {
    pub(super) host: &'a mut Host,
    pub(super) connections: &'a mut Connections,
    pub(super) cx: &'a mut Context<'b, Host>,
    timer_owner: TimerOwner,
    marker: PhantomData<fn(A)>,
}

impl<'a, 'b, A: App> AppContext<'a, 'b, A> {
    pub(super) fn new(
        host: &'a mut Host,
        connections: &'a mut Connections,
        cx: &'a mut Context<'b, Host>,
    ) -> Self {
        Self {
            host,
            connections,
            cx,
            timer_owner: TimerOwner::App,
            marker: PhantomData,
        }
    }

    /// Sends a message in one UDP packet with `size` bytes of payload. It may be lost or overtaken.
    pub fn send_datagram(&mut self, to: NodeId, message: A::Message, size: Bytes) {
        if size > LARGEST_DATAGRAM {
            self.cx.fail(format!(
                "it sent a datagram of {size}, and the most is {}B",
                LARGEST_DATAGRAM.0
            ));
        } else if let Some(parcel) = self.address(to, message) {
            send_datagram(to, parcel, size, self.host, self.cx);
        }
    }

    /// Sends a message of `size` bytes over TCP. Those for one peer arrive once each, and in order.
    pub fn send_reliably(&mut self, to: NodeId, message: A::Message, size: Bytes) {
        if let Some(parcel) = self.address(to, message) {
            self.connections
                .send_reliably(to, parcel, size, self.host, self.cx);
        }
    }

    /// The message as a parcel, if it has to cross the network and can.
    fn address(&mut self, to: NodeId, message: A::Message) -> Option<Arc<Parcel>> {
        if to == self.id() {
            self.remind(Time::ZERO, message);
            None
        } else if let Err(why) = self.host.check_peer(to, self.cx) {
            self.cx.fail(why);
            None
        } else {
            self.wrap(&message)
        }
    }

    fn wrap(&mut self, message: &A::Message) -> Option<Arc<Parcel>> {
        Parcel::wrap(message)
            .map(Arc::new)
            .map_err(|why| {
                self.cx
                    .fail(format!("it cannot serialize a message: {why}"))
            })
            .ok()
    }

    /// Hands a message back to this application after `delay` on the host's own clock.
    pub fn remind(&mut self, delay: Time, message: A::Message) {
        if let Some(parcel) = self.wrap(&message) {
            self.cx.remind(
                delay,
                Packet::off_the_wire(self.id(), self.id(), APP_PORT, AppDatagram(parcel)),
            );
        }
    }

    timer_methods!();
}

impl<'b, A: App> Deref for AppContext<'_, 'b, A> {
    type Target = Context<'b, Host>;

    fn deref(&self) -> &Self::Target {
        self.cx
    }
}

impl<A: App> DerefMut for AppContext<'_, '_, A> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        self.cx
    }
}
