//! When a host's flows start: at their times, or when the flows that they wait for have got far enough.

use super::stack::Alarm;
use super::{Ending, Host, Socket};
use crate::ip::{Body, Packet};
use crate::transport::End;
use crate::workload::Milestone;
use paceline_core::model::Context;
use paceline_core::units::Time;
use std::cmp::Reverse;

impl Host {
    pub(super) fn start_flows(&mut self, cx: &mut Context<Self>) {
        while let (Some(&Reverse((start, socket))), Some(stack)) =
            (self.unstarted.peek(), &self.stack)
        {
            if start > cx.now() {
                return cx.set_timer_at(stack.timer(Alarm::NextFlow), start);
            }
            self.unstarted.pop();
            self.open(socket, End::Sender);
            self.announce(
                self.sockets[socket as usize].binding.flow,
                Milestone::Started,
                cx,
            );
            self.drive(socket, cx, |endpoint, io| endpoint.on_start(io));
        }
        self.unstarted.shrink_to_fit();
    }

    /// Frees an endpoint that has closed, and tells those who wait for its flow.
    #[inline(never)]
    pub(super) fn follow_up(&mut self, socket: u32, cx: &mut Context<Self>) {
        let (Socket { endpoint, binding }, Some(stack)) =
            (&mut self.sockets[socket as usize], &self.stack)
        else {
            return;
        };
        binding.has_news = false;
        endpoint.take_if(|_| binding.closed);
        let flow = binding.flow;
        let ending = binding.ledger.ending;
        let Some(socket_ids) = stack.plan.socket_ids.get(flow as usize) else {
            return;
        };
        if ending != Some(Ending::Failed) && !std::mem::replace(&mut binding.has_told, true) {
            self.announce(
                flow,
                if socket_ids.receiver == cx.id() {
                    Milestone::Received
                } else {
                    Milestone::Sent
                },
                cx,
            );
        }
    }

    fn announce(&mut self, flow: u32, milestone: Milestone, cx: &mut Context<Self>) {
        let Some(waits) = self
            .stack
            .as_ref()
            .and_then(|stack| stack.plan.waits.clone())
        else {
            return;
        };
        for wait in waits.caused_by(flow, milestone) {
            self.tell(
                Packet::off_the_wire(waits.home(wait).0, Body::Reached { wait }),
                cx,
            );
        }
    }

    fn tell(&mut self, word: Packet, cx: &mut Context<Self>) {
        if word.to == cx.id() {
            self.hear(word.body, cx)
        } else {
            cx.signal(word.to, word)
        }
    }

    /// Takes a [`Body::Reached`] or a [`Body::Released`].
    pub(super) fn hear(&mut self, word: Body, cx: &mut Context<Self>) {
        let Some((waits, stack)) = self
            .stack
            .as_mut()
            .and_then(|stack| Some((stack.plan.waits.clone()?, stack)))
        else {
            return;
        };
        match word {
            Body::Reached { wait } => {
                let slot = waits.home(wait).1 as usize;
                let counts = &mut stack.cold().counts;
                counts.resize(counts.len().max(slot + 1), 0);
                counts[slot] += 1;
                for start in waits.released_at(wait, counts[slot]) {
                    let word = Body::Released {
                        flow: start.flow,
                        delay: start.delay,
                    };
                    self.tell(Packet::off_the_wire(start.sender, word), cx);
                }
            }
            Body::Released { flow, delay } => {
                let socket = stack.plan.socket_ids[flow as usize].sockets[0];
                let ledger = &mut self.sockets[socket as usize].binding.ledger;
                ledger.waits -= 1;
                ledger.start = ledger.start.max(cx.now().saturating_add(delay));
                if ledger.waits == 0 && ledger.start != Time::NEVER {
                    self.unstarted.push(Reverse((ledger.start, socket)));
                    let first = self
                        .unstarted
                        .peek()
                        .map_or(ledger.start, |first| first.0.0);
                    cx.set_timer_at(stack.timer(Alarm::NextFlow), first.max(cx.now()));
                }
            }
            _ => {}
        }
    }
}
