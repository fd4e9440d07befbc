//! The frame of a page, and its sections and tables.

use maud::{DOCTYPE, Html, html};
use std::io::{self, Write};

/// The most rows that a run's tables have, so that the page stays small.
pub(crate) const MOST_ROWS: usize = 60;

/// Scripts may run and make an image to save, and nothing may be fetched.
const POLICY: &str = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data: blob:";

/// Where a page has Plotly's script, of 4.7 MB.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Script {
    Embedded,
    /// In one file for all the runs of a sweep, in the sweep's folder.
    Shared,
}

impl Script {
    pub const SHARED_FILE: &str = "paceline-plotly.js";
    pub const SOURCE: &str = include_str!(concat!(env!("OUT_DIR"), "/plotly.js"));
}

pub(crate) struct Page {
    pub title: String,
    pub lead: String,
    pub body: Html,
}

impl Page {
    /// The scripts come last, so that the findings show while they load.
    pub fn write(&self, to: &mut dyn Write, script: Script) -> io::Result<()> {
        let policy = match script {
            Script::Embedded => POLICY.to_owned(),
            Script::Shared => POLICY.replace("script-src", "script-src 'self' file:"),
        };
        let text = html! {
            (DOCTYPE)
            (Html::from_already_escaped_const("<html lang=\"en\">"))
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(policy);
                link rel="icon" href="data:,";
                title { (self.title) " – Paceline" }
                style { (Html::from_already_escaped_const(include_str!("style.css"))) }
            }
            (Html::from_already_escaped_const("<body>"))
            header {
                h1 { (self.title) }
                p.lead { (self.lead) }
                p.note.help { "In a plot, drag to zoom and double-click to go back. A click in its legend hides a line." }
            }
            (self.body)
        };
        to.write_all(text.into_string().as_bytes())?;
        match script {
            Script::Embedded => write!(to, "<script>{}</script>", Script::SOURCE)?,
            Script::Shared => write!(
                to,
                "<script src=\"../../{}\"></script>",
                Script::SHARED_FILE
            )?,
        }
        writeln!(
            to,
            "<script>{}</script></body></html>",
            include_str!("report.js")
        )
    }

    /// Its text, with the script in it.
    pub fn to_html(&self) -> String {
        let mut bytes = Vec::new();
        let written = self.write(&mut bytes, Script::Embedded);
        written.expect("memory can be written to");
        String::from_utf8(bytes).expect("a page is made of text")
    }
}

/// A heading over some figures, or nothing if there are none.
pub(crate) fn section(title: &str, note: &str, figures: impl IntoIterator<Item = Html>) -> Html {
    let figures = String::from_iter(figures.into_iter().map(Html::into_string));
    html! {
        @if !figures.is_empty() {
            section {
                h2 { (title) }
                @if !note.is_empty() { p.note { (note) } }
                div.figures { (Html::from_already_escaped(figures)) }
            }
        }
    }
}

/// A table without the columns that are empty throughout. `rest` names the file that has the rows left out.
pub(crate) fn table(
    header: &[&str],
    rows: impl IntoIterator<Item = Vec<String>>,
    rest: &str,
) -> Html {
    let mut rows = rows.into_iter();
    let shown = Vec::from_iter(rows.by_ref().take(MOST_ROWS));
    let columns = Vec::from_iter(
        (0..header.len()).filter(|&column| shown.iter().any(|row| !row[column].is_empty())),
    );
    html! {
        @if !shown.is_empty() {
            div.table.wide[columns.len() > 5] {
                table {
                    thead { tr { @for &column in &columns { th { (header[column]) } } } }
                    tbody { @for row in &shown { tr { @for &column in &columns { td { (short(&row[column], 200)) } } } } }
                }
                @if let more @ 1.. = rows.count() { p.note { (more) " more rows are in " (rest) "." } }
            }
        }
    }
}

/// Text that is cut down to so many characters. Its middle goes, as names often differ at their ends.
pub(crate) fn short(text: &str, most: usize) -> String {
    let count = text.chars().count();
    if count <= most {
        return text.to_owned();
    }
    let end = text.chars().skip(count - most / 2);
    text.chars()
        .take(most / 2)
        .chain(['…'])
        .chain(end)
        .collect()
}
