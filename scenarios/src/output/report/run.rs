//! The page of one run.

use super::chart::{Axis, Chart, Line};
use super::{Files, engines, network, number, page, read_rows, section, series, short, table};
use crate::input::wording::counted;
use crate::output::figures::Unit;
use crate::output::results::files::uncell;
use crate::output::results::folder;
use crate::output::{Expectation, MetricValue, RunSummary};
use maud::{Markup, html};
use paceline_core::stats::Summary;
use paceline_models::results::{Level, TrafficResult};
use serde_json::Value;
use std::collections::BTreeMap;
use std::io;

const MOST_CHARTS: usize = 8;
const MOST_SCENARIO_CHARACTERS: usize = 20_000;

/// The points of each CDF, by its traffic and its figure.
type Cdfs = BTreeMap<(String, String), Vec<(f64, f64)>>;

fn cards(summary: &RunSummary, facts: &Value) -> Markup {
    let total =
        |of: fn(&TrafficResult) -> u64| summary.traffic.values().map(of).sum::<u64>() as f64;
    let flows = total(|traffic| traffic.flows);
    let completed = total(|traffic| traffic.completed);
    let packets = summary.packets;
    let has_packets = summary.fidelity != Level::Flow;
    let flows = match completed > 0.0 {
        true => (
            "flows completed",
            format!(
                "{} of {}",
                Unit::Plain.show(completed),
                Unit::Plain.show(flows)
            ),
        ),
        false => ("flows", Unit::Plain.show(flows)),
    };
    let cards = [
        Some(("simulated time", Unit::Seconds.show(summary.end_time_s))),
        (!summary.traffic.is_empty()).then_some(flows),
        (!summary.traffic.is_empty()).then(|| {
            (
                "delivered",
                Unit::Bytes.show(total(|traffic| traffic.delivered_bytes)),
            )
        }),
        match summary.fidelity {
            Level::Packet => None,
            Level::Mixed => Some(("level", "packets and flows".into())),
            Level::Flow => Some(("level", "flows, without packets".into())),
        },
        has_packets.then(|| ("packets sent", Unit::Plain.show(packets.sent as f64))),
        has_packets.then(|| ("dropped", Unit::Plain.show(packets.dropped as f64))),
        (summary.links.max_utilization > 0.0).then(|| {
            (
                "busiest link",
                Unit::Share.show(summary.links.max_utilization),
            )
        }),
        facts["wall_s"]
            .as_f64()
            .map(|wall| ("wall time", Unit::Seconds.show(wall))),
    ];
    html! { dl.cards { @for (name, value) in cards.into_iter().flatten() { div { dt { (name) } dd { (value) } } } } }
}

fn troubles(summary: &RunSummary, facts: &Value) -> Markup {
    let expectations: Vec<Expectation> =
        serde_json::from_value(facts["expectations"].clone()).unwrap_or_default();
    let (held, unmet): (Vec<_>, Vec<_>) = expectations
        .iter()
        .partition(|expectation| expectation.holds);
    html! {
        @if summary.interrupted { pre.trouble { "The run was interrupted. These are its results up to then." } }
        @if let Some(stalls) = facts["stalls"].as_str() { pre.trouble { (short(stalls, 5_000)) } }
        @for expectation in unmet.iter().take(super::MOST_ROWS) { pre.trouble { (short(&expectation.to_string(), 500)) } }
        @if !held.is_empty() { p.note { (counted(held.len() as u64, "expectation")) " held." } }
    }
}

