//! Where the time of jobs and collectives went.

use super::plot::{Axis, COLOURS, Marks, Plot};
use super::ranking::{Bar, bars};
use super::traffic::Named;
use super::{Files, name, read_rows};
use crate::output::figures::Unit;
use crate::output::results::folder;
use maud::Html;
use paceline_models::results::{CollectiveResult, IterationResult};
use serde::Deserialize;
use serde_json::json;
use std::collections::{BTreeMap, BTreeSet};
use std::io;

const MOST_TIMELINES: usize = 4;
const MOST_BARS: usize = 12;

#[derive(Deserialize)]
struct Row {
    start_s: f64,
    end_s: f64,
    #[serde(deserialize_with = "name")]
    traffic: String,
    rank: u32,
    compute: f64,
    exposed: f64,
}

pub(super) fn slowest_first<'a>(traffics: &[Named<'a>]) -> Vec<Named<'a>> {
    let mut jobs = Vec::from_iter(
        traffics
            .iter()
            .copied()
            .filter(|named| named.1.mean_time_s().is_some()),
    );
    jobs.sort_by_key(|job| std::cmp::Reverse(job.1.mean_time_s().map(f64::to_bits)));
    jobs
}

fn iteration_sentence(name: &str, job: &IterationResult) -> Option<String> {
    let [time, compute, exposed] =
        [job.time_s?, job.compute_s?, job.exposed_s?].map(|time| Unit::Seconds.show(time.mean));
    let kinds = job
        .exposed_by_kind
        .iter()
        .filter(|_| job.exposed_by_kind.len() > 1);
    let most = kinds.max_by(|a, b| a.1.mean.total_cmp(&b.1.mean));
    let most = most.map_or(String::new(), |(kind, _)| {
        format!(", mostly for “{}”", kind.trim_end_matches("_s"))
    });
    Some(format!(
        "An iteration of {name} took {time}. The mean rank computed for {compute} and waited {exposed} for communication{most}."
    ))
}

fn collective_sentence(name: &str, collective: &CollectiveResult) -> Option<String> {
    let times = collective.time_s?;
    let repeats = if times.count > 1 {
        format!(" on average in {} repeats", times.count)
    } else {
        String::new()
    };
    let bandwidth = Unit::BitsASecond.show(collective.bus_bandwidth_bps?);
    Some(format!(
        "The collective {name} took {}{repeats}, a bus bandwidth of {bandwidth}.",
        Unit::Seconds.show(times.mean)
    ))
}

pub(super) fn sentence(&(name, traffic): &Named) -> String {
    let of_iterations = traffic
        .iteration
        .as_ref()
        .and_then(|job| iteration_sentence(name, job));
    let of_repeats = || collective_sentence(name, traffic.collective.as_ref()?);
    let sentence = of_iterations
        .or_else(of_repeats)
        .unwrap_or_else(|| format!("No iteration of {name} ended in the time that was measured."));
    let ending = match traffic.unfinished {
        0 => "",
        _ if traffic.stalled + traffic.failed > 0 => " It stalled before its end.",
        _ => " The run ended before it did.",
    };
    sentence + ending
}

fn breakdown(jobs: &[Named]) -> Html {
    let iterations = jobs
        .iter()
        .filter_map(|&(name, traffic)| Some((name, traffic.iteration.as_ref()?)));
    let iterations = Vec::from_iter(iterations.take(MOST_BARS));
    let kinds = BTreeSet::from_iter(
        iterations
            .iter()
            .flat_map(|(_, job)| job.exposed_by_kind.keys()),
    );
    let names = Vec::from_iter(
        ["compute"]
            .into_iter()
            .chain(kinds.iter().map(|kind| kind.trim_end_matches("_s"))),
    );
    let bar = |&(name, job): &(&String, &IterationResult)| {
        let exposed = kinds
            .iter()
            .map(|&kind| job.exposed_by_kind.get(kind).map_or(0.0, |time| time.mean));
        let parts = Vec::from_iter([job.compute_s?.mean].into_iter().chain(exposed));
        let hover = names
            .iter()
            .zip(&parts)
            .map(|(name, &time)| format!("{name}: {}", Unit::Seconds.show(time)));
        Some(Bar {
            label: name.clone(),
            hover: Vec::from_iter(hover).join("\n"),
            parts,
            ..Bar::default()
        })
    };
    let shown = Vec::from_iter(iterations.iter().filter_map(bar));
    let note = "Each kind of communication counts only while no compute hides it.";
    bars(
        "The mean rank's iteration",
        &Axis::linear("time", Unit::Seconds),
        &shown,
        &names,
        note,
    )
}

/// The rows are those of one job, rank by rank.
fn timeline(name: &str, rows: &[Row], marks: &Marks) -> Html {
    let ranks = Vec::from_iter(rows.chunk_by(|a, b| a.rank == b.rank));
    let edges = Vec::from_iter(
        [rows[0].start_s]
            .into_iter()
            .chain(ranks[0].iter().map(|row| row.end_s)),
    );
    let scale = Axis::simulated_time().scale(edges.iter().copied());
    let waiting = |row: &Row| (100.0 * row.exposed / (row.compute + row.exposed)).round();
    let trace = json!({
        "type": "heatmap", "zmin": 0, "zmax": 100, "hoverongaps": false, "ygap": u8::from(ranks.len() <= 64),
        "x": Vec::from_iter(edges.iter().map(|&edge| scale.of(edge))),
        "y": Vec::from_iter(ranks.iter().map(|rows| rows[0].rank)),
        "z": Vec::from_iter(ranks.iter().map(|rows| Vec::from_iter(rows.iter().map(waiting)))),
        "colorscale": [[0, COLOURS[0]], [0.5, "#d9d4c7"], [1, COLOURS[1]]],
        "colorbar": {"thickness": 10, "outlinewidth": 0, "tickvals": [0, 50, 100], "ticktext": ["computes", "half", "waits"]},
        "hovertemplate": format!("rank %{{y}}<br>{}<br>waits for communication: %{{z}}%<extra></extra>", scale.template("x")),
    });
    let mut layout = json!({
        "xaxis": scale.layout(),
        "yaxis": {"title": {"text": "rank"}, "autorange": "reversed", "automargin": true, "showgrid": false, "zeroline": false, "tickformat": "d"},
    });
    marks.draw(&scale, &mut layout);
    let note = match ranks.get(1).map(|second| second[0].rank) {
        Some(stride @ 2..) => {
            format!("One rank in {stride} is shown. White is before its start or after its end.")
        }
        _ => "White is before a rank's start or after its end.".into(),
    };
    let height = (70 + 9 * ranks.len()).clamp(160, 460);
    Plot {
        title: format!("Compute and communication of {name}"),
        traces: vec![trace],
        layout,
        height,
        is_wide: true,
        note,
    }
    .render()
}

pub(super) fn figures(files: Files, traffics: &[Named], marks: &Marks) -> io::Result<Vec<Html>> {
    let jobs = slowest_first(traffics);
    let mut shown = BTreeMap::from_iter(
        jobs.iter()
            .take(MOST_TIMELINES)
            .map(|job| (job.0, Vec::new())),
    );
    read_rows(files, folder::RANK_HISTORY, |row: Row| {
        if let Some(rows) = shown.get_mut(&row.traffic) {
            rows.push(row);
        }
    })?;
    let recorded = jobs
        .iter()
        .filter_map(|job| Some((job.0, shown.get(job.0).filter(|rows| !rows.is_empty())?)));
    Ok(recorded
        .map(|(name, rows)| timeline(name, rows, marks))
        .chain([breakdown(&jobs)])
        .collect())
}
