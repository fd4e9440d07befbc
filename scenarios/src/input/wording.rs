//! Counts as messages show them.

/// A count with commas between thousands.
pub(crate) fn grouped(count: u64) -> String {
    indicatif::HumanCount(count).to_string()
}

/// A count and its noun.
pub(crate) fn counted(count: u64, noun: &str) -> String {
    format!(
        "{} {noun}{}",
        grouped(count),
        if count == 1 { "" } else { "s" }
    )
}

/// Rows of cells as lines. The columns that `is_number` picks go to the right.
pub(crate) fn aligned(rows: &[impl AsRef<[String]>], is_number: impl Fn(usize) -> bool) -> String {
    let width = |column: usize| {
        rows.iter()
            .map(|row| row.as_ref()[column].chars().count())
            .max()
            .unwrap_or(0)
            .min(60)
    };
    let widths = Vec::from_iter((0..rows.first().map_or(0, |row| row.as_ref().len())).map(width));
    let line = |row: &[String]| {
        let cells = row
            .iter()
            .zip(&widths)
            .enumerate()
            .map(|(column, (cell, &width))| match is_number(column) {
                true => format!("{cell:>width$}  "),
                false => format!("{cell:width$}  "),
            });
        String::from_iter(cells).trim_end().to_owned() + "\n"
    };
    rows.iter().map(|row| line(row.as_ref())).collect()
}
