//! The ports that a transfer and its acknowledgements cross, and what follows from them.

use super::dag::{DESTINATION, Dag};
use super::islands::Domain;
use super::ports::{Ports, Throughput};
use crate::host::transport::{Elastic, Fluid, Framing};
use paceline_core::units::Time;

/// A port, and what it carries for each byte a second of a transfer's packets.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Hop {
    pub port: u32,
    pub load: Throughput,
}

/// One direction of a path. It has no hops while nothing gets through.
#[derive(Default, PartialEq)]
pub(super) struct Way {
    pub hops: Vec<Hop>,
    latency_s: f64,
    /// The time that all its ports together take for a byte, and for a packet's overheads.
    byte_s: f64,
    overhead_s: f64,
    /// The rate at which its tightest port is full, and that port's overhead.
    rate: f64,
    overhead: f64,
    pub mean_length: f64,
}

impl Way {
    /// Packets of a size make up `share` of the transfer's rate. An `adaptive` sender shuns slow links.
    fn new(
        dag: &Dag,
        packet: f64,
        share: f64,
        adaptive: bool,
        domain: &Domain,
        ports: &Ports,
    ) -> Self {
        // The rate at which each vertex could reach the destination.
        let mut reach = vec![0.0; dag.vertex_count()];
        reach[DESTINATION as usize] = f64::INFINITY;
        let weight = |edge: usize, reach: &[f64]| {
            let edge = dag.edges[edge];
            let port = ports.get(domain.port(edge.direction));
            match reach[edge.to as usize] {
                onward if !port.is_up || onward == 0.0 => 0.0,
                onward if adaptive => port.rate.min(onward),
                _ => 1.0,
            }
        };
        for (vertex, edges) in dag.vertices() {
            reach[vertex] = edges.map(|edge| weight(edge, &reach)).sum();
        }
        let mut way = Self {
            rate: f64::INFINITY,
            ..Self::default()
        };
        let mut parts = vec![0.0; dag.vertex_count()];
        parts[dag.sources[0] as usize] = 1.0;
        for (vertex, edges) in dag
            .vertices()
            .rev()
            .filter(|(vertex, _)| reach[*vertex] > 0.0)
        {
            for edge in edges {
                let part = parts[vertex] * weight(edge, &reach) / reach[vertex];
                if part > 0.0 {
                    parts[dag.edges[edge].to as usize] += part;
                    way.add(
                        domain.port(dag.edges[edge].direction),
                        part,
                        packet,
                        share,
                        ports,
                    );
                }
            }
        }
        way
    }

    fn add(&mut self, index: u32, part: f64, packet: f64, share: f64, ports: &Ports) {
        let port = ports.get(index);
        let load = Throughput {
            packets: part * share,
            wire: part * share * (1.0 + port.overhead / packet),
        };
        self.hops.push(Hop { port: index, load });
        self.latency_s += part * port.latency_s;
        self.byte_s += part / port.rate;
        self.overhead_s += part * port.overhead / port.rate;
        self.mean_length += part;
        if port.rate / load.wire < self.rate {
            self.rate = port.rate / load.wire;
            self.overhead = port.overhead;
        }
    }

    fn crossing_s(&self, packet: f64) -> f64 {
        self.latency_s + self.overhead_s + packet * self.byte_s
    }
}

#[derive(PartialEq)]
pub(super) struct Path {
    pub data: Way,
    pub acks: Way,
    pub class: u8,
    pub transport: Elastic,
    payload: f64,
    headers: f64,
}

impl Path {
    /// A flow's path at a time, and until when that holds.
    pub fn of(number: u32, now: Time, domain: &Domain, ports: &Ports) -> (Self, Time) {
        let plan = &domain.plan;
        let flow = &plan.flows[number as usize];
        let (Some(Fluid::Elastic(transport)), Some(Framing { payload, headers })) =
            (flow.transport.fluid(flow), flow.transport.framing())
        else {
            unreachable!("it was checked before the run");
        };
        let packet = (payload.0 + headers.0) as f64;
        let ack = transport.ack.0 as f64;
        let adaptive = super::islands::adapts(plan, flow);
        let [there, back] = super::islands::dags(plan, number as usize, now);
        let ack_share = ack * transport.acks_per_packet / packet;
        let mut path = Self {
            data: Way::new(&there, packet, 1.0, adaptive, domain, ports),
            acks: Way::new(&back, ack, ack_share, adaptive, domain, ports),
            class: flow.class,
            transport,
            payload: payload.0 as f64,
            headers: headers.0 as f64,
        };
        let is_cut =
            domain.is_cut(flow.from, flow.to, now) || domain.is_cut(flow.to, flow.from, now);
        if is_cut || path.data.hops.is_empty() || path.acks.hops.is_empty() {
            path.data = Way::default();
            path.acks = Way::default();
        }
        (path, there.until.min(back.until).min(domain.next_cut(now)))
    }

    pub fn is_broken(&self) -> bool {
        self.data.hops.is_empty()
    }

    fn packet(&self) -> f64 {
        self.payload + self.headers
    }

    pub fn packets(&self, size: f64) -> f64 {
        (size / self.payload).ceil()
    }

    pub fn payload_share(&self) -> f64 {
        self.payload / self.packet()
    }

    /// The bytes of full packets that take the tightest port as long as a message does.
    pub fn work(&self, size: f64) -> f64 {
        let overhead = self.data.overhead;
        (size + self.packets(size) * (self.headers + overhead)) / (1.0 + overhead / self.packet())
    }

    /// The time from when a message has been sent until it has arrived. Each further port stores and forwards a packet.
    pub fn delay_s(&self, size: f64) -> f64 {
        if self.is_broken() {
            return 0.0;
        }
        let first = size.min(self.payload);
        let sending = self.work(first) / self.data.rate;
        (self.data.crossing_s(first + self.headers) - sending).max(self.data.latency_s)
    }

    pub fn ack_delay_s(&self) -> f64 {
        self.acks.crossing_s(self.transport.ack.0 as f64)
    }

    pub fn handshake_s(&self) -> f64 {
        let round_trip = self.data.crossing_s(self.headers) + self.acks.crossing_s(self.headers);
        if self.transport.has_handshake {
            round_trip
        } else {
            0.0
        }
    }

    /// Its rate while it has its ports to itself, and they carry the acknowledgements of another like it.
    pub fn rate_in_a_ring(&self) -> f64 {
        let acks = self.transport.ack.0 as f64 * self.transport.acks_per_packet / self.packet();
        self.data.rate / (1.0 + acks)
    }

    /// The most that its window and the way back allow.
    pub fn ceiling(&self) -> f64 {
        let round_trip = self.data.crossing_s(self.packet()) + self.ack_delay_s();
        let by_window = |window: paceline_core::units::Bytes| {
            window.0 as f64 / self.payload_share() / round_trip
        };
        self.acks
            .rate
            .min(self.transport.window.map_or(f64::INFINITY, by_window))
    }

    pub fn line_rate(&self) -> f64 {
        self.data.rate
    }
}
