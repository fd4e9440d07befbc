//! When a host's flows start: at their times, or when the flows that they wait for have got far enough.

use super::stack::Alarm;
use super::transport::End;
use super::waits::Milestone;
use super::{Ending, Host, Socket, Word};
use paceline_core::model::Context;
use paceline_core::units::{NodeId, Time};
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
            self.drive(socket, cx, |endpoint, io| endpoint.start(io));
        }
        self.unstarted.shrink_to_fit();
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

    fn announce(&mut self, flow: u32, milestone: Milestone, cx: &mut Context<Self>) {
        let Some(waits) = self
            .stack
            .as_ref()
            .and_then(|stack| stack.plan.waits.clone())
        else {
            return;
        };
        for wait in waits.caused_by(flow, milestone) {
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
        if let Word::PauseOver { socket } = word {
            return self.release_socket(socket, cx);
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
                        flow: start.flow,
                        delay: start.delay,
                    };
                    self.tell(start.sender, word, cx);
                }
            }
            Word::Released { flow, delay } => {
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
            Word::PauseOver { .. } => {}
        }
    }
}
