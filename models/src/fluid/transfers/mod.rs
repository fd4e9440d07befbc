//! Reliable flows and connections. Each sends its messages in order, at the rate that the ports give it.

mod ring;
mod transfer;

use super::accounts::PacketCounts;
use super::deadlines::Deadlines;
use super::islands::Domain;
use super::path::Path;
use super::ports::Ports;
use crate::host::{Mode, Notice};
use crate::program::{Pace, Part};
use paceline_core::units::Time;
use ring::Gathering;
use slab::Slab;
use smallvec::SmallVec;
use std::collections::VecDeque;
use std::sync::Arc;
use transfer::{Leg, Message, Transfer};

/// One flow.
#[derive(Default)]
struct Connection {
    number: u32,
    /// It is kept between messages, with the time until which it holds.
    path: Option<(Arc<Path>, Time)>,
    waiting: VecDeque<Message>,
    /// Whether one of those is being sent, or must wait for a round trip.
    is_busy: bool,
    has_begun: bool,
    /// The transfers that it is a leg of.
    transfers: SmallVec<u32, 2>,
    /// The payload that it has sent, and that which had arrived by the end of the warm-up.
    sent: f64,
    unmeasured: f64,
    /// When the last of that arrives, and at what rate.
    arrives_at: Time,
    last_rate: f64,
}

/// What the transfers work with.
pub(super) struct Surroundings<'a> {
    pub domain: &'a Domain,
    pub ports: &'a mut Ports,
    pub now: Time,
}

#[derive(Default)]
pub(super) struct Transfers {
    /// By their flows' indices in the island.
    connections: Vec<Option<Box<Connection>>>,
    resumptions: Deadlines,
    active: Slab<Transfer>,
    /// When each ends, stops or may have to take another path.
    deadlines: Deadlines,
    rings: Gathering,
    packets: PacketCounts,
    /// What hosts are to hear, and after how long.
    pub notices: Vec<(Time, Notice)>,
    /// The least time that any transfer takes which has begun or ended since the rates were worked out.
    pub shortest_change_s: Option<f64>,
}

impl Transfers {
    fn connection(&mut self, index: u32) -> &mut Connection {
        if self.connections.len() <= index as usize {
            self.connections.resize_with(index as usize + 1, || None);
        }
        self.connections[index as usize].get_or_insert_default()
    }

    pub fn is_idle(&mut self) -> bool {
        self.active.is_empty() && self.resumptions.next() == Time::NEVER
    }

    /// A flow starts, or a connection is given a part.
    pub fn write(&mut self, number: u32, part: Option<Part>, around: &mut Surroundings) {
        let index = around.domain.index(number);
        let connection = self.connection(index);
        connection.number = number;
        let size = match part {
            Some(part) => Some(part.size),
            None => around.domain.plan.flows[number as usize].size,
        };
        let whole = Message::whole(size.map_or(f64::INFINITY, |size| size.0 as f64), part);
        match part.map(|part| (part, part.pace)) {
            Some((part, Pace::Ring(ring))) => {
                let job = around.domain.plan.socket_ids[number as usize].group;
                if let Some(members) = self.rings.join(job, ring, index, part, around.domain) {
                    let message = |part: Part| Message::whole(part.size.0 as f64, Some(part));
                    let legs = members
                        .into_iter()
                        .map(|(index, part)| self.leg(index, message(part), around));
                    let transfer = Transfer::new(legs.collect(), Some(ring), around);
                    self.begin(transfer, around);
                }
                return;
            }
            Some((part, Pace::Leading(lead))) if lead < part.size => {
                connection.waiting.extend(whole.split_at(lead.0 as f64))
            }
            _ => connection.waiting.push_back(whole),
        }
        if !connection.is_busy {
            self.open(index, 0.0, around);
        }
    }

