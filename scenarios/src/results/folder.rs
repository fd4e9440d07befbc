//! The folder that results go into. Files are written under hidden names, and appear only when all are whole.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use tempfile::{NamedTempFile, TempDir};

pub(crate) const FLOWS: &str = "flows.csv";
pub(crate) const LINKS: &str = "links.csv";
pub(crate) const NODES: &str = "nodes.csv";
pub(crate) const CDF: &str = "cdf.csv";
pub(crate) const SERIES: &str = "series.csv";
pub(crate) const TRACE: &str = "trace.csv";
pub(crate) const LOG: &str = "log.txt";
pub(crate) const SUMMARY: &str = "summary.json";
pub(crate) const REPORT: &str = "report.html";
/// Comes last, so a folder that has it is complete.
pub(crate) const RUN: &str = "run.json";
const RESULT_FILES: [&str; 10] = [FLOWS, LINKS, NODES, CDF, SERIES, TRACE, LOG, SUMMARY, REPORT, RUN];
const HIDDEN: &str = ".partial-";

pub(crate) type Writer = BufWriter<File>;

/// A user's text as the start of a file's name, which cannot leave its folder or pass for an option.
pub(crate) fn plain_stem(text: &str) -> String {
    let keep =
        |(index, c): (usize, char)| if c.is_alphanumeric() || (c == '-' && index > 0) { c } else { '_' };
    text.chars().take(50).enumerate().map(keep).collect()
}

/// A new hidden file, which is locked for as long as its writer lives.
fn hidden_file(folder: &Path) -> io::Result<NamedTempFile> {
    // Opened as any new file is, since a temporary file's permissions would hide it from colleagues.
    let file = tempfile::Builder::new().prefix(HIDDEN).make_in(folder, |path| File::create_new(path))?;
    let _ = file.as_file().try_lock_shared();
    Ok(file)
}

/// Takes away the hidden files of runs that were killed.
pub(crate) fn sweep_up(folder: &Path) {
    let paths = folder
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .filter(|entry| entry.file_name().to_string_lossy().starts_with(HIDDEN));
    for path in paths
        .map(|entry| entry.path())
        .filter(|path| File::open(path).is_ok_and(|file| file.try_lock().is_ok()))
    {
        let _ = fs::remove_file(path);
    }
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
    file.persist(folder.join(name)).map(drop).map_err(|error| error.error)
}

pub(crate) struct Folder {
    path: PathBuf,
    /// The files of an earlier run, which go when the new ones are ready.
    replaced: Vec<String>,
    staged: Vec<(String, NamedTempFile)>,
    /// Whether the folder is this run's own, to take away again if no results come.
    made: bool,
    _temporary: Option<TempDir>,
}

impl Folder {
    /// Makes sure, before the run, that its results can be written and will mix with no others.
    pub fn claim(path: &Path, replace: bool, captures: &[String]) -> io::Result<Self> {
        let listed = listed_files(path);
        let earlier_captures = listed.iter().filter(|name| {
            name.strip_suffix(".pcap").is_some_and(|stem| !stem.contains(['/', '\\', '.', ':']))
        });
        let names = captures.iter().chain(earlier_captures).map(String::as_str).chain(RESULT_FILES);
        let mut present = Vec::<String>::new();
        for name in names.filter(|name| path.join(name).symlink_metadata().is_ok()) {
            let advice = match listed.iter().any(|listed| listed == name) {
                true if replace => None,
                true => Some(
                    "it holds the results of an earlier run; choose another folder, or add --replace"
                        .to_owned(),
                ),
                false => Some(format!(
                    "it holds a {name} that is no part of a finished run; choose another folder"
                )),
            };
            advice.map_or(Ok(()), |advice| Err(io::Error::new(io::ErrorKind::AlreadyExists, advice)))?;
            present.extend((!present.iter().any(|known| known == name)).then(|| name.to_owned()));
        }
        let made = !path.exists();
        fs::create_dir_all(path)?;
        let folder =
            Self { path: path.to_owned(), replaced: present, staged: Vec::new(), made, _temporary: None };
        sweep_up(path);
        hidden_file(path)?;
        Ok(folder)
    }

    /// A place for what is recorded before it is known where the results go.
    pub fn temporary() -> io::Result<Self> {
        let temporary = tempfile::tempdir()?;
        Ok(Self {
            path: temporary.path().to_owned(),
            replaced: Vec::new(),
            staged: Vec::new(),
            made: false,
            _temporary: Some(temporary),
        })
    }

    pub fn create(&mut self, name: &str) -> io::Result<Writer> {
        let file = hidden_file(&self.path)?;
        let writer = BufWriter::with_capacity(1 << 16, file.as_file().try_clone()?);
        self.staged.push((name.to_owned(), file));
        Ok(writer)
    }

    pub fn copy_from(&mut self, other: &Self) -> io::Result<()> {
        other.staged.iter().try_for_each(|(name, file)| {
            io::copy(&mut File::open(file.path())?, self.create(name)?.get_mut()).map(drop)
        })
    }

    /// Where a file is until it gets its name.
    pub fn staged_path(&self, name: &str) -> Option<PathBuf> {
        self.staged.iter().find(|staged| staged.0 == name).map(|staged| staged.1.path().to_owned())
    }

    /// The files so far, and the one that lists them.
    pub fn names(&self) -> Vec<String> {
        self.staged.iter().map(|(name, _)| name.clone()).chain([RUN.to_owned()]).collect()
    }

    /// Gives the files their names.
    pub fn publish(mut self) -> io::Result<()> {
        // A full disk may show only now, and must do so while the earlier results are still there.
        self.staged
            .iter()
            .filter(|_| !self.replaced.is_empty())
            .try_for_each(|(_, file)| file.as_file().sync_data())?;
        self.replaced.iter().rev().try_for_each(|name| fs::remove_file(self.path.join(name)))?;
        // In one order for every run, so that of two that race for a folder only one gets any file in.
        self.staged.sort_by_key(|(name, _)| RESULT_FILES.iter().position(|file| file == name).unwrap_or(1));
        self.staged.drain(..).try_for_each(|(name, file)| {
            file.persist_noclobber(self.path.join(name)).map(drop).map_err(|error| error.error)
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
    // A report may have been added since, to results that came without one.
    listing.map_or(Vec::new(), |listing| [listing.files, vec![REPORT.to_owned()]].concat())
}
