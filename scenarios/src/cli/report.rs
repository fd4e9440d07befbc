//! `sim report`.

use super::exit::{Failure, print};
use crate::output::report::Script;
use crate::output::results::folder::{REPORT, replace_file};
use crate::study::Stored;
use clap::Args;
use std::path::PathBuf;

#[derive(Args)]
pub(super) struct Report {
    /// The folder of a run or of a sweep
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

impl Report {
    pub fn execute(self) -> Result<(), Failure> {
        let page = Stored::open(&self.folder)?.page()?;
        let path = self.folder.join(REPORT);
        let written = replace_file(&self.folder, REPORT, |file| {
            page.write(file, Script::Embedded)
        });
        written
            .map_err(|error| Failure::Run(format!("cannot write {}: {error}", path.display())))?;
        print(|output| writeln!(output, "{}", path.display()))
    }
}
