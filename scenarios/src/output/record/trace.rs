//! trace.csv: a row for each packet that leaves a watched port, or is dropped there.

use super::SeenPacket;
use crate::output::results::files::cell;
use crate::output::results::folder::Writer;
use paceline_core::messages::{Ecn, Envelope};
use paceline_core::network::Topology;
use paceline_core::units::{NodeId, Time};
use paceline_models::internet::Installed;
use std::io;

pub(super) struct TraceWriter(csv::Writer<Writer>);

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
        let mut table = csv::Writer::from_writer(file);
        table.write_record(
            "time_s,from,to,event,traffic,flow,kind,number,size_bytes,class,marked".split(','),
        )?;
        Ok(Self(table))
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
        let (traffic, flow) = number
            .map(|number| installed.flow(number))
            .map(|(traffic, index, _)| (cell(traffic), index))
            .unzip();
        let place = (
            time.as_secs_f64(),
            cell(topology.names().of(from)),
            cell(topology.names().of(to)),
            dropped.unwrap_or("sent"),
        );
        let content = match &packet {
            Some(SeenPacket { appearance, .. }) => (cell(&appearance.kind), appearance.number),
            None => (cell("message"), None),
        };
        Ok(self.0.serialize((
            place,
            traffic,
            flow,
            content,
            envelope.size().0,
            envelope.class(),
            envelope.ecn() == Ecn::Marked,
        ))?)
    }

    pub fn finish(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
