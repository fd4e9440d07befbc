//! The ports of an island: what each has room for in each class, and what it has carried.
//!
//! Acknowledgements go first. A class's streams then take what they need, and lose alike if that is too much.
//! Its transfers share the rest, which is the capacity of a resource.

use super::LinkLoad;
use super::goodputs::Goodputs;
use super::islands::Island;
use super::max_min::MaxMin;
use crate::routing::Map;
use paceline_core::network::{ClassShares, Direction};
use paceline_core::units::Time;
use std::cmp::Reverse;

/// A stream's loss is worked out to this share.
const PRECISION: f64 = 1e-9;

/// Bytes a second, of packets and on the wire.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Throughput {
    pub packets: f64,
    pub wire: f64,
}

impl Throughput {
    pub fn times(self, factor: f64) -> Self {
        Self {
            packets: self.packets * factor,
            wire: self.wire * factor,
        }
    }
}

impl std::ops::AddAssign for Throughput {
    fn add_assign(&mut self, more: Self) {
        self.packets += more.packets;
        self.wire += more.wire;
    }
}

#[derive(Default)]
pub(super) struct Port {
    /// In bytes a second, even while it is down.
    pub rate: f64,
    pub is_up: bool,
    /// The latency and half of the jitter.
    pub latency_s: f64,
    pub overhead: f64,
    /// How many paths cross it. Without any, the sums are cleared of rounding.
    users: u32,
    pub acks: f64,
    /// The transfers, with their acknowledgements.
    pub transfers: Throughput,
    /// The streams, if none lost anything on the way and all split evenly.
    pub offered: f64,
    /// Its load up to a time, and what each second adds from then.
    load: LinkLoad,
    since: Time,
    growth: LinkLoad,
    needs_sharing: bool,
    needs_metering: bool,
}

impl Port {
    fn load_at(&self, now: Time) -> LinkLoad {
        let seconds = now.saturating_sub(self.since).as_secs_f64();
        LinkLoad {
            bytes: self.load.bytes + seconds * self.growth.bytes,
            busy_s: self.load.busy_s + seconds * self.growth.busy_s,
            offered_s: self.load.offered_s + seconds * self.growth.offered_s,
        }
    }
}

/// The streams of one class at one port.
#[derive(Clone, Copy, Default)]
struct Streams {
    arriving: Throughput,
    /// The share of that which gets through.
    survival: f64,
}

pub(super) struct Ports {
    each: Vec<Port>,
    directions: Vec<Direction>,
    /// The classes in use. Each port has a resource for each, of which a FIFO uses only the first.
    classes: Vec<u8>,
    /// By port; it is empty with one class.
    shares: Vec<Option<ClassShares>>,
    streams: Vec<Streams>,
    /// The changes of links that are to come, from the last.
    changes: Vec<(Time, u32)>,
    unshared: Vec<u32>,
    unmetered: Vec<u32>,
    pub max_min: MaxMin,
    pub goodputs: Goodputs,
}

impl Ports {
    pub fn new(island: Island, map: &Map) -> Self {
        let count = island.directions.len();
        let resources = count * island.classes.len();
        let changes = island
            .directions
            .iter()
            .zip(0..)
            .flat_map(|(&direction, port)| {
                let changes = map.exit_by(direction).link.changes.iter();
                changes.map(move |change| (change.at, port))
            });
        let mut changes =
            Vec::from_iter(changes.chain((0..count as u32).map(|port| (Time::ZERO, port))));
        changes.sort_unstable_by_key(|&change| Reverse(change));
        Self {
            each: (0..count).map(|_| Port::default()).collect(),
            directions: island.directions,
            classes: island.classes,
            shares: island.shares,
            streams: vec![Streams::default(); resources],
            changes,
            unshared: Vec::new(),
            unmetered: Vec::new(),
            max_min: MaxMin::new(resources),
            goodputs: Goodputs::default(),
        }
    }

    pub fn get(&self, port: u32) -> &Port {
        &self.each[port as usize]
    }

    /// A port whose load or link is about to change.
    #[inline]
    pub fn change(&mut self, index: u32) -> &mut Port {
        let port = &mut self.each[index as usize];
        if !std::mem::replace(&mut port.needs_sharing, true) {
            self.unshared.push(index);
        }
        if !std::mem::replace(&mut port.needs_metering, true) {
            self.unmetered.push(index);
        }
        port
    }

    pub fn add_user(&mut self, port: u32) {
        self.each[port as usize].users += 1;
    }

    pub fn remove_user(&mut self, index: u32) {
        let port = self.change(index);
        port.users -= 1;
        if port.users == 0 {
            port.acks = 0.0;
            port.offered = 0.0;
            port.transfers = Throughput::default();
            for resource in self.resources(index) {
                self.streams[resource as usize].arriving = Throughput::default();
            }
        }
    }

    fn resources(&self, port: u32) -> std::ops::Range<u32> {
        let count = self.classes.len() as u32;
        port * count..(port + 1) * count
    }

