//! The queues and the marks that Ultra Ethernet gets. They follow from the longest round trip, and so from the routes.

use crate::input::Fault;
use crate::language::{Experiment, Setup};
use paceline_core::units::{Bytes, Fraction, NodeId, Rate};
use paceline_models::routing::Role;
use paceline_models::switch::{MarkingCurve, SharedBuffer};

/// Without trimming, a queue holds so many bandwidth-delay products.
const UNTRIMMED_PRODUCTS: u64 = 5;

/// A buffer whose lengths are not all known yet.
pub(in crate::language) struct Unsized {
    pub(super) buffer: SharedBuffer,
    pub(super) switches: Vec<NodeId>,
    pub(super) packet: Bytes,
    pub(super) host_rate: Rate,
    /// Whether the marks are to be set too, and if so whether towards hosts.
    pub(super) marks_last_hop: Option<bool>,
}

impl Unsized {
    pub fn size(mut self, experiment: &mut Experiment, setup: &Setup) -> Result<(), Fault> {
        let rate = self.host_rate;
        let product = rate.bytes_in(experiment.installed.longest_rtt(self.packet));
        let packets = product.0.div_ceil(self.packet.0).max(1);
        let fifths = |count: u64| Bytes((count * packets).div_ceil(5) * self.packet.0);
        if let Some(queues) = self
            .buffer
            .short_queues
            .as_mut()
            .filter(|queues| queues.length == Bytes(0))
        {
            let (products, verb) = if queues.trims {
                (1, "trim")
            } else {
                (UNTRIMMED_PRODUCTS, "drop")
            };
            queues.length = fifths(5 * products);
            setup.assume(format!(
                "switches {verb} above {} packets at {rate}, as Ultra Ethernet needs; `defaults.switch.trim` sets that",
                products * packets
            ));
        }
        if let Some(marks_last_hop) = self.marks_last_hop {
            let [kmin, kmax] = [1, 4].map(fifths);
            let pmax = Fraction::new(1.0);
            self.buffer.marking = Some(MarkingCurve {
                kmin,
                kmax,
                pmax,
                rate,
            });
            let map = experiment.installed.map();
            let hosts = map
                .nodes()
                .filter(|&node| !marks_last_hop && map.role(node) == Role::Host);
            self.buffer.unmarked_towards = hosts.collect();
            let exception = if marks_last_hop {
                ""
            } else {
                ", but not towards hosts"
            };
            setup.assume(format!(
                "switches mark from {kmin} to {kmax} at {rate}{exception}, as Ultra Ethernet needs; `defaults.switch.ecn` sets that"
            ));
        }
        let installed = self.buffer.install(&mut experiment.network, &self.switches);
        Ok(installed.map_err(|error| error.to_string())?)
    }
}
