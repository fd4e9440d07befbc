//! The two tables of a sweep.

use super::axis::Quantities;
use super::table::{Estimate, State, Table};
use crate::output::tables::{Cell, DataTable, Kind, Rows};
use std::io;

type Columns = Vec<(String, Kind)>;

fn is_number(value: &str) -> bool {
    value.parse::<f64>().is_ok_and(f64::is_finite)
}

fn named<const N: usize>(columns: [(&str, Kind); N]) -> Columns {
    columns.map(|(name, kind)| (name.to_owned(), kind)).into()
}

/// Some axes of a sweep as columns: their values as they were written, and quantities as numbers too.
struct Axes<'a> {
    axes: Vec<&'a (String, Vec<String>)>,
    /// Each axis of quantities: its index, its column's name, and its values in base units.
    numbers: Vec<(usize, String, Vec<f64>)>,
}

impl<'a> Axes<'a> {
    fn new(axes: Vec<&'a (String, Vec<String>)>) -> Self {
        let numbers = axes
            .iter()
            .enumerate()
            .filter_map(|(index, (path, labels))| {
                let quantities = Quantities::of(labels)?;
                let name = format!("{path}_{}", quantities.suffix()?);
                Some((index, name, quantities.values))
            });
        Self {
            numbers: numbers.collect(),
            axes,
        }
    }

    fn value_columns(&self) -> Columns {
        let kind = |values: &[String]| match values {
            _ if values.iter().all(|value| value.parse::<u64>().is_ok()) => Kind::Count,
            _ if values.iter().all(|value| is_number(value)) => Kind::Number,
            _ => Kind::Text,
        };
        let axes = self.axes.iter();
        axes.map(|(path, values)| (path.clone(), kind(values)))
            .collect()
    }

    fn number_columns(&self) -> Columns {
        let numbers = self.numbers.iter();
        numbers.map(|it| (it.1.clone(), Kind::Number)).collect()
    }

    fn values(&self, choices: &[usize]) -> impl Iterator<Item = Cell<'a>> {
        let values = choices.iter().zip(&self.axes);
        // A negative number is no formula.
        values.map(|(&choice, axis)| match &axis.1[choice] {
            value if is_number(value) => Cell::Written(value),
            value => Cell::Text(value),
        })
    }

    fn numbers(&self, choices: &[usize]) -> impl Iterator<Item = Cell<'a>> {
        let numbers = self.numbers.iter();
        numbers.map(|(axis, _, values)| Cell::Number(values[choices[*axis]]))
    }
}

impl Table {
    /// The table of runs.csv: a row for each run.
    pub fn runs(&self) -> DataTable {
        DataTable::filled(&self.run_columns(), |rows| self.add_runs(rows))
    }

    /// The table of means.csv: each figure across the seeds of each setting.
    pub fn means(&self) -> DataTable {
        DataTable::filled(&self.mean_columns(), |rows| self.add_means(rows))
    }

    pub(super) fn run_columns(&self) -> Columns {
        let axes = Axes::new(self.axes.iter().collect());
        let figures = self.figures.iter().map(|name| (name.clone(), Kind::Number));
        [
            named([("run", Kind::Count)]),
            axes.value_columns(),
            named([("status", Kind::Text)]),
            figures.collect(),
            named([("links.most_loaded", Kind::Text), ("error", Kind::Text)]),
            axes.number_columns(),
        ]
        .concat()
    }

    pub(super) fn add_runs(&self, rows: &mut impl Rows) -> io::Result<()> {
        let axes = Axes::new(self.axes.iter().collect());
        for (run, number) in self.runs.iter().zip(0..) {
            // Many figures are counts, which are written without a point.
            let written =
                |figure: &Option<f64>| figure.map(|it| it.to_string()).unwrap_or_default();
            let figures = Vec::from_iter(run.figures.iter().map(written));
            let error = run.trouble.iter().flat_map(|it| it.lines()).next();
            let error = error.unwrap_or_default();
            let mut row = vec![Cell::Count(number)];
            row.extend(axes.values(&run.choices));
            row.push(Cell::Written(match run.status {
                State::Done => "done",
                State::Unmet => "unmet",
                State::Failed => "failed",
                State::NotRun => "not_run",
            }));
            row.extend(figures.iter().map(|figure| Cell::Written(figure)));
            row.extend([run.most_loaded.as_ref().into(), Cell::Text(&error)]);
            row.extend(axes.numbers(&run.choices));
            rows.add(&row)?;
        }
        Ok(())
    }

    pub(super) fn mean_columns(&self) -> Columns {
        let axes = Axes::new(self.groups().axes);
        let estimate = named([
            ("metric", Kind::Text),
            ("runs", Kind::Count),
            ("mean", Kind::Number),
            ("low95", Kind::Number),
            ("high95", Kind::Number),
        ]);
        [axes.value_columns(), estimate, axes.number_columns()].concat()
    }

    pub(super) fn add_means(&self, rows: &mut impl Rows) -> io::Result<()> {
        let groups = self.groups();
        let axes = Axes::new(groups.axes.clone());
        for (choices, members) in &groups.members {
            for (figure, name) in self.figures.iter().enumerate() {
                let Some(Estimate { runs, mean, margin }) = groups.estimate(members, figure) else {
                    continue;
                };
                let mut row = Vec::from_iter(axes.values(choices));
                row.extend([
                    name.into(),
                    Cell::Count(runs as u64),
                    mean.into(),
                    margin.map(|margin| mean - margin).into(),
                    margin.map(|margin| mean + margin).into(),
                ]);
                row.extend(axes.numbers(choices));
                rows.add(&row)?;
            }
        }
        Ok(())
    }
}
