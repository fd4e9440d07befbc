//! What a host's sockets share: its ports, at which they take turns, and its timers.

use super::Host;
use crate::Packet;
use crate::internet::Plan;
use crate::routing::choose;
use paceline_core::{Context, Envelope, NodeId, Port, Timer};
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

/// How many timers each endpoint has.
pub(super) const SOCKET_TIMERS: u8 = 4;

/// What a host's timer is for.
pub(super) enum Alarm {
    NextFlow,
    Socket { block: u32, timer: u8 },
}

impl Alarm {
    #[inline]
    pub fn timer(self) -> Timer {
        Timer(match self {
            Self::NextFlow => 0,
            Self::Socket { block, timer } => 1 + block * u32::from(SOCKET_TIMERS) + u32::from(timer),
        })
    }

    #[inline]
    pub fn of(timer: Timer) -> Self {
        let per_block = u32::from(SOCKET_TIMERS);
        match timer.0.checked_sub(1) {
            None => Self::NextFlow,
            Some(index) => Self::Socket { block: index / per_block, timer: (index % per_block) as u8 },
        }
    }
}

/// What waits for room at a port.
pub(super) enum Held {
    Packet(Box<Packet>, Envelope),
    /// A socket, and the packet that it wants to send.
    Turn(u32, Envelope),
}

pub(super) struct Stack {
    pub plan: Arc<Plan>,
    /// Only ports at which something waits have an entry, so this is nearly always empty.
    held: BTreeMap<Port, VecDeque<Held>>,
    /// The socket that has each block of timers. Blocks are reused, so finished flows cost no timers.
    timer_owners: Vec<u32>,
    free_blocks: Vec<u32>,
}

impl Stack {
    pub fn new(plan: Arc<Plan>) -> Self {
        Self { plan, held: BTreeMap::new(), timer_owners: Vec::new(), free_blocks: Vec::new() }
    }

    #[inline(always)]
    pub fn port_to(&self, to: NodeId, entropy: u16, cx: &Context<Host>) -> Option<Port> {
        if self.plan.has_cloud {
            cx.port_to(to)
        } else if cx.link_count() == 1 {
            Some(Port(0))
        } else {
            choose(&*self.plan.routes, cx.id(), to, entropy, cx.now())
        }
    }

    /// Whether a packet can go to a port now, without jumping the line.
    #[inline(always)]
    pub fn is_clear(&self, port: Port, envelope: Envelope, has_turn: bool, cx: &mut Context<Host>) -> bool {
        (self.held.is_empty() || has_turn || !self.held.contains_key(&port)) && cx.has_room(port, envelope)
    }

    #[inline(never)]
    pub fn hold(&mut self, port: Port, held: Held, cx: &mut Context<Host>) {
        self.held.entry(port).or_default().push_back(held);
        cx.await_room(port);
    }

    /// The first in line at a port, if there is room for it.
    pub fn next_held(&mut self, port: Port, cx: &mut Context<Host>) -> Option<Held> {
        let line = self.held.get_mut(&port)?;
        match line.front() {
            Some(&(Held::Packet(_, envelope) | Held::Turn(_, envelope))) if !cx.has_room(port, envelope) => {
                cx.await_room(port);
                None
            }
            Some(_) => line.pop_front(),
            None => self.held.remove(&port).and(None),
        }
    }

    pub fn forget_held(&mut self) {
        self.held.clear();
    }

    #[inline(never)]
    pub fn lend_timers(&mut self, socket: u32) -> u32 {
        let block = self.free_blocks.pop().unwrap_or_else(|| {
            self.timer_owners.push(0);
            self.timer_owners.len() as u32 - 1
        });
        self.timer_owners[block as usize] = socket;
        block
    }

    pub fn return_timers(&mut self, block: u32, cx: &mut Context<Host>) {
        (0..SOCKET_TIMERS).for_each(|timer| cx.cancel_timer(Alarm::Socket { block, timer }.timer()));
        self.free_blocks.push(block);
    }

    pub fn owner_of(&self, block: u32) -> u32 {
        self.timer_owners[block as usize]
    }
}
