//! The host, which ends flows, and the router, which is a host that forwards too.

mod accounts;
mod binding;
mod connections;
pub(crate) mod endpoint;
pub(crate) mod flow;
mod flow_level;
pub(crate) mod history;
pub(crate) mod hosted_app;
mod io;
mod nic;
mod node;
mod noise;
pub(crate) mod paths;
pub(crate) mod plan;
mod ranks;
mod rates;
mod shared;
mod small_queues;
mod socket_timers;
mod stack;
mod starts;
mod timer_blocks;
pub(crate) mod transport;
pub(crate) mod waits;
mod word;

pub(crate) use binding::{Account, Ending, Ledger};
pub(crate) use connections::Mode;
pub(crate) use flow_level::{FlowLevel, Notice, Seat};
pub use io::{Io, Trimming};
pub use noise::AckNoise;
pub(crate) use ranks::Unfinished;
pub use shared::SocketId;

use crate::switch::{Forwarder, Switch};
use binding::Binding;
use endpoint::AnyEndpoint;
use flow::Flow;
use hosted_app::HostedApp;
use paceline_core::messages::prefetch;
use paceline_core::model::Context;
use paceline_core::random::{Stream, mix};
use paceline_core::stats::Packed;
use paceline_core::units::{NodeId, Time};
use plan::Plan;
use stack::Stack;
use starts::Unstarted;
use std::borrow::Cow;
use std::slice;
use std::sync::Arc;
use transport::End;
use word::Word;

/// One end of a flow. Its endpoint exists from the flow's start until it closes.
struct Socket {
    endpoint: Option<Box<dyn AnyEndpoint>>,
    binding: Binding,
}

/// Starts and ends flows.
#[derive(Default)]
pub struct Host {
    forwards: bool,
    stack: Option<Stack>,
    sockets: Vec<Socket>,
    /// It goes once it has nothing more to say.
    unstarted: Option<Box<Unstarted>>,
    pub(crate) app: Option<Box<dyn HostedApp>>,
    /// A router's switch, until the stack takes it.
    unconnected_switch: Option<Box<Switch>>,
}

