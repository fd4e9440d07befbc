//! How a host hands its packets and timers to its sockets, its application and its switch.

use super::connections::Mode;
use super::hosted_app::AppEvent;
use super::stack::{Alarm, Owner};
use super::transport::End;
use super::{Ending, Host, Io, Socket, Word};
use crate::ip::{APP_PORT, FORWARDER_PORT, Labelled, NO_PORT, Packet};
use crate::switch::Switch;
use crate::switch::forwarding::NO_ROUTE;
use crate::timers::TimerOwner;
use paceline_core::messages::{Envelope, prefetch_all};
use paceline_core::model::{Context, Node};
use paceline_core::units::{Port, Time, Timer};

const NO_SOCKET: &str = "no_socket";
/// Of a host with more sockets than this, most are idle in any one step.
const WARMED_SOCKETS: usize = 4;

impl Host {
    fn switch_mut(&mut self) -> Option<&mut Switch> {
        self.stack.as_mut()?.switch.as_deref_mut()
    }

    /// The socket at a packet's port, if the packet is from its peer and of its flow.
    #[inline(always)]
    fn socket_for(&self, packet: &Packet, envelope: Envelope) -> Option<&Socket> {
        let socket = self
            .sockets
            .get(packet.addresses().destination_port as usize)?;
        (socket.binding.peer == packet.source() && socket.binding.flow == envelope.flow())
            .then_some(socket)
    }

    /// Takes a packet for this host that has a label, or that no open socket is waiting for.
    #[inline(never)]
    fn receive_unexpected(&mut self, packet: Packet, cx: &mut Context<Self>) {
        let port = packet.addresses().destination_port;
        match port {
            APP_PORT if self.has_app() => self.tell_app(AppEvent::Packet(packet), cx),
            APP_PORT => cx.discard("no_application"),
            FORWARDER_PORT => match self.switch_mut() {
                Some(switch) => switch.on_message(packet, &mut cx.for_part()),
                None => cx.discard("no_forwarder"),
            },
            NO_PORT => match packet.into_header() {
                Ok(word) => self.hear(word, cx),
                Err(packet) => match packet.into_header() {
                    Ok(notice) => self.hear_solver(notice, cx),
                    Err(_) => cx.discard(NO_SOCKET),
                },
            },
            _ if self.socket_for(&packet, cx.envelope()).is_some() => {
                cx.consume();
                match packet.into_header() {
                    Ok(Labelled { label, packet }) if self.accept_label(port, label, cx) => {
                        self.receive_at(port, packet, cx)
                    }
                    Ok(_) => {}
                    Err(packet) => self.receive_at(port, packet, cx),
                }
            }
            _ => cx.discard(NO_SOCKET),
        }
    }

    /// A receiver opens with its first packet, and its transport answers those that come after it has closed.
    fn receive_at(&mut self, socket: u32, packet: Packet, cx: &mut Context<Self>) {
        let (Socket { endpoint, binding }, Some(stack)) =
            (&mut self.sockets[socket as usize], &mut self.stack)
        else {
            return;
        };
        if endpoint.is_some() {
            return self.drive(socket, cx, |endpoint, io| endpoint.receive(packet, io));
        }
        let flow = &stack.plan.flows[binding.flow as usize];
        if flow.to != cx.id() {
            return;
        }
        if !binding.closed {
            self.open(socket, End::Receiver, cx.now());
            self.drive(socket, cx, |endpoint, io| endpoint.receive(packet, io));
        } else if binding.ledger.ending == Some(Ending::Complete) {
            let mut flow = flow.clone();
            if let Some(Some(label)) = flow.is_lasting.then(|| stack.present_message(socket)) {
                flow = flow.with_size(label.part.size);
            }
            flow.transport
                .answer_late(&flow, &packet, &mut Io { cx, stack, binding });
            self.wake_sockets(cx);
        }
    }

    #[inline(always)]
    fn pass_on(&mut self, packet: Packet, cx: &mut Context<Self>) {
        let forwards = self.forwards;
        match self.switch_mut().filter(|_| forwards) {
            Some(switch) => switch.on_message(packet, &mut cx.for_part()),
            None => cx.discard(NO_ROUTE),
        }
    }

    /// Hands on a timer that is not the host's own.
    #[inline(never)]
    fn pass_timer(&mut self, timer: Timer, cx: &mut Context<Self>) {
        if let (TimerOwner::App, own) = TimerOwner::of(timer) {
            self.tell_app(AppEvent::Timer(own), cx);
        } else if let Some(switch) = self.switch_mut() {
            switch.on_timer(timer, &mut cx.for_part());
        }
    }

