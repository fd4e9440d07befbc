//! One router: its neighbours, which hellos find, and its timers.

use super::area::Area;
use super::flooding::Database;
use super::message::{Content, Lsa, LsaHeader, Message, NeighbourState, RouterLink};
use super::spf::{self, FirstRoutes};
use super::{LinkStateSettings, Start};
use crate::switch::{Forwarder, SwitchContext};
use paceline_core::units::{NodeId, Port, Time, Timer};
use std::collections::BTreeMap;
use std::sync::Arc;

const HELLO_TIMER: Timer = Timer(0);
const LSA_TIMER: Timer = Timer(1);
const SPF_TIMER: Timer = Timer(2);
pub(super) const RETRANSMIT_TIMER: Timer = Timer(3);
/// Each port's timer for a silent neighbour follows from here.
const FIRST_DEAD_TIMER: u32 = 4;

fn dead_timer(port: Port) -> Timer {
    Timer(FIRST_DEAD_TIMER + port.0)
}

pub(super) fn send(port: Port, content: Content, cx: &mut SwitchContext<Router>) {
    let size = content.size();
    cx.send(port, Message(content), size);
}

#[derive(Default)]
pub(super) struct Neighbour {
    pub state: NeighbourState,
    /// The link to it, as it was last advertised.
    link: Option<RouterLink>,
    /// The routers whose advertisements it has yet to acknowledge, each with when to send it again.
    pub unacknowledged: BTreeMap<NodeId, Time>,
}

/// The protocol's part on one node.
pub struct Router {
    pub(super) settings: LinkStateSettings,
    pub(super) database: Database,
    /// By port. The far ends of some are no routers, and stay down.
    pub(super) neighbours: Vec<Neighbour>,
    /// The earliest times at which `hold` allows the next advertisement, and the next run of SPF.
    next_lsa_at: Time,
    next_spf_at: Time,
}

impl Router {
    pub(super) fn new(settings: LinkStateSettings, area: Arc<Area>) -> Self {
        Self {
            settings,
            database: Database::new(area),
            neighbours: Vec::new(),
            next_lsa_at: Time::ZERO,
            next_spf_at: Time::ZERO,
        }
    }

    fn start_converged(&mut self, cx: &mut SwitchContext<Self>) {
        self.database.has_first = true;
        for port in cx.ports() {
            if let Some(link) = self.database.area.first_link(cx.id(), port) {
                let neighbour = &mut self.neighbours[port.index()];
                neighbour.state = NeighbourState::Full;
                neighbour.link = Some(link);
                cx.set_timer(dead_timer(port), self.settings.dead());
            }
        }
        let routes = FirstRoutes {
            at: cx.id(),
            routes: cx.shared_routes().clone(),
        };
        cx.set_routes(routes);
    }

    fn say_hello(&self, port: Port, cx: &mut SwitchContext<Self>) {
        let is_router = self.database.area.index_of(cx.peer(port)).is_some();
        if is_router && (cx.is_up(port) || !self.settings.carrier) {
            send(
                port,
                Content::Hello(self.neighbours[port.index()].state),
                cx,
            );
        }
    }

    fn on_hello(&mut self, port: Port, theirs: NeighbourState, cx: &mut SwitchContext<Self>) {
        cx.set_timer(dead_timer(port), self.settings.dead());
        let before = self.neighbours[port.index()].state;
        let state = if theirs == NeighbourState::Down {
            NeighbourState::Init
        } else {
            NeighbourState::Full
        };
        self.set_state(port, state, cx);
        // Answers come at once until both ends are sure, so that a new link need not wait for the next hellos.
        if before != NeighbourState::Full || theirs != NeighbourState::Full {
            self.say_hello(port, cx);
        }
        if state == NeighbourState::Full && before != state {
            self.synchronise(port, cx);
        }
    }

    fn set_state(&mut self, port: Port, state: NeighbourState, cx: &mut SwitchContext<Self>) {
        let neighbour = &mut self.neighbours[port.index()];
        let is_full = state == NeighbourState::Full;
        let was_full = std::mem::replace(&mut neighbour.state, state) == NeighbourState::Full;
        if is_full != was_full {
            neighbour.unacknowledged.clear();
            let change = if is_full { "found" } else { "lost" };
            let line = format!("{change} its neighbour {}", cx.name_of(cx.peer(port)));
            cx.log(line);
            cx.count("link_state_neighbours_lost", was_full.into());
            self.schedule_lsa(cx);
        }
    }

