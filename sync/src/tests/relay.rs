//! Random networks of relays: nodes whose every choice depends on all that they have seen, in order.

use paceline_core::engine::Outcome;
use paceline_core::messages::{Ecn, Envelope};
use paceline_core::model::{Context, Network, Node};
use paceline_core::network::{Discipline, Fifo, Link};
use paceline_core::random::mix;
use paceline_core::stats::{Distribution, LinkStats, Packets, Record, Summary};
use paceline_core::units::{Amount, Bytes, Port, Rate, Side, Time, Timer};
use proptest::prelude::*;

#[derive(Clone, Debug)]
pub struct Wiring {
    pub ends: [usize; 2],
    pub gbps: u64,
    pub latency: Time,
    pub limit: u64,
}

#[derive(Clone, Debug)]
pub struct Case {
    pub seed: u64,
    pub nodes: usize,
    pub links: Vec<Wiring>,
    pub bursts: u32,
    pub duration: Option<Time>,
    pub warmup: Time,
}

pub fn cases() -> impl Strategy<Value = Case> {
    // Round figures, so that many events tie; 7 Gbit/s leaves a remainder to carry.
    let latency = prop::sample::select(vec![0, 0, 25, 1_000, 1_000, 1_000, 3_000, 900_000]);
    let link = (
        0..12usize,
        0..12usize,
        prop::sample::select(vec![1, 7, 8, 8, 800]),
        latency,
        0..6u64,
    );
    let times = (
        prop::option::of(1..80u64),
        prop::sample::select(vec![0, 0, 9]),
    );
    (
        any::<u64>(),
        2..=12usize,
        prop::collection::vec(link, 1..24),
        1..30u32,
        times,
    )
        .prop_map(|(seed, nodes, links, bursts, (duration, warmup))| {
            let wiring = |(a, gap, gbps, latency, limit)| Wiring {
                ends: [a % nodes, (a + 1 + gap % (nodes - 1)) % nodes],
                gbps,
                latency: Time::from_nanos(latency),
                limit,
            };
            let duration = duration.map(Time::from_micros);
            let warmup = Time::from_micros(warmup);
            Case {
                seed,
                nodes,
                links: links.into_iter().map(wiring).collect(),
                bursts,
                duration,
                warmup,
            }
        })
}

impl Case {
    pub fn pair() -> Self {
        let link = Wiring {
            ends: [0, 1],
            gbps: 800,
            latency: Time::from_micros(1),
            limit: 5,
        };
        Self {
            seed: 1,
            nodes: 2,
            links: vec![link],
            bursts: 5_000,
            duration: None,
            warmup: Time::ZERO,
        }
    }

    pub fn relay(&self, node: usize) -> Relay {
        Relay {
            digest: mix(self.seed ^ node as u64),
            bursts: self.bursts,
            history: Vec::new(),
        }
    }

