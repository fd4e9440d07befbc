//! The history that every run keeps: its traffics and its worst ports over time.

use super::chart::{Chart, Line, MOST_LINES, Style};
use super::links::{Links, Respect};
use super::plot::{Axis, COLOURS, Marks, Plot, plain};
use super::short;
use super::traffic::Named;
use super::{Files, name, read_rows};
use crate::output::figures::Unit;
use crate::output::link_labels::direction_label;
use crate::output::results::folder;
use maud::Html;
use serde::Deserialize;
use serde_json::json;
use std::collections::BTreeMap;
use std::io;

const MOST_PORTS: usize = 4;

#[derive(Deserialize)]
struct TrafficRow {
    start_s: f64,
    end_s: f64,
    #[serde(deserialize_with = "name")]
    traffic: String,
    goodput_bps: f64,
    latency_max_s: Option<f64>,
    rtt_max_s: Option<f64>,
}

#[derive(Deserialize)]
struct PortRow {
    start_s: f64,
    end_s: f64,
    #[serde(deserialize_with = "name")]
    from: String,
    #[serde(deserialize_with = "name")]
    to: String,
    #[serde(deserialize_with = "name")]
    link: String,
    utilization: f64,
    queue_max_packets: f64,
    queue_bytes: f64,
    drops: f64,
    marks: f64,
    paused_s: f64,
}

/// The points of steps, from the start, the end and the value of each interval. There are none if all values are zero.
fn steps(intervals: impl DoubleEndedIterator<Item = (f64, f64, f64)> + Clone) -> Vec<(f64, f64)> {
    let last = intervals
        .clone()
        .next_back()
        .map(|(_, end, value)| (end, value));
    let points = Vec::from_iter(
        intervals
            .map(|(start, _, value)| (start, value))
            .chain(last),
    );
    if points.iter().all(|point| point.1 == 0.0) {
        Vec::new()
    } else {
        points
    }
}

fn traffic_charts(files: Files, traffics: &[Named], marks: &Marks) -> io::Result<Vec<Html>> {
    let shown = &traffics[..traffics.len().min(MOST_LINES)];
    let mut rows = BTreeMap::from_iter(shown.iter().map(|named| (named.0, Vec::new())));
    read_rows(files, folder::TRAFFIC_HISTORY, |row: TrafficRow| {
        if let Some(rows) = rows.get_mut(&row.traffic) {
            rows.push(row);
        }
    })?;
    let Some(first) = rows.values().flatten().next() else {
        return Ok(Vec::new());
    };
    let width = Unit::Seconds.show(first.end_s - first.start_s);
    let choice = match traffics.len() {
        ..=MOST_LINES => String::new(),
        count => format!(" These are the {MOST_LINES} worst of {count} traffics."),
    };
    let chart =
        |title: &str, axis: Axis, note: String, line: &dyn Fn(&str, &[TrafficRow]) -> Line| {
            let lines = shown.iter().enumerate().map(|(index, (name, _))| {
                let mut line = line(name, &rows[name]);
                line.colour = Some(index);
                line
            });
            Chart::new(title, Axis::simulated_time(), axis, lines)
                .marked(marks)
                .noted(&(note + &choice))
        };
    let goodput = chart(
        "Goodput",
        Axis::linear("goodput", Unit::BitsASecond),
        format!("The mean of each {width}."),
        &|name, rows| {
            Line::new(
                name,
                steps(
                    rows.iter()
                        .map(|row| (row.start_s, row.end_s, row.goodput_bps)),
                ),
            )
        },
    );
    let note = format!("The longest of each {width}. A gap is a time in which none was measured.");
    let mut delay = chart(
        "Delay",
        Axis::spanning("delay", Unit::Seconds),
        note,
        &|name, rows| {
            let has_latencies = rows.iter().any(|row| row.latency_max_s.is_some());
            let of = |row: &TrafficRow| {
                if has_latencies {
                    row.latency_max_s
                } else {
                    row.rtt_max_s
                }
            };
            let points = rows
                .iter()
                .filter_map(|row| Some((f64::midpoint(row.start_s, row.end_s), of(row)?)));
            Line::new(
                &format!(
                    "{name}, {}",
                    if has_latencies {
                        "latency"
                    } else {
                        "round trip"
                    }
                ),
                points,
            )
            .with_gaps(0.0)
        },
    );
    delay.until = rows.values().flatten().last().map(|row| row.end_s);
    Ok(vec![
        goodput.in_style(Style::Steps).render(),
        delay.render(),
    ])
}

