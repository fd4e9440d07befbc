//! The folder that results go into. Files are written under hidden names, and appear only when all are whole.

use super::claim::{Claim, HIDDEN, claimed};
use crate::output::tables::CsvWriter;
use crate::output::tables::schemas::Schema;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use tempfile::{NamedTempFile, TempDir};

pub(crate) const FLOWS: &str = "flows.csv";
pub(crate) const LINKS: &str = "links.csv";
pub(crate) const NODES: &str = "nodes.csv";
pub(crate) const CDF: &str = "cdf.csv";
pub(crate) const SERIES: &str = "series.csv";
pub(crate) const TRAFFIC_HISTORY: &str = "traffic_history.csv";
pub(crate) const PORT_HISTORY: &str = "port_history.csv";
pub(crate) const RANK_HISTORY: &str = "rank_history.csv";
pub(crate) const TRACE: &str = "trace.csv";
pub(crate) const LOG: &str = "log.txt";
pub(crate) const SUMMARY: &str = "summary.json";
pub(crate) const REPORT: &str = "report.html";
/// What makes a folder a sweep's.
pub(crate) const SWEEP: &str = "sweep.json";
/// Comes last, so a folder that has it is complete.
pub(crate) const RUN: &str = "run.json";
const RESULT_FILES: [&str; 13] = [
    FLOWS,
    LINKS,
    NODES,
    CDF,
    SERIES,
    TRAFFIC_HISTORY,
    PORT_HISTORY,
    RANK_HISTORY,
    TRACE,
    LOG,
    SUMMARY,
    REPORT,
    RUN,
];
/// The folder, within one that holds complete results, for those of an interrupted run.
const INTERRUPTED: &str = "interrupted";

pub(crate) type Writer = BufWriter<File>;

/// A user's text as the start of a file's name, which cannot leave its folder or pass for an option.
pub(crate) fn plain_stem(text: &str) -> String {
    let keep = |(index, c): (usize, char)| {
        if c.is_alphanumeric() || (c == '-' && index > 0) {
            c
        } else {
            '_'
        }
    };
    text.chars().take(50).enumerate().map(keep).collect()
}

/// A new hidden file, which is locked for as long as its writer lives.
fn hidden_file(folder: &Path) -> io::Result<NamedTempFile> {
    // Opened as any new file is, since a temporary file's permissions would hide it from colleagues.
    let file = tempfile::Builder::new()
        .prefix(HIDDEN)
        .make_in(folder, |path| File::create_new(path))?;
    let _ = file.as_file().try_lock_shared();
    Ok(file)
}

/// The first of `stem`, `stem-2` and so on that is not in a folder.
pub(crate) fn unused_path(folder: &Path, stem: &str) -> PathBuf {
    let names = (1..).map(|copy| {
        if copy == 1 {
            stem.to_owned()
        } else {
            format!("{stem}-{copy}")
        }
    });
    names
        .map(|name| folder.join(name))
        .find(|path| path.symlink_metadata().is_err())
        .unwrap_or_default()
}

/// Writes one file, which takes the place of any other only once it is whole.
pub(crate) fn replace_file(
    folder: &Path,
    name: &str,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let file = hidden_file(folder)?;
    let mut writer = BufWriter::new(file.as_file());
    write(&mut writer).and_then(|()| writer.flush())?;
    drop(writer);
    file.persist(folder.join(name))
        .map(drop)
        .map_err(|error| error.error)
}

/// What becomes of the results that a folder holds.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Earlier {
    Refused,
    Replaced,
    /// The folder is a sweep's own, where a kill may have left result files without the run.json that lists them.
    Resumed,
}

impl Earlier {
    pub fn replaced_if(replace: bool) -> Self {
        if replace {
            Self::Replaced
        } else {
            Self::Refused
        }
    }
}

/// Why results are not in a folder, in words.
pub fn cannot_write(path: &Path, error: io::Error) -> String {
    format!("cannot write results to {}: {error}", path.display())
}

pub(crate) struct Folder {
    earlier: Earlier,
    listing: Option<Listing>,
    /// The files of an earlier run, which go when the new ones are ready.
    replaced: Vec<String>,
    /// These are dropped before the claim is, so that a folder which was made for them can go too.
    staged: Vec<(String, NamedTempFile)>,
    claim: Claim,
    _temporary: Option<TempDir>,
}

impl Folder {
    /// Makes sure, before the run, that its results can be written and will mix with no others.
    pub fn claim(path: &Path, earlier: Earlier) -> io::Result<Self> {
        let claim = Claim::take(path)?;
        let listing = Listing::read(path);
        let is_capture = |name: &&String| {
            name.strip_suffix(".pcap")
                .is_some_and(|stem| !stem.contains(['/', '\\', '.', ':']))
        };
        let captures = Vec::from_iter(
            listing
                .iter()
                .flat_map(|listing| &listing.files)
                .filter(is_capture)
                .cloned(),
        );
        let mut folder = Self {
            earlier,
            listing,
            replaced: Vec::new(),
            staged: Vec::new(),
            claim,
            _temporary: None,
        };
        folder.expect(&captures)?;
        folder.expect(&RESULT_FILES)?;
        Ok(folder)
    }