const _: () = assert!(
    size_of::<Host>() <= 160 && size_of::<Socket>() <= 128,
    "the allocator would round them up by a fifth"
);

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

    /// A router with a forwarder, which sees the packets that pass through it.
    pub fn router_with(forwarder: impl Forwarder) -> Self {
        Self {
            unconnected_switch: Some(Box::new(Switch::default().with_forwarder(forwarder))),
            ..Self::router()
        }
    }

    /// Whether it runs an application.
    pub fn has_app(&self) -> bool {
        self.app.is_some()
    }

    /// The part that has its routes and its forwarder, if it forwards or has several links.
    pub fn switch(&self) -> Option<&Switch> {
        self.stack
            .as_ref()
            .map_or(&self.unconnected_switch, |stack| &stack.switch)
            .as_deref()
    }

    pub(crate) fn forwards(&self) -> bool {
        self.forwards
    }

    pub(crate) fn expect_sockets(&mut self, count: usize) {
        self.sockets.reserve_exact(count);
    }

    /// Makes a socket for an end of a flow that does not start by itself, and returns its number.
    pub(crate) fn add_socket(&mut self, flow: u32, peer: NodeId) -> u32 {
        let socket = self.sockets.len() as u32;
        self.sockets.push(Socket {
            endpoint: None,
            binding: Binding::new(socket, flow, peer),
        });
        socket
    }

    pub(crate) fn connect(&mut self, node: NodeId, plan: Arc<Plan>) {
        let mut switch = self.unconnected_switch.take();
        if plan.map.runs_routing_protocol(node) {
            switch
                .get_or_insert_default()
                .connect(node, plan.routing.clone());
        }
        if plan.waits.is_some() {
            crate::ip::register::<Word>();
        }
        if plan.flow_level.is_some() {
            crate::ip::register::<Notice>();
        }
        self.stack = Some(Stack::new(plan, switch, self.has_app()));
    }

    /// Takes up the plan that a steered run has made for changed links.
    pub(crate) fn follow(&mut self, plan: &Arc<Plan>) {
        let Some(stack) = &mut self.stack else { return };
        stack.plan = plan.clone();
        if let Some(switch) = &mut stack.switch {
            switch.follow(&plan.routing);
        }
    }

    /// The signal that tells a host's endpoints that packets can now be lost.
    pub(crate) fn lossy_signal(host: NodeId) -> crate::ip::Packet {
        Word::Lossy.packet(host, host)
    }

    fn tell_of_losses(&mut self, cx: &mut Context<Self>) {
        for socket in 0..self.sockets.len() as u32 {
            self.drive(socket, cx, |endpoint, io| endpoint.expect_losses(io));
        }
    }

    /// Brings a socket's account into cache.
    #[inline]
    pub(crate) fn warm_socket(&self, socket: u32) {
        if let Some(Socket { binding, .. }) = self.sockets.get(socket as usize) {
            prefetch(slice::from_ref(&binding.flow), 0);
            prefetch(slice::from_ref(&binding.ledger), 0);
            prefetch(slice::from_ref(&binding.ledger.ending), 0);
        }
    }

    pub(crate) fn account(&self, socket: u32) -> Account {
        let binding = &self.sockets[socket as usize].binding;
        if let Some(stack) = &self.stack
            && let Some(flow) = stack.plan.flows.get(binding.flow as usize)
            && flow.is_lasting
        {
            return self.connection_account(stack, binding, flow);
        }
        Account {
            ledger: binding.ledger,
            postponement: self.postponement(socket),
            written: None,
            has_messages: false,
        }
    }

    /// Those of all its sockets.
    pub(crate) fn accounts(&self) -> Packed<Account> {
        let sockets = 0..self.sockets.len() as u32;
        Packed::new(&Vec::from_iter(sockets.map(|socket| self.account(socket))))
    }

    /// Calls a socket's endpoint, if it is open, and acts on what that did.
    #[inline(always)]
    pub(crate) fn drive(
        &mut self,
        socket: u32,
        cx: &mut Context<Self>,
        call: impl FnOnce(&mut dyn AnyEndpoint, &mut Io),
    ) {
        if self.call(socket, cx, call) {
            self.follow_up(socket, cx);
        }
    }

    /// Only calls it, and says whether it has news.
    #[inline(always)]
    fn call(
        &mut self,
        socket: u32,
        cx: &mut Context<Self>,
        call: impl FnOnce(&mut dyn AnyEndpoint, &mut Io),
    ) -> bool {
        let (
            Socket {
                endpoint: Some(endpoint),
                binding,
            },
            Some(stack),
        ) = (&mut self.sockets[socket as usize], &mut self.stack)
        else {
            return false;
        };
        call(&mut **endpoint, &mut Io { cx, stack, binding });
        binding.has_news
    }

    /// The same for a call that the ranks have caused, which are served next anyway.
    fn call_and_take_news(
        &mut self,
        socket: u32,
        cx: &mut Context<Self>,
        call: impl FnOnce(&mut dyn AnyEndpoint, &mut Io),
    ) {
        if self.call(socket, cx, call) {
            self.take_news(socket, cx);
            self.wake_sockets(cx);
        }
    }

    #[inline(never)]
    fn follow_up(&mut self, socket: u32, cx: &mut Context<Self>) {
        self.take_news(socket, cx);
        self.wake_sockets(cx);
        self.serve_ranks(cx);
    }

    #[inline(never)]
    fn open(&mut self, socket: u32, end: End, now: Time) {
        let postponed_until = self.postponement(socket).until;
        let (Socket { endpoint, binding }, Some(stack)) =
            (&mut self.sockets[socket as usize], &mut self.stack)
        else {
            return;
        };
        binding.bind(&stack.plan, end);
        let index = binding.flow as usize;
        let mut hash = stack.plan.hash(index) ^ end as u64;
        let message = (binding.mode == Mode::Afresh).then(|| stack.present_message(socket));
        let mut flow = Cow::Borrowed(&stack.plan.flows[index]);
        if let Some(label) = message.flatten() {
            hash ^= mix(label.end);
            flow = Cow::Owned(Flow {
                start: now,
                ..flow.into_owned().with_size(label.part.size)
            });
        } else if postponed_until > flow.start {
            // It has waited for other flows.
            flow.to_mut().start = postponed_until;
        }
        *endpoint = Some(flow.transport.open(&flow, end, Stream::from_hash(hash)));
    }
}
