//! The summary that people read.

use super::{MetricValue, Results};
use crate::input::wording::{counted, grouped};
use crate::output::figures::Unit;
use paceline_core::stats::Summary;
use paceline_core::units::{Bytes, Rate, Side, Time};
use paceline_models::results::{IterationResult, Level, TrafficResult};
use std::fmt;
use std::time::Duration;

/// The most traffics, or engines, that are shown; the files have all.
const MOST_ROWS: usize = 16;

fn seconds(seconds: f64) -> String {
    format!("{:.4}", Time::from_secs_f64(seconds))
}

fn wall(duration: Duration) -> String {
    format!("{:.3}", Time::from_secs_f64(duration.as_secs_f64()))
}

/// A number to about four significant digits.
fn plain(number: f64) -> String {
    let decimals = if number.fract() == 0.0 {
        0.0
    } else {
        3.0 - number.abs().log10().floor()
    };
    format!("{number:.*}", decimals.clamp(0.0, 12.0) as usize)
}

fn figures(summary: &Summary, show: fn(f64) -> String) -> String {
    let [mean, p50, p99, max] = [summary.mean, summary.p50, summary.p99, summary.max].map(show);
    format!("mean {mean}, p50 {p50}, p99 {p99}, max {max}")
}

fn iteration(f: &mut fmt::Formatter, job: &IterationResult) -> fmt::Result {
    let ranks = counted(job.ranks.into(), "rank");
    let (Some(time), Some(compute), Some(exposed)) = (job.time_s, job.compute_s, job.exposed_s)
    else {
        return writeln!(f, "  iteration   none was measured to its end, on {ranks}");
    };
    let count = counted(time.count, "iteration");
    writeln!(
        f,
        "  iteration   {} on {ranks}  (mean of {count})",
        seconds(time.mean)
    )?;
    writeln!(
        f,
        "  compute     {} for the mean rank, at most {}",
        seconds(compute.mean),
        seconds(compute.max)
    )?;
    write!(
        f,
        "  exposed     {} for the mean rank",
        seconds(exposed.mean)
    )?;
    for (index, (kind, time)) in job.exposed_by_kind.iter().enumerate() {
        let mark = if index == 0 { ':' } else { ',' };
        write!(
            f,
            "{mark} {} {}",
            kind.trim_end_matches("_s"),
            seconds(time.mean)
        )?;
    }
    writeln!(f)
}

