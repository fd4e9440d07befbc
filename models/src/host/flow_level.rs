//! A host's side of the flow level: it tells a solver what to send, and hears what has become of that.

use super::plan::Plan;
use super::transport::End;
use super::waits::Milestone;
use super::{Ending, Host};
use crate::ip::{Header, NO_PORT, Packet};
use crate::program::Part;
use paceline_core::model::Context;
use paceline_core::network::Direction;
use paceline_core::units::{NodeId, NodeRange, Time};
use serde::{Deserialize, Serialize};

/// The island of a port or a flow, and its index there.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Seat {
    pub island: u32,
    pub index: u32,
}

impl Seat {
    pub const NONE: Self = Self {
        island: u32::MAX,
        index: u32::MAX,
    };
}

/// What is at flow level.
pub(crate) struct FlowLevel {
    pub is_everywhere: bool,
    /// One for each island.
    pub solvers: NodeRange,
    /// By direction, and by flow unless all are in one island.
    pub ports: Vec<Seat>,
    pub flows: Vec<Seat>,
}

impl FlowLevel {
    pub fn of_port(&self, direction: Direction) -> Option<Seat> {
        Some(self.ports[direction.index()]).filter(|&seat| seat != Seat::NONE)
    }

    #[inline]
    pub fn of_flow(&self, flow: usize) -> Option<Seat> {
        match self.is_everywhere {
            true => Some(Seat {
                island: 0,
                index: flow as u32,
            }),
            false => Some(self.flows[flow]).filter(|&seat| seat != Seat::NONE),
        }
    }
}

impl Plan {
    #[inline]
    pub fn solver_of(&self, flow: usize) -> Option<NodeId> {
        let level = self.flow_level.as_ref()?;
        Some(level.solvers.at(level.of_flow(flow)?.island))
    }

    /// A solver starts streams by itself, unless flows wait for each other.
    #[inline]
    pub fn has_sockets(&self, flow: usize) -> bool {
        self.solver_of(flow).is_none()
            || self.waits.is_some()
            || self.flows[flow].transport.is_reliable()
    }
}

/// What hosts and solvers tell each other. A part is there if the flow is a lasting connection.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Notice {
    Send {
        flow: u32,
        part: Option<Part>,
    },
    Arrived {
        flow: u32,
        part: Option<Part>,
    },
    Acknowledged {
        flow: u32,
        part: Option<Part>,
    },
    /// A flow has reached its `stop`, or a stream its end.
    Stopped {
        flow: u32,
    },
}

impl Header for Notice {
    const PROTOCOL: &'static str = "flow level";
}

impl Notice {
    pub fn packet(self, from: NodeId, to: NodeId) -> Packet {
        Packet::off_the_wire(from, to, NO_PORT, self)
    }

    /// Its flow, and the end of that which it concerns.
    fn subject(&self) -> (usize, End) {
        match *self {
            Self::Arrived { flow, .. } => (flow as usize, End::Receiver),
            Self::Send { flow, .. } | Self::Acknowledged { flow, .. } | Self::Stopped { flow } => {
                (flow as usize, End::Sender)
            }
        }
    }

    pub fn host(&self, plan: &Plan) -> NodeId {
        match self.subject() {
            (flow, End::Sender) => plan.flows[flow].from,
            (flow, End::Receiver) => plan.flows[flow].to,
        }
    }
}

impl Host {
    /// Hands a socket's flow, or a part for it, to its solver. Says whether it has one.
    #[inline]
    pub(super) fn tell_solver(
        &mut self,
        socket: u32,
        part: Option<Part>,
        cx: &mut Context<Self>,
    ) -> bool {
        let flow = self.sockets[socket as usize].binding.flow;
        let solver = self
            .stack
            .as_ref()
            .and_then(|stack| stack.plan.solver_of(flow as usize));
        if let Some(solver) = solver {
            cx.signal_joined(
                solver,
                Time::ZERO,
                Notice::Send { flow, part }.packet(cx.id(), solver),
            );
        }
        solver.is_some()
    }

    pub(super) fn hear_solver(&mut self, notice: Notice, cx: &mut Context<Self>) {
        let Some(stack) = &mut self.stack else { return };
        let (flow, end) = notice.subject();
        let ids = stack.plan.socket_ids[flow];
        stack.warm_ranks();
        let socket = ids.sockets[end as usize];
        let binding = &mut self.sockets[socket as usize].binding;
        binding.group = ids.group;
        if !matches!(notice, Notice::Acknowledged { part: Some(_), .. }) {
            binding.ledger.latest = cx.now();
        }
        let (ending, milestone) = match notice {
            Notice::Arrived {
                part: Some(part), ..
            }
            | Notice::Acknowledged {
                part: Some(part), ..
            } => {
                self.end_carried_message(socket, part, end, cx);
                return self.serve_ranks(cx);
            }
            Notice::Arrived { .. } => (Ending::Complete, Milestone::Received),
            Notice::Acknowledged { .. } => (Ending::Acknowledged, Milestone::Sent),
            Notice::Stopped { .. } => (Ending::Stopped, Milestone::Sent),
            Notice::Send { .. } => return,
        };
        binding.ledger.ending = Some(ending);
        self.announce(flow as u32, milestone, cx);
    }
}
