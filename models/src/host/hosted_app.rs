//! The host's side of an application: its datagrams, and a connection each way for each peer.
//!
//! These packets belong to no flow of the plan. Their flow number says which host sent them, and
//! their entropy which of its connections.

use super::binding::Binding;
use super::{Host, Io, Socket};
use crate::host::App;
use crate::host::app::{AnyApp, Notice};
use crate::internet::Internet;
use crate::ip::Parcel;
use crate::ip::{Body, Packet};
use crate::transport::Tcp;
use crate::transport::tcp::{MessageReceiver, MessageSender};
use crate::transport::udp::HEADERS;
use paceline_core::messages::Envelope;
use paceline_core::model::Context;
use paceline_core::random::Stream;
use paceline_core::units::{Bytes, NodeId, Time};
use std::any::Any;
use std::collections::BTreeMap;
use std::sync::Arc;

pub(super) struct HostedApp {
    /// Taken out while it runs, as it may reach the rest of the host.
    app: Option<Box<dyn AnyApp>>,
    tcp: Tcp,
    outgoing: BTreeMap<NodeId, u32>,
    /// Each with the time at which the peer opened it.
    incoming: BTreeMap<NodeId, (u32, Time)>,
    /// It survives a crash, so that no new connection is taken for an old one.
    connections: u16,
}

impl HostedApp {
    pub fn ends(&self) -> bool {
        self.app.as_ref().is_none_or(|app| app.ends())
    }

    /// Takes over from an application that has crashed, and returns how many sockets that one had.
    pub fn succeed(&mut self, crashed: Self) -> usize {
        if let Some((app, crashed)) = self.app.as_mut().zip(crashed.app) {
            app.succeed(crashed);
        }
        self.connections = crashed.connections;
        crashed.outgoing.len() + crashed.incoming.len()
    }
}

impl Host {
    /// The same host, running an application.
    pub fn with_app(self, app: impl App) -> Self {
        let tcp = app.tcp();
        let outgoing = BTreeMap::new();
        let incoming = BTreeMap::new();
        Self {
            hosted_app: Some(Box::new(HostedApp {
                app: Some(Box::new(app)),
                tcp,
                outgoing,
                incoming,
                connections: 0,
            })),
            ..self
        }
    }

    /// The host's application, if it has one and that is an `A`.
    pub fn app<A: App>(&self) -> Option<&A> {
        (&**self.hosted_app.as_ref()?.app.as_ref()? as &dyn Any).downcast_ref()
    }

