//! Tables in memory, column by column, laid out as Arrow takes them over without a copy.

use super::{Cell, Kind, Rows};
use std::fmt::{Display, Write};
use std::io;
use std::str::FromStr;

/// The values of a column. An absent one is zero, false or empty.
#[derive(Clone, Debug, PartialEq)]
pub enum Values {
    /// Whole numbers.
    Counts(Vec<i64>),
    /// Other numbers.
    Numbers(Vec<f64>),
    /// True or false.
    Flags(Vec<bool>),
    /// Texts, one after another.
    Texts {
        /// All of them.
        joined: String,
        /// Where each begins, and where the last ends.
        offsets: Vec<i64>,
    },
}

/// One column of a table.
#[derive(Clone, Debug, PartialEq)]
pub struct Column {
    /// Its name.
    pub name: String,
    /// A value for each row.
    pub values: Values,
    /// Whether each row has one.
    pub is_present: Vec<bool>,
}

/// A table of results, with the columns and the rows of its CSV file.
#[derive(Clone, Debug, PartialEq)]
pub struct DataTable {
    /// Its columns.
    pub columns: Vec<Column>,
}

impl DataTable {
    pub(crate) fn new(columns: &[(impl AsRef<str>, Kind)]) -> Self {
        let columns = columns.iter().map(|(name, kind)| Column {
            name: name.as_ref().to_owned(),
            values: match kind {
                Kind::Count => Values::Counts(Vec::new()),
                Kind::Number => Values::Numbers(Vec::new()),
                Kind::Flag => Values::Flags(Vec::new()),
                Kind::Text => Values::Texts {
                    joined: String::new(),
                    offsets: vec![0],
                },
            },
            is_present: Vec::new(),
        });
        Self {
            columns: columns.collect(),
        }
    }

    /// A table whose rows `fill` adds. They must fit its columns.
    pub(crate) fn filled<T>(
        columns: &[(impl AsRef<str>, Kind)],
        fill: impl FnOnce(&mut Self) -> io::Result<T>,
    ) -> Self {
        let mut table = Self::new(columns);
        fill(&mut table).expect("the rows fit the columns");
        table
    }

    /// Makes room for so many more rows, with short texts.
    pub(crate) fn reserve(&mut self, rows: usize) {
        for column in &mut self.columns {
            column.is_present.reserve(rows);
            match &mut column.values {
                Values::Counts(counts) => counts.reserve(rows),
                Values::Numbers(numbers) => numbers.reserve(rows),
                Values::Flags(flags) => flags.reserve(rows),
                Values::Texts { joined, offsets } => {
                    joined.reserve(12 * rows);
                    offsets.reserve(rows);
                }
            }
        }
    }

    /// The column that has a name.
    pub fn column(&self, name: &str) -> Option<&Column> {
        self.columns.iter().find(|column| column.name == name)
    }
}

fn parse<T: FromStr + Default>(text: &str, column: &str) -> io::Result<T> {
    if text.is_empty() {
        return Ok(T::default());
    }
    let misfit = |_| io::Error::other(format!("`{text:.40}` is no value of the column `{column}`"));
    text.parse().map_err(misfit)
}

fn signed(count: u64) -> i64 {
    count.try_into().unwrap_or(i64::MAX)
}

impl Column {
    #[inline(always)]
    fn push(&mut self, cell: Cell) -> io::Result<()> {
        match (&mut self.values, cell) {
            (Values::Counts(counts), Cell::Count(count)) => counts.push(signed(count)),
            (Values::Counts(counts), Cell::Absent) => counts.push(0),
            (Values::Numbers(numbers), Cell::Number(number)) => numbers.push(number),
            (Values::Numbers(numbers), Cell::Absent) => numbers.push(0.0),
            (_, Cell::Text(text)) => return self.push_text(text),
            (_, Cell::Written(text)) => return self.push_written(text),
            (_, Cell::Absent) => return self.push_written(""),
            _ => return Err(self.misfit()),
        }
        self.is_present.push(!matches!(cell, Cell::Absent));
        Ok(())
    }

    fn push_text(&mut self, text: &dyn Display) -> io::Result<()> {
        let Values::Texts { joined, offsets } = &mut self.values else {
            return Err(self.misfit());
        };
        let start = joined.len();
        let _ = write!(joined, "{text}");
        offsets.push(joined.len() as i64);
        // A CSV file cannot tell the two apart.
        self.is_present.push(joined.len() > start);
        Ok(())
    }

    fn push_written(&mut self, text: &str) -> io::Result<()> {
        match &mut self.values {
            Values::Counts(counts) => counts.push(signed(parse(text, &self.name)?)),
            Values::Numbers(numbers) => numbers.push(parse(text, &self.name)?),
            Values::Flags(flags) => flags.push(parse(text, &self.name)?),
            Values::Texts { joined, offsets } => {
                joined.push_str(text);
                offsets.push(joined.len() as i64);
            }
        }
        self.is_present.push(!text.is_empty());
        Ok(())
    }

    #[cold]
    fn misfit(&self) -> io::Error {
        io::Error::other(format!("the column `{}` is of another kind", self.name))
    }
}

impl Rows for DataTable {
    #[inline]
    fn add(&mut self, row: &[Cell]) -> io::Result<()> {
        debug_assert_eq!(row.len(), self.columns.len());
        let mut cells = self.columns.iter_mut().zip(row);
        cells.try_for_each(|(column, &cell)| column.push(cell))
    }
}
