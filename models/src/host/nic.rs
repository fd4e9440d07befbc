//! The turns that a NIC's flows take at a port, one packet at a time.
//!
//! A packet is made only when the wire is about to take it, so a new flow, a change of rate or a
//! step back finds no queue of old packets ahead of it. NDP's pulls take turns in the same way.

use super::Host;
use super::stack::{Alarm, Owner, Stack};
use paceline_core::messages::{Envelope, prefetch};
use paceline_core::model::Context;
use paceline_core::units::{Port, Time, Timer};
use std::collections::VecDeque;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    Data,
    Pulls,
}

pub(super) struct Nic {
    port: Port,
    purpose: Purpose,
    /// When the next turn comes.
    free_at: Time,
    timers: u32,
    is_armed: bool,
    /// The sockets that wait, with their packets, for each class in use from the highest down.
    lines: Vec<(u8, VecDeque<(u32, Envelope)>)>,
    waiting: u32,
}

impl Nic {
    /// Asks for its first line, and at the greater depth for the socket at the head of that.
    #[inline]
    pub fn warm(&self, depth: u8) {
        if depth < 3 {
            prefetch(&self.lines, 0);
        } else if let Some((_, line)) = self.lines.first() {
            prefetch(line.as_slices().0, 0);
        }
    }

    #[inline(always)]
    fn is_open_to(&self, envelope: Envelope, cx: &mut Context<Host>) -> bool {
        self.purpose == Purpose::Pulls
            || (!cx.is_paused(self.port, envelope.class()) && cx.has_room(self.port, envelope))
    }

    /// Whether a packet may go now.
    #[inline]
    pub fn is_clear(&self, envelope: Envelope, has_turn: bool, cx: &mut Context<Host>) -> bool {
        (has_turn || self.waiting == 0) && self.free_at <= cx.now() && self.is_open_to(envelope, cx)
    }

    /// Spaces the next turn from a packet that has just been sent or pulled.
    #[inline(always)]
    pub fn occupy(&mut self, envelope: Envelope, cx: &mut Context<Host>) {
        let length = cx
            .rate(self.port)
            .map_or(Time::ZERO, |rate| rate.time_for(envelope.size()))
            .max(Time::TICK);
        let least = cx.now() + length;
        let most = cx.now() + length * 2;
        // Other traffic may keep the port busy for ever, and then the NIC goes on at half its rate.
        self.free_at = if self.purpose == Purpose::Pulls {
            least
        } else {
            cx.drained_at(self.port).clamp(least, most)
        };
    }

    pub fn has_waiting_pulls(&self) -> bool {
        self.purpose == Purpose::Pulls && self.waiting > 0
    }

    /// After a crash, its timer is gone and its sockets ask again.
    pub fn forget(&mut self) {
        self.lines.clear();
        self.waiting = 0;
        self.is_armed = false;
    }
}

impl Stack {
    /// The index of the NIC for a port.
    #[inline]
    pub fn nic(&mut self, port: Port, purpose: Purpose) -> usize {
        self.nics
            .iter()
            .position(|nic| (nic.port, nic.purpose) == (port, purpose))
            .unwrap_or_else(|| {
                let timers = self.lend_timers(Owner::Nic(self.nics.len() as u32));
                self.nics.reserve_exact(1);
                self.nics.push(Nic {
                    port,
                    purpose,
                    free_at: Time::ZERO,
                    timers,
                    is_armed: false,
                    lines: Vec::new(),
                    waiting: 0,
                });
                self.nics.len() - 1
            })
    }

    pub fn data_nic(&self, port: Port) -> Option<usize> {
        self.nics
            .iter()
            .position(|nic| (nic.port, nic.purpose) == (port, Purpose::Data))
    }

    #[inline(always)]
    pub fn wait_for_turn(
        &mut self,
        index: usize,
        socket: u32,
        envelope: Envelope,
        cx: &mut Context<Host>,
    ) {
        let nic = &mut self.nics[index];
        let class = envelope.class();
        let line = nic
            .lines
            .iter()
            .position(|line| line.0 <= class)
            .unwrap_or(nic.lines.len());
        if nic.lines.get(line).is_none_or(|line| line.0 != class) {
            nic.lines.insert(line, (class, VecDeque::new()));
        }
        nic.lines[line].1.push_back((socket, envelope));
        nic.waiting += 1;
        self.arm(index, cx);
    }

    #[inline(always)]
    fn arm(&mut self, index: usize, cx: &mut Context<Host>) {
        if !std::mem::replace(&mut self.nics[index].is_armed, true) {
            let nic = &self.nics[index];
            cx.set_timer_at(
                self.timer(Alarm::Block {
                    block: nic.timers,
                    timer: Timer(0),
                }),
                nic.free_at.max(cx.now()),
            );
        }
    }

    pub fn disarm(&mut self, index: usize) {
        self.nics[index].is_armed = false;
    }

    /// The socket whose turn it is now. If there is none, but some wait, a later call is arranged.
    #[inline(always)]
    pub fn next_turn(&mut self, index: usize, cx: &mut Context<Host>) -> Option<u32> {
        let nic = self.nics.get_mut(index).filter(|nic| nic.waiting > 0)?;
        if nic.free_at > cx.now() {
            self.arm(index, cx);
            return None;
        }
        for line in 0..nic.lines.len() {
            if let Some(&(socket, envelope)) = nic.lines[line].1.front()
                && nic.is_open_to(envelope, cx)
            {
                nic.lines[line].1.pop_front();
                nic.waiting -= 1;
                return Some(socket);
            }
        }
        cx.await_room(nic.port);
        None
    }
}
