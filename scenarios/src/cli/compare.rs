//! `sim compare`.

use super::exit::{Failure, print};
use crate::input::wording::aligned;
use crate::input::wording::counted;
use crate::output::figures::{Unit, is_count, is_headline};
use crate::output::results::files::write_json;
use crate::output::results::stored::read_run;
use clap::Args;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::PathBuf;

#[derive(Args)]
pub(super) struct Compare {
    /// A folder of results, or a summary.json
    a: PathBuf,
    /// The one to set beside it
    b: PathBuf,
    /// Show every figure, and not only the main ones
    #[arg(long)]
    all: bool,
    /// Print every figure, and the differences of the scenarios, as JSON
    #[arg(long)]
    json: bool,
}

/// The paths at which two scenarios differ, with the two values.
fn differences<'a>(path: &str, [a, b]: [&'a Value; 2]) -> Vec<(String, [&'a Value; 2])> {
    let inner = |key: &dyn std::fmt::Display, values| {
        differences(format!("{path}.{key}").trim_start_matches('.'), values)
    };
    match (a, b) {
        (Value::Object(own), Value::Object(other)) => own
            .keys()
            .chain(other.keys().filter(|key| !own.contains_key(*key)))
            .flat_map(|key| inner(key, [&a[key], &b[key]]))
            .collect(),
        (Value::Array(own), Value::Array(other)) if own.len() == other.len() => (0..own.len())
            .flat_map(|index| inner(&index, [&a[index], &b[index]]))
            .collect(),
        _ => (a != b)
            .then(|| (path.to_owned(), [a, b]))
            .into_iter()
            .collect(),
    }
}

fn change(unit: Unit, values: [Option<f64>; 2]) -> [String; 2] {
    match values {
        [Some(a), Some(b)] if a != b => {
            let share = if a == 0.0 {
                String::new()
            } else {
                format!("{:+.1}%", 100.0 * (b - a) / a.abs())
            };
            [
                format!(
                    "{}{}",
                    if b > a { '+' } else { '-' },
                    unit.show((b - a).abs())
                ),
                share,
            ]
        }
        _ => Default::default(),
    }
}

/// Prints rows with the first column to the left and the others to the right.
fn table<const N: usize>(output: &mut dyn Write, rows: &[[String; N]]) -> io::Result<()> {
    output.write_all(aligned(rows, |column| column > 0).as_bytes())
}

impl Compare {
    pub fn execute(self) -> Result<(), Failure> {
        let runs = [read_run(&self.a)?, read_run(&self.b)?];
        let mut figures = Vec::new();
        let mut places = BTreeMap::new();
        let of_runs = runs.each_ref().map(|run| run.0.figures());
        for (side, own) in of_runs.iter().enumerate() {
            for (name, value) in own.clone() {
                let place = *places.entry(name.clone()).or_insert(figures.len());
                if place == figures.len() {
                    figures.push((
                        name.clone(),
                        of_runs
                            .each_ref()
                            .map(|run| is_count(&name, run).then_some(0.0)),
                    ));
                }
                figures[place].1[side] = Some(value);
            }
        }
        let scenarios = runs.each_ref().map(|run| &run.1["scenario"]);
        let settings = if scenarios.iter().all(|scenario| scenario.is_object()) {
            differences("", scenarios)
        } else {
            Vec::new()
        };
        if self.json {
            let settings = serde_json::Map::from_iter(
                settings
                    .into_iter()
                    .map(|(path, [a, b])| (path, json!({"a": a, "b": b}))),
            );
            let figure = |(name, [a, b]): (String, [Option<f64>; 2])| {
                (
                    name,
                    json!({"a": a, "b": b, "difference": a.zip(b).map(|(a, b)| b - a)}),
                )
            };
            let figures = serde_json::Map::from_iter(figures.into_iter().map(figure));
            return print(|output| {
                write_json(output, &json!({"scenario": settings, "figures": figures}))
            });
        }
        let [a, b] = [&self.a, &self.b].map(|path| path.display().to_string());
        let text = |value: &Value| {
            value.as_str().map_or_else(
                || {
                    if value.is_null() {
                        "-".into()
                    } else {
                        value.to_string()
                    }
                },
                str::to_owned,
            )
        };
        let mut setting_rows = vec![["setting".into(), a.clone(), b.clone()]];
        setting_rows.extend(
            settings
                .iter()
                .map(|(path, [a, b])| [path.clone(), text(a), text(b)]),
        );
        let (shown, hidden): (Vec<_>, Vec<_>) = figures
            .iter()
            .partition(|figure| self.all || is_headline(&figure.0));
        let mut rows = vec![["figure".into(), a, b, "difference".into(), String::new()]];
        rows.extend(shown.into_iter().map(|(name, values)| {
            let [a, b] =
                values.map(|value| value.map_or("-".into(), |value| Unit::of(name).show(value)));
            let [difference, share] = change(Unit::of(name), *values);
            [name.clone(), a, b, difference, share]
        }));
        print(|output| {
            if !settings.is_empty() {
                table(output, &setting_rows).and_then(|()| writeln!(output))?;
            }
            table(output, &rows)?;
            match hidden.iter().filter(|(_, [a, b])| a != b).count() as u64 {
                0 if figures.iter().all(|(_, [a, b])| a == b) => {
                    writeln!(output, "\nAll figures are the same.")
                }
                0 => Ok(()),
                count => {
                    writeln!(
                        output,
                        "\n--all shows {} with differences.",
                        counted(count, "more figure")
                    )
                }
            }
        })
    }
}
