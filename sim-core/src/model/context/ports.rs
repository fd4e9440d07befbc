//! How busy a node's ports are. All ports into a cloud share its `upload`, and always have room.

use crate::messages::Envelope;
use crate::model::{Context, Node};
use crate::units::{Port, Rate, Time};

impl<N: Node> Context<'_, N> {
    /// The index of a port, if it is a link's.
    #[inline(always)]
    pub(super) fn link_at(&self, port: Port) -> Option<usize> {
        Some(port.index()).filter(|&index| index < self.state.ports.each.len())
    }

    fn check_port(&mut self, port: Port) {
        if self.link_at(port).is_none() && port.0 >= self.port_count() {
            self.fail(format!(
                "it asked about port {}, but has {} ports",
                port.0,
                self.port_count()
            ));
        }
    }

    /// Whether a port's queue would take such a message now.
    #[inline(always)]
    pub fn has_room(&mut self, port: Port, size: impl Into<Envelope>) -> bool {
        self.link_at(port)
            .is_none_or(|index| self.state.ports.has_room(index, size.into(), self.kernel))
    }

    /// Asks for one call of [`Node::on_room`], when the next packet leaves a link's queue or its pause ends.
    pub fn await_room(&mut self, port: Port) {
        self.note_immediate();
        match self.link_at(port) {
            Some(index) => self.state.ports.await_room(index, self.kernel),
            None => self.fail(format!(
                "it waited for room at port {}, which is not a link's",
                port.0
            )),
        }
    }

    /// How many packets wait at a port.
    pub fn queue_length(&mut self, port: Port) -> u64 {
        self.check_port(port);
        let now = self.now();
        self.link_at(port).map_or(0, |index| {
            self.state
                .ports
                .caught_up(index, now, self.kernel)
                .queue_length(now)
        })
    }

    /// When a port will have sent all that it has, if nothing changes; the present if it is idle.
    #[inline(always)]
    pub fn drained_at(&mut self, port: Port) -> Time {
        match self.link_at(port) {
            Some(index) => self.state.ports.drained_at(index, self.kernel),
            None => self
                .state
                .attachment
                .upload()
                .map_or(self.now(), |line| line.free_at.max(self.now())),
        }
    }

    /// Whether the link out of a port works. A port into a cloud always does.
    pub fn is_up(&mut self, port: Port) -> bool {
        self.check_port(port);
        self.link_at(port)
            .is_none_or(|index| self.state.ports.is_up(index, self.kernel))
    }

    /// Whether the neighbour at a port has paused a class.
    #[inline]
    pub fn is_paused(&self, port: Port, class: u8) -> bool {
        self.link_at(port)
            .is_some_and(|index| self.state.ports.is_paused(index, class % Envelope::CLASSES))
    }

    /// The present rate of a port's link.
    #[inline(always)]
    pub fn rate(&mut self, port: Port) -> Option<Rate> {
        match self.link_at(port) {
            Some(index) => Some(self.state.ports.rate(index, self.kernel)),
            None => self.state.attachment.upload().map(|line| line.rate()),
        }
    }
}
