//! Who a node is, and whom it can reach.

use crate::model::{Context, Node};
use crate::units::{NodeId, NodeRange, Port, Time};
use std::fmt::Display;

impl<N: Node> Context<'_, N> {
    /// This node.
    #[inline]
    pub fn id(&self) -> NodeId {
        self.state.id
    }

    /// This node's name.
    pub fn name(&self) -> impl Display {
        self.name_of(self.id())
    }

    /// Any node's name.
    pub fn name_of(&self, node: NodeId) -> impl Display {
        self.kernel.world.topology.names.of(node)
    }

    /// The group that this node belongs to, or the node alone.
    pub fn group(&self) -> NodeRange {
        self.kernel.world.topology.names.group_of(self.id())
    }

    /// This node's index in its group: 2 for `server2`.
    pub fn index(&self) -> u32 {
        self.id().0 - self.group().first.0
    }

    /// The node or the group that has this name.
    pub fn find(&self, name: &str) -> Option<NodeRange> {
        self.kernel.world.topology.names.find(name)
    }

    /// The node that has this name. Panics if there is none, or if it is a group of several.
    #[track_caller]
    pub fn node(&self, name: &str) -> NodeId {
        match self.find(name) {
            Some(NodeRange { first, count: 1 }) => first,
            Some(_) => panic!("`{name}` is a group, and not one node"),
            None => panic!("there is no node called `{name}`"),
        }
    }

    /// Whether a partition now stands between this node and another.
    pub fn is_cut_off_from(&self, node: NodeId) -> bool {
        let now = self.now();
        let cuts = &self.kernel.world.topology.cuts;
        cuts.iter()
            .any(|cut| cut.stops(self.id(), node, now, now.saturating_add(Time::TICK)))
    }

    /// How many nodes the network has.
    #[inline]
    pub fn node_count(&self) -> u32 {
        self.kernel.locations.len() as u32
    }

    /// How many ports this node has: one for each link, and in a cloud one for each other node.
    #[inline]
    pub fn port_count(&self) -> u32 {
        let in_cloud = if self.kernel.world.topology.cloud.is_some() {
            self.node_count() - 1
        } else {
            0
        };
        self.link_count() + in_cloud
    }

    /// How many links this node has; their ports come first.
    #[inline]
    pub fn link_count(&self) -> u32 {
        self.state.ports.each.len() as u32
    }

    /// Every port.
    pub fn ports(&self) -> impl ExactSizeIterator<Item = Port> + use<N> {
        (0..self.port_count()).map(Port)
    }

    /// `count` different ports at random, or all of them if there are no more.
    pub fn random_ports(&mut self, count: usize) -> impl ExactSizeIterator<Item = Port> + use<N> {
        let ports = self.port_count() as usize;
        rand::seq::index::sample(self.rng(), ports, count.min(ports))
            .into_iter()
            .map(|port| Port(port as u32))
    }

    /// The node at the far end of a port.
    #[track_caller]
    pub fn peer(&self, port: Port) -> NodeId {
        let Some(peer) = self.peer_if_any(port) else {
            panic!("there is no port {}", port.0)
        };
        peer
    }

    #[inline]
    pub(super) fn peer_if_any(&self, port: Port) -> Option<NodeId> {
        if let Some(port) = self.state.ports.each.get(port.index()) {
            return Some(port.peer());
        }
        let other = port.0 - self.state.ports.each.len() as u32;
        (port.0 < self.port_count()).then(|| NodeId(other + u32::from(other >= self.id().0)))
    }

    /// The first port that leads straight to a node.
    #[inline]
    pub fn port_to(&self, node: NodeId) -> Option<Port> {
        let linked = self
            .state
            .ports
            .each
            .iter()
            .position(|port| port.peer() == node);
        linked
            .map(|index| Port(index as u32))
            .or_else(|| self.cloud_port_to(node))
    }

    #[inline]
    pub(super) fn cloud_port_to(&self, node: NodeId) -> Option<Port> {
        let reachable = self.kernel.world.topology.cloud.is_some()
            && node != self.id()
            && node.0 < self.node_count();
        reachable.then(|| {
            Port(self.state.ports.each.len() as u32 + node.0 - u32::from(node > self.id()))
        })
    }
}
