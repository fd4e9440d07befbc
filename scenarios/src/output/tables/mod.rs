//! The tables of results. Each is made by one function, whose rows go into a CSV file or into memory.

mod csv;
mod memory;
pub(crate) mod schemas;

pub(crate) use csv::{CsvWriter, read_csv, uncell};
pub use memory::{Column, DataTable, Values};

use paceline_core::units::Time;
use std::fmt::Display;
use std::io;

/// What a column holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    Count,
    Number,
    Text,
    Flag,
}

/// One value of a row.
#[derive(Clone, Copy)]
pub(crate) enum Cell<'a> {
    Absent,
    Count(u64),
    Number(f64),
    /// Users' text, which must stay text in a spreadsheet.
    Text(&'a dyn Display),
    /// A value of its column's kind, already written out.
    Written(&'a str),
}

impl From<u64> for Cell<'_> {
    fn from(count: u64) -> Self {
        Self::Count(count)
    }
}

impl From<f64> for Cell<'_> {
    fn from(number: f64) -> Self {
        Self::Number(number)
    }
}

impl From<bool> for Cell<'_> {
    fn from(flag: bool) -> Self {
        Self::Written(if flag { "true" } else { "false" })
    }
}

impl From<Time> for Cell<'_> {
    fn from(time: Time) -> Self {
        Self::Number(time.as_secs_f64())
    }
}

impl<'a> From<&'a String> for Cell<'a> {
    fn from(text: &'a String) -> Self {
        Self::Text(text)
    }
}

impl<'a, T: Into<Cell<'a>>> From<Option<T>> for Cell<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Absent, Into::into)
    }
}

/// Where a table's rows go.
pub(crate) trait Rows {
    fn add(&mut self, row: &[Cell]) -> io::Result<()>;
}
