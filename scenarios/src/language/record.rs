//! The `record` of a scenario: it puts probes on links and gauges on flows.

use super::link_names::{Direction, LinkName};
use crate::input::suggest::unknown;
use crate::input::{Fault, Part, limits};
use crate::language::Nodes;
use crate::language::blueprint::Blueprint;
use crate::output::record::{
    Measure, PacketFilter, PlannedProbe, RecordPlan, Sampling, SeenPacket, Series, Use,
};
use paceline_core::messages::Envelope;
use paceline_core::network::Probe;
use paceline_core::units::{Invalid, Side, Time};
use paceline_models::fluid::FlowLinks;
use paceline_models::internet::Internet;
use paceline_models::ip::Packet;
use paceline_models::workload::Gauge;
use schemars::JsonSchema;
use serde::Deserialize;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// Something to record: one of the first nine keys, and any of the others that go with it.
#[derive(Deserialize, JsonSchema)]
pub(super) struct RecordSpec {
    /// The packets that wait at these links.
    queue: Option<Part<LinkName>>,
    /// The share of the time for which these links send.
    utilization: Option<Part<LinkName>>,
    /// Each start and end of a pause of these links, by class.
    pauses: Option<Part<LinkName>>,
    /// The goodput of this traffic's flows.
    goodput: Option<Part<String>>,
    /// Their congestion windows.
    cwnd: Option<Part<String>>,
    /// Their pacing rates.
    rate: Option<Part<String>>,
    /// Their round-trip times.
    rtt: Option<Part<String>>,
    /// A row of trace.csv for each packet that leaves or is dropped at these links.
    trace: Option<Part<LinkName>>,
    /// A capture file for each of these links.
    pcap: Option<Part<LinkName>>,
    /// The time between two values of a series; by default a 500th of the duration, or without one 100 link latencies.
    every: Option<Time>,
    /// Only one direction of the links: `forward` is from the first end to the second.
    direction: Option<Way>,
    /// For goodput: one series for all flows together.
    total: Option<bool>,
    /// Only the packets of this traffic.
    traffic: Option<Part<String>>,
    /// Only the flows with these numbers in their traffic.
    flows: Option<Vec<usize>>,
    /// Only the flows from these nodes.
    from: Option<Part<Nodes>>,
    /// Only the flows to these nodes.
    to: Option<Part<Nodes>>,
    /// For a trace: only `drops` or `marks`.
    only: Option<crate::output::record::Only>,
    /// When to begin.
    start: Option<Time>,
    /// When to end.
    stop: Option<Time>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Way {
    Forward,
    Reverse,
}

const NEEDS_PACKETS: &str = "`fidelity: flow` has no packets, which this recording needs; `goodput` and `utilization` can do without";

struct Planner<'a, 'b> {
    blueprint: &'a mut Blueprint<'b>,
    internet: &'a mut Internet,
    plan: RecordPlan,
}

pub(super) fn plan(
    blueprint: &mut Blueprint,
    parts: &[Part<RecordSpec>],
    internet: &mut Internet,
) -> Result<RecordPlan, Fault> {
    let mut planner = Planner {
        blueprint,
        internet,
        plan: RecordPlan::default(),
    };
    for &part in parts {
        planner
            .add(planner.blueprint.setup().read(part)?)
            .map_err(|fault| fault.within(part.place))?;
    }
    Ok(planner.plan)
}

impl Planner<'_, '_> {
    fn add(&mut self, spec: RecordSpec) -> Result<(), Fault> {
        let on_links = [
            (spec.queue, Measure::Queue),
            (spec.utilization, Measure::Utilization),
        ];
        let on_flows = [
            (spec.goodput, Gauge::Delivered),
            (spec.cwnd, Gauge::Window),
            (spec.rate, Gauge::Rate),
            (spec.rtt, Gauge::Rtt),
        ];
        let on_links = Vec::from_iter(
            on_links
                .into_iter()
                .filter_map(|(part, measure)| Some((part?, measure))),
        );
        let on_flows = Vec::from_iter(
            on_flows
                .into_iter()
                .filter_map(|(part, gauge)| Some((part?, gauge))),
        );
        let packets = Vec::from_iter(spec.trace.into_iter().chain(spec.pcap));
        let is_link_series = !on_links.is_empty();
        let is_flow_series = !on_flows.is_empty();
        let is_packets = !packets.is_empty();
        if on_links.len() + on_flows.len() + packets.len() + usize::from(spec.pauses.is_some()) != 1
        {
            return Err("this must have one of `queue`, `utilization`, `pauses`, `goodput`, `cwnd`, `rate`, `rtt`, `trace` and `pcap`".into());
        }
        let fitting = [
            (
                "every",
                spec.every.is_some(),
                is_link_series || is_flow_series,
            ),
            ("direction", spec.direction.is_some(), !is_flow_series),
            ("total", spec.total.is_some(), spec.goodput.is_some()),
            ("traffic", spec.traffic.is_some(), is_packets),
            (
                "flows",
                spec.flows.is_some(),
                is_flow_series || spec.traffic.is_some(),
            ),
            ("from", spec.from.is_some(), is_flow_series || is_packets),
            ("to", spec.to.is_some(), is_flow_series || is_packets),
            ("only", spec.only.is_some(), spec.trace.is_some()),
        ];
        fitting.into_iter().try_for_each(|(key, is_given, fits)| {
            Invalid::unless(fits || !is_given, key, "not go with what is recorded here")
        })?;
        let period = spec.start.unwrap_or_default()..spec.stop.unwrap_or(Time::NEVER);
        Invalid::unless(!period.is_empty(), "stop", "be later than the start")?;
        Invalid::unless(spec.every != Some(Time::ZERO), "every", "be above zero")?;
        let network = &self.blueprint.network;
        let usual = || {
            network.duration.map_or_else(
                || network.topology().usual_latency() * 100,
                |duration| duration / 500,
            )
        };
        let sampling = Sampling {
            every: spec.every.unwrap_or_else(usual).max(Time::TICK),
            period,
        };
        for (links, measure) in on_links {
            self.sample_links(self.directions(links, spec.direction)?, measure, &sampling)?;
        }
        if let Some(links) = spec.pauses {
            for direction in self.directions(links, spec.direction)? {
                if self.blueprint.is_at_flow_level(direction.0) {
                    return Err(NEEDS_PACKETS.into());
                }
                self.probe(
                    direction,
                    Probe::Pauses,
                    Use::Pauses(sampling.period.clone()),
                );
            }
        }
        for (traffic, gauge) in on_flows {
            if gauge != Gauge::Delivered && self.blueprint.flow_links == FlowLinks::All {
                return Err(NEEDS_PACKETS.into());
            }
            self.read_flow_level(sampling.every);
            let flows = self.flows(&spec, Some(traffic))?.unwrap_or_default();
            for &flow in flows.iter() {
                self.internet.watch(flow as usize, gauge);
            }
            self.add_series(
                Measure::Flows {
                    gauge,
                    flows,
                    is_total: spec.total == Some(true),
                },
                &sampling,
            )?;
        }
        packets
            .into_iter()
            .try_for_each(|links| self.watch_packets(links, &spec, &sampling))
    }