    #[inline]
    fn give_turn(&mut self, socket: u32, cx: &mut Context<Self>) {
        self.sockets[socket as usize].binding.waiting = false;
        self.drive(socket, cx, |endpoint, io| {
            io.binding.has_turn = true;
            endpoint.give_room(io);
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
        if let Some(switch) = self.switch_mut() {
            switch.on_start(&mut cx.for_part());
        }
        for socket in 0..self.sockets.len() as u32 {
            self.drive(socket, cx, |endpoint, io| endpoint.start(io));
        }
        self.start_flows(cx);
        self.wake_ranks(cx);
        self.tell_app(AppEvent::Start, cx);
    }

    #[inline(always)]
    fn on_message(&mut self, packet: Packet, cx: &mut Context<Self>) {
        if packet.destination() != cx.id() {
            return self.pass_on(packet, cx);
        }
        if self
            .socket_for(&packet, cx.envelope())
            .is_none_or(|socket| {
                socket.endpoint.is_none()
                    || (socket.binding.mode != Mode::Single && packet.has_label())
            })
        {
            return self.receive_unexpected(packet, cx);
        }
        cx.consume();
        let socket = packet.addresses().destination_port;
        self.drive(socket, cx, |endpoint, io| endpoint.receive(packet, io));
    }

    #[inline(always)]
    fn transit(&self, packet: &Packet, now: Time) -> Option<Port> {
        if !self.forwards {
            return None;
        }
        self.stack.as_ref()?.switch.as_ref()?.transit(packet, now)
    }

    fn prefetch(&self, depth: u8) {
        let sockets = &self.sockets[..self.sockets.len().min(WARMED_SOCKETS)];
        let endpoints = sockets.iter().filter_map(|it| it.endpoint.as_deref());
        match depth {
            1 => prefetch_all(sockets),
            2 => endpoints.for_each(prefetch_all),
            _ => endpoints.for_each(|endpoint| endpoint.warm()),
        }
        if let Some(stack) = &self.stack {
            stack.warm(depth);
        }
    }

    #[inline(always)]
    fn prefetch_message(&self, packet: &Packet) {
        packet.prefetch_telemetry();
    }

    fn on_timer(&mut self, timer: Timer, cx: &mut Context<Self>) {
        let alarm = self.stack.as_ref().and_then(|stack| stack.alarm(timer));
        let Some((alarm, stack)) = alarm.zip(self.stack.as_mut()) else {
            return self.pass_timer(timer, cx);
        };
        match alarm {
            Alarm::NextFlow => self.start_flows(cx),
            Alarm::Block { block, timer } => match stack.owner_of(block) {
                Owner::Nic(nic) => {
                    stack.disarm(nic as usize);
                    self.serve_nic(nic as usize, cx);
                }
                Owner::Ranks => self.wake_ranks(cx),
                Owner::Socket(socket) => {
                    self.drive(socket, cx, |endpoint, io| endpoint.fire(timer, io));
                    if self.has_app() {
                        self.tell_app(AppEvent::SocketTimer, cx);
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
            pause => cx.remind(pause, Word::PauseOver { socket }.packet(cx.id(), cx.id())),
        }
    }

    fn on_link(&mut self, port: Port, is_up: bool, cx: &mut Context<Self>) {
        if let Some(switch) = self.switch_mut() {
            switch.on_link(port, is_up, &mut cx.for_part());
        }
    }

    fn hears_of_links(&self) -> bool {
        self.switch().is_some_and(Switch::hears_of_links)
    }

    /// Flows outlive their host's crash, and go on when it is back. An application's connections do not.
    fn recover(&mut self, crashed: Self) {
        self.stack = crashed.stack;
        self.sockets = crashed.sockets;
        self.unstarted = crashed.unstarted;
        let lost = self
            .app
            .as_mut()
            .zip(crashed.app)
            .map_or(0, |(app, crashed)| app.succeed(crashed));
        let Some(stack) = &mut self.stack else { return };
        if let Some(crashed) = stack.switch.take() {
            let successor = self.unconnected_switch.take().unwrap_or_default();
            stack.switch.insert(successor).recover(*crashed);
        }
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
        self.app.as_ref().is_none_or(|app| app.ends()) && self.switch().is_none_or(Switch::ends)
    }
}
