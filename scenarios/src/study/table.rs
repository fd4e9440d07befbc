//! A sweep's figures: a row for each run, and means across seeds.

use super::{MEANS, RUNS};
use crate::output::figures::{Unit, are_tied, is_headline};
use crate::output::report::Script;
use crate::output::results::claim::Claim;
use crate::output::results::files::write_json;
use crate::output::results::folder::{REPORT, SWEEP, replace_file};
use crate::output::tables::CsvWriter;
use serde::{Deserialize, Serialize};
use statrs::distribution::{ContinuousCDF, StudentsT};
use std::collections::BTreeMap;
use std::io;
use std::path::Path;

pub(super) const OFFERED_LOAD: &str = "links.max_offered_load";
const MOST_TIES_NAMED: usize = 3;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum State {
    Done,
    /// It has figures, and an expectation or a check has failed, or flows have stalled.
    Unmet,
    Failed,
    NotRun,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Row {
    /// The index of its value on each axis.
    pub choices: Vec<usize>,
    pub status: State,
    pub trouble: Option<String>,
    /// The command that repeats it.
    pub command: Option<String>,
    pub folder: Option<String>,
    pub figures: Vec<Option<f64>>,
    /// The links with the highest offered load, in words.
    #[serde(default)]
    pub most_loaded: Option<String>,
}

/// The figures of a sweep, as sweep.json has them.
#[derive(Serialize, Deserialize)]
pub struct Table {
    pub(crate) format: u32,
    pub(crate) name: String,
    /// Each `--set` that holds for all runs.
    #[serde(default)]
    pub(crate) sets: Vec<String>,
    /// Each path, with its values.
    pub(crate) axes: Vec<(String, Vec<String>)>,
    pub(crate) figures: Vec<String>,
    pub(crate) runs: Vec<Row>,
}

/// The mean of a figure across seeds, and half the width of its 95% interval if there are several.
#[derive(Clone, Copy)]
pub(crate) struct Estimate {
    pub runs: usize,
    pub mean: f64,
    pub margin: Option<f64>,
}

/// The runs that differ only in their seed, by their choices on the other axes.
pub(crate) struct Groups<'a> {
    pub axes: Vec<&'a (String, Vec<String>)>,
    pub members: BTreeMap<Vec<usize>, Vec<&'a Row>>,
    /// Student's t for each count of runs.
    quantiles: Vec<f64>,
}

/// A value without the keys that it has in common with the other values of its axis.
fn distinct(value: &str, all: &[String]) -> String {
    fn entries(map: &str) -> impl Iterator<Item = &str> {
        map.strip_prefix('{')
            .and_then(|map| map.strip_suffix('}'))
            .into_iter()
            .flat_map(|map| map.split(", "))
    }
    let own = entries(value).filter(|&entry| {
        !all.iter()
            .all(|other| entries(other).any(|other| other == entry))
    });
    Some(Vec::from_iter(own).join(", "))
        .filter(|own| !own.is_empty())
        .unwrap_or_else(|| value.to_owned())
}

impl Groups<'_> {
    /// The values of the axes, but for one, in words.
    pub fn label(&self, choices: &[usize], left_out: Option<usize>) -> String {
        let values = choices.iter().zip(&self.axes).enumerate();
        let values = values.filter(|(index, (_, axis))| {
            Some(*index) != left_out && (axis.1.len() > 1 || choices.len() == 1)
        });
        let labels = values.map(|(_, (&choice, axis))| {
            let value = distinct(&axis.1[choice], &axis.1);
            match self.axes.len() > 1 && !value.contains(": ") {
                true => format!("{}={value}", self.short_path(&axis.0)),
                false => value,
            }
        });
        Vec::from_iter(labels).join(", ")
    }

    /// The shortest end of a path that no other axis has.
    fn short_path<'p>(&self, path: &'p str) -> &'p str {
        let mut ends = path.rmatch_indices('.').map(|(dot, _)| &path[dot + 1..]);
        let is_own = |end: &&str| {
            self.axes
                .iter()
                .all(|other| other.0 == path || !other.0.ends_with(end))
        };
        ends.find(is_own).unwrap_or(path)
    }

    /// Some groups that are tied, and if wanted the links that all their runs load most. One of many is never named alone.
    fn describe(&self, tied: &[&[usize]], with_links: bool) -> String {
        let settings = match tied.len() {
            ..=MOST_TIES_NAMED => {
                Vec::from_iter(tied.iter().map(|choices| self.label(choices, None))).join(" or ")
            }
            count => format!("{count} settings alike"),
        };
        let runs = tied.iter().flat_map(|&choices| &self.members[choices]);
        match self.most_loaded(runs.copied()).filter(|_| with_links) {
            Some(links) if settings.is_empty() => format!("on {links}"),
            Some(links) => format!("{settings}; on {links}"),
            None => settings,
        }
    }

    /// The links that some runs load most, if those are the same in all.
    pub fn most_loaded<'r>(&self, runs: impl Iterator<Item = &'r Row>) -> Option<&'r str> {
        let mut names = runs.filter_map(|run| run.most_loaded.as_deref());
        names
            .next()
            .filter(|&first| names.all(|other| other == first))
    }

    /// A figure's estimate for each group that has it.
    pub fn estimates(&self, figure: usize) -> Vec<(&[usize], Estimate)> {
        self.members
            .iter()
            .filter_map(|(choices, runs)| Some((&choices[..], self.estimate(runs, figure)?)))
            .collect()
    }

    pub fn estimate(&self, runs: &[&Row], figure: usize) -> Option<Estimate> {
        let values = Vec::from_iter(runs.iter().filter_map(|run| *run.figures.get(figure)?));
        let first = *values.first()?;
        let count = values.len() as f64;
        // From the first value, so that equal values give exactly that.
        let mean = first + values.iter().map(|value| value - first).sum::<f64>() / count;
        let variance = values
            .iter()
            .map(|value| (value - mean).powi(2))
            .sum::<f64>()
            / (count - 1.0);
        Some(Estimate {
            runs: values.len(),
            mean,
            margin: (count > 1.0).then(|| self.quantiles[values.len()] * (variance / count).sqrt()),
        })
    }
}