fn traffic_table(summary: &RunSummary) -> Markup {
    let header = [
        "traffic",
        "flows",
        "unfinished",
        "goodput",
        "fairness",
        "loss",
        "retransmits",
        "timeouts",
        "median FCT",
        "p99 FCT",
        "p99 slowdown",
        "p99 latency",
        "median RTT",
        "bus bandwidth",
        "iteration",
        "compute",
        "exposed",
    ];
    let row = |(name, traffic): (&String, &TrafficResult)| {
        let count = |count: u64| Some(count as f64);
        let fct = traffic.fct_s.filter(|_| {
            traffic.slowdown.is_some() || traffic.latency_s.or(traffic.rtt_s).is_none()
        });
        let job = traffic.iteration.as_ref();
        let cells = [
            (count(traffic.flows), Unit::Plain),
            (count(traffic.unfinished), Unit::Plain),
            (Some(traffic.goodput_bps), Unit::BitsASecond),
            (traffic.jain.filter(|_| traffic.flows > 1), Unit::Plain),
            (traffic.loss, Unit::Share),
            (
                traffic
                    .retransmits
                    .filter(|&count| count > 0)
                    .and_then(count),
                Unit::Plain,
            ),
            (
                traffic
                    .timeouts
                    .filter(|&timeouts| timeouts > 0)
                    .and_then(count),
                Unit::Plain,
            ),
            (fct.map(|fct| fct.p50), Unit::Seconds),
            (fct.map(|fct| fct.p99), Unit::Seconds),
            (traffic.slowdown.map(|slowdown| slowdown.p99), Unit::Plain),
            (traffic.latency_s.map(|latency| latency.p99), Unit::Seconds),
            (traffic.rtt_s.map(|rtt| rtt.p50), Unit::Seconds),
            (
                traffic
                    .collective
                    .as_ref()
                    .and_then(|collective| collective.bus_bandwidth_bps),
                Unit::BitsASecond,
            ),
            (job.and_then(|job| Some(job.time_s?.mean)), Unit::Seconds),
            (job.and_then(|job| Some(job.compute_s?.mean)), Unit::Seconds),
            (job.and_then(|job| Some(job.exposed_s?.mean)), Unit::Seconds),
        ];
        [name.clone()]
            .into_iter()
            .chain(cells.map(|(value, unit)| value.map_or(String::new(), |value| unit.show(value))))
            .collect()
    };
    table(&header, summary.traffic.iter().map(row), folder::SUMMARY)
}

/// A CDF's line. Results that came without cdf.csv have only the summary's percentiles.
fn cdf(cdfs: &Cdfs, (traffic, figure): (&str, &str), summary: Summary) -> Line {
    let percentiles = [
        (summary.min, 0.0),
        (summary.p50, 0.5),
        (summary.p90, 0.9),
        (summary.p99, 0.99),
        (summary.p999, 0.999),
        (summary.max, 1.0),
    ];
    Line::new(
        traffic,
        cdfs.get(&(traffic.to_owned(), figure.to_owned()))
            .map_or(&percentiles[..], Vec::as_slice)
            .iter()
            .copied(),
    )
}

fn traffic_charts(summary: &RunSummary, cdfs: &Cdfs) -> Vec<Markup> {
    type Of = fn(&TrafficResult) -> Option<Summary>;
    let kinds: [(_, _, _, _, Of); 3] = [
        (
            "Completion time",
            "fct_s",
            "completion time",
            "flows",
            |traffic| {
                traffic
                    .fct_s
                    .filter(|_| !traffic.slowdown_by_size.is_empty() || traffic.slowdown.is_some())
            },
        ),
        ("Latency", "latency_s", "latency", "samples", |traffic| {
            traffic.latency_s
        }),
        (
            "Round-trip time",
            "rtt_s",
            "round trip",
            "samples",
            |traffic| traffic.rtt_s,
        ),
    ];
    let distribution = |(title, figure, axis, samples, of): (&str, &str, &str, &str, Of)| {
        let lines = summary
            .traffic
            .iter()
            .filter_map(|(name, traffic)| Some(cdf(cdfs, (name, figure), of(traffic)?)));
        Chart::new(
            title,
            Axis::fitted(axis, Unit::Seconds),
            Axis::linear(&format!("share of {samples}"), Unit::Share),
            lines,
        )
        .render()
    };
    let by_size = |(name, traffic): (&String, &TrafficResult)| {
        let line = |label, of: fn(Summary) -> f64| {
            Line::new(
                label,
                traffic
                    .slowdown_by_size
                    .iter()
                    .filter_map(|bin| Some((bin.up_to_bytes as f64, of(bin.slowdown?)))),
            )
        };
        let lines = [
            line("99th percentile", |it| it.p99),
            line("90th percentile", |it| it.p90),
            line("median", |it| it.p50),
        ];
        let mut chart = Chart::new(
            &format!("Slowdown by size: {name}"),
            Axis::fitted("flows up to", Unit::Bytes),
            Axis::fitted("slowdown", Unit::Plain),
            lines,
        );
        let unfinished = traffic
            .slowdown_by_size
            .iter()
            .filter(|bin| bin.unfinished > 0);
        let unfinished = Vec::from_iter(unfinished.map(|bin| {
            format!(
                "{} of {} up to {}",
                bin.unfinished,
                bin.flows,
                Unit::Bytes.show(bin.up_to_bytes as f64)
            )
        }));
        chart.note = if unfinished.is_empty() {
            "All flows finished.".into()
        } else {
            format!("Unfinished, and so left out: {}.", unfinished.join("; "))
        };
        Chart {
            has_dots: true,
            ..chart
        }
        .render()
    };
    let (mixed, alike): (Vec<_>, Vec<_>) = summary
        .traffic
        .iter()
        .partition(|(_, traffic)| traffic.slowdown_by_size.len() > 1);
    let slowdowns = alike.into_iter().filter_map(|(name, traffic)| {
        Some(cdf(
            cdfs,
            (name, "slowdown"),
            traffic.slowdown.filter(|it| it.count > 1)?,
        ))
    });
    let slowdowns = Chart::new(
        "Slowdown",
        Axis::fitted("slowdown", Unit::Plain),
        Axis::linear("share of flows", Unit::Share),
        slowdowns,
    );
    kinds
        .into_iter()
        .map(distribution)
        .chain(mixed.into_iter().take(MOST_CHARTS).map(by_size))
        .chain([slowdowns.render()])
        .collect()
}