    /// Goes on to a connection's next message after a pause, and after a handshake if one is due.
    fn open(&mut self, index: u32, mut pause_s: f64, around: &mut Surroundings) {
        let connection = self.connection(index);
        connection.is_busy = true;
        let is_afresh = around.domain.plan.mode(connection.number as usize) == Mode::Afresh;
        let is_new = !std::mem::replace(&mut connection.has_begun, true) || is_afresh;
        if is_new && !connection.waiting.is_empty() {
            pause_s += self.path(index, around).0.handshake_s();
        }
        match Time::from_secs_f64(pause_s) {
            Time::ZERO => self.send_next(index, around),
            pause => self
                .resumptions
                .set(index, around.now.saturating_add(pause)),
        }
    }

    fn send_next(&mut self, index: u32, around: &mut Surroundings) {
        let connection = self.connection(index);
        match connection.waiting.pop_front() {
            Some(message) => {
                let leg = self.leg(index, message, around);
                self.begin(Transfer::new(SmallVec::from([leg]), None, around), around);
            }
            None => connection.is_busy = false,
        }
    }

    fn path(&mut self, index: u32, around: &Surroundings) -> (Arc<Path>, Time) {
        let connection = self.connection(index);
        connection.path.take_if(|(_, until)| *until <= around.now);
        let find = || {
            let (path, until) =
                Path::of(connection.number, around.now, around.domain, around.ports);
            (Arc::new(path), until)
        };
        connection.path.get_or_insert_with(find).clone()
    }

    fn leg(&mut self, index: u32, message: Message, around: &Surroundings) -> Leg {
        let (path, until) = self.path(index, around);
        Leg {
            index,
            number: self.connection(index).number,
            message,
            path,
            until,
        }
    }

    fn note_change(&mut self, transfer: &Transfer) {
        let seconds = transfer.time_alone_s();
        self.shortest_change_s = Some(
            self.shortest_change_s
                .map_or(seconds, |least| least.min(seconds)),
        );
    }

    fn begin(&mut self, transfer: Transfer, around: &mut Surroundings) {
        let id = self.active.vacant_key() as u32;
        for leg in &transfer.legs {
            self.connection(leg.index).transfers.push(id);
        }
        self.note_change(&transfer);
        transfer.join(id, around.ports);
        self.deadlines.set(id, transfer.deadline());
        self.active.insert(transfer);
    }

    pub fn next_due(&mut self) -> Time {
        self.deadlines.next().min(self.resumptions.next())
    }

    pub fn run_due(&mut self, around: &mut Surroundings) {
        while let Some(id) = self.deadlines.take_due(around.now) {
            let transfer = &mut self.active[id as usize];
            match transfer.ends_at() <= around.now {
                true => self.finish(id, around),
                false if transfer.stop <= around.now => self.stop(id, around),
                false => self.reroute(id, around),
            }
        }
        while let Some(index) = self.resumptions.take_due(around.now) {
            self.send_next(index, around);
        }
    }

    /// Books what a transfer has sent of its messages.
    fn book(&mut self, id: u32, now: Time) {
        let transfer = &self.active[id as usize];
        for leg in &transfer.legs {
            let Some(connection) = &mut self.connections[leg.index as usize] else {
                continue;
            };
            let sent = transfer.payload_sent(leg, now);
            connection.sent += sent;
            connection.arrives_at = now.saturating_add(leg.delay());
            connection.last_rate = transfer.rate * leg.path.payload_share();
            transfer.count_packets(leg, sent, &mut self.packets);
        }
    }

    fn take_off(&mut self, id: u32, around: &mut Surroundings) -> Transfer {
        let mut transfer = self.active.remove(id as usize);
        transfer.leave(id, around.ports, around.now);
        self.note_change(&transfer);
        for leg in &transfer.legs {
            let connection = self.connection(leg.index);
            connection.transfers.retain(|other| *other != id);
            // A flow sends one message.
            connection.path.take_if(|_| leg.message.part.is_none());
        }
        transfer
    }