impl Table {
    /// Whether each run has a value of each axis, as a file may have been edited.
    pub(crate) fn is_consistent(&self) -> bool {
        let fits = |run: &Row| {
            run.choices.len() == self.axes.len()
                && run.figures.len() == self.figures.len()
                && run
                    .choices
                    .iter()
                    .zip(&self.axes)
                    .all(|(&choice, axis)| choice < axis.1.len())
        };
        !self.axes.is_empty() && self.runs.iter().all(fits)
    }

    pub(crate) fn groups(&self) -> Groups<'_> {
        let kept = Vec::from_iter((0..self.axes.len()).filter(|&axis| self.axes[axis].0 != "seed"));
        let mut members = BTreeMap::<_, Vec<_>>::new();
        for run in &self.runs {
            members
                .entry(kept.iter().map(|&axis| run.choices[axis]).collect())
                .or_default()
                .push(run)
        }
        let quantile = |runs: usize| {
            StudentsT::new(0.0, 1.0, runs as f64 - 1.0).map_or(f64::NAN, |t| t.inverse_cdf(0.975))
        };
        let quantiles = (0..=members.values().map(Vec::len).max().unwrap_or(0))
            .map(quantile)
            .collect();
        Groups {
            axes: kept.iter().map(|&axis| &self.axes[axis]).collect(),
            members,
            quantiles,
        }
    }

    /// Each run that had trouble: its number, the trouble, and any command that repeats it.
    pub fn troubled(&self) -> impl Iterator<Item = (usize, &String, Option<&String>)> {
        self.runs
            .iter()
            .enumerate()
            .filter_map(|(number, run)| Some((number, run.trouble.as_ref()?, run.command.as_ref())))
    }

    /// The figures that say most: those that vary, with the traffics' first, and the others.
    pub(crate) fn main_figures(&self) -> (Vec<usize>, Vec<usize>) {
        let varies = |&figure: &usize| {
            let mut values = self.runs.iter().filter_map(|run| *run.figures.get(figure)?);
            values
                .next()
                .is_some_and(|first| values.any(|value| value != first))
        };
        // Short flows are what a fabric's congestion control is judged by.
        let is_main = |name: &str| {
            is_headline(name) || name.ends_with(".slowdown_by_size.10000.slowdown.p99")
        };
        let (mut varying, constant): (Vec<_>, Vec<_>) = (0..self.figures.len())
            .filter(|&figure| is_main(&self.figures[figure]))
            .partition(varies);
        let is_overloaded = |figure: usize| {
            let mut loads = self.runs.iter().filter_map(|run| *run.figures.get(figure)?);
            self.figures[figure] == OFFERED_LOAD && loads.any(|load| load > 1.0)
        };
        varying.sort_by_key(|&figure| {
            (
                !is_overloaded(figure),
                !self.figures[figure].ends_with(".time_s.mean"),
                !self.figures[figure].starts_with("traffic."),
            )
        });
        (varying, constant)
    }

    /// For each main figure that varies, where its mean is lowest and highest.
    pub fn extremes(&self) -> impl Iterator<Item = String> {
        let groups = self.groups();
        self.main_figures().0.into_iter().filter_map(move |figure| {
            let name = &self.figures[figure];
            let mut estimates = groups.estimates(figure);
            estimates.sort_by(|a, b| a.1.mean.total_cmp(&b.1.mean));
            let [low, high] = [estimates.first()?, estimates.last()?].map(|(_, extreme)| {
                let tied = estimates
                    .iter()
                    .filter(|other| are_tied(other.1.mean, extreme.mean));
                let tied = Vec::from_iter(tied.map(|other| other.0));
                let mean = Unit::of(name).show(extreme.mean);
                match groups.describe(&tied, name == OFFERED_LOAD) {
                    words if words.is_empty() => mean,
                    words => format!("{mean} ({words})"),
                }
            });
            Some(if low == high {
                format!("{name}: {low}")
            } else {
                format!("{name}: from {low} to {high}")
            })
        })
    }

    /// Whether every run was made.
    pub fn is_complete(&self) -> bool {
        self.runs.iter().all(|run| run.status != State::NotRun)
    }

    /// The text of its report.html.
    pub fn report_html(&self) -> String {
        crate::study::of_sweep(self).to_html()
    }

    /// Writes its tables and its report into a folder that has none.
    pub fn save(&self, folder: &Path) -> io::Result<()> {
        let _claim = Claim::take(folder)?;
        let is_there = |name: &&str| folder.join(name).symlink_metadata().is_ok();
        match [RUNS, MEANS, SWEEP, REPORT].into_iter().find(is_there) {
            Some(name) => Err(io::Error::other(format!(
                "it holds a {name}; choose another folder"
            ))),
            None => self.write(folder),
        }
    }

    pub(crate) fn write(&self, folder: &Path) -> io::Result<()> {
        replace_file(folder, RUNS, |file| {
            CsvWriter::write(file, &self.run_columns(), |rows| self.add_runs(rows))
        })?;
        replace_file(folder, MEANS, |file| {
            CsvWriter::write(file, &self.mean_columns(), |rows| self.add_means(rows))
        })?;
        replace_file(folder, SWEEP, |file| write_json(file, self))?;
        replace_file(folder, REPORT, |file| {
            crate::study::of_sweep(self).write(file, Script::Embedded)
        })
    }
}
