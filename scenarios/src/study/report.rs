//! The page of a sweep: its figures against the swept values.

use crate::input::wording::counted;
use crate::output::figures::Unit;
use crate::output::report::chart::{Chart, Line, MOST_STYLES, Point, Style};
use crate::output::report::plot::{Axis, data};
use crate::output::report::ranking::{Bar, bars};
use crate::output::report::{MOST_ROWS, Page, section, short, table};
use crate::output::results::folder::REPORT;
use crate::study::axis::Quantities;
use crate::study::table::{Estimate, Groups, OFFERED_LOAD, Row, State, Table};
use crate::study::{MEANS, RUN_FOLDERS};
use maud::{Html, html};
use serde_json::{Value, json};
use std::collections::BTreeMap;

const MOST_CHARTS: usize = 24;
const MOST_BARS: usize = 24;
/// The most runs whose commands one point shows.
const MOST_COMMANDS: usize = 10;

/// The mean of one figure for one setting.
#[derive(Clone, Copy)]
struct Mean<'a> {
    /// The setting's index among all, and its value on each axis.
    index: usize,
    choices: &'a [usize],
    estimate: Estimate,
    /// The link that its runs load most, if that is what the figure is of.
    link: Option<&'a str>,
}

impl Mean<'_> {
    fn remark(&self, unit: Unit) -> String {
        let link = self
            .link
            .map_or(String::new(), |link| format!(", on {link}"));
        format!(
            "{} from {}{link}",
            shown(unit, self.estimate),
            counted(self.estimate.runs as u64, "run")
        )
    }
}

fn shown(unit: Unit, Estimate { mean, margin, .. }: Estimate) -> String {
    match margin.filter(|&margin| margin > 1e-4 * mean.abs()) {
        Some(margin) => format!("{} ± {}", unit.show(mean), unit.show(margin)),
        None => unit.show(mean),
    }
}

fn means<'a>(sweep: &Table, groups: &'a Groups, figure: usize) -> Vec<Mean<'a>> {
    let settings = groups.members.iter().enumerate();
    let means = settings.filter_map(|(index, (choices, runs))| {
        let link = groups
            .most_loaded(runs.iter().copied())
            .filter(|_| sweep.figures[figure] == OFFERED_LOAD);
        Some(Mean {
            index,
            choices,
            estimate: groups.estimate(runs, figure)?,
            link,
        })
    });
    means.collect()
}

/// Says so if some settings lack a figure, or some runs of them do.
fn gaps_note(groups: &Groups, means: &[Mean]) -> String {
    let absent = groups.members.len() - means.len();
    let thinner = means
        .iter()
        .filter(|mean| mean.estimate.runs < groups.members[mean.choices].len())
        .count();
    let mut note = String::new();
    if absent > 0 {
        note += &format!(
            "No run has this figure for {}. ",
            counted(absent as u64, "setting")
        );
    }
    if thinner > 0 {
        note += &format!(
            "Some runs lack it for {}, whose means are of the others. ",
            counted(thinner as u64, "setting")
        );
    }
    note
}

