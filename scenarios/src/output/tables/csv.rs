//! Tables as CSV files.

use super::{Cell, DataTable, Kind, Rows};
use serde::{Serialize, Serializer};
use std::io::{self, Write};
use std::path::Path;

/// A name for a CSV cell. An apostrophe keeps a spreadsheet from running it as a formula.
fn cell(name: impl std::fmt::Display) -> String {
    let name = name.to_string();
    if name.trim_start().starts_with(['=', '+', '-', '@']) {
        format!("'{name}")
    } else {
        name
    }
}

/// The name that [`cell`] was given.
pub(crate) fn uncell(text: &str) -> &str {
    text.strip_prefix('\'')
        .filter(|name| cell(name) == text)
        .unwrap_or(text)
}

impl Serialize for Cell<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match *self {
            Self::Absent => serializer.serialize_none(),
            Self::Count(count) => serializer.serialize_u64(count),
            Self::Number(number) => serializer.serialize_f64(number),
            Self::Text(text) => serializer.serialize_str(&cell(text)),
            Self::Written(value) => serializer.serialize_str(value),
        }
    }
}

pub(crate) struct CsvWriter<W: Write>(csv::Writer<W>);

impl<W: Write> CsvWriter<W> {
    /// Writes the header.
    pub fn new(to: W, columns: &[(impl AsRef<str>, Kind)]) -> io::Result<Self> {
        let mut writer = csv::WriterBuilder::new().has_headers(false).from_writer(to);
        writer.write_record(columns.iter().map(|(name, _)| cell(name.as_ref())))?;
        Ok(Self(writer))
    }

    /// Writes a whole table, whose rows `fill` adds.
    pub fn write<T>(
        to: W,
        columns: &[(impl AsRef<str>, Kind)],
        fill: impl FnOnce(&mut Self) -> io::Result<T>,
    ) -> io::Result<T> {
        let mut writer = Self::new(to, columns)?;
        let filled = fill(&mut writer)?;
        writer.flush()?;
        Ok(filled)
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

impl<W: Write> Rows for CsvWriter<W> {
    fn add(&mut self, row: &[Cell]) -> io::Result<()> {
        Ok(self.0.serialize(row)?)
    }
}

/// Reads a table back. A column that it lacks, as those of earlier releases may, has no values.
pub(crate) fn read_csv(path: &Path, columns: &[(&str, Kind)]) -> io::Result<DataTable> {
    let mut reader = csv::Reader::from_path(path)?;
    let header = reader.headers()?.clone();
    let mut columns = columns.to_vec();
    for name in &header {
        if columns.iter().all(|column| column.0 != name) {
            columns.push((name, Kind::Text));
        }
    }
    let place_of = |&(name, _): &(&str, Kind)| header.iter().position(|own| own == name);
    let places = Vec::from_iter(columns.iter().map(place_of));
    let mut table = DataTable::new(&columns);
    let mut record = csv::StringRecord::new();
    while reader.read_record(&mut record)? {
        let texts = places
            .iter()
            .map(|place| place.map_or("", |at| &record[at]));
        let row = Vec::from_iter(texts.map(|text| Cell::Written(uncell(text))));
        table.add(&row).map_err(|error| {
            let line = record.position().map_or(0, csv::Position::line);
            io::Error::other(format!("line {line}: {error}"))
        })?;
    }
    Ok(table)
}
