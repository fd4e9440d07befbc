//! The runs of a sweep that have finished, a line each, so that a sweep which is cut short can go on.

use super::{MEANS, RUNS};
use crate::input::document::Document;
use crate::input::{Binary, limits};
use crate::language::Scenario;
use crate::output::figures::Figures;
use crate::output::results::claim::Claim;
use crate::output::results::folder::SWEEP;
use crate::output::results::{FORMAT, folder};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

pub(crate) const JOURNAL: &str = "journal.jsonl";

/// What all runs of a sweep have in common. If it changes, they would come out differently.
#[derive(PartialEq, Serialize, Deserialize)]
pub(crate) struct Basis {
    format: u32,
    scenario: u64,
    program: Option<u64>,
}

impl Basis {
    pub fn new(scenario: &Scenario, program: Option<&Path>) -> Self {
        let mut text = scenario.document.to_yaml(Document::ROOT, &["sweep"]);
        text.extend(scenario.files.given.values().map(|given| &**given));
        let code = program.and_then(|path| fs::read(path).ok());
        Self {
            format: FORMAT,
            scenario: xxhash_rust::xxh3::xxh3_64(text.as_bytes()),
            program: code.map(|code| xxhash_rust::xxh3::xxh3_64(&code)),
        }
    }
}

/// A run that has come to its end.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Finished {
    pub sets: Vec<String>,
    pub inputs: Vec<(String, u64)>,
    /// What went wrong, though it has figures: an expectation, a check or a stall.
    pub trouble: Option<String>,
    /// The folder under runs/ that has its files, if they were kept.
    pub folder: Option<String>,
    pub figures: Figures,
    /// The links with the highest offered load, in words.
    #[serde(default)]
    pub most_loaded: Option<String>,
}

pub(crate) struct Journal {
    file: File,
    _claim: Claim,
    pub finished: BTreeMap<Vec<String>, Finished>,
}

fn refusal(why: impl std::fmt::Display) -> io::Error {
    io::Error::other(format!(
        "{why}; choose another folder, or add --replace to start again"
    ))
}

fn line(value: &impl Serialize) -> io::Result<Vec<u8>> {
    Ok([serde_json::to_vec(value)?, vec![b'\n']].concat())
}

impl Journal {
    /// Opens the journal of a folder, with the runs that still hold.
    pub fn open(folder: &Path, basis: &Basis, replace: bool) -> io::Result<Self> {
        let claim = Claim::take(folder)?;
        let path = folder.join(JOURNAL);
        let mut others = [RUNS, MEANS, SWEEP, folder::REPORT, super::RUN_FOLDERS].into_iter();
        if let Some(name) =
            others.find(|name| !path.exists() && folder.join(name).symlink_metadata().is_ok())
        {
            return Err(io::Error::other(format!(
                "it holds a {name} that is no part of a sweep; choose another folder"
            )));
        }
        let mut file = File::options()
            .read(true)
            .append(true)
            .create(true)
            .open(path)?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        // A kill may have cut the last line short.
        bytes.truncate(
            bytes
                .iter()
                .rposition(|&byte| byte == b'\n')
                .map_or(0, |last| last + 1),
        );
        let mut lines = bytes.split_inclusive(|&byte| byte == b'\n');
        let earlier = lines.next().map(serde_json::from_slice::<Basis>);
        let damaged = |_| refusal(format_args!("its {JOURNAL} is damaged"));
        let runs: Result<Vec<Finished>, _> = lines.map(serde_json::from_slice).collect();
        let mut journal = Self {
            file,
            _claim: claim,
            finished: BTreeMap::new(),
        };
        match (earlier, runs) {
            (Some(earlier), runs) if !replace && !runs.as_ref().is_ok_and(Vec::is_empty) => {
                let runs = runs.map_err(damaged)?;
                check(&earlier.map_err(damaged)?, basis, &runs)?;
                journal.file.set_len(bytes.len() as u64)?;
                journal
                    .finished
                    .extend(runs.into_iter().map(|run| (run.sets.clone(), run)));
            }
            _ => {
                journal.file.set_len(0)?;
                journal.file.write_all(&line(basis)?)?;
            }
        }
        Ok(journal)
    }

    pub fn add(&mut self, run: Finished) -> io::Result<()> {
        self.file.write_all(&line(&run)?)?;
        self.finished.insert(run.sets.clone(), run);
        Ok(())
    }

    /// Writes it again in one order, so that the folder does not depend on which run ended first.
    pub fn tidy(&self, folder: &Path, basis: &Basis) -> io::Result<()> {
        folder::replace_file(folder, JOURNAL, |file| {
            file.write_all(&line(basis)?)?;
            self.finished
                .values()
                .try_for_each(|run| file.write_all(&line(run)?))
        })
    }
}

fn check(earlier: &Basis, basis: &Basis, runs: &[Finished]) -> io::Result<()> {
    if basis.program.is_none() {
        return Err(refusal(
            "it cannot be told whether the models have changed since its runs were made",
        ));
    }
    if earlier != basis {
        let what = if earlier.scenario != basis.scenario {
            "scenario"
        } else {
            "program"
        };
        return Err(refusal(format_args!(
            "the {what} has changed since its runs were made"
        )));
    }
    for (path, digest) in BTreeSet::from_iter(runs.iter().flat_map(|run| &run.inputs)) {
        if !matches!(Binary::read(&PathBuf::from(path), limits::TRACE_BYTES), Ok(file) if file.digest() == *digest)
        {
            return Err(refusal(format_args!(
                "{path} has changed since its runs were made"
            )));
        }
    }
    Ok(())
}
