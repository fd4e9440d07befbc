//! When a host's flows start: at their times, or when the flows that they wait for have got far enough.

use super::binding::Postponement;
use super::connections::Mode;
use super::stack::Alarm;
use super::transport::End;
use super::waits::Milestone;
use super::{Ending, Host, Socket, Word};
use paceline_core::model::Context;
use paceline_core::units::{NodeId, Time};
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// The starts of a host's flows.
#[derive(Default)]
pub(super) struct Unstarted {
    /// The sockets whose flows wait for nothing but their time.
    due: BinaryHeap<Reverse<(Time, u32)>>,
    /// By socket, if any flow of this host waits for others.
    postponements: Vec<Postponement>,
}

impl Host {
    /// Makes a socket for the sending end of a flow, which starts at a time once so many waits are over.
    pub(crate) fn add_sender(&mut self, flow: u32, peer: NodeId, start: Time, waits: u32) {
        let socket = self.add_socket(flow, peer);
        let Unstarted { due, postponements } = &mut **self.unstarted.get_or_insert_default();
        if waits == 0 {
            due.reserve_exact(usize::from(due.is_empty()));
            due.push(Reverse((start, socket)));
        } else {
            postponements.resize(self.sockets.capacity(), Postponement::default());
            postponements[socket as usize] = Postponement {
                until: start,
                waits,
            };
        }
    }

    pub(super) fn postponement(&self, socket: u32) -> Postponement {
        self.unstarted
            .as_ref()
            .and_then(|unstarted| unstarted.postponements.get(socket as usize).copied())
            .unwrap_or_default()
    }

    pub(super) fn start_flows(&mut self, cx: &mut Context<Self>) {
        while let (Some(unstarted), Some(stack)) = (&mut self.unstarted, &self.stack) {
            let Some(&Reverse((start, socket))) = unstarted.due.peek() else {
                unstarted.due.shrink_to_fit();
                self.unstarted.take_if(|it| it.postponements.is_empty());
                return;
            };
            if start > cx.now() {
                return cx.set_timer_at(stack.timer(Alarm::NextFlow), start);
            }
            unstarted.due.pop();
            if !self.tell_solver(socket, None, cx) {
                self.open(socket, End::Sender, cx.now());
            }
            self.announce(
                self.sockets[socket as usize].binding.flow,
                Milestone::Started,
                cx,
            );
            self.drive(socket, cx, |endpoint, io| endpoint.start(io));
        }
    }

    /// Frees an endpoint that has closed, and tells those who wait for its flow.
    pub(super) fn take_news(&mut self, socket: u32, cx: &mut Context<Self>) {
        let (Socket { endpoint, binding }, Some(stack)) =
            (&mut self.sockets[socket as usize], &self.stack)
        else {
            return;
        };
        binding.has_news = false;
        endpoint.take_if(|_| binding.closed);
        let flow = binding.flow;
        let ending = binding.ledger.ending;
        let is_over = ending.map_or(binding.closed, |ending| ending != Ending::Failed);
        if binding.mode != Mode::Single {
            let ends_message = is_over && binding.mode == Mode::Afresh;
            if ends_message && !std::mem::replace(&mut binding.has_told, true) {
                self.end_present_message(socket, cx);
            }
            return;
        }
        let Some(offered) = stack
            .plan
            .flows
            .get(flow as usize)
            .filter(|_| stack.plan.waits.is_some())
        else {
            return;
        };
        if is_over && !std::mem::replace(&mut binding.has_told, true) {
            self.announce(
                flow,
                if offered.to == cx.id() {
                    Milestone::Received
                } else {
                    Milestone::Sent
                },
                cx,
            );
        }
    }

    pub(super) fn announce(&mut self, actor: u32, milestone: Milestone, cx: &mut Context<Self>) {
        let Some(waits) = self
            .stack
            .as_ref()
            .and_then(|stack| stack.plan.waits.clone())
        else {
            return;
        };
        for wait in waits.caused_by(actor, milestone) {
            self.tell(waits.home(wait).0, Word::Reached { wait }, cx);
        }
    }

    fn tell(&mut self, host: NodeId, word: Word, cx: &mut Context<Self>) {
        if host == cx.id() {
            self.hear(word, cx)
        } else {
            cx.signal(host, word.packet(cx.id(), host))
        }
    }

    pub(super) fn hear(&mut self, word: Word, cx: &mut Context<Self>) {
        match word {
            Word::PauseOver { socket } => return self.release_socket(socket, cx),
            Word::SetRate { socket, rate } => return self.set_rate(socket, rate, cx),
            Word::RateAllows { socket, wait } => return self.end_wait_for_rate(socket, wait, cx),
            Word::Lossy => return self.tell_of_losses(cx),
            Word::Reached { .. } | Word::Released { .. } => {}
        }
        let Some((waits, stack)) = self
            .stack
            .as_mut()
            .and_then(|stack| Some((stack.plan.waits.clone()?, stack)))
        else {
            return;
        };
        match word {
            Word::Reached { wait } => {
                let slot = waits.home(wait).1 as usize;
                let counts = &mut stack.cold().counts;
                counts.resize(counts.len().max(slot + 1), 0);
                counts[slot] += 1;
                for start in waits.released_at(wait, counts[slot]) {
                    let word = Word::Released {
                        actor: start.actor,
                        delay: start.delay,
                    };
                    self.tell(start.host, word, cx);
                }
            }
            Word::Released { actor, delay } => {
                if let Some(rank) = actor.checked_sub(stack.plan.flows.len() as u32) {
                    return stack.release_rank(rank, delay, cx);
                }
                let socket = stack.plan.socket_ids[actor as usize].sockets[0];
                let Unstarted { due, postponements } =
                    &mut **self.unstarted.get_or_insert_default();
                if let Some(start) = postponements[socket as usize].release(cx.now(), delay) {
                    due.push(Reverse((start, socket)));
                    let first = due.peek().map_or(start, |first| first.0.0);
                    cx.set_timer_at(stack.timer(Alarm::NextFlow), first.max(cx.now()));
                }
            }
            _ => {}
        }
    }
}
