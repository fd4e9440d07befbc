//! A forwarder of one's own: load balancing in the manner of CONGA (Alizadeh et al., SIGCOMM 2014).
//!
//! A leaf wraps each packet in an overlay header, in which every switch notes the load of its link. The far leaf sends
//! the worst of those back with its own packets, and each new flowlet takes the path that is least loaded.
//!
//! `cargo run --release --example conga -- run scenarios/examples/conga/scenario.yaml`

#[cfg(test)]
mod tests;

use paceline::ip::Appearance;
use paceline::prelude::*;
use std::collections::BTreeMap;

/// A link's load has so many levels: three bits.
const LEVELS: f64 = 8.0;

/// The load of the path that begins at one of a leaf's uplinks.
#[message]
#[derive(Clone, Copy)]
struct PathLoad {
    uplink: Port,
    level: u8,
}

/// It adds nothing to the size of the packet, as fabrics have such a header anyway.
#[message]
#[derive(Clone)]
struct Overlay {
    inner: Packet,
    source_leaf: NodeId,
    path: PathLoad,
    /// News of one path the other way.
    feedback: Option<PathLoad>,
}

impl Header for Overlay {
    const PROTOCOL: &'static str = "conga";

    fn trim(&mut self, is_last_hop: bool) -> Option<Bytes> {
        self.inner.trim(is_last_hop)
    }

    fn asks_for_telemetry(&self) -> bool {
        self.inner.asks_for_telemetry()
    }

    fn stamp(&mut self, hop: paceline::Hop) {
        paceline::model::Stamped::stamp(&mut self.inner, hop);
    }

    fn appearance(&self) -> Appearance {
        self.inner.appearance()
    }
}

/// The bytes that a port has sent, each of which fades away: a discounting rate estimator.
#[derive(Clone, Copy, Default)]
struct RecentBytes {
    bytes: f64,
    updated: Time,
}

/// What a leaf knows of the paths to and from one other leaf.
#[derive(Default)]
struct RemoteLeaf {
    /// By its own uplinks, each with when it was last heard of.
    to: BTreeMap<Port, (u8, Time)>,
    /// By the other's uplinks. These are fed back in turn.
    from: BTreeMap<Port, u8>,
    turn: usize,
}

/// Sends each flowlet over the least congested path between two leaves. Every leaf and spine must run it.
#[params]
#[serde(default)]
struct Conga {
    /// The gap between two packets that ends a flowlet.
    flowlet_gap: Time,
    /// The time over which a link's load is averaged.
    averaging: Time,
    /// A path's load counts for one level less after each such time without news, so that it is tried again.
    ageing: Time,
    #[serde(skip)]
    sent: BTreeMap<Port, RecentBytes>,
    #[serde(skip)]
    leaves: BTreeMap<NodeId, RemoteLeaf>,
    /// The port of each flow's flowlet, and when that ends.
    #[serde(skip)]
    flowlets: BTreeMap<(NodeId, NodeId, u16), (Port, Time)>,
}

impl Default for Conga {
    fn default() -> Self {
        Self {
            flowlet_gap: Time::from_micros(500),
            averaging: Time::from_micros(160),
            ageing: Time::from_millis(10),
            sent: BTreeMap::new(),
            leaves: BTreeMap::new(),
            flowlets: BTreeMap::new(),
        }
    }
}

impl Conga {
    /// Adds bytes to what a port has sent, and returns its level of load.
    fn load(&mut self, port: Port, size: Bytes, cx: &mut SwitchContext<Self>) -> u8 {
        let recent = self.sent.entry(port).or_default();
        let age = (cx.now() - recent.updated).as_secs_f64() / self.averaging.as_secs_f64();
        recent.bytes = recent.bytes * paceline::libm::exp(-age) + size.0 as f64;
        recent.updated = cx.now();
        let full = cx
            .rate(port)
            .map_or(f64::MAX, |rate| rate.bytes_in(self.averaging).0 as f64);
        (LEVELS * recent.bytes / full).min(LEVELS - 1.0) as u8
    }

