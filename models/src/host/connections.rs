//! The messages of lasting connections.
//!
//! A transport moves bytes, and says how far they have got. The host keeps each message's label, puts it on
//! the packet that ends the message, and knows from the positions when a message has arrived or is acknowledged.

use super::binding::{Account, Binding, Ending, Postponement};
use super::flow::Flow;
use super::stack::Stack;
use super::transport::End;
use super::{Host, Io};
use crate::ip::Label;
use crate::program::Part;
use paceline_core::model::Context;
use paceline_core::units::{Bytes, Time};
use std::collections::VecDeque;

/// What a socket's endpoints serve.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Mode {
    /// One pair serves a flow that is not a lasting connection.
    Single,
    /// One pair serves all messages.
    Lasting,
    /// Each message has a pair. Every packet has its label, whose position is the message's number.
    Afresh,
}

/// One end of a connection.
#[derive(Default)]
struct Connection {
    /// The messages that are under way, as far as this end knows, in order.
    labels: VecDeque<Label>,
    /// Where the latest message that is over ends, and the one whose label the next packet takes.
    confirmed: u64,
    marked: u64,
    /// How many messages a solver has, in place of those.
    carried: u32,
    written: u64,
    first_write: Option<Time>,
    last_acknowledgement: Time,
}

impl Connection {
    fn has_messages(&self) -> bool {
        self.carried > 0 || !self.labels.is_empty()
    }

    fn find(&self, end: u64) -> Result<usize, usize> {
        self.labels.binary_search_by_key(&end, |label| label.end)
    }
}

/// A message that has arrived at a socket, or been acknowledged to it.
pub(super) struct Delivery {
    pub socket: u32,
    pub part: Part,
    pub at: End,
}

#[derive(Default)]
pub(super) struct Connections {
    by_socket: Vec<Connection>,
    pub deliveries: VecDeque<Delivery>,
}

impl Stack {
    #[inline]
    fn connection(&mut self, socket: u32) -> &mut Connection {
        let all = &mut self.cold().connections.by_socket;
        if all.len() <= socket as usize {
            all.resize_with(socket as usize + 1, Connection::default);
        }
        &mut all[socket as usize]
    }

    /// The one message that a socket's endpoint serves.
    pub(super) fn present_message(&mut self, socket: u32) -> Option<Label> {
        self.connection(socket).labels.front().copied()
    }
}

impl Io<'_, '_> {
    /// If a message of this lasting connection ends at a position, the next packet tells the receiver so.
    ///
    /// Call it before each attempt to send a message's last packet. On any other flow it does nothing.
    #[inline(always)]
    pub fn mark_end(&mut self, position: u64) {
        if self.binding.mode == Mode::Lasting {
            self.stack.connection(self.binding.socket).marked = position;
            self.binding.is_labelling = true;
        }
    }

    /// All before a position has arrived at this receiver, or is acknowledged to this sender.
    ///
    /// That ends the messages of a lasting connection. On any other flow it does nothing.
    #[inline(always)]
    pub fn confirm(&mut self, position: u64) {
        if self.binding.mode == Mode::Lasting && position >= self.binding.first_end.into() {
            self.end_messages_before(position);
        }
    }

    /// Whether its flow is a lasting connection that it serves to the end, and so never closes.
    #[inline(always)]
    pub fn is_lasting(&self) -> bool {
        self.binding.mode == Mode::Lasting
    }

    #[inline(never)]
    fn end_messages_before(&mut self, position: u64) {
        let socket = self.binding.socket;
        while let connection = self.stack.connection(socket)
            && let Some(&label) = connection.labels.front()
            && label.end <= position
        {
            connection.labels.pop_front();
            self.end_message(label);
        }
        let first = self.stack.connection(socket).labels.front();
        let first_end = first.and_then(|label| label.end.try_into().ok());
        self.binding.first_end = first_end.unwrap_or(u32::MAX);
    }

    fn end_message(&mut self, label: Label) {
        let socket = self.binding.socket;
        let connection = self.stack.connection(socket);
        connection.confirmed = label.end;
        let at = if connection.first_write.is_some() {
            connection.last_acknowledgement = self.cx.now();
            End::Sender
        } else {
            self.binding.ledger.owed -= 1;
            End::Receiver
        };
        let part = label.part;
        let deliveries = &mut self.stack.cold().connections.deliveries;
        deliveries.push_back(Delivery { socket, part, at });
        self.binding.has_news = true;
    }

    /// The label that the next packet takes, if any.
    pub(super) fn take_label(&mut self) -> Option<Label> {
        let socket = self.binding.socket;
        if self.binding.mode == Mode::Afresh {
            return self.stack.present_message(socket);
        }
        if !std::mem::take(&mut self.binding.is_labelling) {
            return None;
        }
        let connection = self.stack.connection(socket);
        Some(connection.labels[connection.find(connection.marked).ok()?])
    }
}

impl Host {
    fn io<'a, 'b>(&'a mut self, socket: u32, cx: &'a mut Context<'b, Self>) -> Io<'a, 'b> {
        Io {
            cx,
            stack: self
                .stack
                .as_mut()
                .expect("a host with sockets has a stack"),
            binding: &mut self.sockets[socket as usize].binding,
        }
    }

