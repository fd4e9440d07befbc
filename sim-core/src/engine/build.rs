//! Gives a model the state that the kernel keeps beside it: its ports and its random streams.

use crate::engine::node_slot::NodeSlot;
use crate::events::kernel::World;
use crate::events::timers::Timers;
use crate::model::AnyNode;
use crate::model::network::PortExtras;
use crate::model::state::NodeState;
use crate::network::Topology;
use crate::port::Wiring;
use crate::port::{Attachment, Buffer, FlowControl, PortState, Ports, Tap};
use crate::random::{Stream, hash_name};
use crate::units::{LinkId, NodeId, Side};
use std::cell::OnceCell;
use std::fmt::Write;

/// What a node's random streams come from. `name` is scratch space.
fn hash_of(world: &World, node: NodeId, name: &mut String) -> u64 {
    name.clear();
    let _ = write!(name, "{}", world.topology.names.of(node));
    hash_name(world.seed, &["node", name])
}

/// The random streams of one node's ports.
pub(super) struct PortStreams<'a> {
    topology: &'a Topology,
    node: NodeId,
    hash: u64,
    /// Its links in the order of their far ends; most ports never need a stream.
    by_peer: OnceCell<Vec<(NodeId, LinkId)>>,
}

impl<'a> PortStreams<'a> {
    pub fn new(world: &'a World, node: NodeId, name: &mut String) -> Self {
        Self {
            topology: &world.topology,
            node,
            hash: hash_of(world, node, name),
            by_peer: OnceCell::new(),
        }
    }

    pub fn of(&self, (link, side): (LinkId, Side), purpose: &str) -> Stream {
        let topology = self.topology;
        let peer = topology.ends(link, side).1;
        let by_peer = self.by_peer.get_or_init(|| {
            let exits = topology.exits(self.node).into_iter();
            let mut by_peer =
                Vec::from_iter(exits.map(|(link, side)| (topology.ends(link, side).1, link)));
            by_peer.sort_unstable();
            by_peer
        });
        // Parallel links have the same ends, so they are told apart by their order.
        let twins = by_peer.partition_point(|&other| other < (peer, link))
            - by_peer.partition_point(|other| other.0 < peer);
        Stream::named(
            self.hash.wrapping_add(twins as u64),
            &[purpose, &topology.names.of(peer).to_string()],
        )
    }
}

/// `name` is scratch space.
pub(crate) fn node_slot(
    world: &World,
    extras: &PortExtras,
    node: NodeId,
    model: Box<dyn AnyNode>,
    name: &mut String,
) -> NodeSlot {
    let streams = PortStreams::new(world, node, name);
    let own = streams.hash;
    let ports = ports(extras, &streams, world.may_change);
    let state = NodeState {
        id: node,
        crashed: false,
        logged: false,
        life: 0,
        ports,
        timers: Timers::default(),
        stream: Stream::from_hash(own),
        attachment: Attachment::new(world.topology.cloud(), Stream::named(own, &["cloud"])),
        port_log: None,
        cold: None,
    };
    NodeSlot { model, state }
}

fn ports(extras: &PortExtras, streams: &PortStreams, may_change: bool) -> Ports {
    let PortStreams {
        topology,
        node,
        hash: own,
        ..
    } = *streams;
    let exits = topology.exits(node);
    let buffer_model = extras.buffer(node);
    let ports = exits.iter().zip(0..).map(|(&(link, side), index)| {
        let peer = topology.ends(link, side).1;
        let flow_control = match (buffer_model, extras.buffer(peer)) {
            (Some(_), _) => FlowControl::SharesBuffer,
            (None, Some(peers)) if peers.may_pause() => FlowControl::ObeysPauses,
            _ => FlowControl::None,
        };
        let tap = extras
            .probes
            .get(&(link, side))
            .and_then(|probes| Tap::new(probes));
        PortState::new(
            topology.link(link, side),
            Wiring {
                index,
                peer,
                peer_port: topology.port(link, side.other()).0,
            },
            flow_control,
            tap,
            may_change,
            |purpose| streams.of((link, side), purpose),
        )
    });
    let each: Box<[PortState]> = ports.collect();
    let buffer = each.iter().any(PortState::is_classed).then(|| {
        let policy =
            buffer_model.map(|model| model.policy(topology, node, Stream::named(own, &["buffer"])));
        Box::new(Buffer::new(policy, each.len()))
    });
    Ports { each, buffer }
}
