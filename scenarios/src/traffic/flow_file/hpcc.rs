//! The flow files of HPCC, ns3-rdma and ConWeave: a count, and a line for each flow.

use super::{Format, Maker};
use crate::input::InputError;
use crate::input::columns::{lines, quantity, whole};
use crate::language::traffic_setup::TrafficSetup;
use paceline_core::messages::Envelope;
use paceline_core::units::{Bytes, Time};
use paceline_models::switch::Scheduling;
use paceline_models::workload::Flow;

pub(super) fn read(
    maker: &Maker,
    format: Format,
    port: Option<u64>,
    setup: &mut TrafficSetup,
) -> Result<Vec<Flow>, InputError> {
    let source = maker.source;
    let mut flows = Vec::new();
    let mut lines = lines(source);
    let header = lines
        .next()
        .filter(|words| words.len() == 1)
        .ok_or_else(|| source.error_at(0, "the first line must be the count of flows"))?;
    let count = whole(source, header[0], "the count of flows")?;
    for found in 0..count {
        let words = lines.next().ok_or_else(|| {
            source.error(
                header[0],
                format!("the file declares {count} flows, and has {found}"),
            )
        })?;
        let (size, start, stop) = match (format, &words[..]) {
            (Format::Hpcc, &[_, _, _, to_port, size, start]) => {
                match whole(source, to_port, "a port")? {
                    other if port.is_some_and(|wanted| wanted != other) => continue,
                    _ => (size, start, None),
                }
            }
            (Format::Ns3Rdma, &[_, _, _, packets, start, stop]) => (packets, start, Some(stop)),
            (Format::Conweave, &[_, _, _, size, start]) => (size, start, None),
            _ => {
                let columns = if format == Format::Conweave { 5 } else { 6 };
                let message = format!(
                    "flow {} of {count} must have {columns} columns, and this line has {}",
                    found + 1,
                    words.len()
                );
                return Err(source.error(words[0], message));
            }
        };
        let unit = maker
            .transport
            .framing()
            .filter(|_| format == Format::Ns3Rdma)
            .map_or(1, |framing| framing.payload.0);
        let class = whole(source, words[2], "a priority")?;
        let flow = Flow {
            size: Some(Bytes(whole(source, size, "a size")?.saturating_mul(unit))),
            start: quantity(source, start, "s")?,
            stop: stop.map_or(Ok(Time::NEVER), |stop| quantity(source, stop, "s"))?,
            class: class as u8,
            ..maker.flow(words[0], words[1])?
        };
        let faults = [
            (
                class >= Envelope::CLASSES.into(),
                words[2],
                "a priority must be from 0 to 7",
            ),
            (
                flow.size == Some(Bytes(0)),
                size,
                "a size must be above zero",
            ),
            (
                flow.stop <= flow.start,
                start,
                "this flow ends before it starts; if this is its size, the format is `hpcc`",
            ),
        ];
        faults
            .iter()
            .find(|fault| fault.0)
            .map_or(Ok(()), |fault| Err(source.error(fault.1, fault.2)))?;
        flows.push(flow);
    }
    if flows
        .array_windows()
        .any(|[one, next]| one.class != next.class)
    {
        setup.blueprint.scheduling = Scheduling::RoundRobin;
    }
    setup.blueprint.note(
        lines.count(),
        "line",
        &format!("after the {count} flows that a file declares, passed over"),
    );
    Ok(flows)
}