    /// Tells the application of something, and then of all that its sockets have to say.
    #[inline(never)]
    pub(super) fn notify(&mut self, first: Option<Notice>, cx: &mut Context<Self>) {
        let Some(mut app) = self
            .hosted_app
            .as_mut()
            .and_then(|hosted_app| hosted_app.app.take())
        else {
            return;
        };
        if let Some(notice) = first {
            app.notify(notice, self, cx);
        }
        while let Some(notice) = self
            .stack
            .as_mut()
            .and_then(|stack| stack.cold.as_mut()?.notices.pop_front())
        {
            app.notify(notice, self, cx);
        }
        if let Some(hosted_app) = &mut self.hosted_app {
            hosted_app.app = Some(app);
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
    fn send_loose(
        &mut self,
        to: NodeId,
        entropy: u16,
        body: Body,
        size: Bytes,
        cx: &mut Context<Self>,
    ) {
        if let Some(stack) = &mut self.stack {
            let binding = &mut Binding::for_app(u32::MAX, cx.id(), to, entropy);
            Io { cx, stack, binding }.send(body, size);
        }
    }

    pub(crate) fn send_datagram(
        &mut self,
        to: NodeId,
        parcel: Arc<Parcel>,
        size: Bytes,
        cx: &mut Context<Self>,
    ) {
        let entropy = paceline_core::random::mix(cx.id().0.into()) as u16;
        self.send_loose(
            to,
            entropy,
            Body::Parcel(parcel),
            Bytes(size.0 + HEADERS.0),
            cx,
        );
    }

    pub(crate) fn send_reliably(
        &mut self,
        to: NodeId,
        parcel: Arc<Parcel>,
        size: Bytes,
        cx: &mut Context<Self>,
    ) {
        let Some(hosted_app) = &mut self.hosted_app else {
            return;
        };
        let socket = *hosted_app
            .outgoing
            .entry(to)
            .or_insert(self.sockets.len() as u32);
        let is_new = self
            .sockets
            .get(socket as usize)
            .is_none_or(|socket| socket.endpoint.is_none());
        if is_new {
            hosted_app.connections = hosted_app.connections.wrapping_add(1);
            let entropy = (paceline_core::random::mix(cx.id().0.into()) as u16)
                .wrapping_add(hosted_app.connections);
            let sender =
                MessageSender::new(&hosted_app.tcp, Stream::from_hash(cx.rng().below(u64::MAX)));
            self.rebind(socket, to, entropy, Box::new(sender), cx);
        }
        self.drive(socket, cx, |endpoint, io| {
            if let Some(sender) = (endpoint as &mut dyn Any).downcast_mut::<MessageSender>() {
                sender.write(parcel, size, is_new, io);
            }
        });
    }

    /// Puts a new connection in a socket, which may be one past the last.
    fn rebind(
        &mut self,
        socket: u32,
        peer: NodeId,
        entropy: u16,
        endpoint: Box<dyn crate::transport::Endpoint>,
        cx: &mut Context<Self>,
    ) {
        let new = Socket {
            endpoint: Some(endpoint),
            binding: Binding::for_app(socket, cx.id(), peer, entropy),
        };
        if socket as usize == self.sockets.len() {
            self.sockets.push(new);
        } else {
            self.drive(socket, cx, |_, io| io.close());
            self.sockets[socket as usize] = new;
        }
    }

    /// Takes a packet for this host that belongs to no flow of the plan.
    #[inline(never)]
    pub(super) fn receive_for_app(
        &mut self,
        Packet { body, entropy, .. }: Packet,
        envelope: Envelope,
        cx: &mut Context<Self>,
    ) {
        let peer = NodeId(envelope.flow().wrapping_sub(Internet::MOST_FLOWS));
        let Some(hosted_app) = self.hosted_app.as_mut() else {
            return cx.discard("no_application");
        };
        cx.consume();
        let socket = match body {
            Body::Reminder(parcel) => {
                return self.notify(Some(Notice::Message(cx.id(), parcel)), cx);
            }
            Body::Parcel(parcel) => return self.notify(Some(Notice::Message(peer, parcel)), cx),
            Body::Syn { opened, .. } => {
                let known = hosted_app.incoming.get(&peer).copied();
                let socket = known.map_or(self.sockets.len() as u32, |(socket, _)| socket);
                if known.is_none_or(|(_, earlier)| earlier < opened) {
                    hosted_app.incoming.insert(peer, (socket, opened));
                    let receiver = MessageReceiver::new(&hosted_app.tcp);
                    self.rebind(socket, peer, entropy, Box::new(receiver), cx);
                }
                Some(socket)
            }
            Body::Segment(_) | Body::LastSegment(_) => {
                hosted_app.incoming.get(&peer).map(|&(socket, _)| socket)
            }
            _ => hosted_app.outgoing.get(&peer).copied(),
        };
        match (
            socket.filter(|&socket| self.sockets[socket as usize].binding.entropy == entropy),
            &body,
        ) {
            (Some(socket), _) => self.drive(socket, cx, |endpoint, io| {
                endpoint.on_packet(&body, envelope, io)
            }),
            (None, Body::Segment(_) | Body::LastSegment(_)) => self.send_loose(
                peer,
                entropy,
                Body::Reset,
                crate::transport::tcp::HEADERS,
                cx,
            ),
            (None, _) => {}
        }
        self.notify(None, cx);
    }
}