/// One chart of the ports that were worst in a respect.
struct PortChart {
    title: &'static str,
    axis: (&'static str, Unit),
    respect: Respect,
    /// What the value of an interval is, as the start of a sentence.
    meaning: &'static str,
    value: fn(&PortRow) -> f64,
}

const PORT_CHARTS: [PortChart; 6] = [
    PortChart {
        title: "Queues with the longest waits",
        axis: ("queue (packets)", Unit::Plain),
        respect: Respect::Queueing,
        meaning: "The peak of",
        value: |row| row.queue_max_packets,
    },
    PortChart {
        title: "The same queues in bytes",
        axis: ("queue", Unit::Bytes),
        respect: Respect::Queueing,
        meaning: "The length at the end of",
        value: |row| row.queue_bytes,
    },
    PortChart {
        title: "The most paused ports",
        axis: ("time paused", Unit::Share),
        respect: Respect::Pauses,
        meaning: "The share of",
        value: |row| row.paused_s / (row.end_s - row.start_s),
    },
    PortChart {
        title: "Drops",
        axis: ("packets dropped", Unit::Plain),
        respect: Respect::Drops,
        meaning: "The count in",
        value: |row| row.drops,
    },
    PortChart {
        title: "ECN marks",
        axis: ("packets marked", Unit::Plain),
        respect: Respect::Marks,
        meaning: "The count in",
        value: |row| row.marks,
    },
    PortChart {
        title: "The busiest links",
        axis: ("utilization", Unit::Share),
        respect: Respect::Load,
        meaning: "The mean of",
        value: |row| row.utilization,
    },
];

/// A band of colour for each link's use, as several lines that swing from idle to full cannot be told apart.
fn bands(title: &str, ports: &[(&String, &Vec<PortRow>)], marks: &Marks, note: String) -> Html {
    let rows = ports[0].1;
    let ends = rows.iter().map(|row| row.end_s);
    let edges = Vec::from_iter([rows[0].start_s].into_iter().chain(ends));
    let scale = Axis::simulated_time().scale(edges.iter().copied());
    let percent = |row: &PortRow| (100.0 * row.utilization).round();
    let trace = json!({
        "type": "heatmap", "zmin": 0, "zmax": 100, "ygap": 4,
        "x": Vec::from_iter(edges.iter().map(|&edge| scale.of(edge))),
        "y": Vec::from_iter(ports.iter().map(|port| plain(&short(port.0, 30)))),
        "z": Vec::from_iter(ports.iter().map(|port| Vec::from_iter(port.1.iter().map(percent)))),
        "colorscale": [[0, "#f1f4f8"], [1, COLOURS[0]]],
        "colorbar": {"thickness": 10, "outlinewidth": 0, "ticksuffix": "%"},
        "hovertemplate": format!("%{{y}}<br>{}<br>used: %{{z}}%<extra></extra>", scale.template("x")),
    });
    let mut layout = json!({
        "xaxis": scale.layout(),
        "yaxis": {"type": "category", "autorange": "reversed", "automargin": true, "showgrid": false},
    });
    marks.draw(&scale, &mut layout);
    let plot = Plot {
        title: title.to_owned(),
        traces: vec![trace],
        layout,
        height: 280,
        is_wide: false,
        note,
    };
    plot.render()
}

fn port_charts(files: Files, links: &Links, marks: &Marks) -> io::Result<Vec<Html>> {
    let mut ports = BTreeMap::<String, Vec<PortRow>>::new();
    read_rows(files, folder::PORT_HISTORY, |row: PortRow| {
        ports
            .entry(direction_label(&row.from, &row.to, &row.link))
            .or_default()
            .push(row)
    })?;
    let Some(first) = ports.values().flatten().next() else {
        return Ok(Vec::new());
    };
    let width = Unit::Seconds.show(first.end_s - first.start_s);
    let chart = |kind: &PortChart| {
        let kept = links
            .ranked(kind.respect)
            .filter_map(|direction| ports.get_key_value(&direction.label()));
        let kept = Vec::from_iter(kept.take(MOST_PORTS));
        let note = format!("{} each {width}.", kind.meaning);
        let is_busy = |(_, rows): &&(_, &Vec<PortRow>)| rows.iter().any(|it| it.utilization > 0.2);
        if kind.respect == Respect::Load && kept.iter().filter(is_busy).count() > 2 {
            return bands(kind.title, &kept, marks, note);
        }
        let lines = kept.into_iter().map(|(label, rows)| {
            Line::new(
                label,
                steps(
                    rows.iter()
                        .map(|row| (row.start_s, row.end_s, (kind.value)(row))),
                ),
            )
        });
        let chart = Chart::new(
            kind.title,
            Axis::simulated_time(),
            Axis::linear(kind.axis.0, kind.axis.1),
            lines,
        );
        chart
            .in_style(Style::Steps)
            .marked(marks)
            .noted(&note)
            .render()
    };
    Ok(PORT_CHARTS.iter().map(chart).collect())
}

pub(super) fn figures(
    files: Files,
    traffics: &[Named],
    links: &Links,
    marks: &Marks,
) -> io::Result<Vec<Html>> {
    let mut figures = traffic_charts(files, traffics, marks)?;
    figures.extend(port_charts(files, links, marks)?);
    Ok(figures)
}
