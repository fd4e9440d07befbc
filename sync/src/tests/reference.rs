//! The plainest simulator of relays: one ordered map of events, with no steps, buckets or threads.

use super::relay::{Action, Case, History, Input};
use paceline_core::events::tie;
use paceline_core::units::Time;
use std::collections::{BTreeMap, VecDeque};

/// Time, kind, tie, and a count of all that was scheduled.
type Key = (Time, u8, u32, u64);

enum Event {
    WireFree(usize),
    Input(usize, Input),
}

struct Transmitter {
    link: usize,
    peer: (usize, u32),
    busy: bool,
    /// Picoseconds times bits a second that earlier packets left over.
    carry: u128,
    queue: VecDeque<(u32, u64, bool)>,
}

struct Reference<'a> {
    case: &'a Case,
    now: Time,
    scheduled: u64,
    events: BTreeMap<Key, Event>,
    transmitters: Vec<Transmitter>,
}

impl Reference<'_> {
    fn schedule(&mut self, time: Time, event: Event) -> Key {
        self.scheduled += 1;
        let key = match event {
            Event::Input(_, Input::Start) => (time, 0, 0, self.scheduled),
            Event::WireFree(_) => (time, 1, 0, self.scheduled),
            Event::Input(_, Input::Timer(_)) => (time, 2, 0, self.scheduled),
            Event::Input(_, Input::Message { port, .. }) => {
                (time, 3, tie(self.case.seed, time, port), self.scheduled)
            }
        };
        self.events.insert(key, event);
        key
    }

    fn send(&mut self, index: usize, hops_left: u32, size: u64) {
        let transmitter = &mut self.transmitters[index];
        let waiting = transmitter.queue.len() as u64;
        if !transmitter.busy || waiting < self.case.links[transmitter.link].limit {
            transmitter.queue.push_back((hops_left, size, waiting >= 1));
            self.serve(index);
        }
    }

    fn serve(&mut self, index: usize) {
        while !self.transmitters[index].busy
            && let Some((hops_left, size, marked)) = self.transmitters[index].queue.pop_front()
        {
            let transmitter = &mut self.transmitters[index];
            let link = &self.case.links[transmitter.link];
            let work = u128::from(size) * 8_000_000_000_000 + transmitter.carry;
            let bps = u128::from(link.gbps) * 1_000_000_000;
            let sending = Time::from_picos((work / bps) as u64);
            transmitter.carry = work % bps;
            transmitter.busy = sending > Time::ZERO;
            let (node, port) = transmitter.peer;
            let busy = transmitter.busy;
            let arrival = self.now + (sending + link.latency).max(Time::TICK);
            self.schedule(
                arrival,
                Event::Input(
                    node,
                    Input::Message {
                        port,
                        hops_left,
                        marked,
                    },
                ),
            );
            if busy {
                self.schedule(self.now + sending, Event::WireFree(index));
            }
        }
    }
}

/// What each node sees.
pub fn simulate(case: &Case) -> Vec<History> {
    let mut run = Reference {
        case,
        now: Time::ZERO,
        scheduled: 0,
        events: BTreeMap::new(),
        transmitters: Vec::new(),
    };
    let mut ports = vec![Vec::new(); case.nodes];
    for (link, wiring) in case.links.iter().enumerate() {
        let ends = wiring.ends.map(|node| (node, ports[node].len() as u32));
        for (own, peer) in [(ends[0], ends[1]), (ends[1], ends[0])] {
            ports[own.0].push(run.transmitters.len());
            run.transmitters.push(Transmitter {
                link,
                peer,
                busy: false,
                carry: 0,
                queue: VecDeque::new(),
            });
        }
    }
    let mut relays: Vec<_> = (0..case.nodes).map(|node| case.relay(node)).collect();
    let mut timers = BTreeMap::new();
    for node in 0..case.nodes {
        run.schedule(Time::ZERO, Event::Input(node, Input::Start));
    }

    while let Some(((now, ..), event)) = run.events.pop_first()
        && now < case.duration.unwrap_or(Time::NEVER)
    {
        run.now = now;
        let (node, input) = match event {
            Event::Input(node, input) => (node, input),
            Event::WireFree(index) => {
                run.transmitters[index].busy = false;
                run.serve(index);
                continue;
            }
        };
        for action in relays[node].react(now, input, ports[node].len() as u32) {
            let replaced = match action {
                Action::Send {
                    port,
                    hops_left,
                    size,
                } => {
                    run.send(ports[node][port as usize], hops_left, size);
                    None
                }
                Action::Set(timer, delay) => timers.insert(
                    (node, timer),
                    run.schedule(now + delay, Event::Input(node, Input::Timer(timer))),
                ),
                Action::Cancel(timer) => timers.remove(&(node, timer)),
            };
            replaced.and_then(|key| run.events.remove(&key));
        }
    }
    relays.into_iter().map(|relay| relay.history).collect()
}
