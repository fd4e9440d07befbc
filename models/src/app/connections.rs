//! An application's datagrams, and its connection each way with each peer.
//!
//! These packets belong to no flow of the plan. Their source and its port say whose connection they are of.

use crate::host::Host;
use crate::host::hosted_app::Peer;
use crate::ip::{self, Appearance, Header, Packet, Parcel};
use crate::transport::tcp::{self, MessageReceiver, MessageSender, Notice};
use crate::transport::{Tcp, TcpHeader, udp};
use paceline_core::model::Context;
use paceline_core::random::{Stream, mix};
use paceline_core::units::{Bytes, NodeId, Time};
use serde::{Deserialize, Serialize};
use std::any::Any;
use std::collections::BTreeMap;
use std::sync::Arc;

/// A message in one packet, or an application's reminder to itself.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct AppDatagram(pub Arc<Parcel>);

impl Header for AppDatagram {
    const PROTOCOL: &'static str = "app";

    fn appearance(&self) -> Appearance {
        Appearance::new("datagram", None)
    }
}

#[derive(Clone, Copy)]
struct Incoming {
    socket: u32,
    opened: Time,
}

pub(super) struct Connections {
    tcp: Tcp,
    outgoing: BTreeMap<NodeId, u32>,
    incoming: BTreeMap<NodeId, Incoming>,
    /// How many it has opened. This survives a crash, so that no new connection is taken for an old one.
    count: u16,
}

fn first_entropy(host: NodeId) -> u16 {
    mix(host.0.into()) as u16
}

pub(super) fn send_datagram(
    to: NodeId,
    parcel: Arc<Parcel>,
    size: Bytes,
    host: &mut Host,
    cx: &mut Context<Host>,
) {
    let peer = Peer {
        host: to,
        entropy: first_entropy(cx.id()),
    };
    host.send_loose(
        peer,
        AppDatagram(parcel),
        Bytes(size.0 + udp::HEADERS.0),
        cx,
    );
}

impl Connections {
    pub fn new(tcp: Tcp) -> Self {
        ip::register::<AppDatagram>();
        ip::register::<TcpHeader>();
        Self {
            tcp,
            outgoing: BTreeMap::new(),
            incoming: BTreeMap::new(),
            count: 0,
        }
    }

    /// Takes over from those of an application that has crashed, and returns how many sockets they had.
    pub fn succeed(&mut self, crashed: &Self) -> usize {
        self.count = crashed.count;
        crashed.outgoing.len() + crashed.incoming.len()
    }

    pub fn send_reliably(
        &mut self,
        to: NodeId,
        parcel: Arc<Parcel>,
        size: Bytes,
        host: &mut Host,
        cx: &mut Context<Host>,
    ) {
        let socket = *self.outgoing.entry(to).or_insert(host.next_socket());
        let is_new = !host.is_open(socket);
        if is_new {
            self.count = self.count.wrapping_add(1);
            let entropy = first_entropy(cx.id()).wrapping_add(self.count);
            let sender = MessageSender::new(&self.tcp, Stream::from_hash(cx.rng().below(u64::MAX)));
            host.rebind(socket, Peer { host: to, entropy }, Box::new(sender), cx);
        }
        host.drive(socket, cx, |endpoint, io| {
            if let Some(sender) = (endpoint as &mut dyn Any).downcast_mut::<MessageSender>() {
                sender.write(parcel, size, is_new, io);
            }
        });
    }

    /// The socket for a SYN. A later connection takes the place of an earlier one.
    fn accept(&mut self, peer: Peer, opened: Time, host: &mut Host, cx: &mut Context<Host>) -> u32 {
        let known = self.incoming.get(&peer.host).copied();
        let socket = known.map_or(host.next_socket(), |known| known.socket);
        if known.is_none_or(|known| known.opened < opened) {
            self.incoming.insert(peer.host, Incoming { socket, opened });
            host.rebind(socket, peer, Box::new(MessageReceiver::new(&self.tcp)), cx);
        }
        socket
    }

    /// Takes the packet in hand, and returns its message if it is a datagram.
    pub fn receive(
        &mut self,
        packet: Packet,
        host: &mut Host,
        cx: &mut Context<Host>,
    ) -> Option<Notice> {
        cx.consume();
        let peer = Peer {
            host: packet.source(),
            entropy: packet.addresses().source_port,
        };
        let packet = match packet.into_header() {
            Ok(AppDatagram(parcel)) => return Some(Notice::Message(peer.host, parcel)),
            Err(packet) => packet,
        };
        let header: &TcpHeader = packet.header()?;
        let has_data = header.segment().is_some();
        let socket = match header.opened() {
            Some(opened) => Some(self.accept(peer, opened, host, cx)),
            None if has_data => self
                .incoming
                .get(&peer.host)
                .map(|incoming| incoming.socket),
            None => self.outgoing.get(&peer.host).copied(),
        };
        match socket.filter(|&socket| host.entropy_of(socket) == peer.entropy) {
            Some(socket) => host.drive(socket, cx, |endpoint, io| endpoint.receive(packet, io)),
            None if has_data => host.send_loose(peer, TcpHeader::RESET, tcp::HEADERS, cx),
            None => {}
        }
        None
    }
}
