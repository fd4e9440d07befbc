//! How the engines spent the run: the controller at work, and who held whom back.

use super::chart::{Chart, Line};
use super::plot::Axis;
use super::ranking::{Bar, bars};
use super::table;
use crate::input::wording::counted;
use crate::output::figures::Unit;
use crate::output::results::folder;
use maud::{Html, html};
use paceline_sync::control::{History, Moment};
use serde_json::Value;

pub(super) const EXPLANATION: &str = "This is about the simulator's speed, and none of it changes a result. Each engine simulates some \
    of the nodes on a thread. Step delay is a rest that the controller gives an engine which runs ahead of the others. Guard wait \
    is the time for which an engine had to stop, as another might still have sent it a message for its next step.";

const MOST_MARKED_MOVES: usize = 12;
const MOST_BARS: usize = 32;
const PARTS: [(&str, &str); 3] = [
    ("busy_s", "busy"),
    ("step_delay_s", "step delay"),
    ("guard_wait_s", "guard wait"),
];

type Seconds = fn(&Moment) -> f64;
/// Makes a line of one engine's moments.
type Points = dyn Fn(&[&Moment]) -> Vec<(f64, f64)>;

fn seconds(engine: &Value, key: &str) -> f64 {
    engine[key].as_f64().unwrap_or(0.0)
}

fn kind(engines: &[Value]) -> String {
    let busy = Vec::from_iter(engines.iter().map(|engine| seconds(engine, "busy_s")));
    let (slowest, most) =
        busy.iter().enumerate().fold(
            (0, 0.0),
            |best, (index, &busy)| if busy > best.1 { (index, busy) } else { best },
        );
    let lead = most * busy.len() as f64 / busy.iter().sum::<f64>() - 1.0;
    match engines.len() {
        0 | 1 => "One engine made the whole run.".into(),
        _ if lead > 0.1 => format!(
            "Engine {slowest} held the run back: it was busy {:.0}% longer than the mean.",
            100.0 * lead
        ),
        _ => "The engines shared the work evenly.".into(),
    }
}

pub(super) fn figures(facts: &Value) -> Vec<Html> {
    let engines = facts["engines"].as_array().map_or(&[][..], Vec::as_slice);
    let history: History = serde_json::from_value(facts["history"].clone()).unwrap_or_default();
    let bar = |(index, engine): (usize, &Value)| Bar {
        label: format!(
            "engine {index}, {}",
            counted(engine["nodes"].as_u64().unwrap_or(0), "node")
        ),
        parts: PARTS.map(|(key, _)| seconds(engine, key)).into(),
        whisker: None,
        runs: None,
        hover: PARTS
            .map(|(key, name)| format!("{name}: {}", Unit::Seconds.show(seconds(engine, key))))
            .join("\n"),
    };
    let totals = Vec::from_iter(engines.iter().enumerate().take(MOST_BARS).map(bar));
    let mut figures = vec![bars(
        "Where the wall time went",
        &Axis::linear("wall time", Unit::Seconds),
        &totals,
        &PARTS.map(|part| part.1),
        &kind(engines),
    )];

    let mut busiest = Vec::from_iter(0..engines.len());
    if engines.len() > super::chart::MOST_LINES {
        busiest.sort_by(|&a, &b| {
            seconds(&engines[b], "busy_s").total_cmp(&seconds(&engines[a], "busy_s"))
        });
    }
    let moments = |engine: usize| {
        Vec::from_iter(
            history
                .moments
                .iter()
                .filter(|moment| moment.engine == engine),
        )
    };
    let chart = |title: &str, y: Axis, points: &Points| {
        let lines = busiest
            .iter()
            .map(|&engine| Line::new(&format!("engine {engine}"), points(&moments(engine))));
        let mut chart = Chart::new(title, Axis::linear("wall time", Unit::Seconds), y, lines);
        let marks = history
            .moves
            .iter()
            .filter(|_| history.moves.len() <= MOST_MARKED_MOVES);
        chart.marks.events = marks
            .map(|step| {
                (
                    step.wall_s,
                    format!(
                        "{} moved, to {}",
                        counted(step.nodes as u64, "node"),
                        counted(step.engines as u64, "engine")
                    ),
                )
            })
            .collect();
        if !chart.marks.events.is_empty() {
            chart.note = format!("Dotted lines are moves of nodes. {}", chart.note);
        }
        chart.render()
    };
    let progress = |moments: &[&Moment]| {
        moments
            .iter()
            .map(|moment| (moment.wall_s, moment.clock_s))
            .collect()
    };
    if history.moments.len() > 2 * engines.len() {
        figures.push(chart(
            "Progress",
            Axis::linear("simulated time", Unit::Seconds),
            &progress,
        ));
    }
    let shares: [(_, Seconds); 3] = [
        ("Busy", |moment| moment.busy_s),
        ("Step delay", |moment| moment.step_delay_s),
        ("Guard wait", |moment| moment.guard_wait_s),
    ];
    let has_paused = engines.len() > 1
        || engines
            .iter()
            .any(|engine| seconds(engine, "step_delay_s") > 0.0);
    for (title, part) in shares.into_iter().filter(|_| has_paused) {
        let total = |moment: &Moment| moment.busy_s + moment.step_delay_s + moment.guard_wait_s;
        let share = move |pair: &[&Moment]| {
            Some(total(pair[1]) - total(pair[0]))
                .filter(|&all| all > 0.0)
                .map(|all| (pair[1].wall_s, (part(pair[1]) - part(pair[0])) / all))
        };
        figures.push(chart(
            title,
            Axis::linear("share of wall time", Unit::Share),
            &move |moments| moments.windows(2).filter_map(share).collect(),
        ));
    }
    let moves = history.moves.iter().map(|step| {
        let [clock, took] = [step.clock_s, step.took_s].map(|seconds| Unit::Seconds.show(seconds));
        vec![
            clock,
            Unit::Plain.show(step.nodes as f64),
            step.engines.to_string(),
            took,
        ]
    });
    if !history.moves.is_empty() {
        figures.push(html! { figure { (table(&["moves, at simulated time", "nodes", "engines after", "took"], moves, folder::RUN)) } });
    }
    figures
}