    /// The link at a port as it would be advertised now.
    fn link_at(&self, port: Port, cx: &SwitchContext<Self>) -> Option<RouterLink> {
        let neighbour = &self.neighbours[port.index()];
        let exit = cx.map().exit(cx.id(), port);
        let cost = self
            .database
            .area
            .metric
            .cost(exit, exit.link.wire_at(cx.now()));
        let link = cost.map(|cost| RouterLink {
            neighbour: exit.peer,
            cost,
        });
        // Until the neighbour is lost, the router does not know that a link is down.
        link.or(neighbour.link)
            .filter(|_| neighbour.state == NeighbourState::Full)
    }

    fn schedule_lsa(&self, cx: &mut SwitchContext<Self>) {
        if cx.timer_due(LSA_TIMER).is_none() {
            cx.set_timer_at(LSA_TIMER, self.next_lsa_at.max(cx.now()));
        }
    }

    fn originate(&mut self, cx: &mut SwitchContext<Self>) {
        for port in cx.ports() {
            self.neighbours[port.index()].link = self.link_at(port, cx);
        }
        let mut links = Vec::from_iter(
            self.neighbours
                .iter()
                .filter_map(|neighbour| neighbour.link),
        );
        links.sort_unstable();
        let header = LsaHeader {
            origin: cx.id(),
            sequence: cx.now().as_picos() + 1,
        };
        self.next_lsa_at = cx.now() + self.settings.hold.max(Time::TICK);
        self.flood(vec![Arc::new(Lsa { header, links })], None, cx);
    }

    pub(super) fn schedule_spf(&self, cx: &mut SwitchContext<Self>) {
        if cx.timer_due(SPF_TIMER).is_none() {
            cx.set_timer_at(
                SPF_TIMER,
                self.next_spf_at.max(cx.now() + self.settings.spf_delay),
            );
        }
    }

    fn run_spf(&mut self, cx: &mut SwitchContext<Self>) {
        let own_links = cx
            .ports()
            .zip(&self.neighbours)
            .filter_map(|(port, neighbour)| Some((port, neighbour.link?)));
        cx.set_routes(spf::Table::new(cx.id(), own_links, &self.database));
        self.next_spf_at = cx.now() + self.settings.hold;
        let now = cx.now();
        cx.record("link_state_spf_at", now);
        let neighbours = self.neighbours.iter().filter(|known| known.link.is_some());
        cx.log(format_args!(
            "has worked out its routes, with {} of its {} links in use",
            neighbours.count(),
            self.neighbours.len()
        ));
    }

    fn send_hellos(&mut self, cx: &mut SwitchContext<Self>) {
        for port in cx.ports() {
            self.say_hello(port, cx);
            // A link's latency, and with it its cost, may have changed.
            if self.link_at(port, cx) != self.neighbours[port.index()].link {
                self.schedule_lsa(cx);
            }
        }
    }
}

impl Forwarder for Router {
    type Message = Message;

    fn on_start(&mut self, cx: &mut SwitchContext<Self>) {
        self.neighbours = cx.ports().map(|_| Neighbour::default()).collect();
        cx.count("link_state_neighbours_lost", 0);
        if self.settings.start == Start::Converged && cx.now() == Time::ZERO {
            self.start_converged(cx);
        } else {
            cx.set_routes(spf::Table::new(cx.id(), [].into_iter(), &self.database));
            self.send_hellos(cx);
        }
        let first = cx.rng().between(Time::TICK, self.settings.hello);
        cx.set_timer(HELLO_TIMER, first);
    }

    fn on_message(&mut self, _: NodeId, Message(content): Message, cx: &mut SwitchContext<Self>) {
        let Some(port) = cx.arrival_port() else {
            return;
        };
        match content {
            // A link that cannot carry the answer makes no neighbour.
            Content::Hello(_) if self.settings.carrier && !cx.is_up(port) => {}
            Content::Hello(theirs) => self.on_hello(port, theirs, cx),
            Content::Update(lsas) => self.on_update(port, lsas, cx),
            Content::Ack(headers) => self.on_ack(port, &headers),
        }
    }

    fn on_timer(&mut self, timer: Timer, cx: &mut SwitchContext<Self>) {
        match timer {
            HELLO_TIMER => {
                self.send_hellos(cx);
                cx.set_timer(HELLO_TIMER, self.settings.hello);
            }
            LSA_TIMER => self.originate(cx),
            SPF_TIMER => self.run_spf(cx),
            RETRANSMIT_TIMER => self.retransmit(cx),
            Timer(number) => {
                self.set_state(Port(number - FIRST_DEAD_TIMER), NeighbourState::Down, cx)
            }
        }
    }

    fn on_link(&mut self, port: Port, is_up: bool, cx: &mut SwitchContext<Self>) {
        match (self.settings.carrier, is_up) {
            (false, _) => {}
            (true, true) => self.say_hello(port, cx),
            (true, false) => self.set_state(port, NeighbourState::Down, cx),
        }
    }
}
