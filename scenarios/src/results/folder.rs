//! The folder that results go into. Files are written under hidden names, and appear only when all are whole.

use std::fs;
use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};
use tempfile::{NamedTempFile, TempPath};

pub(crate) const FLOWS: &str = "flows.csv";
pub(crate) const LINKS: &str = "links.csv";
pub(crate) const SERIES: &str = "series.csv";
pub(crate) const LOG: &str = "log.txt";
pub(crate) const SUMMARY: &str = "summary.json";
/// Comes last, so a folder that has it is complete.
pub(crate) const RUN: &str = "run.json";
const RESULT_FILES: [&str; 6] = [FLOWS, LINKS, SERIES, LOG, SUMMARY, RUN];

pub(crate) struct Folder {
    path: PathBuf,
    /// The files of an earlier run, which go when the new ones are ready.
    replaced: Vec<&'static str>,
    staged: Vec<(&'static str, TempPath)>,
    /// Whether the folder is this run's own, to take away again if no results come.
    made: bool,
}

impl Folder {
    /// Makes sure, before the run, that its results can be written and will mix with no others.
    pub fn claim(path: &Path, replace: bool) -> io::Result<Self> {
        let present: Vec<_> =
            RESULT_FILES.into_iter().filter(|name| path.join(name).symlink_metadata().is_ok()).collect();
        let listed = listed_files(path);
        if let Some(name) =
            present.iter().find(|&&name| !(replace && listed.iter().any(|listed| listed == name)))
        {
            let advice = if listed.iter().any(|listed| listed == name) {
                "it holds the results of an earlier run; choose another folder, or add --replace".to_owned()
            } else {
                format!("it holds a {name} that is no part of a finished run; choose another folder")
            };
            return Err(io::Error::new(io::ErrorKind::AlreadyExists, advice));
        }
        let made = !path.exists();
        fs::create_dir_all(path)?;
        let folder = Self { path: path.to_owned(), replaced: present, staged: Vec::new(), made };
        folder.hidden_file()?;
        Ok(folder)
    }

    fn hidden_file(&self) -> io::Result<NamedTempFile> {
        // Opened as any new file is, since a temporary file's permissions would hide it from colleagues.
        tempfile::Builder::new().prefix(".partial-").make_in(&self.path, |path| fs::File::create_new(path))
    }

    pub fn create(&mut self, name: &'static str) -> io::Result<BufWriter<fs::File>> {
        let (file, path) = self.hidden_file()?.into_parts();
        self.staged.push((name, path));
        Ok(BufWriter::with_capacity(1 << 16, file))
    }

    /// The files so far, and the one that lists them.
    pub fn names(&self) -> Vec<&'static str> {
        self.staged.iter().map(|(name, _)| *name).chain([RUN]).collect()
    }

    /// Gives the files their names.
    pub fn publish(mut self) -> io::Result<()> {
        self.replaced.iter().rev().try_for_each(|name| fs::remove_file(self.path.join(name)))?;
        // In one order for every run, so that of two that race for a folder only one gets any file in.
        self.staged.sort_by_key(|(name, _)| RESULT_FILES.iter().position(|file| file == name));
        self.staged.drain(..).try_for_each(|(name, file)| {
            file.persist_noclobber(self.path.join(name)).map_err(|error| error.error)
        })
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        self.staged.clear();
        if self.made {
            // This fails, as it should, if anything is in the folder.
            let _ = fs::remove_dir(&self.path);
        }
    }
}

/// The files that the folder's run.json says its run wrote.
fn listed_files(folder: &Path) -> Vec<String> {
    #[derive(serde::Deserialize)]
    struct Listing {
        files: Vec<String>,
    }
    let listing =
        fs::read(folder.join(RUN)).ok().and_then(|bytes| serde_json::from_slice::<Listing>(&bytes).ok());
    listing.map_or(Vec::new(), |listing| listing.files)
}