fn against(name: &str, groups: &Groups, (axis, x): &(usize, Quantities), means: &[Mean]) -> Html {
    let mut lines = BTreeMap::<Vec<usize>, Vec<Point>>::new();
    for mean in means {
        let mut others = mean.choices.to_vec();
        others[*axis] = 0;
        lines.entry(others).or_default().push(Point {
            x: x.values[mean.choices[*axis]],
            y: mean.estimate.mean,
            margin: mean.estimate.margin,
            remark: mean.remark(Unit::of(name)),
            runs: Some(mean.index),
        });
    }
    let lines = lines.into_iter().map(|(others, mut points)| {
        points.sort_by(|a, b| a.x.total_cmp(&b.x));
        Line::new(&groups.label(&others, Some(*axis)), points)
    });
    let path = &groups.axes[*axis].0;
    let title = x
        .counted_in
        .map_or(path.clone(), |unit| format!("{path} ({unit})"));
    let axes = (
        Axis::fitted(&title, x.unit),
        Axis::linear(&last_words(name), Unit::of(name)),
    );
    Chart::of_at_most(MOST_STYLES, name, axes, lines)
        .in_style(Style::Dots)
        .noted(&gaps_note(groups, means))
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

fn ranked(name: &str, groups: &Groups, means: &[Mean]) -> Html {
    let unit = Unit::of(name);
    let mut note = gaps_note(groups, means);
    let count = means.len();
    let mut means = means.to_vec();
    if count > MOST_BARS / 2 {
        means.sort_by(|a, b| b.estimate.mean.total_cmp(&a.estimate.mean));
    }
    if count > MOST_BARS {
        means.drain(MOST_BARS * 3 / 4..count - MOST_BARS / 4);
        note += &format!(
            "The {} highest and the {} lowest of {count}.",
            MOST_BARS * 3 / 4,
            MOST_BARS / 4
        );
    }
    let bar = |mean: &Mean| Bar {
        label: groups.label(mean.choices, None),
        parts: vec![mean.estimate.mean],
        whisker: mean
            .estimate
            .margin
            .map(|margin| (mean.estimate.mean - margin, mean.estimate.mean + margin)),
        hover: mean.remark(unit),
        runs: Some(mean.index),
    };
    bars(
        name,
        &Axis::linear(&last_words(name), unit),
        &Vec::from_iter(means.iter().map(bar)),
        &[],
        &note,
    )
}

/// With nothing swept but the seed, a figure is shown for each run.
fn by_seed(table: &Table, figure: usize) -> Html {
    let name = &table.figures[figure];
    let unit = Unit::of(name);
    let seed = |choice: usize| table.axes[0].1[choice].parse().unwrap_or(choice as f64);
    let points = table.runs.iter().enumerate().filter_map(|(index, run)| {
        let y = (*run.figures.get(figure)?)?;
        Some(Point {
            x: seed(run.choices[0]),
            y,
            margin: None,
            remark: unit.show(y),
            runs: Some(index),
        })
    });
    let chart = Chart::new(
        name,
        Axis::linear("seed", Unit::Plain),
        Axis::linear(&last_words(name), unit),
        [Line::new("", points)],
    );
    chart.in_style(Style::Dots).render()
}

/// The commands and the reports of the runs behind each point.
fn runs_of_points(sweep: &Table, groups: &Groups) -> Html {
    let describe = |run: &Row| {
        let is_plain = |name: &&String| {
            name.chars()
                .all(|c| c.is_alphanumeric() || "-_".contains(c))
        };
        let report = run
            .folder
            .as_ref()
            .filter(is_plain)
            .map(|name| format!("{RUN_FOLDERS}/{name}/{REPORT}"));
        json!({"command": run.command.as_deref().unwrap_or_default(), "report": report})
    };
    let lists: Value = match groups.axes.is_empty() {
        true => sweep
            .runs
            .iter()
            .map(|run| json!([describe(run)]))
            .collect(),
        false => groups
            .members
            .values()
            .map(|runs| Value::from_iter(runs.iter().take(MOST_COMMANDS).map(|run| describe(run))))
            .collect(),
    };
    data("runs", &lists)
}

fn means_table(sweep: &Table, groups: &Groups, figures: &[usize]) -> Html {
    let paths = groups.axes.iter().map(|axis| axis.0.as_str());
    let names = figures
        .iter()
        .map(|&figure| sweep.figures[figure].trim_start_matches("traffic."));
    let header = Vec::from_iter(
        paths
            .chain(["runs"])
            .chain(names)
            .chain(["most loaded link"]),
    );
    let mut members = Vec::from_iter(&groups.members);
    if let Some(&first) = figures.first().filter(|_| members.len() > MOST_ROWS) {
        let mean = |runs| {
            groups
                .estimate(runs, first)
                .map_or(f64::INFINITY, |estimate| estimate.mean)
        };
        members.sort_by(|a, b| mean(b.1).total_cmp(&mean(a.1)));
    }
    let rows = members.into_iter().map(|(choices, runs)| {
        let cell = |&figure: &usize| match groups.estimate(runs, figure) {
            Some(estimate) if estimate.runs < runs.len() => format!(
                "{} (of {})",
                shown(Unit::of(&sweep.figures[figure]), estimate),
                estimate.runs
            ),
            Some(estimate) => shown(Unit::of(&sweep.figures[figure]), estimate),
            None => "none".into(),
        };
        let values = choices
            .iter()
            .zip(&groups.axes)
            .map(|(&choice, axis)| axis.1[choice].clone());
        let link = groups
            .most_loaded(runs.iter().copied())
            .unwrap_or_default()
            .to_owned();
        values
            .chain([runs.len().to_string()])
            .chain(figures.iter().map(cell))
            .chain([link])
            .collect()
    });
    table(&header, rows, MEANS)
}

fn lead(sweep: &Table, groups: &Groups) -> String {
    let axes = sweep.axes.iter().map(|(path, values)| {
        format!(
            "{} of {}",
            counted(values.len() as u64, "value"),
            short(path, 80)
        )
    });
    let intervals = match groups.members.values().any(|runs| runs.len() > 1) {
        true => " Intervals are Student's t at 95%, across seeds.",
        false => "",
    };
    format!(
        "{}: {}.{intervals}",
        counted(sweep.runs.len() as u64, "run"),
        Vec::from_iter(axes).join(" × ")
    )
}

pub(crate) fn of_sweep(sweep: &Table) -> Page {
    let groups = sweep.groups();
    let numeric = groups
        .axes
        .iter()
        .enumerate()
        .filter_map(|(index, axis)| Some((index, Quantities::of(&axis.1)?)));
    let x = numeric
        .filter(|axis| axis.1.values.len() > 1)
        .max_by_key(|axis| axis.1.values.len());
    let x = x.filter(|axis| groups.members.len() / axis.1.values.len() <= MOST_STYLES);
    let (varying, constant) = sweep.main_figures();
    let chart = |&figure: &usize| match &x {
        _ if groups.axes.is_empty() => by_seed(sweep, figure),
        Some(x) => against(
            &sweep.figures[figure],
            &groups,
            x,
            &means(sweep, &groups, figure),
        ),
        None => ranked(
            &sweep.figures[figure],
            &groups,
            &means(sweep, &groups, figure),
        ),
    };
    let mut charts_note = "A click on a point or a bar shows the commands of its runs, and leads to their reports if they were kept.".to_owned();
    if varying.len() > MOST_CHARTS {
        charts_note += &format!(
            " The table of means has {} more figures.",
            varying.len() - MOST_CHARTS
        );
    }
    let same = constant.iter().filter_map(|&figure| {
        let value = sweep
            .runs
            .iter()
            .find_map(|run| *run.figures.get(figure)?)?;
        let name = &sweep.figures[figure];
        Some(vec![name.clone(), Unit::of(name).show(value)])
    });
    let extremes = Vec::from_iter(sweep.extremes().take(MOST_CHARTS / 4));
    let body = html! {
        @if let left @ 1.. = sweep.runs.iter().filter(|run| run.status == State::NotRun).count() {
            pre.trouble { "The sweep was interrupted with " (counted(left as u64, "run")) " to go." }
        }
        (section("Findings", "", [html! { @if !extremes.is_empty() { ul.findings.wide { @for line in &extremes { li { (short(line, 600)) } } } } }]))
        (section("Runs with trouble", "", sweep.troubled().take(MOST_ROWS).map(|(number, trouble, command)| html! {
            pre.trouble.wide { "Run " (number) ": " (short(trouble, 2_000)) @if let Some(command) = command { "\n" (short(command, 2_000)) } }
        })))
        (section("Figures that vary", &charts_note, varying.iter().take(MOST_CHARTS).map(chart)))
        (section("Means", "", [means_table(sweep, &groups, &varying), table(&["the same in every run that has it", "value"], same, MEANS)]))
        (runs_of_points(sweep, &groups))
    };
    let title = match sweep.sets.join(", ") {
        sets if sets.is_empty() => sweep.name.clone(),
        sets => format!("{} with {}", sweep.name, short(&sets, 300)),
    };
    Page {
        title,
        lead: lead(sweep, &groups),
        body,
    }
}
