//! Recorded series, thinned so that peaks and troughs survive.

use super::chart::{Axis, Chart, Line, MOST_LINES};
use super::{Files, number, read_rows};
use crate::output::figures::Unit;
use crate::output::results::files::uncell;
use crate::output::results::folder;
use maud::Markup;
use std::collections::BTreeMap;
use std::io;

const SLICES: f64 = 250.0;
const MOST_CHARTS: usize = 12;
/// The most lines of a chart among which those to draw are chosen.
const MOST_CANDIDATES: usize = 10_000;

/// The lowest and the highest point of each slice of time that has any.
#[derive(Default)]
struct Outline(Vec<(u32, [(f32, f32); 2])>);

impl Outline {
    fn add(&mut self, slice: u32, point: (f32, f32)) {
        match self.0.last_mut().filter(|last| last.0 >= slice) {
            Some((_, [lowest, _])) if point.1 < lowest.1 => *lowest = point,
            Some((_, [_, highest])) if point.1 >= highest.1 => *highest = point,
            Some(_) => {}
            None => self.0.push((slice, [point; 2])),
        }
    }

    fn peak(&self) -> f32 {
        self.0
            .iter()
            .map(|slice| slice.1[1].1)
            .fold(f32::MIN, f32::max)
    }

    fn points(&self) -> Vec<(f64, f64)> {
        let mut points = Vec::from_iter(
            self.0
                .iter()
                .flat_map(|&(_, [a, b])| if a.0 <= b.0 { [a, b] } else { [b, a] }),
        );
        points.dedup();
        points
            .into_iter()
            .map(|(time, value)| (time.into(), value.into()))
            .collect()
    }
}

/// The title and the axis of a series that the scenario can record.
fn built_in(series: &str) -> Option<(&'static str, &'static str)> {
    Some(match series {
        "queue_packets" => ("Queue length", "queue (packets)"),
        "utilization" => ("Link use", "utilization"),
        "goodput_bps" => ("Goodput", "goodput"),
        "cwnd_bytes" => ("Congestion window", "window"),
        "rate_bps" => ("Pacing rate", "rate"),
        "rtt_s" => ("Round-trip time", "round trip"),
        _ => return None,
    })
}

pub(super) fn figures(files: Files, end_s: f64) -> io::Result<Vec<Markup>> {
    let mut charts = Vec::<(String, BTreeMap<String, Outline>)>::new();
    let mut label = String::new();
    read_rows(files, folder::SERIES, |row| {
        let time = number(row, 0)?;
        let value = number(row, 3)?;
        let series = uncell(row.get(2)?);
        if charts.len() < MOST_CHARTS && charts.iter().all(|chart| chart.0 != series) {
            charts.push((series.to_owned(), BTreeMap::new()));
        }
        let Some((_, lines)) = charts.iter_mut().find(|chart| chart.0 == series) else {
            return Some(());
        };
        label.clear();
        label.extend(
            match (uncell(&row[1]), uncell(row.get(4).unwrap_or_default())) {
                (node, "") => [node, "", ""],
                (node, peer) if matches!(series, "queue_packets" | "utilization") => {
                    [node, " → ", peer]
                }
                (_, flow) => [flow, "", ""],
            },
        );
        if !lines.contains_key(&label) && lines.len() < MOST_CANDIDATES {
            lines.insert(label.clone(), Outline::default());
        }
        let slice = (time / end_s * SLICES).min(SLICES + 1.0) as u32;
        if let Some(line) = lines.get_mut(&label) {
            line.add(slice, (time as f32, value.clamp(-3e38, 3e38) as f32));
        }
        Some(())
    })?;
    let chart = |(series, lines): (String, BTreeMap<String, Outline>)| {
        let mut lines = Vec::from_iter(lines);
        let (title, axis) = built_in(&series).unwrap_or((&series, &series));
        if lines.len() > MOST_LINES {
            lines.sort_by_cached_key(|line| std::cmp::Reverse(line.1.peak().max(0.0).to_bits()));
        }
        let drawn = lines
            .iter()
            .take(MOST_LINES)
            .map(|(label, outline)| Line::new(label, outline.points()));
        let mut chart = Chart::new(
            title,
            Axis::linear("simulated time", Unit::Seconds),
            Axis::linear(axis, Unit::of(&series)),
            drawn,
        );
        if lines.len() > MOST_LINES {
            chart.note = format!(
                "These have the highest peaks; the others are in {}.",
                folder::SERIES
            );
        }
        chart.render()
    };
    Ok(charts.into_iter().map(chart).collect())
}
