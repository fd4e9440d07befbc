//! `sim report`.

use super::exit::{Failure, print};
use crate::input::InputError;
use crate::output::report::{self, Page, Script};
use crate::output::results::folder::{REPORT, SWEEP, replace_file};
use crate::output::results::stored::{read_json, read_run};
use crate::study::table::Table;
use clap::Args;
use std::path::PathBuf;

#[derive(Args)]
pub(super) struct Report {
    /// The folder of a run or of a sweep
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

impl Report {
    fn page(&self) -> Result<Page, InputError> {
        let unreadable = |why: &dyn std::fmt::Display| {
            InputError::new(format!(
                "cannot read the results in {}: {why}",
                self.folder.display()
            ))
        };
        if !self.folder.is_dir() {
            return Err(unreadable(&"it is not a folder"));
        }
        if self.folder.join(SWEEP).exists() {
            let table: Table = read_json(&self.folder.join(SWEEP))?;
            return table
                .is_consistent()
                .then(|| crate::study::of_sweep(&table))
                .ok_or_else(|| unreadable(&"its runs do not fit its axes"));
        }
        let (summary, facts) = read_run(&self.folder)?;
        report::of_run(&summary, &facts, &|name| {
            Some(self.folder.join(name)).filter(|path| path.exists())
        })
        .map_err(|error| unreadable(&error))
    }

    pub fn execute(self) -> Result<(), Failure> {
        let page = self.page()?;
        let path = self.folder.join(REPORT);
        let written = replace_file(&self.folder, REPORT, |file| {
            page.write(file, Script::Embedded)
        });
        written
            .map_err(|error| Failure::Run(format!("cannot write {}: {error}", path.display())))?;
        print(|output| writeln!(output, "{}", path.display()))
    }
}
