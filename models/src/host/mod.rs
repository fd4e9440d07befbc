//! The host, which ends flows, and the router, which is a host that forwards too.

mod accounts;
pub(crate) mod app;
mod binding;
mod hosted_app;
mod io;
mod nic;
mod noise;
mod small_queues;
mod stack;
mod starts;

pub use app::{App, AppContext};

use crate::host::app::Notice;
pub(crate) use binding::{Ending, Ledger};
use hosted_app::HostedApp;
pub use io::Io;
pub(crate) use noise::AckNoise;
pub(crate) use stack::app_timer;

use crate::internet::plan::Plan;
use crate::ip::{Body, Packet};
use crate::switch::forwarding::{NO_ROUTE, forward};
use crate::transport::{End, Endpoint};
use binding::Binding;
use paceline_core::model::{Context, Node};
use paceline_core::random::Stream;
use paceline_core::units::{Port, Time, Timer};
use stack::{Alarm, Owner, Stack};
use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

/// One end of a flow. Its endpoint exists from the flow's start until it closes.
struct Socket {
    endpoint: Option<Box<dyn Endpoint>>,
    binding: Binding,
}

/// Starts and ends flows.
#[derive(Default)]
pub struct Host {
    forwards: bool,
    stack: Option<Stack>,
    sockets: Vec<Socket>,
    /// The sockets whose flows wait for nothing but their time.
    unstarted: BinaryHeap<Reverse<(Time, u32)>>,
    hosted_app: Option<Box<HostedApp>>,
}

impl Host {
    /// A host that never forwards.
    pub fn new() -> Self {
        Self::default()
    }

    /// A router: a host that also forwards.
    pub fn router() -> Self {
        Self {
            forwards: true,
            ..Self::default()
        }
    }

    /// Whether it runs an application.
    pub fn has_app(&self) -> bool {
        self.hosted_app.is_some()
    }

    pub(crate) fn forwards(&self) -> bool {
        self.forwards
    }

    pub(crate) fn expect_sockets(&mut self, count: usize) {
        self.sockets.reserve_exact(count);
    }

    /// Makes a socket for the receiving end of a flow, and returns its number.
    pub(crate) fn add_receiver(&mut self, flow: u32) -> u32 {
        let socket = self.sockets.len() as u32;
        self.sockets.push(Socket {
            endpoint: None,
            binding: Binding::new(socket, flow),
        });
        socket
    }

    /// The same for the sending end, which starts at a time once so many waits are over.
    pub(crate) fn add_sender(&mut self, flow: u32, start: Time, waits: u32) -> u32 {
        let socket = self.add_receiver(flow);
        self.sockets[socket as usize].binding.ledger = Ledger {
            start,
            waits,
            ..Ledger::default()
        };
        if waits == 0 {
            self.unstarted
                .reserve_exact(usize::from(self.unstarted.is_empty()));
            self.unstarted.push(Reverse((start, socket)));
        }
        socket
    }

    pub(crate) fn connect(&mut self, plan: Arc<Plan>) {
        self.stack = Some(Stack::new(plan, self.hosted_app.is_some()));
    }

    pub(crate) fn ledger(&self, socket: u32) -> &Ledger {
        &self.sockets[socket as usize].binding.ledger
    }

    /// Calls a socket's endpoint, if it is open.
    #[inline(always)]
    fn drive(
        &mut self,
        socket: u32,
        cx: &mut Context<Self>,
        call: impl FnOnce(&mut dyn Endpoint, &mut Io),
    ) {
        let (Socket { endpoint, binding }, Some(stack)) =
            (&mut self.sockets[socket as usize], &mut self.stack)
        else {
            return;
        };
        if let Some(open) = endpoint {
            call(&mut **open, &mut Io { cx, stack, binding });
            if binding.has_news {
                self.follow_up(socket, cx);
            }
        }
    }

    #[inline(never)]
    fn open(&mut self, socket: u32, end: End) {
        let (Socket { endpoint, binding }, Some(stack)) =
            (&mut self.sockets[socket as usize], &self.stack)
        else {
            return;
        };
        let plan = &stack.plan;
        let index = binding.flow as usize;
        let mut flow = Cow::Borrowed(&plan.flows[index]);
        if binding.ledger.start > flow.start {
            // It has waited for other flows.
            flow.to_mut().start = binding.ledger.start;
        }
        binding.bind(plan, end);
        *endpoint = Some(flow.transport.open(
            &flow,
            end,
            Stream::from_hash(plan.hash(index) ^ end as u64),
        ));
    }

    /// Takes a packet for a socket that has closed.
    #[inline(never)]
    fn receive_late(&mut self, socket: u32, body: &Body, cx: &mut Context<Self>) {
        let (binding, Some(stack)) = (&mut self.sockets[socket as usize].binding, &mut self.stack)
        else {
            return;
        };
        let flow = stack.plan.flows[binding.flow as usize].clone();
        if flow.to == cx.id() && binding.ledger.ending == Some(Ending::Complete) {
            flow.transport
                .answer_late(&flow, body, &mut Io { cx, stack, binding });
        }
    }