    #[inline]
    pub fn resource(&self, port: u32, class: u8) -> u32 {
        let index = match self.shares.get(port as usize) {
            Some(Some(_)) => self.classes.partition_point(|&other| other < class),
            _ => 0,
        };
        self.resources(port).start + index as u32
    }

    pub fn add_arrivals(&mut self, port: u32, class: u8, more: Throughput) {
        let resource = self.resource(port, class);
        self.streams[resource as usize].arriving += more;
        self.change(port);
    }

    pub fn survival(&self, port: u32, class: u8) -> f64 {
        self.streams[self.resource(port, class) as usize].survival
    }

    pub fn next_change(&self) -> Time {
        self.changes.last().map_or(Time::NEVER, |change| change.0)
    }

    pub fn apply_changes(&mut self, now: Time, map: &Map) {
        while let Some((_, index)) = self.changes.pop_if(|change| change.0 <= now) {
            let link = map.exit_by(self.directions[index as usize]).link;
            let wire = link.wire_at(now);
            let port = self.change(index);
            port.rate = wire.capacity.mean_rate().as_bps() as f64 / 8.0;
            port.is_up = wire.up;
            port.latency_s = wire.latency.as_secs_f64() + wire.jitter.as_secs_f64() / 2.0;
            port.overhead = link.overhead.0 as f64;
        }
    }

    pub fn are_shared_out(&self) -> bool {
        self.unshared.is_empty()
    }

    /// Gives the classes of the ports that have changed their room. Says whether any stream's loss has changed.
    ///
    /// Streams that take each other's room in a circle could swing for ever, unless their losses are `damped`.
    pub fn share_out(&mut self, damped: bool) -> bool {
        let mut has_new_losses = false;
        let mut unshared = std::mem::take(&mut self.unshared);
        for index in unshared.drain(..) {
            self.each[index as usize].needs_sharing = false;
            for resource in self.resources(index) {
                let room = self.room(index, resource);
                let streams = &mut self.streams[resource as usize];
                let arriving = streams.arriving.wire;
                self.max_min
                    .set_capacity(resource, (room - arriving).max(0.0));
                let survival = match room < arriving * (1.0 - PRECISION) {
                    true if damped => (streams.survival + room / arriving) / 2.0,
                    true => room / arriving,
                    false => self.each[index as usize].is_up.into(),
                };
                let is_new = (survival - streams.survival).abs() > PRECISION;
                streams.survival = survival;
                if is_new && arriving > 0.0 {
                    has_new_losses = true;
                    self.change(index);
                }
            }
        }
        unshared.append(&mut self.unshared);
        self.unshared = unshared;
        has_new_losses
    }

    /// The most that a class can have of a port, while the others go on as they are or fall back to their shares.
    fn room(&self, index: u32, resource: u32) -> f64 {
        let port = self.get(index);
        let all = if port.is_up {
            port.rate - port.acks
        } else {
            0.0
        };
        let Some(Some(shares)) = self.shares.get(index as usize) else {
            return all.max(0.0);
        };
        let first = self.resources(index).start;
        let own = usize::from(self.classes[(resource - first) as usize]);
        let others = self.resources(index).zip(&self.classes);
        let others = others
            .filter(|other| other.0 != resource)
            .map(|(other, &class)| {
                let demand = self.streams[other as usize].arriving.wire + self.max_min.load(other);
                (usize::from(class), demand)
            });
        let mut room = 0.0;
        // Each round finds more rivals that leave some of their share.
        for _ in &self.classes {
            let mut left = all;
            let mut weights = 1.0;
            for (class, demand) in others.clone() {
                let weight = f64::from(shares.weights[class]) / f64::from(shares.weights[own]);
                match shares.priorities[class].cmp(&shares.priorities[own]) {
                    std::cmp::Ordering::Less => {}
                    std::cmp::Ordering::Equal if demand >= room * weight => weights += weight,
                    _ => left -= demand,
                }
            }
            room = left.max(0.0) / weights;
        }
        room
    }

    /// Books the loads of the ports that have changed, and goes on at their new rates.
    pub fn meter(&mut self, now: Time) {
        while let Some(index) = self.unmetered.pop() {
            let mut carried = self.get(index).transfers;
            for resource in self.resources(index) {
                let streams = self.streams[resource as usize];
                carried += streams.arriving.times(streams.survival);
            }
            let port = &mut self.each[index as usize];
            port.needs_metering = false;
            port.load = port.load_at(now);
            port.since = now;
            port.growth = LinkLoad {
                bytes: carried.packets.max(0.0),
                busy_s: (carried.wire / port.rate).clamp(0.0, 1.0),
                offered_s: (port.offered.max(0.0) + port.transfers.wire.clamp(0.0, port.rate))
                    / port.rate,
            };
        }
    }

    pub fn load(&self, port: u32, now: Time) -> LinkLoad {
        self.get(port).load_at(now)
    }

    pub fn loads(&self, now: Time) -> Vec<LinkLoad> {
        self.each.iter().map(|port| port.load_at(now)).collect()
    }

    pub fn forget_loads(&mut self, now: Time) {
        for port in &mut self.each {
            port.load = LinkLoad::default();
            port.since = now;
        }
    }
}
