//! The network as routing sees it.

use super::{Metric, Structure};
use paceline_core::model::Network;
use paceline_core::network::Link;
use paceline_core::units::{LinkId, NodeId, Port, Rate, Side};
use std::sync::Arc;

/// What a node does with packets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It ends traffic, and never forwards.
    Host,
    /// It only forwards.
    Switch,
    /// It does both.
    Router,
    /// It is a user's model. If it exchanges packets, it is taken to pass them on.
    Other,
}

impl Role {
    /// Whether flows can start and end at it.
    pub fn ends_traffic(self) -> bool {
        matches!(self, Self::Host | Self::Router)
    }

    /// Whether paths may go through it.
    pub fn forwards(self) -> bool {
        self != Self::Host
    }
}

/// One way out of a node.
#[derive(Clone, Debug)]
pub struct Exit {
    /// The node at the far end.
    pub peer: NodeId,
    /// The port by which that node sends back over the same link.
    pub back: Port,
    /// The link, in this direction.
    pub link: Arc<Link>,
    /// Its weight in this direction.
    pub weight: u32,
}

/// Every node's role and exits.
pub struct Map {
    roles: Vec<Role>,
    first_exit: Vec<usize>,
    exits: Vec<Exit>,
    /// The structure of the generated part of the network, if it has one that gives routes.
    pub structure: Option<Structure>,
    /// The metric that the topology is meant to be routed by.
    pub metric: Metric,
    /// Whether the network has a cloud, through which any node reaches any other directly.
    pub has_cloud: bool,
    /// The lower of that cloud's rates, if it has any.
    pub(crate) cloud_rate: Option<Rate>,
}

impl Map {
    pub(crate) fn new(
        network: &Network,
        roles: Vec<Role>,
        weights: &[[u32; 2]],
        structure: Option<Structure>,
        metric: Metric,
    ) -> Self {
        let topology = network.topology();
        let mut first_exit = vec![0];
        let mut exits = Vec::with_capacity(2 * topology.links().len());
        let exit = |(link, side): (LinkId, Side)| Exit {
            peer: topology.ends(link, side).1,
            back: topology.port(link, side.other()),
            link: topology.link(link, side).clone(),
            weight: weights
                .get(link.0 as usize)
                .map_or(1, |weights| weights[side as usize]),
        };
        for node in topology.nodes() {
            exits.extend(topology.exits(node).into_iter().map(exit));
            first_exit.push(exits.len());
        }
        let cloud_rate = topology
            .cloud()
            .and_then(|cloud| cloud.upload.into_iter().chain(cloud.download).min());
        Self {
            roles,
            first_exit,
            exits,
            structure,
            metric,
            has_cloud: topology.cloud().is_some(),
            cloud_rate,
        }
    }

    /// Every node.
    pub fn nodes(&self) -> impl ExactSizeIterator<Item = NodeId> + Clone + use<> {
        (0..self.roles.len() as u32).map(NodeId)
    }

    /// A node's role.
    pub fn role(&self, node: NodeId) -> Role {
        self.roles[node.index()]
    }

    /// Whether a node takes part in a routing protocol: it is a switch, a router, or a host with several links.
    pub fn runs_routing_protocol(&self, node: NodeId) -> bool {
        match self.role(node) {
            Role::Switch | Role::Router => true,
            Role::Host => self.exits(node).len() > 1,
            Role::Other => false,
        }
    }

    /// A node's exits, indexed by port.
    #[inline]
    pub fn exits(&self, node: NodeId) -> &[Exit] {
        &self.exits[self.first_exit[node.index()]..self.first_exit[node.index() + 1]]
    }

    pub(crate) fn all_exits(&self) -> &[Exit] {
        &self.exits
    }

    /// Every port number that any node has, so that a run of ports can be lent as a slice.
    pub(super) fn port_numbers(&self) -> Box<[Port]> {
        (0..self
            .nodes()
            .map(|node| self.exits(node).len())
            .max()
            .unwrap_or(0)
            .max(1) as u32)
            .map(Port)
            .collect()
    }
}
