//! report.html: one page with no scripts and nothing to fetch. Its plots are SVG, and all text is escaped.

pub(crate) mod chart;
mod engines;
mod layout;
mod network;
pub(crate) mod ranking;
mod run;
mod series;

pub(crate) use run::of_run;

use maud::{DOCTYPE, Markup, PreEscaped, html};
use std::io;
use std::path::PathBuf;

/// Gives the path of one of a run's files, if it has that.
type Files<'a> = &'a dyn Fn(&str) -> Option<PathBuf>;

/// The most rows that any table has, so that the page stays small.
pub(crate) const MOST_ROWS: usize = 60;

pub(crate) fn page(title: &str, lead: &str, body: Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:";
                link rel="icon" href="data:,";
                title { (title) " – Paceline" }
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body {
                header { h1 { (title) } p.lead { (lead) } }
                (body)
            }
        }
    };
    page.into_string()
}

/// A heading over some figures, or nothing if there are none.
pub(crate) fn section(title: &str, figures: impl IntoIterator<Item = Markup>) -> Markup {
    let figures = Vec::from_iter(figures.into_iter().filter(|figure| !figure.0.is_empty()));
    html! {
        @if !figures.is_empty() {
            section { h2 { (title) } div.figures { @for figure in figures { (figure) } } }
        }
    }
}

/// A table without the columns that are empty throughout. `rest` names the file that has the rows left out.
pub(crate) fn table(
    header: &[&str],
    rows: impl IntoIterator<Item = Vec<String>>,
    rest: &str,
) -> Markup {
    let mut rows = rows.into_iter();
    let shown = Vec::from_iter(rows.by_ref().take(MOST_ROWS));
    let columns = Vec::from_iter(
        (0..header.len()).filter(|&column| shown.iter().any(|row| !row[column].is_empty())),
    );
    html! {
        @if !shown.is_empty() {
            div.table.wide[columns.len() > 6] {
                table {
                    thead { tr { @for &column in &columns { th { (header[column]) } } } }
                    tbody { @for row in &shown { tr { @for &column in &columns { td { (short(&row[column], 120)) } } } } }
                }
                @if rows.next().is_some() { p.note { "More rows are in " (rest) "." } }
            }
        }
    }
}

/// Text that is cut off after so many characters.
pub(crate) fn short(text: &str, most: usize) -> String {
    text.char_indices()
        .nth(most)
        .map_or_else(|| text.to_owned(), |(end, _)| format!("{}…", &text[..end]))
}

/// Calls `take` with each row of one of a run's tables, if it has that.
fn read_rows(
    files: Files,
    name: &str,
    mut take: impl FnMut(&csv::StringRecord) -> Option<()>,
) -> io::Result<()> {
    let Some(path) = files(name) else {
        return Ok(());
    };
    let mut reader = csv::Reader::from_path(path)?;
    let mut row = csv::StringRecord::new();
    while reader
        .read_record(&mut row)
        .map_err(|error| io::Error::other(format!("{name}: {error}")))?
    {
        take(&row).ok_or_else(|| {
            io::Error::other(format!(
                "line {} of {name} is not as it was written",
                row.position().map_or(0, csv::Position::line)
            ))
        })?;
    }
    Ok(())
}

fn number(row: &csv::StringRecord, column: usize) -> Option<f64> {
    row.get(column)?
        .parse()
        .ok()
        .filter(|number: &f64| number.is_finite())
}
