//! The folder of a run or of a sweep, read back.

use super::table::Table;
use crate::input::InputError;
use crate::output::expect::troubles;
use crate::output::provenance::remarks;
use crate::output::report::{self, Page};
use crate::output::results::folder::{SUMMARY, SWEEP};
use crate::output::results::rows::{find_schema, read_table};
use crate::output::results::stored::{read_json, read_run};
use crate::output::{DataTable, RunSummary};
use serde::de::DeserializeOwned;
use serde_json::Value;
use std::fmt::Display;
use std::path::{Path, PathBuf};

/// The results that a folder holds, from this release or an earlier one.
pub enum Stored {
    /// Those of one run.
    Run(Box<StoredRun>),
    /// Those of a sweep.
    Sweep(Table),
}

/// The stored results of one run. Its tables are read when they are asked for.
pub struct StoredRun {
    folder: PathBuf,
    /// The figures of summary.json.
    pub summary: RunSummary,
    /// The content of run.json.
    pub facts: Value,
}

fn unreadable(folder: &Path, why: impl Display) -> InputError {
    InputError::new(format!(
        "cannot read the results in {}: {why}",
        folder.display()
    ))
}

impl Stored {
    /// Opens a folder.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self, InputError> {
        let folder = folder.as_ref();
        if !folder.is_dir() {
            return Err(unreadable(folder, "it is not a folder"));
        }
        if folder.join(SWEEP).exists() {
            let table: Table = read_json(&folder.join(SWEEP))?;
            return match table.is_consistent() {
                true => Ok(Self::Sweep(table)),
                false => Err(unreadable(folder, "its runs do not fit its axes")),
            };
        }
        let (summary, facts) = read_run(folder)?;
        Ok(Self::Run(Box::new(StoredRun {
            // A program may change its working folder before it asks for a table.
            folder: std::path::absolute(folder).map_err(|error| unreadable(folder, error))?,
            summary,
            facts,
        })))
    }

    pub(crate) fn page(&self) -> Result<Page, InputError> {
        match self {
            Self::Run(run) => run.page(),
            Self::Sweep(table) => Ok(super::of_sweep(table)),
        }
    }
}

impl StoredRun {
    fn file(&self, name: &str) -> Option<PathBuf> {
        Some(self.folder.join(name)).filter(|path| path.exists())
    }

    fn page(&self) -> Result<Page, InputError> {
        report::of_run(&self.summary, &self.facts, &|name| self.file(name))
            .map_err(|error| unreadable(&self.folder, error))
    }

    /// Where it is.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    fn fact<T: DeserializeOwned + Default>(&self, name: &str) -> T {
        T::deserialize(&self.facts[name]).unwrap_or_default()
    }

    /// What [`Results::remarks`](crate::Results::remarks) gave.
    pub fn remarks(&self) -> Vec<String> {
        let [assumptions, notes] = ["assumptions", "notes"].map(|it| self.fact::<Vec<_>>(it));
        remarks(&assumptions, &notes).collect()
    }

    /// What [`Results::troubles`](crate::Results::troubles) gave.
    pub fn troubles(&self) -> Vec<String> {
        troubles(self.fact("stalls"), self.fact("expectations"))
    }

    /// The content of summary.json as it is, with no figure that its release lacked.
    pub fn summary_json(&self) -> Result<Value, InputError> {
        read_json(&self.folder.join(SUMMARY))
    }

    /// One of its tables, by its file's name without `.csv`. If there is no such file, it has no rows.
    pub fn table(&self, name: &str) -> Result<DataTable, InputError> {
        let schema = find_schema(name)?;
        let is_listed = |files: &Vec<Value>| files.iter().any(|file| file == schema.file);
        let was_written = self.facts["files"].as_array().is_none_or(is_listed);
        read_table(schema, was_written.then(|| self.folder.join(schema.file)))
    }

    /// The text of its report, made anew.
    pub fn report_html(&self) -> Result<String, InputError> {
        Ok(self.page()?.to_html())
    }
}
