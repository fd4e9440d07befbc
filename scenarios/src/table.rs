//! Tables in CSV files, as spreadsheets save them.

use crate::{InputError, Source};
use std::fmt::Display;

/// One value of a table.
pub(crate) struct Cell<'a> {
    pub text: &'a str,
    /// Which of its column's names the header has.
    pub variant: usize,
    source: &'a Source,
    line: usize,
    column: usize,
}

impl Cell<'_> {
    pub fn error(&self, message: impl Display) -> InputError {
        self.source.error_on_line(self.line, self.column, message)
    }
}

/// Calls `take` with each row's cells for some columns, each of which may go by several names.
///
/// The header decides between commas, semicolons and tabs. Other columns, blank rows and rows that
/// start with `#` are passed over.
pub(crate) fn read_rows<const N: usize>(
    source: &Source,
    columns: [&[&str]; N],
    mut take: impl FnMut([Cell; N]) -> Result<(), InputError>,
) -> Result<(), InputError> {
    let has_content = |line: &&str| !line.starts_with('#') && line.contains(char::is_alphanumeric);
    let header_line = source.text().lines().find(has_content).unwrap_or_default();
    let separator = header_line.bytes().find(|byte| b",;\t".contains(byte)).unwrap_or(b',');
    let mut reader = csv::ReaderBuilder::new();
    reader.delimiter(separator).has_headers(false).flexible(true).comment(Some(b'#'));
    let rows = reader.from_reader(source.text().as_bytes()).into_records();
    let mut rows =
        rows.filter(|row| row.as_ref().map_or(true, |row| row.iter().any(|cell| !cell.trim().is_empty())));

    let header =
        rows.next().transpose().map_err(|error| source.error(header_line, error))?.unwrap_or_default();
    let mut places = [(0, 0); N];
    for (place, names) in places.iter_mut().zip(columns) {
        let variant = |cell: &str| names.iter().position(|name| cell.trim().eq_ignore_ascii_case(name));
        let mut found = header.iter().enumerate().filter_map(|(index, cell)| Some((index, variant(cell)?)));
        let wrong = |how_many| {
            source.error(
                header_line,
                format!("the header has {how_many} column called `{}`", names.join("` or `")),
            )
        };
        *place = found.next().ok_or_else(|| wrong("no"))?;
        found.next().map_or(Ok(()), |_| Err(wrong("more than one")))?;
    }
    let (mut line, mut counted) = (1, 0);
    for row in rows {
        let row = row.map_err(|error| source.error(header_line, error))?;
        // The reader's position is before any blank rows and comments that it passed over.
        let rest = &source.text()[row.position().map_or(counted, |position| position.byte() as usize)..];
        let start = rest.lines().find(has_content).map_or(counted, |text| source.offset_of(text));
        (line, counted) =
            (line + source.text()[counted..start.max(counted)].matches('\n').count(), start.max(counted));
        if row.iter().skip(header.len()).any(|cell| !cell.trim().is_empty()) {
            return Err(source.error_at(
                start,
                format!("this row has {} values, and the header has {}", row.len(), header.len()),
            ));
        }
        let column =
            |index: usize| 1 + row.iter().take(index).map(|cell| cell.chars().count() + 1).sum::<usize>();
        take(places.map(|(index, variant)| Cell {
            text: row.get(index).unwrap_or_default().trim(),
            variant,
            source,
            line,
            column: column(index),
        }))?;
    }
    Ok(())
}
