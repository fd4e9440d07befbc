//! What a host needs of an application, and the sockets that it lends to one.

use super::binding::Binding;
use super::endpoint::AnyEndpoint;
use super::{Host, Io, Socket};
use crate::ip::{Header, Packet};
use paceline_core::model::Context;
use paceline_core::units::{Bytes, NodeId, Timer};
use std::any::Any;

/// What a host tells its application.
pub(crate) enum AppEvent {
    Start,
    Timer(Timer),
    /// The packet in hand, or a reminder.
    Packet(Packet),
    /// One of the host's sockets has handled a timer.
    SocketTimer,
}

pub(crate) trait HostedApp: Any + Send {
    fn handle(&mut self, event: AppEvent, host: &mut Host, cx: &mut Context<Host>);
    /// Takes over from an application that has crashed, and returns how many sockets that one had.
    fn succeed(&mut self, crashed: Box<dyn HostedApp>) -> usize;
    fn ends(&self) -> bool;
}

/// The far end of an application's socket, and the entropy that tells the connection from earlier ones.
#[derive(Clone, Copy)]
pub(crate) struct Peer {
    pub host: NodeId,
    pub entropy: u16,
}

impl Host {
    #[inline(never)]
    pub(super) fn tell_app(&mut self, event: AppEvent, cx: &mut Context<Self>) {
        // It is taken out while it runs, as it may reach the rest of the host.
        if let Some(mut app) = self.app.take() {
            app.handle(event, self, cx);
            self.app = Some(app);
        }
    }

    pub(crate) fn check_peer(&self, peer: NodeId, cx: &Context<Self>) -> Result<(), String> {
        match &self.stack {
            None => Err("it has no routes: the network was run without an `Internet`".into()),
            Some(_) if peer.0 >= cx.node_count() => Err(format!(
                "it sent to node number {}, but there are {} nodes",
                peer.0,
                cx.node_count()
            )),
            Some(stack) if stack.plan.map.role(peer).ends_traffic() => Ok(()),
            Some(_) => Err(format!(
                "it sent to {}, which is not a host",
                cx.name_of(peer)
            )),
        }
    }

    /// Sends one packet that belongs to no socket.
    pub(crate) fn send_loose(
        &mut self,
        peer: Peer,
        header: impl Header,
        size: Bytes,
        cx: &mut Context<Self>,
    ) {
        if let Some(stack) = &mut self.stack {
            let binding = &mut Binding::for_app(u32::MAX, cx.id(), peer.host, peer.entropy);
            Io { cx, stack, binding }.send(header, size);
        }
    }

    /// The number that a new socket would have.
    pub(crate) fn next_socket(&self) -> u32 {
        self.sockets.len() as u32
    }

    pub(crate) fn is_open(&self, socket: u32) -> bool {
        self.sockets
            .get(socket as usize)
            .is_some_and(|socket| socket.endpoint.is_some())
    }

    pub(crate) fn entropy_of(&self, socket: u32) -> u16 {
        self.sockets[socket as usize].binding.entropy
    }

    /// Puts a new connection in a socket, which may be the next.
    pub(crate) fn rebind(
        &mut self,
        socket: u32,
        peer: Peer,
        endpoint: Box<dyn AnyEndpoint>,
        cx: &mut Context<Self>,
    ) {
        let new = Socket {
            endpoint: Some(endpoint),
            binding: Binding::for_app(socket, cx.id(), peer.host, peer.entropy),
        };
        if socket == self.next_socket() {
            self.sockets.push(new);
        } else {
            self.drive(socket, cx, |_, io| io.close());
            self.sockets[socket as usize] = new;
        }
    }

    /// What the host's endpoints share, once it has routes.
    pub(crate) fn shared<T: Default + Send + 'static>(&mut self) -> Option<&mut T> {
        Some(self.stack.as_mut()?.shared())
    }
}