    fn finish(&mut self, id: u32, around: &mut Surroundings) {
        self.book(id, around.now);
        let transfer = &self.active[id as usize];
        self.notices
            .extend(transfer.legs.iter().flat_map(Leg::notices));
        if transfer.ring.is_some() {
            self.take_off(id, around);
            return;
        }
        let leg = &transfer.legs[0];
        let index = leg.index;
        let is_afresh = around.domain.plan.mode(leg.number as usize) == Mode::Afresh;
        let round_trip_s = leg.path.delay_s(leg.message.size) + leg.path.ack_delay_s();
        if !is_afresh && let Some(next) = self.connection(index).waiting.pop_front() {
            let transfer = &mut self.active[id as usize];
            transfer.go_on_with(next, around.now);
            return self.deadlines.set(id, transfer.deadline());
        }
        self.take_off(id, around);
        self.open(index, if is_afresh { round_trip_s } else { 0.0 }, around);
    }

    fn stop(&mut self, id: u32, around: &mut Surroundings) {
        self.book(id, around.now);
        let leg = &self.take_off(id, around).legs[0];
        self.notices
            .push((leg.delay(), Notice::Stopped { flow: leg.number }));
    }

    fn reroute(&mut self, id: u32, around: &mut Surroundings) {
        let mut legs = self.active[id as usize].legs.clone();
        for leg in &mut legs {
            *leg = self.leg(leg.index, leg.message, around);
        }
        let transfer = &mut self.active[id as usize];
        if legs
            .iter()
            .zip(&transfer.legs)
            .all(|(new, old)| new.path == old.path)
        {
            for (new, old) in legs.iter().zip(&mut transfer.legs) {
                old.until = new.until;
            }
        } else {
            transfer.leave(id, around.ports, around.now);
            transfer.legs = legs;
            transfer.join(id, around.ports);
            self.shortest_change_s = Some(0.0);
        }
        self.deadlines.set(id, transfer.deadline());
    }

    /// Gives the transfers that the solver has worked on their rates.
    pub fn take_up_rates(&mut self, ids: &[u32], ports: &mut Ports, now: Time) {
        for &id in ids {
            let rate = ports.max_min.rate(id);
            if let Some(transfer) = self
                .active
                .get_mut(id as usize)
                .filter(|transfer| transfer.rate != rate)
            {
                transfer.set_rate(rate, ports, now);
                self.deadlines.set(id, transfer.deadline());
            }
        }
    }

    /// The payload of a flow that has arrived since the warm-up, and whether more is on its way.
    pub fn delivered(&self, index: u32, now: Time) -> (f64, bool) {
        let Some(Some(connection)) = self.connections.get(index as usize) else {
            return (0.0, false);
        };
        let in_flight =
            connection.last_rate * connection.arrives_at.saturating_sub(now).as_secs_f64();
        let mut arrived = (connection.sent - in_flight).max(0.0);
        for transfer in connection
            .transfers
            .iter()
            .map(|&id| &self.active[id as usize])
        {
            for leg in transfer
                .legs
                .iter()
                .filter(|leg| leg.index == index)
                .take(1)
            {
                let in_flight =
                    transfer.rate * leg.path.payload_share() * leg.delay().as_secs_f64();
                arrived += (transfer.payload_sent(leg, now) - in_flight).max(0.0);
            }
        }
        let has_more =
            connection.is_busy || !connection.transfers.is_empty() || connection.arrives_at > now;
        ((arrived - connection.unmeasured).max(0.0), has_more)
    }

    /// The indices of the flows that have started.
    pub fn started(&self) -> Vec<u32> {
        let indices = (0..).zip(&self.connections);
        indices
            .filter_map(|(index, connection)| connection.as_ref().map(|_| index))
            .collect()
    }

    pub fn end_warmup(&mut self, now: Time) {
        for index in self.started() {
            self.connection(index).unmeasured = self.delivered(index, now).0;
        }
    }

    pub fn count_packets(&self, now: Time, packets: &mut PacketCounts) {
        packets.delivered += self.packets.delivered;
        packets.hops += self.packets.hops;
        for (_, transfer) in &self.active {
            for leg in &transfer.legs {
                transfer.count_packets(leg, transfer.payload_sent(leg, now), packets);
            }
        }
    }
}