fn traffic(
    f: &mut fmt::Formatter,
    name: &str,
    traffic: &TrafficResult,
    has_sizes: bool,
) -> fmt::Result {
    write!(f, "\n{name}: {}", counted(traffic.flows, "flow"))?;
    // Datagrams that are lost show as the loss, and leave no work undone.
    let undone = if traffic.loss.is_some() {
        "incomplete"
    } else {
        "unfinished"
    };
    let fates = [
        (traffic.completed, "completed"),
        (traffic.endless, "endless"),
        (traffic.failed, "failed"),
        (traffic.unfinished - traffic.failed, undone),
    ];
    for (count, fate) in fates.into_iter().filter(|fate| fate.0 > 0) {
        write!(f, ", {} {fate}", grouped(count))?;
    }
    writeln!(f)?;
    let goodput = if traffic.goodput_bps < 1.0 {
        "0bps".into()
    } else {
        format!("{:.4}", Rate::from_bps(traffic.goodput_bps as u64))
    };
    write!(
        f,
        "  goodput     {goodput}, {:.4} delivered",
        Bytes(traffic.delivered_bytes)
    )?;
    if let Some(jain) = traffic.jain.filter(|_| traffic.flows > 1) {
        write!(f, ", fairness {jain:.3}")?;
    }
    if let Some(retransmits @ 1..) = traffic.retransmits {
        write!(f, ", {}", counted(retransmits, "retransmit"))?;
    }
    if let Some(timeouts @ 1..) = traffic.timeouts {
        write!(f, ", {}", counted(timeouts, "timeout"))?;
    }
    writeln!(f)?;
    if let Some(loss) = traffic.loss {
        writeln!(f, "  loss        {}", Unit::Share.show(loss))?;
    }
    if let Some((collective, (time, bus))) = traffic
        .collective
        .as_ref()
        .and_then(|it| Some((it, it.time_s.zip(it.bus_bandwidth_bps)?)))
    {
        let repeats = counted(time.count, "repeat");
        let bus = Rate::from_bps(bus as u64);
        writeln!(
            f,
            "  collective  {} on {} ranks, bus bandwidth {bus:.4}  (mean of {repeats})",
            seconds(time.mean),
            collective.ranks
        )?;
    }
    if let Some(job) = &traffic.iteration {
        iteration(f, job)?;
    }
    let is_job = traffic.iteration.is_some() || traffic.collective.is_some();
    type Show = fn(f64) -> String;
    let rows: [(_, _, Show); 5] = [
        (
            "completion",
            traffic.fct_s.filter(|_| {
                has_sizes || (!is_job && traffic.latency_s.or(traffic.rtt_s).is_none())
            }),
            seconds,
        ),
        ("slowdown", traffic.slowdown, plain),
        ("latency", traffic.latency_s, seconds),
        (
            "stretch",
            traffic.stretch.filter(|it| it.min != 1.0 || it.max != 1.0),
            plain,
        ),
        ("round trip", traffic.rtt_s, seconds),
    ];
    for (label, summary, show) in rows
        .into_iter()
        .filter_map(|(label, summary, show)| Some((label, summary?, show)))
    {
        write!(f, "  {label:<11} {}", figures(&summary, show))?;
        if traffic.unfinished > 0 && matches!(label, "completion" | "slowdown") {
            write!(
                f,
                "  (without {})",
                counted(traffic.unfinished, "unfinished flow")
            )?;
        }
        writeln!(f)?;
    }
    for bin in traffic
        .slowdown_by_size
        .iter()
        .filter(|_| traffic.slowdown_by_size.len() > 1)
    {
        let slowdown = bin
            .slowdown
            .map_or(String::new(), |slowdown| figures(&slowdown, plain) + "  ");
        let size = format!("to {}", Bytes(bin.up_to_bytes));
        writeln!(
            f,
            "    {size:<9} {slowdown}({}, {} unfinished)",
            counted(bin.flows, "flow"),
            grouped(bin.unfinished)
        )?;
    }
    Ok(())
}

impl Results {
    fn write_packets(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let summary = &self.summary;
        let packets = self.outcome.packets;
        let speed = packets.hops as f64 / self.wall.as_secs_f64().max(1e-9) / 1e6;
        writeln!(
            f,
            ": {}, {speed:.1} million a second",
            counted(packets.hops, "hop")
        )?;
        if summary.fidelity == Level::Mixed {
            let count = grouped(self.installed.fluid_flow_count() as u64);
            let all = counted(self.installed.flow_count() as u64, "flow");
            writeln!(
                f,
                "Flow level: {count} of {all}, which are in no count of packets here"
            )?;
        }
        let [sent, delivered, dropped, in_flight] = [
            packets.sent,
            packets.delivered,
            packets.dropped,
            packets.in_flight,
        ]
        .map(grouped);
        let causes: Vec<_> = self
            .outcome
            .drops
            .iter()
            .map(|(cause, &count)| format!("{} {cause}", grouped(count)))
            .collect();
        let causes = if causes.is_empty() {
            String::new()
        } else {
            format!(" ({})", causes.join(", "))
        };
        writeln!(
            f,
            "Packets: {sent} sent, {delivered} delivered, {dropped} dropped{causes}, {in_flight} in flight"
        )?;
        if let Some(trims @ 1..) = summary.links.trims {
            writeln!(
                f,
                "Trimmed: {}, which arrived as headers",
                counted(trims, "packet")
            )?;
        }
        let topology = &self.outcome.topology;
        let links = topology.links().flat_map(|link| {
            Side::BOTH.map(|side| (self.outcome.link(link, side).paused, link, side))
        });
        if let Some((paused, link, side)) = links.filter(|link| link.0 > Time::ZERO).max() {
            let [from, to] =
                <[_; 2]>::from(topology.ends(link, side)).map(|node| topology.names().of(node));
            writeln!(
                f,
                "PFC: the link that was paused longest is {from} > {to}, for {paused:.4}"
            )?;
        }
        Ok(())
    }
}

