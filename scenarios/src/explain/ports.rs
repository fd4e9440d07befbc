//! The ports of a finished run, by their names and figures.

use crate::output::Results;
use crate::output::link_labels::{LinkLabels, direction_label};
use crate::output::results::conditions::Conditions;
use paceline_core::units::{LinkId, NodeId, Port, Side, Time};
use serde::Serialize;
use std::ops::Range;

pub(super) type Direction = (LinkId, Side);

/// One direction of a link, with its figures over the whole run and all flows.
#[derive(Clone, Serialize)]
pub(super) struct Described {
    pub from: String,
    pub to: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub link: String,
    pub rate_bps: u64,
    pub utilization: f64,
    pub queue_max_packets: Option<u64>,
    pub failure: Option<String>,
    pub degradation: Option<String>,
}

impl Described {
    pub fn label(&self) -> String {
        direction_label(&self.from, &self.to, &self.link)
    }

    pub fn condition(&self) -> Option<&str> {
        self.failure.as_deref().or(self.degradation.as_deref())
    }

    /// Its label, and what was wrong with it if anything was.
    pub fn in_words(&self) -> String {
        self.condition().map_or_else(
            || self.label(),
            |condition| format!("{} ({condition})", self.label()),
        )
    }
}

pub(super) struct Ports<'a> {
    pub results: &'a Results,
    labels: LinkLabels,
    conditions: Conditions<'a>,
}

impl<'a> Ports<'a> {
    /// A link's condition is that within the period.
    pub fn new(results: &'a Results, period: Range<Time>) -> Self {
        let topology = &results.outcome.topology;
        let mut conditions =
            Conditions::new(topology, &results.provenance.events, results.end_time());
        conditions.period = period;
        Self {
            results,
            labels: LinkLabels::new(topology, &results.provenance.links),
            conditions,
        }
    }

    pub fn direction(&self, node: NodeId, port: Port) -> Option<Direction> {
        self.results
            .outcome
            .topology
            .exits(node)
            .get(port.index())
            .copied()
    }

    /// Those that a flow's routes give it at a time.
    pub fn of_flow(&self, number: usize, time: Time) -> impl Iterator<Item = Direction> {
        let ports = self.results.installed().ports_of_flow(number, time);
        ports.filter_map(|(node, port)| self.direction(node, port))
    }

    pub fn describe(&self, (link, side): Direction) -> Described {
        let topology = &self.results.outcome.topology;
        let (from, to) = topology.ends(link, side);
        let figures = self.results.link_figures(link, side);
        Described {
            from: topology.names().of(from).to_string(),
            to: topology.names().of(to).to_string(),
            link: self.labels.of(link).to_owned(),
            rate_bps: topology.link(link, side).wire.capacity.mean_rate().as_bps(),
            utilization: figures.utilization,
            queue_max_packets: figures.queue_max_packets,
            failure: self.conditions.failure(link, side),
            degradation: self.conditions.degradation(link, side),
        }
    }
}
