//! What can be read of a steered run.

use super::{Direction, FlowReading, PortReading, SteeredRun};
use crate::output::DataTable;
use crate::output::link_labels::LinkLabels;
use crate::output::tables::Kind::{self, Count, Flag, Number, Text};
use crate::output::tables::{Cell, Rows};
use paceline_core::model::Node;
use paceline_core::network::Wire;
use paceline_core::units::NodeId;

const LINK_COLUMNS: [(&str, Kind); 15] = [
    ("from", Text),
    ("to", Text),
    ("link", Text),
    ("queue_packets", Count),
    ("queue_bytes", Count),
    ("packets", Count),
    ("bytes", Count),
    ("drops", Count),
    ("marks", Count),
    ("trims", Count),
    ("busy_s", Number),
    ("paused_s", Number),
    ("rate_bps", Count),
    ("latency_s", Number),
    ("up", Flag),
];

const FLOW_COLUMNS: [(&str, Kind); 10] = [
    ("traffic", Text),
    ("flow", Count),
    ("from", Text),
    ("to", Text),
    ("status", Text),
    ("delivered_bytes", Count),
    ("retransmits", Count),
    ("timeouts", Count),
    ("delays", Count),
    ("mean_delay_s", Number),
];

impl SteeredRun {
    /// The queue and the counts of one direction of a link.
    pub fn port(&mut self, (link, side): Direction) -> PortReading {
        self.simulation().read_port(link, side)
    }

    /// Its settings from now on.
    pub fn wire(&self, (link, side): Direction) -> Wire {
        let wire = self.steering.wire_at(link, side, self.now());
        let to = self.topology().ends(link, side).1;
        Wire {
            latency: wire.latency - self.books.provenance.forwarding_delay.at(to),
            ..wire.clone()
        }
    }

    /// A flow, by its number.
    pub fn flow(&mut self, number: usize) -> FlowReading {
        self.expect_no_failure();
        let simulation = self.run.simulation();
        self.books.installed.read_flow(number, simulation)
    }

    /// A node's model, if it is an `N`.
    pub fn model<N: Node>(&mut self, node: NodeId) -> Option<&N> {
        self.simulation().model(node)
    }

    /// Each direction of every link.
    pub fn link_table(&mut self) -> DataTable {
        let labels = LinkLabels::new(self.topology(), &self.books.provenance.links);
        DataTable::filled(&LINK_COLUMNS, |rows| {
            self.topology().directions().try_for_each(|(link, side)| {
                let port = self.port((link, side));
                let wire = self.wire((link, side));
                let (from, to) = self.topology().ends(link, side);
                rows.add(&[
                    Cell::Text(&self.topology().names().of(from)),
                    Cell::Text(&self.topology().names().of(to)),
                    Cell::Text(&labels.of(link)),
                    port.queue_packets.into(),
                    port.queue_bytes.into(),
                    port.packets.into(),
                    port.bytes.into(),
                    port.drops.into(),
                    port.marks.into(),
                    port.trims.into(),
                    port.busy.into(),
                    port.paused.into(),
                    wire.capacity.mean_rate().as_bps().into(),
                    wire.latency.into(),
                    wire.up.into(),
                ])
            })
        })
    }

    /// Every flow.
    pub fn flow_table(&mut self) -> DataTable {
        DataTable::filled(&FLOW_COLUMNS, |rows| {
            (0..self.books.installed.flow_count()).try_for_each(|number| {
                let reading = self.flow(number);
                let (traffic, index, flow) = self.books.installed.flow(number);
                rows.add(&[
                    Cell::Text(&traffic),
                    Cell::Count(index as u64),
                    Cell::Text(&self.topology().names().of(flow.from)),
                    Cell::Text(&self.topology().names().of(flow.to)),
                    Cell::Written(reading.status.name()),
                    reading.delivered_bytes.into(),
                    reading.retransmits.into(),
                    reading.timeouts.into(),
                    reading.delays.into(),
                    reading.mean_delay.into(),
                ])
            })
        })
    }
}
