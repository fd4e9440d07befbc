//! trace.csv: a row for each packet that leaves a watched port, or is dropped there.

use super::SeenPacket;
use crate::output::results::folder::Writer;
use crate::output::tables::{Cell, CsvWriter, Rows, schemas};
use paceline_core::messages::{Ecn, Envelope};
use paceline_core::network::Topology;
use paceline_core::units::{NodeId, Time};
use paceline_models::internet::Installed;
use std::io;

pub(super) struct TraceWriter(CsvWriter<Writer>);

/// A packet at the port from one node to another.
pub(super) struct Row<'a> {
    pub time: Time,
    pub from: NodeId,
    pub to: NodeId,
    pub dropped: Option<&'a str>,
    pub envelope: Envelope,
    /// There is none for a model's own message.
    pub packet: Option<SeenPacket>,
}

impl TraceWriter {
    pub fn new(file: Writer) -> io::Result<Self> {
        CsvWriter::new(file, schemas::TRACE.columns).map(Self)
    }

    pub fn write(
        &mut self,
        row: Row,
        installed: &Installed,
        topology: &Topology,
    ) -> io::Result<()> {
        let Row {
            time,
            from,
            to,
            dropped,
            envelope,
            packet,
        } = row;
        let number = Some(envelope.flow() as usize)
            .filter(|&number| packet.is_some() && number < installed.flow_count());
        let flow = number.map(|number| installed.flow(number));
        let appearance = packet.as_ref().map(|packet| &packet.appearance);
        let is_marked = envelope.ecn() == Ecn::Marked;
        self.0.add(&[
            time.into(),
            Cell::Text(&topology.names().of(from)),
            Cell::Text(&topology.names().of(to)),
            Cell::Text(&dropped.unwrap_or("sent")),
            Cell::Text(&flow.map_or("", |(traffic, ..)| traffic)),
            flow.map(|(_, index, _)| index as u64).into(),
            Cell::Text(&appearance.map_or("message", |it| &it.kind)),
            appearance.and_then(|it| it.number).into(),
            envelope.size().0.into(),
            Cell::Count(envelope.class().into()),
            is_marked.into(),
        ])
    }

    pub fn finish(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
