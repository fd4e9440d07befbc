//! How a node spreads packets over the ports that lead equally well to their destination.

use paceline_core::{Context, Node, NodeId, Port, Time, mix};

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

#[derive(Default)]
pub(crate) struct Balancer {
    /// Until when each entry holds, and the draw that it holds to.
    flowlets: Vec<(Time, u32)>,
}

impl Balancer {
    /// Any choice but [`Balance::Flow`]'s.
    pub fn pick<N: Node>(
        &mut self,
        balance: Balance,
        ports: &[Port],
        (to, entropy): (NodeId, u16),
        cx: &mut Context<N>,
    ) -> Option<Port> {
        if ports.len() < 2 {
            return ports.first().copied();
        }
        let drawn = match balance {
            Balance::Flowlet(gap) => {
                self.flowlets.resize(FLOWLET_ENTRIES, (Time::ZERO, 0));
                let entry = &mut self.flowlets
                    [mix(u64::from(to.0) << 16 | u64::from(entropy)) as usize % FLOWLET_ENTRIES];
                let drawn = if cx.now() < entry.0 { entry.1 } else { cx.rng().below(1 << 32) as u32 };
                *entry = (cx.now().saturating_add(gap), drawn);
                ((u64::from(drawn) * ports.len() as u64) >> 32) as usize
            }
            _ => cx.rng().below(ports.len() as u64) as usize,
        };
        if balance != Balance::Queue {
            return Some(ports[drawn]);
        }
        let (class, (before, from_drawn)) = (cx.envelope().class(), ports.split_at(drawn));
        from_drawn
            .iter()
            .chain(before)
            .copied()
            .min_by_key(|&port| (cx.is_paused(port, class), cx.drained_at(port)))
    }
}
