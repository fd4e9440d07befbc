//! The traffics' and the models' figures, and their distributions.

use super::chart::{Chart, Line, MOST_LINES, Style};
use super::plot::Axis;
use super::{Files, name, read_rows, table};
use crate::output::figures::Unit;
use crate::output::results::folder;
use crate::output::{MetricValue, RunSummary};
use maud::Html;
use paceline_core::stats::Summary;
use paceline_models::results::TrafficResult;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::io;

const MOST_CHARTS: usize = 8;

pub(super) type Named<'a> = (&'a String, &'a TrafficResult);

/// The points of each CDF, by its traffic and its figure.
pub(super) type Cdfs = BTreeMap<(String, String), Vec<(f64, f64)>>;

pub(super) fn read_cdfs(files: Files) -> io::Result<Cdfs> {
    #[derive(Deserialize)]
    struct Row {
        #[serde(deserialize_with = "name")]
        traffic: String,
        #[serde(deserialize_with = "name")]
        metric: String,
        share: f64,
        value: f64,
    }
    let mut cdfs = Cdfs::new();
    read_rows(files, folder::CDF, |row: Row| {
        cdfs.entry((row.traffic, row.metric))
            .or_default()
            .push((row.value, row.share))
    })?;
    Ok(cdfs)
}

/// The traffics by name; or, if a chart cannot show them all, from the one that fared worst.
pub(super) fn in_order(summary: &RunSummary) -> Vec<Named<'_>> {
    let badness = |traffic: &TrafficResult| {
        let job = traffic
            .iteration
            .as_ref()
            .and_then(|job| Some(job.time_s?.mean / job.compute_s?.mean));
        [
            (traffic.stalled + traffic.failed) as f64,
            traffic.loss.unwrap_or(0.0),
            traffic
                .slowdown
                .map(|slowdown| slowdown.p99)
                .or(job)
                .unwrap_or(0.0),
            traffic.unfinished as f64,
            traffic
                .latency_s
                .or(traffic.rtt_s)
                .map_or(0.0, |delay| delay.p99),
        ]
        .map(f64::to_bits)
    };
    let mut traffics = Vec::from_iter(&summary.traffic);
    if traffics.len() > MOST_LINES {
        traffics.sort_by_key(|(_, traffic)| std::cmp::Reverse(badness(traffic)));
    }
    traffics
}

pub(super) fn overview(traffics: &[Named]) -> Html {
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
    let row = |&(name, traffic): &Named| {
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
    table(&header, traffics.iter().map(row), folder::SUMMARY)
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

pub(super) fn charts(traffics: &[Named], cdfs: &Cdfs) -> Vec<Html> {
    type Of = fn(&TrafficResult) -> Option<Summary>;
    let kinds: [(_, _, _, _, Of); 3] = [
        (
            "Completion time",
            "fct_s",
            "completion time",
            "flows",
            |traffic| {
                let is_of_transfers =
                    !traffic.slowdown_by_size.is_empty() || traffic.slowdown.is_some();
                traffic.fct_s.filter(|_| is_of_transfers)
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
        let lines = traffics
            .iter()
            .enumerate()
            .filter_map(|(index, (name, traffic))| {
                let mut line = cdf(cdfs, (name, figure), of(traffic)?);
                line.colour = (traffics.len() <= MOST_LINES).then_some(index);
                Some(line)
            });
        Chart::new(
            title,
            Axis::fitted(axis, Unit::Seconds),
            Axis::linear(&format!("share of {samples}"), Unit::Share),
            lines,
        )
        .render()
    };
    let by_size = |&(name, traffic): &Named| {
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
        chart.in_style(Style::Dots).render()
    };
    let (mixed, alike): (Vec<&Named>, Vec<_>) = traffics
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

pub(super) fn metrics(summary: &RunSummary, cdfs: &Cdfs) -> Vec<Html> {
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
    // A time series has none, and is drawn over time.
    let has_curve = |name: &String| cdfs.contains_key(&(String::new(), name.clone()));
    let charts = summary
        .metrics
        .iter()
        .filter_map(|(name, metric)| match *metric {
            MetricValue::Distribution(it) if it.min < it.max && has_curve(name) => Some(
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
