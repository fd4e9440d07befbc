//! What routers send each other, and its size in OSPFv2's formats (RFC 2328 appendix A).

use crate::ip::{Appearance, Header};
use paceline_core::units::{Bytes, NodeId};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// IP's header and OSPF's.
const HEADERS: u64 = 44;
const HELLO: u64 = 24;
const UPDATE: u64 = 4;
const LSA_HEADER: u64 = 20;
const ROUTER_LSA: u64 = LSA_HEADER + 4;
const EACH_LINK: u64 = 12;
/// What an update has room for in an Ethernet frame.
pub(super) const UPDATE_ROOM: u64 = 1_500 - HEADERS - UPDATE;

/// How far a router has got with a neighbour.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum NeighbourState {
    #[default]
    Down,
    /// It hears the neighbour, which may not hear it.
    Init,
    Full,
}

/// One copy of a router's advertisement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct LsaHeader {
    pub origin: NodeId,
    /// A later copy has a higher one, also across a restart, as it is taken from the time.
    pub sequence: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct RouterLink {
    pub neighbour: NodeId,
    pub cost: u64,
}

/// A link-state advertisement: a router's links to its neighbours, in order.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Lsa {
    pub header: LsaHeader,
    pub links: Vec<RouterLink>,
}

impl Lsa {
    pub fn bytes(&self) -> u64 {
        ROUTER_LSA + EACH_LINK * self.links.len() as u64
    }

    pub fn has_neighbour(&self, router: NodeId) -> bool {
        self.links
            .binary_search_by_key(&router, |link| link.neighbour)
            .is_ok()
    }
}

/// A packet of the protocol: a hello, an update or an acknowledgement.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Message(pub(super) Content);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Content {
    /// It has the sender's state of the receiver.
    Hello(NeighbourState),
    Update(Vec<Arc<Lsa>>),
    Ack(Vec<LsaHeader>),
}

impl Content {
    pub fn size(&self) -> Bytes {
        let own = match self {
            Self::Hello(_) => HELLO,
            Self::Update(lsas) => UPDATE + lsas.iter().map(|lsa| lsa.bytes()).sum::<u64>(),
            Self::Ack(headers) => LSA_HEADER * headers.len() as u64,
        };
        Bytes(HEADERS + own)
    }
}

impl Header for Message {
    const PROTOCOL: &'static str = "link_state";

    fn appearance(&self) -> Appearance {
        match &self.0 {
            Content::Hello(_) => Appearance::new("hello", None),
            Content::Update(lsas) => Appearance::new("ls_update", Some(lsas.len() as u64)),
            Content::Ack(headers) => Appearance::new("ls_ack", Some(headers.len() as u64)),
        }
    }
}
