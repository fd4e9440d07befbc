//! Streams that are alike but for their sources and rates, and the links by which they reach their destination.

use crate::fluid::accounts::{Accounts, Cause, PacketCounts};
use crate::fluid::dag::{DEAD_END, DESTINATION, Dag, Search};
use crate::fluid::goodputs::Goodputs;
use crate::fluid::intact::Intact;
use crate::fluid::islands::Domain;
use crate::fluid::ports::{Ports, Throughput};
use crate::routing::{Map, Routes};
use paceline_core::units::{Bytes, NodeId, Time};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Kind {
    pub to: NodeId,
    /// Without one they split evenly, and make up the offered load.
    pub entropy: Option<u16>,
    pub class: u8,
    pub packet: Bytes,
    pub headers: Bytes,
    /// If not, they are here for the offered load alone, and another tree carries them.
    pub is_carried: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Member {
    /// Its index in the island, and its number in the run.
    pub index: u32,
    pub number: u32,
    pub source: NodeId,
    /// In bytes a second.
    pub rate: f64,
    pub ends: Time,
}

/// Bytes a second: if nothing were lost on the way, and as it is.
#[derive(Clone, Copy, Default)]
struct Amounts {
    offered: f64,
    arriving: f64,
}

/// What becomes of the packets at a vertex.
#[derive(Clone, Copy, Default)]
struct Outlook {
    survival: f64,
    latency_s: f64,
}

pub(super) struct Tree {
    pub kind: Kind,
    /// Those that are new follow those that are the sources of the DAG.
    pub members: Vec<Member>,
    pub is_outdated: bool,
    dag: Dag,
    /// What the sources put in at each vertex, and what each edge has of it.
    injected: Vec<f64>,
    on_edges: Vec<Amounts>,
    outlooks: Vec<Outlook>,
    /// Until when its members' accounts are booked, and what each second adds to the run's packets.
    booked_until: Time,
    /// The traffic and the payload a second of each member, as the history has them.
    goodputs: Vec<(u32, f64)>,
    packets: PacketCounts,
}

/// `crossing` gives an edge's survival and its latency.
fn outlooks(dag: &Dag, crossing: impl Fn(usize) -> Outlook) -> Vec<Outlook> {
    let mut outlooks = vec![Outlook::default(); dag.vertex_count()];
    outlooks[DESTINATION as usize].survival = 1.0;
    for (vertex, edges) in dag.vertices() {
        let count = edges.len() as f64;
        let mut survivors = 0.0;
        let mut latencies = 0.0;
        for edge in edges {
            let own = crossing(edge);
            let onward = outlooks[dag.edges[edge].to as usize];
            survivors += own.survival * onward.survival;
            latencies += own.survival * onward.survival * (own.latency_s + onward.latency_s);
        }
        if survivors > 0.0 {
            outlooks[vertex] = Outlook {
                survival: survivors / count,
                latency_s: latencies / survivors,
            };
        }
    }
    outlooks
}

impl Tree {
    pub fn new(kind: Kind) -> Self {
        Self {
            kind,
            members: Vec::new(),
            is_outdated: false,
            dag: Dag::default(),
            injected: Vec::new(),
            on_edges: Vec::new(),
            outlooks: Vec::new(),
            booked_until: Time::ZERO,
            goodputs: Vec::new(),
            packets: PacketCounts::default(),
        }
    }

    fn packet(&self) -> f64 {
        self.kind.packet.0 as f64
    }

    pub fn deadline(&self) -> Time {
        self.members
            .iter()
            .map(|member| member.ends)
            .fold(self.dag.until, Time::min)
    }

    /// The members that it carries, with what becomes of their packets.
    fn carried(&self) -> impl Iterator<Item = (&Member, Outlook)> {
        let sources = self.dag.sources.iter().filter(|_| self.kind.is_carried);
        let members = self.members.iter().zip(sources);
        members.map(|(member, &vertex)| (member, self.outlooks[vertex as usize]))
    }

    pub fn book(&mut self, now: Time, accounts: &mut Accounts) {
        let seconds = now.saturating_sub(self.booked_until).as_secs_f64();
        self.booked_until = now;
        if seconds == 0.0 {
            return;
        }
        let payload = (self.kind.packet.0 - self.kind.headers.0) as f64;
        let packets_at_rate_one = seconds / self.packet();
        for (member, outlook) in self.carried() {
            let sent = member.rate * packets_at_rate_one;
            let arrived = sent * outlook.survival;
            let carried = &mut accounts.flows[member.index as usize];
            carried.delivered += arrived * payload;
            carried.arrived += arrived;
            carried.lost += sent - arrived;
            carried.latencies_s += arrived * outlook.latency_s;
        }
        let counts = &mut accounts.packets;
        counts.delivered += seconds * self.packets.delivered;
        counts.hops += seconds * self.packets.hops;
        for (lost, rate) in counts.lost.iter_mut().zip(self.packets.lost) {
            *lost += seconds * rate;
        }
    }

    /// Replaces what the history has of its members.
    pub fn show_goodputs(&mut self, domain: &Domain, goodputs: &mut Goodputs) {
        let payload_share = 1.0 - self.kind.headers.0 as f64 / self.packet();
        let shown = self.carried().map(|(member, outlook)| {
            let group = domain.plan.socket_ids[member.number as usize].group;
            (group, member.rate * outlook.survival * payload_share)
        });
        let shown = Vec::from_iter(shown);
        for (group, goodput) in std::mem::replace(&mut self.goodputs, shown) {
            goodputs.change(group, goodput, 0.0);
        }
        for &(group, goodput) in &self.goodputs {
            goodputs.change(group, 0.0, goodput);
        }
    }

    pub fn take_off_in_flight(&self, domain: &Domain, accounts: &mut Accounts) {
        let plan = &domain.plan;
        let payload_share = 1.0 - self.kind.headers.0 as f64 / self.packet();
        for (member, outlook) in self.carried() {
            // What was in flight at the end of the warm-up makes up for it.
            let early = plan
                .warmup
                .saturating_sub(plan.flows[member.number as usize].start);
            let seconds = (outlook.latency_s - early.as_secs_f64()).max(0.0);
            let delivered = &mut accounts.flows[member.index as usize].delivered;
            *delivered =
                (*delivered - seconds * member.rate * outlook.survival * payload_share).max(0.0);
        }
    }

    fn search<'a>(&self, map: &'a Map, routes: &'a dyn Routes, now: Time) -> Search<'a> {
        Search {
            map,
            routes,
            to: self.kind.to,
            entropy: self.kind.entropy,
            now,
        }
    }

    /// Drops the members that have ended, takes up the new ones, and finds their links. `awaited` gets those of the first that have sockets.
    pub fn reroute(
        &mut self,
        now: Time,
        domain: &Domain,
        ports: &mut Ports,
        accounts: &mut Accounts,
        mut awaited: impl FnMut(u32),
    ) {
        if self.kind.is_carried {
            self.find_intact_latencies(domain, accounts);
            let latencies = self
                .carried()
                .map(|(_, outlook)| outlook.latency_s)
                .chain(std::iter::repeat(0.0));
            let ended = self
                .members
                .iter()
                .zip(latencies)
                .filter(|(member, _)| member.ends <= now);
            for (member, latency_s) in ended {
                let arrival = now.saturating_add(Time::from_secs_f64(latency_s));
                accounts.flows[member.index as usize].ended = arrival.max(Time::TICK);
                if domain.plan.has_sockets(member.number as usize) {
                    awaited(member.number);
                }
            }
        }
        self.members.retain(|member| member.ends > now);
        self.injected.fill(0.0);
        self.spread(domain, ports);
        for edge in &self.dag.edges {
            ports.remove_user(domain.port(edge.direction));
        }
        let plan = &domain.plan;
        let sources = self.members.iter().map(|member| member.source);
        self.dag = self
            .search(&plan.map, &*plan.routing.routes, now)
            .from(sources);
        if !self.members.is_empty() {
            self.dag.until = self.dag.until.min(domain.next_cut(now));
        }
        self.injected = vec![0.0; self.dag.vertex_count()];
        for (member, vertex) in self.members.iter().zip(&mut self.dag.sources) {
            if domain.is_cut(member.source, self.kind.to, now) {
                *vertex = DEAD_END;
            }
            self.injected[*vertex as usize] += member.rate;
        }
        self.on_edges = vec![Amounts::default(); self.dag.edges.len()];
        for edge in &self.dag.edges {
            ports.add_user(domain.port(edge.direction));
        }
    }

    fn find_intact_latencies(&self, domain: &Domain, accounts: &mut Accounts) {
        let Some(intact) = &domain.intact else {
            return;
        };
        let new = &self.members[self.dag.sources.len()..];
        let known = &intact.latencies;
        if new.iter().any(|member| known.get(member.number).is_none()) {
            for (member, latency_s) in new.iter().zip(self.search_intact(new, intact)) {
                known.set(member.number, latency_s);
            }
        }
        for member in new {
            let latency_s = known.get(member.number).unwrap_or_default();
            accounts.flows[member.index as usize].intact_latency_s = latency_s;
        }
    }

    fn search_intact(&self, members: &[Member], intact: &Intact) -> impl Iterator<Item = f64> {
        let map = &intact.map;
        let dag = self
            .search(map, &*intact.routes, Time::ZERO)
            .from(members.iter().map(|member| member.source));
        let outlooks = outlooks(&dag, |edge| {
            let link = map.exit_by(dag.edges[edge].direction).link;
            let wire = &link.wire;
            let bits = 8.0 * (self.kind.packet.0 + link.overhead.0) as f64;
            let sending_s = bits / wire.capacity.mean_rate().as_bps() as f64;
            Outlook {
                survival: 1.0,
                latency_s: wire.latency.as_secs_f64() + wire.jitter.as_secs_f64() / 2.0 + sending_s,
            }
        });
        let sources = dag.sources.into_iter();
        sources.map(move |vertex| outlooks[vertex as usize].latency_s)
    }

    /// Follows what is injected to the destination, and gives each port the change in what reaches it.
    pub fn spread(&mut self, domain: &Domain, ports: &mut Ports) {
        let Kind {
            class,
            is_carried,
            entropy,
            ..
        } = self.kind;
        let packet = self.packet();
        let mut at = Vec::from_iter(self.injected.iter().map(|&rate| Amounts {
            offered: if entropy.is_none() { rate } else { 0.0 },
            arriving: if is_carried { rate } else { 0.0 },
        }));
        let Some(cut_off) = at.get(DEAD_END as usize).map(|amounts| amounts.arriving) else {
            return;
        };
        let mut counts = PacketCounts::default();
        counts.lost[Cause::Partition as usize] = cut_off / packet;
        at[DEAD_END as usize].arriving = 0.0;
        for (vertex, edges) in self.dag.vertices().rev() {
            if edges.is_empty() {
                counts.lost[Cause::NoRoute as usize] += at[vertex].arriving / packet;
            }
            let share = 1.0 / edges.len() as f64;
            let offered = at[vertex].offered * share;
            let arriving = at[vertex].arriving * share;
            for index in edges {
                let edge = self.dag.edges[index];
                let port = domain.port(edge.direction);
                let before =
                    std::mem::replace(&mut self.on_edges[index], Amounts { offered, arriving });
                let wire = 1.0 + ports.get(port).overhead / packet;
                if offered != before.offered {
                    ports.change(port).offered += wire * (offered - before.offered);
                }
                if arriving != before.arriving {
                    let each = Throughput { packets: 1.0, wire };
                    ports.add_arrivals(port, class, each.times(arriving - before.arriving));
                }
                let is_up = ports.get(port).is_up;
                let passing = arriving * ports.survival(port, class);
                let cause = if is_up {
                    Cause::Overload
                } else {
                    Cause::LinkDown
                };
                counts.lost[cause as usize] += (arriving - passing) / packet;
                counts.hops += passing / packet;
                let next = &mut at[edge.to as usize];
                next.offered += if is_up { offered } else { 0.0 };
                next.arriving += passing;
            }
        }
        counts.delivered = at[DESTINATION as usize].arriving / packet;
        self.packets = counts;
    }

    /// Works out what becomes of its packets, once the ports' losses are final.
    pub fn conclude(&mut self, domain: &Domain, ports: &Ports) {
        self.is_outdated = false;
        self.outlooks = outlooks(&self.dag, |edge| {
            let index = domain.port(self.dag.edges[edge].direction);
            let port = ports.get(index);
            Outlook {
                survival: ports.survival(index, self.kind.class),
                latency_s: port.latency_s + (self.packet() + port.overhead) / port.rate,
            }
        });
    }
}
