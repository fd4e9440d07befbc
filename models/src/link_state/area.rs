//! What every router is configured with: which nodes are routers, and where the other hosts are attached.

use super::message::{Lsa, LsaHeader, RouterLink};
use crate::routing::{Map, Metric};
use paceline_core::units::{NodeId, Port};
use std::sync::Arc;

/// How a node is reached.
#[derive(Clone, Copy)]
pub(super) enum Place {
    /// It runs the protocol, and has this index among those that do.
    Router(usize),
    /// It is at the end of one link, from this port of this node.
    Stub(NodeId, Port),
    Unlinked,
}

pub(super) struct Area {
    pub map: Arc<Map>,
    pub metric: Metric,
    places: Vec<Place>,
    /// Each router's advertisement, in a network that has converged before the run.
    pub first_lsas: Vec<Arc<Lsa>>,
}

impl Area {
    pub fn new(map: &Arc<Map>, metric: Metric) -> Self {
        let mut routers = Vec::new();
        let place = |node| match map.exits(node).only() {
            _ if map.runs_routing_protocol(node) => {
                routers.push(node);
                Place::Router(routers.len() - 1)
            }
            Some(only) => Place::Stub(only.peer, only.back),
            None => Place::Unlinked,
        };
        let mut area = Self {
            map: map.clone(),
            metric,
            places: map.nodes().map(place).collect(),
            first_lsas: Vec::new(),
        };
        area.first_lsas = routers
            .into_iter()
            .map(|router| area.first_lsa(router))
            .collect();
        area
    }

    pub fn place(&self, node: NodeId) -> Place {
        self.places[node.index()]
    }

    pub fn index_of(&self, node: NodeId) -> Option<usize> {
        match self.place(node) {
            Place::Router(index) => Some(index),
            _ => None,
        }
    }

    /// The link to a neighbour at a port before the run, if it works both ways.
    pub fn first_link(&self, router: NodeId, port: Port) -> Option<RouterLink> {
        let exit = self.map.exit(router, port);
        self.index_of(exit.peer)?;
        let works_back = self.map.exit(exit.peer, exit.back).link.wire.up;
        let cost = self
            .metric
            .cost(exit, &exit.link.wire)
            .filter(|_| works_back)?;
        Some(RouterLink {
            neighbour: exit.peer,
            cost,
        })
    }

    fn first_lsa(&self, origin: NodeId) -> Arc<Lsa> {
        let ports = (0..self.map.exits(origin).len() as u32).map(Port);
        let mut links = Vec::from_iter(ports.filter_map(|port| self.first_link(origin, port)));
        links.sort_unstable();
        Arc::new(Lsa {
            header: LsaHeader {
                origin,
                sequence: 0,
            },
            links,
        })
    }
}
