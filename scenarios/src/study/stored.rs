//! The folder of a run or of a sweep, read back.

use super::table::Table;
use crate::input::InputError;
use crate::output::expect::troubles;
use crate::output::provenance::remarks;
use crate::output::report::{self, Page};
use crate::output::results::folder::{RUN, SUMMARY, SWEEP};
use crate::output::results::rows::{find_schema, read_table};
use crate::output::results::stored::{read_json, read_run};
use crate::output::{DataTable, Destination, RunSummary, cannot_write};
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
    /// That file's content as it is, with no figure that its release lacked.
    pub summary_json: Value,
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
            summary_json: read_json(&folder.join(SUMMARY))?,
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

    /// The names of its files. A run.json that has been edited cannot name any outside the folder.
    fn file_names(&self) -> Vec<String> {
        let mut names: Vec<String> = self.fact("files");
        names.retain(|name| Path::new(name).file_name() == Some(name.as_ref()));
        names
    }

    /// Reads from the folder, and makes sure that it still held this run.
    fn read<T>(&self, read: impl FnOnce() -> Result<T, InputError>) -> Result<T, InputError> {
        let content = read();
        match read_json::<Value>(&self.folder.join(RUN))? == self.facts {
            true => content,
            false => Err(unreadable(
                &self.folder,
                "they have been replaced since they were opened",
            )),
        }
    }

    /// Copies its files into another folder, and returns where they are.
    pub fn write_to(&self, Destination(mut to): Destination) -> Result<PathBuf, InputError> {
        let names = self.file_names();
        let path = to.path().to_owned();
        let unwritable = |error| InputError::new(cannot_write(&path, error));
        self.read(|| {
            to.expect(&names).map_err(unwritable)?;
            let mut files = names
                .iter()
                .filter_map(|name| Some((name, self.file(name)?)));
            let copied = files.try_for_each(|(name, file)| to.copy_file(name, &file));
            copied.map_err(unwritable)
        })?;
        to.publish(self.summary.interrupted).map_err(unwritable)
    }

    /// One of its tables, by its file's name without `.csv`. If there is no such file, it has no rows.
    pub fn table(&self, name: &str) -> Result<DataTable, InputError> {
        let schema = find_schema(name)?;
        let was_written = self.file_names().iter().any(|name| name == schema.file);
        self.read(|| read_table(schema, was_written.then(|| self.folder.join(schema.file))))
    }

    /// The text of its report, made anew.
    pub fn report_html(&self) -> Result<String, InputError> {
        Ok(self.read(|| self.page())?.to_html())
    }
}
