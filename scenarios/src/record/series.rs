//! series.csv: models' points as they come, and a value of each recorded series at each of its ticks.

use super::{Measure, Plan, Use};
use crate::results::files::cell;
use crate::results::folder::Writer;
use crate::{Entry, Gauge, Installed, NodeId, Record, Time, Topology, limits};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::io;

/// What has been read of one flow since the last tick, and all that it has delivered.
#[derive(Default)]
struct Readings {
    count: u64,
    sum: u128,
    latest: u64,
    delivered: u64,
}

#[derive(Default)]
struct State {
    ends: Option<(NodeId, NodeId)>,
    queue_packets: u64,
    busy: Time,
    busy_at_last_tick: Time,
    /// The flows that are under way. A total is kept under the first flow.
    flows: BTreeMap<u32, Readings>,
}

pub(super) struct SeriesWriter<'a> {
    table: csv::Writer<Writer>,
    plan: &'a Plan,
    installed: &'a Installed,
    states: Vec<State>,
    /// The indices of the series that are of flows.
    of_flows: Vec<usize>,
    /// Each series' next tick.
    ticks: BinaryHeap<Reverse<(Time, usize)>>,
    ticks_taken: u64,
}

impl<'a> SeriesWriter<'a> {
    pub fn new(file: Writer, plan: &'a Plan, installed: &'a Installed) -> io::Result<Self> {
        let mut table = csv::Writer::from_writer(file);
        table.write_record(["time_s", "node", "series", "value", "subject"])?;
        let (mut states, mut of_flows, mut ticks) = (Vec::new(), Vec::new(), BinaryHeap::new());
        for (index, series) in plan.series.iter().enumerate() {
            let (every, mut state) = (series.sampling.every, State::default());
            // The tick before the start only takes what came earlier out of the way.
            ticks
                .push(Reverse((every * (series.sampling.period.start.as_picos() / every.as_picos()), index)));
            if let Measure::Flows { flows, is_total, .. } = &series.measure {
                of_flows.push(index);
                state.flows.extend(is_total.then(|| (flows[0], Readings::default())));
            }
            states.push(state);
        }
        for (ends, purpose) in &plan.probes {
            if let Use::Series(index) = purpose {
                states[*index].ends = Some(*ends);
            }
        }
        Ok(Self { table, plan, installed, states, of_flows, ticks, ticks_taken: 0 })
    }

    pub fn take(&mut self, record: &Record, topology: &Topology) -> io::Result<()> {
        self.tick_before(|_| record.time, topology)?;
        match record.entry {
            Entry::Point { ref series, value } => self.table.serialize((
                record.time.as_secs_f64(),
                cell(topology.names().of(record.node)),
                cell(series),
                value,
                "",
            ))?,
            Entry::Sample { probe, queue_packets, busy } => {
                if let Use::Series(index) = self.plan.probes[probe as usize].1 {
                    (self.states[index].queue_packets, self.states[index].busy) = (queue_packets, busy);
                }
            }
            Entry::Reading { gauge: number, subject, value } => {
                for &index in &self.of_flows {
                    let series = &self.plan.series[index];
                    if let Measure::Flows { gauge, flows, is_total } = &series.measure
                        && *gauge as u8 == number
                        && record.time < series.sampling.period.end
                        && flows.binary_search(&subject).is_ok()
                    {
                        let readings = self.states[index]
                            .flows
                            .entry(if *is_total { flows[0] } else { subject })
                            .or_default();
                        (readings.count, readings.sum, readings.latest) =
                            (readings.count + 1, readings.sum + u128::from(value), value);
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Writes the ticks before a time, which may depend on the series' interval.
    fn tick_before(&mut self, time: impl Fn(Time) -> Time, topology: &Topology) -> io::Result<()> {
        while let Some(&Reverse((tick, index))) = self.ticks.peek()
            && let sampling = &self.plan.series[index].sampling
            && tick < time(sampling.every)
        {
            self.ticks.pop();
            self.ticks_taken += 1;
            if self.ticks_taken > limits::SERIES_ROWS {
                return Err(io::Error::other(format!(
                    "the series pass the limit of {} rows; raise `every`",
                    limits::SERIES_ROWS
                )));
            }
            self.tick(index, tick, tick > sampling.period.start, topology)?;
            self.ticks.extend(
                Some(tick.saturating_add(sampling.every))
                    .filter(|&next| next <= sampling.period.end && next != Time::NEVER)
                    .map(|next| Reverse((next, index))),
            );
        }
        Ok(())
    }

    fn tick(&mut self, index: usize, tick: Time, is_shown: bool, topology: &Topology) -> io::Result<()> {
        let (series, state, names) = (&self.plan.series[index], &mut self.states[index], topology.names());
        let every_s = series.sampling.every.as_secs_f64();
        let mut row = |node: String, name: &str, value: f64, subject: String| match is_shown {
            true => self.table.serialize((tick.as_secs_f64(), node, name, value, subject)),
            false => Ok(()),
        };
        let Measure::Flows { gauge, is_total, .. } = series.measure else {
            let busy = state.busy.saturating_sub(std::mem::replace(&mut state.busy_at_last_tick, state.busy));
            let (name, value) = match series.measure {
                Measure::Queue => ("queue_packets", state.queue_packets as f64),
                _ => (
                    "utilization",
                    (busy.as_picos() as f64 / series.sampling.every.as_picos() as f64).min(1.0),
                ),
            };
            return Ok(state
                .ends
                .map_or(Ok(()), |(from, to)| row(cell(names.of(from)), name, value, cell(names.of(to))))?);
        };
        for (number, readings) in std::mem::take(&mut state.flows) {
            let (traffic, index, flow) = self.installed.flow(number as usize);
            let (name, value) = match gauge {
                Gauge::Delivered => ("goodput_bps", readings.sum as f64 * 8.0 / every_s),
                Gauge::Window => ("cwnd_bytes", readings.latest as f64),
                Gauge::Rate => ("rate_bps", readings.latest as f64),
                Gauge::Rtt => (
                    "rtt_s",
                    Time::from_picos((readings.sum / u128::from(readings.count.max(1))) as u64).as_secs_f64(),
                ),
            };
            if is_total {
                row(String::new(), name, value, cell(traffic))?;
            } else if gauge != Gauge::Rate || value > 0.0 {
                row(cell(names.of(flow.from)), name, value, cell(format_args!("{traffic}/{index}")))?;
            }
            // A flow that is not over has a goodput even while nothing arrives.
            let delivered = readings.delivered.saturating_add(readings.sum as u64);
            if gauge == Gauge::Delivered
                && (is_total || (tick < flow.stop && flow.size.is_none_or(|size| delivered < size.0)))
            {
                state.flows.insert(number, Readings { delivered, ..Readings::default() });
            }
        }
        Ok(())
    }

    pub fn finish(&mut self, end: Time, was_stopped: bool, topology: &Topology) -> io::Result<()> {
        // A series that is complete must not stand in the way of one with a longer interval.
        loop {
            self.tick_before(|every| if was_stopped { end } else { end.saturating_add(every) }, topology)?;
            if self.ticks.pop().is_none() {
                return self.table.flush();
            }
        }
    }
}
