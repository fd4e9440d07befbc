//! What a host's sockets share: its ports, at which they take turns, and its timers.

use super::Host;
use crate::Packet;
use crate::app::Notice;
use crate::internet::Plan;
use crate::routing::choose;
use crate::switch::NO_ROUTE;
use paceline_core::{Context, Cut, Envelope, NodeId, Port, Timer};
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

/// How many timers each endpoint has.
pub(super) const SOCKET_TIMERS: u8 = 4;

/// What a host's timer is for.
pub(super) enum Alarm {
    NextFlow,
    Socket { block: u32, timer: u8 },
    App(Timer),
}

/// On a host with an application, that has the odd timers.
pub(crate) fn app_timer(timer: Timer) -> Timer {
    Timer(timer.0.saturating_mul(2).saturating_add(1))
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
    timer_shift: u32,
    /// What sockets have to tell the application.
    pub notices: VecDeque<Notice>,
}

impl Stack {
    pub fn new(plan: Arc<Plan>, has_app: bool) -> Self {
        let (held, notices) = Default::default();
        Self {
            plan,
            held,
            timer_shift: has_app.into(),
            timer_owners: Vec::new(),
            free_blocks: Vec::new(),
            notices,
        }
    }

    #[inline]
    pub fn timer(&self, alarm: Alarm) -> Timer {
        match alarm {
            Alarm::NextFlow => Timer(0),
            Alarm::Socket { block, timer } => {
                Timer((1 + block * u32::from(SOCKET_TIMERS) + u32::from(timer)) << self.timer_shift)
            }
            Alarm::App(timer) => app_timer(timer),
        }
    }

    #[inline]
    pub fn alarm(&self, Timer(number): Timer) -> Alarm {
        let per_block = u32::from(SOCKET_TIMERS);
        match (number >> self.timer_shift).checked_sub(1) {
            _ if number & self.timer_shift != 0 => Alarm::App(Timer(number / 2)),
            None => Alarm::NextFlow,
            Some(index) => Alarm::Socket { block: index / per_block, timer: (index % per_block) as u8 },
        }
    }

    /// The port for a packet, or the cause for which it is dropped.
    #[inline(always)]
    pub fn port_to(&self, to: NodeId, entropy: u16, cx: &Context<Host>) -> Result<Port, &'static str> {
        if cx.link_count() == 1 && !self.plan.is_unusual {
            Ok(Port(0))
        } else {
            self.look_up_port(to, entropy, cx)
        }
    }

    #[inline(never)]
    fn look_up_port(&self, to: NodeId, entropy: u16, cx: &Context<Host>) -> Result<Port, &'static str> {
        if self.plan.is_unusual && cx.is_cut_off_from(to) {
            return Err(Cut::CAUSE);
        }
        let port = if self.plan.map.has_cloud {
            cx.port_to(to)
        } else {
            choose(&*self.plan.routes, cx.id(), to, entropy, cx.now())
        };
        port.ok_or(NO_ROUTE)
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
        (0..SOCKET_TIMERS).for_each(|timer| cx.cancel_timer(self.timer(Alarm::Socket { block, timer })));
        self.free_timers(Some(block));
    }

    pub fn free_timers(&mut self, block: Option<u32>) {
        self.free_blocks.extend(block);
    }

    pub fn owner_of(&self, block: u32) -> u32 {
        self.timer_owners[block as usize]
    }
}