    /// Makes sure that files of these names may be written.
    pub fn expect(&mut self, names: &[impl AsRef<str>]) -> io::Result<()> {
        for name in names.iter().map(AsRef::as_ref) {
            if self.claim.path().join(name).symlink_metadata().is_err()
                || self.replaced.iter().any(|known| known == name)
            {
                continue;
            }
            let is_listed = self
                .listing
                .as_ref()
                .is_some_and(|listing| listing.has(name));
            let advice = match (is_listed, self.earlier) {
                (true, Earlier::Refused) => {
                    "it holds the results of an earlier run; choose another folder, or add --replace"
                        .to_owned()
                }
                (true, _) => {
                    self.replaced.push(name.to_owned());
                    continue;
                }
                (false, Earlier::Resumed) => continue,
                (false, _) => {
                    format!("it holds a {name} that is no part of a finished run; choose another folder")
                }
            };
            return Err(io::Error::new(io::ErrorKind::AlreadyExists, advice));
        }
        Ok(())
    }

    /// A place for what is recorded before it is known where the results go.
    pub fn temporary() -> io::Result<Self> {
        let temporary = tempfile::tempdir()?;
        let mut folder = Self::claim(temporary.path(), Earlier::Refused)?;
        folder._temporary = Some(temporary);
        Ok(folder)
    }

    pub fn path(&self) -> &Path {
        self.claim.path()
    }

    pub fn create(&mut self, name: &str) -> io::Result<Writer> {
        let file = hidden_file(self.path())?;
        let writer = BufWriter::with_capacity(1 << 16, file.as_file().try_clone()?);
        self.staged.push((name.to_owned(), file));
        Ok(writer)
    }

    /// Writes a whole table, whose rows `fill` adds.
    pub fn write_table<T>(
        &mut self,
        schema: &Schema,
        fill: impl FnOnce(&mut CsvWriter<Writer>) -> io::Result<T>,
    ) -> io::Result<T> {
        CsvWriter::write(self.create(schema.file)?, schema.columns, fill)
    }

    pub fn copy_file(&mut self, name: &str, from: &Path) -> io::Result<()> {
        io::copy(&mut File::open(from)?, self.create(name)?.get_mut()).map(drop)
    }

    pub fn copy_from(&mut self, other: &Self) -> io::Result<()> {
        let mut files = other.staged.iter();
        files.try_for_each(|(name, file)| self.copy_file(name, file.path()))
    }

    /// Where a file is until it gets its name.
    pub fn staged_path(&self, name: &str) -> Option<PathBuf> {
        self.staged
            .iter()
            .find(|staged| staged.0 == name)
            .map(|staged| staged.1.path().to_owned())
    }

    /// The files so far, and the one that lists them.
    pub fn names(&self) -> Vec<String> {
        self.staged
            .iter()
            .map(|(name, _)| name.clone())
            .chain([RUN.to_owned()])
            .collect()
    }

    /// Gives the files their names, and returns where they are. Those of an interrupted run never replace complete ones.
    pub fn publish(mut self, is_interrupted: bool) -> io::Result<PathBuf> {
        let mut path = self.path().to_owned();
        if is_interrupted
            && self
                .listing
                .as_ref()
                .is_some_and(|listing| !listing.interrupted)
        {
            path = unused_path(&path, INTERRUPTED);
            fs::create_dir(&path)?;
            self.replaced.clear();
        }
        // A full disk may show only now, and must do so while the earlier results are still there.
        if !self.replaced.is_empty() {
            self.staged
                .iter()
                .try_for_each(|(_, file)| file.as_file().sync_data())?;
        }
        let is_unfinished = self.earlier == Earlier::Resumed && self.listing.is_none();
        let _all_at_once = claimed();
        // run.json goes first and comes last.
        self.replaced.sort_by_key(|name| name != RUN);
        self.replaced
            .iter()
            .try_for_each(|name| fs::remove_file(path.join(name)))?;
        for (name, file) in self.staged.drain(..) {
            let named = if is_unfinished {
                file.persist(path.join(name))
            } else {
                file.persist_noclobber(path.join(name))
            };
            named.map_err(|error| error.error)?;
        }
        Ok(path)
    }
}

/// What a folder's run.json says of its run.
#[derive(serde::Deserialize)]
struct Listing {
    files: Vec<String>,
    #[serde(default)]
    interrupted: bool,
}

impl Listing {
    fn read(folder: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(folder.join(RUN)).ok()?).ok()
    }

    fn has(&self, name: &str) -> bool {
        // A report may have been added since, to results that came without one.
        name == REPORT || self.files.iter().any(|listed| listed == name)
    }
}
