//! What the traffic needs of the switches, and what the scenario has already said of their ports.

use paceline_core::model::Network;
use paceline_core::network::Link;
use paceline_core::units::{Bytes, NodeId, Rate};
use paceline_models::host::Host;
use paceline_models::internet::Internet;
use paceline_models::routing::Role;
use paceline_models::switch::MarkingCurve;
use paceline_models::transport::{Demands, Marks};

/// What all flows together need.
#[derive(Default)]
pub(super) struct Needs {
    /// The classes that PFC covers by default, and those of them that a transport wants lossless, as a bit for each.
    pub classes: u8,
    pub lossless_classes: u8,
    /// Likewise the classes of NDP's data, of any other reliable transport, of those among them that fill queues,
    /// and of all that count on short ones.
    pub trimmed_classes: u8,
    pub untrimmed_classes: u8,
    pub filled_classes: u8,
    pub short_queue_classes: u8,
    pub largest_packet: Bytes,
    pub curve: Option<MarkingCurve>,
    /// The largest packet of the flows that need a marking threshold, if any do.
    pub threshold: Option<Bytes>,
    /// The classes of flows whose queues and marks follow the bandwidth-delay product, their largest packet, and
    /// whether any needs marks at the last hop.
    pub short_classes: u8,
    pub short_packet: Bytes,
    pub marks_last_hop: bool,
    pub adapts_to_reordering: bool,
    /// Whether a transport picks a class for each packet.
    pub has_packet_classes: bool,
}

impl Needs {
    pub fn trimming(&self) -> bool {
        self.trimmed_classes != 0
    }

    pub fn of(internet: &Internet, network: &Network) -> Self {
        let mut needs = Self::default();
        let bit = |class: u8| 1u8.checked_shl(class.into()).unwrap_or(0);
        for (flow, demands) in internet.demands() {
            let classes = bit(flow.class) | demands.reply_class.map_or(0, bit);
            needs.classes |= classes | demands.packet_classes;
            needs.has_packet_classes |= demands.packet_classes != 0;
            needs.lossless_classes |= if demands.lossless {
                classes | demands.packet_classes
            } else {
                0
            };
            needs.largest_packet = needs.largest_packet.max(demands.largest_packet);
            let class_if = |holds: bool| if holds { bit(flow.class) } else { 0 };
            needs.trimmed_classes |= class_if(demands.trimming);
            needs.untrimmed_classes |= class_if(!demands.trimming && flow.transport.is_reliable());
            needs.filled_classes |= class_if(demands.fills_queues);
            needs.short_queue_classes |=
                class_if(demands.line_rate || matches!(demands.marks, Marks::Threshold));
            needs.adapts_to_reordering |= demands.adapts_to_reordering;
            match demands.marks {
                Marks::Curve(curve) => needs.curve = needs.curve.or(Some(curve)),
                Marks::Threshold => {
                    needs.threshold = needs.threshold.max(Some(demands.largest_packet))
                }
                Marks::ByBandwidthDelay { at_last_hop } => {
                    needs.short_classes |= bit(flow.class);
                    needs.short_packet = needs.short_packet.max(demands.largest_packet);
                    needs.marks_last_hop |= at_last_hop;
                }
                Marks::None => {}
            }
        }
        let is_users = |node| {
            Role::of(network, node) == Role::Other || network.model(node).is_some_and(Host::has_app)
        };
        if network.topology().nodes().any(is_users) {
            // Nothing says what a user's model will send.
            needs.classes |= 1;
            needs.largest_packet = needs.largest_packet.max(Demands::default().largest_packet);
        }
        needs
    }
}

/// The switches, and the queues around them.
#[derive(Default)]
pub(super) struct Ports {
    /// The nodes that a shared buffer is for, and whether any other node forwards.
    pub switches: Vec<NodeId>,
    pub has_routers: bool,
    /// Whether any queue of those has a limit of its own or cannot share a buffer, and whether any that leads to one cannot be paused.
    pub have_limits: bool,
    pub have_other_queues: bool,
    pub follow_other_queues: bool,
    /// Whether any queue at all is set to mark.
    pub offer_ecn: bool,
    /// The rate of the slowest link of a host.
    pub host_rate: Option<Rate>,
}

impl Ports {
    /// Routers and users' models count as switches where their queues allow, if there are switches or `is_asked_for`.
    pub fn of(network: &Network, is_asked_for: bool) -> Self {
        let topology = network.topology();
        let roles = Vec::from_iter(topology.nodes().map(|node| Role::of(network, node)));
        let includes_routers = is_asked_for || roles.contains(&Role::Switch);
        let forwards = |node: NodeId| roles[node.index()].forwards() && topology.degree(node) > 1;
        let is_switch = Vec::from_iter(topology.nodes().map(|node| {
            roles[node.index()] == Role::Switch
                || (includes_routers
                    && forwards(node)
                    && network.check_class_queues(node, true).is_ok())
        }));
        let mut ports = Self {
            switches: topology
                .nodes()
                .filter(|node| is_switch[node.index()])
                .collect(),
            has_routers: topology
                .nodes()
                .any(|node| forwards(node) && !is_switch[node.index()]),
            ..Self::default()
        };
        // Most links share their settings with the one before, and asking a queue builds one.
        let mut asked: [Option<&Link>; 2] = [None; 2];
        for (link, side) in topology.directions() {
            let (from, to) = topology.ends(link, side);
            let settings = &**topology.link(link, side);
            if asked[side as usize]
                .replace(settings)
                .is_none_or(|before| !std::ptr::eq(before, settings))
            {
                ports.offer_ecn |= settings.queue.build().offers_ecn();
            }
            let queues = settings.queue.class_queues();
            ports.follow_other_queues |= queues.is_none() && is_switch[to.index()];
            if is_switch[from.index()] {
                ports.have_other_queues |= queues.is_none();
                ports.have_limits |= queues.is_some_and(|queues| queues.limit.is_some());
            }
            if roles[from.index()] == Role::Host {
                let rate = settings.wire.capacity.mean_rate();
                ports.host_rate = Some(ports.host_rate.map_or(rate, |slowest| slowest.min(rate)));
            }
        }
        ports
    }
}
