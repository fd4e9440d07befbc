//! The host's side of a socket, and each end's account of its flow.

use super::connections::Mode;
use super::plan::Plan;
use super::small_queues::Allowance;
use super::stack::Stack;
use super::timer_blocks::Lent;
use super::transport::End;
use crate::ip::{APP_PORT, flow_of_node};
use paceline_core::units::{Bytes, NodeId, Time};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Ending {
    Complete,
    /// The sender has the last acknowledgement.
    Acknowledged,
    AllSent,
    Stopped,
    Failed,
}

/// Samples of a time.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Delays {
    pub count: u64,
    sum_picos: f64,
}

impl Delays {
    #[inline(always)]
    pub fn add(&mut self, delay: Time) {
        self.count += 1;
        // A signed number converts in one instruction.
        self.sum_picos += delay.as_picos() as i64 as f64;
    }

    pub fn mean(self) -> Option<Time> {
        (self.count > 0)
            .then(|| Time::from_picos((self.sum_picos / self.count as f64).round() as u64))
    }
}

/// One end's account of its flow.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Ledger {
    pub delivered: u64,
    pub retransmits: u64,
    pub timeouts: u32,
    pub delays: Delays,
    /// Whether those are latencies, which take the place of round trips.
    pub has_latencies: bool,
    /// Datagrams, or messages of a lasting connection, that this end sent, less those that it received.
    pub owed: i64,
    /// When the flow last made progress here.
    pub latest: Time,
    pub ending: Option<Ending>,
}

impl Ledger {
    /// When the sender had the last acknowledgement, if it did.
    pub fn acknowledged(&self) -> Option<Time> {
        (self.ending == Some(Ending::Acknowledged)).then_some(self.latest)
    }

    /// When the flow last made progress here. It is over before its last acknowledgement comes.
    pub fn last_progress(&self) -> Time {
        if self.acknowledged().is_some() {
            Time::ZERO
        } else {
            self.latest
        }
    }
}

/// How far the flows that a sender waits for have put its start off.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Postponement {
    /// The earliest start that the waits which are over allow.
    pub until: Time,
    /// How many waits are not over.
    pub waits: u32,
}

impl Postponement {
    /// A wait is over, and allows a start after a delay. Returns the time of the start, if that was the last.
    pub fn release(&mut self, now: Time, delay: Time) -> Option<Time> {
        self.waits -= 1;
        self.until = now.saturating_add(delay).max(self.until);
        (self.waits == 0 && self.until != Time::NEVER).then_some(self.until)
    }
}

/// All that one end has to say of its flow after the run.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Account {
    pub ledger: Ledger,
    pub postponement: Postponement,
    /// What the sender of a lasting connection was given, and whether any of that is not acknowledged.
    pub written: Option<Bytes>,
    pub has_messages: bool,
}

pub(super) struct Binding {
    pub socket: u32,
    pub flow: u32,
    pub group: u32,
    pub peer: NodeId,
    pub peer_socket: u32,
    pub entropy: u16,
    pub class: u8,
    /// The gauges of the flow that are recorded, as a bit for each.
    pub gauges: u8,
    pub timers: Option<Lent>,
    /// What it may keep in the host's queue, once that has been worked out, and the packets that count against that.
    pub allowance: Option<Allowance>,
    pub queued: u8,
    /// The bytes of the packets that have reached it, less the payload that it has delivered.
    pub undelivered: u32,
    /// Whether it waits for its turn at a NIC, or for the rate that it has been given.
    pub waiting: bool,
    pub has_turn: bool,
    pub closed: bool,
    /// Whether it has closed, ended or woken another in the present call, and whether its end was told before.
    pub has_news: bool,
    pub has_told: bool,
    pub mode: Mode,
    /// Whether its next packet takes a label.
    pub is_labelling: bool,
    /// No message of its lasting connection ends before this position, which spares most packets a look at the labels.
    pub first_end: u32,
    pub ledger: Ledger,
}

impl Binding {
    pub fn new(socket: u32, flow: u32, peer: NodeId) -> Self {
        Self {
            socket,
            flow,
            group: 0,
            peer,
            peer_socket: APP_PORT,
            entropy: 0,
            class: 0,
            gauges: 0,
            timers: None,
            allowance: None,
            queued: 0,
            undelivered: 0,
            waiting: false,
            has_turn: false,
            closed: false,
            has_news: false,
            has_told: false,
            mode: Mode::Single,
            is_labelling: false,
            first_end: 0,
            ledger: Ledger::default(),
        }
    }

    /// The binding of an application's socket on the host `own`.
    pub fn for_app(socket: u32, own: NodeId, peer: NodeId, entropy: u16) -> Self {
        Self {
            group: u32::MAX,
            entropy,
            ..Self::new(socket, flow_of_node(own), peer)
        }
    }

    /// Gives back the timers of a socket that is gone without having closed.
    pub fn abandon(&mut self, stack: &mut Stack) {
        if let Some(block) = self.timers.take().map(Lent::block) {
            stack.free_timers(block);
        }
    }

    /// Copies what each packet needs out of the plan, where it would be a cache miss.
    pub fn bind(&mut self, plan: &Plan, end: End) {
        let index = self.flow as usize;
        let flow = &plan.flows[index];
        let socket_ids = &plan.socket_ids[index];
        self.class = match end {
            End::Sender => flow.class,
            End::Receiver => flow.transport.demands().reply_class.unwrap_or(flow.class),
        };
        self.peer_socket = socket_ids.sockets[usize::from(end == End::Sender)];
        self.group = socket_ids.group;
        self.mode = plan.mode(index);
        self.is_labelling = self.mode == Mode::Afresh;
        self.entropy = plan.entropy(index);
        self.gauges = plan.gauges.get(index).copied().unwrap_or(0);
    }
}
