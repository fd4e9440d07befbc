//! What a host's sockets share: its ports, at which they take turns, and its timers.

use super::Host;
use super::connections::Connections;
use super::nic::Nic;
use super::noise::Pauses;
use super::plan::Plan;
use super::ranks::Ranks;
use super::rates::GivenRate;
pub(super) use super::timer_blocks::Owner;
use super::timer_blocks::TimerBlocks;
use crate::ip::Packet;
use crate::routing::{Balance, FlowKey};
use crate::switch::Switch;
use crate::switch::forwarding::NO_ROUTE;
use crate::timers::TimerOwner;
use paceline_core::messages::{Envelope, prefetch_all};
use paceline_core::model::Context;
use paceline_core::network::Cut;
use paceline_core::units::{NodeId, Port, Time, Timer};
use std::any::Any;
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

/// How many timers each endpoint has.
pub(super) const SOCKET_TIMERS: u32 = 4;

/// More packets than this in one instant are taken for an endless loop.
const LONGEST_BURST: u32 = 5_000_000;

/// What a host's timer is for.
pub(super) enum Alarm {
    NextFlow,
    Block { block: u32, timer: Timer },
}

/// What most hosts never need.
#[derive(Default)]
pub(super) struct ColdState {
    /// Only ports at which something waits have an entry.
    held: BTreeMap<Port, VecDeque<(Packet, Envelope)>>,
    /// What its endpoints share, one value of each type.
    pub shared: Vec<Box<dyn Any + Send>>,
    /// The sockets that others have woken.
    pub woken: VecDeque<u32>,
    /// How many of its causes each wait that this host counts has had.
    pub counts: Vec<u32>,
    /// The sockets that a steered run has given a rate.
    pub rates: BTreeMap<u32, GivenRate>,
    pub connections: Connections,
    pub ranks: Option<Box<Ranks>>,
    /// The latest instant in which it sent into a cloud without a rate, and how many packets.
    burst_at: Time,
    burst_packets: u32,
}

pub(super) struct Stack {
    pub plan: Arc<Plan>,
    pub hop_limit: u16,
    /// A smaller packet could reach another engine late.
    pub smallest_packet: u16,
    /// Its routes and its forwarder. A host with one link has no need of them.
    pub switch: Option<Box<Switch>>,
    timer_blocks: TimerBlocks,
    timer_shift: u8,
    /// Whether a steered run has given any of its sockets a rate.
    pub has_rates: bool,
    pub nics: Vec<Nic>,
    pub pauses: Pauses,
    pub cold: Option<Box<ColdState>>,
}

impl Stack {
    pub fn new(plan: Arc<Plan>, switch: Option<Box<Switch>>, has_app: bool) -> Self {
        let shares_timers = has_app || switch.as_ref().is_some_and(|switch| switch.has_programs());
        Self {
            hop_limit: plan.routing.hop_limit,
            smallest_packet: plan.smallest_packet.0.clamp(1, u16::MAX.into()) as u16,
            plan,
            switch,
            timer_shift: if shares_timers {
                TimerOwner::BITS as u8
            } else {
                0
            },
            has_rates: false,
            timer_blocks: TimerBlocks::default(),
            nics: Vec::new(),
            pauses: Pauses::default(),
            cold: None,
        }
    }

    /// Asks for what its NICs need to take turns.
    #[inline]
    pub fn warm(&self, depth: u8) {
        if depth == 1 && !self.nics.is_empty() {
            prefetch_all(&self.nics[..]);
            self.timer_blocks.warm();
        } else if let Some(nic) = self.nics.first() {
            nic.warm(depth);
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
                Timer((1 + block * SOCKET_TIMERS + timer.0) << self.timer_shift)
            }
        }
    }

    /// What a timer is for, unless it is the application's or a forwarder's.
    #[inline]
    pub fn alarm(&self, Timer(number): Timer) -> Option<Alarm> {
        let own = number >> self.timer_shift;
        if own << self.timer_shift != number {
            return None;
        }
        Some(
            own.checked_sub(1)
                .map_or(Alarm::NextFlow, |index| Alarm::Block {
                    block: index / SOCKET_TIMERS,
                    timer: Timer(index % SOCKET_TIMERS),
                }),
        )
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
        if self.plan.map.has_cloud && cx.rate(Port(0)).is_none() {
            self.count_burst(cx.now());
        }
        if self.plan.is_unusual && cx.is_cut_off_from(to) {
            return Err(Cut::CAUSE);
        }
        let port = if self.plan.map.has_cloud {
            cx.port_to(to)
        } else if cx.link_count() == 1 {
            Some(Port(0))
        } else {
            // A host that sprays blindly would wait at one port while another is idle.
            let balance = match self.plan.routing.balance {
                Balance::Packet => Balance::Queue,
                balance => balance,
            };
            let forwarding = self.switch.as_mut().and_then(|switch| switch.forwarding());
            forwarding.and_then(|forwarding| forwarding.port(FlowKey { to, entropy }, balance, cx))
        };
        port.ok_or(NO_ROUTE)
    }

    /// A way into a cloud that has no rate never refuses a packet. Only a panic ends a loop that waits for that.
    fn count_burst(&mut self, now: Time) {
        let cold = self.cold();
        if cold.burst_at != now {
            cold.burst_at = now;
            cold.burst_packets = 0;
        }
        cold.burst_packets += 1;
        assert!(
            cold.burst_packets <= LONGEST_BURST,
            "it has sent {LONGEST_BURST} packets without time passing, as the cloud has no `upload` rate to hold it back"
        );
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
            for given in cold.rates.values_mut() {
                given.is_waiting = false;
            }
        }
        self.nics.iter_mut().for_each(Nic::forget);
    }

    #[inline(never)]
    pub fn lend_timers(&mut self, owner: Owner) -> u32 {
        self.timer_blocks.lend(owner)
    }

    pub fn return_timers(&mut self, block: u32, cx: &mut Context<Host>) {
        for timer in (0..SOCKET_TIMERS).map(Timer) {
            cx.cancel_timer(self.timer(Alarm::Block { block, timer }));
        }
        self.free_timers(block);
    }

    pub fn free_timers(&mut self, block: u32) {
        self.timer_blocks.free(block);
    }

    pub fn owner_of(&self, block: u32) -> Owner {
        self.timer_blocks.owner_of(block)
    }
}
