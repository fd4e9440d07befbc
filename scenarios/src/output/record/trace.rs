//! trace.csv: a row for each packet that leaves a watched port, or is dropped there.

use crate::output::results::files::cell;
use crate::output::results::folder::Writer;
use paceline_core::messages::{Ecn, Envelope};
use paceline_core::network::Topology;
use paceline_core::units::{NodeId, Time};
use paceline_models::internet::Installed;
use paceline_models::ip::{AckKind, Body, Packet};
use std::io;

pub(super) struct TraceWriter(csv::Writer<Writer>);

/// What a packet is, and the number of the data that it carries or next expects.
fn describe(body: &Body) -> (&'static str, Option<u64>) {
    match *body {
        Body::Syn { .. } => ("syn", None),
        Body::SynAck { .. } => ("syn_ack", None),
        Body::Reset => ("reset", None),
        Body::Segment(segment) => ("data", Some(segment.number.into())),
        Body::LastSegment(ref last) => ("data", Some(last.0.number.into())),
        Body::Ack(ack) => ("ack", Some({ ack.next }.into())),
        Body::Data {
            trimmed, number, ..
        } => (if trimmed { "header" } else { "data" }, Some(number.into())),
        Body::RdmaAck { kind, next, .. } => (
            if kind == AckKind::Nack { "nak" } else { "ack" },
            Some(next.into()),
        ),
        Body::Pull { count } => ("pull", Some(count)),
        _ => ("datagram", None),
    }
}

impl TraceWriter {
    pub fn new(file: Writer) -> io::Result<Self> {
        let mut table = csv::Writer::from_writer(file);
        table.write_record(
            "time_s,from,to,event,traffic,flow,kind,number,size_bytes,class,marked".split(','),
        )?;
        Ok(Self(table))
    }

    /// `packet` has no [`Packet`] if it is a model's own message.
    pub fn write(
        &mut self,
        (time, (from, to)): (Time, (NodeId, NodeId)),
        dropped: Option<&str>,
        (envelope, packet): (Envelope, Option<Packet>),
        installed: &Installed,
        topology: &Topology,
    ) -> io::Result<()> {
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
        let content = packet.map_or(("message", None), |packet| describe(&packet.body));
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