    fn directions(&self, links: Part<LinkName>, way: Option<Way>) -> Result<Vec<Direction>, Fault> {
        let both = self
            .blueprint
            .links(links)?
            .into_iter()
            .flat_map(|(link, side)| {
                [
                    (Way::Forward, (link, side)),
                    (Way::Reverse, (link, side.other())),
                ]
            });
        let wanted: BTreeSet<_> = both
            .filter(|(own, _)| way.is_none_or(|way| way == *own))
            .map(|(_, direction)| direction)
            .collect();
        Ok(wanted.into_iter().collect())
    }

    /// The numbers of the flows that the filters leave, if there is any filter.
    fn flows(
        &self,
        spec: &RecordSpec,
        traffic: Option<Part<String>>,
    ) -> Result<Option<Arc<[u32]>>, Fault> {
        let name = traffic
            .map(|part| self.blueprint.setup().read(part))
            .transpose()?;
        let traffics = &self.internet.traffic;
        let [from, to] = [spec.from, spec.to].map(|nodes| {
            nodes
                .map(|nodes| self.blueprint.nodes(nodes).map(BTreeSet::from_iter))
                .transpose()
        });
        let from = from?;
        let to = to?;
        let indices = spec.flows.as_ref().map(BTreeSet::from_iter);
        if let Some((part, name)) = traffic.zip(name.as_ref()) {
            let named = traffics.iter().find(|traffic| traffic.name == *name);
            let count = named
                .ok_or_else(|| {
                    part.fault(unknown(
                        "traffic",
                        name,
                        traffics.iter().map(|traffic| &traffic.name),
                    ))
                })?
                .flows
                .len();
            Invalid::unless(
                indices.iter().flatten().all(|&&index| index < count),
                "flows",
                &format!("be below {count}, as the first is 0"),
            )?;
        } else if from.is_none() && to.is_none() {
            return Ok(None);
        }
        let all = traffics.iter().flat_map(|traffic| {
            traffic
                .flows
                .iter()
                .enumerate()
                .map(move |(index, flow)| (&traffic.name, index, flow))
        });
        let chosen = (0..).zip(all).filter(|(_, (own, index, flow))| {
            let has_ends = [(&from, flow.from), (&to, flow.to)]
                .iter()
                .all(|(nodes, end)| nodes.as_ref().is_none_or(|nodes| nodes.contains(end)));
            has_ends
                && name.as_ref().is_none_or(|name| name == *own)
                && indices
                    .as_ref()
                    .is_none_or(|indices| indices.contains(index))
        });
        let numbers: Arc<[u32]> = chosen.map(|(number, _)| number).collect();
        if numbers.is_empty() {
            Err("no flow passes these filters".into())
        } else {
            Ok(Some(numbers))
        }
    }

