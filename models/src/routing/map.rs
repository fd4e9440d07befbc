//! The network as routing sees it.

use super::{Metric, Structure};
use paceline_core::model::Network;
use paceline_core::network::{Direction, Graph, Link};
use paceline_core::units::{NodeId, Port, Rate};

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
#[derive(Clone, Copy, Debug)]
pub struct Exit<'a> {
    /// The node at the far end.
    pub peer: NodeId,
    /// The port by which that node sends back over the same link.
    pub back: Port,
    /// The link, in this direction.
    pub direction: Direction,
    /// Its settings.
    pub link: &'a Link,
    /// Its weight in this direction.
    pub weight: u32,
}

/// All ways out of a node, in the order of its ports.
#[derive(Clone, Copy)]
pub struct Exits<'a> {
    map: &'a Map,
    directions: &'a [Direction],
}

impl<'a> Exits<'a> {
    /// How many there are.
    #[inline]
    pub fn len(self) -> usize {
        self.directions.len()
    }

    /// Whether there are none.
    pub fn is_empty(self) -> bool {
        self.directions.is_empty()
    }

    /// That of the port with a number, if the node has such a port.
    #[inline]
    pub fn get(self, index: usize) -> Option<Exit<'a>> {
        Some(self.map.exit_by(*self.directions.get(index)?))
    }

    /// The only one, if the node has one link.
    #[inline]
    pub fn only(self) -> Option<Exit<'a>> {
        (self.len() == 1).then(|| self.get(0))?
    }

    /// Each of them.
    #[inline]
    pub fn iter(self) -> impl ExactSizeIterator<Item = Exit<'a>> + Clone {
        self.directions
            .iter()
            .map(move |&direction| self.map.exit_by(direction))
    }
}

/// Every node's role and exits.
pub struct Map {
    roles: Vec<Role>,
    graph: Graph,
    /// Those of the first links. All others have a weight of 1.
    weights: Vec<[u32; 2]>,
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
        network: &mut Network,
        roles: Vec<Role>,
        weights: Vec<[u32; 2]>,
        structure: Option<Structure>,
        metric: Metric,
    ) -> Self {
        let graph = network.graph();
        let topology = network.topology();
        let cloud_rate = topology
            .cloud()
            .and_then(|cloud| cloud.upload.into_iter().chain(cloud.download).min());
        Self {
            roles,
            graph,
            weights,
            structure,
            metric,
            has_cloud: topology.cloud().is_some(),
            cloud_rate,
        }
    }

    /// The same with every link up and as it is at the start, unless that is no change.
    pub(crate) fn intact(&self) -> Option<Self> {
        Some(self.with_graph(self.graph.intact()?))
    }

    /// The same with other settings of its links.
    pub(crate) fn with_graph(&self, graph: Graph) -> Self {
        Self {
            graph,
            roles: self.roles.clone(),
            weights: self.weights.clone(),
            structure: self.structure.clone(),
            ..*self
        }
    }

    pub(crate) fn graph(&self) -> &Graph {
        &self.graph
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

    /// A node's exits.
    #[inline]
    pub fn exits(&self, node: NodeId) -> Exits<'_> {
        Exits {
            map: self,
            directions: self.graph.exits(node),
        }
    }

    /// The exit at one of a node's ports. Panics if it has no such port.
    #[inline]
    pub fn exit(&self, node: NodeId, port: Port) -> Exit<'_> {
        self.exit_by(self.graph.exits(node)[port.index()])
    }

    #[inline(always)]
    pub(crate) fn exit_by(&self, direction: Direction) -> Exit<'_> {
        let link = direction.link();
        let side = direction.side();
        let weights = self.weights.get(link.0 as usize);
        Exit {
            peer: self.graph.ends(link, side).1,
            back: self.graph.port(link, side.other()),
            direction,
            link: self.graph.link(link, side),
            weight: weights.map_or(1, |weights| weights[side as usize]),
        }
    }

    /// The most by which the hosts below any switch have more capacity than its links upwards; at least 1.
    pub(crate) fn oversubscription(&self) -> f64 {
        let mut order = Vec::from_iter(self.nodes().filter(|&node| self.role(node) == Role::Host));
        let mut tiers = vec![u32::MAX; self.roles.len()];
        for host in &order {
            tiers[host.index()] = 0;
        }
        let mut ratios = vec![1.0; self.roles.len()];
        let mut index = 0;
        while let Some(&node) = order.get(index) {
            let tier = tiers[node.index()];
            let [mut down, mut up] = [0.0; 2];
            for exit in self.exits(node).iter() {
                let bps = exit.link.wire.capacity.mean_rate().as_bps() as f64;
                let peer_tier = &mut tiers[exit.peer.index()];
                if *peer_tier == u32::MAX {
                    *peer_tier = tier + 1;
                    order.push(exit.peer);
                }
                match *peer_tier < tier {
                    true => down += bps * ratios[exit.peer.index()],
                    false => up += bps,
                }
            }
            if up > 0.0 && down > 0.0 {
                ratios[node.index()] = down / up;
            }
            index += 1;
        }
        ratios.into_iter().fold(1.0, f64::max)
    }

    pub(crate) fn all_exits(&self) -> impl Iterator<Item = Exit<'_>> {
        self.nodes().flat_map(|node| self.exits(node).iter())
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