    #[inline(always)]
    fn pass_on(&mut self, packet: Packet, cx: &mut Context<Self>) {
        let Some(stack) = self.stack.as_mut().filter(|_| self.forwards) else {
            return cx.discard(NO_ROUTE);
        };
        forward(
            stack.route(stack.plan.balance, packet.to, packet.entropy, cx),
            packet,
            stack.plan.forwarding,
            cx,
        );
    }

    #[inline]
    fn give_turn(&mut self, socket: u32, cx: &mut Context<Self>) {
        self.sockets[socket as usize].binding.waiting = false;
        self.drive(socket, cx, |endpoint, io| {
            io.binding.has_turn = true;
            endpoint.on_room(io);
            io.binding.has_turn = false;
        });
    }

    #[inline]
    fn serve_nic(&mut self, nic: usize, cx: &mut Context<Self>) {
        while let Some(socket) = self
            .stack
            .as_mut()
            .and_then(|stack| stack.next_turn(nic, cx))
        {
            self.give_turn(socket, cx);
        }
    }
}

impl Node for Host {
    type Message = Packet;

    fn on_start(&mut self, cx: &mut Context<Self>) {
        for socket in 0..self.sockets.len() as u32 {
            self.drive(socket, cx, |endpoint, io| endpoint.on_start(io));
        }
        self.start_flows(cx);
        self.notify(Some(Notice::Start), cx);
    }

    #[inline(always)]
    fn on_message(&mut self, mut packet: Packet, cx: &mut Context<Self>) {
        if packet.to != cx.id() {
            return self.pass_on(packet, cx);
        }
        let envelope = cx.envelope();
        let socket_ids = self
            .stack
            .as_ref()
            .and_then(|stack| stack.plan.socket_ids.get(envelope.flow() as usize));
        let Some(socket_ids) = socket_ids.filter(|_| packet.hops_left > 0) else {
            return match packet.body {
                Body::Reached { .. } | Body::Released { .. } => self.hear(packet.body, cx),
                Body::PauseOver { socket } => self.release_socket(socket, cx),
                _ => self.receive_for_app(packet, envelope, cx),
            };
        };
        cx.consume();
        let socket = socket_ids.sockets[usize::from(socket_ids.receiver == packet.to)];
        match &self.sockets[socket as usize] {
            Socket {
                endpoint: Some(_), ..
            } => {}
            Socket { binding, .. } if binding.closed => {
                return self.receive_late(socket, &packet.body, cx);
            }
            _ => self.open(socket, End::Receiver),
        }
        self.drive(socket, cx, |endpoint, io| {
            endpoint.on_packet_mut(&mut packet.body, envelope, io)
        });
    }

    fn on_timer(&mut self, timer: Timer, cx: &mut Context<Self>) {
        let Some(stack) = &mut self.stack else {
            return self.notify(Some(Notice::Timer(Timer(timer.0 / 2))), cx);
        };
        match stack.alarm(timer) {
            Alarm::NextFlow => self.start_flows(cx),
            Alarm::App(timer) => self.notify(Some(Notice::Timer(timer)), cx),
            Alarm::Block { block, timer } => match stack.owner_of(block) {
                Owner::Nic(nic) => {
                    stack.disarm(nic as usize);
                    self.serve_nic(nic as usize, cx);
                }
                Owner::Socket(socket) => {
                    self.drive(socket, cx, |endpoint, io| endpoint.on_timer(timer, io));
                    if self.hosted_app.is_some() {
                        self.notify(None, cx);
                    }
                }
            },
        }
    }

    fn on_room(&mut self, port: Port, cx: &mut Context<Self>) {
        let Some(stack) = &mut self.stack else { return };
        stack.send_held(port, cx);
        if let Some(nic) = stack.data_nic(port) {
            self.serve_nic(nic, cx);
        }
    }

    fn on_completion(&mut self, port: Port, socket: u32, cx: &mut Context<Self>) {
        let (Some(Socket { binding, .. }), Some(stack)) =
            (self.sockets.get_mut(socket as usize), &mut self.stack)
        else {
            return;
        };
        match (Io { cx, stack, binding }).pause(port) {
            Time::ZERO => self.release_socket(socket, cx),
            pause => cx.remind(
                pause,
                Packet::off_the_wire(cx.id(), Body::PauseOver { socket }),
            ),
        }
    }

    /// Flows outlive their host's crash, and go on when it is back. An application's connections do not.
    fn recover(&mut self, crashed: Self) {
        self.stack = crashed.stack;
        self.sockets = crashed.sockets;
        self.unstarted = crashed.unstarted;
        let lost = self
            .hosted_app
            .as_mut()
            .zip(crashed.hosted_app)
            .map_or(0, |(hosted_app, crashed)| hosted_app.succeed(*crashed));
        let Some(stack) = &mut self.stack else { return };
        stack.forget_held();
        for mut socket in self.sockets.drain(self.sockets.len() - lost..) {
            socket.binding.abandon(stack);
        }
        for socket in &mut self.sockets {
            socket.binding.waiting = false;
            socket.binding.queued = 0;
        }
    }

    fn ends(&self) -> bool {
        self.hosted_app
            .as_ref()
            .is_none_or(|hosted_app| hosted_app.ends())
    }
}