    fn add_series(&mut self, measure: Measure, sampling: &Sampling) -> Result<usize, Fault> {
        let end = self
            .blueprint
            .network
            .duration
            .map(|duration| duration.min(sampling.period.end));
        let ticks = end.map(|end| {
            end.saturating_sub(sampling.period.start).as_picos() / sampling.every.as_picos()
        });
        limits::check(ticks.unwrap_or(0), limits::SERIES_ROWS, "rows of series").map_err(
            |message| Invalid {
                key: "every",
                message,
            },
        )?;
        self.plan.series.push(Series {
            measure,
            sampling: sampling.clone(),
            ticks,
        });
        Ok(self.plan.series.len() - 1)
    }

    fn probe(&mut self, (link, side): Direction, probe: Probe, purpose: Use) {
        self.blueprint.network.probe(link, side, probe);
        let ends = self.blueprint.network.topology().ends(link, side);
        self.plan.probes.push(PlannedProbe {
            link,
            ends,
            purpose,
        });
    }

    fn sample_links(
        &mut self,
        directions: Vec<Direction>,
        measure: Measure,
        sampling: &Sampling,
    ) -> Result<(), Fault> {
        for direction in directions {
            let series = self.add_series(measure.clone(), sampling)?;
            let (link, side) = direction;
            let probe = Probe::Samples(sampling.every);
            if self.blueprint.is_at_flow_level(link) {
                if matches!(measure, Measure::Queue) {
                    return Err(NEEDS_PACKETS.into());
                }
                self.read_flow_level(sampling.every);
                let watched = paceline_core::network::Direction::new(link, side);
                self.internet.sampling.links.push((watched, series as u32));
            }
            self.probe(direction, probe, Use::Series(series));
        }
        Ok(())
    }

    fn read_flow_level(&mut self, every: Time) {
        let intervals = &mut self.internet.sampling.intervals;
        if !intervals.contains(&every) {
            intervals.push(every);
        }
    }

    fn watch_packets(
        &mut self,
        links: Part<LinkName>,
        spec: &RecordSpec,
        sampling: &Sampling,
    ) -> Result<(), Fault> {
        let flows = self.flows(spec, spec.traffic)?;
        let directions = self.directions(links, spec.direction)?;
        if directions
            .iter()
            .any(|&(link, _)| self.blueprint.is_at_flow_level(link))
        {
            return Err(NEEDS_PACKETS.into());
        }
        let probe = Probe::Packets(Arc::new(move |message, envelope: Envelope| {
            let is_wanted = flows
                .as_ref()
                .is_none_or(|flows| flows.binary_search(&envelope.flow()).is_ok());
            is_wanted.then(|| {
                message
                    .downcast_ref::<Packet>()
                    .and_then(|packet| postcard::to_vec(&SeenPacket::of(packet)).ok())
                    .unwrap_or_default()
            })
        }));
        let filter = PacketFilter {
            period: sampling.period.clone(),
            only: spec.only,
        };
        self.internet.captures_packets |= spec.pcap.is_some();
        let mut files = BTreeMap::new();
        let only_name = self
            .blueprint
            .setup()
            .document()
            .text(links.place)
            .filter(|_| directions.iter().all(|other| other.0 == directions[0].0));
        for (link, side) in directions {
            let network = &self.blueprint.network;
            let purpose = if spec.pcap.is_some() {
                let ends = <[_; 2]>::from(network.topology().ends(link, Side::Forward));
                if !network.exchanges::<Packet>(ends[0]) {
                    return Err(links.fault(
                        "a capture needs IP packets, and these links carry a model's own messages; use `trace`",
                    ));
                }
                let [a, b] = ends.map(|node| network.topology().names().of(node));
                let file = *files.entry(link).or_insert_with(|| {
                    self.plan
                        .add_capture(&only_name.map_or_else(|| format!("{a}-{b}"), str::to_owned))
                });
                limits::check(
                    self.plan.captures.len() as u64,
                    limits::CAPTURES,
                    "captures",
                )
                .map_err(|message| links.fault(message))?;
                Use::Capture(file, filter.clone())
            } else {
                Use::Trace(filter.clone())
            };
            self.probe((link, side), probe.clone(), purpose);
        }
        Ok(())
    }
}
