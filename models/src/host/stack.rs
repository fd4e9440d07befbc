//! What a host's sockets share: its ports, at which they take turns, and its timers.

use super::Host;
use super::nic::Nic;
use super::noise::Pauses;
use crate::host::app::Notice;
use crate::internet::plan::Plan;
use crate::ip::Packet;
use crate::routing::{Balance, Balancer};
use crate::switch::forwarding::NO_ROUTE;
use paceline_core::messages::Envelope;
use paceline_core::model::Context;
use paceline_core::network::Cut;
use paceline_core::units::{NodeId, Port, Timer};
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

/// How many timers each endpoint has.
pub(super) const SOCKET_TIMERS: u8 = 4;

/// What a host's timer is for.
pub(super) enum Alarm {
    NextFlow,
    Block { block: u32, timer: u8 },
    App(Timer),
}

/// On a host with an application, that has the odd timers.
pub(crate) fn app_timer(timer: Timer) -> Timer {
    Timer(timer.0.saturating_mul(2).saturating_add(1))
}

/// Who has a block of timers.
#[derive(Clone, Copy)]
pub(super) enum Owner {
    Socket(u32),
    Nic(u32),
}

/// What most hosts never need.
#[derive(Default)]
pub(super) struct ColdState {
    /// Only ports at which something waits have an entry.
    held: BTreeMap<Port, VecDeque<(Packet, Envelope)>>,
    /// What sockets have to tell the application.
    pub notices: VecDeque<Notice>,
    pub balancer: Balancer,
    /// How many of its causes each wait that this host counts has had.
    pub counts: Vec<u32>,
}

pub(super) struct Stack {
    pub plan: Arc<Plan>,
    /// Blocks are reused, so finished flows cost no timers.
    timer_owners: Vec<Owner>,
    free_blocks: Vec<u32>,
    timer_shift: u32,
    pub nics: Vec<Nic>,
    pub pauses: Pauses,
    pub cold: Option<Box<ColdState>>,
}

impl Stack {
    pub fn new(plan: Arc<Plan>, has_app: bool) -> Self {
        let (timer_owners, free_blocks, nics, pauses) = Default::default();
        Self {
            plan,
            timer_shift: has_app.into(),
            timer_owners,
            free_blocks,
            nics,
            pauses,
            cold: None,
        }
    }

    pub fn cold(&mut self) -> &mut ColdState {
        self.cold.get_or_insert_default()
    }

    #[inline]
    pub fn timer(&self, alarm: Alarm) -> Timer {
        match alarm {
            Alarm::NextFlow => Timer(0),
            Alarm::Block { block, timer } => {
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
            Some(index) => Alarm::Block {
                block: index / per_block,
                timer: (index % per_block) as u8,
            },
        }
    }

    /// The port for a packet, or the cause for which it is dropped.
    #[inline(always)]
    pub fn port_to(
        &mut self,
        to: NodeId,
        entropy: u16,
        cx: &mut Context<Host>,
    ) -> Result<Port, &'static str> {
        if cx.link_count() == 1 && !self.plan.is_unusual {
            Ok(Port(0))
        } else {
            self.look_up_port(to, entropy, cx)
        }
    }

    #[inline(never)]
    fn look_up_port(
        &mut self,
        to: NodeId,
        entropy: u16,
        cx: &mut Context<Host>,
    ) -> Result<Port, &'static str> {
        if self.plan.is_unusual && cx.is_cut_off_from(to) {
            return Err(Cut::CAUSE);
        }
        let port = if self.plan.map.has_cloud {
            cx.port_to(to)
        } else {
            // A host that sprays blindly would wait at one port while another is idle.
            let balance = if self.plan.balance == Balance::Packet {
                Balance::Queue
            } else {
                self.plan.balance
            };
            self.route(balance, to, entropy, cx)
        };
        port.ok_or(NO_ROUTE)
    }

    #[inline]
    pub fn route(
        &mut self,
        balance: Balance,
        to: NodeId,
        entropy: u16,
        cx: &mut Context<Host>,
    ) -> Option<Port> {
        self.cold.get_or_insert_default().balancer.pick(
            balance,
            &*self.plan.routes,
            (to, entropy),
            cx,
        )
    }

    /// Whether a packet can go to a port now, without jumping the line.
    #[inline(always)]
    pub fn is_clear(&self, port: Port, envelope: Envelope, cx: &mut Context<Host>) -> bool {
        self.cold
            .as_ref()
            .is_none_or(|cold| !cold.held.contains_key(&port))
            && cx.has_room(port, envelope)
    }

    #[inline(never)]
    pub fn hold(&mut self, port: Port, packet: Packet, envelope: Envelope, cx: &mut Context<Host>) {
        self.cold()
            .held
            .entry(port)
            .or_default()
            .push_back((packet, envelope));
        cx.await_room(port);
    }

    /// Sends what is held for a port, as far as there is room.
    pub fn send_held(&mut self, port: Port, cx: &mut Context<Host>) {
        let Some(ColdState { held, .. }) = self.cold.as_deref_mut() else {
            return;
        };
        let Some(line) = held.get_mut(&port) else {
            return;
        };
        while let Some((packet, envelope)) = line.pop_front() {
            if !cx.has_room(port, envelope) {
                line.push_front((packet, envelope));
                return cx.await_room(port);
            }
            cx.send(port, packet, envelope);
        }
        held.remove(&port);
    }

    pub fn forget_held(&mut self) {
        if let Some(cold) = &mut self.cold {
            cold.held.clear();
        }
        self.nics.iter_mut().for_each(Nic::forget);
    }

    #[inline(never)]
    pub fn lend_timers(&mut self, owner: Owner) -> u32 {
        let block = self.free_blocks.pop().unwrap_or_else(|| {
            self.timer_owners
                .reserve_exact(usize::from(self.timer_owners.is_empty()));
            self.timer_owners.push(owner);
            self.timer_owners.len() as u32 - 1
        });
        self.timer_owners[block as usize] = owner;
        block
    }

    pub fn return_timers(&mut self, block: u32, cx: &mut Context<Host>) {
        for timer in 0..SOCKET_TIMERS {
            cx.cancel_timer(self.timer(Alarm::Block { block, timer }));
        }
        self.free_timers(Some(block));
    }

    pub fn free_timers(&mut self, block: Option<u32>) {
        self.free_blocks.extend(block);
    }

    pub fn owner_of(&self, block: u32) -> Owner {
        self.timer_owners[block as usize]
    }
}
