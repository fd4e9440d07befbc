//! How a node spreads packets over the ports that lead equally well to their destination.

use super::{Routes, choose, first_after};
use paceline_core::model::{Context, Node};
use paceline_core::random::mix;
use paceline_core::units::{NodeId, Port, Time};

/// How packets are spread over equal paths.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Balance {
    /// Each flow keeps to one, by a hash.
    #[default]
    Flow,
    /// Each packet takes one at random.
    Packet,
    /// A flow takes a new one at random after a gap of this length between its packets.
    Flowlet(Time),
    /// Each packet takes the port that will be free first. Paused ports come last, and ties are drawn.
    Queue,
}

/// As in a switch, flows that hash to one entry share their flowlets.
const FLOWLET_ENTRIES: usize = 4_096;

/// A remembered port has so many bits, under its flow's destination and entropy.
const PORT_BITS: u32 = 21;

/// What a node tells flows apart by.
#[derive(Clone, Copy)]
pub(crate) struct FlowKey {
    pub to: NodeId,
    pub entropy: u16,
}

impl FlowKey {
    /// The same with an entropy that is drawn for one packet. A hash of the time needs no state, unlike a stream.
    #[inline(always)]
    pub fn sprayed(self, seed: u64, now: Time) -> Self {
        let drawn = mix(seed ^ now.as_picos() ^ self.number() << 20);
        Self {
            entropy: drawn as u16,
            ..self
        }
    }

    /// It is never zero.
    #[inline(always)]
    fn number(self) -> u64 {
        (u64::from(self.to.0) << 16 | u64::from(self.entropy)) + 1
    }
}

#[derive(Default)]
pub(crate) struct Balancer {
    /// The ports that recent flows took, as routes take several loads to follow.
    recent: Vec<u64>,
    /// When the routes next change.
    recent_until: Time,
    /// Until when each entry holds, and the draw that it holds to.
    flowlets: Vec<(Time, u32)>,
}

impl Balancer {
    /// The port for a packet with a destination and an entropy.
    #[inline(always)]
    pub fn pick<N: Node>(
        &mut self,
        balance: Balance,
        routes: &dyn Routes,
        flow: FlowKey,
        cx: &mut Context<N>,
    ) -> Option<Port> {
        if balance != Balance::Flow {
            return self.spread(
                balance,
                routes.next_hops(cx.id(), flow.to, cx.now()),
                flow,
                cx,
            );
        }
        self.recall(flow, cx.now())
            .or_else(|| self.look_up(routes, flow, cx))
    }

    /// The port that a flow has lately been given, if that still holds.
    #[inline(always)]
    pub fn recall(&self, flow: FlowKey, now: Time) -> Option<Port> {
        let entry = self.recent.get(self.place(flow.number()))?;
        (entry >> PORT_BITS == flow.number() && now < self.recent_until)
            .then_some(Port(*entry as u32 % (1 << PORT_BITS)))
    }

    /// Forgets those ports, as the node has new routes.
    pub fn forget_ports(&mut self) {
        self.recent_until = Time::ZERO;
    }

    #[inline(always)]
    fn place(&self, key: u64) -> usize {
        (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40) as usize & self.recent.len().wrapping_sub(1)
    }

    #[inline(never)]
    fn look_up<N: Node>(
        &mut self,
        routes: &dyn Routes,
        flow: FlowKey,
        cx: &Context<N>,
    ) -> Option<Port> {
        if cx.now() >= self.recent_until {
            self.recent_until = first_after(routes.changes(), cx.now());
            self.recent = vec![
                0;
                (16 * cx.link_count() as usize)
                    .next_power_of_two()
                    .min(1_024)
            ];
        }
        let key = flow.number();
        let port = choose(routes, cx.id(), flow.to, flow.entropy, cx.now())?;
        let place = self.place(key);
        if port.0 < 1 << PORT_BITS && routes.holds_between_changes() {
            self.recent[place] = key << PORT_BITS | u64::from(port.0);
        }
        Some(port)
    }

    #[inline(never)]
    fn spread<N: Node>(
        &mut self,
        balance: Balance,
        ports: &[Port],
        flow: FlowKey,
        cx: &mut Context<N>,
    ) -> Option<Port> {
        if ports.len() < 2 {
            return ports.first().copied();
        }
        let drawn = match balance {
            Balance::Flowlet(gap) => {
                self.flowlets.resize(FLOWLET_ENTRIES, (Time::ZERO, 0));
                let entry = &mut self.flowlets[mix(flow.number() - 1) as usize % FLOWLET_ENTRIES];
                let drawn = if cx.now() < entry.0 {
                    entry.1
                } else {
                    cx.rng().below(1 << 32) as u32
                };
                *entry = (cx.now().saturating_add(gap), drawn);
                ((u64::from(drawn) * ports.len() as u64) >> 32) as usize
            }
            _ => cx.rng().below(ports.len() as u64) as usize,
        };
        if let Balance::Flowlet(_) = balance {
            return Some(ports[drawn]);
        }
        let class = cx.envelope().class();
        let (before, from_drawn) = ports.split_at(drawn);
        from_drawn
            .iter()
            .chain(before)
            .copied()
            .min_by_key(|&port| (cx.is_paused(port, class), cx.drained_at(port)))
    }
}
