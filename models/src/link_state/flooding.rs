//! A router's database, and reliable flooding (RFC 2328 section 13).

use super::area::Area;
use super::message::{Content, Lsa, LsaHeader, NeighbourState, UPDATE_ROOM};
use super::router::{RETRANSMIT_TIMER, Router, send};
use crate::switch::SwitchContext;
use paceline_core::units::{NodeId, Port};
use std::collections::BTreeMap;
use std::sync::Arc;

/// The latest advertisement of each router that has been heard of.
pub(super) struct Database {
    pub area: Arc<Area>,
    /// Whether it has the area's first advertisements, which all routers share.
    pub has_first: bool,
    later: BTreeMap<NodeId, Arc<Lsa>>,
}

impl Database {
    pub fn new(area: Arc<Area>) -> Self {
        Self {
            area,
            has_first: false,
            later: BTreeMap::new(),
        }
    }

    pub fn get(&self, origin: NodeId) -> Option<&Arc<Lsa>> {
        let first =
            || Some(&self.area.first_lsas[self.area.index_of(origin).filter(|_| self.has_first)?]);
        self.later.get(&origin).or_else(first)
    }

    fn sequence(&self, origin: NodeId) -> Option<u64> {
        self.get(origin).map(|lsa| lsa.header.sequence)
    }

    fn origins(&self) -> Vec<NodeId> {
        let routers = self.area.first_lsas.iter().map(|lsa| lsa.header.origin);
        routers
            .filter(|&origin| self.get(origin).is_some())
            .collect()
    }
}

impl Router {
    /// Stores advertisements that are news, and passes them to all neighbours but the one that they came from.
    pub(super) fn flood(
        &mut self,
        lsas: Vec<Arc<Lsa>>,
        from: Option<Port>,
        cx: &mut SwitchContext<Self>,
    ) {
        let origins = Vec::from_iter(lsas.iter().map(|lsa| lsa.header.origin));
        let changes_links = lsas.iter().any(|lsa| {
            self.database
                .get(lsa.header.origin)
                .is_none_or(|known| known.links != lsa.links)
        });
        self.database
            .later
            .extend(origins.iter().copied().zip(lsas));
        for port in cx.ports().filter(|&port| Some(port) != from) {
            self.advertise(port, &origins, cx);
        }
        if changes_links {
            self.schedule_spf(cx);
        }
    }

    /// Sends the whole database to a new neighbour. OSPF would first find out which parts it lacks.
    pub(super) fn synchronise(&mut self, port: Port, cx: &mut SwitchContext<Self>) {
        self.advertise(port, &self.database.origins(), cx);
    }

    fn advertise(&mut self, port: Port, origins: &[NodeId], cx: &mut SwitchContext<Self>) {
        let neighbour = &mut self.neighbours[port.index()];
        if neighbour.state != NeighbourState::Full || origins.is_empty() {
            return;
        }
        let due = cx.now() + self.settings.retransmit();
        neighbour
            .unacknowledged
            .extend(origins.iter().map(|&origin| (origin, due)));
        if cx.timer_due(RETRANSMIT_TIMER).is_none() {
            cx.set_timer_at(RETRANSMIT_TIMER, due);
        }
        let mut lsas = origins
            .iter()
            .filter_map(|&origin| self.database.get(origin))
            .peekable();
        while let Some(first) = lsas.next() {
            let mut bytes = first.bytes();
            let mut update = vec![first.clone()];
            while let Some(lsa) = lsas.next_if(|lsa| bytes + lsa.bytes() <= UPDATE_ROOM) {
                bytes += lsa.bytes();
                update.push(lsa.clone());
            }
            send(port, Content::Update(update), cx);
        }
    }

    pub(super) fn retransmit(&mut self, cx: &mut SwitchContext<Self>) {
        for port in cx.ports() {
            let waiting = self.neighbours[port.index()].unacknowledged.iter();
            let overdue = Vec::from_iter(
                waiting
                    .filter(|(_, due)| **due <= cx.now())
                    .map(|(origin, _)| *origin),
            );
            cx.count("link_state_retransmits", overdue.len() as u64);
            self.advertise(port, &overdue, cx);
        }
        let waiting = self
            .neighbours
            .iter()
            .flat_map(|neighbour| neighbour.unacknowledged.values());
        if let Some(&due) = waiting.min() {
            cx.set_timer_at(RETRANSMIT_TIMER, due);
        }
    }

    pub(super) fn on_update(
        &mut self,
        port: Port,
        mut lsas: Vec<Arc<Lsa>>,
        cx: &mut SwitchContext<Self>,
    ) {
        let headers = Vec::from_iter(lsas.iter().map(|lsa| lsa.header));
        // A neighbour that sends a copy needs it no more.
        self.on_ack(port, &headers);
        send(port, Content::Ack(headers), cx);
        // Its own is from before a restart, and the next that it makes will replace it.
        lsas.retain(|lsa| {
            let LsaHeader { origin, sequence } = lsa.header;
            origin != cx.id() && Some(sequence) > self.database.sequence(origin)
        });
        self.flood(lsas, Some(port), cx);
    }

    pub(super) fn on_ack(&mut self, port: Port, headers: &[LsaHeader]) {
        for header in headers {
            if Some(header.sequence) >= self.database.sequence(header.origin) {
                self.neighbours[port.index()]
                    .unacknowledged
                    .remove(&header.origin);
            }
        }
    }
}
