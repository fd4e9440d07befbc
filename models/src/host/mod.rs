//! The host, which ends flows, and the router, which is a host that forwards too.

mod guest;
mod io;
mod stack;

use crate::app::Notice;
use guest::Guest;
pub use io::Io;
pub(crate) use io::{Ending, Ledger};
pub(crate) use stack::app_timer;

use crate::internet::Plan;
use crate::routing::choose;
use crate::switch::forward;
use crate::{End, Endpoint, Packet};
use io::Binding;
use paceline_core::{Context, Node, Port, Stream, Timer};
use stack::{Alarm, Held, Stack};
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
    /// The sockets whose flows have not started, the next one last.
    unstarted: Vec<u32>,
    guest: Option<Box<Guest>>,
}

impl Host {
    /// A host that never forwards.
    pub fn new() -> Self {
        Self::default()
    }

    /// A router: a host that also forwards.
    pub fn router() -> Self {
        Self { forwards: true, ..Self::default() }
    }

    /// Whether it runs an application.
    pub fn has_app(&self) -> bool {
        self.guest.is_some()
    }

    pub(crate) fn forwards(&self) -> bool {
        self.forwards
    }

    /// Makes a socket for one end of a flow, and returns its number.
    pub(crate) fn seat(&mut self, flow: u32, end: End) -> u32 {
        let socket = self.sockets.len() as u32;
        // Most hosts have one socket for each end, and a vector's first growth is to four.
        self.sockets.reserve_exact(usize::from(socket < 2));
        self.sockets.push(Socket { endpoint: None, binding: Binding::new(socket, flow) });
        if end == End::Sender {
            self.unstarted.push(socket);
        }
        socket
    }

    pub(crate) fn connect(&mut self, plan: Arc<Plan>) {
        let start = |socket: u32| plan.flows[self.sockets[socket as usize].binding.flow()].start;
        self.unstarted.sort_by_key(|&socket| std::cmp::Reverse((start(socket), socket)));
        self.stack = Some(Stack::new(plan, self.guest.is_some()));
    }

    pub(crate) fn ledger(&self, socket: u32) -> &Ledger {
        &self.sockets[socket as usize].binding.ledger
    }

    /// Calls a socket's endpoint, if it is open.
    #[inline(always)]
    fn drive(&mut self, socket: u32, cx: &mut Context<Self>, call: impl FnOnce(&mut dyn Endpoint, &mut Io)) {
        let (Socket { endpoint, binding }, Some(stack)) =
            (&mut self.sockets[socket as usize], &mut self.stack)
        else {
            return;
        };
        if let Some(open) = endpoint {
            call(&mut **open, &mut Io { cx, stack, binding });
            if binding.closed {
                *endpoint = None;
            }
        }
    }

    #[inline(never)]
    fn open(&mut self, socket: u32, end: End) {
        let (Socket { endpoint, binding }, Some(stack)) = (&mut self.sockets[socket as usize], &self.stack)
        else {
            return;
        };
        if !binding.closed {
            let (plan, index) = (&stack.plan, binding.flow());
            let flow = &plan.flows[index];
            binding.bind(plan, end);
            *endpoint =
                Some(flow.transport.open(flow, end, Stream::from_hash(plan.hash(index) ^ end as u64)));
        }
    }

    fn start_flows(&mut self, cx: &mut Context<Self>) {
        while let (Some(&socket), Some(stack)) = (self.unstarted.last(), &self.stack) {
            let start = stack.plan.flows[self.sockets[socket as usize].binding.flow()].start;
            if start > cx.now() {
                return cx.set_timer_at(stack.timer(Alarm::NextFlow), start);
            }
            self.unstarted.pop();
            self.open(socket, End::Sender);
            self.drive(socket, cx, |endpoint, io| endpoint.on_start(io));
        }
    }

    #[inline(never)]
    fn pass_on(&mut self, packet: Packet, cx: &mut Context<Self>) {
        let routes = self.stack.as_ref().filter(|_| self.forwards).map(|stack| &*stack.plan.routes);
        forward(
            routes.and_then(|routes| choose(routes, cx.id(), packet.to, packet.entropy, cx.now())),
            packet,
            cx,
        );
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
    fn on_message(&mut self, packet: Packet, cx: &mut Context<Self>) {
        if packet.to != cx.id() {
            return self.pass_on(packet, cx);
        }
        let envelope = cx.envelope();
        let seat = self.stack.as_ref().and_then(|stack| stack.plan.seats.get(envelope.flow() as usize));
        let Some(seat) = seat.filter(|_| packet.hops_left > 0) else {
            return self.receive_for_app(packet, envelope, cx);
        };
        cx.consume();
        let socket = seat.sockets[usize::from(seat.receiver == packet.to)];
        if self.sockets[socket as usize].endpoint.is_none() {
            self.open(socket, End::Receiver);
        }
        self.drive(socket, cx, |endpoint, io| endpoint.on_packet(&packet.body, envelope, io));
    }

    fn on_timer(&mut self, timer: Timer, cx: &mut Context<Self>) {
        let Some(stack) = &self.stack else {
            return self.notify(Some(Notice::Timer(Timer(timer.0 / 2))), cx);
        };
        match stack.alarm(timer) {
            Alarm::NextFlow => self.start_flows(cx),
            Alarm::App(timer) => self.notify(Some(Notice::Timer(timer)), cx),
            Alarm::Socket { block, timer } => {
                self.drive(stack.owner_of(block), cx, |endpoint, io| endpoint.on_timer(timer, io));
                if self.guest.is_some() {
                    self.notify(None, cx);
                }
            }
        }
    }

    fn on_room(&mut self, port: Port, cx: &mut Context<Self>) {
        while let Some(held) = self.stack.as_mut().and_then(|stack| stack.next_held(port, cx)) {
            match held {
                Held::Packet(packet, envelope) => cx.send(port, *packet, envelope),
                Held::Turn(socket, _) => {
                    self.sockets[socket as usize].binding.waiting = false;
                    self.drive(socket, cx, |endpoint, io| {
                        io.binding.has_turn = true;
                        endpoint.on_room(io);
                        io.binding.has_turn = false;
                    });
                }
            }
        }
    }

    /// Flows outlive their host's crash, and go on when it is back. An application's connections do not.
    fn recover(&mut self, crashed: Self) {
        (self.stack, self.sockets, self.unstarted) = (crashed.stack, crashed.sockets, crashed.unstarted);
        let lost =
            self.guest.as_mut().zip(crashed.guest).map_or(0, |(guest, crashed)| guest.succeed(*crashed));
        let Some(stack) = &mut self.stack else { return };
        stack.forget_held();
        self.sockets.drain(self.sockets.len() - lost..).for_each(|mut socket| socket.binding.abandon(stack));
        self.sockets.iter_mut().for_each(|socket| socket.binding.waiting = false);
    }

    fn ends(&self) -> bool {
        self.guest.as_ref().is_none_or(|guest| guest.ends())
    }
}
