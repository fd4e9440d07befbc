//! Tables in CSV files, as spreadsheets save them.

use crate::input::{InputError, Source};
use std::borrow::Cow;
use std::fmt::Display;

const SEPARATORS: [u8; 3] = *b",;\t";
/// The most lines of titles and remarks above a header.
const MOST_TITLES: usize = 20;

/// What commas and points mean in the numbers of a file.
#[derive(Clone, Copy)]
pub(crate) struct Notation {
    /// Spreadsheets separate values by semicolons exactly where the comma is for decimals.
    has_semicolons: bool,
    has_decimal_commas: bool,
}

impl Notation {
    pub fn of(text: &str, has_semicolons: bool) -> Self {
        let is_comma_in_number = |three: &[u8]| {
            three[0].is_ascii_digit() && three[1] == b',' && three[2].is_ascii_digit()
        };
        Self {
            has_semicolons,
            has_decimal_commas: has_semicolons
                && text.as_bytes().windows(3).any(is_comma_in_number),
        }
    }

    /// A number, which may have a unit, with a point for its decimals. The error says how it could be misread.
    pub fn with_point(self, text: &str) -> Result<Cow<'_, str>, String> {
        let could_be_thousands = |mark: char| {
            text.split_once(mark).is_some_and(|(whole, rest)| {
                let digits = rest.bytes().take_while(u8::is_ascii_digit).count();
                (1..=3).contains(&whole.len()) && !whole.starts_with('0') && digits == 3
            })
        };
        let ambiguous = |mark| {
            Err(format!(
                "the {mark} in `{text}` could be for decimals or for thousands; save numbers without a thousands separator"
            ))
        };
        match text.split_once(',') {
            None if self.has_decimal_commas && could_be_thousands('.') => ambiguous("point"),
            None => Ok(text.into()),
            Some(_) if !self.has_semicolons && could_be_thousands(',') => ambiguous("comma"),
            Some((whole, rest)) if could_be_thousands('.') => {
                Ok(format!("{}.{rest}", whole.replace('.', "")).into())
            }
            Some((whole, rest)) => Ok(format!("{whole}.{rest}").into()),
        }
    }
}

/// One value of a table.
pub(crate) struct Cell<'a> {
    pub text: &'a str,
    /// Which of its column's names the header has.
    pub variant: usize,
    notation: Notation,
    source: &'a Source,
    line: usize,
    column: usize,
}

impl Cell<'_> {
    pub fn error(&self, message: impl Display) -> InputError {
        self.source.error_on_line(self.line, self.column, message)
    }

    /// Its text as that of a number, with a point for decimals.
    pub fn number(&self) -> Result<Cow<'_, str>, InputError> {
        self.notation
            .with_point(self.text)
            .map_err(|message| self.error(message))
    }
}

fn has_content(line: &&str) -> bool {
    !line.starts_with('#') && line.contains(char::is_alphanumeric)
}

/// The line and the separator that give the most of some columns; of several such, the first.
fn find_header<'a>(text: &'a str, columns: &[&[&str]]) -> (&'a str, u8) {
    let is_named = |line: &str, separator: u8, names: &[&str]| {
        let mut cells = line
            .split(char::from(separator))
            .map(|cell| cell.trim().trim_matches('"').trim());
        cells.any(|cell| names.iter().any(|name| cell.eq_ignore_ascii_case(name)))
    };
    // Excel's `sep=` line may name any other.
    let declared = text
        .lines()
        .next()
        .and_then(|line| line.trim_matches('"').strip_prefix("sep=")?.bytes().next());
    let separators = declared.filter(u8::is_ascii).into_iter().chain(SEPARATORS);
    let lines = text.lines().filter(has_content).take(MOST_TITLES + 1);
    let candidates =
        lines.flat_map(|line| separators.clone().map(move |separator| (line, separator)));
    let missing = |&(line, separator): &(&str, u8)| {
        columns
            .iter()
            .filter(|names| !is_named(line, separator, names))
            .count()
    };
    candidates.min_by_key(missing).unwrap_or((text, b','))
}

/// Calls `take` with each row's cells for some columns, each of which may go by several names.
///
/// The header decides between commas, semicolons and tabs. Titles above it, other columns, blank rows and rows
/// that start with `#` are passed over.
pub(crate) fn read_rows<const N: usize>(
    source: &Source,
    columns: [&[&str]; N],
    mut take: impl FnMut([Cell; N]) -> Result<(), InputError>,
) -> Result<(), InputError> {
    let (header_line, separator) = find_header(source.text(), &columns);
    let table = &source.text()[source.offset_of(header_line)..];
    let notation = Notation::of(table, separator == b';');
    let mut reader = csv::ReaderBuilder::new();
    reader
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .comment(Some(b'#'));
    let rows = reader.from_reader(table.as_bytes()).into_records();
    let mut rows = rows.filter(|row| {
        row.as_ref()
            .map_or(true, |row| row.iter().any(|cell| !cell.trim().is_empty()))
    });

    let header = rows
        .next()
        .transpose()
        .map_err(|error| source.error(header_line, error))?
        .unwrap_or_default();
    let mut places = [(0, 0); N];
    for (place, names) in places.iter_mut().zip(columns) {
        let variant = |cell: &str| {
            names
                .iter()
                .position(|name| cell.trim().eq_ignore_ascii_case(name))
        };
        let mut found = header
            .iter()
            .enumerate()
            .filter_map(|(index, cell)| Some((index, variant(cell)?)));
        let wrong = |how_many| {
            source.error(
                header_line,
                format!(
                    "the header has {how_many} column called `{}`",
                    names.join("` or `")
                ),
            )
        };
        *place = found.next().ok_or_else(|| wrong("no"))?;
        found
            .next()
            .map_or(Ok(()), |_| Err(wrong("more than one")))?;
    }
    let mut line = 1;
    let mut counted = 0;
    for row in rows {
        let row = row.map_err(|error| source.error(header_line, error))?;
        // The reader's position is before any blank rows and comments that it passed over.
        let rest = &table[row
            .position()
            .map_or(0, |position| position.byte() as usize)..];
        let start = rest
            .lines()
            .find(has_content)
            .map_or(counted, |text| source.offset_of(text));
        line += source.text()[counted..start.max(counted)]
            .matches('\n')
            .count();
        counted = start.max(counted);
        if row
            .iter()
            .skip(header.len())
            .any(|cell| !cell.trim().is_empty())
        {
            return Err(source.error_at(
                start,
                format!(
                    "this row has {} values, and the header has {}",
                    row.len(),
                    header.len()
                ),
            ));
        }
        let column = |index: usize| {
            1 + row
                .iter()
                .take(index)
                .map(|cell| cell.chars().count() + 1)
                .sum::<usize>()
        };
        take(places.map(|(index, variant)| Cell {
            text: row.get(index).unwrap_or_default().trim(),
            variant,
            notation,
            source,
            line,
            column: column(index),
        }))?;
    }
    Ok(())
}