impl fmt::Display for Results {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let summary = &self.summary;
        let verb = if summary.interrupted {
            "Interrupted at"
        } else {
            "Simulated"
        };
        write!(f, "{verb} {:.6} in {}", self.end, wall(self.wall))?;
        match summary.fidelity {
            Level::Flow => writeln!(f, " at flow level, without packets")?,
            _ => self.write_packets(f)?,
        }
        let links = &summary.links;
        if let (Level::Flow, Some(load), Some(names)) =
            (summary.fidelity, links.max_offered_load, &links.most_loaded)
        {
            write!(
                f,
                "Links: the highest offered load is {}, on {names}",
                Unit::Share.show(load)
            )?;
            if let Some(count @ 1..) = links.overloaded {
                write!(f, "; {} overloaded", grouped(count))?;
            }
            writeln!(f)?;
        }
        summary
            .traffic
            .iter()
            .take(MOST_ROWS)
            .try_for_each(|(name, result)| {
                traffic(f, name, result, self.installed.has_sizes(name))
            })?;
        if let Some(more @ 1..) = summary.traffic.len().checked_sub(MOST_ROWS) {
            writeln!(f, "\n... and {more} more, which --json shows")?;
        }
        if let Some(jain) = summary.jain {
            writeln!(f, "\nFairness across traffics: {jain:.3}")?;
        }
        if !summary.metrics.is_empty() {
            writeln!(f, "\nmetrics")?;
        }
        let width = summary
            .metrics
            .keys()
            .map(|name| name.chars().count())
            .max()
            .unwrap_or(0);
        for (name, metric) in &summary.metrics {
            match metric {
                MetricValue::Counter(count) => {
                    writeln!(f, "  {name:<width$}  {}", grouped(*count))?
                }
                MetricValue::Distribution(samples) => {
                    let show = if name.ends_with("_s") && samples.min >= 0.0 {
                        seconds
                    } else {
                        plain
                    };
                    writeln!(
                        f,
                        "  {name:<width$}  {}  ({})",
                        figures(samples, show),
                        counted(samples.count, "sample")
                    )?;
                }
            }
        }

        if let Some(last) = self
            .history
            .moves
            .last()
            .filter(|_| self.history.moves.len() > 1)
        {
            let moves = counted(self.history.moves.len() as u64, "time");
            writeln!(
                f,
                "\nNodes moved between engines {moves}, last at {}.",
                seconds(last.clock_s)
            )?;
        }
        writeln!(
            f,
            "\nengine {:>9} {:>14} {:>9} {:>11} {:>11}",
            "nodes", "events", "busy", "step delay", "guard wait"
        )?;
        for (index, engine) in self.engines.iter().enumerate().take(MOST_ROWS) {
            let [nodes, events] = [engine.nodes as u64, engine.events].map(grouped);
            let [busy, delay, guard] =
                [engine.busy, engine.step_delay, engine.guard_wait].map(wall);
            writeln!(
                f,
                "{index:>6} {nodes:>9} {events:>14} {busy:>9} {delay:>11} {guard:>11}"
            )?;
        }
        if let Some(more @ 1..) = self.engines.len().checked_sub(MOST_ROWS) {
            writeln!(f, "... and {more} more, which run.json shows")?;
        }
        Ok(())
    }
}
