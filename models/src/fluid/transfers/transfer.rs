//! Messages that are being sent at one rate: one alone, or one on each leg of a ring.

use super::{Surroundings, ring};
use crate::fluid::accounts::PacketCounts;
use crate::fluid::max_min::Usage;
use crate::fluid::path::Path;
use crate::fluid::ports::Ports;
use crate::host::Notice;
use crate::program::{Part, Ring};
use paceline_core::units::Time;
use smallvec::SmallVec;
use std::sync::Arc;

#[derive(Clone, Copy)]
pub(super) struct Message {
    /// Its payload, which is infinite for an endless flow.
    pub size: f64,
    pub part: Option<Part>,
    /// Whether its receiver, and its sender, hear of its end.
    tells_receiver: bool,
    tells_sender: bool,
}

impl Message {
    pub fn whole(size: f64, part: Option<Part>) -> Self {
        Self {
            size,
            part,
            tells_receiver: true,
            tells_sender: true,
        }
    }

    /// The lead, with which it counts as arrived, and the rest.
    pub fn split_at(self, lead: f64) -> [Self; 2] {
        let first = Self {
            size: lead,
            tells_sender: false,
            ..self
        };
        let rest = Self {
            size: self.size - lead,
            tells_receiver: false,
            ..self
        };
        [first, rest]
    }
}

#[derive(Clone)]
pub(super) struct Leg {
    /// Its flow's index in the island, and its number in the run.
    pub index: u32,
    pub number: u32,
    pub message: Message,
    pub path: Arc<Path>,
    /// Until when that path holds.
    pub until: Time,
}

impl Leg {
    pub fn delay(&self) -> Time {
        Time::from_secs_f64(self.path.delay_s(self.message.size))
    }

    /// What the hosts hear once its message has been sent, and after how long.
    pub fn notices(&self) -> impl Iterator<Item = (Time, Notice)> {
        let flow = self.number;
        let part = self.message.part;
        let arrival = self.delay();
        let acknowledgement = arrival.saturating_add(Time::from_secs_f64(self.path.ack_delay_s()));
        let notices = [
            self.message
                .tells_receiver
                .then_some((arrival, Notice::Arrived { flow, part })),
            self.message
                .tells_sender
                .then_some((acknowledgement, Notice::Acknowledged { flow, part })),
        ];
        notices.into_iter().flatten()
    }
}

pub(super) struct Transfer {
    pub legs: SmallVec<Leg, 1>,
    pub ring: Option<Ring>,
    pub stop: Time,
    /// Its traffic's index, and the payload a second that the history has of it.
    group: u32,
    goodput: f64,
    /// In bytes of packets on each leg: all that there is to send, and what had been sent at a time.
    work: f64,
    done: f64,
    since: Time,
    pub rate: f64,
}

impl Transfer {
    pub fn new(legs: SmallVec<Leg, 1>, ring: Option<Ring>, around: &Surroundings) -> Self {
        let mut transfer = Self {
            stop: around.domain.plan.flows[legs[0].number as usize]
                .stop
                .max(around.now),
            group: around.domain.plan.socket_ids[legs[0].number as usize].group,
            goodput: 0.0,
            legs,
            ring,
            work: 0.0,
            done: 0.0,
            since: around.now,
            rate: 0.0,
        };
        transfer.measure();
        transfer
    }

    fn rounds(&self) -> f64 {
        self.ring.map_or(1, |ring| ring.rounds).into()
    }

    fn measure(&mut self) {
        let works = self.legs.iter().map(|leg| leg.path.work(leg.message.size));
        self.work = self.rounds() * works.fold(0.0, f64::max);
    }

    /// Sends the next message of its connection, at the same rate.
    pub fn go_on_with(&mut self, message: Message, now: Time) {
        self.legs[0].message = message;
        self.done = 0.0;
        self.since = now;
        self.measure();
    }

    pub fn time_alone_s(&self) -> f64 {
        match self.work / self.legs[0].path.line_rate() {
            seconds if seconds.is_finite() => seconds,
            _ => 0.0,
        }
    }

    pub fn ends_at(&self) -> Time {
        let seconds = (self.work - self.done).max(0.0) / self.rate;
        match seconds.is_finite() {
            true => self.since.saturating_add(Time::from_secs_f64(seconds)),
            false => Time::NEVER,
        }
    }

    pub fn deadline(&self) -> Time {
        let changes = self.legs.iter().map(|leg| leg.until);
        changes.fold(self.ends_at().min(self.stop), Time::min)
    }

    fn done_at(&self, now: Time) -> f64 {
        self.done + self.rate * now.saturating_sub(self.since).as_secs_f64()
    }

    pub fn payload_sent(&self, leg: &Leg, now: Time) -> f64 {
        let all = self.rounds() * leg.message.size;
        match self.ends_at() <= now {
            true => all,
            false => all.min(self.done_at(now) * leg.path.payload_share()),
        }
    }

    pub fn count_packets(&self, leg: &Leg, payload: f64, counts: &mut PacketCounts) {
        let path = &leg.path;
        let packets = self.rounds() * path.packets(payload / self.rounds());
        let acks = (packets * path.transport.acks_per_packet).ceil();
        counts.delivered += packets + acks;
        counts.hops += packets * path.data.mean_length + acks * path.acks.mean_length;
    }

    fn ports(&self) -> impl Iterator<Item = u32> {
        let hops = self
            .legs
            .iter()
            .flat_map(|leg| leg.path.data.hops.iter().chain(&leg.path.acks.hops));
        hops.map(|hop| hop.port)
    }

    /// Asks for its share of its ports.
    pub fn join(&self, id: u32, ports: &mut Ports) {
        for port in self.ports() {
            ports.add_user(port);
        }
        let paths = || self.legs.iter().map(|leg| &*leg.path);
        if paths().any(Path::is_broken) {
            return ports.max_min.add(id, std::iter::empty(), 0.0);
        }
        let by_latency = self
            .ring
            .map_or(f64::INFINITY, |ring| ring::ceiling(ring, &self.legs));
        let ceiling = paths().map(Path::ceiling).fold(by_latency, f64::min);
        let mut usages = SmallVec::<Usage, 16>::new();
        for path in paths() {
            usages.extend(path.data.hops.iter().map(|hop| Usage {
                resource: ports.resource(hop.port, path.class),
                amount: hop.load.wire / path.transport.utilization,
            }));
        }
        ports.max_min.add(id, usages.into_iter(), ceiling);
    }

    pub fn leave(&mut self, id: u32, ports: &mut Ports, now: Time) {
        self.set_rate(0.0, ports, now);
        ports.max_min.remove(id);
        for port in self.ports() {
            ports.remove_user(port);
        }
    }

    pub fn set_rate(&mut self, rate: f64, ports: &mut Ports, now: Time) {
        self.done = self.done_at(now);
        self.since = now;
        if ports.goodputs.are_kept {
            let goodput = rate
                * self
                    .legs
                    .iter()
                    .map(|leg| leg.path.payload_share())
                    .sum::<f64>();
            let before = std::mem::replace(&mut self.goodput, goodput);
            ports.goodputs.change(self.group, before, goodput);
        }
        let change = rate - std::mem::replace(&mut self.rate, rate);
        for leg in &self.legs {
            for hop in &leg.path.data.hops {
                ports.change(hop.port).transfers += hop.load.times(change);
            }
            for hop in &leg.path.acks.hops {
                let port = ports.change(hop.port);
                port.transfers += hop.load.times(change);
                port.acks += hop.load.wire * change;
            }
        }
    }
}
