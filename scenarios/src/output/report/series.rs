//! Recorded series, thinned so that peaks, troughs and gaps survive.

use super::chart::{Chart, Line, MOST_LINES, Style};
use super::plot::{Axis, Marks};
use super::{Files, name, read_rows};
use crate::output::figures::Unit;
use crate::output::link_labels::direction_label;
use crate::output::results::folder;
use maud::{Html, html};
use serde::Deserialize;
use std::collections::BTreeMap;
use std::io;

const SLICES: f64 = 500.0;
const MOST_CHARTS: usize = 16;
/// A model that plots no more than this tells of events, and a line between them would show values that it never had.
const FEW_POINTS: usize = 20;

#[derive(Deserialize)]
struct Row {
    time_s: f64,
    #[serde(deserialize_with = "name")]
    node: String,
    #[serde(deserialize_with = "name")]
    series: String,
    value: f64,
    #[serde(default, deserialize_with = "name")]
    subject: String,
    #[serde(default, deserialize_with = "name")]
    link: String,
}

fn paused_class(series: &str) -> Option<&str> {
    series.strip_prefix("paused_class_")
}

impl Row {
    /// The names of its series and of its line.
    fn into_names(self) -> (String, String) {
        let is_of_link = matches!(&*self.series, "queue_packets" | "utilization")
            || paused_class(&self.series).is_some();
        let line = match &*self.subject {
            "" => self.node,
            peer if is_of_link => direction_label(&self.node, peer, &self.link),
            _ => self.subject,
        };
        (self.series, line)
    }
}

/// What the first reading of the file finds of a series.
struct Survey {
    first_s: f64,
    last_s: f64,
    peaks: BTreeMap<String, f64>,
}

impl Survey {
    fn slice_s(&self) -> f64 {
        (self.last_s - self.first_s) / SLICES
    }

    /// The lines to draw.
    fn highest(&self) -> impl Iterator<Item = &String> {
        let mut lines = Vec::from_iter(&self.peaks);
        lines.sort_by(|a, b| b.1.total_cmp(a.1));
        lines.into_iter().take(MOST_LINES).map(|line| line.0)
    }
}

/// The lowest, the highest and the last point of each slice of time that has any.
#[derive(Default)]
struct Outline(Vec<(u32, [(f64, f64); 3])>);

impl Outline {
    fn add(&mut self, slice: u32, point: (f64, f64)) {
        let Some((_, [lowest, highest, last])) = self.0.last_mut().filter(|last| last.0 >= slice)
        else {
            return self.0.push((slice, [point; 3]));
        };
        if point.1 < lowest.1 {
            *lowest = point;
        }
        if point.1 > highest.1 {
            *highest = point;
        }
        *last = point;
    }

    fn points(&self) -> Vec<(f64, f64)> {
        let mut points = Vec::from_iter(self.0.iter().flat_map(|slice| slice.1));
        points.sort_by(|a, b| a.0.total_cmp(&b.0));
        points.dedup();
        points
    }
}

fn chart(series: &str, survey: &Survey, outlines: &BTreeMap<String, Outline>) -> Chart {
    let pauses = paused_class(series).map(|class| format!("Pauses of class {class}"));
    let is_sparse = |outline: &Outline| outline.0.len() <= FEW_POINTS;
    let (title, axis, style) = match (series, &pauses) {
        ("queue_packets", _) => ("Queue length", "queue (packets)", Style::Lines),
        ("utilization", _) => ("Link use", "utilization", Style::Lines),
        ("goodput_bps", _) => ("Goodput", "goodput", Style::Lines),
        ("cwnd_bytes", _) => ("Congestion window", "window", Style::Steps),
        ("rate_bps", _) => ("Pacing rate", "rate", Style::Steps),
        ("rtt_s", _) => ("Round-trip time", "round trip", Style::Lines),
        (_, Some(title)) => (title.as_str(), "paused", Style::Steps),
        _ if outlines.values().all(is_sparse) => (series, series, Style::Points),
        _ => (series, series, Style::Lines),
    };
    // These have a row at each end of a time in which nothing changes.
    let is_unbroken =
        style == Style::Steps || matches!(series, "queue_packets" | "utilization" | "goodput_bps");
    let lines = outlines.iter().map(
        |(label, outline)| match Line::new(label, outline.points()) {
            line if is_unbroken => line,
            line => line.with_gaps(2.0 * survey.slice_s()),
        },
    );
    let note = match survey.peaks.len() {
        ..=MOST_LINES => String::new(),
        count => format!(
            "These have the highest peaks of the {count} in {}.",
            folder::SERIES
        ),
    };
    Chart::new(
        title,
        Axis::simulated_time(),
        Axis::linear(axis, Unit::of(series)),
        lines,
    )
    .in_style(style)
    .noted(&note)
}

/// The file is read twice, so that its memory does not grow with it.
pub(super) fn figures(files: Files, marks: &Marks) -> io::Result<Vec<Html>> {
    let mut surveys = BTreeMap::<String, Survey>::new();
    read_rows(files, folder::SERIES, |row: Row| {
        let Row { time_s, value, .. } = row;
        let (series, line) = row.into_names();
        let survey = surveys.entry(series).or_insert(Survey {
            first_s: time_s,
            last_s: time_s,
            peaks: BTreeMap::new(),
        });
        survey.last_s = survey.last_s.max(time_s);
        let peak = survey.peaks.entry(line).or_insert(value);
        *peak = peak.max(value);
    })?;
    let empty = |survey: &Survey| {
        BTreeMap::from_iter(
            survey
                .highest()
                .map(|line| (line.clone(), Outline::default())),
        )
    };
    let mut drawn = BTreeMap::from_iter(
        surveys
            .iter()
            .take(MOST_CHARTS)
            .map(|(series, survey)| (series, (survey, empty(survey)))),
    );
    read_rows(files, folder::SERIES, |row: Row| {
        let point = (row.time_s, row.value);
        let (series, line) = row.into_names();
        if let Some((survey, outlines)) = drawn.get_mut(&series)
            && let Some(outline) = outlines.get_mut(&line)
        {
            outline.add(
                ((point.0 - survey.first_s) / survey.slice_s()) as u32,
                point,
            );
        }
    })?;
    let charts = drawn
        .iter()
        .map(|(series, (survey, outlines))| chart(series, survey, outlines).marked(marks).render());
    let rest = html! { @if surveys.len() > MOST_CHARTS { p.note { (surveys.len() - MOST_CHARTS) " more series are in " (folder::SERIES) "." } } };
    Ok(charts.chain([rest]).collect())
}
