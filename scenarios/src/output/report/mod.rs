//! report.html: one page with nothing to fetch. Plotly draws its plots, and users' text is only ever text in it.

pub(crate) mod chart;
mod engines;
mod findings;
mod history;
mod jobs;
mod layout;
mod links;
mod map;
mod page;
pub(crate) mod plot;
pub(crate) mod ranking;
mod run;
mod series;
mod tiers;
mod traffic;

pub(crate) use page::{MOST_ROWS, Page, Script, section, short, table};
pub(crate) use run::of_run;

use crate::output::tables::uncell;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use std::io;
use std::path::PathBuf;

/// Gives the path of one of a run's files, if it has that.
type Files<'a> = &'a dyn Fn(&str) -> Option<PathBuf>;

/// Calls `take` with each row of one of a run's tables, if it has that.
fn read_rows<T: DeserializeOwned>(
    files: Files,
    name: &str,
    mut take: impl FnMut(T),
) -> io::Result<()> {
    let Some(path) = files(name) else {
        return Ok(());
    };
    for row in csv::Reader::from_path(path)?.into_deserialize() {
        take(row.map_err(|error| {
            let line = error.position().map_or(0, csv::Position::line);
            io::Error::other(format!("line {line} of {name} is not as it was written"))
        })?);
    }
    Ok(())
}

/// Reads a user's name from a cell.
fn name<'de, D: Deserializer<'de>>(cell: D) -> Result<String, D::Error> {
    let text = String::deserialize(cell)?;
    Ok(if text.starts_with('\'') {
        uncell(&text).to_owned()
    } else {
        text
    })
}
