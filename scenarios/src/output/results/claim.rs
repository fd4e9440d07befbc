//! A run's hold on its folder, which keeps other runs out from before it starts until it has ended.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// The start of the name of each file that is not, or not yet, a result.
pub(super) const HIDDEN: &str = ".partial-";
const LOCK: &str = ".partial-lock";

#[derive(Clone, PartialEq)]
pub(super) struct Place {
    path: PathBuf,
    /// How many folders were made for it, from the last of its path up.
    made: usize,
}

static CLAIMED: Mutex<Vec<Place>> = Mutex::new(Vec::new());

/// The claims of this process. It does not [give up](give_up) while this is held.
pub(super) fn claimed() -> MutexGuard<'static, Vec<Place>> {
    CLAIMED.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn hidden_files(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    entries
        .filter(|entry| entry.file_name().to_string_lossy().starts_with(HIDDEN))
        .map(|entry| entry.path())
}

impl Place {
    fn vacate(&self) {
        let _ = fs::remove_file(self.path.join(LOCK));
        for folder in self.path.ancestors().take(self.made) {
            // This fails, as it should, if anything is in the folder.
            let _ = fs::remove_dir(folder);
        }
    }
}

/// Ends the process at once, without the files that it had begun. Earlier results stay as they are.
pub(crate) fn give_up(status: u8) -> ! {
    let places = claimed();
    for place in places.iter().rev() {
        for file in hidden_files(&place.path) {
            let _ = fs::remove_file(file);
        }
        place.vacate();
    }
    std::process::exit(status.into())
}

pub(crate) struct Claim {
    place: Place,
    _lock: File,
}

impl Claim {
    /// Makes the folder if need be, and takes away the hidden files of runs that were killed.
    pub fn take(path: &Path) -> io::Result<Self> {
        let is_missing = |folder: &&Path| !folder.as_os_str().is_empty() && !folder.exists();
        let place = Place {
            path: path.to_owned(),
            made: path.ancestors().take_while(is_missing).count(),
        };
        fs::create_dir_all(path)?;
        let lock = File::options()
            .create(true)
            .append(true)
            .open(path.join(LOCK))?;
        // Some file systems have no locks, and runs must work on those too.
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            return Err(io::Error::new(
                io::ErrorKind::ResourceBusy,
                "another run or sweep is writing to it",
            ));
        }
        let is_left = |file: &PathBuf| {
            !file.ends_with(LOCK) && File::open(file).is_ok_and(|file| file.try_lock().is_ok())
        };
        for file in hidden_files(path).filter(is_left) {
            let _ = fs::remove_file(file);
        }
        claimed().push(place.clone());
        Ok(Self { place, _lock: lock })
    }

    pub fn path(&self) -> &Path {
        &self.place.path
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let mut places = claimed();
        places.retain(|place| *place != self.place);
        self.place.vacate();
    }
}
