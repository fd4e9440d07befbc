//! The page of a sweep: its figures against the swept values.

use crate::input::wording::counted;
use crate::language::axes::quantity;
use crate::output::figures::Unit;
use crate::output::report::chart::{Axis, Chart, Line, Point, colour};
use crate::output::report::ranking::{Bar, bars};
use crate::output::report::{MOST_ROWS, page, section, short, table};
use crate::study::MEANS;
use crate::study::table::{Estimate, Groups, State, Table};
use maud::{Markup, html};
use std::collections::BTreeMap;

const MOST_CHARTS: usize = 24;
const MOST_BARS: usize = 24;
const MOST_POINTS: usize = 100;
const MOST_COLUMNS: usize = 8;

/// An axis whose values are all quantities of one unit.
struct Numeric {
    index: usize,
    values: Vec<f64>,
    unit: Unit,
}

fn numeric((index, (_, labels)): (usize, &&(String, Vec<String>))) -> Option<Numeric> {
    let quantities: Vec<_> = labels
        .iter()
        .map(|label| quantity(label))
        .collect::<Option<_>>()?;
    let unit = quantities
        .iter()
        .map(|quantity| quantity.1)
        .find(|&unit| unit != Unit::Plain)
        .unwrap_or(Unit::Plain);
    let is_alike = quantities
        .iter()
        .all(|&(_, own)| own == unit || own == Unit::Plain);
    (is_alike && labels.len() > 1).then(|| Numeric {
        index,
        values: quantities.iter().map(|quantity| quantity.0).collect(),
        unit,
    })
}

type Estimates<'a> = Vec<(&'a [usize], Estimate)>;

fn against(name: &str, groups: &Groups, x: &Numeric, estimates: &Estimates) -> Markup {
    let mut lines = BTreeMap::<Vec<usize>, Vec<Point>>::new();
    for &(choices, Estimate { mean, margin, .. }) in estimates {
        let mut others = choices.to_vec();
        others[x.index] = 0;
        lines.entry(others).or_default().push(Point {
            x: x.values[choices[x.index]],
            y: mean,
            margin,
        });
    }
    let lines = lines.into_iter().map(|(others, mut points)| {
        points.sort_by(|a, b| a.x.total_cmp(&b.x));
        Line::new(
            &groups.label(&others, Some(x.index)),
            points
                .iter()
                .copied()
                .step_by(points.len().div_ceil(MOST_POINTS)),
        )
    });
    let (path, values) = groups.axes[x.index];
    let path = if values[values.len() - 1].ends_with("packets") {
        format!("{path} (packets)")
    } else {
        path.clone()
    };
    Chart {
        has_dots: true,
        ..Chart::new(
            name,
            Axis::fitted(&path, x.unit),
            Axis::linear(&last_words(name), Unit::of(name)),
            lines,
        )
    }
    .render()
}

/// A figure's name in words, without its traffic or its unit.
fn last_words(name: &str) -> String {
    let name = name
        .strip_prefix("traffic.")
        .and_then(|rest| rest.split_once('.'))
        .map_or(name, |parts| parts.1);
    let word = |word| match word {
        "jain" => "fairness",
        "fct_s" => "completion time",
        "rtt_s" => "round trip",
        _ => ["_s", "_bps", "_bytes"]
            .iter()
            .find_map(|unit| word.strip_suffix(unit))
            .unwrap_or(word),
    };
    Vec::from_iter(name.split('.').map(word))
        .join(" ")
        .replace('_', " ")
}

fn ranked(name: &str, groups: &Groups, estimates: &Estimates) -> Markup {
    let unit = Unit::of(name);
    let count = estimates.len();
    let mut estimates = estimates.clone();
    if count > MOST_COLUMNS {
        estimates.sort_by(|a, b| b.1.mean.total_cmp(&a.1.mean));
    }
    if count > MOST_BARS {
        estimates.drain(MOST_BARS / 2..count - MOST_BARS / 2);
    }
    let bar = |&(choices, Estimate { mean, margin, .. }): &(&[usize], Estimate)| Bar {
        label: groups.label(choices, None),
        parts: vec![(mean, colour(0))],
        whisker: margin.map(|margin| (mean - margin, mean + margin)),
        hover: shown(unit, mean, margin),
    };
    let note = if count > MOST_BARS {
        format!("The highest and the lowest of {count}.")
    } else {
        String::new()
    };
    bars(
        name,
        &Axis::linear(&last_words(name), unit),
        &Vec::from_iter(estimates.iter().map(bar)),
        &[],
        &note,
    )
}

