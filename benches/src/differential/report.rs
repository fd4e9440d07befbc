//! Holds Paceline's answers against the peers', and makes the tables.

use super::references::References;
use super::{Answer, Case, Peer};
use crate::measure::{Result, median};
use std::path::Path;

/// A larger difference is a dispute.
const TOLERANCE: f64 = 0.1;

struct Comparison<'a> {
    case: &'a Case,
    own: Answer,
    peer: Option<Answer>,
    linux: Option<Answer>,
}

impl<'a> Comparison<'a> {
    fn all(cases: &'a [Case], folder: &Path) -> Result<Vec<Self>> {
        let references = Peer::ALL
            .into_iter()
            .map(References::load)
            .collect::<Result<Vec<_>>>()?;
        let compare = |case: &'a Case| {
            let answer =
                |rank: usize| references[*case.experiment.peers().get(rank)? as usize].answer(case);
            let own = case
                .simulate(folder)
                .map_err(|error| format!("{}: {error}", case.name()))?;
            Ok(Self {
                case,
                own,
                peer: answer(0),
                linux: answer(1),
            })
        };
        cases.iter().map(compare).collect()
    }

    fn difference(&self, other: Option<Answer>) -> Option<f64> {
        Some(self.own.figure / other?.figure - 1.0)
    }

    fn share_difference(&self, other: Option<Answer>) -> Option<f64> {
        Some(self.own.share? - other?.share?)
    }

    /// The peer's answer, or Linux's in a dispute.
    fn reference(&self) -> Option<Answer> {
        let agrees = self
            .difference(self.peer)
            .is_some_and(|difference| difference.abs() <= TOLERANCE);
        if agrees {
            self.peer
        } else {
            self.linux.or(self.peer)
        }
    }

    fn row(&self) -> String {
        let shown = |answer: Answer| {
            let decimals = (3 - answer.figure.log10().floor() as i32).max(0) as usize;
            let share = answer
                .share
                .map(|share| format!(", {:.0}%", 100.0 * share))
                .unwrap_or_default();
            format!("{:.decimals$}{share}", answer.figure)
        };
        let [peer, linux] = [self.peer, self.linux].map(|answer| {
            let both = answer.zip(self.difference(answer));
            both.map(|(answer, difference)| {
                format!("{} ({:+.1}%)", shown(answer), 100.0 * difference)
            })
            .unwrap_or_default()
        });
        format!(
            "| {} | {} | {} | {peer} | {linux} |",
            self.case.name(),
            self.case.description,
            shown(self.own)
        )
    }
}

/// The median size of some differences, and how many are within the tolerance.
fn spread(differences: impl Iterator<Item = Option<f64>>) -> String {
    let sizes = Vec::from_iter(differences.flatten().map(f64::abs));
    if sizes.is_empty() {
        return String::new();
    }
    let within = sizes.iter().filter(|&&size| size <= TOLERANCE).count();
    format!(
        "{:.1}%; {within} of {}",
        100.0 * median(sizes.iter().copied()),
        sizes.len()
    )
}

fn summary_row(name: &str, group: &[&Comparison]) -> String {
    let column = |difference: &dyn Fn(&Comparison) -> Option<f64>| {
        spread(group.iter().map(|each| difference(each)))
    };
    let columns = [
        column(&|each| each.difference(each.reference())),
        column(&|each| each.difference(each.peer)),
        column(&|each| each.difference(each.linux)),
        column(&|each| each.share_difference(each.peer)),
        column(&|each| each.share_difference(each.linux)),
    ];
    format!("| {name} | {} |", columns.join(" | "))
}

fn summary(comparisons: &[Comparison]) -> Vec<String> {
    let comparisons = Vec::from_iter(comparisons);
    let mut rows = Vec::new();
    for of_peer in
        comparisons.chunk_by(|a, b| a.case.experiment.peers()[0] == b.case.experiment.peers()[0])
    {
        let kinds = Vec::from_iter(of_peer.chunk_by(|a, b| a.case.kind == b.case.kind));
        rows.extend(
            kinds
                .iter()
                .map(|of_kind| summary_row(of_kind[0].case.kind, of_kind)),
        );
        if kinds.len() > 1 {
            rows.push(summary_row(
                &format!(
                    "**all on {}**",
                    of_peer[0].case.experiment.peers()[0].name()
                ),
                of_peer,
            ));
        }
    }
    rows
}

/// A row for each case, and the summary.
pub(super) fn every_case(cases: &[Case], folder: &Path) -> Result<String> {
    let comparisons = Comparison::all(cases, folder)?;
    let rows = Vec::from_iter(comparisons.iter().map(Comparison::row));
    Ok(format!(
        "| case | is | Paceline | peer | Linux |\n|---|---|---|---|---|\n{}\n\n\
         | cases | with Linux deciding | peer | Linux | share, peer | share, Linux |\n|---|---|---|---|---|---|\n{}",
        rows.join("\n"),
        summary(&comparisons).join("\n")
    ))
}

/// The rows of the summary, and those of the cases that are further from their reference than the tolerance.
pub fn tables(folder: &Path) -> Result<[Vec<String>; 2]> {
    let cases = Vec::from_iter(Case::all());
    let comparisons = Comparison::all(&cases, folder)?;
    let is_outlier = |each: &&Comparison| {
        each.difference(each.reference())
            .is_none_or(|difference| difference.abs() > TOLERANCE)
    };
    Ok([
        summary(&comparisons),
        comparisons
            .iter()
            .filter(is_outlier)
            .map(Comparison::row)
            .collect(),
    ])
}