    /// Gives a message to the sender of a connection.
    pub(super) fn write(&mut self, socket: u32, part: Part, cx: &mut Context<Self>) {
        let now = cx.now();
        let Io { stack, binding, .. } = self.io(socket, cx);
        binding.ledger.owed += 1;
        let flow = binding.flow as usize;
        let is_carried = stack.plan.solver_of(flow).is_some();
        let connection = stack.connection(socket);
        connection.written = connection.written.saturating_add(part.bytes());
        let is_first = connection.first_write.is_none();
        connection.first_write.get_or_insert(now);
        if is_carried {
            connection.carried += 1;
            self.tell_solver(socket, Some(part), cx);
            return;
        }
        if stack.plan.mode(flow) == Mode::Afresh {
            let connection = stack.connection(socket);
            let end = connection.confirmed + connection.labels.len() as u64 + 1;
            connection.labels.push_back(Label { part, end });
            return self.start_next_message(socket, cx);
        }
        if is_first {
            self.open(socket, End::Sender, now);
        }
        self.call_and_take_news(socket, cx, |endpoint, io| {
            let end = endpoint.add_message(part.size, io);
            let labels = &mut io.stack.connection(socket).labels;
            labels.push_back(Label { part, end });
            io.binding.first_end = 0;
            match is_first {
                true => endpoint.start(io),
                false => endpoint.give_room(io),
            }
        });
    }

    /// A solver says that a message has arrived at one end, or been acknowledged to the other.
    pub(super) fn end_carried_message(
        &mut self,
        socket: u32,
        part: Part,
        at: End,
        cx: &mut Context<Self>,
    ) {
        let now = cx.now();
        let Io { stack, binding, .. } = self.io(socket, cx);
        match at {
            End::Receiver => binding.ledger.owed -= 1,
            End::Sender => {
                let connection = stack.connection(socket);
                connection.carried -= 1;
                connection.last_acknowledgement = now;
            }
        }
        self.hand_to_rank(Delivery { socket, part, at }, cx);
    }

    /// Opens a sender for the next message, if the socket has one for each and the last is gone.
    pub(super) fn start_next_message(&mut self, socket: u32, cx: &mut Context<Self>) {
        let is_free = self.sockets[socket as usize].endpoint.is_none();
        let Io { stack, binding, .. } = self.io(socket, cx);
        if is_free && !binding.closed && stack.present_message(socket).is_some() {
            self.open(socket, End::Sender, cx.now());
            self.call_and_take_news(socket, cx, |endpoint, io| endpoint.start(io));
        }
    }

    /// Makes a socket ready for the endpoint of another message.
    fn retire_endpoint(&mut self, socket: u32, cx: &mut Context<Self>) {
        self.sockets[socket as usize].endpoint = None;
        let mut io = self.io(socket, cx);
        io.release_timers();
        io.binding.closed = false;
        io.binding.has_told = false;
        io.binding.ledger.ending = None;
    }

    /// The endpoint of one message has come to its end.
    pub(super) fn end_present_message(&mut self, socket: u32, cx: &mut Context<Self>) {
        let mut io = self.io(socket, cx);
        let Some(label) = io.stack.present_message(socket) else {
            return;
        };
        io.end_message(label);
        io.binding.has_news = false;
        let connection = io.stack.connection(socket);
        // A receiver stays, to answer what is sent again.
        if connection.first_write.is_some() {
            connection.labels.pop_front();
            io.binding.ledger.latest = Time::ZERO;
            self.retire_endpoint(socket, cx);
        }
    }

    /// Takes note of the label of a packet that has arrived, and says whether the packet is for the present endpoint.
    pub(super) fn accept_label(
        &mut self,
        socket: u32,
        label: Label,
        cx: &mut Context<Self>,
    ) -> bool {
        let Io { stack, binding, .. } = self.io(socket, cx);
        let mode = stack.plan.mode(binding.flow as usize);
        let connection = stack.connection(socket);
        if mode == Mode::Lasting {
            if let Err(index) = connection.find(label.end)
                && label.end > connection.confirmed
            {
                connection.labels.insert(index, label);
                binding.first_end = 0;
            }
            return true;
        }
        let present = connection.labels.front().map_or(0, |label| label.end);
        if connection.first_write.is_some() || label.end <= present {
            return label.end == present;
        }
        connection.labels.clear();
        connection.labels.push_back(label);
        self.retire_endpoint(socket, cx);
        true
    }

    /// What one end has to say of a lasting connection. It is over once the job's ranks here have finished.
    pub(super) fn connection_account(
        &self,
        stack: &Stack,
        binding: &Binding,
        flow: &Flow,
    ) -> Account {
        let cold = stack.cold.as_deref();
        let connection =
            cold.and_then(|cold| cold.connections.by_socket.get(binding.socket as usize));
        let unused = Connection::default();
        let connection = connection.unwrap_or(&unused);
        let mut ledger = binding.ledger;
        let is_sender = flow.to == binding.peer;
        let is_over = is_sender && self.has_finished(stack.plan.group_of(binding.flow as usize));
        ledger.ending = match ledger.ending {
            Some(Ending::Failed) => Some(Ending::Failed),
            _ if !is_over => None,
            _ if connection.has_messages() => Some(Ending::AllSent),
            _ => {
                ledger.latest = connection.last_acknowledgement;
                Some(Ending::Acknowledged)
            }
        };
        Account {
            ledger,
            postponement: Postponement {
                until: connection.first_write.unwrap_or_default(),
                waits: connection.first_write.is_none().into(),
            },
            written: Some(Bytes(connection.written)),
            has_messages: connection.has_messages(),
        }
    }
}