fn shown(unit: Unit, mean: f64, margin: Option<f64>) -> String {
    margin
        .filter(|&margin| margin > 1e-4 * mean.abs())
        .map_or_else(
            || unit.show(mean),
            |margin| format!("{} ± {}", unit.show(mean), unit.show(margin)),
        )
}

/// With nothing swept but the seed, a figure is shown for each run.
fn by_seed(table: &Table, figure: usize) -> Markup {
    let name = &table.figures[figure];
    let seed = |choice: usize| table.axes[0].1[choice].parse().unwrap_or(choice as f64);
    let points = table
        .runs
        .iter()
        .filter_map(|run| Some((seed(run.choices[0]), (*run.figures.get(figure)?)?)));
    let line = Line::new(
        "",
        points.step_by(table.runs.len().div_ceil(4 * MOST_POINTS).max(1)),
    );
    Chart {
        has_dots: true,
        ..Chart::new(
            name,
            Axis::linear("seed", Unit::Plain),
            Axis::linear(&last_words(name), Unit::of(name)),
            [line],
        )
    }
    .render()
}

pub(crate) fn of_sweep(sweep: &Table) -> String {
    let groups = sweep.groups();
    let x = groups
        .axes
        .iter()
        .enumerate()
        .filter_map(numeric)
        .max_by_key(|axis| axis.values.len());
    let (varying, constant) = sweep.main_figures();
    let chart = |&figure: &usize| {
        let estimates = groups.estimates(figure);
        match &x {
            _ if groups.axes.is_empty() => by_seed(sweep, figure),
            Some(x) => against(&sweep.figures[figure], &groups, x, &estimates),
            None => ranked(&sweep.figures[figure], &groups, &estimates),
        }
    };
    let columns = Vec::from_iter(varying.iter().chain(&constant).take(MOST_COLUMNS).copied());
    let paths = groups.axes.iter().map(|axis| axis.0.as_str());
    let header = Vec::from_iter(
        paths.chain(
            columns
                .iter()
                .map(|&figure| sweep.figures[figure].trim_start_matches("traffic.")),
        ),
    );
    let rows = groups.members.iter().map(|(choices, runs)| {
        let cell = |&figure: &usize| {
            groups.estimate(runs, figure).map_or(String::new(), |it| {
                shown(Unit::of(&sweep.figures[figure]), it.mean, it.margin)
            })
        };
        choices
            .iter()
            .zip(&groups.axes)
            .map(|(&choice, axis)| axis.1[choice].clone())
            .chain(columns.iter().map(cell))
            .collect()
    });
    let axes = Vec::from_iter(sweep.axes.iter().map(|(path, values)| {
        format!(
            "{} of {}",
            counted(values.len() as u64, "value"),
            short(path, 80)
        )
    }));
    let intervals = if groups.axes.len() < sweep.axes.len() {
        " Intervals are Student's t at 95%, across seeds."
    } else {
        ""
    };
    let lead = format!(
        "{}: {}.{intervals}",
        counted(sweep.runs.len() as u64, "run"),
        axes.join(" × ")
    );
    let body = html! {
        @if let left @ 1.. = sweep.runs.iter().filter(|run| run.status == State::NotRun).count() {
            pre.trouble { "The sweep was interrupted with " (counted(left as u64, "run")) " to go." }
        }
        (section("Figures that vary", varying.iter().take(MOST_CHARTS).map(chart)))
        (section("Means", [table(&header, rows, MEANS)]))
        (section("Runs with trouble", sweep.troubled().take(MOST_ROWS).map(|(number, trouble, command)| html! {
            pre.trouble.wide { "Run " (number) ": " (short(trouble, 2_000)) "\n" (short(command, 2_000)) }
        })))
    };
    page(&sweep.name, &lead, body)
}
