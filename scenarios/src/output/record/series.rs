//! series.csv: models' points as they come, and a value of each recorded series at each of its ticks.

use super::{Measure, PlannedProbe, RecordPlan, Sampling, Subjects, Use};
use crate::input::limits;
use crate::output::link_labels::LinkLabels;
use crate::output::results::folder::Writer;
use crate::output::tables::{Cell, CsvWriter, DataTable, Rows, schemas};
use paceline_core::stats::{Entry, Record};
use paceline_core::units::Time;
use paceline_models::fluid::LINK_BUSY;
use paceline_models::workload::Gauge;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::fmt::Display;
use std::io;

/// A series with more ticks than this, or of a run without a duration, has no rows within a stretch in which nothing happens.
const MOST_DENSE_TICKS: u64 = 10_000;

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
    probe: Option<usize>,
    queue_packets: u64,
    busy: Time,
    busy_at_last_tick: Time,
    /// The flows that are under way. A total is kept under the first flow.
    flows: BTreeMap<u32, Readings>,
    /// Whether a record has come since its last tick.
    has_news: bool,
    /// Its last tick, if it has none to come until a record does.
    resting_since: Option<Time>,
}

/// The file, and the same rows in memory if they are kept.
struct SeriesRows {
    file: CsvWriter<Writer>,
    kept: Option<DataTable>,
}

impl SeriesRows {
    /// The texts are the node, the series, the subject and the link.
    fn add(&mut self, time: Time, texts: [&dyn Display; 4], value: f64) -> io::Result<()> {
        let [node, series, subject, link] = texts.map(Cell::Text);
        let row = [time.into(), node, series, value.into(), subject, link];
        self.file.add(&row)?;
        self.kept.as_mut().map_or(Ok(()), |kept| kept.add(&row))
    }
}

pub(super) struct SeriesWriter {
    rows: SeriesRows,
    link_labels: LinkLabels,
    states: Vec<State>,
    /// The indices of the series that are of flows.
    of_flows: Vec<usize>,
    /// Each series' next tick.
    ticks: BinaryHeap<Reverse<(Time, usize)>>,
    ticks_taken: u64,
}

impl SeriesWriter {
    pub fn new(
        file: Writer,
        kept: Option<DataTable>,
        link_labels: LinkLabels,
        plan: &RecordPlan,
    ) -> io::Result<Self> {
        let file = CsvWriter::new(file, schemas::SERIES.columns)?;
        let mut states = Vec::new();
        let mut of_flows = Vec::new();
        let mut ticks = BinaryHeap::new();
        for (index, series) in plan.series.iter().enumerate() {
            let every = series.sampling.every;
            let mut state = State::default();
            // The tick before the start only takes what came earlier out of the way.
            ticks.push(Reverse((
                every * (series.sampling.period.start.as_picos() / every.as_picos()),
                index,
            )));
            if let Measure::Flows {
                flows, is_total, ..
            } = &series.measure
            {
                of_flows.push(index);
                state
                    .flows
                    .extend(is_total.then(|| (flows[0], Readings::default())));
            }
            states.push(state);
        }
        for (number, probe) in plan.probes.iter().enumerate() {
            if let Use::Series(index) = probe.purpose {
                states[index].probe = Some(number);
            }
        }
        Ok(Self {
            rows: SeriesRows { file, kept },
            link_labels,
            states,
            of_flows,
            ticks,
            ticks_taken: 0,
        })
    }