    fn path_load(&mut self, uplink: Port, leaf: NodeId, cx: &mut SwitchContext<Self>) -> u8 {
        let heard = self.leaves.get(&leaf).and_then(|leaf| leaf.to.get(&uplink));
        let remote = heard.map_or(0, |&(level, time)| {
            let periods = (cx.now() - time).as_picos() / self.ageing.as_picos();
            u64::from(level).saturating_sub(periods) as u8
        });
        remote.max(self.load(uplink, Bytes(0), cx))
    }

    fn uplink(
        &mut self,
        packet: &Packet,
        leaf: NodeId,
        cx: &mut SwitchContext<Self>,
    ) -> Option<Port> {
        let flow = (
            packet.source(),
            packet.destination(),
            packet.addresses().source_port,
        );
        let known = self
            .flowlets
            .get(&flow)
            .filter(|&&(port, end)| cx.now() < end && cx.is_up(port));
        let port = known.map(|flowlet| flowlet.0).or_else(|| {
            let mut ports = cx.next_hops(packet.destination()).to_vec();
            ports.retain(|&port| cx.is_up(port));
            cx.count("flowlets", 1);
            ports
                .into_iter()
                .min_by_key(|&port| (self.path_load(port, leaf, cx), cx.rng().below(1 << 32)))
        })?;
        self.flowlets
            .insert(flow, (port, cx.now() + self.flowlet_gap));
        Some(port)
    }

    fn wrap(&mut self, inner: Packet, leaf: NodeId, cx: &mut SwitchContext<Self>) {
        let Some(uplink) = self.uplink(&inner, leaf, cx) else {
            return cx.discard("no_route");
        };
        let level = self.load(uplink, cx.envelope().size(), cx);
        let remote = self.leaves.entry(leaf).or_default();
        remote.turn = (remote.turn + 1) % remote.from.len().max(1);
        let feedback = remote
            .from
            .iter()
            .nth(remote.turn)
            .map(|(&uplink, &level)| PathLoad { uplink, level });
        let addresses = inner.addresses();
        let hops_left = inner.hops_left;
        let overlay = Overlay {
            inner,
            source_leaf: cx.id(),
            path: PathLoad { uplink, level },
            feedback,
        };
        cx.forward_through(uplink, Packet::new(addresses, hops_left, overlay));
    }

    fn pass_on(&mut self, mut packet: Packet, cx: &mut SwitchContext<Self>) {
        let Some(port) = cx.route(&packet) else {
            return cx.discard("no_route");
        };
        let level = self.load(port, cx.envelope().size(), cx);
        if let Some(Overlay { path, .. }) = packet.header_mut() {
            path.level = path.level.max(level);
        }
        cx.forward_through(port, packet);
    }

    fn unwrap(&mut self, packet: Packet, cx: &mut SwitchContext<Self>) {
        let hops_left = packet.hops_left;
        let mut overlay: Overlay = match packet.into_header() {
            Ok(overlay) => overlay,
            Err(local) => return cx.forward(local),
        };
        let remote = self.leaves.entry(overlay.source_leaf).or_default();
        remote.from.insert(overlay.path.uplink, overlay.path.level);
        if let Some(PathLoad { uplink, level }) = overlay.feedback {
            remote.to.insert(uplink, (level, cx.now()));
        }
        overlay.inner.hops_left = hops_left;
        cx.forward(overlay.inner);
    }
}

impl Forwarder for Conga {
    /// It sends none, but as this type it is known to every rank.
    type Message = Overlay;

    fn on_packet(&mut self, packet: Packet, cx: &mut SwitchContext<Self>) {
        let leaf = cx.map().exit(packet.destination(), Port(0)).peer;
        if leaf == cx.id() {
            self.unwrap(packet, cx);
        } else if packet.header::<Overlay>().is_some() {
            self.pass_on(packet, cx);
        } else {
            self.wrap(packet, leaf, cx);
        }
    }

    fn reorders(&self) -> bool {
        true
    }

    fn ends(&self) -> bool {
        true
    }

    fn check(&self) -> Result<(), Invalid> {
        Invalid::unless(self.averaging > Time::ZERO, "averaging", "be above zero")?;
        Invalid::unless(self.ageing > Time::ZERO, "ageing", "be above zero")
    }
}

fn main() -> ExitCode {
    Cli::new().forwarder::<Conga>("conga").run()
}
