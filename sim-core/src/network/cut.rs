//! Partitions of the network.

use crate::units::{NodeId, Time};

/// A period in which messages from some nodes do not reach some others.
#[derive(Clone, Debug)]
pub struct Cut {
    /// When it begins.
    pub from: Time,
    /// When it heals.
    pub until: Time,
    /// The senders, in ascending order.
    pub senders: Vec<NodeId>,
    /// The receivers, in ascending order.
    pub receivers: Vec<NodeId>,
}

impl Cut {
    /// The cause under which its drops are counted.
    pub const CAUSE: &str = "partition";

    /// Whether it stands between a sender and a receiver.
    pub fn separates(&self, sender: NodeId, receiver: NodeId) -> bool {
        self.senders.binary_search(&sender).is_ok()
            && self.receivers.binary_search(&receiver).is_ok()
    }

    /// Whether it stops a message that is under way from `left` until `arrives`.
    #[inline]
    pub(crate) fn stops(
        &self,
        sender: NodeId,
        receiver: NodeId,
        left: Time,
        arrives: Time,
    ) -> bool {
        self.from < arrives && left < self.until && self.separates(sender, receiver)
    }
}