fn metrics(summary: &RunSummary, cdfs: &Cdfs) -> Vec<Markup> {
    let row = |(name, metric): (&String, &MetricValue)| match *metric {
        MetricValue::Counter(total) => [name.clone(), Unit::Plain.show(total as f64)]
            .into_iter()
            .chain([const { String::new() }; 6])
            .collect(),
        MetricValue::Distribution(it) => {
            let figures =
                [it.min, it.mean, it.p50, it.p99, it.max].map(|value| Unit::of(name).show(value));
            [
                name.clone(),
                String::new(),
                Unit::Plain.show(it.count as f64),
            ]
            .into_iter()
            .chain(figures)
            .collect()
        }
    };
    let charts = summary
        .metrics
        .iter()
        .filter_map(|(name, metric)| match *metric {
            MetricValue::Distribution(it) if it.min < it.max => Some(
                Chart::new(
                    name,
                    Axis::fitted(name, Unit::of(name)),
                    Axis::linear("share of samples", Unit::Share),
                    [cdf(cdfs, ("", name), it)],
                )
                .render(),
            ),
            _ => None,
        });
    let header = [
        "metric", "total", "samples", "least", "mean", "median", "p99", "most",
    ];
    [table(
        &header,
        summary.metrics.iter().map(row),
        folder::SUMMARY,
    )]
    .into_iter()
    .chain(charts.take(MOST_CHARTS))
    .collect()
}

/// `facts` are those of run.json.
pub(crate) fn of_run(summary: &RunSummary, facts: &Value, files: Files) -> io::Result<String> {
    let mut cdfs = Cdfs::new();
    read_rows(files, folder::CDF, |row| {
        let point = (number(row, 3)?, number(row, 2)?);
        cdfs.entry((uncell(&row[0]).to_owned(), uncell(&row[1]).to_owned()))
            .or_default()
            .push(point);
        Some(())
    })?;
    let warmup = if summary.warmup_s > 0.0 {
        format!(
            " Statistics begin after {}.",
            Unit::Seconds.show(summary.warmup_s)
        )
    } else {
        String::new()
    };
    let lead = format!(
        "Seed {}, Paceline {}.{warmup}",
        facts["scenario"]["seed"],
        facts["version"].as_str().unwrap_or_default()
    );
    let drops = summary
        .drops
        .iter()
        .map(|(cause, &count)| vec![cause.clone(), Unit::Plain.show(count as f64)]);
    let [assumptions, notes] = ["assumptions", "notes"].map(|key| {
        facts[key]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(Value::as_str)
    });
    // A very large scenario would take longer to write out than all the rest.
    let mut scenario = vec![0; MOST_SCENARIO_CHARACTERS];
    let is_whole = serde_yaml::to_writer(&mut scenario[..], &facts["scenario"]).is_ok();
    let body = html! {
        (cards(summary, facts))
        (troubles(summary, facts))
        @for note in notes.take(super::MOST_ROWS) { p.note { "Note: " (short(note, 1_000)) } }
        (section("Traffic", [traffic_table(summary)].into_iter().chain(traffic_charts(summary, &cdfs))))
        (section("Over time", series::figures(files, summary.end_time_s)?))
        (section("Network", network::figures(files)?.into_iter().chain([table(&["cause of drops", "packets"], drops, folder::SUMMARY)])))
        (section("Models' metrics", metrics(summary, &cdfs)))
        (section("Engines", engines::figures(facts)))
        section {
            h2 { "Scenario" }
            @for assumption in assumptions.take(super::MOST_ROWS) { p.note { "Assumed: " (short(assumption, 500)) } }
            details {
                summary { "As it ran, with its defaults" }
                pre { (String::from_utf8_lossy(&scenario).trim_end_matches('\0')) @if !is_whole { "\n… and more, in run.json" } }
            }
        }
    };
    Ok(page(
        facts["name"]
            .as_str()
            .filter(|name| !name.is_empty())
            .unwrap_or("A run"),
        &lead,
        body,
    ))
}