    /// With `managed`, the queues are hidden behind the trait, so that their ports decide at dequeue.
    pub fn network(&self, managed: bool) -> Network {
        let mut network = Network::new();
        network.seed = self.seed;
        network.duration = self.duration;
        network.warmup = self.warmup;
        let nodes = network
            .add_group("n", self.nodes as u32, |node| self.relay(node as usize))
            .unwrap();
        network.enable_logs(nodes);
        for wiring in &self.links {
            let fifo = Discipline::Fifo(Fifo {
                limit: Amount::Packets(wiring.limit),
                ecn: Some(Amount::Packets(1)),
            });
            let queue = if managed {
                Discipline::Other(std::sync::Arc::new(move || fifo.build()))
            } else {
                fifo
            };
            let [a, b] = wiring.ends.map(|end| nodes.at(end as u32));
            network
                .link(
                    a,
                    b,
                    Link::new(Rate::from_gbps(wiring.gbps), wiring.latency).with_queue(queue),
                )
                .unwrap();
        }
        network
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Input {
    Start,
    Timer(u32),
    Message {
        port: u32,
        hops_left: u32,
        marked: bool,
    },
}

pub enum Action {
    Send {
        port: u32,
        hops_left: u32,
        size: u64,
    },
    Set(u32, Time),
    Cancel(u32),
}

pub type History = Vec<(Time, Input)>;

pub struct Relay {
    digest: u64,
    bursts: u32,
    pub history: History,
}

impl Relay {
    fn choose(&mut self, among: u64) -> u64 {
        self.digest = mix(self.digest.wrapping_add(1));
        self.digest % among
    }

    pub fn react(&mut self, now: Time, input: Input, ports: u32) -> Vec<Action> {
        self.history.push((now, input));
        self.digest ^= now.as_picos();
        let mut actions = Vec::new();
        let (copies, hops_left) = match input {
            Input::Start | Input::Timer(0) if self.bursts > 0 => {
                self.bursts -= 1;
                actions.push(Action::Set(0, Time::from_nanos(500 * self.choose(5))));
                (self.choose(5), 6)
            }
            Input::Message {
                port,
                hops_left: hops_left @ 1..,
                ..
            } => {
                self.digest ^= u64::from(port);
                let timer = 1 + self.choose(2) as u32;
                let delay = [0, 250, 1_000, 4_000, 2_000_000][self.choose(5) as usize];
                actions.push(if self.choose(4) == 0 {
                    Action::Cancel(timer)
                } else {
                    Action::Set(timer, Time::from_nanos(delay))
                });
                (1, hops_left - 1)
            }
            Input::Timer(_) => (1, 0),
            _ => (0, 0),
        };
        for _ in (0..copies).filter(|_| ports > 0) {
            let port = self.choose(ports.into()) as u32;
            let size = [0, 250, 250, 1_000][self.choose(4) as usize];
            actions.push(Action::Send {
                port,
                hops_left,
                size,
            });
        }
        actions
    }

    fn drive(&mut self, input: Input, cx: &mut Context<Self>) {
        cx.log(format_args!("{input:?}"));
        cx.record("digest", self.digest % 1_000);
        for action in self.react(cx.now(), input, cx.port_count()) {
            match action {
                Action::Send {
                    port,
                    hops_left,
                    size,
                } => {
                    cx.send(
                        Port(port),
                        hops_left,
                        Envelope::new(Bytes(size)).with_ecn(Ecn::Capable),
                    );
                }
                Action::Set(timer, delay) => cx.set_timer(Timer(timer), delay),
                Action::Cancel(timer) => cx.cancel_timer(Timer(timer)),
            }
        }
    }
}

impl Node for Relay {
    type Message = u32;

    fn on_start(&mut self, cx: &mut Context<Self>) {
        self.drive(Input::Start, cx);
    }

    fn on_message(&mut self, hops_left: u32, cx: &mut Context<Self>) {
        let port = cx.arrival_port().unwrap().0;
        let marked = cx.envelope().ecn() == Ecn::Marked;
        self.drive(
            Input::Message {
                port,
                hops_left,
                marked,
            },
            cx,
        );
    }

    fn on_timer(&mut self, timer: Timer, cx: &mut Context<Self>) {
        self.drive(Input::Timer(timer.0), cx);
    }

    fn ends(&self) -> bool {
        true
    }
}

/// Everything that a run shows.
#[derive(Debug, PartialEq)]
pub struct Seen {
    pub history: Vec<History>,
    pub packets: Packets,
    links: Vec<LinkStats>,
    digests: Option<Summary>,
    last_activity: Time,
    records: Vec<Record>,
}

impl Seen {
    pub fn of(outcome: &Outcome, records: Vec<Record>) -> Self {
        Self {
            history: outcome
                .models::<Relay>()
                .map(|(_, relay)| relay.history.clone())
                .collect(),
            packets: outcome.packets,
            links: outcome
                .topology
                .links()
                .flat_map(|link| Side::BOTH.map(|side| outcome.link(link, side)))
                .collect(),
            digests: outcome
                .metrics
                .distributions
                .get("digest")
                .and_then(Distribution::summary),
            last_activity: outcome.last_activity,
            records,
        }
    }
}