    pub fn take(&mut self, record: &Record, run: Subjects) -> io::Result<()> {
        self.tick_before(|_| record.time, run)?;
        match record.entry {
            Entry::Point { ref series, value } => {
                let node = run.topology.names().of(record.node);
                self.rows
                    .add(record.time, [&node, series, &"", &""], value)?;
            }
            Entry::Pause {
                probe,
                class,
                is_paused,
            } => {
                if matches!(&run.plan.probes[probe as usize].purpose, Use::Pauses(period) if period.contains(&record.time))
                {
                    let series = format!("paused_class_{class}");
                    self.write_of_link(
                        probe as usize,
                        record.time,
                        (&series, u8::from(is_paused).into()),
                        run,
                    )?;
                }
            }
            Entry::Sample {
                probe,
                queue_packets,
                busy,
            } => {
                if let Use::Series(index) = run.plan.probes[probe as usize].purpose {
                    self.wake(index, record.time, run)?;
                    self.states[index].queue_packets = queue_packets;
                    self.states[index].busy = busy.max(self.states[index].busy);
                }
            }
            Entry::Reading {
                gauge: LINK_BUSY,
                subject,
                value,
            } => {
                self.wake(subject as usize, record.time, run)?;
                self.states[subject as usize].busy = Time::from_picos(value);
            }
            Entry::Reading {
                gauge: number,
                subject,
                value,
            } => {
                for position in 0..self.of_flows.len() {
                    let index = self.of_flows[position];
                    let series = &run.plan.series[index];
                    if let Measure::Flows {
                        gauge,
                        flows,
                        is_total,
                    } = &series.measure
                        && *gauge as u8 == number
                        && record.time < series.sampling.period.end
                        && flows.binary_search(&subject).is_ok()
                    {
                        self.wake(index, record.time, run)?;
                        let readings = self.states[index]
                            .flows
                            .entry(if *is_total { flows[0] } else { subject })
                            .or_default();
                        readings.count += 1;
                        readings.sum += u128::from(value);
                        readings.latest = value;
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn write_of_link(
        &mut self,
        probe: usize,
        time: Time,
        (series, value): (&str, f64),
        run: Subjects,
    ) -> io::Result<()> {
        let PlannedProbe { link, ends, .. } = run.plan.probes[probe];
        let [from, to] = [ends.0, ends.1].map(|node| run.topology.names().of(node));
        let label = self.link_labels.of(link);
        self.rows.add(time, [&from, &series, &to, &label], value)
    }

    /// A record has come for a series. If that was at rest, it gets the row that ends the stretch.
    fn wake(&mut self, index: usize, time: Time, run: Subjects) -> io::Result<()> {
        self.states[index].has_news = true;
        let Some(since) = self.states[index].resting_since.take() else {
            return Ok(());
        };
        let last = self.end_rest(index, since, time, run)?;
        self.plan_tick(index, last, run.plan);
        Ok(())
    }

    /// Writes a series' last tick before a time, unless that is the one at which it came to rest. Returns that tick.
    fn end_rest(
        &mut self,
        index: usize,
        since: Time,
        time: Time,
        run: Subjects,
    ) -> io::Result<Time> {
        let Sampling { every, period } = &run.plan.series[index].sampling;
        let latest = time.saturating_sub(Time::TICK).min(period.end);
        let last = (*every * (latest.as_picos() / every.as_picos())).max(since);
        if last > since {
            self.tick(index, last, last > period.start, run)?;
        }
        Ok(last)
    }

    fn plan_tick(&mut self, index: usize, last: Time, plan: &RecordPlan) {
        let sampling = &plan.series[index].sampling;
        let next = last.saturating_add(sampling.every);
        if next <= sampling.period.end && next != Time::NEVER {
            self.ticks.push(Reverse((next, index)));
        }
    }

    /// Writes the ticks before a time, which may depend on the series' interval.
    fn tick_before(&mut self, time: impl Fn(Time) -> Time, run: Subjects) -> io::Result<()> {
        while let Some(&Reverse((tick, index))) = self.ticks.peek()
            && let series = &run.plan.series[index]
            && tick < time(series.sampling.every)
        {
            self.ticks.pop();
            self.ticks_taken += 1;
            if self.ticks_taken > limits::SERIES_ROWS {
                return Err(io::Error::other(format!(
                    "the series pass the limit of {} rows; raise `every`",
                    limits::SERIES_ROWS
                )));
            }
            let is_shown = tick > series.sampling.period.start;
            self.tick(index, tick, is_shown, run)?;
            let has_news = std::mem::take(&mut self.states[index].has_news);
            if has_news || !is_shown || series.ticks.is_some_and(|ticks| ticks <= MOST_DENSE_TICKS)
            {
                self.plan_tick(index, tick, run.plan);
            } else {
                self.states[index].resting_since = Some(tick);
            }
        }
        Ok(())
    }

    fn tick(&mut self, index: usize, tick: Time, is_shown: bool, run: Subjects) -> io::Result<()> {
        let series = &run.plan.series[index];
        let state = &mut self.states[index];
        let names = run.topology.names();
        let every_s = series.sampling.every.as_secs_f64();
        let mut row = |node: &dyn Display, name: &str, value, subject: &dyn Display| match is_shown
        {
            true => self.rows.add(tick, [node, &name, subject, &""], value),
            false => Ok(()),
        };
        let Measure::Flows {
            gauge, is_total, ..
        } = series.measure
        else {
            let busy = state
                .busy
                .saturating_sub(std::mem::replace(&mut state.busy_at_last_tick, state.busy));
            let (name, value) = match series.measure {
                Measure::Queue => ("queue_packets", state.queue_packets as f64),
                _ => (
                    "utilization",
                    (busy.as_picos() as f64 / series.sampling.every.as_picos() as f64).min(1.0),
                ),
            };
            let probe = state.probe.filter(|_| is_shown);
            return probe.map_or(Ok(()), |probe| {
                self.write_of_link(probe, tick, (name, value), run)
            });
        };
        for (number, readings) in std::mem::take(&mut state.flows) {
            let (traffic, index, flow) = run.installed.flow(number as usize);
            let (name, value) = match gauge {
                Gauge::Delivered => ("goodput_bps", readings.sum as f64 * 8.0 / every_s),
                Gauge::Window => ("cwnd_bytes", readings.latest as f64),
                Gauge::Rate => ("rate_bps", readings.latest as f64),
                Gauge::Rtt => (
                    "rtt_s",
                    Time::from_picos((readings.sum / u128::from(readings.count.max(1))) as u64)
                        .as_secs_f64(),
                ),
            };
            if is_total {
                row(&"", name, value, &traffic)?;
            } else if gauge != Gauge::Rate || value > 0.0 {
                row(
                    &names.of(flow.from),
                    name,
                    value,
                    &format_args!("{traffic}/{index}"),
                )?;
            }
            // A flow that is not over has a goodput even while nothing arrives.
            let delivered = readings.delivered.saturating_add(readings.sum as u64);
            if gauge == Gauge::Delivered
                && (is_total
                    || (tick < flow.stop && flow.size.is_none_or(|size| delivered < size.0)))
            {
                state.flows.insert(
                    number,
                    Readings {
                        delivered,
                        ..Readings::default()
                    },
                );
            }
        }
        Ok(())
    }

    /// Returns the rows, if they were kept.
    pub fn finish(
        mut self,
        end: Time,
        was_stopped: bool,
        run: Subjects,
    ) -> io::Result<Option<DataTable>> {
        let until = |every| {
            if was_stopped {
                end
            } else {
                end.saturating_add(every)
            }
        };
        // A series that is complete must not stand in the way of one with a longer interval.
        loop {
            self.tick_before(until, run)?;
            if self.ticks.pop().is_none() {
                break;
            }
        }
        for index in 0..self.states.len() {
            if let Some(since) = self.states[index].resting_since {
                self.end_rest(
                    index,
                    since,
                    until(run.plan.series[index].sampling.every),
                    run,
                )?;
            }
        }
        self.rows.file.flush()?;
        Ok(self.rows.kept)
    }
}
